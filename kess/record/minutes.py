"""What a deliberation is made of, as typed values: the plan, turns, points and the synthesis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kess.config import Seat
from kess.record.agenda import Answer

# The protocol of a plan in which the orchestrator looks for a question. No conversation comes of it.
LOOK = "look"
# These say nothing about the question, so they count against no thread.
PROVIDER_FAULTS = ("outage", "access")

TurnOutcome = Literal["answered", "truncated", "refused", "failed"]


@dataclass(frozen=True)
class Plan:
    """Everything that one attempt at a conversation was asked to do."""

    conversation: str
    question: str
    notes: str
    thread: str | None
    protocol: str
    orchestrator: Seat
    agents: tuple[Seat, ...]
    seed: int
    record: str
    charter: str | None
    why: str
    local: bool = False
    sources: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()

    @property
    def is_look(self) -> bool:
        return self.protocol == LOOK

    @property
    def seats(self) -> tuple[Seat, ...]:
        return (self.orchestrator, *self.agents)


@dataclass(frozen=True)
class Point:
    id: str
    text: str


@dataclass(frozen=True)
class Turn:
    """What one seat said when asked once, without its reasoning trace."""

    id: str
    seat: Seat
    outcome: TurnOutcome
    text: str = ""
    points: tuple[Point, ...] = ()
    served: str | None = None
    substituted: bool = False
    cause: str = ""
    # Set when no reply came: the kind of CallError.
    fault: str | None = None
    # The reply as JSON, when a schema was given and the reply fits it.
    data: Mapping[str, Any] | None = None

    @property
    def spoke(self) -> bool:
        return self.outcome in ("answered", "truncated")


@dataclass(frozen=True)
class Framing:
    """`replaced` says why the agent's lens stands in for what the orchestrator wrote."""

    text: str
    turn: Turn
    replaced: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    points: tuple[str, ...]
    # A tension is of `fact`, `value` or `uncertainty`; an agreement is for the `same` or `different` reasons.
    kind: str = ""


@dataclass(frozen=True)
class Sequel:
    """What a synthesis suggests should follow it. `proposal` is the title of the `action`."""

    for_person: str = ""
    proposal: str = ""
    action: str = ""
    follow_ups: tuple[str, ...] = ()
    revisit_days: int = 0
    # The id of an open proposal that already says the same.
    repeats: str = ""


@dataclass(frozen=True)
class Synthesis:
    """Only claims whose citations hold. `labels` maps each neutral label to the turn that wore it."""

    position: Claim
    reasons: str
    agreements: tuple[Claim, ...]
    tensions: tuple[Claim, ...]
    dissent: tuple[Claim, ...]
    needs_human: bool
    dropped: int
    labels: Mapping[str, str]
    sequel: Sequel


@dataclass(frozen=True)
class Minutes:
    """What a protocol returns. `judge` is the orchestrator's turn, with or without a usable synthesis."""

    turns: tuple[Turn, ...]
    judge: Turn
    synthesis: Synthesis | None
    framings: Mapping[str, Framing] = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        return self.synthesis is not None and all(turn.outcome == "answered" for turn in self.turns)
