import json
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from collective import ANSWERS, synthesis
from parts import calls, play
from wire import Fail

from kess.deliberation.matrix import Matrix, Sheet
from kess.record.frame import Frame

FRAME = {
    "question": "Which hours?",
    "context": "",
    "candidates": ["Open", "Closed", "Unstaffed"],
    "criteria": [{"name": "access", "weight": 3}, {"name": "thrift", "weight": 1}],
    "non_negotiables": ["Staff present"],
    "experts": [
        {"name": "Librarian", "focus": "readers"},
        {"name": "Treasurer", "focus": "money"},
        {"name": "Porter", "focus": "safety"},
    ],
}
USUAL = {"Open": (4, 2), "Closed": (2, 5), "Unstaffed": (5, 5)}


def sheet(rows):
    return {
        name: {
            "scores": {"access": access, "thrift": thrift},
            "breaks": "Staff present" if name == "Unstaffed" else "nothing",
        }
        for name, (access, thrift) in rows.items()
    }


def run(record, scores, *arguments, code=0, frame=FRAME, **judged):
    play(
        record,
        frame=frame,
        assessment=lambda call: (
            ANSWERS[call.model] + "\n\nSecond thoughts." * ("differ sharply" in call.text)
        ),
        scores=scores,
        synthesis=lambda call: synthesis(
            call, conditions=[{"claim": "Hire a porter.", "points": ["A.1"]}], **judged
        ),
    )
    outcome = record.json(
        "ask", "Sort out the hours.", *(arguments or ("--protocol", "consortium")), code=code
    )
    return outcome, record.read(outcome["path"])


def test_the_program_computes_the_matrix_and_writes_the_decision_record(lab):
    outcome, text = run(lab, sheet(USUAL))
    assert lab.front(outcome)["verdict"] == "Open"
    assert (
        "| Open | 4.0 | 2.0 | 3.50 |\n| Closed | 2.0 | 5.0 | 2.75 |\n| Unstaffed | 5.0 | 5.0 | ruled out |"
        in text
    )
    assert "Closed would lead if the weight of access, now 75%, fell below 60%." in text
    page = lab.page(outcome)
    assert page.count('Unstaffed <span class="tag open">ruled out</span>') == 2
    assert re.findall(r'"score ruled-out">([\d.]+)', page) == ["5.0", "5.0", "5.00", "5.00", "5.00"]
    assert page.count('"score s5"') == 1 and page.count('"score s4">3.50') == 4
    assert len(calls(lab, "assessment")) == 3
    assert not any(
        answer[:15] in call.text for call in calls(lab, "assessment") for answer in ANSWERS.values()
    )
    record = lab.read(f"proposals/{outcome['conversation']}.md")
    assert "Choose Open." in record and "Condition: Hire a porter." in record


def test_strong_disagreement_gets_one_clarification_and_an_even_split_goes_to_a_person(lab):
    def scores(call):
        return {"maren": sheet(USUAL), "vera": sheet(USUAL | {"Open": (1, 1)}), "pip": Fail(400)}[call.model]

    outcome, text = run(lab, scores, code=3)
    assert len(calls(lab, "assessment")) == 5
    assert "Contested" in text and "2.5 contested" in text
    assert "Porter (Pip) gave no scores, so this went unexamined: Porter: safety" in text
    assert lab.front(outcome)["verdict"] is None
    assert "split evenly between Open and Closed" in lab.threads()[outcome["conversation"]]["waiting_for"]


def test_a_frame_from_a_file_is_used_as_it_is(lab, tmp_path):
    (tmp_path / "frame.json").write_text(json.dumps(FRAME).replace(", ", ",\r\n"), encoding="utf-16")
    outcome, _ = run(lab, sheet(USUAL), "--frame", tmp_path / "frame.json")
    assert lab.front(outcome)["protocol"] == "consortium" and not calls(lab, "frame")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(FRAME | {"candidates": ["Open"]}), "candidates"),
        (json.dumps(FRAME | {"candidates": ["Open", "open "]}), "a name of its own"),
        (json.dumps(FRAME).replace('"weight": 3', '"weight": NaN'), "plain number"),
        (json.dumps(FRAME | {"non_negotiable": []}), "non_negotiable"),
        ("{", "line 1"),
    ],
)
def test_a_wrong_frame_is_refused_before_any_call(lab, tmp_path, text, cause):
    (tmp_path / "frame.json").write_text(text)
    assert cause in lab.json("ask", "Hours?", "--frame", tmp_path / "frame.json", code=2)["error"]
    assert not lab.wire.calls


def test_at_each_tipping_point_the_rival_is_exactly_level():
    criteria = {"a": 5, "b": 3, "c": 2}
    frame = Frame("", "", ("X", "Y", "Z"), criteria, (), {})
    rows = {"X": (5, 2, 3), "Y": (3, 5, 1), "Z": (1, 3, 5)}
    matrix = Matrix(
        frame, [Sheet("one", {name: dict(zip("abc", row, strict=True)) for name, row in rows.items()}, {})]
    )
    points = list(matrix.tipping_points())
    assert [name for name, _, _ in points] == ["a", "b", "c"]
    for name, weight, rival in points:
        rest = sum(criteria.values()) - criteria[name]
        moved = {
            each: weight if each == name else (1 - weight) * Fraction(criteria[each], rest)
            for each in criteria
        }
        assert Matrix(replace(frame, criteria=moved), matrix.sheets).best(frame.candidates) == ["X", rival]


