"""One row for each point of each answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from kess.record import conversation
from kess.views.grounds import points_in
from kess.views.standing import Standing


@dataclass(frozen=True)
class Row:
    conversation: str
    point: str
    turn: str
    seat: str
    text: str


def rows(standing: Standing) -> Iterator[Row]:
    for summary in standing.summaries:
        front = summary.front()
        for point in points_in(conversation.sections(standing.folder, front)):
            yield Row(front.id, point.id, point.turn, point.seat, point.text)
