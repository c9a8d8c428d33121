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
    kind: Literal["agent", "majority", "protocol", "resampled"]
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
    question = grading.folded(row.question)

    def rank(answer: str) -> tuple[int, bytes]:
        return counts[answer], hashlib.sha256(f"{question}\n{answer}".encode(errors="replace")).digest()

    return Mark(
        max(counts, key=rank, default=None),
        "" if counts else "No voter gave an answer.",
        sum(mark.tokens for mark in marks),
        sum(mark.cost_usd for mark in marks),
        samples=len(marks),
        substituted=frozenset().union(*(mark.substituted for mark in marks)),
    )


def majority(agents: Sequence[Arm], rows: Sequence[Row]) -> Arm:
    votes = []
    for place, row in enumerate(rows):
        votes.append(vote([arm.marks[place] for arm in agents], row))
    return Arm(MAJORITY, "majority", votes)


def best(agents: Sequence[Arm], rows: Sequence[Row]) -> Arm:
    """The most accurate agent, and of equals the first."""
    return max(agents, key=lambda arm: sum(arm.right(rows)))


def agent_name(name: str, protocols: Collection[str] = ()) -> str:
    """The name of an agent's arm, which must not be that of another arm."""
    return f"{name} (agent)" if name == MAJORITY or name in protocols else name
