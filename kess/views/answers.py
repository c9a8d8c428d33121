"""Every answer of a record as one flat row, checked against its receipts."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kess import audit
from kess.errors import KessError
from kess.markdown import Section
from kess.record import conversation, receipts
from kess.record.conversation import Conversation, Document, Participant
from kess.record.folder import Folder
from kess.record.questions import posed
from kess.record.receipts import Attempt, Call
from kess.record.speech import spoken

# How a turn's section marks an outcome other than `answered`.
_OUTCOMES = {"**Absent.**": "failed", "**Refused**": "refused", "**Answer**, truncated": "truncated"}
_INPUT = ("input", "cache_read", "cache_write")

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Row:
    """One turn. `model` is the one that served it, or else the one claimed. None is unknown."""

    date: str
    conversation: str
    question: str
    protocol: str | None
    turn: str
    round: int
    agent: str
    model: str
    requested: str
    verified: bool
    outcome: str
    framing: str
    text: str
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    position: str | None
    corrected: bool
    path: str


def rows(folder: Folder) -> Iterator[Row]:
    """Oldest first, with one conversation's text in memory at a time."""
    files = defaultdict(list)
    for name in filter(None, map(receipts.NAME.fullmatch, folder.walk("conversations"))):
        files[name["id"]].append(name[0])
    fronts = conversation.newest_first(each.conversation for each in conversation.read_all(folder))
    for front in reversed(fronts):
        is_older = front.status == "unverifiable"
        sections = conversation.sections(folder, front)
        attempts = [] if is_older else list(_attempts(folder, files[front.id]))
        question = posed(Document(front, sections)) or front.title
        seats = {each.seat: each for each in front.participants}
        replies = audit.answers(front, sections, attempts)
        for section in (each for each in sections if each.turn):
            seat = section.turn.rpartition("-")[0]
            who = seats.get(seat) or Participant(seat, section.heading, "", None, "")
            yield _row(front, question, who, section, attempts, *replies.get(section.turn, (None, False)))


def _attempts(folder: Folder, names: Sequence[str]) -> Iterator[Attempt]:
    try:
        yield from receipts.read_all(folder, names)
    except KessError as error:
        log.warning("Not verified: %s", error)


def _row(
    front: Conversation,
    question: str,
    who: Participant,
    section: Section,
    attempts: Sequence[Attempt],
    given: Call | None,
    is_sound: bool,
) -> Row:
    """`given` is the call whose reply the section holds."""
    notes = [block.text for block in section.blocks if block.kind == "prose"]
    marked = (outcome for mark, outcome in _OUTCOMES.items() if any(note.startswith(mark) for note in notes))
    outcome = next(marked, "answered")
    points = [block.text for block in section.blocks if block.kind == "point"]
    calls = [call for attempt in attempts for call in attempt.calls if call.turn == section.turn]
    started = sum(reserve.turn == section.turn for attempt in attempts for reserve in attempt.reserves)
    # A call that was killed, or whose server gave no count, is on the books at its worst case.
    counted = bool(calls) and started <= len(calls) and not any(call.estimated for call in calls)
    number = section.turn.rpartition("-")[2]
    # The front matter names one model for each seat, which need not have served this turn.
    served = given.served if given else None if outcome == "failed" else who.served
    requested = given.requested if given else who.requested
    return Row(
        date=front.date,
        conversation=front.id,
        question=question,
        protocol=front.protocol,
        turn=section.turn,
        round=int(number) if number.isdecimal() and len(number) < 10 else 0,
        agent=who.name,
        model=served or requested,
        requested=requested,
        verified=bool(given and given.served and is_sound),
        outcome=outcome,
        framing=next((block.text for block in section.blocks if block.kind == "quote"), ""),
        text=spoken(given.reply or "") if given else "\n\n".join(points),
        input_tokens=_tokens(calls, _INPUT) if counted else None,
        output_tokens=_tokens(calls, ("output",)) if counted else None,
        cost_usd=round(sum(call.cost_usd for call in calls), 6) if counted else None,
        position=front.position,
        corrected=bool(front.corrections),
        path=front.path,
    )


def _tokens(calls: Sequence[Call], kinds: Sequence[str]) -> int | None:
    usages = [call.usage for call in calls if isinstance(call.usage, dict)]
    counts = [usage.get(kind, 0) for usage in usages for kind in kinds]
    return sum(counts) if counts and all(isinstance(count, int) for count in counts) else None
