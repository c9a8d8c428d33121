"""One row for each conversation that has a position: what has become of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from kess.text import stem
from kess.views.standing import Standing
from kess.views.tables.answers import decision_in, links_of


@dataclass(frozen=True)
class Row:
    conversation: str
    date: str
    position: str
    verdict: str | None
    needs_human: bool
    state: str
    origin: str | None
    ruled: bool
    advice: str | None
    proposal: str | None
    proposal_status: str | None
    decision: str | None
    superseded_by: str | None
    links: str
    unresolved: int
    labelled: bool


def rows(standing: Standing) -> Iterator[Row]:
    for summary in standing.summaries:
        if not summary.decided:
            continue
        front, fate = summary.front(), standing.fate(summary)
        proposal, later = standing.proposal_of(summary), standing.later.get(summary.path)
        yield Row(
            conversation=front.id,
            date=front.date,
            position=front.position or "",
            verdict=front.verdict,
            needs_human=front.needs_human,
            state=fate.state,
            origin=fate.origin,
            ruled=bool(fate.ruling),
            advice=fate.advice,
            proposal=proposal.id if proposal else None,
            proposal_status=proposal.status if proposal else None,
            decision=decision_in(fate),
            superseded_by=stem(later.path) if later else None,
            links=links_of(standing, summary),
            unresolved=standing.disputes(summary),
            labelled=fate.labelled,
        )
