import sys
import unicodedata

import pytest
from chromium import chromium, find, hosted, tab  # noqa: F401
from collective import Collective
from wire import Wire

from kess.site.fulltext import words
from kess.views.search.terms import FILLER_WORDS

pytestmark = pytest.mark.xdist_group("browser")

# A sentence, and queries that must find it, each with what is then marked.
SCRIPTS = {
    "图书馆应该在夜间开放吗": {"夜间开放": "夜间开放", "吗": "吗", "书": "书"},
    "क्या पुस्तकालय रात में खुला रहे": {"पुस्तकालय": "पुस्तकालय", "खुल": "खुला"},
    "Η ΟΔΟΣ της βιβλιοθήκης": {"οδός": "ΟΔΟΣ", "ΒΙΒΛΙΟΘΗΚΗΣ": "βιβλιοθήκης"},
    "İstanbul'da IŞIK açık": {"istanbul": "İstanbul", "ışık": "IŞIK", "acik": "açık"},
    "Die Straße zur Bücherei": {"STRASSE": "Straße", "buch": "Büch"},
    "Don't trust <img src=x> & </script> (C++)": {'"trust"': "trust", "</script>": "script", "(c++": "C"},
}
# Enough for a second shard of titles, and for document numbers of two digits.
FILLERS = 130


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A site of typed notes. Each sentence is the title of one, and is deep in the text of another."""
    home = tmp_path_factory.mktemp("search")
    notes = {f"Filler {n}": " ".join(f"w{n}x{k}" for k in range(100)) for n in range(FILLERS)}
    for n, sentence in enumerate(SCRIPTS):
        notes |= {sentence: "Nothing more.", f"Deep {n}": f"`{sentence}`"}
    notes |= {
        "Heron": "A bird.",
        "Often": "A heron, a heron and a heron, with an egret.",
        "Once": "A heron. " + "Reeds and mud. " * 100,
        "Minutes": "Present: Ana, José\n\nAna: Drain it.\n\nJosé: Spare the bittern.\n\nDecision: Drain it.",
        "Fine 🙂": "z" * 90,
    }
    with Wire() as wire:
        record = Collective(home, wire)
        for n, (title, text) in enumerate(notes.items()):
            record.write(f"conversations/2026-03-01-n{n:03} #é.md", f"# {title}\n\nA note.\n\n{text}\n")
        record.kess("site", "build", "--out", home / "host/sub path")
    return home / "host"


@pytest.fixture(scope="module")
def page(browser, built):
    with hosted(built) as url, tab(browser, f"{url}sub%20path/") as page:
        page.goto(f"{url}sub%20path/search.html")
        yield page


def test_python_and_javascript_cut_and_fold_every_character_alike(page):
    known = [
        c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c) not in ("Cn", "Co", "Cs")
    ]
    texts = [*SCRIPTS, "é" * 50, *("a".join(known[n : n + 8]) for n in range(0, len(known), 8))]
    theirs = page.evaluate(
        "all => all.split('\\ue000').map(t => words(t).join(' ')).join('|')", "\ue000".join(texts)
    )
    assert [t for t, found in zip(texts, theirs.split("|"), strict=True) if found != " ".join(words(t))] == []


def test_titles_and_text_are_found_in_any_script_and_stay_text(page):
    for n, (sentence, queries) in enumerate(SCRIPTS.items()):
        for query, marked in queries.items():
            assert find(page, query) == [sentence, f"Deep {n}"], query
            assert page.locator("#results h2 mark").all_text_contents() == [marked]
            assert page.locator("#results .snippet mark").last.text_content() == marked
            assert not page.locator("#results img, #results script, #count :not(bdi)").count()
    assert find(page, "🙂") == find(page, "z" * 90) == ["Fine 🙂"]
    assert find(page, "间夜") == find(page, "[\\*") == find(page, "__proto__") == []


def test_every_word_must_match_and_the_best_comes_first(page):
    assert find(page, "heron") == find(page, "her") == ["Heron", "Often", "Once"]
    assert find(page, "egret heron") == ["Often"]
    assert page.text_content("[role=status]") == "1 result for “egret heron”."
    for n in range(0, FILLERS, 43):
        assert find(page, f"w{n}x99") == [f"Filler {n}"]


def test_a_question_in_full_finds_what_comes_closest(page):
    assert find(page, "is a heron what we think about") == ["Heron", "Often", "Once"]
    assert "Nothing holds every word of “is a" in page.text_content("[role=status]")
    assert find(page, "zebra okapi") == [] and page.text_content("[role=status]").startswith("No results")
    assert set(page.evaluate("[...FILLER]")) == set(words(FILLER_WORDS))


def test_a_snippet_names_its_speaker(page):
    assert find(page, "bittern") == ["Minutes"]
    assert page.text_content("#results .snippet").startswith("José: Spare the bittern.")


def test_the_list_is_bounded_and_the_address_keeps_the_query(page):
    assert len(find(page, "filler &")) == 20
    page.reload()
    page.get_by_text(f"{FILLERS} results for “filler &”").wait_for()
    page.click("#more")
    assert page.locator("#results article").count() == 40
    assert page.locator("#results article:nth-child(21) a:focus").count() == 1
    (title,) = find(page, "egret")
    assert page.is_hidden("#more")
    page.click("#results h2 a")
    assert page.text_content("h1") == title
    page.go_back()
    page.get_by_text("1 result for “egret”").wait_for()


def test_a_published_copy_has_its_full_text_on_disk_too_and_says_when_that_is_gone(browser, built):
    top = built / "sub path"
    assert len(list(top.glob("words/*.js"))) > 2 and len(list(top.glob("search/*.js"))) > 1
    with tab(browser, top.as_uri()) as page:
        page.goto((top / "search.html").as_uri())
        assert find(page, "egret") == ["Often"]
    with hosted(built) as url, browser.new_page() as page:
        page.route("**/words/*", lambda route: route.abort())
        page.goto(f"{url}sub%20path/search.html")
        assert find(page, "heron") == ["Heron"]
        assert "The full text did not load" in page.text_content("#count")
