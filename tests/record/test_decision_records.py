"""MADR's and Nygard's decision records, and the other older documents that need their context."""

import pytest

from kess import legacy

CONTEXT = "## Context and Problem Statement\n\nWhere do orders go?\n\n## Considered Options\n\n* Files\n* Postgres\n\n"
OUTCOME = (
    '## Decision Outcome\n\nChosen option: "Postgres", because\n\n* we know it\n* it is `ACID`\n\n'
    "### Consequences\n\n* Bad, because it needs backups\n"
)
CHOSEN = 'Chosen option: "Postgres", because we know it; it is ACID'
VENDORS = """\
# Should we add a carrier?

**Date:** 2026-05-13
**Participants:** Vera, Pip

## Context

Three ways were named:

**(a) Split the parcels** — half to each carrier.
**(b) One for each region** — unlike (a), no sorting.
**(c) A spare** — only in a strike.

## Vera

Pass on (a) and (b) for now.

## Pip

(a) is my favourite.

## Synthesis

**Where they diverge:**
- Pip would split, and Vera would not.

**Decision:**

Pass on (a) and (b) for now.
"""
WITH_OPTIONS = (
    "Pass on (a) and (b) for now. [Options: (a) Split the parcels — half to each carrier; "
    "(b) One for each region — unlike (a), no sorting]"
)


def nygard(status, decision="Use it.", date="2024-03-01"):
    return f"# A title\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Context\n\nWhy.\n\n## Decision\n\n{decision}\n"


@pytest.mark.parametrize(
    "head",
    [
        "# Store orders\n\n* Status: rejected <!-- optional -->\n* Deciders: Ana, Bo\n* Date: 2024-03-01\n\n",
        '---\n# These are optional.\nstatus: "rejected"\ndate: 2024-03-01\nconsulted:\n  - Bo\n---\n# Store orders\n\n',
        "---\ntitle: Store orders\nstatus: Rejected # by all\ndate: '2024-03-01'\n---\n\n",
        "# Store orders\n\n| Status | Rejected |\n|---|---|\n| **Date** | 1 March 2024 |\n\n",
        "# Store orders\n\n## Date\n\n2024-03-01\n\n## Status\n\n❌ **Rejected**\n\n",
        "# Store orders\n\n**Date:** 2024-03-01 · **Status:** Rejected\n\n",
    ],
)
def test_each_form_of_header_gives_the_same_record(head):
    read = legacy.read(head + CONTEXT + OUTCOME, "docs/0007-store.md")
    assert (read.title, read.date, read.claims.status) == ("Store orders", "2024-03-01", "rejected")
    assert read.position == CHOSEN


@pytest.mark.parametrize(
    ("said", "status", "links"),
    [
        ("Accepted\n\nRejected ideas are listed below.", "accepted", []),
        ("~~Accepted~~ Deprecated", "deprecated", []),
        ("- 2024-01-01: Deprecated\n- 2024-02-01: Accepted", "accepted", []),
        ("Accepted\n\nSuperceded by [2. Two](0002-two.md)", "superseded", [("superseded_by", "2")]),
        ("superseded by ADR-0005 (2025-01-01)", "superseded", [("superseded_by", "5")]),
        ("Superseded on 2025-01-01 by [ADR 32](0032-x.html)", "superseded", [("superseded_by", "32")]),
        ("Accepted. Supersedes ADR-1, ADR-2 and\n0003.", "accepted", [("supersedes", n) for n in "123"]),
        (
            "Accepted\n\nAmends [1](0001-a.md)\n\nAmended by [9](0009-b.md)",
            "accepted",
            [("amends", "1"), ("amended_by", "9")],
        ),
        ("Superseded in part by ADR-4", "accepted", [("amended_by", "4")]),
        ("Accepted, and partially supersedes ADR-4", "accepted", [("amends", "4")]),
        ("Accepted. It does not supersede ADR-4, and may be replaced by ADR-5.", "accepted", []),
        ("Accepted. Replaces 3 scripts.", "accepted", []),
        ("Superseded by [4](https://example.org/0004-a.md)", "superseded", [("superseded_by", "")]),
        ("Accepted. Supersedes ADR-4 §2, and nothing else.", "accepted", [("amends", "4")]),
        ("Accepted. Supersedes [4. Read only](0004-read-only.md)", "accepted", [("supersedes", "4")]),
        ("Accepted (amended by D355 / ADR 0193)", "accepted", [("amended_by", "193")]),
    ],
)
def test_a_status_and_its_links(said, status, links):
    claims = legacy.read(nygard(said), "docs/0007-store.md").claims
    assert (claims.status, [(relation, number) for relation, _, number in claims.links]) == (status, links)


@pytest.mark.parametrize(
    ("name", "title", "decides"),
    [
        ("docs/template.md", "Store", False),
        ("docs/adr-template-bare.md", "Store", False),
        ("docs/0000-template.md", "Store", False),
        ("docs/index.md", "Store", False),
        ("docs/0000-new.md", "{short title of solved problem}", False),
        ("docs/0012-email-template.md", "Store", True),
        ("docs/0012-store/README.md", "Store", True),
    ],
)
def test_templates_and_indexes_are_no_decisions(name, title, decides):
    assert legacy.read(f"# {title}\n\n{CONTEXT}{OUTCOME}", name).position == (CHOSEN if decides else None)


