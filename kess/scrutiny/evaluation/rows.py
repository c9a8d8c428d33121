"""The questions of a file, each with a key. Every row is checked before any is asked."""

import ast
import json
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from kess import dates
from kess.deliberation.forms import is_polar
from kess.errors import KessError
from kess.scrutiny.evaluation import grading, sheet
from kess.scrutiny.evaluation.grading import Key
from kess.scrutiny.evaluation.sheet import Entry
from kess.text import decode, did_you_mean, listing, one_line

MAX_BYTES = 100_000_000
_LABEL = re.compile(r"\(?([A-Za-z])[.):] +")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-ZÀ-Ý/0¡¿]+[!?])|#{3,}|Err:\d+")
_NO_VALUE = re.compile(r"[-–—]|n/a|nan|null|tbd|todo", re.I)
_ACCOUNTED = re.compile(r"\([$€£]?\d+(,\d{3})*(\.\d+)?\)|\d[\d.,]*-")
# TRUE and FALSE, as spreadsheets in other languages save them.
TRUTH = dict.fromkeys(("WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR"), "true")
TRUTH |= dict.fromkeys(("FALSCH", "FAUX", "FALSO", "ONWAAR"), "false")
_CHOICE_COLUMN = re.compile(r"(?:choice|option)[-_. ]?([a-z]|\d\d?)|([a-z])")
_COLUMNS = (*sheet.NEEDED, "choices", "id", "recorded")

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Row:
    """`repeat` counts the earlier rows that ask the same, and `values` is all that the row holds."""

    id: str
    place: str
    question: str
    key: Key
    repeat: int = 0
    values: Mapping[str, Any] = field(default_factory=dict)


