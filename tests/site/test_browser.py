import shutil
from types import SimpleNamespace

import pytest
import showcase
from chromium import DESKTOP, PHONE, axe_source, chromium, find, hosted, served, tab, violations  # noqa: F401
from collective import ANSWERS, QUESTION, Collective
from wire import Wire

pytestmark = pytest.mark.xdist_group("browser")

SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
# All of axe's rules run once, and again those whose result a colour or a width can change.
COLOUR, LAYOUT = ["color-contrast", "link-in-text-block"], ["scrollable-region-focusable", "target-size"]
VIEWS = (
    (DESKTOP, "light", None),
    (DESKTOP, "dark", COLOUR),
    (PHONE, "dark", LAYOUT),
    (PHONE, "light", COLOUR),
)


@pytest.fixture(scope="module")
def site(browser, founded, tmp_path_factory):
    with Wire() as wire:
        record = Collective(tmp_path_factory.mktemp("showcase"), wire)
        shutil.copytree(founded, record.root, dirs_exist_ok=True)
        record.use_openai_wire()
        shown = showcase.fill(record)
        showcase.keep_documents(record)
        showcase.keep_track(record)
    top = record.root / "site"
    paths = {name: each["path"].removesuffix(".md") + ".html" for name, each in shown.items()}
    pages = sorted(path.relative_to(top).as_posix() for path in top.rglob("*.html"))
    assert {"index.html", "search.html", "track.html", "documents/POLICY.html", *paths.values()} < {*pages}
    assert any(page.startswith("proposals/") for page in pages)
    pages[pages.index("search.html")] += "?q=room"
    return SimpleNamespace(record=record, url=f"{top.as_uri()}/", paths=paths, pages=pages)


def test_every_page_fits_and_passes_axe_at_both_widths_in_light_and_dark(browser, site):
    faults = []
    with tab(browser, site.url) as page:
        page.add_init_script(axe_source())
        for path in site.pages:
            page.goto(site.url + path)
            page.evaluate("for (const each of document.querySelectorAll('details')) each.open = true")
            for viewport, scheme, rules in VIEWS:
                page.set_viewport_size(viewport)
                page.emulate_media(color_scheme=scheme)
                found = violations(page, rules)
                if wider := page.evaluate(SIDEWAYS):
                    found.append(f"it scrolls sideways by {wider} px")
                faults += [f"{path}, {viewport['width']} px, {scheme}: {each}" for each in found]
    assert not faults, "\n".join(faults)


def test_answers_stand_side_by_side_on_a_desktop_and_are_stacked_on_a_phone(browser, site):
    with tab(browser, site.url) as page:
        page.goto(site.url + site.paths["current"])
        wide = [page.locator(f"#{seat}-1").bounding_box() for seat in ANSWERS]
        page.set_viewport_size(PHONE)
        narrow = [page.locator(f"#{seat}-1").bounding_box() for seat in ANSWERS]
        assert page.locator("#pip-1-3 p").evaluate("p => getComputedStyle(p).direction") == "rtl"
    for boxes, same, along, size in ((wide, "y", "x", "width"), (narrow, "x", "y", "height")):
        assert len({box[same] for box in boxes}) == 1
        assert all(boxes[n][along] + boxes[n][size] <= boxes[n + 1][along] + 1 for n in (0, 1))


def test_only_search_needs_javascript(browser, site):
    pages = (site.record.root / "site").rglob("*.html")
    assert [path.name for path in pages if b"<script" in path.read_bytes()] == ["search.html"]
    with tab(browser, site.url, java_script_enabled=False) as page:
        page.goto(f"{site.url}search.html")
        assert "Search needs JavaScript" in page.inner_text("main")
        page.click("main a")
        page.locator(f"main a[href='{site.paths['current']}']").first.click()
        page.wait_for_url(site.url + site.paths["current"])
        text = page.inner_text("main")
    assert all(answer.partition("\n")[0] in text for answer in ANSWERS.values())


def test_titles_and_positions_are_found_on_disk_and_below_a_path(browser, site):
    with hosted(site.record.root) as host:
        for top in (site.url, f"{host}site/"):
            with tab(browser, top) as page:
                page.goto(f"{top}index.html")
                page.fill("input[name=q]", "close room")
                page.press("input[name=q]", "Enter")
                page.get_by_text("2 results").wait_for()
                # The older one is the better match, as its position has both words.
                links = page.locator("#results h2 a").evaluate_all("all => all.map(a => a.href)")
                assert links == [top + site.paths["current"], top + site.paths["superseded"]]
                assert "superseded" in page.locator("#results .meta").last.inner_text()
                assert find(page, "midnight") == [QUESTION]
                assert find(page, "CAFE") == ["A café in the foyer."]
                assert find(page, "owls") == [] and "kess site serve" in page.inner_text("main")


def test_the_served_site_finds_any_word_and_leads_to_its_point(browser, site):
    with served(site.record) as (url, _), tab(browser, url) as page:
        page.goto(f"{url}search.html")
        assert find(page, "owl") == [QUESTION]
        assert page.text_content("#results .snippet mark") == "Owl"
        page.click("#results h2 a")
        page.wait_for_url(f"{url}{site.paths['current']}#maren-1-3")
        assert "Owls read too" in page.inner_text(":target")


def test_a_document_is_found_by_its_title_on_disk_and_by_its_words_when_served(browser, site):
    with tab(browser, site.url) as page:
        page.goto(f"{site.url}search.html")
        assert find(page, "guide") == ["docs/guide.md"]
    with served(site.record) as (url, _), tab(browser, url) as page:
        page.goto(f"{url}search.html")
        assert find(page, "none near shelves") == ["Policy"]
        assert page.text_content("#results .snippet strong") == "Food:"
        page.click("#results h2 a")
        page.wait_for_url(f"{url}documents/POLICY.html#*")
        assert "shelves" in page.inner_text("#food :target")


def test_a_phone_has_the_total_the_position_and_the_synthesis_in_sight(browser, site):
    screen = {"width": 390, "height": 664}

    def in_sight(locator):
        box = locator.bounding_box()
        return (
            box["x"] + box["width"] <= screen["width"] - 20 and box["y"] + box["height"] <= screen["height"]
        )

    with tab(browser, site.url, viewport=screen) as page:
        page.goto(f"{site.url}spend.html")
        assert in_sight(page.locator("td.share").first)
        for name, path in site.paths.items():
            page.goto(site.url + path)
            assert in_sight(page.locator("#position h2 + p")), name
            assert in_sight(page.locator(".contents").get_by_text("Synthesis")), name
            link = page.locator(".number").first.bounding_box()
            assert min(link["width"], link["height"]) >= 44
