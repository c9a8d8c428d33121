"""The forms in which the orchestrator replies.

A synthesis's comes twice: as strict as a server can enforce while decoding,
and as loose as is usable.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from kess.deliberation import drafting, predicting
from kess.record.conversation import LINKS
from kess.record.frame import Frame
from kess.record.minutes import CHALLENGES, PASS, Plan, Turn

Schema = dict[str, Any]

TENSIONS = ("fact", "value", "uncertainty")
WORTH_ASKING = "worth asking"
MAX_FOLLOW_UPS = 2
OPEN, NO_OBJECTION, NOTHING = "still open", "no objection left", "nothing"
FAIR = "fair"
MOST_EXPERTS = 4
# Hosted services refuse very long enums.
_MAX_ENUM = 200
_POLAR = re.compile(
    r"((when|if|after|once) [^,?]*, )?(should|shall|is|are|was|were|do|does|did|can|could|will|would|must|may|has|have) ",
    re.I,
)
_TEXT: Schema = {"type": "string"}
_WHOLE: Schema = {"type": "integer"}
_ONE_TO_FIVE: Schema = {"type": "integer", "enum": [1, 2, 3, 4, 5]}


def full(strict: bool, ids: Sequence[str] = (), decisions: Sequence[str] = (), work: bool = False) -> Schema:
    """`ids` are the points that may be cited, and `decisions` the labels of those in the briefing."""

    def several(item: Schema, least: int, most: int) -> Schema:
        bounds = {"minItems": least, "maxItems": most} if least else {"maxItems": most}
        return {"type": "array", "items": item, **(bounds if strict else {})}

    def claim(least: int, **more: Schema) -> Schema:
        return _fields(strict, claim=_TEXT, **more, points=several(_point(ids), least, 8))

    extras: dict[str, Schema] = {"changes": _TEXT, "would_change": _TEXT}
    if decisions:
        extras |= {link: {"type": "array", "items": _point(decisions)} for link in LINKS}
    extras |= {
        "question_for_human": _TEXT,
        "proposal": {"anyOf": [_fields(strict, title=_TEXT, action=_TEXT), {"type": "null"}]},
        "follow_ups": several(_TEXT, 0, MAX_FOLLOW_UPS),
        "revisit_in_days": {"type": "integer"},
    }
    if work:
        extras["asks_for_work"] = {"type": "boolean"}
    return _fields(
        strict,
        position=claim(1, reasons=_TEXT),
        dissent=several(claim(1), 0, 6),
        agreements=several(claim(2, reasons=_choice("same", "different")), 0, 6),
        tensions=several(claim(2, type=_choice(*TENSIONS)), 0, 6),
        needs_human={"type": "boolean"},
        **(extras if strict else {}),
    )


def is_polar(question: str) -> bool:
    """Whether an English question asks for yes or no."""
    return bool(_POLAR.match(question)) and not re.search(r"\bor\b(?! not\b)", question.partition("?")[0])


def widened(form: Schema, claims: Sequence[str], words: Mapping[str, Sequence[str]]) -> Schema:
    """A synthesis with a protocol's own lists of claims, and its own words: each a choice, or else free."""
    more = dict.fromkeys(claims, form["properties"].get("dissent"))
    more |= {name: _choice(*choices) if choices else _TEXT for name, choices in words.items()}
    return _with(form, more)


def with_documents(form: Schema, plan: Plan, strict: bool) -> Schema:
    """A synthesis that can name the documents that it contradicts, and has the draft of any that is revised."""
    more: dict[str, Schema] = {}
    if strict and (others := contradictable(plan)):
        more["contradicts"] = {"type": "array", "items": _point(others)}
    if plan.revised:
        places = [*map(drafting.label, plan.revised.sections), drafting.START]
        labels: Schema = {"type": "array", "items": _TEXT}
        change = _fields(
            strict,
            section=_point(places) if strict else _TEXT,
            action=_choice(drafting.REPLACE, drafting.INSERT, drafting.DELETE),
            text=_TEXT,
            reason=_TEXT,
            decisions=labels,
            points=labels,
        )
        more["draft"] = {"type": "array", "items": change}
    return _with(form, more)


def first_version(form: Schema, plan: Plan) -> Schema:
    """A strict form with what no amendment repeats. A reply without any of it is usable."""
    more: dict[str, Schema] = {}
    if plan.predicts:
        sides = _choice(*predicting.SIDES)
        prediction = _fields(True, statement=_TEXT, due=_TEXT, check=_TEXT, needs=sides, probability=_WHOLE)
        more["predictions"] = {"type": "array", "items": prediction}
    if plan.files:
        more["file_under"] = _TEXT
    return _with(form, more)


def contradictable(plan: Plan) -> list[str]:
    return [kept.path for kept in plan.documents if kept.path != plan.revises]


