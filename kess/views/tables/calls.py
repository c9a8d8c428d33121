"""One row for each call to a model. It has no prompt, reply or error, any of which may quote an attachment."""

import logging
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from kess.audit import replies
from kess.audit.account import PERSON
from kess.errors import KessError
from kess.record import conversation, receipts
from kess.record.receipts import Attempt, Call, Reserve
from kess.record.tombstone import RETRACTED
from kess.text import stem
from kess.views import summaries
from kess.views.standing import Standing
from kess.views.tables.answers import INPUT, tokens

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Row:
    """The defaults are those of a call that began, and of which nothing more is known."""

    run: str
    call: int
    time: str
    conversation: str | None
    protocol: str
    turn: str | None
    seat: str | None = None
    step: str | None = None
    requested: str | None = None
    model: str | None = None
    outcome: str = "unknown"
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float = 0.0
    estimated: bool = True
    seconds: float | None = None
    copied: bool = False


def rows(standing: Standing) -> Iterator[Row]:
    """Those of the conversations, oldest first, and then those of which no conversation came."""
    others = set(standing.contents.receipts)
    for summary in standing.contents.conversations:
        name = stem(summary.path)
        if name not in others or summary.status == "unverifiable":
            continue
        others.remove(name)
        if summary.status == RETRACTED:
            continue
        turns = {section.turn for section in conversation.sections(standing.folder, summary.front())} - {""}
        for attempt in _attempts(standing, name):
            # Its pull request was merged after all, so the same charges are in another file.
            if not attempt.is_rejection:
                yield from _rows_of(attempt, name, turns)
    for name in sorted(others):
        for attempt in _attempts(standing, name):
            yield from _rows_of(attempt, None, ())


def _attempts(standing: Standing, plan: str) -> Iterator[Attempt]:
    for name in summaries.receipts_of(standing.contents, plan):
        try:
            attempt = receipts.read(standing.folder, name)
        except KessError as error:
            log.warning("Skipped: %s", error)
            continue
        if attempt and not (attempt.result and attempt.result.outcome == RETRACTED):
            yield attempt


def _rows_of(attempt: Attempt, name: str | None, turns: Container[str]) -> Iterator[Row]:
    lines: list[Reserve | Call] = [*attempt.reserves, *attempt.calls]
    # A call takes the place of the reserve that has its number.
    for number, line in sorted({line.number: line for line in lines}.items()):
        turn = line.turn if line.turn in turns else None
        begun = Row(attempt.run, number, line.time, name, attempt.plan.protocol, turn, cost_usd=line.cost_usd)
        if isinstance(line, Reserve):
            yield begun
        elif line.step != PERSON:
            yield _ended(begun, line)


def _ended(begun: Row, call: Call) -> Row:
    return replace(
        begun,
        seat=call.seat,
        step=call.step,
        requested=call.requested,
        model=call.served or call.requested,
        outcome="continued" if call.leads_on else replies.outcome(call),
        input_tokens=tokens([call], INPUT),
        cached_tokens=tokens([call], ("cache_read",)),
        output_tokens=tokens([call], ("output",)),
        estimated=call.estimated or bool(call.reply is None and call.cost_usd),
        seconds=call.seconds,
        copied=bool(call.kept_from),
    )
