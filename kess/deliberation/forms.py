"""The forms in which the orchestrator replies.

A synthesis has two, and each comes twice: with `ids`, as strict as a server can enforce while decoding;
without, as loose as is usable.
"""

from collections.abc import Mapping, Sequence
from typing import Any

Schema = dict[str, Any]

TENSIONS = ("fact", "value", "uncertainty")
SAME, OPPOSITE = "same answer", "opposite answer"
WORTH_ASKING = "worth asking"
MAX_FOLLOW_UPS = 2
# Hosted services refuse very long enums.
_MAX_ENUM = 200
_TEXT: Schema = {"type": "string"}


def full(ids: Sequence[str] = ()) -> Schema:
    def several(item: Schema, least: int, most: int) -> Schema:
        return {"type": "array", "items": item, **({"minItems": least, "maxItems": most} if ids else {})}

    def claim(least: int, **more: Schema) -> Schema:
        return _fields(ids, claim=_TEXT, **more, points=several(_point(ids), least, 8))

    sequel = {
        "question_for_human": _TEXT,
        "proposal": {"anyOf": [_fields(ids, title=_TEXT, action=_TEXT), {"type": "null"}]},
        "follow_ups": several(_TEXT, 0, MAX_FOLLOW_UPS),
        "revisit_in_days": {"type": "integer"},
    }
    return _fields(
        ids,
        position=claim(1, reasons=_TEXT),
        dissent=several(claim(1), 0, 6),
        agreements=several(claim(2, reasons=_choice("same", "different")), 0, 6),
        tensions=several(claim(2, type=_choice(*TENSIONS)), 0, 6),
        needs_human={"type": "boolean"},
        **(sequel if ids else {}),
    )


def short(labels: Sequence[str], ids: Sequence[str] = ()) -> Schema:
    """For a small judge, which given the full form cites the wrong speakers or leaves every list empty.

    It must say of each speaker in turn whether they share its answer, and can cite only that speaker there.
    """
    # The upper bound ends a loop while there are still tokens left to close the JSON.
    text = _TEXT | ({"minLength": 10, "maxLength": 300} if ids else {})
    speakers = {
        label: _fields(
            ids,
            says=text,
            point=_point([each for each in ids if each[0] == label]),
            stance=_choice(SAME, OPPOSITE),
        )
        for label in labels
    }
    return _fields(ids, answer=text, because=text, **speakers, best=_point(ids))


def short_as_full(data: Mapping[str, Any], labels: Sequence[str]) -> dict[str, Any]:
    speakers = [data[label] for label in labels]
    backing = [speaker["point"] for speaker in speakers if speaker["stance"] == SAME]
    return {
        "position": {
            "claim": data["answer"],
            "reasons": data["because"],
            "points": backing or [data["best"]],
        },
        "dissent": [
            {"claim": each["says"], "points": [each["point"]]}
            for each in speakers
            if each["stance"] == OPPOSITE
        ],
        "agreements": [],
        "tensions": [],
        "needs_human": False,
    }


def look() -> Schema:
    return _fields(True, reason=_TEXT, question=_TEXT, decision=_choice("raise", "decline"))


def vetting() -> Schema:
    return _fields(
        True, reason=_TEXT, verdict=_choice("a repeat", "a look-up", "inconsequential", WORTH_ASKING)
    )


def _fields(strict: object, **properties: Schema) -> Schema:
    closed = {"additionalProperties": False} if strict else {}
    return {"type": "object", "properties": properties, "required": list(properties), **closed}


def _choice(*words: str) -> Schema:
    return {"type": "string", "enum": list(words)}


def _point(ids: Sequence[str]) -> Schema:
    return _choice(*ids) if 0 < len(ids) <= _MAX_ENUM else _TEXT
