"""JSON and TOML that a person typed: parsed strictly, with each slip named in a person's words."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from kess.errors import KessError
from kess.text import line_at, one_line, refuse_conflict

_TOML_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)")
_NUMBER_WITH_COMMA = re.compile(r"[=:] *-?\d+,\d+$")
_BARE_VALUE = "Text goes in double quotes; true, false and numbers such as 0.5 take none."


def from_toml(text: str, name: str) -> dict[str, Any]:
    refuse_conflict(text, name)
    try:
        return tomllib.loads(text, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        place = _TOML_PLACE.fullmatch(str(error))
        if not place:
            raise KessError(f"{name} is not valid TOML: {error}.") from None
        said, line, column = place.groups()
        at = _position(text, int(line), int(column)) if line else len(text.rstrip())
        raise KessError(_explained(text, at, said, name, "TOML")) from None


def from_json(text: str, name: str) -> Any:
    refuse_conflict(text, name)
    try:
        return json.loads(text, object_pairs_hook=partial(without_repeats, name))
    except json.JSONDecodeError as error:
        raise json_fault(error, name) from None
    except (RecursionError, ValueError):
        raise KessError(f"{name} holds a value too deep or too long to read. Remove it.") from None


def to_json(value: object) -> str:
    """A whole JSON file as kess writes them."""
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def json_fault(error: json.JSONDecodeError, name: str) -> KessError:
    return KessError(_explained(error.doc, error.pos, error.msg.removesuffix(" at"), name, "JSON"))


def without_repeats(
    place: str, pairs: Iterable[tuple[Any, Any]], spelling: Callable[[Any], str] = str
) -> dict[str, Any]:
    """The pairs as a dict. Raises for a key that stands twice, where parsers silently keep the last."""
    listed = list(pairs)
    found: dict[str, Any] = {}
    for key, value in listed:
        if spelling(key) in found:
            texts = [text for _, text in listed if isinstance(text, str)]
            near = f' near "{one_line(texts[0], 60)}"' if texts else ""
            raise KessError(f'{place}: "{one_line(str(key), 60)}" stands twice{near}. Keep one.')
        found[spelling(key)] = value
    return found


@cache
def spelt(key: object) -> str:
    """`Not-Before`, `not before` and `notBefore` are all `not_before`."""
    return re.sub(r"[-\s]|(?<=[a-z])(?=[A-Z])", "_", str(key).strip()).lower()


def _finite(literal: str) -> float:
    number = float(literal)
    # Every comparison with nan is false, so it would switch a cap off.
    if not math.isfinite(number):
        raise ValueError(f"{literal} is not a usable number")
    return number


def _position(text: str, line: int, column: int) -> int:
    """Before Python 3.14, tomllib gives the place of a fault only in its message."""
    above = text.split("\n")[: line - 1]
    return sum(len(row) + 1 for row in above) + column - 1


def _explained(text: str, at: int, said: str, name: str, language: str) -> str:
    """The message for a fault at this position. It does not quote the line, which may hold an API key."""
    before, after = text[:at].rstrip(), text[at:]
    if language == "JSON" and before.endswith(",") and after.startswith(("]", "}")):
        at, said = len(before), "trailing comma"
    start = text.rfind("\n", 0, at) + 1
    column = at - start + 1
    up_to_number = text[start:at] + re.split(r"[^\d,]|,(?!\d)", after[:40])[0]
    if "trailing comma" in said:
        cause = "a trailing comma, which JSON does not allow. Delete it."
    elif after.startswith("```"):
        cause = "a code fence. Delete this line, and the one that closes it."
    elif after.startswith(("//", "/*", "#")) and language == "JSON":
        cause = "a comment, which JSON does not allow. Delete it."
    elif after.startswith(("'", "“", "”", "„", "‘", "«")):
        cause = f'{language} needs straight double quotes ("). Replace these.'
    elif after[:1] > "\x7f" and not after[0].isprintable():
        cause = f"a no-break space or other unseen character at column {column}. Type a plain space."
    elif _NUMBER_WITH_COMMA.search(up_to_number):
        cause = "a comma in a number. Write it as 0.5 or 1200."
    elif re.search(r"escape|hex value", said):
        cause = "a backslash in a text. Write it twice."
    elif re.search(r"control character|Illegal character", said):
        cause = r"a text that holds a line break or a tab. Close its quotes, or write \n."
    else:
        cause = f"not valid {language} at column {column} ({said})."
        if said in ("Invalid value", "Expecting value") and after.strip():
            cause += f" {_BARE_VALUE}"
    return f"{name}, line {line_at(text, at)}: {cause}"
