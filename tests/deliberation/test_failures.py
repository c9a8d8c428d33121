from datetime import datetime

import pytest
from collective import ANSWERS, CALL_USD, WHOLE_RUN
from wire import Fail, Say


def outcomes(lab, outcome):
    return [each["outcome"] for each in lab.front(outcome)["participants"]]


@pytest.mark.parametrize(
    ("reply", "tries", "words"),
    [
        (Fail(401), 1, ["401", "Set KESS_LAB_KEY"]),
        (Fail(402), 1, ["402", "Add credit"]),
        (Fail(404), 1, ["404", "kess.toml"]),
        (Fail(400, "maximum context length exceeded"), 1, ["too long", "larger window"]),
        (Fail(429, headers={"Retry-After": "86400"}), 1, ["86400"]),
        (Say("Halfway through this it stops.", cut=True), 3, ["lab "]),
        (Say("Halfway " * 130_000), 1, ["1,000,000"]),
    ],
    ids=["401", "402", "404", "window", "long wait", "cut", "huge"],
)
def test_a_seat_that_fails_is_absent_with_the_cause_and_nobody_stands_in(lab, reply, tries, words):
    lab.answer(pip=reply)
    outcome = lab.ask(code=3)
    assert (outcome["outcome"], lab.front(outcome)["status"]) == ("partial", "partial")
    assert outcomes(lab, outcome) == ["answered", "answered", "failed"]
    assert lab.asked() == sorted(WHOLE_RUN + ["pip"] * (tries - 1))
    for text in (lab.read(outcome["path"]), lab.page(outcome)):
        assert "Pip is absent" in text and "Halfway" not in text
        assert all(word in text and word in outcome["error"] for word in words)
    assert lab.is_clean()


@pytest.mark.slow
def test_a_short_retry_after_is_waited_out(lab):
    replies = iter([Fail(429, headers={"Retry-After": "2"})])
    lab.override(lambda call: next(replies, None) if call.model == "pip" else None)
    assert lab.ask()["outcome"] == "recorded"
    first, second = (line["time"] for line in lab.receipts("call") if line["seat"] == "pip")
    assert (datetime.fromisoformat(second) - datetime.fromisoformat(first)).total_seconds() >= 2


@pytest.mark.slow
def test_a_server_that_never_answers_is_absent_at_the_deadline(lab):
    lab.edit("kess.toml", "[deliberation]", "[deliberation]\ntimeout_seconds = 4")
    lab.answer(pip=Say("", hang=True))
    outcome = lab.ask(code=3)
    assert outcomes(lab, outcome) == ["answered", "answered", "failed"]
    assert "timeout_seconds" in outcome["error"]


def test_tokens_all_spent_on_reasoning_make_an_absence_that_is_paid_for(lab):
    lab.answer(pip=Say("", stop="length", reasoning="On and on."))
    outcome = lab.ask(code=3)
    assert outcomes(lab, outcome) == ["answered", "answered", "failed"]
    assert "token limit" in lab.read(outcome["path"])
    assert outcome["cost_usd"] == pytest.approx(7 * CALL_USD)


def test_a_refusal_is_marked_and_a_cut_answer_is_kept_and_marked(lab):
    lab.answer(maren=Say("Keep it open, for", stop="length"), pip=Say("I decline.", stop="refusal"))
    outcome = lab.ask(code=3)
    assert outcomes(lab, outcome) == ["truncated", "answered", "refused"]
    assert "Keep it open, for" in lab.page(outcome) and "truncated" in lab.page(outcome)
    judged = lab.calls("synthesis")[0].text
    assert "Keep it open, for" in judged and "I decline." not in judged


def test_another_model_is_flagged_and_a_dated_alias_is_not(lab):
    lab.answer(
        maren=Say(ANSWERS["maren"], served="maren-20261001"), pip=Say(ANSWERS["pip"], served="cheap-1b")
    )
    outcome = lab.ask()
    assert [(each["requested"], each["served"]) for each in lab.front(outcome)["participants"]] == [
        ("lab/maren", "maren-20261001"),
        ("lab/vera", "vera"),
        ("lab/pip", "cheap-1b"),
    ]
    assert "different model answered for Pip" in lab.page(outcome)
    assert "different model answered for Maren" not in lab.page(outcome)


def test_no_key_or_address_reaches_a_file_a_commit_or_a_message(lab, wire):
    key = "lab-secret-0123456789"
    lab.answer(maren=f"Keep it open. The key is {key}.", pip=Fail(401, f"{key} is not valid at {wire.url}"))
    done = lab.kess("ask", "Why?", code=3, env={"KESS_LAB_KEY": key})
    assert {call.headers["authorization"] for call in wire.calls} == {f"Bearer {key}"}
    written = b"".join(data for name, data in lab.files().items() if name != "kess.toml").decode(
        errors="replace"
    )
    for text in (written, done.stdout, done.stderr, lab.git("log")):
        assert key not in text and "127.0.0.1" not in text


@pytest.mark.parametrize("place", ["question", "charter", "lens"])
def test_a_key_that_would_be_copied_into_the_receipts_stops_the_run(lab, wire, place):
    key = wire.env["OPENAI_API_KEY"]
    if place == "charter":
        lab.write("CHARTER.md", f"Use {key}.")
    if place == "lens":
        lab.edit("kess.toml", "plain view", f"plain view {key}")
    done = lab.kess("ask", f"Is {key} safe?" if place == "question" else "Why?", "--json", code=2)
    assert "Take the key out" in done.stderr
    assert key not in done.stdout + done.stderr
    assert wire.calls == []


def test_a_provider_from_the_file_gets_no_built_in_key(lab, wire):
    lab.ask()
    assert "dummy-" not in str([call.headers for call in wire.calls])
    lab.edit("kess.toml", "[providers.lab]", "[providers.openai]")
    assert "built in" in lab.ask(code=2)["error"]
