"""`kess eval` against scripted models whose accuracy and correlation are known."""

import json
import re
from xml.etree import ElementTree

import pytest
from collective import CALL_USD, script, step, synthesis
from wire import Fail, Say

from kess.markdown import to_html

# The questions, of eight, that each gets wrong. Maren's errors are uncorrelated with the others', which are one.
WRONG = {"maren": {0, 4}, "vera": {0, 1, 2, 3}, "pip": {0, 1, 2, 3}}
# The judge takes the right answer if anyone gave it, but for these.
MISJUDGED = {3, 7}


def questions(lab, count=8):
    rows = ({"id": f"q{n}", "question": f"What is item {n} worth?", "answer": 100 + n} for n in range(count))
    lab.write("sums.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def item(call):
    return int(re.search(r"item (\d+)", call.text)[1])


def is_alone(call):
    return call.text.startswith("You are an adviser. ")


def known(call):
    n = item(call)
    if step(call) == "framing":
        return script(call)
    if step(call) == "answer":
        return f"The answer is {1 if n in WRONG[call.model] else 100 + n}.\n\nThat is 2 or 3 times the usual."
    taken = 100 + n if f"is {100 + n}." in call.text and n not in MISJUDGED else 1
    return synthesis(call, position={"claim": f"It is worth ${taken}.", "reasons": "So.", "points": ["A.1"]})


def sent(lab):
    calls, lab.wire.calls[:] = list(lab.wire.calls), []
    return calls


@pytest.mark.slow
def test_known_models_get_their_known_scores_and_nothing_is_asked_twice(lab):
    questions(lab)
    lab.write("CHARTER.md", "Favour the night owls.")
    lab.allow_replies()
    lab.wire.script = known
    plan = lab.json("eval", "sums.jsonl", "--dry-run")["plan"]
    assert (len(plan["calls"]), lab.wire.calls, lab.receipts()) == (8 * 17, [], [])

    done = lab.kess("eval", "sums.jsonl", "--json")
    found, calls = json.loads(done.stdout), sent(lab)
    resampled = "resampled for independent"
    scores = {"Maren": 6, "Vera": 4, "Pip": 4, "majority": 4, "independent": 5, resampled: 6, "learned": 5}
    assert list(found["right"].items()) == list(scores.items())
    assert found["tokens"]["learned"] == found["tokens"]["majority"]
    assert list(found["differences"]["independent"])[-2:] == [resampled, "learned"]
    assert [seen["questions"] for seen in found["patterns"]] == [4, 4] and "cannot tell" in found["roster"]
    assert (found["outcome"], found["questions"], found["accuracy"]["Maren"]) == ("recorded", 8, 0.75)
    assert found["effective_voices"] == pytest.approx(3 / (1 + 2 / 3), abs=1e-4)
    judging = {"right_majorities": 4, "overturned": 1, "right_minorities": 3, "rescued": 2}
    assert found["synthesis"] == {"independent": judging}
    assert found["tokens"]["independent"] == found["tokens"][resampled] == 8 * 7 * 150
    assert found["cost_usd"] == pytest.approx(len(calls) * CALL_USD) and found["cost_usd"] < plan["max_usd"]
    assert len(calls) == 8 * 16 and sum(is_alone(c) and c.model == "maren" for c in calls) == 8 * 7
    assert not any("night owls" in call.text for call in calls)
    assert "Resampling Maren: 8 of 8" in done.stderr and len(done.stderr.splitlines()) < 15
    assert not list(lab.root.glob("conversations/*/*.md"))
    assert "| q1 | What is item 1 worth? | 101 | ✓ 101 | ✗ 1 | ✗ 1 | ✗ 1 | ✓ 101 |" in lab.read(
        "sums-report.md"
    )
    assert lab.read("sums-report.svg").count("<circle") == 7

    again = lab.json("eval", "sums.jsonl")
    assert (again["intervals"], again["cost_usd"], sent(lab)) == (found["intervals"], 0, [])

    questions(lab, 9)
    lab.edit("sums.jsonl", "item 5 worth", "item 5 really worth")
    assert "rescued 2 of 3 right minorities" in lab.kess("eval", "sums.jsonl", "--skip", 1).stdout
    assert sorted(map(item, sent(lab))) == [5] * 16 + [8] * 16

    lab.json(
        "eval",
        "sums.jsonl",
        "--limit",
        1,
        "--no-resampling",
        "--protocol",
        "independent",
        "--protocol",
        "council",
    )
    assert (calls := sent(lab)) and not any(map(is_alone, calls))


def test_a_cap_or_an_outage_stops_it_and_is_never_scored(lab):
    questions(lab, 2)
    lab.edit("kess.toml", "right_of_reply = false", "right_of_reply = false\ncalls_per_provider = 2")
    lab.wire.script = lambda call: Say(known(call), usage=(100, 300_000))
    assert "per_run_usd" in lab.json("eval", "sums.jsonl", code=4)["error"]
    paid = [call.body for call in sent(lab)]
    lab.edit("kess.toml", "per_day_usd = 5.0", "per_day_usd = 49.0")

    down = Fail(503, headers={"Retry-After": "86400"})
    # Two agents are enough for a synthesis, which must not be made without the third.
    lab.wire.script = lambda call: down if call.model == "maren" and not is_alone(call) else known(call)
    stopped = lab.json("eval", "sums.jsonl", code=1)
    assert "Maren could not be reached" in stopped["error"] and "accuracy" not in stopped
    assert not lab.calls("synthesis") and not (lab.root / "sums-report.md").exists()
    assert paid and not any(call.body in paid for call in sent(lab))

    lab.wire.script = known
    found = lab.json("eval", "sums.jsonl", "--no-resampling")
    assert sorted(call.model for call in sent(lab)) == ["kess", "kess", "maren", "maren"]
    assert found["right"]["independent"] == 1 and not any(found["ungradable"].values())
    lab.kess("verify")


def test_what_cannot_be_graded_is_wrong_and_named(lab):
    def unsound(call):
        if item(call) == 1 and call.model == "kess" and step(call) != "framing":
            return "No JSON today."
        if item(call) == 0 and call.model == "vera" and not is_alone(call):
            return Say("", stop="refusal", served="cheap")
        if is_alone(call):
            return {"pip": "Who can say?", "vera": Say("", stop="refusal")}.get(call.model) or Say(
                known(call), usage=(300, 50)
            )
        return known(call)

    questions(lab, 2)
    lab.wire.script = unsound
    done = lab.kess("eval", "sums.jsonl", "--json")
    found = json.loads(done.stdout)
    ungradable = {name: ids for name, ids in found["ungradable"].items() if ids}
    assert ungradable == {"Vera": ["q0", "q1"], "Pip": ["q0", "q1"], "independent": ["q1"]}
    assert found["right"]["majority"] == 1
    # Three samples of 350 tokens come nearest both to seven calls of 150, and to eight with the repair.
    assert found["tokens"]["resampled for independent"] == 2 * 3 * 350
    assert "Pip: 2 could not be graded, and so count as wrong: q0 and q1. First: No answer" in done.stderr
    assert (found["short_handed"], found["substituted"]) == ({"independent": ["q0"]}, {"lab/vera": ["cheap"]})
    assert "no usable synthesis" in (report := lab.read("sums-report.md")) and "The model refused" in report
    assert "refused on 1 question" in report and "A different model answered for lab/vera" in report


def test_faults_are_found_before_any_call(lab):
    questions(lab)
    lab.write("sums-report.svg", "A drawing of mine.")
    assert "sums-report.svg is there already" in lab.json("eval", "sums.jsonl", code=2)["error"]
    elsewhere = ("eval", "sums.jsonl", "--report", "other.md")
    assert "Did you mean council" in lab.json(*elsewhere, "--protocol", "counsil", code=2)["error"]
    lab.edit("sums.jsonl", ', "answer": 107', "")
    assert "sums.jsonl, line 8: the row has no answer" in lab.json(*elsewhere, "--limit", 1, code=2)["error"]
    assert (lab.wire.calls, lab.read("sums-report.svg")) == ([], "A drawing of mine.")


def test_recorded_answers_are_graded_from_their_texts_in_any_folder(empty):
    odd = "<script>x</script> | ![a](b) & co"
    rows = [
        {
            "id": f"r{n}",
            "question": f"{odd} {n}?",
            "answer": "1,200",
            "recorded": {
                "sure": {"text": "2 * 600\nA: 1200.0", "correct": n != 3},
                "half": f"#### {1200 if n % 2 else 5}",
                odd: {"Solution": f"So it is ${1200 if n % 2 else 5}."},
            },
        }
        for n in range(400)
    ]
    del rows[0]["recorded"]["half"]
    empty.write("old.jsonl", "\n".join(map(json.dumps, rows)))
    done = empty.kess("eval", "old.jsonl", "--recorded", "--json")
    found = json.loads(done.stdout)
    assert found["right"].items() > {("sure", 400), ("half", 200), (odd, 200)}
    assert (found["effective_voices"], found["ungradable"]["half"]) == (1, ["r0"])
    # The normal approximation gives 0.5 ± 0.049. Paired, two arms that are marked alike differ by next to nothing.
    assert found["intervals"]["half"] == pytest.approx([0.451, 0.549], abs=0.008)
    assert found["differences"]["majority"]["half"]["interval"] == pytest.approx([0, 0], abs=0.011)
    assert [each["id"] for each in found["regraded"]] == ["r3"] and "earns in r3" in done.stderr
    assert list(empty.files()) == ["old.jsonl"]

    empty.kess("eval", "old.jsonl", "--recorded", "--limit", 4, "--report", "my report.md")
    page = to_html(empty.read("my report.md"), show_html=False)
    assert re.findall(r'<img src="(.*?)"', page) == ["my%20report.svg"]
    assert "<td>&lt;script&gt;x&lt;/script&gt; | ![a](b) &amp; co 3?</td>" in page
    assert odd in ElementTree.fromstring(empty.read("my report.svg")).itertext()

    empty.write("old.csv", "Question;Answer;Recorded.Big;recorded.small\nHow much?;1,5;A: 3/2;A: 15\n")
    assert empty.json("eval", "old.csv", "--recorded")["right"].items() > {("Big", 1), ("small", 0)}
    assert "Leave out --local" in empty.json("eval", "old.csv", "--recorded", "--local", code=2)["error"]
