"""A draft lands where it was drafted, whatever has happened to the document, and `why` credits just that place."""

import shutil

import pytest
from amended import fail_commits
from revised import POLICY, REVISED, accept, change, commit, keep, revise

OWNER = "### Owner\n\nNobody yet.\n\n"
TWINS = f"# Policy\n\nOurs.\n\n## Hours\n\nTen.\n\n{OWNER}## Loans\n\nA month.\n\n{OWNER}## Food\n\nNone.\n"
NAMED = "### Owner\n\nAda.\n\n"
PREFACE = "Ours.\n" + "\nA line of preface.\n" * 8


def owners(first, second):
    start, middle, end = TWINS.split(OWNER)
    return start + first + middle + second + end


@pytest.mark.parametrize(
    ("first", "asked", "then"),
    [
        (TWINS, [change("S5", NAMED)], owners(OWNER, NAMED)),
        (owners(NAMED, OWNER), [change("S5", NAMED)], owners(NAMED, NAMED)),
        (TWINS, [change("S5", "", "delete")], owners(OWNER, "")),
        (
            TWINS,
            [change("S5", "### Fines\n\nNo.", "insert after")],
            owners(OWNER, f"{OWNER}### Fines\n\nNo.\n\n"),
        ),
        (
            owners(OWNER, ""),
            [change("S3", "", "delete"), change("S4", OWNER, "insert after")],
            owners("", OWNER),
        ),
    ],
    ids=["replace", "as-its-twin", "delete", "insert", "move"],
)
def test_a_change_finds_its_place_among_repeated_headings(lab, first, asked, then):
    keep(lab, {"POLICY.md": first})
    outcome = revise(lab, *asked)
    commit(lab, "POLICY.md", first.replace("Ours.\n", PREFACE))
    accept(lab, outcome)
    assert lab.read("POLICY.md") == then.replace("Ours.\n", PREFACE)
    lab.kess("verify")


@pytest.mark.parametrize(
    ("asked", "now"),
    [
        (change("S5", NAMED), owners(OWNER, "### Owner\n\nGrace.\n\n")),
        (change("S2", "", "delete"), TWINS.replace("## Hours\n\nTen.", "## Times\n\nNine.")),
    ],
    ids=["twin", "rewritten"],
)
def test_a_section_that_a_person_rewrote_is_a_clash(lab, asked, now):
    keep(lab, {"POLICY.md": TWINS})
    outcome = revise(lab, asked)
    commit(lab, "POLICY.md", now)
    assert "has changed where the draft changes it" in accept(lab, outcome, code=2).stderr
    assert lab.read("POLICY.md") == now


@pytest.mark.slow
def test_a_document_shown_in_part_is_merged_from_its_history(lab):
    filler = "".join(f"## Shelf {number}\n\n{'Dust it weekly. ' * 20}\n\n" for number in range(300))
    keep(lab, {"POLICY.md": POLICY + "\n" + filler})
    outcome = revise(lab)
    commit(lab, "POLICY.md", f"A preface.\n\n{POLICY}\n{filler}")
    lab.write(".git/shallow", lab.git("rev-parse", "HEAD") + "\n")
    assert "git fetch --unshallow" in accept(lab, outcome, code=2).stderr
    (lab.root / ".git/shallow").unlink()
    accept(lab, outcome)
    assert lab.read("POLICY.md") == f"A preface.\n\n{REVISED}\n{filler}"
    lab.kess("verify")


@pytest.mark.parametrize(
    "saved",
    [lambda text: text.replace("\n\nIt opens", "\r\n\r\nIt opens"), lambda text: f"{text.rstrip()}\x1a"],
    ids=["blank-lines", "ctrl-z"],
)
def test_the_lines_of_a_changed_section_keep_their_ends(lab, saved):
    keep(lab, {"POLICY.md": saved(POLICY)})
    accept(lab, revise(lab, change(), change("S4", "## Food\n\nNone at all.")))
    assert (lab.root / "POLICY.md").read_bytes() == saved(
        REVISED.replace("near the shelves", "at all")
    ).encode()


def test_masked_lines_that_look_alike_each_get_their_own_text_back(lab):
    doors = (
        "## Front\n\nOak.\n\npassword: swordfish\n\npassword: marlinspike\n\n## Back\n\npassword: tunafish\n"
    )
    keep(lab, {"POLICY.md": doors})
    accept(lab, revise(lab, change("S1", "## Front\n\nAsh.\n\npassword: [masked]\n\npassword: [masked]")))
    assert lab.read("POLICY.md") == doors.replace("Oak", "Ash")
    lab.kess("verify")


def test_front_matter_stays_first(lab):
    head = "---\ntitle: Policy\n---\n\n"
    keep(lab, {"POLICY.md": head + POLICY})
    accept(lab, revise(lab, change("START", "# Summary\n\nBe kind.", "insert after")))
    assert lab.read("POLICY.md") == f"{head}# Summary\n\nBe kind.\n\n{POLICY}"
    lab.kess("verify")


def test_why_tells_a_persons_line_from_the_same_words_in_a_draft(lab):
    keep(lab, {"POLICY.md": owners(NAMED, OWNER)})
    accept(lab, revise(lab, change("S5", NAMED), change("S6", "## Food\n\nNone.\n\nDrink?\n\nNone.")))
    assert [len(found["revisions"]) for found in lab.json("why", "POLICY.md")] == [0, 0, 0, 0, 1, 1]
    [last] = lab.json("why", f"POLICY.md:{lab.read('POLICY.md').count(chr(10))}")
    assert last["revisions"] and last["written"] is None


@pytest.mark.slow
def test_an_acceptance_whose_commit_failed_is_finished_after_another_run(lab):
    keep(lab)
    outcome = revise(lab)
    with fail_commits(lab):
        accept(lab, outcome, code=2)
    lab.override(lambda call: None)
    lab.ask()
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED and lab.is_clean()
    lab.kess("verify")


@pytest.mark.slow
def test_a_record_in_a_subfolder_is_traced(lab):
    keep(lab)
    names = [path for path in lab.root.iterdir() if path.name != ".git"]
    lab.root /= "notre équipe"
    lab.root.mkdir()
    for path in names:
        shutil.move(path, lab.root)
    lab.git("add", "-A", ":/")
    lab.git("commit", "-qm", "Move the record")
    outcome = revise(lab)
    accept(lab, outcome)
    commit(lab, "POLICY.md", REVISED.replace("## Hours", "## Times"))
    assert lab.json("why", "POLICY.md:5")[0]["revisions"][0]["proposal"] == outcome["conversation"]
    assert lab.json("retract", outcome["conversation"])["documents"] == ["POLICY.md"]


def test_a_damaged_copy_of_the_document_in_the_receipts_is_passed_over(lab):
    keep(lab)
    outcome = revise(lab)
    [path] = lab.root.glob("conversations/*/receipts/*.jsonl")
    lab.edit(path, '"exact": ""', '"exact": "\\ud800"')
    commit(lab, "POLICY.md", POLICY.replace("Three", "Four"))
    accept(lab, outcome)
    assert lab.read("POLICY.md") == REVISED.replace("Three", "Four")
