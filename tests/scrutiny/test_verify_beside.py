"""`verify` on the files beside a conversation: its proposal, corrections, rulings, attachments and log entry."""

import re
import shutil
from pathlib import Path

import older
import pytest
from clones import Hub, commit
from collective import Collective, synthesis
from ruled import REASON, RULING
from wire import Fail, Wire

FORMAT_1 = Path(__file__).parents[1] / "release/format-1"
SPEND = {"title": "Buy lamps", "action": "Spend 50 pounds."}
OWN = "# Paint the door\n\n**Status:** Draft\n\nSpend 50 pounds on paint.\n"


def faults(record, *wanted):
    report = record.json("verify", *wanted, code=None)
    assert report["ok"] == (not report["faults"])
    return {(fault["file"], fault["check"]) for fault in report["faults"]}


def propose(lab, question):
    """The id of a conversation that makes a proposal."""
    lab.judge(lambda call: synthesis(call, proposal=SPEND | {"title": f"Buy lamps: {question}"}))
    return lab.ask(question)["conversation"]


def only(lab, pattern):
    [path] = lab.root.glob(pattern)
    return path.relative_to(lab.root).as_posix()


def save(lab):
    """Commit all, under the name and a message that kess would use."""
    lab.git("add", "-A")
    lab.git("commit", "-qm", "Accept proposal", "--author", "Kess <kess@kess.invalid>")


@pytest.fixture(scope="module")
def steered(tmp_path_factory, founded):
    """A record on which a person has used each command, and the names of its files."""
    with Wire() as wire:
        lab = Collective(tmp_path_factory.mktemp("steered"), wire)
        shutil.copytree(founded, lab.root, dirs_exist_ok=True)
        lab.use_openai_wire()
        names = {state: f"proposals/{propose(lab, f'Is it {state}?')}.md" for state in ("open", "ruled")}
        (lab.root.parent / "plan.md").write_text("We have 50 pounds.\n")
        lab.kess("thread", "add", "Is it accepted?", "--file", lab.root.parent / "plan.md")
        lab.judge(lambda call: synthesis(call, proposal=SPEND))
        accepted = lab.json("run")["conversation"]
        names |= {"accepted": f"proposals/{accepted}.md", "copy": only(lab, "state/attachments/*/*")}
        names["log"] = max(lab.root.glob("state/log/*/*")).relative_to(lab.root).as_posix()
        lab.kess("proposal", "accept", accepted, "Worth it.")
        lab.kess("proposal", "accept", "is-it-ruled", REASON, "--as", RULING)
        names["ruling"] = only(lab, "conversations/*/corrections/*is-it-ruled*")
        names["correction"] = lab.json("correct", accepted, "It was 50 euros.")["path"]
        names["resolution"] = lab.json("resolve", "is-it-open", "The 50 readers settled it.")["path"]
        assert faults(lab) == set()
        return lab.root, names


@pytest.fixture
def names(steered):
    return steered[1]


@pytest.fixture
def lab(empty, steered):
    shutil.copytree(steered[0], empty.root, dirs_exist_ok=True)
    return empty


@pytest.mark.slow
def test_an_edit_is_a_fault_in_the_working_tree_and_in_a_commit_until_it_is_undone(lab, names):
    sound = lab.git("rev-parse", "HEAD")
    for kind in ("open", "accepted", "correction", "resolution", "copy"):
        lab.edit(names[kind], "50 ", "50000 ")
    lab.edit(names["ruling"], "15 months", "51 months")
    lab.edit(names["ruled"], REASON, "We can staff more.")
    lab.edit(names["log"], '"allowance": 0', '"allowance": 1')
    by_receipts = {(names[kind], "proposal") for kind in ("open", "accepted", "ruled")}
    expected = {(name, "history") for name in names.values()} | by_receipts | {(names["copy"], "receipts")}
    assert faults(lab) == expected
    save(lab)
    report = lab.json("verify", code=1)
    assert {(fault["file"], fault["check"]) for fault in report["faults"]} == expected
    assert {conversation["result"] for conversation in report["conversations"]} == {"faulty"}
    its_own = {names[kind] for kind in ("accepted", "correction", "copy", "log")}
    assert {name for name, _ in faults(lab, "is-it-accepted")} == its_own

    for fault in report["faults"]:
        if fault["check"] == "history":
            assert fault["place"] == f"commit {lab.git('rev-parse', 'HEAD')[:10]}"
            lab.git("checkout", re.search(r"from commit (\w+)", fault["message"])[1], "--", fault["file"])
    assert lab.git("diff", sound) == "" and faults(lab) == set()
    save(lab)
    assert faults(lab) == set()


