"""People who follow a deliberation and join in. What they say is a turn, and is journalled as one."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from kess.config import Seat
from kess.deliberation import replies
from kess.record.journal import Journal
from kess.record.minutes import Turn
from kess.record.receipts import Call
from kess.record.speech import spoken
from kess.text import one_line, printable, slug

STEP = "person"
# What people add reaches every later prompt, and a speaker's label is one letter.
MAX_CHARS, MAX_SPEAKERS = 8000, 26
# A person has no reasoning trace, so what would open or close one is broken up and stays in their words.
_TRACE_TAG = re.compile("<(?=/?(?:think|thought))", re.IGNORECASE)


@dataclass(frozen=True)
class Remark:
    id: str
    author: str
    text: str
    url: str


class Discussion(Protocol):
    url: str

    async def announce(self, turns: Sequence[Turn]) -> None:
        """Show these turns to those who follow. One that was shown before is not shown again."""

    async def listen(self, heard: Collection[str]) -> list[Remark]:
        """What people have said, but for the remarks with these ids."""


async def hear(discussion: Discussion | None, journal: Journal, number: int) -> list[Turn]:
    """People's turns after this round. Once a later round has been asked for, they are the stored ones."""
    calls = [call for attempt in (*journal.earlier, journal.attempt) for call in attempt.calls]
    said = [call for call in calls if call.step == STEP]
    these = {call.turn: call for call in said if call.turn.endswith(f"-{number}")}
    went_on = any(call.turn.endswith(f"-{number + 1}") and call.reply is not None for call in calls)
    if discussion and not (these or went_on):
        remarks = await discussion.listen({name for call in said for name in call.request.get("remarks", ())})
        room = MAX_SPEAKERS - len(journal.attempt.plan.agents)
        seats = {call.seat for call in said}
        these = {call.turn: call for call in _journalled(journal, remarks, number, seats, room)}
    return list(map(as_turn, these.values()))


def as_turn(call: Call) -> Turn:
    seat = Seat(call.seat, call.requested.partition("/")[2], call.requested)
    return Turn(call.turn, seat, "answered", call.reply or "", call.points, remarks=("A person wrote this.",))


def _journalled(
    journal: Journal, remarks: Sequence[Remark], number: int, seats: set[str], room: int
) -> Iterator[Call]:
    """All that one person said since the last round is one turn."""
    for author in dict.fromkeys(remark.author for remark in remarks):
        seat = f"person-{slug(author)}"
        own = [remark for remark in remarks if remark.author == author]
        if len(seats | {seat}) > room:
            continue
        seats.add(seat)
        written = printable("\n\n".join(remark.text.strip() for remark in own))
        text = spoken(_TRACE_TAG.sub("<\u200b", written))
        if len(text) > MAX_CHARS:
            text = f"{text[:MAX_CHARS]}\n\n[Cut: {len(text) - MAX_CHARS:,} more characters.]"
        request = {"system": "", "messages": [], "max_tokens": 0, "schema": None, "effort": None}
        request |= {"remarks": {remark.id: remark.url for remark in own}}
        turn = f"{seat}-{number}"
        reserve = journal.reserve(turn, 0.0)
        call = Call(
            reserve.number,
            turn,
            STEP,
            seat,
            (),
            f"person/{one_line(author, 80)}",
            request,
            reserve.time,
            reply=text,
            stop="end",
            points=replies.split_points(turn, text),
        )
        journal.settle(call)
        yield call
