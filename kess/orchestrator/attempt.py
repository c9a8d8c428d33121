"""One attempt at one plan: run its protocol, and leave on disk how it ended."""

from collections.abc import Sequence
from dataclasses import asdict

from kess.deliberation import protocols
from kess.deliberation.calls import Caller
from kess.deliberation.table import PROVIDER_FAULTS, Halt, Table
from kess.record import conversation, dates
from kess.record.folder import Folder
from kess.record.layout import lay_out
from kess.record.receipts import Attempt, Result

MAX_FAILURES = 3


async def attempt(folder: Folder, charter: str, caller: Caller) -> Result:
    journal = caller.journal
    plan = journal.attempt.plan
    try:
        minutes = await protocols.named(plan.protocol).run(Table(plan, charter, caller))
    except Halt as halt:
        over = halt.fault == "budget"
        last_straw = _counts(halt.fault) and failures(journal.earlier) + 1 >= MAX_FAILURES
        result = Result(
            "over-budget" if over else "failed",
            dates.stamp(dates.now()),
            str(halt),
            halt.fault,
            halt.redo,
            last_straw,
        )
        # Otherwise a record at its cap would gain a commit at every tick.
        if journal.started or not over:
            journal.end(result)
        return result
    synthesis = asdict(minutes.synthesis) if minutes.synthesis else None
    causes = [
        f"{turn.seat.name}: {turn.cause or 'Cut off at the token limit.'}"
        for turn in (*minutes.turns, minutes.judge)
        if turn.outcome != "answered"
    ]
    result = Result(
        "recorded" if minutes.whole else "partial",
        dates.stamp(dates.now()),
        None if minutes.whole else " ".join(causes),
        synthesis=synthesis,
    )
    document = lay_out(plan, minutes, (*journal.earlier, journal.attempt), result.time)
    journal.end(result)
    folder.write(document.conversation.path, conversation.write(document))
    return result


def failures(attempts: Sequence[Attempt]) -> int:
    """Failures that were the question's doing, since a person last put it back."""
    count = 0
    for result in (each.result for each in attempts if each.result):
        count = 0 if result.set_aside else count + _counts(result.fault)
    return count


def _counts(fault: str | None) -> bool:
    return fault not in (None, "budget", *PROVIDER_FAULTS)
