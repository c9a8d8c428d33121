"""What a deliberation is made of, as typed values: the plan, turns, points and the synthesis."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kess.config import Seat
from kess.record.agenda import Answer
from kess.record.shapes import build, known
from kess.text import stem

# The protocol of a plan in which the orchestrator looks for a question. No conversation comes of it.
LOOK = "look"
# The prompt and the turn in which the orchestrator chooses the decisions for a briefing.
BRIEFING = "briefing"
# These say nothing about the question, so they count against no thread.
PROVIDER_FAULTS = ("outage", "access")
# The ways in which a plan can be delivered to a forge.
PULL, COMMENT, DISCUSSION = "pr", "comment", "discussion"
# What an agent may hold against a synthesis: a mistake, a conflict with the briefing, a misreading of itself.
CHALLENGES = ("error", "conflict", "misreading")
PASS = "pass"

TurnOutcome = Literal["answered", "truncated", "refused", "failed"]


@dataclass(frozen=True)
class Recalled:
    """A decision or a fact in a briefing. `path` is its file, from the record's root."""

    path: str
    title: str
    text: str
    # The id by which models cite a decision, such as `D1`. A fact has none.
    label: str = ""


@dataclass(frozen=True)
class Attachment:
    """A file that every seat is given whole. `text` has its secrets masked, and `sha256` is of that text."""

    name: str
    sha256: str
    text: str
    # The id of the conversation that it was first attached to, if that is another.
    source: str = ""

    @classmethod
    def of(cls, name: str, text: str) -> "Attachment":
        return cls(name, hashlib.sha256(text.encode(errors="replace")).hexdigest(), text)


@dataclass(frozen=True)
class Excerpt:
    """One section of a standing document, as the seats read it."""

    # Its place among all the sections, from 1. Models cite it as `S1`.
    number: int
    heading: str
    level: int
    line: int
    text: str
    # In the document that is revised, the text as it stands, where masking has changed it.
    exact: str = ""


@dataclass(frozen=True)
class Kept:
    """A standing document in a briefing: as many of its `total` sections as fit. A new one has no `digest`."""

    path: str
    digest: str
    total: int
    sections: tuple[Excerpt, ...]


@dataclass(frozen=True)
class Graded:
    """How an agent's probabilities under one served model compare with the base rate: `better`, `level` or `worse`."""

    agent: str
    model: str
    grade: str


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
    research: bool = False
    recalled: tuple[Recalled, ...] = ()
    # The protocol's own settings, such as a round limit or a decision frame.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Whether the agents read the synthesis. With no `challengers` they only say whether it is fair to them.
    right_of_reply: bool = False
    challengers: tuple[str, ...] = ()
    # The conversation that this one replays, and its framings by the seat that gets each.
    replays: str | None = None
    framings: Mapping[str, str] = field(default_factory=dict)
    # Its turns are kept, and only the synthesis is asked for.
    synthesis_only: bool = False
    # The ticket that it answers, in the short form and as an address.
    ticket: str = ""
    ticket_url: str = ""
    # The ways in which it goes to a forge; the record's repository, then any others; a pull request's base branch.
    deliver: tuple[str, ...] = ()
    repositories: tuple[str, ...] = ()
    base: str = ""
    # With `recalled`, the briefing. A plan that has no `today` has no briefing.
    today: str = ""
    charter_text: str = ""
    attachments: tuple[Attachment, ...] = ()
    # What the briefing says that it leaves out, in a sentence or two.
    left_out: str = ""
    # The id of the conversation that this one follows up.
    after: str = ""
    # An experiment, which never becomes the position.
    aside: bool = False
    # The agents that were chosen for this question, as `id` or `id=MODEL`. Empty for the whole roster.
    seating: tuple[str, ...] = ()
    # The standing documents of the briefing, and the path of the one of them that is to be drafted anew.
    documents: tuple[Kept, ...] = ()
    revises: str = ""
    # The topics that the judge is shown, to file its decision under one of them or under a new one.
    topics: tuple[str, ...] = ()
    # What only the judge is told of the agents.
    track_record: tuple[Graded, ...] = ()

    @property
    def revised(self) -> Kept | None:
        for document in self.documents:
            if document.path == self.revises:
                return document
        return None

    @property
    def is_look(self) -> bool:
        return self.protocol == LOOK

    @property
    def may_be_work(self) -> bool:
        """Whether its thread could stay open as work. It does not where a ticket or a draft stays open instead."""
        return bool(self.thread) and not (self.ticket or self.revises)

    @property
    def files(self) -> bool:
        """Whether its judge names a topic. An experiment is no decision."""
        return bool(self.today) and not (self.orchestrator.brief or self.aside)

    @property
    def predicts(self) -> bool:
        """Whether its judge may make predictions. A second judge's day is past, and nothing follows an experiment."""
        return bool(self.today) and not (self.orchestrator.brief or self.synthesis_only or self.aside)

    @property
    def followed_up(self) -> Recalled | None:
        """What the briefing has of the conversation that this one follows up."""
        for item in self.recalled:
            if item.label and stem(item.path) == self.after:
                return item
        return None

    @property
    def seats(self) -> tuple[Seat, ...]:
        """The seats that may be called."""
        if self.synthesis_only:
            return (self.orchestrator,)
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
    # Plain sentences that the program has to say about this turn, such as that a `file:line` is false.
    remarks: tuple[str, ...] = ()

    @property
    def round(self) -> int:
        """From an id such as `maren-2`. Zero for a turn that is not speech."""
        last = self.id.rpartition("-")[2]
        return int(last) if last.isdecimal() else 0

    @property
    def spoke(self) -> bool:
        return self.outcome in ("answered", "truncated")


