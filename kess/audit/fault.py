"""One thing in a record that does not hold."""

import re
from dataclasses import dataclass

from kess.errors import KessError
from kess.record.receipts import Attempt, Call, file_of


@dataclass(frozen=True)
class Fault:
    """`place` is a point, a turn, a heading, a key of the front matter, a call, a line or a commit."""

    file: str
    place: str
    check: str
    message: str


def in_call(attempt: Attempt, call: Call, check: str, message: str) -> Fault:
    return Fault(file_of(attempt.plan.conversation, attempt.run), f"call {call.number}", check, message)


def unreadable(file: str, error: KessError | str, place: str = "line 1") -> Fault:
    """The error from reading a file, as a fault. A line or a key that the error opens with becomes its place."""
    said = str(error)
    if found := re.match(rf"{re.escape(file)}(?:, (?P<line>line \d+): |: (?:(?P<key>[\w.\[\]]+): )?)", said):
        place = found["line"] or found["key"] or place
        said = said[found.end() :]
        said = said[:1].upper() + said[1:]
    return Fault(file, place, "schema", said)
