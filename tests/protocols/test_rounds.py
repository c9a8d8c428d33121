import re

import pytest
from collective import ANSWERS, QUESTION, point
from parts import calls, play, settings
from wire import Fail


def number(call):
    return max(map(int, re.findall(r"Speaker [A-Z], round (\d+):", call.text)), default=0) + 1


def speak(call):
    return f"{ANSWERS[call.model]}\n\nmark{call.model[::-1]}{number(call)}x"


def check(state, changed="nobody's words"):
    def reply(call):
        mover = point(call, changed)[0] if changed in call.text else None
        labels = "ABCD" if "[D.1]" in call.text else "ABC"
        positions = {label: "changed" if label == mover else "same" for label in labels}
        return {"positions": positions, "reason": "They differ on cost.", "state": state}

    return reply


def rounds(record, **options):
    return record.json("ask", QUESTION, "--protocol", "rounds", **options)


def test_the_first_round_is_independent_and_convergence_stops_the_rest(lab):
    play(lab, round=speak, convergence=check("nothing new was said", "Close it"))
    outcome = rounds(lab)
    first, second = ([call for call in calls(lab, "round") if number(call) == n] for n in (1, 2))
    assert len(first) == len(second) == 3 == len(calls(lab, "round")) / 2
    assert not any("mark" in call.text.replace("remark", "") for call in first)
    assert all(
        len(re.findall(r"mark\w+1x", call.text)) == 3 and len(call.body["messages"]) == 2 for call in second
    )
    text = lab.read(outcome["path"])
    assert (
        "Round 2: Vera changed position." in text
        and "It stopped after round 2: nothing new was said." in text
    )
    assert 'id="vera-2-1"' in lab.page(outcome)
    front = lab.front(outcome)
    assert [each["seat"] for each in front["participants"]] == ["maren", "vera", "pip"] and not front[
        "needs_human"
    ]


@pytest.mark.slow
def test_ten_rounds_stay_within_a_bound_and_lasting_divergence_goes_to_a_person(lab):
    settings(lab, "\n[protocols.rounds]\nlimit = 10\n")
    lab.edit("kess.toml", "per_run_usd = 2.0", "per_run_usd = 5.0")
    play(lab, round=lambda call: f"{speak(call)}\n\n{'words ' * 1000}", convergence=check("still open"))
    outcome = rounds(lab)
    last = calls(lab, "round")[-1]
    marks = re.findall(r"mark\w+\d+x", last.text)
    assert number(last) == 10 and len(marks) == len(set(marks)) == 27
    assert max(len(call.text) for call in lab.wire.calls) < 70_000
    text = lab.read(outcome["path"])
    assert "it saw only the first" in text and "the round limit was reached" in text
    assert "still diverge after 10 rounds" in lab.threads()[outcome["conversation"]]["waiting_for"]


def test_a_failure_in_a_later_round_is_resumed_there(lab):
    done = check("a clear decision")
    play(
        lab,
        round=lambda call: Fail(401) if number(call) == 2 and call.model != "pip" else speak(call),
        convergence=done,
    )
    rounds(lab, code=1)
    lab.wire.calls.clear()
    play(lab, round=speak, convergence=done)
    assert lab.front(lab.json("run"))["protocol"] == "rounds"
    assert sorted((call.model, number(call)) for call in calls(lab, "round")) == [("maren", 2), ("vera", 2)]


def test_the_judge_knows_each_speaker_by_the_label_that_the_others_used(lab):
    play(lab, round=speak, convergence=check("a clear decision"))
    rounds(lab)
    readers = [*calls(lab, "round")[3:], *calls(lab, "convergence"), *calls(lab, "synthesis")]
    assert len({tuple(point(call, answer[:12]) for answer in ANSWERS.values()) for call in readers}) == 1
    assert {plan["protocol"] for plan in lab.receipts("plan")} == {"rounds"} and len(readers) == 5


def test_a_seat_that_comes_back_does_not_make_later_rounds_be_paid_for_again(lab):
    def two(call):
        return {"positions": dict.fromkeys("AB", "same"), "reason": "", "state": "a clear decision"}

    play(
        lab,
        round=lambda call: Fail(401) if call.model == "pip" else speak(call),
        convergence=two,
        synthesis=Fail(401),
    )
    rounds(lab, code=1)
    lab.wire.calls.clear()
    play(lab, round=speak, convergence=two)
    assert "Pip is absent" in lab.read(lab.json("run", code=3)["path"])
    assert len(lab.wire.calls) == len(calls(lab, "synthesis")) == 1
