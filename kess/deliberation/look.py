"""A look: the orchestrator searches the charter and the record for a question worth raising, or declines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kess.deliberation import forms, likeness
from kess.deliberation.table import Shape, Table, require_reached
from kess.text import one_line

# However large the record, a prompt holds this many earlier questions at most.
RECENT, RECENT_IF_BRIEF, NEAREST = 60, 8, 10
QUESTION_CHARS = range(15, 400)


@dataclass(frozen=True)
class Earlier:
    """A question of the record, and what came of it."""

    question: str
    result: str


@dataclass(frozen=True)
class Found:
    """With no `question`, the look was declined, and `reason` says why."""

    reason: str
    question: str = ""


@dataclass(frozen=True)
class Decided:
    """A decision in force, and the paths of the documents that have not been revised since."""

    id: str
    title: str
    text: str
    unseen_by: tuple[str, ...]


@dataclass(frozen=True)
class Review:
    """The text of each standing document by its path, and the decisions that may contradict one."""

    documents: Mapping[str, str]
    decisions: Sequence[Decided]


@dataclass(frozen=True)
class Outdated:
    path: str
    by: Decided
    reason: str


async def outdated(table: Table, review: Review) -> Outdated | None:
    """The document that a decision contradicts worst, if any."""
    decisions = {f"D{number}": decided for number, decided in enumerate(review.decisions, 1)}
    turn = await table.ask(
        table.plan.orchestrator,
        "outdated",
        turn="outdated",
        shape=_shape(forms.outdated(list(review.documents), list(decisions))),
        documents=list(review.documents.values()),
        decisions="\n".join(f"[{label}] {decided.text}" for label, decided in decisions.items()),
    )
    require_reached([turn], "compare the documents with the decisions")
    decided = decisions.get(turn.data["decision"]) if turn.data else None
    if not (turn.data and decided and turn.data["document"] in decided.unseen_by):
        return None
    return Outdated(turn.data["document"], decided, one_line(turn.data["reason"], 1000))


async def look(table: Table, record: Sequence[Earlier]) -> Found:
    """`record` is every question ever asked, dropped ones too, newest first."""
    seat = table.plan.orchestrator
    recent = _listed(record[: RECENT_IF_BRIEF if seat.brief else RECENT])
    turn = await table.ask(
        seat, "look", turn="look", shape=_shape(forms.look()), charter=table.charter, earlier=recent
    )
    require_reached([turn], "look for a question")
    if turn.data is None:
        return Found(f"Its reply could not be used. {turn.cause}")
    question, reason = one_line(turn.data["question"]), one_line(turn.data["reason"], 1000)
    if turn.data["decision"] == "decline":
        return Found(reason)
    if len(question) not in QUESTION_CHARS:
        return Found("What it wrote was too short or too long for a question.")
    if repeat := likeness.asked_before(question, (earlier.question for earlier in record)):
        return Found(f'"{question}" was asked before, as "{one_line(repeat, 200)}"')

    # Shared words miss a paraphrase, and an author is a poor judge in the context that it wrote in.
    nearest = sorted(record, key=lambda earlier: -likeness.overlap(question, earlier.question))[:NEAREST]
    values: dict[str, Any] = {"candidate": question, "earlier": _listed(nearest)}
    vetting = await table.ask(
        seat, "vetting", turn="vetting", sees=[turn], shape=_shape(forms.vetting()), **values
    )
    require_reached([vetting], "check its question")
    if vetting.data is None:
        return Found(f'"{question}" could not be checked. {vetting.cause}')
    if (verdict := vetting.data["verdict"]) != forms.WORTH_ASKING:
        return Found(f'"{question}" was judged {verdict}.')
    # The reason becomes the thread's notes, where a second question would mislead the agents.
    return Found("" if reason.endswith("?") else reason, question)


def _shape(schema: Mapping[str, Any]) -> Shape:
    return Shape(schema, schema)


def _listed(record: Sequence[Earlier]) -> str:
    return "\n".join(
        f"- {one_line(earlier.question, 200)} ({one_line(earlier.result, 200)})" for earlier in record
    )
