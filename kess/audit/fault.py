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
    """A reader's complaint, which may open with the file, and then with a line or a key."""
    said = str(error)
    if found := re.match(rf"{re.escape(file)}(?:, (line \d+): |: (?:([\w.\[\]]+): )?)", said):
        place, said = found[1] or found[2] or place, said[found.end() :]
        said = said[:1].upper() + said[1:]
    return Fault(file, place, "schema", said)
