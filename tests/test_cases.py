"""Mishaps of similar tools, each from the command line to the record."""

import json

import pytest
from collective import AGENDA, ANSWERS, CALL_USD, WHOLE_RUN, step, synthesis
from wire import Say


def tries(lab, seat):
    return [line for line in lab.receipts("call") if line["seat"] == seat]


@pytest.mark.slow
def test_a_silent_server_gets_one_try_which_is_charged_at_its_worst(lab):
    """Silence may be a model at work, so a second try could be a second bill for the same answer."""
    lab.edit("kess.toml", "[deliberation]", "[deliberation]\ntimeout_seconds = 4")
    lab.answer(pip=Say("", hang=True))
    outcome = lab.ask(code=3)
    [only] = tries(lab, "pip")
    [held] = [line["cost_usd"] for line in lab.receipts("reserve") if line["turn"] == "pip-1"]
    assert (only["reply"], only["cost_usd"], only["estimated"]) == (None, held, True)
    assert lab.asked() == WHOLE_RUN and outcome["cost_usd"] == pytest.approx(6 * CALL_USD + held)
    assert "Pip is absent" in lab.read(outcome["path"])


def test_a_stream_that_breaks_off_is_asked_again_and_only_the_whole_reply_is_shown(record):
    broken = {
        wire: iter([Say("Torn words, and more of them.", cut=True)]) for wire in ("anthropic", "ollama")
    }
    record.override(lambda call: next(broken[call.wire], None) if step(call) == "answer" else None)
    outcome = record.ask()
    assert len(record.calls("answer")) == 5
    assert "Torn" not in record.read(outcome["path"]) + record.calls("synthesis")[0].text
    assert {each["outcome"] for each in record.front(outcome)["participants"]} == {"answered"}


def test_verify_takes_a_dated_alias_for_the_model_that_was_asked(lab):
    lab.answer(maren=Say(ANSWERS["maren"], served="maren-20261001"))
    lab.ask()
    assert lab.json("verify")["faults"] == []


def test_names_that_are_also_the_subject_or_a_word_reach_the_judge_and_the_right_of_reply(lab):
    lab.keep_replies()
    lab.edit("kess.toml", 'name = "Maren"', 'name = "Claude"')
    lab.edit("kess.toml", 'name = "Pip"', 'name = "Will"')
    position, opening = "Buy Claude for the night desk.", "Will anyone come? Claude could tell us."
    answers = {"maren": "Take Claude.\n\n— Claude", "pip": opening}

    def rule(call):
        if step(call) == "synthesis":
            judged = synthesis(call).replace("Keep the room open at night.", position)
            return judged.replace("Access against cost.", "Will it pay for itself?")
        return answers.get(call.model) if step(call) == "answer" else None

    lab.override(rule)
    lab.ask("Should the library buy Claude?")
    [judging] = lab.calls("synthesis")
    assert opening in judging.text and "Take Claude." in judging.text and "— Claude" not in judging.text
    summaries = {call.model: call.text.partition("<summary>")[2] for call in lab.calls("reply")}
    assert len(summaries) == 3 and opening in summaries["pip"]
    assert all(position in text and "Will it pay for itself?" in text for text in summaries.values())
    lab.kess("verify")


def test_an_agenda_of_three_lists_is_run_and_saved_as_three_lists(lab):
    night, old = {"id": "night", "description": "Close at night?"}, {"id": "old", "description": "Paint it?"}
    lab.write(AGENDA, json.dumps({"open": [night], "decided": [], "abandoned": [old]}))
    assert lab.front(lab.json("run"))["title"] == "Close at night?"
    saved = json.loads(lab.read(AGENDA))
    assert (saved.keys(), saved["open"], saved["abandoned"]) == ({"open", "decided", "abandoned"}, [], [old])
    [decided] = saved["decided"]
    assert decided.items() >= night.items() and "title" not in decided
