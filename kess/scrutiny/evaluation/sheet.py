"""JSON lines or CSV, as people and spreadsheets save them, read into entries with line numbers."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from kess import syntax
from kess.errors import KessError
from kess.text import listing, one_line, refuse_conflict

NEEDED = ("question", "answer")
RECORDED = re.compile(r"(?:recorded|responses)(?:[-._: ]+(.+))?", re.I)
_ALIASES = {"options": "choices", "questions": "question", "answers": "answer", "correct answer": "answer"}
_HEADER_WITHIN = 20
_START_OF_VALUE = re.compile(r"[^\s,\ufeff]")
# A comma that cannot be one of thousands.
_DECIMAL_COMMA = re.compile(r"\W*(0,\d+|[\d. ]*\d,(\d\d?|\d{4,}))\W*")

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Entry:
    """`values` are under their names in lower case. With `decimal_comma`, 1,234 may be a fraction."""

    line: int
    values: Mapping[str, Any]
    decimal_comma: bool = False


def entries(text: str, name: str) -> list[Entry]:
    refuse_conflict(text, name)
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        text = text[text.index("\n") : text.rindex("```")]
    is_json = name.lower().endswith((".jsonl", ".ndjson", ".json")) or re.match(r"\s*(\[\s*)?\{", text)
    if is_json:
        return list(_json(text, name))
    found = list(_csv(text, name))
    answers = [entry.values["answer"] or "" for entry in found]
    if any(_DECIMAL_COMMA.fullmatch(answer[:100]) for answer in answers):
        return [replace(entry, decimal_comma=True) for entry in found]
    return found


def scalar(value: object) -> str | None:
    """A value as text, or None for a list, an object or null. Numbers are read as text in the first place."""
    if isinstance(value, str | bool):
        # JSON can hold half a surrogate pair, which could be neither sent nor stored.
        return str(value).encode(errors="replace").decode().strip()
    return None


def field_name(name: str) -> str:
    """A heading or a key in its usual spelling: in lower case, but for a model's name after `recorded.`."""
    name = " ".join(name.split()).strip("\ufeff:*")
    if stored := RECORDED.fullmatch(name):
        return f"recorded.{stored[1]}" if stored[1] else "recorded"
    return _ALIASES.get(name.lower(), name.lower())


def _json(text: str, name: str) -> Iterator[Entry]:
    """One object after another, so that an array, or objects spread over lines, are read too."""

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return syntax.without_repeats(f"{name}, line {line}", pairs)

    # Numbers stay as they were written: a float would round a long one.
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=lambda _: None, object_pairs_hook=fields
    )
    at, end = 0, len(text)
    array = re.match(r"\s*\[(?=\s*\{)", text)
    if array and text.rstrip().endswith("]"):
        at, end = array.end(), text.rindex("]")
    line, counted_to = 1, 0
    while start := _START_OF_VALUE.search(text, at, end):
        at = start.start()
        line += text.count("\n", counted_to, at)
        counted_to = at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # An object that is left open is only found out on the next one's line.
            if error.lineno == line or text[at:].partition("\n")[0].strip() == "{":
                raise syntax.json_fault(error, name) from None
            raise KessError(
                f"{name}, line {line}: not JSON ({error.msg}). Close the object on its line."
            ) from None
        except RecursionError:
            raise KessError(
                f"{name}, line {line}: nested too deeply. Write one object on each line."
            ) from None
        if not isinstance(value, dict):
            raise KessError(f'{name}, line {line}: not an object. Write {{"question": …, "answer": …}}.')
        yield Entry(line, syntax.without_repeats(f"{name}, line {line}", value.items(), field_name))


def _csv(text: str, name: str) -> Iterator[Entry]:
    if not text.strip():
        return
    lines = text.split("\n")
    start, delimiter, header = _header(lines, name)
    if twice := sorted({column for column in header if column and header.count(column) > 1}):
        raise KessError(
            f"{name}, line {start + 1}: two columns are called {one_line(twice[0], 40)}. Rename one."
        )
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    # Sorting a sheet can carry its heading row down among the questions.
    for number, above in enumerate(lines[:start], 1):
        title = dict(zip(header, next(csv.reader([above], delimiter=delimiter), []), strict=False))
        if all(title.get(column, "").strip() for column in NEEDED):
            log.warning("%s, line %d stands above the heading row, and is taken for a title.", name, number)
    body = io.StringIO("\n".join(lines[start + 1 :]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 2
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise KessError(
                    f"{name}, line {line}: {len(cells)} cells under {len(header)} headings. "
                    f"Put a cell that holds {delimiter!r} in double quotes."
                )
            is_blank = not any(cell.strip() for cell in cells)
            if not is_blank and list(map(field_name, cells)) != header:
                values = dict(zip_longest(header, cells[: len(header)]))
                yield Entry(line, values, decimal_comma=delimiter == ";")
            line = start + 2 + reader.line_num
    except csv.Error as error:
        raise KessError(
            f"{name}, line {line}: a double quote is out of place ({error}). Close it, or write it twice."
        ) from None


def _header(lines: list[str], name: str) -> tuple[int, str, list[str]]:
    """The index, the delimiter and the headings of the first line that names both columns. Above it is a title."""
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = list(map(field_name, cells))
            if set(NEEDED) <= set(header):
                return index, delimiter, header
    raise KessError(
        f"{name}, line 1: no heading row with {listing(NEEDED)}; the file begins “{one_line(lines[0], 60)}”. "
        "Name those two columns, and save it as CSV or JSON lines."
    )
