"""Seats marked as small get the short prompts, and a small judge the short form."""

import json

from collective import QUESTION, point


def judge(stances):
    def reply(call):
        if not call.schema:
            return None
        ids = {words: point(call, words) for words in stances}
        speakers = {
            ids[words][0]: {"says": words, "point": ids[words], "stance": stances[words]} for words in stances
        }
        return json.dumps(
            {"answer": "Stay open.", "because": "Access.", **speakers, "best": ids["Keep it open"]}
        )

    return reply


def test_a_small_judge_places_each_speaker_and_can_cite_only_that_speaker(lab):
    lab.edit("kess.toml", 'model = "lab/kess"', 'model = "lab/kess"\nbrief = true')
    lab.override(
        judge({"Keep it open": "same answer", "Close it": "opposite answer", "Stay open": "same answer"})
    )

    outcome = lab.json("ask", QUESTION)

    text = lab.read(outcome["path"])
    assert "Rests on points by Maren and Pip" in text
    assert "**Vera:** Close it\n\n[Vera, point 1](#vera-1-1):" in text
    assert "A small model judged" in lab.page(outcome)
    [call] = lab.calls("synthesis")
    for label in "ABC":
        assert {each[0] for each in call.schema["properties"][label]["properties"]["point"]["enum"]} == {
            label
        }


def test_a_point_cannot_both_carry_the_position_and_be_its_only_dissent(lab):
    lab.edit("kess.toml", 'model = "lab/kess"', 'model = "lab/kess"\nbrief = true')
    lab.override(judge(dict.fromkeys(("Keep it open", "Close it", "Stay open"), "opposite answer")))

    text = lab.read(lab.json("ask", QUESTION)["path"])

    assert len(lab.calls("repair")) == 1
    assert "Rests on points by Maren." in text and "**Maren:**" not in text
    assert "**Dropped as unsupported:** 1 claim" in text
