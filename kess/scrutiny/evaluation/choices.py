"""The choices of a multiple-choice row, however a file writes them, and which of them its answer means."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from kess.errors import KessError
from kess.scrutiny.evaluation import grading
from kess.scrutiny.evaluation.sheet import Entry, scalar
from kess.text import listing, one_line

_COLUMN = re.compile(r"(?:choice|option)[-_. ]?([a-z]|\d\d?)|([a-z])")
# Such as "A. " or "(b) " before a choice.
_LABEL = re.compile(r"\(?([A-Za-z])[.):] +")
# An answer such as "B", or "B) Paris".
_LETTER = re.compile(r"\(?([A-Za-z])(?:[.):] *(.*))?")


def columns(entry: Entry) -> list[str]:
    """The names of columns such as A, B and C, or option 1 and option 2, in their order."""
    by_label = {}
    for name in entry.values:
        if match := _COLUMN.fullmatch(name):
            by_label[match[1] or match[2]] = name
    if "a" in by_label:
        labels = list(ascii_lowercase)
    else:
        first = 0 if "0" in by_label else 1
        labels = [str(number) for number in range(first, 27)]
    found = []
    for label in labels:
        if label not in by_label:
            break
        found.append(by_label[label])
    return found if len(found) > 1 else []


def of(entry: Entry, place: str) -> tuple[str, ...]:
    """A row's choices, without labels. Empty if it has none."""
    value = entry.values.get("choices") or _cells(entry)
    if isinstance(value, str) and value.strip().startswith("["):
        value = _parse_list(value.strip())
    if isinstance(value, str):
        value = _split(value.strip())
    if isinstance(value, dict):
        value = value.get("text", list(value.values()))
    if not value:
        return ()
    texts = [one_line(scalar(item) or "") for item in value] if isinstance(value, list) else []
    choices = _without_labels(texts)
    if len(set(choices)) < 2 or len(choices) > len(ascii_uppercase) or not all(choices):
        raise KessError(f"{place}: choices must be 2 to 26 different texts, as a list or as a|b|c.")
    return tuple(choices)


def first_index(
    answers: Sequence[str], offered: Sequence[Sequence[str]], places: Sequence[str]
) -> int | None:
    """0 or 1 if the file's answers count the choices from there, and None if they do not count them."""
    # For each answer that could be an index: that index, and the number of choices.
    numbered = []
    # The place and the answer of those among them that are not also the text of a choice.
    unmatched = []
    for answer, choices, place in zip(answers, offered, places, strict=True):
        index = _index(answer)
        if choices and index is not None and index <= len(choices):
            numbered.append((index, len(choices)))
            if not _by_text(answer, choices):
                unmatched.append((place, answer))
    if not unmatched:
        return None
    with_choices = sum(bool(choices) for choices in offered)
    if len(unmatched) < len(numbered) < with_choices:
        # The other rows give texts, so a number that is no choice is a slip, and no reason to count.
        return None
    from_zero = any(index == 0 for index, _ in numbered)
    from_one = any(index == count for index, count in numbered)
    if from_zero != from_one:
        return 0 if from_zero else 1
    place, answer = unmatched[0]
    raise KessError(
        f"{place}: the answer {answer} is no choice, and the file does not show whether it "
        "counts choices from 0 or from 1. Give the choice's text or its letter."
    )


def chosen(answer: str, choices: Sequence[str], first: int | None, place: str) -> str:
    """The choice that an answer names by its index, counted from `first`, or else by its text or its letter."""
    index = _index(answer)
    if first is not None and index is not None and 0 <= index - first < len(choices):
        return choices[index - first]
    if choice := _by_text(answer, choices) or _by_letter(answer, choices):
        return choice
    raise KessError(
        f"{place}: the answer “{one_line(answer, 60)}” is none of its choices, "
        f"{one_line(listing(choices, 'or'), 200)}. Give one's text or its letter."
    )


def _cells(entry: Entry) -> list[Any]:
    """The cells of the choice columns, without the empty ones at the end."""
    cells = [entry.values[name] for name in columns(entry)]
    while cells and not scalar(cells[-1]):
        cells.pop()
    return cells


def _parse_list(text: str) -> Any:
    """A list in one cell, as JSON or as pandas writes it. A broken one is a single choice, and so is refused."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=str, parse_int=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        parsed = ast.literal_eval(text)
        if isinstance(parsed, list):
            return list(map(str, parsed))
    return text if "|" in text else [text]


def _split(text: str) -> list[str]:
    for separator in ("|", "\n", ";"):
        if separator in text:
            return text.strip("|").split(separator)
    return text.split(", ") if text else []


def _without_labels(choices: list[str]) -> list[str]:
    """Labels are taken off only if they run A, B, C through all the choices."""
    bare = []
    for letter, choice in zip(ascii_uppercase, choices, strict=False):
        label = _LABEL.match(choice)
        if label and label[1].upper() == letter:
            bare.append(choice[label.end() :])
    return bare if len(bare) == len(choices) else choices


def _index(answer: str) -> int | None:
    number = re.fullmatch(r"(\d\d?)(\.0)?", answer)
    return int(number[1]) if number else None


def _by_text(answer: str, choices: Sequence[str]) -> str | None:
    """The choice that is the answer itself, or else the same words, or else the same value."""
    key = grading.key_of(answer)
    if answer in choices:
        return answer
    for choice in choices:
        if grading.folded(choice) == grading.folded(answer):
            return choice
    if not key:
        return None
    for choice in choices:
        other = grading.key_of(choice)
        if other and other.right == key.right:
            return choice
    return None


def _by_letter(answer: str, choices: Sequence[str]) -> str | None:
    """The choice of that letter, unless a text after the letter names another."""
    match = _LETTER.fullmatch(answer)
    if not match:
        return None
    letter, text = match.groups()
    choice = dict(zip(ascii_uppercase, choices, strict=False)).get(letter.upper())
    if choice and text and _by_text(text, choices) != choice:
        return None
    return choice
