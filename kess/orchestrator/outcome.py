"""What a run tells its caller, while it works and when it ends."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from kess.errors import KessError
from kess.orchestrator.health import Health, blocked
from kess.text import sentence

Name = Literal[
    "recorded", "idle", "paused", "busy", "failed", "invalid", "partial", "over-budget", "undelivered"
]

# What the caps mean for a run. It `may-finish` if each call fits, but not all of them at their worst.
Outlook = Literal["finishes", "may-finish", "cannot-finish", "cannot-start"]

_EXIT_CODES = {"failed": 1, "invalid": 2, "partial": 3, "over-budget": 4, "undelivered": 5}


@dataclass(frozen=True)
class PlannedCall:
    step: str
    seat: str
    model: str
    max_usd: float
    # What the caps must have left for it to start, however little is said before it.
    needs_usd: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """A dry run. `max_usd` has every call reach its token limit, and leaves out retries and repairs."""

    question: str
    thread: str | None
    protocol: str
    calls: tuple[PlannedCall, ...]
    max_usd: float
    allowed_usd: float
    outlook: Outlook = "may-finish"


@dataclass(frozen=True)
class Outcome:
    """`path` is from the record's root, and `cost_usd` is what this run spent."""

    outcome: Name
    conversation: str | None = None
    path: str | None = None
    commit: str | None = None
    url: str | None = None
    cost_usd: float = 0.0
    error: str | None = None
    why: str | None = None
    position: str | None = None
    plan: Estimate | None = None
    # The part of `cost_usd` that stands for failed calls, which may or may not have been billed.
    unsure_usd: float = 0.0
    # Set by a tick, and not by `ask`.
    health: Health | None = None

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.outcome, 0)


_NOTHING_DUE = "nothing is due"
IDLE = Outcome("idle", why=_NOTHING_DUE)
BUSY = Outcome("busy", why="another run holds this record, so nothing was asked")


def found_nothing_due(outcome: Outcome) -> bool:
    return outcome.outcome == "idle" and (outcome.why or "").startswith(_NOTHING_DUE)


def stopped(error: KessError | OSError, cost_usd: float = 0.0, why: str | None = None) -> Outcome:
    """The outcome of a fault that came after a call was made, and so may have left replies uncommitted."""
    cause = str(error) if isinstance(error, KessError) else f"Cannot write to the record: {error.strerror}"
    advice = "The replies so far are on disk, and the next `kess run` goes on from them."
    return Outcome("failed", cost_usd=cost_usd, error=f"{sentence(cause)} {advice}", why=why)


def undelivered(outcome: Outcome, cause: str) -> Outcome:
    error = f"{outcome.error} {cause}" if outcome.error else cause
    return replace(outcome, outcome="undelivered", error=error, health=blocked("delivery", cause))


@dataclass(frozen=True)
class Progress:
    """A turn has changed state, or has more words. `done` is true once it will not change again."""

    conversation: str
    turn: str
    seat: str
    model: str
    step: str
    state: str
    done: bool
    # All the readable text of the turn so far. It starts again when a call is retried or repaired.
    words: str = ""


Listener = Callable[[Progress], None]
