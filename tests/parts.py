"""Replies for the protocols beyond `independent`, told apart by each prompt's opening words."""

import json
import re

import collective

MARKS = {
    "round": "several peers discussing",
    "convergence": "another round is worth",
    "voice": "one of five voices",
    "proposal": "You are the proposer",
    "objection": "still have a flaw",
    "critique": "You only find flaws",
    "third": "You are the third voice",
    "ballot": "You rank other",
    "frame": "turn a request into a decision",
    "assessment": "several experts who assess",
    "scores": "own assessment into scores",
}


def part(call):
    return next((name for name, mark in MARKS.items() if mark in call.text), None) or collective.step(call)


def play(record, **replies):
    """Each keyword is a part, and gives its reply as text, as JSON, or by a function of the call."""

    def reply(call):
        given = replies.get("synthesis" if part(call) == "repair" else part(call))
        given = given(call) if callable(given) else given
        return json.dumps(given) if isinstance(given, dict) else given

    record.override(reply)


def calls(record, wanted):
    return [call for call in record.wire.calls if part(call) == wanted]


def settings(record, text):
    record.write("kess.toml", record.read("kess.toml") + text)


def ballot(*preferred):
    """A voter that puts the answers holding these words first, in this order."""

    def reply(call):
        texts = dict(re.findall(r"^\[([A-Z])\.1\] (.*)", call.text, re.MULTILINE))
        ranking = sorted(texts, key=lambda label: [words not in texts[label] for words in preferred])
        return {
            "reason": "Clearer.",
            "scores": {label: 9 - n for n, label in enumerate(ranking)},
            "ranking": ranking,
        }

    return reply
