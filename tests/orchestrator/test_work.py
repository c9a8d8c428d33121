"""A thread that asks for something to be done is planned by the collective, and closed by a person."""

import json

import pytest
from collective import QUESTION, synthesis

TASK = "Implement the search tool"
PLAN = "To do: Keep the room open at night. Hire a porter."


def plan(record, title=TASK, keys=None, **verdict):
    """Run one thread, `tool`, with a judge whose reply also has `verdict`."""
    record.judge(lambda call: synthesis(call, changes="Hire a porter.", **verdict))
    record.agenda({"id": "tool", "title": title, **(keys or {})})
    return record.json("run")


def test_work_stays_open_with_its_plan_and_holds_nothing_back(record):
    outcome = plan(record, "Suchwerkzeug bauen", asks_for_work=True)

    thread = record.threads()["tool"]
    assert (thread["status"], thread["work"], thread["waiting_for"]) == ("waiting", True, PLAN)
    assert thread["conversation"] == outcome["conversation"]
    assert record.receipts("result")[0]["synthesis"]["sequel"]["work"] is True
    assert PLAN in record.kess("status").stdout
    assert PLAN in record.kess("thread", "list").stdout
    assert PLAN in record.read("site/agenda.html")
    record.kess("verify")

    record.judge(synthesis)
    record.kess("thread", "add", QUESTION, "--id", "night")
    assert record.front(record.json("run"))["thread"] == "night"
    record.asked()
    record.kess("run")
    assert "synthesis" not in record.asked()


@pytest.mark.parametrize(
    ("title", "keys", "verdict", "status"),
    [
        (TASK, {}, {}, "waiting"),
        (TASK, {}, {"asks_for_work": "maybe"}, "waiting"),
        ("Build or buy?", {}, {}, "done"),
        ("Build or buy", {}, {"asks_for_work": False}, "done"),
        (TASK, {"work": False}, {"asks_for_work": True}, "done"),
        (QUESTION, {"work": True}, {"asks_for_work": False}, "waiting"),
        (QUESTION, {"work": "about two days"}, {}, "done"),
        (TASK, {"raised_by": "follow-up"}, {"asks_for_work": True}, "done"),
    ],
)
def test_the_threads_key_counts_first_then_the_judge_then_the_first_word(
    record, title, keys, verdict, status
):
    plan(record, title, keys, **verdict)
    assert record.threads()["tool"]["status"] == status


def test_the_judge_is_asked_only_about_a_thread(record):
    record.judge(lambda call: synthesis(call, asks_for_work=True))
    record.ask(TASK)
    assert record.threads() == {}
    record.kess("thread", "add", QUESTION)
    record.kess("run")

    asked, run = record.calls("synthesis")
    assert "asks_for_work" not in asked.text + json.dumps(asked.schema)
    assert "asks_for_work" in run.text
    assert "asks_for_work" in run.schema["required"]
