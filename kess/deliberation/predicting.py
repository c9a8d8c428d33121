"""The judge's predictions, and each agent's probability for them. Both come in calls that are made anyway."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from kess.deliberation import blind
from kess.record.minutes import Forecast, Plan, Prediction, Turn
from kess.record.speakers import model_of
from kess.text import one_line

MOST = 2
# Its outcomes, either of which a decision may count on.
SIDES = ("yes", "no")
_STATEMENT_CHARS = 500
_GRADES = {"better": "better than", "level": "about as good as", "worse": "worse than"}
_CAVEAT = "A past record is weak evidence on this question. Weigh the reasons first, and do not mention the records."


@dataclass(frozen=True)
class Reading:
    """`faults` says why each of the reply's other predictions is left out."""

    predictions: tuple[Prediction, ...]
    faults: tuple[str, ...]


def read(data: Mapping[str, Any], today: str, seat: str, model: str = "") -> Reading:
    """The predictions in a reply of the judge, who has this seat and model."""
    given = data.get("predictions") or []
    predictions: list[Prediction] = []
    faults = []
    for number, item in enumerate(given if isinstance(given, list) else [given], 1):
        if len(predictions) == MOST:
            faults.append(f"A decision has {MOST} predictions at most.")
            break
        if fault := _fault(item, today):
            faults.append(f"Prediction {number} {fault}.")
            continue
        forecast = Forecast(seat, model, int(item["probability"]))
        statement, check = one_line(item["statement"]), one_line(item["check"])
        predictions.append(Prediction(statement, item["due"].strip(), check, _needs(item), (forecast,)))
    return Reading(tuple(predictions), tuple(faults[: MOST + 1]))


def _fault(item: Any, today: str) -> str:
    if not isinstance(item, dict):
        return "is not an object"
    for key in ("statement", "check"):
        if not (isinstance(item.get(key), str) and 0 < len(one_line(item[key])) <= _STATEMENT_CHARS):
            return f"needs a {key} of at most {_STATEMENT_CHARS} characters"
    due = str(item.get("due")).strip()
    if not _is_day(due):
        return f"has the date {one_line(due, 30)}, which is no day in the form YYYY-MM-DD"
    if due <= today:
        return f"has the date {due}, which is not after {today}"
    if not is_percentage(item.get("probability")):
        return f"has the probability {one_line(str(item.get('probability')), 30)}, which is no whole number from 0 to 100"
    if _needs(item) not in SIDES:
        return "does not say whether the decision needs a yes or a no"
    return ""


def _needs(item: Mapping[str, Any]) -> str:
    return str(item.get("needs")).strip().lower()


def _is_day(text: str) -> bool:
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat() == text
    return False


def is_percentage(value: Any) -> bool:
    """0.7 is refused, since it may mean 70% or less than 1%."""
    return type(value) in (int, float) and 0 <= value <= 100 and value == int(value)


def labels(predictions: Sequence[Prediction]) -> list[str]:
    return [f"P{number}" for number in range(1, len(predictions) + 1)]


def track_records(plan: Plan, answers: Sequence[Turn]) -> list[str]:
    """A fixed sentence on each speaker. If one has no record there is none at all, since the gap would mark it out."""
    grades = {(graded.agent, graded.model): _GRADES.get(graded.grade) for graded in plan.track_record}
    lines = []
    for label, turn in blind.labels(answers).items():
        grade = grades.get((turn.seat.agent or turn.seat.id, model_of(turn)))
        if not grade or plan.orchestrator.brief:
            return []
        lines.append(f"Speaker {label}'s past predictions were {grade} guessing the base rate.")
    return [*lines, _CAVEAT]


def with_forecasts(predictions: Sequence[Prediction], turns: Sequence[Turn]) -> tuple[Prediction, ...]:
    """With the probabilities in these challenges. One that is missing or unusable earns no further call."""
    found = []
    for label, prediction in zip(labels(predictions), predictions, strict=True):
        forecasts = list(prediction.forecasts)
        for turn in turns:
            given = (turn.data or {}).get("probabilities")
            if isinstance(given, dict) and is_percentage(given.get(label)):
                forecasts.append(Forecast(turn.seat.id, model_of(turn), int(given[label])))
        found.append(replace(prediction, forecasts=tuple(forecasts)))
    return tuple(found)
