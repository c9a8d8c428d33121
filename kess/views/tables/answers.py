"""Every answer of a record as one flat row, checked against its receipts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kess import audit
from kess.markdown import Section
from kess.record import conversation
from kess.record.conversation import Conversation, Document, Participant
from kess.record.questions import posed
from kess.record.receipts import Attempt, Call
from kess.text import one_line
from kess.views import grounds
from kess.views.fates import Fate
from kess.views.standing import Standing
from kess.views.summaries import Summary

# How a turn's section marks an outcome other than `answered`.
_OUTCOMES = {"**Absent.**": "failed", "**Refused**": "refused", "**Answer**, truncated": "truncated"}
INPUT = ("input", "cache_read", "cache_write")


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
    state: str
    origin: str | None
    ruled: bool
    advice: str | None
    decision: str | None
    links: str


def rows(standing: Standing) -> Iterator[Row]:
    """Oldest first, with one conversation's text in memory at a time."""
    for summary in standing.summaries:
        yield from _rows_of(standing, summary)


def _rows_of(standing: Standing, summary: Summary) -> Iterator[Row]:
    folder, front = standing.folder, summary.front()
    fate = standing.fate(summary)
    links = links_of(standing, summary)
    sections = conversation.sections(folder, front)
    attempts = grounds.attempts_at(folder, standing.contents, front)
    question = posed(Document(front, sections)) or front.title
    seats = {participant.seat: participant for participant in front.participants}
    replies = audit.answers(front, sections, attempts)
    for section in sections:
        if not section.turn:
            continue
        seat = section.turn.rpartition("-")[0]
        speaker = seats.get(seat) or Participant(seat, section.heading, "", None, "")
        source, is_sound = replies.get(section.turn, (None, False))
        yield _row(front, question, speaker, section, attempts, source, is_sound, fate, links)


def links_of(standing: Standing, summary: Summary) -> str:
    return "; ".join(f"{link.relation} {link.conversation}" for link in standing.links(summary))


def _row(
    front: Conversation,
    question: str,
    speaker: Participant,
    section: Section,
    attempts: Sequence[Attempt],
    source: Call | None,
    is_sound: bool,
    fate: Fate,
    links: str,
) -> Row:
    """`source` is the call whose reply the section holds, and `is_sound` whether the two agree."""
    outcome = _outcome(section)
    if source:
        # The front matter names one model for each seat, which need not have served this turn.
        requested, served = source.requested, source.served
        text = source.words
    else:
        requested = speaker.requested
        served = None if outcome == "failed" else speaker.served
        text = "\n\n".join(_texts(section, "point"))
    framings = _texts(section, "quote")
    calls = _counted_calls(attempts, section.turn)
    number = section.turn.rpartition("-")[2]
    return Row(
        date=front.date,
        conversation=front.id,
        question=question,
        protocol=front.protocol,
        turn=section.turn,
        round=int(number) if number.isdecimal() and len(number) < 10 else 0,
        agent=speaker.name,
        model=served or requested,
        requested=requested,
        verified=bool(source and source.served and is_sound),
        outcome=outcome,
        framing=framings[0] if framings else "",
        text=text,
        input_tokens=tokens(calls, INPUT),
        output_tokens=tokens(calls, ("output",)),
        cost_usd=round(sum(call.cost_usd for call in calls), 6) if calls else None,
        position=front.position,
        corrected=bool(front.corrections),
        path=front.path,
        state=fate.state,
        origin=fate.origin,
        ruled=bool(fate.ruling),
        advice=fate.advice,
        decision=decision_in(fate),
        links=links,
    )


def decision_in(fate: Fate) -> str | None:
    ruled = f"A person ruled on it: “{one_line(fate.ruling.reason)}”" if fate.ruling else ""
    return f"{ruled} {fate.words}".strip() or None


def _texts(section: Section, kind: str) -> list[str]:
    return [block.text for block in section.blocks if block.kind == kind]


def _outcome(section: Section) -> str:
    notes = _texts(section, "prose")
    for mark, outcome in _OUTCOMES.items():
        if any(note.startswith(mark) for note in notes):
            return outcome
    return "answered"


def _counted_calls(attempts: Sequence[Attempt], turn: str) -> list[Call]:
    """A turn's calls, or none if one was killed or got no count from its server: its cost is only a worst case."""
    calls: list[Call] = []
    started = 0
    for attempt in attempts:
        calls += [call for call in attempt.calls if call.turn == turn]
        started += sum(reserve.turn == turn for reserve in attempt.reserves)
    if started > len(calls) or any(call.estimated for call in calls):
        return []
    return calls


def tokens(calls: Sequence[Call], kinds: Sequence[str]) -> int | None:
    counts = []
    for call in calls:
        if isinstance(call.usage, dict):
            counts += [call.usage.get(kind, 0) for kind in kinds]
    if counts and all(isinstance(count, int) for count in counts):
        return sum(counts)
    return None
