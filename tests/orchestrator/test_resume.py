import shutil
import signal

import pytest
from collective import AGENDA, CALL_USD, QUESTION, WHOLE_RUN, until
from wire import Fail, Say


def fail_two(lab, *command, reply=Fail(401)):  # noqa: B008
    """Leave a plan that only Maren has answered, and put the servers right again."""
    lab.answer(vera=reply, pip=reply)
    outcome = lab.json(*command, code=1)
    lab.answer()
    return outcome


@pytest.mark.parametrize(
    "reply", [Fail(401), Say("No.", stop="refusal"), ""], ids=["401", "refusal", "empty"]
)
def test_one_voice_makes_no_synthesis_and_the_next_run_asks_only_the_others(lab, reply):
    lab.agenda()
    failed = fail_two(lab, "run", reply=reply)
    assert (failed["outcome"], failed["path"]) == ("failed", None)
    assert "synthesis" not in lab.asked()
    assert lab.state() == (failed["commit"], "")
    assert sorted(name.rpartition(".")[2] for name in lab.committed(site=False)) == ["json", "jsonl"]

    shutil.rmtree(lab.root / ".kess")
    outcome = lab.json("run")
    assert lab.asked() == ["pip", "synthesis", "vera"]
    assert outcome["cost_usd"] == pytest.approx(3 * CALL_USD)
    assert lab.front(outcome)["cost_usd"] == pytest.approx(failed["cost_usd"] + outcome["cost_usd"])


@pytest.mark.parametrize("again", [["run"], ["ask", QUESTION]])
def test_a_failed_ask_is_finished_before_any_thread(lab, again):
    lab.agenda({"id": "urgent", "title": "Is it on fire?", "priority": "high"})
    fail_two(lab, "ask", QUESTION)
    lab.asked()
    assert lab.front(lab.json(*again))["title"] == QUESTION
    assert lab.asked() == ["pip", "synthesis", "vera"]
    assert "status" not in lab.threads()["urgent"]


@pytest.mark.parametrize(
    ("name", "old", "new", "asked"),
    [
        (AGENDA, "at night", "at noon", WHOLE_RUN),
        ("kess.toml", 'model = "lab/maren"', 'model = "lab/vera"', ["maren", "pip", "synthesis", "vera"]),
        ("kess.toml", 'id = "', 'id = "fork-', WHOLE_RUN),
    ],
    ids=["question", "seat", "record"],
)
def test_what_has_changed_is_asked_anew(lab, name, old, new, asked):
    lab.agenda()
    fail_two(lab, "run")
    lab.asked()
    lab.edit(name, old, new)
    lab.json("run")
    assert lab.asked() == asked
    assert lab.json("run")["outcome"] == "idle"
    lab.kess("verify")


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
@pytest.mark.slow
def test_an_interrupted_run_loses_no_reply_even_with_a_torn_last_line(lab, sent, code):
    lab.agenda()
    lab.answer(pip=Say("", hang=True))

    def journal():
        return b"".join(path.read_bytes() for path in lab.root.glob("conversations/*/receipts/*"))

    # A test runner in the background would hand down an ignored SIGINT.
    with lab.start("run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            until(lambda: journal().count(b'"kind": "call"') == 5 and len(lab.wire.calls) == 6)
            process.send_signal(sent)
            _, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == code and "Traceback" not in err
    [unsettled] = [line["cost_usd"] for line in lab.receipts("reserve") if line["turn"] == "pip-1"]
    [path] = lab.root.glob("conversations/*/receipts/*")
    path.write_bytes(journal() + b'{"kind": "call", "reply": "\xe8\xaa')

    lab.answer()
    lab.asked()
    outcome = lab.json("run")
    assert lab.asked() == ["pip", "synthesis"]
    assert lab.front(outcome)["cost_usd"] == pytest.approx(7 * CALL_USD + unsettled)
    assert [log["outcome"] for log in lab.logs()] == ["interrupted", "recorded"]
    assert lab.is_clean()
    lab.kess("verify")


def test_after_three_failures_a_thread_waits_and_the_others_go_on(lab):
    lab.agenda(
        {"id": "bad", "title": "Unanswerable?", "priority": "high"}, {"id": "night", "title": QUESTION}
    )
    lab.override(lambda call: "" if "Unanswerable" in call.text else None)
    statuses = []
    for _ in range(3):
        lab.json("run", code=1)
        statuses.append(lab.threads()["bad"].get("status"))
    assert statuses == [None, None, "waiting"]
    assert "empty" in lab.threads()["bad"]["waiting_for"]
    assert lab.front(lab.json("run"))["thread"] == "night"

    # Put back by a person, it has three more tries.
    lab.edit(AGENDA, '"waiting"', '"pending"')
    lab.json("run", code=1)
    assert lab.threads()["bad"]["status"] == "pending"


def test_an_ask_that_fails_three_times_blocks_nothing(lab):
    lab.override(lambda call: "")
    lab.ask(code=1)
    assert [lab.json("run", code=None)["outcome"] for _ in range(3)] == ["failed", "failed", "idle"]


def test_dead_keys_and_outages_count_against_no_thread(lab):
    lab.agenda()
    down = Fail(503, headers={"Retry-After": "86400"})
    for _ in range(2):
        fail_two(lab, "run", reply="")
    # Either would be the third failure, if it counted.
    for reply in (Fail(401), down):
        fail_two(lab, "run", reply=reply)
    lab.judge(lambda call: down)
    lab.json("run", code=1)
    assert "status" not in lab.threads()["night"]
    lab.answer()
    lab.asked()
    assert lab.json("run")["outcome"] == "recorded"
    assert lab.asked() == ["synthesis"]


def test_while_the_orchestrator_is_down_no_answer_is_bought(lab):
    lab.override(lambda call: Fail(401) if call.model == "kess" else None)
    assert "KESS_LAB_KEY" in lab.ask(code=1)["error"]
    assert set(lab.asked()) == {"framing"}


def test_a_conversation_that_a_person_deleted_does_not_come_back(lab):
    outcome = lab.ask()
    lab.git("rm", "-q", outcome["path"])
    lab.git("commit", "-qm", "Remove a conversation")
    assert lab.json("run")["outcome"] == "idle"
    assert not (lab.root / outcome["path"]).exists()


def test_a_run_killed_just_before_writing_its_conversation_is_finished_for_nothing(lab):
    outcome = lab.ask()
    [receipts] = [name for name in lab.committed() if name.endswith(".jsonl")]
    journal = lab.read(receipts)
    lab.git("reset", "-q", "--hard", "HEAD~")
    shutil.rmtree(lab.root / ".kess")
    lab.write(receipts, journal)
    lab.asked()
    assert lab.json("run")["path"] == outcome["path"]
    assert lab.asked() == [] and lab.is_clean()
    lab.kess("verify")
