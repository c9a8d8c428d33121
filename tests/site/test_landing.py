"""Where a search leads: to the passage, marked and in view, and back again."""

import shutil
from types import SimpleNamespace

import pytest
from chromium import DESKTOP, PHONE, chromium, find, served, tab  # noqa: F401
from collective import Collective, agent, step, synthesis
from predicted import predict, settle
from wire import Wire

pytestmark = pytest.mark.xdist_group("browser")

POSITION = "Lend the telescope to members for a week."
RIVAL = "For a week or a day, members drop things, so lend the telescope to nobody."
LONG = "\n\n".join(
    f"Reason {number} is that lenses are dear and the sky is wide. " * 3 for number in range(9)
)
ANSWERS = {
    "maren": f"{RIVAL}\n\nIt isn't insured, and that's the truth.",
    "vera": "We don't teach astronomy to toddlers, and it isn't time to try.",
    "pip": f"{LONG}\n\n{POSITION}",
}
# What a person added, and what a result calls it.
ADDED = {
    "The tripod is walnut.": "Correction",
    "Our insurer relented.": "Resolution",
    "Fortnights suit the almanac.": "A person’s ruling",
    "The turnstile jammed.": "",
    "Bought from the chandler.": "A person’s note",
    "The glazier came.": "",
}
IN_VIEW = """(element) => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.left + 5, box.top + 12));
}"""
BACKGROUND = "element => getComputedStyle(element).backgroundColor"
WIDTHS = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


def telescope(call):
    if step(call) == "answer":
        return ANSWERS[agent(call)]
    if step(call) != "synthesis":
        return None
    position = {"claim": POSITION, "reasons": "It is idle.", "points": ["A.1"]}
    agreement = {"claim": "Eyepieces get mislaid.", "points": ["A.1", "B.1"], "reasons": "different"}
    proposal = {"title": "Start lending", "action": f"{LONG}\n\nOrder a padded crate."}
    return synthesis(call, position=position, agreements=[agreement], proposal=proposal)


@pytest.fixture(scope="module")
def site(browser, founded, tmp_path_factory):
    home = tmp_path_factory.mktemp("landing")
    correction, resolution, reason, outcome, done, planned = ADDED
    with Wire() as wire:
        record = Collective(home, wire)
        shutil.copytree(founded, record.root, dirs_exist_ok=True)
        record.use_openai_wire()
        for number in range(45):
            record.write(
                f"conversations/2026-03-01-n{number}.md", f"# Shelf {number}\n\nA shelf of atlases.\n"
            )
        record.override(telescope)
        record.ask("May we lend instruments?")
        predicted = predict(record)
    name = predicted["conversation"]
    box = {"id": "crate", "title": "Buy a box", "owner": "human"}
    record.agenda(box, {"id": "glass", "title": "Mend it", "owner": "human", "conversation": name})
    record.kess("thread", "done", "glass", planned)
    settle(record, predicted, "void", outcome)
    record.kess("correct", name, correction)
    record.kess("resolve", name, resolution)
    record.kess("correct", name, reason, "--as", "Open on alternate weeks.")
    record.kess("thread", "done", "crate", done)
    record.kess("site", "build", "--out", home / "out")
    with served(record) as (url, _):
        committed, out = (f"{folder.as_uri()}/" for folder in (record.root / "site", home / "out"))
        yield SimpleNamespace(record=record, committed=committed, out=out, served=url)


def open_first(page, top, query):
    """Search and open the first result by keyboard. Gives its snippet, and the marked passage, which is in view."""
    page.goto(f"{top}search.html")
    find(page, query)
    snippet = page.locator("#results .snippet").first.text_content()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url(lambda url: "search.html" not in url)
    target = page.locator(":target")
    assert target.evaluate(IN_VIEW) and target.evaluate(BACKGROUND) != "rgba(0, 0, 0, 0)", query
    return snippet, target


@WIDTHS
@pytest.mark.parametrize("way", ["served", "out"])
def test_a_hit_opens_at_its_passage_under_the_right_name(browser, site, way, viewport):
    top = getattr(site, way)
    with tab(browser, top, viewport=viewport) as page:
        snippet, target = open_first(page, top, "members week telescope")
        assert snippet.startswith(f"Pip: {POSITION}") and target.get_attribute("id") == "pip-1-10"
        assert page.locator("#pip-1 h2").evaluate(IN_VIEW)

        snippet, target = open_first(page, top, "padded crate")
        assert snippet.startswith("Action: ") and target.inner_text() == "Order a padded crate."

        snippet, target = open_first(page, top, "mislaid eyepieces")
        assert snippet.startswith("Agreements: ") and target.inner_text().endswith("Eyepieces get mislaid.")


def test_a_phrase_or_a_word_with_an_apostrophe_is_marked_whole_and_alone(browser, site):
    with tab(browser, site.out) as page:
        page.goto(f"{site.out}search.html")
        for query, marked in {
            "don't": ["don't"],
            "donʼt": ["don't"],
            "toddlers don’t": ["don't", "toddlers"],
            "it isn’t time to": ["it isn't time to"],
            "lend the telescope to nobody": ["lend the telescope to nobody"],
        }.items():
            assert find(page, query) == ["May we lend instruments?"]
            assert page.locator("#results .snippet mark").all_text_contents() == marked


@pytest.mark.parametrize(("way", "viewport"), [("committed", PHONE), ("served", DESKTOP), ("out", PHONE)])
def test_what_a_person_added_is_found(browser, site, way, viewport):
    top = getattr(site, way)
    with tab(browser, top, viewport=viewport) as page:
        for text, source in ADDED.items():
            snippet, _ = open_first(page, top, text)
            assert snippet.startswith(source) and text in snippet
            assert page.get_by_text(text).evaluate(IN_VIEW), text


@WIDTHS
@pytest.mark.parametrize("way", ["committed", "served"])
def test_going_back_keeps_the_results_the_place_and_the_focus(browser, site, way, viewport):
    top = getattr(site, way)
    with tab(browser, top, viewport=viewport) as page:
        page.goto(f"{top}search.html")
        assert len(find(page, "shelf")) == 20
        page.press("#more", "Enter")
        link = page.locator("#results h2 a").nth(33)
        link.focus()
        place = link.bounding_box()
        page.keyboard.press("Enter")
        page.wait_for_url("**/conversations/*")
        page.go_back()
        page.locator("#results h2 a:focus").wait_for()
        assert page.locator("#results article").count() == 40
        assert link.evaluate("link => link === document.activeElement")
        assert link.bounding_box() == pytest.approx(place, abs=1)
        assert len(find(page, "shelf of")) == 20