def read(path: Path) -> list[Row]:
    name = one_line(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KessError(f"{name} cannot be read: {error.strerror}. Name a JSONL or CSV file.") from None
    if len(data) > MAX_BYTES:
        raise KessError(f"{name} is past the limit of {MAX_BYTES:,} bytes. Split it.")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")):
        raise KessError(f"{name} is a workbook or an archive, not text. Save it as CSV or JSON lines.")
    if not (entries := sheet.entries(decode(data, name), name)):
        raise KessError(f"{name} has no questions. Give each a row with question and answer.")
    places = [f"{name}, line {entry.line}" for entry in entries]
    _name_unread(entries, name)
    choices = [_choices(_offered(each), place) for each, place in zip(entries, places, strict=True)]
    answers = [_cell(each, "answer", place) for each, place in zip(entries, places, strict=True)]
    first = _first_index(answers, choices, places)
    rows, lines, asked = [], dict[str, int](), Counter[object]()
    for entry, place, among, answer in zip(entries, places, choices, answers, strict=True):
        question = _cell(entry, "question", place)
        key = _chosen(answer, among, first, place) if among else _key(answer, question, entry, place)
        id = one_line(scalar(entry.values.get("id")) or "") or f"line {entry.line}"
        if id in lines:
            raise KessError(f"{place}: the id {one_line(id, 60)} is also on line {lines[id]}. Change one.")
        lines[id] = entry.line
        rows.append(Row(id, place, question, key, asked[question, key.choices], entry.values))
        asked[question, key.choices] += 1
    return rows


def scalar(value: object) -> str | None:
    """Numbers are already text. Half a surrogate pair, which JSON can hold, could be neither sent nor stored."""
    if isinstance(value, str | bool):
        return str(value).encode(errors="replace").decode().strip()
    return None


def _choice_columns(entry: Entry) -> list[str]:
    """Columns such as A, B and C, or option 1 and option 2, in their order."""
    named = {each[1] or each[2]: each[0] for each in map(_CHOICE_COLUMN.fullmatch, entry.values) if each}
    numbers = map(str, range("0" not in named, 27))
    labels = list(takewhile(named.__contains__, ascii_uppercase.lower() if "a" in named else numbers))
    return [named[label] for label in labels] if len(labels) > 1 else []


def _offered(entry: Entry) -> Any:
    cells = [entry.values[name] for name in _choice_columns(entry)]
    while cells and not scalar(cells[-1]):
        cells.pop()
    return entry.values.get("choices") or cells


def _name_unread(entries: Sequence[Entry], name: str) -> None:
    """Any of them may be a misspelling of one that counts."""
    unread = {
        column: None
        for entry in entries
        for column in sorted(entry.values.keys() - {"", *_choice_columns(entry)})
        if column.partition(".")[0] not in _COLUMNS
    }
    if unread:
        hint = next(
            filter(None, (did_you_mean(each.partition(".")[0], _COLUMNS, 0.75) for each in unread)), ""
        )
        log.warning("%s: kess passes over %s.%s", name, one_line(listing(unread), 200), hint)


def _cell(entry: Entry, name: str, place: str) -> str:
    value = entry.values.get(name)
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if text := scalar(value):
        return text
    if isinstance(value, list | dict):
        raise KessError(f"{place}: the {name} is a list or an object. Give one text, number, true or false.")
    raise KessError(f"{place}: the row has no {name}. Fill it in, or remove the row.")


def _key(answer: str, question: str, entry: Entry, place: str) -> Key:
    shown = f"{place}: the answer “{one_line(answer, 60)}”"
    # Two ways to keep a spreadsheet from changing a cell.
    answer = re.sub(r"""^="(.*)"$|^'(?=[-\d][^']*$)""", r"\1", TRUTH.get(answer, answer))
    if entry.decimal_comma and re.fullmatch(r"\W*[1-9]\d{0,2}[.,]\d{3}\W*", answer):
        raise KessError(f"{shown} may be thousands or a fraction. Leave out the separator, or add a last 0.")
    if re.fullmatch(r"\W*(\d{1,3}([. \xa0\u202f]\d{3})+,\d+|\d+,\d{4,}|\d{4,},\d+)\W*", answer) or (
        entry.decimal_comma and re.fullmatch(r"\W*\d{1,3}(\.\d{3}){2,}\W*", answer)
    ):
        answer = answer.replace(".", "").replace(",", ".")
    if _SPREADSHEET_ERROR.fullmatch(answer):
        raise KessError(f"{shown} is a spreadsheet's error. Mend that cell.")
    if doubt := _doubt(answer, question):
        raise KessError(f"{shown} {doubt}, or give the row choices.")
    if key := grading.key_of(answer):
        return key
    raise KessError(
        f"{shown} cannot be graded. Give a number, yes or no, one of the row's choices, "
        f"or at most {grading.MAX_WORDS} words."
    )


def _doubt(answer: str, question: str) -> str | None:
    """Why it is hardly meant as a text, against which every reply would be wrong."""
    if _NO_VALUE.fullmatch(answer):
        return "stands for none. Fill it in"
    if _ACCOUNTED.fullmatch(answer):
        return "may be a negative number. Write it with a minus sign in front"
    if re.match(r"=\w", answer):
        return "is a formula. Write its value"
    if answer.upper() in ("Y", "N", "T", "F") and is_polar(question):
        return "may stand for yes or no. Write it out"
    try:
        dates.parse(answer)
    except ValueError as error:
        if "ambiguous" in str(error):
            return "is ambiguous, as day and month could be either. Write YYYY-MM-DD"
    return None


def _listed(text: str) -> Any:
    """A list in one cell, as JSON or as pandas writes it. What only looks like one gives no choices to take."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=str, parse_int=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if isinstance(found := ast.literal_eval(text), list):
            return list(map(str, found))
    return text if "|" in text else [text]


def _choices(value: Any, place: str) -> tuple[str, ...]:
    if isinstance(value, str) and value.strip().startswith("["):
        value = _listed(value.strip())
    if isinstance(value, str):
        mark = next((each for each in "|\n;" if each in value.strip()), ", ")
        value = value.strip().strip("|").split(mark) if value.strip() else None
    if isinstance(value, dict):
        value = value.get("text", list(value.values()))
    if not value:
        return ()
    choices = [one_line(scalar(each) or "") for each in value] if isinstance(value, list) else []
    labels = [_LABEL.match(each) for each in choices]
    if "".join(each[1].upper() if each else "?" for each in labels) == ascii_uppercase[: len(choices)]:
        choices = [_LABEL.sub("", each, count=1) for each in choices]
    if not (2 <= len(set(choices)) <= len(choices) <= len(ascii_uppercase) and all(choices)):
        raise KessError(f"{place}: choices must be 2 to 26 different texts, as a list or as a|b|c.")
    return tuple(choices)


def _by_text(answer: str, choices: Sequence[str]) -> str | None:
    same = (each for each in choices if grading.folded(each) == grading.folded(answer))
    key = grading.key_of(answer)
    equal = (each for each in choices if key and (other := grading.key_of(each)) and other.right == key.right)
    return answer if answer in choices else next(same, None) or next(equal, None)


def _index(answer: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch(r"(\d\d?)(\.0)?", answer)) else None


def _first_index(
    answers: Sequence[str], choices: Sequence[Sequence[str]], places: Sequence[str]
) -> int | None:
    """Whether the file counts its choices from 0 or from 1, if it counts them at all."""
    numbered = [
        (index, answer, among, place)
        for answer, among, place in zip(answers, choices, places, strict=True)
        if among and (index := _index(answer)) is not None and index <= len(among)
    ]
    if not (unnamed := [each for each in numbered if not _by_text(each[1], each[2])]):
        return None
    if len(unnamed) < len(numbered) < sum(map(bool, choices)):
        # The other rows give texts, so a number that is no choice is a slip, and no reason to count.
        return None
    from_zero = any(index == 0 for index, *_ in numbered)
    if from_zero != any(index == len(among) for index, _, among, _ in numbered):
        return 0 if from_zero else 1
    raise KessError(
        f"{unnamed[0][3]}: the answer {unnamed[0][1]} is no choice, and the file does not show whether it "
        "counts choices from 0 or from 1. Give the choice's text or its letter."
    )


def _chosen(answer: str, choices: Sequence[str], first: int | None, place: str) -> Key:
    index, letter = _index(answer), re.fullmatch(r"\(?([A-Za-z])(?:[.):] *(.*))?", answer)
    if first is not None and index is not None and 0 <= index - first < len(choices):
        return grading.key_among(choices, choices[index - first])
    if right := _by_text(answer, choices):
        return grading.key_among(choices, right)
    right = dict(zip(ascii_uppercase, choices, strict=False)).get(letter[1].upper()) if letter else None
    if letter and right and (not letter[2] or _by_text(letter[2], choices) == right):
        return grading.key_among(choices, right)
    raise KessError(
        f"{place}: the answer “{one_line(answer, 60)}” is none of its choices, "
        f"{one_line(listing(choices, 'or'), 200)}. Give one's text or its letter."
    )
