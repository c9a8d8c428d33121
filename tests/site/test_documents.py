"""Standing documents and notes, on the site and in search."""

import json
import re

import pytest
from amended import dead_links
from clones import Hub
from revised import OPEN, POLICY, accept, change, commit, keep, revise
from ruled import ruled

PAGE = "site/documents/POLICY.html"


def origin(record, anchor, page=PAGE):
    """The line under a section, as its words and its links."""
    section = re.search(rf'<section id="{anchor}".*?</section>', record.read(page), re.DOTALL)[0]
    line = section.partition('<p class="meta origin"')[2].partition(">")[2]
    return " ".join(re.sub("<[^>]*>", "", line).split()), re.findall('href="../([^"]*)"', line)


def page_of(outcome):
    return outcome["path"].removesuffix(".md") + ".html"


def is_as_built_anew(record):
    return record.is_clean() and record.json("site", "build") | {"pages": 0} == {
        "pages": 0,
        "changed": [],
        "removed": [],
        "warnings": [],
    }


@pytest.mark.slow
def test_a_draft_is_announced_and_drawn_and_once_accepted_stands_behind_its_section(lab):
    assert "Documents" not in lab.read("site/index.html") and not (lab.root / "site/documents.html").exists()
    keep(lab)
    written, ruling = lab.git("rev-parse", "HEAD")[:10], ruled(lab)
    outcome = revise(lab, change(decisions=["D1"]))
    proposal = f"proposals/{outcome['conversation']}.html"
    assert 'href="documents/POLICY.html">Policy<' in lab.read("site/index.html")
    assert 'href="documents.html">Documents<' in lab.read("site/method.html")
    assert re.search(rf'A draft waits.*href="../{proposal}"', lab.read(PAGE))
    assert f'{proposal}#draft">Its draft of <bdi>POLICY.md</bdi></a> is open' in lab.page(outcome)
    drawn = lab.read(f"site/{proposal}")
    assert '−</b><del dir="auto">The room closes at ten.</del>' in drawn and f">{OPEN}</ins>" in drawn
    for link in (page_of(ruling), f"{page_of(outcome)}#pip-1-1", "documents/POLICY.html"):
        assert f'href="../{link}"' in drawn

    accept(lab, outcome)
    words, links = origin(lab, "hours")
    assert re.fullmatch(
        r"From the decision of \S+, argued by Pip\. The revision as a whole went ahead over the dissent of Vera\. "
        r"It rests on a person’s ruling of \S+\. "
        rf"Accepted by .+ on \S+\. A person wrote the rest, in commit {written} of \S+\.",
        words,
    )
    drafted = page_of(outcome)
    assert links == [drafted, f"{drafted}#pip-1-1", f"{drafted}#dissent-1", page_of(ruling), proposal]
    assert origin(lab, "loans")[0].startswith(f"A person wrote this, in commit {written}")
    assert "A draft waits" not in lab.read(PAGE) and not dead_links(lab)
    assert is_as_built_anew(lab) and is_as_built_anew(Hub(lab, sync=False).clone())

    lab.kess("retract", ruling["conversation"])
    assert "It rests on a conversation that is retracted" in origin(lab, "hours")[0] and not dead_links(lab)
    lab.kess("retract", outcome["conversation"])
    assert "a draft that is retracted" in origin(lab, "hours")[0] and not dead_links(lab)
    assert is_as_built_anew(lab)


def test_a_new_document_has_its_page_in_the_commit_that_accepts_it(lab):
    keep(lab)
    outcome = revise(
        lab, change("S1", "# Keys\n\nThe porter holds them.\n", "insert after"), path="docs/keys.md"
    )
    assert not dead_links(lab)
    accept(lab, outcome)
    assert "argued by" in lab.read("site/documents/docs/keys.html") and is_as_built_anew(lab)


def test_a_page_follows_its_file_and_its_history_and_no_other_page_is_touched(lab):
    keep(lab, {"POLICY.md": POLICY, "docs/other.md": "# Other\n\n[Next](next.md)\n"})
    lab.kess("site", "build")
    lab.write("POLICY.md", POLICY.replace("Three", "Four"))
    assert lab.json("site", "build")["changed"] == [PAGE]
    assert "had not committed it" in origin(lab, "loans")[0]
    lab.git("commit", "-qm", "Lend for longer", "--date=2090-01-01T00:00:00Z", "POLICY.md")
    edit = lab.git("rev-parse", "HEAD")
    assert lab.json("site", "build")["changed"] == [PAGE] and edit[:10] in origin(lab, "loans")[0]
    commit(lab, "docs/next.md", "# Next")
    assert "site/documents/docs/other.html" in lab.json("site", "build")["changed"]
    lab.edit("kess.toml", 'paths = ["POLICY.md", "docs/*.md"]', "paths = []")
    assert {PAGE, "site/documents.html"} < {*lab.json("site", "build")["removed"]} and not dead_links(lab)


