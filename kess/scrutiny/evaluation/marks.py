"""What each arm answered to each question, and the vote."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from kess.scrutiny.evaluation import grading
from kess.scrutiny.evaluation.rows import Row
from kess.text import one_line

MAJORITY = "majority"

# Which agents gave the same answer, as groups of their places. One that gave none is in no group.
Pattern = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Mark:
    """One arm on one question. With no `answer`, `cause` says why. `own` has a protocol's agents' answers."""

    answer: str | None
    cause: str = ""
    tokens: int = 0
    cost_usd: float = 0.0
    own: tuple[str | None, ...] = ()
    samples: int = 1
    # Whether a protocol went on without one of its seats.
    short_handed: bool = False
    # Pairs of a model that was asked for, and the other one that its server reported.
    substituted: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Arm:
    """`of` is an agent's model, or the protocol whose tokens a resampled arm was given."""

    name: str
    kind: Literal["agent", "majority", "protocol", "resampled", "learned"]
    marks: Sequence[Mark]
    of: str = ""

    def right(self, rows: Sequence[Row]) -> list[bool]:
        return [mark.answer == row.key.right for mark, row in zip(self.marks, rows, strict=True)]


def graded(text: str, row: Row) -> Mark:
    if answer := grading.answer_in(text, row.key):
        return Mark(answer)
    return Mark(None, f"No answer was found in “{one_line(text, 100)}”" if text.strip() else "It is empty.")


def vote(marks: Sequence[Mark], row: Row) -> Mark:
    """The commonest answer. A tie goes by a lot that is drawn from the question and the tied answers alone."""
    counts = Counter(mark.answer for mark in marks if mark.answer)

    def rank(answer: str) -> tuple[int, bytes]:
        return counts[answer], lot(row.question, answer)

    return Mark(
        max(counts, key=rank, default=None),
        "" if counts else "No voter gave an answer.",
        sum(mark.tokens for mark in marks),
        sum(mark.cost_usd for mark in marks),
        samples=len(marks),
        substituted=frozenset().union(*(mark.substituted for mark in marks)),
    )


def lot(question: str, answer: str) -> bytes:
    return hashlib.sha256(f"{grading.folded(question)}\n{answer}".encode(errors="replace")).digest()


def backers(answers: Sequence[str | None]) -> dict[str, tuple[int, ...]]:
    """For each answer, the places of the agents that gave it."""
    places: dict[str, tuple[int, ...]] = {}
    for place, answer in enumerate(answers):
        if answer:
            places[answer] = (*places.get(answer, ()), place)
    return places


def pattern(answers: Sequence[str | None]) -> Pattern:
    """The largest group comes first, and of equals the one with the earliest agent."""
    return tuple(sorted(backers(answers).values(), key=len, reverse=True))


def majority(agents: Sequence[Arm], rows: Sequence[Row]) -> Arm:
    votes = []
    for place, row in enumerate(rows):
        votes.append(vote([arm.marks[place] for arm in agents], row))
    return Arm(MAJORITY, "majority", votes)


def best(arms: Sequence[Arm], rows: Sequence[Row]) -> Arm:
    """The most accurate, and of equals the first."""
    return max(arms, key=lambda arm: sum(arm.right(rows)))


def agent_name(name: str, protocols: Collection[str] = ()) -> str:
    """The name of an agent's arm, which must not be that of another arm."""
    return f"{name} (agent)" if name == MAJORITY or name in protocols else name