@pytest.mark.parametrize("protocol", ["rounds", "perspectives", "consortium", "debate", "council"])
def test_every_protocol_has_a_dry_run(lab, protocol):
    plan = lab.json("ask", "Hours?", "--protocol", protocol, "--dry-run")["plan"]
    assert plan["protocol"] == protocol and plan["max_usd"] > 0 and not lab.wire.calls


def test_a_clarification_changes_only_contested_scores_and_lifts_no_veto(lab):
    def scores(call):
        if "Second thoughts" not in call.text:
            return sheet(USUAL | {"Open": (1, 2)} if call.model == "vera" else USUAL)
        return {name: {"scores": {"access": 5, "thrift": 5}, "breaks": "nothing"} for name in USUAL}

    _, text = run(lab, scores)
    assert (
        "| Open | 5.0 | 2.0 | 4.25 |\n| Closed | 2.0 | 5.0 | 2.75 |\n| Unstaffed | 5.0 | 5.0 | ruled out |"
        in text
    )


def test_an_expert_whose_scores_are_unusable_makes_it_partial(lab):
    outcome, text = run(lab, lambda call: "Four or so." if call.model == "pip" else sheet(USUAL), code=3)
    assert "Porter (Pip) gave no scores" in text and "Porter (Pip)" in outcome["error"]


def test_with_a_small_judge_the_matrix_alone_decides(lab):
    lab.edit("kess.toml", 'model = "lab/kess"', 'model = "lab/kess"\nbrief = true')
    outcome, text = run(lab, sheet(USUAL))
    assert outcome["position"] == "Open scores highest." and "Worked out by the program" in text
    assert not calls(lab, "synthesis")


OFFER = {"title": "Staff the room at night", "action": "The board hires a night porter."}


@pytest.mark.parametrize(
    ("winner", "judged"),
    [
        ("Open", {"proposal": None}),
        ("Open", {"proposal": OFFER, "needs_human": True, "question_for_human": "Is there money?"}),
        ("Do nothing", {"proposal": OFFER}),
        ("Status quo (open all night)", {}),
    ],
)
def test_nothing_is_filed_where_there_is_nothing_to_act_on_and_the_verdict_still_verifies(
    lab, winner, judged
):
    rows = {winner: (5, 5), "Closed": (2, 2)}
    outcome, text = run(lab, sheet(rows), frame=FRAME | {"candidates": [*rows]}, **judged)
    assert lab.json("proposal", "list") == [] and "proposals/" not in text
    assert lab.front(outcome)["verdict"] == lab.receipts("result")[0]["verdict"] == winner
    lab.kess("verify")

    lab.write(outcome["path"], text.replace(winner, "Closed"))
    assert "The receipts do not give" in lab.kess("verify", code=1).stdout


@pytest.mark.parametrize(
    ("judged", "title", "action"),
    [
        ({"proposal": OFFER}, OFFER["title"], OFFER["action"]),
        ({}, "Choose “Open” in answer to “Sort out the hours.”", "Choose Open."),
    ],
)
def test_a_proposal_has_the_judges_title_or_else_names_the_winner(lab, judged, title, action):
    outcome, _ = run(lab, sheet(USUAL), **judged)
    assert [proposal["title"] for proposal in lab.json("proposal", "list")] == [title]
    record = lab.read(f"proposals/{outcome['conversation']}.md")
    assert action in record and "Open scores highest" in record
    lab.kess("verify")


def orders(call):
    """The candidates and the criteria, as a prompt lists them."""
    candidates = re.search(r"^Candidates: (.*)", call.text, re.MULTILINE)[1]
    criteria = re.search(r"^Criteria, with weights: (.*)", call.text, re.MULTILINE)[1]
    return candidates.split("; "), re.findall(r"(\w+) \(", criteria)


def test_each_expert_has_its_own_order_in_prompt_and_form_and_keeps_it_on_resuming(lab):
    play(
        lab,
        frame=FRAME,
        assessment=lambda call: ANSWERS[call.model],
        scores=sheet(USUAL),
        synthesis=Fail(401),
    )
    lab.json("ask", "Sort out the hours.", "--protocol", "consortium", code=1)
    read = {call.model: orders(call) for call in calls(lab, "assessment")}
    assert {candidates[0] for candidates, _ in read.values()} == set(USUAL)
    assert {criteria[0] for _, criteria in read.values()} == {"access", "thrift"}
    assert len(calls(lab, "scores")) == 3
    for call in calls(lab, "scores"):
        sheets = call.schema["properties"]
        in_form = list(sheets), list(sheets["Open"]["properties"]["scores"]["properties"])
        assert orders(call) == in_form == read[call.model]

    lab.wire.calls.clear()
    play(lab, synthesis=lambda call: synthesis(call, conditions=[]))
    assert "| Open | 4.0 | 2.0 | 3.50 |" in lab.read(lab.json("run")["path"])
    assert lab.asked() == ["synthesis"]


def test_the_orders_follow_from_the_seed():
    frame = Frame.of(FRAME)
    assert len({frame.reordered(seed, 0).candidates for seed in range(40)}) == 6
    assert frame.reordered(7, 1).criteria == frame.criteria
