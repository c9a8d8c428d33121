"""One row for each conversation: how it was held."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from kess.record import conversation
from kess.record.conversation import Document
from kess.record.questions import posed
from kess.text import stem
from kess.views.standing import Standing


@dataclass(frozen=True)
class Row:
    conversation: str
    date: str
    path: str
    question: str
    question_id: str
    protocol: str | None
    status: str
    origin: str | None
    judge_model: str | None
    seats: int
    dissents: int
    tensions: int
    objections: int
    replays: str | None
    after: str | None
    synthesis_only: bool
    aside: bool
    charter: str | None
    corrected: bool
    cost_usd: float | None


def rows(standing: Standing) -> Iterator[Row]:
    present = {stem(summary.path) for summary in standing.summaries}
    for summary in standing.summaries:
        front = summary.front()
        sections = conversation.sections(standing.folder, front)
        kinds = Counter(disagreement.anchor.partition("-")[0] for disagreement in summary.disagreements())
        judge = front.orchestrator
        yield Row(
            conversation=front.id,
            date=front.date,
            path=front.path,
            question=posed(Document(front, sections)) or front.title,
            question_id=f"q-{summary.question}",
            protocol=front.protocol,
            status=front.status,
            origin=standing.origin(summary) or None,
            judge_model=(judge.served or judge.requested or None) if judge else None,
            seats=len(front.participants),
            dissents=kinds["dissent"],
            tensions=kinds["tension"],
            objections=kinds["objection"],
            replays=front.replays if front.replays in present else None,
            after=front.after if front.after in present else None,
            synthesis_only=front.synthesis_only,
            aside=front.aside,
            charter=front.charter,
            corrected=bool(front.corrections),
            cost_usd=None if front.status == "unverifiable" else front.cost_usd,
        )
