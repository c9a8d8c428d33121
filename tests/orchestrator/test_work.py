"""A thread that asks for something to be done is planned by the collective, and closed by a person."""

import json

import pytest
from collective import QUESTION, synthesis
from webhook import webhook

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


def briefing(record, *arguments):
    """The prompt of a framing, for a later question."""
    record.judge(synthesis)
    record.asked()
    record.kess(*(arguments or ("ask", "Which colour suits the door?")))
    return record.calls("synthesis")[0].text


def test_done_closes_it_in_one_commit_and_the_note_stands_with_its_decision(record):
    plan(record)
    assert "The work that it plans: not done yet" in briefing(record)
    before = record.git("rev-parse", "HEAD")

    closed = record.json("thread", "done", "tool", "Shipped,\nwithout stemming.")

    assert (closed["status"], closed["waiting_for"]) == ("done", None)
    assert record.git("rev-parse", "HEAD^") == before
    assert record.is_clean()
    assert record.json("status")["waiting"] == []
    assert PLAN not in record.read("site/agenda.html")
    told = briefing(record, "ask", "Who holds the keys?")
    assert "\nThe person's note: Shipped, without stemming.\n" in told
    assert told.count("stemming") == 1
    record.kess("verify")
    assert "already done" in record.kess("thread", "done", "tool", code=2).stderr


def test_notes_without_a_conversation_are_briefed_within_a_bound_and_the_closest_first(record):
    closed = {"status": "done", "done_at": "2026-03-01T00:00:00Z", "done_note": "Oiled. " * 500}
    others = [{"title": f"Hinge {number}", **closed} for number in range(20)]
    old = {"title": "Paint the door", **closed, "done_at": "2025-01-01", "done_note": "It is green now."}
    record.agenda(old, *others, {"id": "keys", "title": "Cut keys", "owner": "ann", "status": "in-progress"})
    record.kess("thread", "done", "keys", "Five were cut.")

    told = briefing(record)

    assert "- Paint the door (A person marked this done on 2025-01-01, and noted) It is green now." in told
    assert "and noted) Five were cut." in told
    assert told.count("Oiled.") < 4 * 60
    assert "Left out: 16 notes on finished work." in told
    record.kess("verify")
    assert "Five were cut" not in briefing(record, "ask", "Who holds the keys?", "--fresh")


@pytest.mark.slow
def test_a_note_is_kept_from_a_replay_of_what_came_before_and_goes_with_a_retraction(record):
    earlier = record.ask()
    planned = plan(record)
    record.kess("thread", "done", "tool", "Shipped without stemming.")
    assert "stemming" not in briefing(record, "replay", earlier["conversation"])
    record.kess("retract", planned["conversation"])
    assert "stemming" not in briefing(record)


def test_a_ruling_becomes_the_plan_and_does_not_close_the_work(record):
    outcome = plan(record, needs_human=True, question_for_human="Which engine?")
    assert record.threads()["tool"]["waiting_for"] == "Which engine?"
    record.kess("correct", outcome["conversation"], "We know it", "--as", "Use SQLite.")
    thread = record.threads()["tool"]
    assert (thread["status"], thread["waiting_for"]) == ("waiting", "To do: Use SQLite.")
    assert record.is_clean()


def test_a_rejected_plan_is_not_shown_as_the_thing_to_do(record):
    outcome = plan(record, proposal={"title": "Buy an engine", "action": "Ann buys one."})
    record.kess("proposal", "reject", outcome["conversation"], "Too dear")
    assert record.threads()["tool"]["waiting_for"].endswith("rejected the proposal in its plan: Too dear")
    assert record.is_clean()


def test_add_stores_the_flag_and_done_refuses_bad_input(record):
    flags = {"a": ["--work"], "b": ["--no-work"], "c": []}
    added = [record.json("thread", "add", name, *flag)["work"] for name, flag in flags.items()]
    assert added == [True, False, None]
    before = record.state()
    assert "has no thread z" in record.kess("thread", "done", "z", code=2).stderr
    assert "the limit is" in record.kess("thread", "done", "a", "x" * 100_001, code=2).stderr
    assert record.state() == before


def test_the_reminder_has_the_plan(record):
    plan(record)
    with webhook() as (url, notices):
        record.kess("run", env={"KESS_NOTIFY": url})
    assert PLAN in notices[0][1]


def test_a_small_judge_is_not_asked_and_the_title_decides(record):
    record.edit("kess.toml", 'name = "Kess"\n', 'name = "Kess"\nbrief = true\n')

    def choose(call):
        speakers = {f"Speaker {label}": {"id": f"{label}.1"} for label in "ABC"}
        return json.dumps(speakers | {"best": "Speaker A", "reason": "It serves the most people."})

    record.judge(choose)
    record.agenda({"id": "tool", "title": TASK})
    record.kess("run")

    [call] = record.calls("synthesis")
    assert "asks_for_work" not in call.text + json.dumps(call.schema)
    assert record.threads()["tool"]["waiting_for"].startswith("To do: ")
    record.kess("verify")


def test_a_run_says_what_it_left_open_and_what_it_put_on_the_agenda(record):
    record.edit("kess.toml", "questions_per_week = 0", "questions_per_week = 2")
    record.judge(lambda call: synthesis(call, asks_for_work=True, follow_ups=["Which engine is cheapest?"]))
    record.agenda({"id": "tool", "title": TASK})
    said = record.kess("run").stdout
    assert "kess thread done tool [NOTE]" in said
    assert "New thread  Which engine is cheapest? (which-engine-is-cheapest)" in said


def test_a_note_can_follow_the_deliberation_that_closed_its_thread_and_is_found_again(record):
    outcome = plan(record, asks_for_work=False)
    assert record.threads()["tool"]["status"] == "done" and record.json("search", "zebra") == []
    record.kess("thread", "done", "tool", "Shipped as <b>zebra</b>.")
    assert "keeps its note" in record.kess("thread", "done", "tool", "Another", code=2).stderr

    assert [found["conversation"] for found in record.json("search", "zebra")] == [outcome["conversation"]]
    assert "zebra" in record.kess("show", outcome["conversation"]).stdout
    assert "&lt;b&gt;zebra" in record.page(outcome) and record.is_clean()
    record.kess("verify")

    record.kess("thread", "add", "Cut keys", "--id", "keys")
    record.kess("thread", "done", "keys", "Five, in the zebra box.")
    record.kess("retract", outcome["conversation"])
    assert [found["title"] for found in record.json("search", "zebra")] == ["Cut keys"]
