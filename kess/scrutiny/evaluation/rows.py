"""The questions of a file, each with a key. Every row is checked before any is asked."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kess import dates
from kess.deliberation.forms import is_polar
from kess.errors import KessError
from kess.scrutiny.evaluation import choices, grading, sheet
from kess.scrutiny.evaluation.grading import Key
from kess.scrutiny.evaluation.sheet import Entry, scalar
from kess.text import decode, did_you_mean, listing, one_line

MAX_BYTES = 100_000_000
# How Excel's workbooks, new and old, gzip and Parquet begin.
_BINARY = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-ZÀ-Ý/0¡¿]+[!?])|#{3,}|Err:\d+")
_NO_VALUE = re.compile(r"[-–—]|n/a|nan|null|tbd|todo", re.I)
# A negative number as accountants write it: (12) or 12-.
_ACCOUNTED = re.compile(r"\([$€£]?\d+(,\d{3})*(\.\d+)?\)|\d[\d.,]*-")
# TRUE and FALSE, as spreadsheets in other languages save them.
TRUTH = dict.fromkeys(("WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR"), "true")
TRUTH |= dict.fromkeys(("FALSCH", "FAUX", "FALSO", "ONWAAR"), "false")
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
    entries = sheet.entries(_text(path, name), name)
    if not entries:
        raise KessError(f"{name} has no questions. Give each a row with question and answer.")
    _warn_of_unknown_columns(entries, name)
    places = [f"{name}, line {entry.line}" for entry in entries]
    offered = [choices.of(entry, place) for entry, place in zip(entries, places, strict=True)]
    answers = [_cell(entry, "answer", place) for entry, place in zip(entries, places, strict=True)]
    first_index = choices.first_index(answers, offered, places)
    rows = []
    line_of_id: dict[str, int] = {}
    times_asked: Counter[object] = Counter()
    for entry, place, among, answer in zip(entries, places, offered, answers, strict=True):
        question = _cell(entry, "question", place)
        if among:
            key = grading.key_among(among, choices.chosen(answer, among, first_index, place))
        else:
            key = _key(answer, question, entry, place)
        id = one_line(scalar(entry.values.get("id")) or "") or f"line {entry.line}"
        if id in line_of_id:
            raise KessError(
                f"{place}: the id {one_line(id, 60)} is also on line {line_of_id[id]}. Change one."
            )
        line_of_id[id] = entry.line
        rows.append(Row(id, place, question, key, times_asked[question, key.choices], entry.values))
        times_asked[question, key.choices] += 1
    return rows


def _text(path: Path, name: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KessError(f"{name} cannot be read: {error.strerror}. Name a JSONL or CSV file.") from None
    if len(data) > MAX_BYTES:
        raise KessError(f"{name} is past the limit of {MAX_BYTES:,} bytes. Split it.")
    if data.startswith(_BINARY):
        raise KessError(f"{name} is a workbook or an archive, not text. Save it as CSV or JSON lines.")
    return decode(data, name)


def _warn_of_unknown_columns(entries: Sequence[Entry], name: str) -> None:
    """Any of them may be a misspelling of a column that counts."""
    unknown = []
    for entry in entries:
        others = entry.values.keys() - {"", *choices.columns(entry)}
        unknown += [column for column in sorted(others) if column.partition(".")[0] not in _COLUMNS]
    unknown = list(dict.fromkeys(unknown))
    if unknown:
        log.warning("%s: kess passes over %s.%s", name, one_line(listing(unknown), 200), _hint(unknown))


def _hint(columns: Sequence[str]) -> str:
    for column in columns:
        if hint := did_you_mean(column.partition(".")[0], _COLUMNS, 0.75):
            return hint
    return ""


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
    # ="007" and '007 are ways to keep a spreadsheet from changing a cell.
    answer = re.sub(r"""^="(.*)"$|^'(?=[-\d][^']*$)""", r"\1", TRUTH.get(answer, answer))
    if entry.decimal_comma and re.fullmatch(r"\W*[1-9]\d{0,2}[.,]\d{3}\W*", answer):
        raise KessError(f"{shown} may be thousands or a fraction. Leave out the separator, or add a last 0.")
    has_decimal_comma = re.fullmatch(
        r"\W*(\d{1,3}([. \xa0\u202f]\d{3})+,\d+|\d+,\d{4,}|\d{4,},\d+)\W*", answer
    )
    has_dotted_thousands = entry.decimal_comma and re.fullmatch(r"\W*\d{1,3}(\.\d{3}){2,}\W*", answer)
    if has_decimal_comma or has_dotted_thousands:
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
    """Why the answer can hardly be meant as it stands, or None. Taken as a text, it would mark every reply wrong."""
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
