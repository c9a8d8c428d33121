"""Exact phrases from two real records. `pytest -s -n0 --all tests/site/test_phrases.py` prints the figures."""

import random
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from chromium import chromium, find, hosted, tab  # noqa: F401
from collective import Collective
from wire import Wire

from kess.record.folder import Folder
from kess.views.search import search, searchable

pytestmark = pytest.mark.xdist_group("browser")

TOP = Path(__file__).parents[2]
RECORDS = {"skerry": TOP / "examples/skerry", "own": TOP}
SEED, PHRASES, TARGET = 17, 72, 69
# A link's page, and the text of the passage at which it opens. A whole section is no passage.
LEADS_TO = """async (link) => {
    const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), "text/html");
    const target = page.getElementById(link.hash.slice(1)) ?? page.querySelector("h1");
    return [link.pathname, target.matches("section") ? "" : target.textContent];
}"""


class Phrase(NamedTuple):
    record: str
    path: str
    text: str


def bare(text):
    return f" {' '.join(re.findall(r'[a-z0-9]+', text.lower()))} "


def draw(records):
    """Runs of three to six words that one document alone has. Every third has an apostrophe, straight and curly in turn."""
    passages = []
    for name, record in records.items():
        folder = Folder(record.root)
        for path in sorted(searchable.files(folder, searchable.survey(folder), ())):
            if path.startswith(("conversations/", "proposals/")):
                (item,) = searchable.read(folder, path)
                passages += [Phrase(name, path, passage.text) for passage in item.body]
    whole = {(record, path): "" for record, path, _ in passages}
    for record, path, text in passages:
        whole[record, path] += bare(text)
    chance, drawn = random.Random(SEED), []
    while len(drawn) < PHRASES:
        record, path, text = chance.choice(passages)
        words, length = text.split(), chance.randint(3, 6)
        if len(words) < length:
            continue
        start = chance.randint(0, len(words) - length)
        text = " ".join(words[start : start + length]).replace("’", "'")
        holders = [place for place, has in whole.items() if place[0] == record and bare(text) in has]
        if len(holders) == 1 and bool(re.search(r"\w'\w", text)) == (len(drawn) % 3 == 0):
            drawn.append(Phrase(record, path, text.replace("'", "’") if len(drawn) % 6 == 3 else text))
    return drawn


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    found = {}
    with Wire() as wire:
        for name, source in RECORDS.items():
            record = found[name] = Collective(tmp_path_factory.mktemp(name), wire)
            for folder in ("conversations", "proposals", "state"):
                shutil.copytree(source / folder, record.root / folder)
            for file in ("kess.toml", "CHARTER.md", "POLICY.md"):
                if (source / file).exists():
                    shutil.copy(source / file, record.root)
            record.kess("site", "build", "--out", tmp_path_factory.getbasetemp() / "phrases" / name)
    return found


def test_a_phrase_has_its_own_page_first_and_leads_to_its_passage(browser, records, tmp_path_factory):
    sites = tmp_path_factory.getbasetemp() / "phrases"
    first = landed = 0
    with hosted(sites) as top, tab(browser, top) as page:
        for record, path, text in sorted(draw(records)):
            if not page.url.startswith(f"{top}{record}/"):
                page.goto(f"{top}{record}/search.html")
            if not find(page, text):
                continue
            url, passage = page.locator("#results h2 a").first.evaluate(LEADS_TO)
            if url == f"/{record}/{path.removesuffix('.md')}.html":
                first += 1
                landed += bare(text) in bare(passage)
    print(f"\nThe site: {first} of {PHRASES} have their own page first, and {landed} open at their passage.")
    assert first >= TARGET and landed >= TARGET


def test_a_phrase_has_its_own_document_first_at_the_command_line(browser, records):
    first = shown = 0
    for record, path, text in draw(records):
        best = search(Folder(records[record].root), text)[0]
        first += best.path == path
        shown += best.path == path and bare(text) in bare(best.snippet)
    print(
        f"\nkess search: {first} of {PHRASES} have their own document first, and {shown} are in its snippet."
    )
    assert first >= TARGET and shown >= TARGET