@pytest.mark.slow
def test_a_deletion_is_a_fault_and_without_history_the_receipts_show_what_they_can(lab, names):
    gone = [name for kind, name in names.items() if kind not in ("ruled", "accepted")]
    for name in gone:
        (lab.root / name).unlink()
    by_receipts = {(names["open"], "proposal"), (names["ruled"], "proposal")}
    assert faults(lab) == {(name, "history") for name in gone} | by_receipts
    save(lab)
    assert faults(lab) == {(name, "history") for name in gone} | by_receipts

    by_receipts.add((names["log"], "log"))
    assert faults(Hub(lab, sync=False).clone("shallow", "--depth=1")) == by_receipts
    shutil.rmtree(lab.root / ".git")
    assert faults(lab) == by_receipts


@pytest.mark.parametrize(
    ("kind", "old", "new", "place"),
    [
        ("open", "status: open", "status: accepted", "status"),
        ("open", "status: open", "status: withdrawn", "status"),
        ("open", "decided: null", "decided: null\nretracted: true", "retracted"),
        ("open", "Buy lamps", "Buy a yacht", "title"),
        ("open", "# Buy lamps", "# Buy a yacht", "title"),
        ("open", "format: 1\n", "", "conversation"),
        ("open", "## Action", "Urgent.\n\n## Action", "line 1"),
        ("open", "Keep the room open", "Keep the room shut", "Position"),
        ("accepted", "status: accepted", "status: rejected", "status"),
        ("accepted", "status: accepted", "status: open", "status"),
        ("accepted", "> Worth it.", "> Worth double.", "status"),
        ("ruled", "15 months", "51 months", "terms"),
    ],
)
@pytest.mark.slow
def test_a_proposal_is_checked_with_no_help_from_git(lab, names, kind, old, new, place):
    shutil.rmtree(lab.root / ".git")
    lab.edit(names[kind], old, new)
    found = lab.json("verify", code=1)["faults"]
    assert {fault["file"] for fault in found} == {names[kind]}
    assert place in [fault["place"] for fault in found]


def test_a_decision_is_not_undone_by_a_revert_a_second_decision_or_a_merge(lab, names):
    name, start = names["open"], lab.git("rev-parse", "HEAD")
    lab.kess("proposal", "reject", "is-it-open", "Too dear.")
    rejected = lab.git("rev-parse", "HEAD")
    lab.git("revert", "--no-edit", "HEAD")
    assert faults(lab) == {(name, "history")}
    lab.kess("proposal", "accept", "is-it-open", "Cheap after all.")
    [fault] = lab.json("verify", code=1)["faults"]
    assert fault["message"] == f"It was rewritten. Restore it from commit {rejected[:10]}."

    lab.git("reset", "-q", "--hard", start)
    lab.git("merge", "-q", "--no-ff", "-s", "ours", "-m", "Merge", rejected)
    [fault] = lab.json("verify", code=1)["faults"]
    assert (fault["file"], fault["place"]) == (name, f"a merge after {rejected[:10]}")


@pytest.mark.slow
def test_forks_merges_and_retractions_are_honest_and_a_retraction_may_be_undone(lab, names):
    hub = Hub(lab)
    fork = hub.clone("fork")
    fork.kess("init", "--fork")
    fork.kess("proposal", "reject", "is-it-open", "Not here.")
    fork.kess("correct", "is-it-accepted", "A late correction.")
    lab.kess("proposal", "accept", "is-it-open", "Here it is.")
    fork.kess("sync", "origin")
    fork.git("checkout", "origin/main", "--", names["open"])
    assert faults(fork) == {(names["open"], "history")}
    fork.git("reset", "-q", "--hard")

    lab.kess("retract", Path(names["accepted"]).stem)
    assert not (lab.root / names["copy"]).exists()
    fork.kess("sync", "origin")
    assert "status: rejected" in fork.read(names["open"])
    assert faults(lab) == faults(fork) == faults(hub.clone("shallow", "--depth=2")) == set()
    assert (
        faults(hub.clone("partial", "--filter=blob:none", "-u", "git -c uploadpack.allowFilter upload-pack"))
        == set()
    )

    lab.git("checkout", "HEAD~", "--", names["accepted"])
    assert faults(lab) == {(names["accepted"], "retraction")}
    lab.git("reset", "-q", "--hard")
    lab.git("revert", "--no-edit", "HEAD")
    assert faults(lab) == set()


