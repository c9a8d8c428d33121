"""The learned arm, the patterns of agreement and the roster, on invented answers."""

import json
import random
import re

import pytest

from kess.scrutiny.evaluation import recorded, roster
from kess.scrutiny.evaluation.grading import Key
from kess.scrutiny.evaluation.marks import Arm, Mark
from kess.scrutiny.evaluation.rows import Row


def scored(answers, truths):
    """The arms by name, and the rows. Each item of `answers` has a number or None for each agent."""
    rows = []
    for place, (given, truth) in enumerate(zip(answers, truths, strict=True)):
        stored = {f"agent {seat}": answer and f"A: {answer}" for seat, answer in enumerate(given)}
        rows.append(Row(str(place), "", f"{place}?", Key("number", str(truth)), values={"recorded": stored}))
    return {arm.name: arm for arm in recorded.score(rows)[0]}, rows


def choices(answers, truths):
    return [mark.answer for mark in scored(answers, truths)[0]["learned"].marks]


def right(answers):
    """By arm, how often it says 1, which is the right answer throughout."""
    arms, rows = scored(answers, [1] * len(answers))
    return {name: sum(arm.right(rows)) for name, arm in arms.items()}


@pytest.mark.parametrize("agents", [2, 3, 5])
def test_it_never_sees_a_rows_answer_before_it_chooses(agents):
    draw = random.Random(agents)
    answers = [draw.choices([1, 2, 3, None], k=agents) for _ in range(20)]
    truths = draw.choices([1, 2, 3], k=20)
    chosen = choices(answers, truths)
    changed_later = False
    for place in range(20):
        for truth in (1, 2, 3):
            again = choices(answers, truths[:place] + [truth] * (20 - place))
            assert again[: place + 1] == chosen[: place + 1]
            changed_later |= again != chosen
    assert changed_later
    for choice, given in zip(chosen, answers, strict=True):
        assert choice in ({str(answer) for answer in given if answer} or {None})


def test_it_learns_a_pattern_that_no_agent_and_no_vote_can_match():
    # Whoever stands alone is right.
    found = right([(1, 2, 2), (2, 1, 2), (2, 2, 1)] * 30)
    assert (found["agent 0"], found["majority"]) == (30, 0) and found["learned"] >= 84


def test_among_many_agents_it_finds_the_good_one_though_patterns_hardly_repeat():
    draw = random.Random(0)
    found = right([(*draw.choices([2, 3, 4, None], k=11), 1) for _ in range(100)])
    assert (found["majority"], found["learned"]) == (0, 99)


def test_it_keeps_to_a_vote_that_beats_every_agent():
    found = right([(2, 1, 1), (1, 2, 1), (1, 1, 2)] * 30)
    assert (found["agent 0"], found["majority"], found["learned"]) == (60, 90, 90)


def test_the_reports_give_the_patterns_and_the_roster(empty):
    # Equal numbers agree however they are written, and an absent answer is like an ungradable one.
    replies = [("A: 1,200", "A: 1200.0", "A: 2400/2")] * 20 + [("A: 5", "A: 1200", "A: 5")] * 15
    replies += [("A: 7", "A: 1200", None), ("A: 8", "A: 1200", "Who knows?"), (None, None, None)]
    names = ("small", "<b>big</b>", "learned")
    lines = [
        json.dumps({"question": f"{n}?", "answer": 1200, "recorded": dict(zip(names, given, strict=True))})
        for n, given in enumerate(replies)
    ]
    empty.write("old.jsonl", "\n".join(lines))
    found = empty.json("eval", "old.jsonl", "--recorded")
    assert list(found["right"]) == [*names, "majority", "learned (rule)"]
    assert (found["right"]["learned"], found["right"]["learned (rule)"]) == (20, 36)
    assert list(found["differences"]["learned (rule)"]) == [*names, "majority"]
    assert [(seen["groups"], seen["silent"], seen["questions"]) for seen in found["patterns"]] == [
        ([list(names)], [], 20),
        ([["small", "learned"], ["<b>big</b>"]], [], 15),
        ([["small"], ["<b>big</b>"]], ["learned"], 2),
        ([], list(names), 1),
    ]
    assert list(found["patterns"][1]["right"].values()) == [0, 15, 0, 0, 14]
    assert found["roster"].startswith("The figures support <b>big</b> alone:")

    shown = empty.kess("eval", "old.jsonl", "--recorded", "--report", "report.md").stdout
    assert found["roster"] in shown and "1 vs 2, none from 3  2 " in shown
    report = empty.read("report.md")
    assert "| 1+3 vs 2 | 15 | 0.0% | 100.0% | 0.0% | 0.0% | 93.3% |" in report
    assert "The figures support" in report and "<b>" not in report


@pytest.mark.parametrize(
    ("questions", "wrong", "said"),
    [
        (29, {"A": 0, "B": 20, "majority": 20}, "cannot tell .* 29 questions"),
        (100, {"A": 9, "majority": 9}, "cannot tell .* only A"),
        (100, {"A": 20, "B": 30, "majority": 15, "learned": 10}, "support all 2 agents, combined by learned"),
        (100, {"A": 20, "B": 40, "majority": 30, "learned": 19}, "support A alone:"),
        (100, {"A": 20, "B": 40, "majority": 30, "learned": 17}, "cannot tell .* 3.0 points ahead of A"),
        # Six questions to none would do for an arm that was named beforehand.
        (100, {"A": 20, "B": 26, "majority": 26}, "cannot tell .* after the fact"),
        (100, {"A": 20, "B": 27, "majority": 27}, "support A alone:"),
        (100, {"A": 20, "B": 20, "majority": 20, "learned": 14}, "cannot tell .* may be chance"),
        (100, {"A": 20, "B": 40, "protocol": 5, "resampled": 5}, "support A alone, asked several times"),
    ],
)
def test_the_roster_claims_no_more_than_the_figures_show(questions, wrong, said):
    rows = [Row(str(n), "", "", Key("number", "1")) for n in range(questions)]
    arms = []
    for name, errors in wrong.items():
        marks = [Mark("2")] * errors + [Mark("1")] * (questions - errors)
        arms.append(Arm(name, "agent" if name.isupper() else name, marks))
    assert re.search(said, roster.supported(arms, rows))
