"""One row for each claim of a synthesis and each point that it cites, so that no cell holds a list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kess import audit
from kess.markdown import Section
from kess.record import conversation
from kess.record.minutes import Claim
from kess.views import grounds
from kess.views.standing import Standing
from kess.views.summaries import Summary


@dataclass(frozen=True)
class Row:
    conversation: str
    claim: str
    kind: str
    type: str | None
    text: str
    resolved: bool | None = None
    point: str | None = None
    turn: str | None = None
    seat: str | None = None


# A claim's row without its source, the points that it cites, and the seats that are party to it.
_Cited = tuple[Row, Sequence[str], Sequence[str]]


def rows(standing: Standing) -> Iterator[Row]:
    for summary in standing.summaries:
        sections = conversation.sections(standing.folder, summary.front())
        points = {point.id: point for point in grounds.points_in(sections)}
        turns = grounds.last_turns(sections)
        for row, cited, seats in (*_upheld(standing, summary, sections), *_disputed(standing, summary)):
            sources = [points[point] for point in dict.fromkeys(cited) if point in points]
            by_point = [replace(row, point=point.id, turn=point.turn, seat=point.seat) for point in sources]
            by_seat = [replace(row, turn=turns[seat], seat=seat) for seat in seats if seat in turns]
            yield from by_point or by_seat or [row]


def _upheld(standing: Standing, summary: Summary, sections: Sequence[Section]) -> Iterator[_Cited]:
    """The position, the agreements and a protocol's own claims, whose citations only the receipts hold as data."""
    front = conversation.as_written(summary.front())
    stored = audit.claims(front, sections, grounds.attempts_at(standing.folder, standing.contents, front))
    position = stored.pop("position", [Claim("", ())])[0]
    if front.position:
        yield Row(front.id, "position", "position", None, front.position), position.points, ()
    for kind, claims in stored.items():
        for number, claim in enumerate(claims, 1):
            yield Row(front.id, f"{kind}-{number}", kind, claim.kind or None, claim.text), claim.points, ()


def _disputed(standing: Standing, summary: Summary) -> Iterator[_Cited]:
    for disagreement in standing.recorded(summary):
        kind = disagreement.anchor.partition("-")[0]
        row = Row(
            conversation=disagreement.conversation,
            claim=disagreement.anchor,
            kind=kind,
            type=disagreement.type if kind == "tension" else None,
            text=disagreement.claim,
            resolved=bool(disagreement.resolved),
        )
        yield row, [quote.point for quote in disagreement.quotes], disagreement.seats
