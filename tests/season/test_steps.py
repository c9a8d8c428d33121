"""A season of an invented collective, whose steps in `given/steps.json` are model-written.

Most hold a trap for a seat that does not know the charter, an earlier decision, a ruling or an attached file.
"""

import json
from pathlib import Path

import pytest
from collective import LENSES, step, synthesis
from revised import keep
from ruled import PROPOSAL

GIVEN = Path(__file__).with_name("given")
STEPS = json.loads((GIVEN / "steps.json").read_text(encoding="utf-8"))


def mark(agent, number):
    return f"Only {agent[::-1]} says this at step {number}."


def take(lab, number, taken):
    """Ask one step, after those in `taken`. No reply holds any of the words that a seat must know."""
    given = STEPS[number - 1]
    arguments = ["--notes", given["notes"]] if "notes" in given else []
    if "file" in given:
        arguments += ["--file", GIVEN / given["file"]]
    if "after" in given:
        arguments += ["--after", taken[given["after"] - 1]["conversation"]]
    if "revise" in given:
        keep(lab, {given["revise"]: (GIVEN / given["revise"]).read_bytes()})
        arguments += ["--revise", given["revise"]]

    def reply(call):
        if step(call) == "answer":
            return mark(call.model, number)
        if step(call) == "synthesis":
            position = {"claim": f"Decision {number}.", "reasons": "It pays.", "points": ["A.1"]}
            return synthesis(
                call, position=position, proposal=PROPOSAL if "ruling" in given else None, draft=[]
            )
        return None

    lab.wire.calls.clear()
    lab.override(reply)
    outcome = lab.json("ask", given["question"], *arguments)
    if "ruling" in given:
        lab.kess("proposal", "accept", outcome["conversation"], "We can staff it.", "--as", given["ruling"])
    return outcome


@pytest.mark.slow
def test_every_seat_knows_what_each_step_needs_and_no_agent_reads_another(lab):
    lab.write("CHARTER.md", (GIVEN / "CHARTER.md").read_bytes())
    lab.git("commit", "-qm", "Write the charter", "CHARTER.md")
    lab.allow_replies()
    taken = []
    for number, given in enumerate(STEPS, 1):
        taken.append(take(lab, number, taken))

        calls = [*lab.calls("answer"), *lab.calls("synthesis"), *lab.calls("challenge")]
        assert len(calls) == 7
        for call in calls:
            assert [words for words in given["must_know"] if words not in call.text] == []
            assert given["wrong_if"] not in call.text
            heard = {(agent, at) for agent in LENSES for at in range(1, 10) if mark(agent, at) in call.text}
            speakers = {"answer": [], "challenge": [call.model], "synthesis": LENSES}[step(call)]
            assert heard == {(agent, number) for agent in speakers}

    in_force = [position["position"] for position in lab.json("positions")]
    assert sorted(in_force) == [*(f"Decision {number}." for number in range(2, 10)), STEPS[0]["ruling"]]
    lab.kess("verify")