def convergence(labels: Sequence[str]) -> Schema:
    positions = _fields(True, **dict.fromkeys(labels, _choice("same", "changed")))
    states = _choice("a clear decision", "the trade-offs are agreed", "nothing new was said", OPEN)
    return _fields(True, positions=positions, reason=_TEXT, state=states)


def objection() -> Schema:
    return _fields(True, reason=_TEXT, state=_choice("an objection remains", NO_OBJECTION))


def reply(strict: bool) -> Schema:
    comment = _TEXT | ({"maxLength": 600} if strict else {})
    return _fields(strict, comment=comment, verdict=_choice(FAIR, "misrepresented"))


def reply_faults(data: Mapping[str, Any]) -> list[str]:
    if data["verdict"] != FAIR and not data["comment"].strip():
        return ['An objection must say in "comment" what the summary gets wrong.']
    return []


def challenge(strict: bool, predictions: Sequence[str] = ()) -> Schema:
    """`predictions` are the labels of those that want a probability."""
    text = _TEXT | ({"maxLength": 600} if strict else {})
    more = {"probabilities": _fields(True, **dict.fromkeys(predictions, _WHOLE))} if predictions else {}
    form = _fields(
        strict,
        challenge=text,
        points={"type": "array", "items": _TEXT},
        kind=_choice(PASS, *CHALLENGES),
        **more,
    )
    return form if strict else form | {"required": ["kind"]}


def amendment(speakers: Sequence[str], synthesis: Schema, strict: bool) -> Schema:
    """An answer for each speaker who challenged, and the whole synthesis again if any is upheld."""
    answer = _fields(strict, reason=_TEXT, upheld={"type": "boolean"})
    answers = _fields(strict, **dict.fromkeys(speakers, answer))
    form = _fields(strict, answers=answers, amended={"anyOf": [synthesis, {"type": "null"}]})
    return form if strict else form | {"required": ["answers"]}


def ballot(labels: Sequence[str], strict: bool) -> Schema:
    score = {"type": "integer", "enum": list(range(1, 11))} if strict else {"type": "number"}
    count = {"minItems": len(labels), "maxItems": len(labels)} if strict else {}
    ranking = {"type": "array", "items": _choice(*labels) if strict else _TEXT, **count}
    return _fields(
        strict, reason=_TEXT, scores=_fields(strict, **dict.fromkeys(labels, score)), ranking=ranking
    )


def frame(brief: bool) -> Schema:
    def several(item: Schema, least: int, most: int, if_brief: int) -> Schema:
        return {"type": "array", "items": item, "minItems": least, "maxItems": if_brief if brief else most}

    return _fields(
        True,
        question=_TEXT,
        context=_TEXT,
        candidates=several(_TEXT, 2, 5, 3),
        criteria=several(_fields(True, name=_TEXT, weight=_ONE_TO_FIVE), 2, 6, 3),
        # A small model invents them, and then rules everything out.
        non_negotiables=several(_TEXT, 0, 4, 0),
        experts=several(_fields(True, name=_TEXT, focus=_TEXT), 2, MOST_EXPERTS, 2),
    )


def scores(frame: Frame) -> Schema:
    criteria = _fields(True, **dict.fromkeys(frame.criteria, _ONE_TO_FIVE))
    sheet = _fields(True, scores=criteria, breaks=_choice(NOTHING, *frame.non_negotiables))
    return _fields(True, **dict.fromkeys(frame.candidates, sheet))


def stances(turns: Sequence[Turn], choices: Sequence[str], strict: bool) -> Schema:
    def reading(text: str) -> Schema:
        bounds = {"minLength": min(10, len(text)), "maxLength": 300} if strict else {}
        return _fields(strict, sentence=_TEXT | bounds, means=_choice(*choices))

    return _fields(strict, **{turn.seat.name: reading(turn.text) for turn in turns})


def look() -> Schema:
    return _fields(True, reason=_TEXT, question=_TEXT, decision=_choice("raise", "decline"))


def outdated(paths: Sequence[str], labels: Sequence[str]) -> Schema:
    return _fields(True, reason=_TEXT, document=_point([*paths, "none"]), decision=_choice(*labels, "none"))


def vetting() -> Schema:
    return _fields(
        True, reason=_TEXT, verdict=_choice("a repeat", "a look-up", "inconsequential", WORTH_ASKING)
    )


def _fields(strict: object, /, **properties: Schema) -> Schema:
    closed = {"additionalProperties": False} if strict else {}
    return {"type": "object", "properties": properties, "required": list(properties), **closed}


def _with(form: Schema, more: Mapping[str, Any]) -> Schema:
    return form | {"properties": form["properties"] | more, "required": [*form["required"], *more]}


def _choice(*words: str) -> Schema:
    return {"type": "string", "enum": list(words)}


def _point(ids: Sequence[str]) -> Schema:
    return _choice(*ids) if 0 < len(ids) <= _MAX_ENUM else _TEXT
