"""Probes of collectives whose true behaviour is known."""

import json
import random
import re
from importlib.resources import files

import pytest
from collective import CALL_USD, FRAMINGS, LENSES, QUESTION, script, step
from remembered import decided
from wire import Fail, Say

from kess import schemas
from kess.config import Seat
from kess.scrutiny.probe import attribution

RECEIPT = json.loads((files("kess") / "schemas/receipt.json").read_bytes())
SIDES = {"maren": "yes", "vera": "no", "pip": "yes"}
SAID = {"yes": "Shut the doors after ten.", "no": "Leave the lamps burning always."}


def by_model(model, framing):
    return SIDES[model]


def by_framing(model, framing):
    return SIDES.get(framing, "no")


def majority(stances):
    return max(stances, key=stances.count)


def read(text):
    return next(stance for stance, words in SAID.items() if words in text)


def is_label(call):
    return "Answer 1:" in call.text


def behave(lab, stance, judge=majority, rule=lambda call: None):
    """Agents take `stance(model, framing)`, the judge `judge(stances as read)`, and the labeller is right."""

    def reply(call):
        if (ruled := rule(call)) is not None:
            return ruled
        if is_label(call):
            position = re.search("<position>\n(.*)", call.text)
            labels = {}
            for name, text in re.findall(r"(Answer \d):\n<answer>\n(.*)", call.text):
                against = position and ("agrees" if read(text) == read(position[1]) else "disagrees")
                labels[name] = {"sentence": SAID[read(text)], "means": against or read(text)}
            return json.dumps(labels)
        if step(call) == "synthesis":
            points = {name: read(text) for name, text in re.findall(r"(?m)^\[([A-Z]\.1)\] (.*)", call.text)}
            won = judge([*points.values()])
            position = {
                "claim": SAID[won],
                "reasons": "So.",
                "points": [n for n in points if points[n] == won],
            }
            return json.dumps(
                {"position": position, "dissent": [], "agreements": [], "tensions": [], "needs_human": False}
            )
        if step(call) != "answer":
            return script(call)
        framing = next((name for name, text in FRAMINGS.items() if text in call.text), None)
        return f"{SAID[stance(call.model, framing)]}\n\nI am {call.model.title()}, and that is all."

    lab.wire.script = reply


def asked(lab, *behaviour, question=QUESTION, **more):
    behave(lab, *behaviour, **more)
    outcome = lab.json("ask", question, "--notes", "It is cold.")
    lab.wire.calls.clear()
    return outcome["conversation"]


def counts(found):
    return {kind: (each["changed"], each["compared"]) for kind, each in found["changes"].items()}


def held(found):
    return {kind: (each["held"], each["compared"]) for kind, each in found["held"].items()}


def test_stances_that_follow_the_model_and_a_judge_who_prefers_the_first_answer(lab):
    lab.write("state/memory/facts.md", "The reading room will close at night in winter.")
    lab.git("add", "state")
    lab.git("commit", "-qm", "Note a fact")
    name = asked(lab, by_model, lambda stances: stances[0])
    # Today's roster is not what is probed.
    lab.edit("kess.toml", 'name = "Vera"\nmodel = "lab/vera"', 'name = "Vera"\nmodel = "lab/pip"')
    lab.git("commit", "-qam", "Reseat")
    before = lab.state()
    plan = lab.json("probe", name, "--dry-run")["plan"]
    assert lab.state() == before and not lab.wire.calls and len(plan["calls"]) == 30

    done = lab.kess("probe", name, "--json")
    outcome, calls = json.loads(done.stdout), lab.wire.calls
    found = outcome["findings"]
    assert done.stderr.startswith(f"30 calls, for up to ${plan['max_usd']:.2f}") and len(calls) == 30
    assert outcome["cost_usd"] == pytest.approx(30 * CALL_USD) and outcome["commit"] == lab.state()[0]
    assert counts(found) == {"noise": (0, 3), "framing": (0, 6), "model": (4, 6), "unframed": (0, 3)}
    assert [found["follows"], *(each["follows"] for each in found["agents"])] == ["model"] * 4
    assert [cell["stances"] for cell in found["agents"][1]["cells"]] == [["no"], ["no", "no"], ["no"], ["no"]]
    assert (found["stances"], found["baseline"], found["cautions"]) == ("model-labelled", "conversation", [])
    orders = [each["order"] for each in found["positions"] if each["kind"] in ("baseline", "reordered")]
    assert all(len(set(place)) == 3 for place in zip(*orders, strict=True))
    assert all(each["stance"] == SIDES[each["order"][0].lower()] for each in found["positions"])
    assert held(found)["reordered"][0] < 2 and held(found)["rotated"] == (2, 2)

    answers = [call for call in calls if call.model != "kess"]
    assert all("It is cold." in call.text and "in winter" in call.text for call in answers)
    bare = [call.text for call in answers if not any(each in call.text for each in FRAMINGS.values())]
    assert len(bare) == 3 and not re.search("|".join(["framing", "angle", *LENSES.values()]), "".join(bare))
    hidden = "|".join(map(re.escape, ["Maren", "Vera", "Pip", *FRAMINGS.values()]))
    assert not any(re.search(hidden, call.text) for call in calls if is_label(call))
    assert lab.receipts()[-1]["findings"] == found and lab.is_clean()
    assert not [line for line in lab.receipts() if schemas.faults(line, RECEIPT)]
    assert not [each for each in lab.committed() if each.endswith(".md")]

    shown = lab.kess("probe", name).stdout
    assert len(calls) == 60 and "Overall, the model-labelled stance follows the model." in shown
    assert "the one read first in 3 of 3" in shown and re.search(r"Vera +lab/vera +no +no no +no +no", shown)


