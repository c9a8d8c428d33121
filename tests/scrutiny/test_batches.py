"""`eval --batch`, against a server that speaks Anthropic's batch routes."""

import json
import re
import signal
import threading
from itertools import count

import pytest
from collective import CALL_USD, until
from wire import Fail, Raw

EVAL = ("eval", "quiz.jsonl", "--batch")


@pytest.fixture
def quiz(lab):
    """Two questions. Every seat but Pip's is Anthropic's, and every reply is new."""
    rows = ({"question": f"Is {number} odd?", "answer": "yes"} for number in (3, 5))
    lab.write("quiz.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    lab.write("kess.toml", re.sub("lab/(kess|maren|vera)", r"anthropic/\1", lab.read("kess.toml")))
    numbers = count()

    def reply(call):
        if "Speaker A:" not in call.text:
            return f"Yes, for reason {next(numbers)}."
        position = {"claim": "Yes.", "reasons": "So.", "points": ["A.1"]}
        return json.dumps(
            {"position": position, "dissent": [], "agreements": [], "tensions": [], "needs_human": False}
        )

    lab.wire.script = reply
    return lab


def sent(lab):
    return [name for batch in lab.wire.batches for name in batch.calls]


@pytest.mark.slow
def test_calls_in_flight_go_as_one_batch_at_half_price_and_failures_cost_nothing(quiz):
    usual, mishaps = quiz.wire.script, [Raw({"type": "expired"}), Fail(529, "busy")]
    quiz.wire.script = lambda call: mishaps.pop() if mishaps and call.model == "vera" else usual(call)
    first = {0: Fail(503, "down"), 1: False}
    quiz.wire.poll = lambda batch: first.get(batch.polls, True) if batch is quiz.wire.batches[0] else True
    # A batch takes longer than this.
    quiz.edit("kess.toml", "[deliberation]", "[deliberation]\ntimeout_seconds = 1")
    quiz.edit("kess.toml", "lab/pip", "anthropic/pip")
    done = quiz.kess(*EVAL, "--no-resampling", "--json")
    # For each question, three agents alone and three framings.
    assert len(quiz.wire.batches[0].calls) == 12 and not quiz.wire.calls
    assert f"Waiting for batch {quiz.wire.batches[0].id} of 12 requests" in done.stderr
    assert "will be asked for again" in done.stderr
    calls = quiz.receipts("call")
    failed = sorted((each["error"].split()[2], each["cost_usd"]) for each in calls if each["error"])
    assert failed == [("(HTTP", 0), ("expired", 0)] and len(calls) == len(set(sent(quiz))) == 22
    found = json.loads(done.stdout)
    assert found["cost_usd"] == pytest.approx(20 * CALL_USD / 2)
    assert found["costs_usd"]["learned"] == pytest.approx(6 * CALL_USD / 2)
    assert all(
        ("position" in each["reply"]) == (each["step"] == "synthesis") for each in calls if each["reply"]
    )
    # 16,000 tokens out at $5 a million, and a short prompt.
    assert 0.08 < max(each["cost_usd"] for each in quiz.receipts("reserve")) < 0.09


def interrupt(quiz, how, hook, when, otherwise):
    """Send a signal while the server's `hook` holds a batch for which `when` is true."""
    reached, signalled = threading.Event(), threading.Event()

    def hold(batch):
        if when(batch) and not reached.is_set():
            reached.set()
            signalled.wait(120)
        return otherwise

    setattr(quiz.wire, hook, hold)
    with quiz.start(*EVAL) as process:
        try:
            until(lambda: reached.is_set() or process.poll() is not None)
            process.send_signal(how)
            signalled.set()
            assert "Traceback" not in process.communicate(timeout=120)[1] and reached.is_set()
        finally:
            process.kill()


@pytest.mark.slow
def test_a_batch_that_was_sent_is_collected_by_the_next_run_even_at_the_cap(quiz):
    def has_repeats(batch):
        bodies = [json.dumps(call.body) for call in batch.calls.values()]
        return len(set(bodies)) < len(bodies)

    interrupt(quiz, signal.SIGINT, "accept", lambda batch: True, None)
    interrupt(quiz, signal.SIGKILL, "poll", has_repeats, True)
    before, open_batch = sent(quiz), quiz.wire.batches[-1]
    assert has_repeats(open_batch) and len(set(before)) == len(before)

    quiz.edit("kess.toml", "per_day_usd = 5.0", "per_day_usd = 0.01")
    quiz.kess(*EVAL, code=4)
    replies = [each["reply"] for each in quiz.receipts("call")]
    results = [each["message"]["content"][0]["text"] for each in open_batch.results.values()]
    assert sent(quiz) == before and all(replies.count(each) == 1 for each in results)
    assert sum(each["cost_usd"] for each in quiz.logs()) > (len(before) / 2 + len(quiz.wire.calls)) * CALL_USD


@pytest.mark.slow
def test_a_dead_key_keeps_the_batch_and_a_canceled_request_waits_for_the_next_run(quiz):
    quiz.edit("kess.toml", "lab/pip", "anthropic/pip")
    usual, arguments = quiz.wire.script, (*EVAL, "--no-resampling", "--limit", 1)
    quiz.wire.script = lambda call: Raw({"type": "canceled"}) if call.model == "vera" else usual(call)
    quiz.wire.poll = lambda batch: Fail(401, "no")
    assert "could not be collected" in quiz.json(*arguments, code=1)["error"]
    quiz.wire.script, quiz.wire.poll = usual, lambda batch: True
    assert "was canceled" in quiz.json(*arguments, code=1)["error"]
    alone = [call for batch in quiz.wire.batches for call in batch.calls.values() if call.model == "vera"]
    assert (
        len(sent(quiz)) == len(set(sent(quiz))) and sum("<framing>" not in each.text for each in alone) == 1
    )
    quiz.wire.batches.clear()
    quiz.kess(*arguments)
    assert [call.model for batch in quiz.wire.batches for call in batch.calls.values()] == ["vera"]


def test_batches_need_a_seat_of_anthropics(lab):
    lab.write("quiz.jsonl", '{"question": "Is 3 odd?", "answer": "yes"}')
    assert "no seat has one" in lab.json(*EVAL, code=2)["error"] and not lab.wire.calls