@dataclass(frozen=True)
class Framing:
    """`replaced` says why the agent's lens stands in for what the orchestrator wrote. A stored one has no turn."""

    text: str
    turn: Turn | None
    replaced: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    points: tuple[str, ...]
    # A tension is of `fact`, `value` or `uncertainty`; an agreement is for the `same` or `different` reasons.
    kind: str = ""


@dataclass(frozen=True)
class NextSteps:
    """What a synthesis suggests should follow it. `proposal` is the title of the `action`."""

    for_person: str = ""
    proposal: str = ""
    action: str = ""
    follow_ups: tuple[str, ...] = ()
    revisit_days: int = 0
    # The id of an open proposal that already says the same.
    repeats: str = ""
    # Whether the thread asks for something to be done. None where the judge did not say.
    work: bool | None = None


@dataclass(frozen=True)
class Change:
    """One section's text `before` and `after`. The first is empty for a new section, and the second for a deleted one."""

    heading: str
    line: int
    before: str
    after: str
    reason: str
    # The paths of the earlier decisions behind it, and the ids of the points.
    decisions: tuple[str, ...]
    points: tuple[str, ...]
    # For a new section, the heading of the one above it.
    follows: str = ""


@dataclass(frozen=True)
class Draft:
    """Changes in the order of the document. `base` is the digest of the text that they were made for, if any."""

    path: str
    base: str
    changes: tuple[Change, ...]
    # How many of the judge's changes could not be used.
    dropped: int = 0


@dataclass(frozen=True)
class Forecast:
    """One seat's probability in per cent, and the model that was served for it."""

    seat: str
    model: str
    probability: int


@dataclass(frozen=True)
class Prediction:
    """A statement that can be checked on the day `due`. The decision `needs` it to come out `yes` or `no`."""

    statement: str
    due: str
    check: str
    needs: str
    # The judge's, and then those of the agents who gave one.
    forecasts: tuple[Forecast, ...]


def anchor_of(number: int) -> str:
    """That of a conversation's prediction, from 1."""
    return f"prediction-{number}"


def _stored_forecast(stored: Mapping[str, Any]) -> Forecast:
    given = stored["probability"]
    # The schema takes 23.0 for an integer.
    probability = int(given) if isinstance(given, float) and given.is_integer() else given
    return build(Forecast, known(Forecast, stored), probability=probability)