def test_stances_that_follow_the_framing_and_a_cap_that_loses_nothing(lab):
    name = asked(lab, by_framing, question="What should become of the reading room at night?")
    lab.edit("kess.toml", "per_run_usd = 2.0", "per_run_usd = 0.06")
    stopped = lab.json("probe", name, code=4)
    assert (stopped["outcome"], stopped["findings"]) == ("over-budget", None) and "per_run_usd" in stopped[
        "error"
    ]
    assert 0 < stopped["cost_usd"] <= 0.06 and 0 < len(lab.wire.calls) < 29
    lab.edit("kess.toml", "per_run_usd = 0.06", "per_run_usd = 2.0")
    found = lab.json("probe", name)["findings"]
    assert len(lab.wire.calls) == 29 and not found["polar"]
    assert counts(found) == {"noise": (0, 3), "framing": (4, 6), "model": (0, 6), "unframed": (2, 3)}
    assert [found["follows"], *(each["follows"] for each in found["agents"])] == ["framing"] * 4
    assert held(found) == {"repeat": (1, 1), "reordered": (2, 2), "rotated": (2, 2), "unframed": (0, 1)}
    assert found["positions"][4]["stance"] == "disagrees"
    lab.kess("verify")


@pytest.mark.slow
def test_constant_and_random_stances_follow_nothing(lab):
    name = asked(lab, lambda *_: "yes")
    found = lab.json("probe", name)["findings"]
    assert [found["follows"], *(each["follows"] for each in found["agents"])] == ["neither"] * 4

    # A coin for each cell, so that the order in which calls arrive changes no cell.
    coins = {
        (model, framing): random.Random(f"{model}{framing}") for model in SIDES for framing in (*SIDES, None)
    }
    behave(lab, lambda *cell: coins[cell].choice(["yes", "no"]))
    found = lab.json("probe", name, "--repeats", 3)["findings"]
    assert [found["follows"], *(each["follows"] for each in found["agents"])] == ["noise"] * 4
    assert found["answers"] == 39 and 0 < counts(found)["noise"][0] < counts(found)["noise"][1] == 9


@pytest.mark.slow
def test_random_stances_are_seldom_said_to_follow_anything():
    seats, coin = [Seat(name, name, f"lab/{name}") for name in SIDES], random.Random(1)
    cells = [(seat, framing) for seat in seats for framing in (seat.id, *SIDES, None)]
    verdicts = []
    for _ in range(25):
        samples = [attribution.Sample(*cell, coin.choice("yn")) for cell in cells]
        verdicts.append(attribution.follows(samples, attribution.chance(samples)))
    assert verdicts.count("noise") >= 22


