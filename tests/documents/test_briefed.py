"""Standing documents in the briefing, and the revisions that Kess raises."""

import json

import pytest
from collective import QUESTION, step, synthesis
from revised import POLICY, accept, change, drafted, keep
from ruled import PROPOSAL, RULING, decide


def allow(lab, questions):
    lab.edit("kess.toml", "questions_per_week = 0", f"questions_per_week = {questions}")
    lab.git("commit", "-qam", "Raise questions")


def test_every_seat_reads_the_listed_documents_whole_and_no_other_file(lab):
    files = {"POLICY.md": POLICY, "docs/fire.md": "# Fire\n\nUse the stairs.\n", "notes.md": "Unlisted."}
    keep(lab, files)
    lab.write("docs/untracked.md", "Not in git.")
    outcome = lab.ask()
    for call in lab.wire.calls:
        assert POLICY in call.text and "Use the stairs." in call.text
        assert "Unlisted." not in call.text and "Not in git." not in call.text
    assert "**Documents:** POLICY.md; docs/fire.md" in lab.read(outcome["path"])
    lab.kess("verify")


def test_past_the_bound_they_read_the_sections_that_bear_on_the_question(lab):
    shelves = "".join(f"## Shelf {number}\n\n{'Dust it weekly. ' * 20}\n\n" for number in range(100))
    keep(lab, {"POLICY.md": shelves + POLICY, "docs/fire.md": "# Fire\n\nUse the stairs.\n"})
    outcome = lab.ask()
    told = lab.calls("synthesis")[0].text
    assert "[…]\n\n## Hours\n\nThe room closes at ten." in told and "Dust it" not in told
    assert "Left out, as bearing less on this question: docs/fire.md." in told
    assert "POLICY.md, 1 of its 104 sections" in lab.read(outcome["path"])
    lab.kess("verify")


@pytest.mark.slow
def test_a_decision_that_contradicts_a_document_raises_its_revision_within_the_limit(lab):
    keep(lab, {"POLICY.md": POLICY, "docs/fire.md": "# Fire\n\nLock up at ten.\n"})
    lab.judge(lambda call: synthesis(call, contradicts=["POLICY.md", "docs/fire.md", "kess.toml"]))
    quiet = lab.ask("Should it open on Sundays?")
    assert "It contradicts POLICY.md and docs/fire.md." in lab.read(quiet["path"]) and not lab.threads()

    allow(lab, 1)
    outcome = lab.ask()
    [thread] = lab.threads().values()
    assert (thread["revise"], thread["after"]) == ("POLICY.md", outcome["conversation"])
    lab.ask("Should it open on holidays?")
    assert len(lab.threads()) == 1

    lab.judge(lambda call: drafted(call, change()))
    accept(lab, lab.json("run"))
    assert "all night" in lab.read("POLICY.md") and lab.json("run")["outcome"] == "idle"
    lab.kess("verify")


def test_a_look_raises_the_revision_that_a_ruling_calls_for_and_not_again_once_dropped(lab):
    keep(lab)
    outcome = decide(lab, "Close.", "ask", QUESTION, proposal=PROPOSAL, contradicts=["POLICY.md"])
    lab.kess("proposal", "accept", outcome["conversation"], "Mine.", "--as", RULING)
    allow(lab, 3)
    found = json.dumps({"reason": "It says ten.", "document": "POLICY.md", "decision": "D1"})
    lab.override(lambda call: found if step(call) == "outdated" else None)
    lab.asked()
    assert lab.json("run", "--dry-run")["plan"]["calls"][0]["step"] == "outdated"
    lab.kess("run")
    [call] = lab.wire.calls
    assert f"A person's ruling: {RULING}" in call.text and POLICY in call.text
    [thread] = lab.threads().values()
    assert (thread["revise"], thread["after"], thread["raised_by"]) == (
        "POLICY.md",
        outcome["conversation"],
        "look",
    )

    lab.kess("thread", "drop", thread["id"])
    lab.asked()
    lab.kess("run")
    assert lab.asked() == ["look"] and len(lab.threads()) == 1
    lab.kess("verify")
