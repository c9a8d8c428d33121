"""What a reply says: its words without the reasoning trace, and any JSON in them."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from kess.text import printable

# A tag in backticks is being talked about, not used.
_TRACE_TAG = re.compile(r"(?<!`)<(/?)(?:think|thinking|thought)>|<(/?)(?:think|thinking|thought)>(?!`)", re.I)
_OBJECT = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)


def spoken(reply: str) -> str:
    """The reply without its reasoning trace."""
    if reply.lstrip().startswith("{") and _TRACE_TAG.search(reply):
        # Inside one whole JSON object, a tag is only quoted.
        with suppress(ValueError, RecursionError):
            json.loads(reply, strict=False)
            return printable(reply).strip()
    kept: list[str] = []
    position, inside = 0, False
    for tag in _TRACE_TAG.finditer(reply):
        closes = bool(tag[1] or tag[2])
        # Some templates open the trace in the prompt, so a first tag that closes ends one too.
        after_trace = inside or (closes and position == 0)
        if not after_trace:
            kept.append(reply[position : tag.start()])
        position, inside = tag.end(), not closes
    if not inside:
        kept.append(reply[position:])
    return printable("".join(kept)).strip()


def json_objects(text: str) -> list[dict[str, Any]]:
    """The JSON objects in a text, whatever fence or sentence stands around them."""
    found, end = [], 0
    for brace in islice(_OBJECT.finditer(text), 50):
        if brace.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = _DECODER.raw_decode(text, brace.start())
                found.append(value)
    return found