@pytest.mark.slow
def test_a_retraction_blanks_the_error_of_a_log_entry_and_nothing_else(record):
    record.judge(lambda call: Fail(500, "down"))
    record.kess("ask", "Who pays?", code=1)
    name = max(record.root.glob("state/log/*/*")).relative_to(record.root).as_posix()
    record.judge(synthesis)
    record.kess("retract", record.ask("Who pays?")["conversation"])
    assert '"Retracted."' in record.read(name) and faults(record) == set()
    record.edit(name, '"why": "', '"why": "nobody, or ')
    assert faults(record) == {(name, "history")}


@pytest.mark.slow
def test_accepting_a_proposal_that_was_altered_is_warned_of(lab, names):
    lab.edit(names["open"], "50", "50000")
    assert "not as the collective wrote it" in lab.kess("proposal", "accept", "is-it-open", "Fine.").stderr


def test_what_a_person_wrote_is_theirs_but_for_a_decision_on_it(lab):
    name, stray = "proposals/door.md", "conversations/corrections/ferry.20260101T000000000Z-ab.md"
    commit(lab, {name: OWN, "proposals/gone.md": OWN, "conversations/ferry.md": older.FERRY, stray: "No."})
    commit(lab, {name: OWN.replace("50", "60"), "proposals/gone.md": OWN.replace("Draft", "Done")})
    lab.git("rm", "-q", "proposals/gone.md", stray)
    save(lab)
    lab.kess("retract", "ferry")
    lab.git("revert", "--no-edit", "HEAD")
    lab.kess("proposal", "accept", "door", "It peels.")
    assert lab.kess("verify").stderr == ""
    lab.edit(name, "60", "70")
    assert f"{name} was edited after it was decided" in lab.kess("verify").stderr
    lab.edit(name, "It peels.", "Any colour.")
    assert faults(lab) == {(name, "history")}


def test_a_file_that_quotes_a_retracted_conversation_may_be_edited_and_verify_says_so(lab, names):
    retracted = Path(names["ruled"]).stem
    name = lab.json("correct", "is-it-open", f"See {retracted}, on Mrs Ash.")["path"]
    assert name in lab.json("retract", retracted)["files"]
    lab.edit(name, "Mrs Ash", "a reader")
    assert f"{name} has changed. It quoted the retracted {retracted}" in lab.kess("verify").stderr


def test_the_copy_of_an_attachment_may_be_deleted_once_its_thread_is_dropped(lab):
    lab.kess("thread", "add", "Is it private?", "--id", "private", "--file", "-", stdin="Private.")
    name = only(lab, "state/attachments/private*/*")
    (lab.root / name).unlink()
    assert faults(lab) == {(name, "history")}
    lab.kess("thread", "drop", "private")
    assert faults(lab) == set()


def test_a_record_of_format_1_is_guarded_in_a_folder_of_a_new_repository(empty):
    empty.git("init", "-q")
    empty.root = shutil.copytree(FORMAT_1, empty.root / "minutes", ignore=shutil.ignore_patterns(".kess"))
    save(empty)
    empty.kess("proposal", "reject", "which-opening-hours", "Not this year.")
    assert faults(empty) == set()
    name = only(empty, "proposals/*porter*")
    empty.edit(name, "Hire one.", "Hire ten.")
    assert faults(empty) == {(name, "proposal"), (name, "history")}


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_person_may_settle_two_clones_decisions_either_way(lab, side):
    other = Hub(lab, sync=False).clone()
    other.kess("proposal", "reject", "is-it-open", "Too dear.")
    lab.kess("proposal", "accept", "is-it-open", "Cheap.")
    lab.git("pull", "-q", "--no-rebase", "--no-edit", "-X", side, other.root, "main")
    assert faults(lab) == set()