def test_a_documents_text_stays_text_and_its_links_lead_to_pages(lab, tmp_path):
    text = (
        "\ufeff# <script>alert(1)</script>\r\n\r\n<img src=x onerror=alert(1)> ![far](https://example.org/a.png)\r\n\r\n"
        "## Main\r\n\r\n[a](../POLICY.md#loans) [b](../conversations/old.md) [c](../kess.toml)"
        " [e](#main-1)\r\n\r\n[d](javascript:alert(1))\r\n\r\n```\r\n## No heading\r\n\r\n```\r\n"
    )
    old = "# Old\n\n[The policy](../POLICY.md)"
    keep(lab, {"POLICY.md": POLICY, "docs/a b#.md": text, "docs/index.md": "", "conversations/old.md": old})
    assert not lab.json("site", "build")["warnings"] and not dead_links(lab)
    page = lab.read("site/documents/docs/a b#.html")
    assert "<script" not in page and "<img" not in page and 'href="javascript' not in page
    for link in ("../../documents/POLICY.html#loans", "../../conversations/old.html", "../../../kess.toml"):
        assert f'href="{link}"' in page
    assert "<code>## No heading\n\n</code>" in page
    assert 'href="../documents/POLICY.html"' in lab.read("site/conversations/old.html")
    assert not lab.json("site", "build", "--out", tmp_path / "out")["warnings"]
    assert "../../../" not in lab.read(tmp_path / "out/documents/docs/a b#.html")


@pytest.mark.slow
def test_search_names_the_path_and_the_section_even_at_the_end_of_a_long_document(lab):
    long = "# Long\n\n" + "".join(f"## Part {n}\n\n{'Lorem ipsum. ' * 900}\n\n" for n in range(100))
    keep(
        lab, {"POLICY.md": POLICY, "docs/long.md": f"{long}### The end\n\nA quokka.\n", "OTHER.md": "quokka"}
    )
    said = lab.kess("search", "renewed").stdout
    assert "[document] Policy\n  Section: Loans\n" in said and said.endswith("POLICY.md#loans\n")
    [hit] = lab.json("search", "quokka")
    assert (hit["path"], hit["section"], hit["point"]) == ("docs/long.md", "The end", "the-end")
    lab.ask()
    assert [hit["section"] for hit in lab.json("search", "nurses")] == [None]
    assert lab.json("positions", "room closes ten holidays"), "a document must not hide the closest position"
    lab.git("rm", "-q", "--cached", "docs/long.md")
    assert lab.json("search", "quokka") == []


def test_every_note_of_the_records_own_folders_is_found_unless_it_is_private(lab, tmp_path):
    notes = {
        "CHARTER.md": "aardvark",
        "conversations/README.md": "bandicoot",
        "proposals/README.md": "capybara",
        "proposals/old/readme.markdown": "dugong",
        "state/drift-log.md": "echidna",
        "state/contracts/README.MD": "fossa",
        "state/memory/house.md": "gerenuk",
    }
    private = {
        "state/attachments/t/secret.md": "hoatzin",
        "state/memory/mine.md": "ibex",
        "state/own.md": "jerboa",
    }
    for name, word in (notes | private).items():
        lab.write(name, f"# A note\n\nThe {word} is here.\n")
    assert lab.json("search", "gerenuk") == []
    lab.git("add", *notes, "state/attachments")
    for name, word in notes.items():
        assert [hit["path"] for hit in lab.json("search", word)] == [name]
    assert lab.json("search", " ".join(private.values())) == []

    lab.kess("site", "build", "--out", tmp_path / "out")
    indexed = "".join(path.read_text() for path in (tmp_path / "out/words").iterdir())
    on_site = [word for word in (notes | private).values() if json.dumps(word) in indexed]
    assert on_site == [word for word in notes.values() if word != "gerenuk"]
    assert "Documents" not in lab.read(tmp_path / "out/index.html")


def test_a_record_below_its_repositorys_top_moves_its_site_and_follows_its_history(empty):
    empty.git("init", "-q")
    empty.kess("init", "team")
    empty.write("team/POLICY.md", POLICY)
    settings = '\n[site]\nfolder = "web"\n[documents]\npaths = ["*.md"]\n'
    empty.write("team/kess.toml", empty.read("team/kess.toml") + settings)
    empty.git("add", "team")
    empty.kess("-C", "team", "site", "build")
    empty.git("commit", "-qm", "Keep a policy")
    written = empty.git("rev-parse", "HEAD")[:10]
    empty.kess("-C", "team", "thread", "add", "Why?")
    assert written in origin(empty, "loans", "team/web/documents/POLICY.html")[0]
    assert empty.is_clean() and not empty.git("ls-files", "team/site")
