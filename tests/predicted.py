"""What the tests of predictions share: a judge that predicts, and agents that give their odds."""

import json
from datetime import UTC, datetime, timedelta

from collective import QUESTION, step, synthesis

STATEMENT = "At least twenty people come on an average night."
ODDS = {"maren": 81, "vera": 23, "pip": 64}


def day(days):
    return f"{datetime.now(UTC) + timedelta(days=days):%Y-%m-%d}"


def prediction(**changes):
    usual = {"statement": STATEMENT, "due": day(30), "check": "Read the door's counter.", "needs": "yes"}
    return usual | {"probability": 77} | changes


def predict(record, *predictions, question=QUESTION, odds=ODDS, code=0, **keys):
    """Ask, and have the judge make these predictions, or else the usual one. `odds` are by model."""

    def reply(call):
        if step(call) in ("synthesis", "repair"):
            return synthesis(call, predictions=list(predictions or [prediction()]), **keys)
        if step(call) == "challenge":
            given = dict.fromkeys(("P1", "P2"), odds[call.model])
            return json.dumps({"challenge": "", "points": [], "kind": "pass", "probabilities": given})
        return None

    record.override(reply)
    return record.ask(question, code=code)


def settle(record, outcome, *words, **options):
    return record.json("track", "settle", outcome["conversation"], *words, **options)
