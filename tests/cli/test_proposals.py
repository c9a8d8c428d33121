import frontmatter
import pytest
from amended import KEY, dead_links, fail_commits, propose

import kess
from kess import schemas
from kess.record import proposals
from kess.record.folder import Folder

DRAFT = "# Proposal 005 — Shelves\n\n**Status:** Draft for ratification  \n**Date:** 2026-02-18  \n\n```\noak\n\npine\n```\n"
APPROVED = "# Proposal 005 — Lamps\n\n**Status:** Approved — 2026-02-16 (by us)  \n**Date:** 2026-02-15  \n"


@pytest.mark.slow
def test_a_proposal_is_listed_decided_once_and_shown(lab):
    outcome = lab.ask()
    name = propose(lab, outcome, action="Hire a porter.\n\n## Position\n\n<script>alfa()</script>")
    page = f"site/{name[:-3]}.html"
    assert f'href="{name[:-3]}.html">A porter<' in lab.read("site/index.html") and not dead_links(lab)
    assert "alfa" in lab.read(page) and "<script>" not in lab.read(page)
    assert lab.read(page).count("<h2>Position</h2>") == lab.read(name).count("\n## Position\n") == 1
    assert f"{outcome['path'][:-3]}.html#dissent" in lab.read(page)
    assert outcome["conversation"] in lab.kess("proposal", "list").stdout

    decided = lab.json("proposal", "accept", "reading-room", "no: 3.10\n\n---\nNurses asked.")
    assert (decided["status"], decided["reason"]) == ("accepted", "no: 3.10\n\n---\nNurses asked.")
    assert lab.json("proposal", "list") == [decided] and lab.kess("proposal", "list").stdout == ""
    assert (
        lab.committed(site=False) == {name}
        and lab.committed() >= {page, "site/index.html"}
        and lab.is_clean()
    )
    assert "Nurses asked." in lab.read(page) and "Hire a porter." in lab.read(page)
    assert schemas.faults(frontmatter.loads(lab.read(name)).metadata, schemas.load("proposal")) == []
    assert "already accepted" in lab.kess("proposal", "reject", "reading", "--reason", "No.", code=2).stderr

    before, front = lab.read(name), kess.open(lab.root).conversations()[0]
    proposals.write(Folder(lab.root), title="Again", action="Again.", front=front, record="other")
    assert lab.read(name) == before


def test_only_open_proposals_of_this_record_or_of_none_are_undecided(record, caplog):
    folder = Folder(record.root)
    for day, owner in enumerate(("ours", "parent"), 1):
        front = kess.Conversation(f"2026-03-0{day}-{owner}", "conversations/x.md", "Why?", f"2026-03-0{day}")
        proposals.write(folder, title="no", action="Act.", front=front, record=owner)
    files = {
        "005-shelves": DRAFT,
        "005-lamps": APPROVED,
        "README": "# About",
        "torn": "---\nformat: 1\n---\n",
    }
    for name, text in files.items():
        record.write(f"proposals/{name}.md", text)
    assert [each.id for each in proposals.undecided(folder, "ours")] == ["005-shelves", "2026-03-01-ours"]
    assert "proposals/torn.md" in caplog.text
    lamps = proposals.read_all(folder)[0]
    assert (lamps.status, lamps.date, lamps.decided) == ("accepted", "2026-02-15", "2026-02-16")


def test_an_older_proposal_is_decided_and_keeps_its_text_even_if_the_commit_fails_once(record):
    record.write("proposals/005-shelves.md", DRAFT)
    record.write("proposals/005-lamps.md", APPROVED)
    assert "Give more of the id" in record.kess("proposal", "reject", "005", "No.", code=2).stderr
    with fail_commits(record):
        assert "not committed" in record.kess("proposal", "reject", "shelves", "Too dear.", code=2).stderr
    record.kess("proposal", "reject", "shelves", "--reason", "Too dear.")
    assert "proposals/005-shelves.md" in record.committed()
    page = record.read("site/proposals/005-shelves.html")
    assert "Too dear." in page and "oak\n\npine" in page and "Draft" not in page
    assert "005-shelves  rejected  2026-02-18" in record.kess("proposal", "list", "--all").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shelves"], "one reason"),
        (["shelves", "Yes.", "--reason", "Yes."], "one reason"),
        (["shelves", " \n"], "is empty"),
        (["shelves", "x" * 100_001], "limit is 100,000"),
        (["shelves", f"Use {KEY}."], "API keys"),
        (["", "Yes."], "no proposal"),
    ],
    ids=["none", "two", "empty", "huge", "key", "no id"],
)
def test_a_bad_decision_changes_nothing(record, arguments, message):
    record.write("proposals/005-shelves.md", DRAFT)
    assert (
        message in record.json("proposal", "accept", *arguments, env={"KESS_LAB_KEY": KEY}, code=2)["error"]
    )
    assert record.read("proposals/005-shelves.md") == DRAFT
