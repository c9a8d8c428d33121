import pytest
from collective import ANSWERS, QUESTION
from parts import ballot, calls, play


def council(record, **options):
    return record.read(record.json("ask", QUESTION, "--protocol", "council", **options)["path"])


def test_nobody_ranks_their_own_answer_and_the_program_counts(lab):
    play(lab, ballot=ballot("Close it", "Stay open"))
    text = council(lab)
    assert "Vera ranks first." in text
    assert "| Vera | 1 | own | 1 | 100% |\n| Pip | 2 | 1 | own | 50% |\n| Maren | own | 2 | 2 | 0% |" in text
    assert sorted(call.model for call in calls(lab, "ballot")) == ["maren", "pip", "vera"]
    for call in calls(lab, "ballot"):
        assert [name for name in ANSWERS if ANSWERS[name][:20] not in call.text] == [call.model]
        assert not any(name.title() in call.text for name in ANSWERS)
    assert "won 100% of its comparisons" in calls(lab, "synthesis")[0].text


@pytest.mark.parametrize(
    ("ranking", "cause"),
    [(["A", "A"], "exactly once"), (["A"], "exactly once"), (["B", "A"], "contradicts the scores")],
)
def test_a_bad_ballot_gets_one_repair_and_is_then_void(lab, ranking, cause):
    bad = {"reason": "", "scores": {"A": 9, "B": 2}, "ranking": ranking}
    play(lab, ballot=lambda call: bad if call.model == "pip" else ballot("Stay open")(call))
    text = council(lab)
    assert len([call for call in calls(lab, "ballot") if call.model == "pip"]) == 2
    assert "The ballot of Pip is void" in text and cause in text
    assert "| Pip | 1 | 1 | void | 100% |" in text


def test_a_tie_is_shown_as_one(lab):
    favourite = {"maren": "Close it", "vera": "Stay open", "pip": "Keep it open"}
    play(lab, ballot=lambda call: ballot(favourite[call.model])(call))
    assert "A tie between Maren, Vera and Pip." in council(lab)