def test_a_record_of_one_paragraph_with_lists_in_its_front_matter():
    front = "---\nstatus: accepted\nsupersedes: [ADR-1, ADR-2]\namends:\n  - 0003-c.md\n---\n"
    read = legacy.read(
        f"{front}# Upgrades\n\nDate: 2024-03-01\n\nWe upgrade in one window: a\nSunday.\n", "d/0007-a.md"
    )
    assert read.position == "We upgrade in one window: a Sunday."
    assert read.claims.links == (
        ("supersedes", "", "1"),
        ("supersedes", "", "2"),
        ("amends", "d/0003-c.md", "3"),
    )


def test_only_what_is_in_force_is_a_position_whatever_the_dates_say(lab):
    files = {
        "0001-a": nygard("Superseded by [2](0002-b.md)", date="2025-01-01"),
        "0002-b": nygard("Accepted"),
        "0003-c": nygard("Proposed\n\nSupersedes ADR-2"),
        "0004-d": nygard("Rejected"),
        "0005-e": nygard("Accepted"),
        "0006-f": nygard("Deprecated\n\nSupersedes ADR-5"),
        "0007-g": nygard("Superseded by ADR-99"),
        "0008-h": nygard("Accepted\n\nAmends ADR-2", date="2020-01-01"),
        "0009-i": nygard("Superseded by ADR-10"),
        "0010-j": nygard("Superseded by ADR-9"),
    }
    for name, text in files.items():
        lab.write(f"conversations/{name}.md", text)
    states = [lab.json("show", name)["state"] for name in files]
    assert states[:6] == ["superseded", "current", "proposed", "rejected", "superseded", "deprecated"]
    assert states[6:] == ["superseded", "current", "superseded", "superseded"]
    links = {(link["relation"], link["conversation"]) for link in lab.json("show", "0002-b")["links"]}
    assert links == {("supersedes", "0001-a"), ("would_be_superseded_by", "0003-c"), ("amended_by", "0008-h")}
    assert {row["conversation"] for row in lab.json("positions", "use")} == {"0002-b", "0008-h"}

    lab.kess("correct", "0003-c", "We agreed.", "--as", "Use it everywhere.")
    assert {row["conversation"] for row in lab.json("positions")} == {"0003-c", "0008-h"}


@pytest.mark.parametrize(
    ("context", "decision", "added"),
    [
        ("The ways are (a) rail, (b) road, or (c) sea.", "Pass on (a) and (c).", "(a) rail; (c) sea"),
        ("### Option A: Rail\n\nSlow.\n\n### Option B: Road", "Take option B.", "(B) Road"),
        ("The options:\n\n1. Rail\n2. Road\n3. Sea", "Drop options 1 and 3.", "(1) Rail; (3) Sea"),
        ("- a) Rail\n- b) Road", "Take (b).", "(b) Road"),
        ("- Option A: Rail\n- Option B: Road", "Take option B, the road.", ""),
        ("(a) Rail\n(b) Road", "We will (a) pack and (b) leave.", ""),
        ("1. It is late.\n2. It is dark.", "Take option 2.", ""),
    ],
)
def test_a_position_is_followed_by_the_options_that_it_only_points_to(context, decision, added):
    position = legacy.read(
        f"# Ways\n\n## Context\n\n{context}\n\n## Decision\n\n{decision}\n", "a.md"
    ).position
    assert position == (f"{decision} [Options: {added}]" if added else decision)


def test_an_older_conversation_is_briefed_as_disputed_and_with_its_options(lab):
    lab.write("conversations/carrier.md", VENDORS)
    assert f"Position: {WITH_OPTIONS}" in lab.kess("positions").stdout
    lab.ask()
    prompt = str(lab.calls("answer")[0].body)
    assert WITH_OPTIONS in prompt and "With dissent" in prompt


def test_a_replay_of_an_older_conversation_has_its_context_and_no_answer(lab):
    lab.write("conversations/carrier.md", VENDORS)
    lab.kess("replay", "carrier")
    prompt = str(lab.calls("answer")[0].body)
    assert "only in a strike" in prompt and "Pass on" not in prompt and "favourite" not in prompt
    assert [len(row["history"]) for row in lab.json("positions")] == [1]


def test_the_position_is_cited_and_shown_at_the_paragraph_that_decides(lab):
    lab.write("conversations/carrier.md", VENDORS)
    lab.write("conversations/essay.md", "# An essay\n\nWords.\n")
    lab.git("add", "-A")
    lab.git("commit", "-qm", "Add notes")
    point = lab.json("cite", "carrier#position")["point"]
    assert (point["text"], point["line"]) == (WITH_OPTIONS, VENDORS.count("\n"))
    assert "Split the parcels" in lab.kess("show", "carrier#position").stdout
    assert "took no position" in lab.kess("cite", "essay#position", code=2).stderr

    outcome = lab.ask()
    lab.kess("correct", outcome["conversation"], "Too dear.", "--as", "Close it.")
    cited = lab.json("cite", f"{outcome['conversation']}#position")
    assert cited["point"]["text"] in lab.read(outcome["path"]).split("\n")[cited["point"]["line"] - 1]
    assert cited["point"]["text"] != "Close it." and "ruling" in cited["cautions"][0]