def stored_predictions(stored: Iterable[Mapping[str, Any]]) -> tuple[Prediction, ...]:
    """From front matter or receipts. Raises KeyError or TypeError for what kess did not write."""
    found = []
    for item in stored:
        forecasts = tuple(map(_stored_forecast, item["forecasts"]))
        found.append(build(Prediction, known(Prediction, item), forecasts=forecasts))
    return tuple(found)


@dataclass(frozen=True)
class Challenge:
    """What one seat said of the synthesis, and what the judge answered.

    `kind` is one of CHALLENGES or PASS. It is empty if no reply could be had, and `text` then has the cause.
    """

    seat: str
    kind: str
    text: str = ""
    upheld: bool = False
    answer: str = ""

    @property
    def is_objection(self) -> bool:
        return self.kind in CHALLENGES and not self.upheld


@dataclass(frozen=True)
class Synthesis:
    """Only claims whose citations hold. `labels` maps each neutral label to the turn that it stood for."""

    position: Claim
    reasons: str = ""
    agreements: tuple[Claim, ...] = ()
    tensions: tuple[Claim, ...] = ()
    dissent: tuple[Claim, ...] = ()
    needs_human: bool = False
    dropped: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    # The next steps. Receipts store them under this name.
    sequel: NextSteps = field(default_factory=NextSteps)
    # What a protocol asked for besides: lists of claims, and single words or lines.
    claims: Mapping[str, tuple[Claim, ...]] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    # The paths of the briefed decisions that it replaces, changes in part, and builds on.
    supersedes: tuple[str, ...] = ()
    amends: tuple[str, ...] = ()
    relies_on: tuple[str, ...] = ()
    # The paths of the person's rulings that it would overturn. They stand until its proposal is accepted.
    overturns: tuple[str, ...] = ()
    # What will be done differently, and what would make the position wrong.
    changes: str = ""
    would_change: str = ""
    challenges: tuple[Challenge, ...] = ()
    # The version that was challenged, if the judge then amended it.
    first: "Synthesis | None" = None
    # None unless the plan revises a document. It has no changes if the judge found none to make.
    draft: Draft | None = None
    # The paths of the briefed documents that the position makes untrue.
    contradicts: tuple[str, ...] = ()
    # They are made with the first version, and no amendment changes them. `not_predicted` says why others are left out.
    predictions: tuple[Prediction, ...] = ()
    not_predicted: tuple[str, ...] = ()
    # The topic that the first version was filed under.
    topic: str = ""


@dataclass(frozen=True)
class Finding:
    """A section of a protocol's own, in plain text: sentences, a table under its first row, cited claims."""

    heading: str
    lines: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    claims: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class Reply:
    """An agent's word on the synthesis. `fair` is None where none could be had, and the turn says why."""

    turn: Turn
    fair: bool | None = None
    comment: str = ""


@dataclass(frozen=True)
class Minutes:
    """What a protocol returns.

    `judge` is the orchestrator's turn, with or without a usable synthesis, and None where nobody judges.
    `aides` are turns that get no section, such as ballots.
    """

    turns: tuple[Turn, ...]
    judge: Turn | None
    synthesis: Synthesis | None
    framings: Mapping[str, Framing] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    verdict: str | None = None
    aides: tuple[Turn, ...] = ()
    replies: tuple[Reply, ...] = ()
    # The address of the forge's discussion in which it was held.
    discussion: str | None = None
    # What its headings call a stage, as in `Vera, round 2`.
    stage: str = "round"

    @property
    def whole(self) -> bool:
        """Whether there is a synthesis with all of its draft, every turn was answered in full, and no aide failed."""
        if self.synthesis is None or any(turn.outcome == "failed" for turn in self.aides):
            return False
        if self.synthesis.draft and self.synthesis.draft.dropped:
            return False
        return all(turn.outcome == "answered" for turn in self.turns)