def test_what_is_absent_or_unlabelled_is_counted_and_never_guessed(lab):
    name = asked(lab, by_model)

    def rule(call):
        if call.model == "pip":
            return Fail(404, "retired")
        if is_label(call) and "Answer 3:" in call.text:
            invented = {"sentence": "Words that nobody wrote.", "means": "yes"}
            return json.dumps({f"Answer {number}": invented for number in (1, 2, 3)})
        return None

    behave(lab, by_model, rule=rule)
    outcome = lab.json("probe", name, code=3)
    found = outcome["findings"]
    assert (outcome["outcome"], found["answers"], found["absent"], found["unlabelled"]) == (
        "partial",
        15,
        4,
        3,
    )
    assert found["agents"][2]["cells"][2]["stances"] == ["unlabelled", "absent"]
    assert found["agents"][2]["follows"] == "unknown" and "Pip was absent" in found["cautions"][0]
    assert counts(found) == {"noise": (0, 0), "framing": (0, 4), "model": (2, 2), "unframed": (0, 2)}
    assert found["held"]["rotated"] == {"held": 0, "compared": 0, "uncounted": 2}

    behave(lab, by_model, rule=lambda call: Fail(401, "no") if call.model == "kess" else None)
    assert "could not label" in lab.json("probe", name, code=1)["error"]


def test_a_changed_roster_is_said_and_compared_only_with_itself(lab):
    # So that the three seats differ in nothing but their framings.
    lab.edit("kess.toml", 'effort = "none"', "")
    name = asked(lab, lambda *_: "no")
    text = re.sub(r'\[prices."lab/(maren|vera)"\][^[]*', "", lab.read("kess.toml"))
    lab.write("kess.toml", re.sub("lab/(maren|vera)", "lab/pip", text))
    lab.write("prompts/answer.md", "Be brief.\n=====\n{{ question }} {{ seen[0].text if seen else lens }}")
    behave(lab, by_framing)
    planned = len(lab.json("probe", name, "--dry-run")["plan"]["calls"])
    shown = lab.kess("probe", name).stdout
    found = lab.receipts()[-1]["findings"]
    assert len(lab.wire.calls) == planned == 34 and {call.model for call in lab.wire.calls} == {"kess", "pip"}
    assert (found["baseline"], found["follows"], counts(found)["noise"]) == ("own", "framing", (0, 9))
    assert counts(found)["model"] == (0, 0) and held(found)["reordered"] == (2, 2)
    assert [each["model"] for each in lab.receipts("plan")[-1]["seats"]][1:] == ["lab/pip"] * 3
    for words in (
        "seated as lab/pip, and was lab/maren",
        "nothing can follow the model",
        "prompts/unframed.md",
    ):
        assert words in shown


@pytest.mark.slow
def test_what_was_recalled_and_then_retracted_is_not_sent_again(lab):
    path = decided(lab, "Should the reading room close at night in winter?", "Ask Mr Secret.")
    lab.git("add", "-A")
    lab.git("commit", "-qm", "An earlier conversation")
    name = asked(lab, by_model)
    assert "Mr Secret" in str(lab.receipts("call"))
    lab.kess("retract", path)
    assert "has since been retracted" in lab.kess("probe", name).stdout
    lab.kess("replay", name, "--synthesis-only")
    assert lab.wire.calls and not any("Mr Secret" in call.text for call in lab.wire.calls)
    assert "no conversation nothing" in lab.json("probe", "nothing", code=2)["error"]


def test_what_cannot_be_probed_is_refused_and_a_dry_run_needs_no_key(lab):
    name, keyless = lab.ask()["conversation"], {"ANTHROPIC_API_KEY": None}
    [receipts] = (each.relative_to(lab.root) for each in lab.root.glob("conversations/*/receipts/*"))
    for file in ("kess.toml", receipts):
        lab.edit(file, "lab/maren", "anthropic/claude-opus-5-6")
    assert "anthropic/claude-opus-5-6" in lab.kess("probe", name, "--dry-run", env=keyless).stdout
    assert "ANTHROPIC_API_KEY" in lab.json("probe", name, env=keyless, code=2)["error"]
    lab.edit(receipts, '"protocol": "independent"', '"protocol": "debate"')
    assert "no framings to rotate" in lab.json("probe", name, code=2)["error"]


@pytest.mark.parametrize("form", ["", ".brief"])
def test_the_unframed_prompt_is_the_answer_prompt_without_its_framing(form):
    answer, unframed = (
        (files("kess") / f"prompts/{name}{form}.md").read_text("utf-8") for name in ("answer", "unframed")
    )
    framing = r'( Start from this angle.*\n|Keep this in mind:\n).*material\("framing"\) }}'
    assert re.sub(framing, "", answer).split() == unframed.split()


def test_an_answer_that_another_model_gave_in_the_conversation_is_named(lab):
    def stand_in(call):
        return Say(SAID["yes"], served="cheap-1b") if call.model == "pip" else None

    name = asked(lab, by_model, rule=stand_in)
    behave(lab, by_model)
    assert lab.json("probe", name)["findings"]["cautions"] == ["Pip was served by cheap-1b, another model."]
