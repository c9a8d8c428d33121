"""Scoring answers that a file already holds. They are graded from their texts, whatever grade is stored."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from kess import syntax
from kess.errors import KessError
from kess.record.speech import spoken
from kess.scrutiny.evaluation import grading, learning, marks
from kess.scrutiny.evaluation.marks import Arm, Mark
from kess.scrutiny.evaluation.rows import TRUTH, Row
from kess.scrutiny.evaluation.sheet import scalar
from kess.text import one_line

_TEXTS = ("text", "solution", "response", "output", "completion", "answer")
_GRADES = ("correct", "is_correct")
_COLUMN = re.compile(rf"recorded\.(.+?)(?:\.({'|'.join(_TEXTS)})|[._ ]((?:is[_ ])?correct))?", re.I)
_TRUTH = grading.TRUTH | {"1": "yes", "0": "no", "1.0": "yes", "0.0": "no"}
_MISSING = Mark(None, "The row has no answer of its.")
_SHAPE = 'Write "recorded": {"MODEL": "its reply"}, or in CSV a column recorded.MODEL.'


@dataclass(frozen=True)
class Regraded:
    """A row whose stored grade, `stored`, is not the one that its text earns."""

    id: str
    model: str
    stored: bool
    answer: str | None
    expected: str


def score(rows: Sequence[Row]) -> tuple[list[Arm], list[Regraded]]:
    """An arm for each model, their majority and the learned one, and the rows whose stored grade differs."""
    stored = [_stored(row) for row in rows]
    agents, regraded = [], []
    for model in dict.fromkeys(chain.from_iterable(stored)):
        column = []
        for row, by_model in zip(rows, stored, strict=True):
            text, grade = by_model.get(model, (None, None))
            mark = _MISSING if text is None else marks.graded(spoken(text), row)
            column.append(mark)
            if grade is not None and grade != (mark.answer == row.key.right):
                regraded.append(Regraded(row.id, model, grade, mark.answer, row.key.right))
        agents.append(Arm(marks.agent_name(model), "agent", column))
    arms = [*agents, marks.majority(agents, rows)]
    return [*arms, learning.learned(arms, rows)], regraded


def _stored(row: Row) -> dict[str, tuple[str | None, bool | None]]:
    """By model, the text of its answer and the grade that is stored with it."""
    found: dict[str, tuple[str | None, bool | None]] = {}
    for name, value in _by_model(row):
        model = one_line(scalar(name) or "")
        if not model or model in found:
            raise KessError(f"{row.place}: each recorded answer needs a model's name of its own. {_SHAPE}")
        fields = _lowered(value) if isinstance(value, dict) else {"text": value}
        found[model] = _text(fields, row, model), _grade(fields, row, model)
    if not found:
        raise KessError(f"{row.place}: the row has no recorded answers. {_SHAPE}")
    return found


def _text(fields: dict[str, Any], row: Row, model: str) -> str | None:
    texts = [fields[key] for key in _TEXTS if key in fields]
    if not texts or isinstance(texts[0], list | dict):
        raise KessError(f"{row.place}: the answer of {one_line(model, 60)} has no text. {_SHAPE}")
    return scalar(texts[0])


def _grade(fields: dict[str, Any], row: Row, model: str) -> bool | None:
    grades = [scalar(fields[key]) for key in _GRADES if key in fields]
    typed = grades[0] if grades else None
    if not typed:
        return None
    in_english = TRUTH.get(typed, typed).lower()
    if in_english not in _TRUTH:
        raise KessError(
            f"{row.place}: the grade of {one_line(model, 60)} is “{one_line(typed, 60)}”. "
            "Write true or false, or leave it empty."
        )
    return _TRUTH[in_english] == "yes"


def _by_model(row: Row) -> Iterator[tuple[object, object]]:
    """Each model's name and its answer, from an object or a list under `recorded`, and from columns."""
    value = row.values.get("recorded")
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, parse_float=str, parse_int=str)
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        for answer in value:
            fields = _lowered(answer) if isinstance(answer, dict) else {}
            yield fields.get("model") or fields.get("name"), answer
    columns: dict[str, dict[str, Any]] = {}
    for name, cell in row.values.items():
        if column := _COLUMN.fullmatch(name):
            model, text_key, grade_key = column.groups()
            columns.setdefault(model, {})[text_key or grade_key or "text"] = cell
    yield from columns.items()


def _lowered(fields: dict[str, Any]) -> dict[str, Any]:
    return {syntax.spelt(key): value for key, value in fields.items()}
