"""No model changes a file, and no record that came with a clone changes one that it should not."""

import pytest
from revised import ASKED, OPEN, POLICY, REVISED, accept, commit, keep, revise

BARRED = {
    "kess.toml": "not a Markdown file",
    "prompts/answer.md": "kess's own",
    "Prompts/answer.md": "kess's own",
    "state/memory/facts.md": "kess's own",
    "conversations/note.md": "kess's own",
    "proposals/new.md": "kess's own",
    "site/index.md": "kess's own",
    ".github/workflows/agent.md": "hidden",
    ".git/hooks/x.md": "hidden",
    "../outside.md": "outside the record",
    "docs/../../outside.md": "outside the record",
    "/tmp/outside.md": "outside the record",
    "link.md": "is a link",
    "linked/new.md": "is a link",
    "untracked.md": "does not track",
    "private/new.md": "git ignores it",
    "POLICY.md/new.md": "no folder",
    "policy.md": "in another case",
    "": "not a Markdown file",
}


@pytest.mark.slow
def test_only_a_listed_markdown_document_can_be_revised_whatever_the_config_lists(lab):
    (lab.root / "link.md").symlink_to("POLICY.md")
    (lab.root / "linked").symlink_to(lab.root.parent)
    keep(lab, {"POLICY.md": POLICY, ".gitignore": "private/\n"}, paths='["**"]')
    lab.write("untracked.md", "Mine.")
    before = lab.state()
    for path, cause in BARRED.items():
        for command in (["ask"], ["thread", "add"]):
            assert cause in lab.kess(*command, ASKED, "--revise", path, code=2).stderr, path
    assert lab.asked() == [] and lab.state() == before


def test_the_charter_can_be_revised_only_if_it_is_listed(lab):
    keep(lab, {"CHARTER.md": POLICY})
    assert "it is not listed" in lab.kess("ask", ASKED, "--revise", "CHARTER.md", code=2).stderr
    commit(lab, "kess.toml", lab.read("kess.toml").replace("POLICY.md", "CHARTER.md"))
    accept(lab, revise(lab, path="CHARTER.md"))
    assert lab.read("CHARTER.md") == REVISED


def test_a_judge_that_cannot_draft_says_so_before_any_call(lab):
    keep(lab)
    ask = ("ask", ASKED, "--revise", "POLICY.md")
    assert "no judge to draft" in lab.kess(*ask, "--protocol", "debate", code=2).stderr
    lab.edit("kess.toml", 'model = "lab/kess"', 'model = "lab/kess"\nbrief = true')
    assert "too small a model to draft POLICY.md" in lab.kess(*ask, code=2).stderr
    assert lab.asked() == []


def test_a_thread_with_a_barred_path_waits_and_prose_is_passed_over(lab):
    keep(lab)
    lab.agenda(
        {"id": "bad", "title": ASKED, "revise": "prompts/answer.md"},
        {"id": "prose", "title": "Should we open?", "revise": "after the spring meeting"},
    )
    lab.kess("run", code=None)
    threads = lab.threads()
    assert threads["bad"]["status"] == "waiting" and "kess's own" in threads["bad"]["waiting_for"]
    assert threads["prose"]["status"] == "done" and lab.json("proposal", "list") == []


def forge(lab, outcome, old, new, *homes):
    """Alter a draft, as whoever made the record could have."""
    for home in homes:
        for path in (lab.root / home).rglob(f"{outcome['conversation']}*"):
            path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    lab.git("commit", "-qa", "--amend", "--no-edit")


@pytest.mark.parametrize("home", ["proposals", "conversations"])
def test_a_draft_whose_diff_is_not_the_one_shown_is_not_applied(lab, home):
    keep(lab)
    outcome = revise(lab)
    forge(lab, outcome, OPEN, "The room is sold.", home)
    assert "does not show the draft" in accept(lab, outcome, code=2).stderr
    assert lab.read("POLICY.md") == POLICY
    assert "Draft" in [fault["place"] for fault in lab.json("verify", code=1)["faults"]]


@pytest.mark.parametrize("path", ["prompts/answer.md", "README.md", "../POLICY.md"])
def test_accepting_checks_the_path_again(lab, path):
    keep(lab, {"POLICY.md": POLICY, "README.md": POLICY})
    outcome = revise(lab)
    forge(lab, outcome, "POLICY.md", path, "proposals", "conversations")
    before = lab.files()
    assert "cannot be revised" in accept(lab, outcome, code=2).stderr
    assert lab.is_clean() and lab.files()["README.md"] == before["README.md"]


def test_verify_finds_a_stored_draft_that_the_judge_did_not_write(lab):
    keep(lab)
    outcome = revise(lab)
    forge(lab, outcome, f"+{OPEN}", "+The room is sold.", "proposals")
    forge(
        lab,
        outcome,
        f'"after": "## Hours\\n\\n{OPEN}',
        '"after": "## Hours\\n\\nThe room is sold.',
        "conversations",
    )
    [fault] = lab.json("verify", code=1)["faults"]
    assert "did not draft this change" in fault["message"]


@pytest.mark.parametrize(
    ("applied", "heading"),
    [
        (REVISED.replace("all night", "all year"), "Hours"),
        (POLICY, "Hours"),
        (REVISED.replace("Three weeks", "Three years"), "Loans"),
        (REVISED[: REVISED.index("## Food")], "Food"),
    ],
)
def test_verify_finds_an_acceptance_that_applied_something_else_until_it_is_put_right(lab, applied, heading):
    keep(lab)
    accept(lab, revise(lab))
    lab.write("POLICY.md", applied)
    lab.git("commit", "-qa", "--amend", "--no-edit")
    [fault] = lab.json("verify", code=1)["faults"]
    assert fault["check"] == "draft" and f'"{heading}" of POLICY.md' in fault["message"]
    commit(lab, "POLICY.md", REVISED)
    lab.kess("verify")


def test_a_person_may_edit_or_delete_a_document_afterwards(lab):
    keep(lab)
    accept(lab, revise(lab))
    commit(lab, "POLICY.md", POLICY)
    lab.kess("verify")
    lab.git("rm", "-q", "POLICY.md")
    lab.git("commit", "-qm", "Delete it")
    lab.kess("verify")
