"""One attempt at one plan: run it at the table, and leave on disk how it ended."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from kess import dates
from kess.deliberation import protocols, reply
from kess.deliberation.calls import Caller
from kess.deliberation.discussion import Discussion
from kess.deliberation.look import look
from kess.deliberation.prompts import Prompts
from kess.deliberation.table import Halt, Table
from kess.orchestrator.briefing import replaying
from kess.orchestrator.next_steps import everything_asked, without_repeat
from kess.record import conversation
from kess.record.agenda import Agenda
from kess.record.folder import Folder
from kess.record.layout import lay_out
from kess.record.minutes import DISCUSSION, PROVIDER_FAULTS
from kess.record.receipts import Attempt, Journal, Result

MAX_FAILURES = 3


async def attempt(
    folder: Folder, charter: str, caller: Caller, prompts: Prompts, discussion: Discussion | None = None
) -> Result:
    journal = caller.journal
    plan = journal.attempt.plan
    kept = replaying.kept(folder, plan.replays) if plan.synthesis_only and plan.replays else {}
    table = Table(plan, charter, caller, prompts, kept, discussion)
    try:
        return await (_look if table.plan.is_look else _deliberate)(folder, table, journal)
    except Halt as halt:
        result = await _failure(table, journal, halt)
    if _is_news(journal, result):
        journal.end(result)
    else:
        journal.discard()
    return result


async def _deliberate(folder: Folder, table: Table, journal: Journal) -> Result:
    minutes = await protocols.named(table.plan.protocol).run(table)
    minutes = without_repeat(folder, table.plan.record, await reply.hear(table, minutes))
    minutes = replace(minutes, discussion=table.discussion.url if table.discussion else None)
    # By id, since a turn that gave no scores also stands in for them.
    every = {turn.id: turn for turn in (*minutes.turns, *minutes.aides, minutes.judge) if turn}
    flawed = (turn for turn in every.values() if turn.outcome != "answered")
    causes = " ".join(f"{turn.seat.name}: {turn.cause or 'Cut off at the token limit.'}" for turn in flawed)
    result = Result(
        outcome="recorded" if minutes.whole else "partial",
        time=dates.stamp(dates.now()),
        error=None if minutes.whole else causes,
        synthesis=asdict(minutes.synthesis) if minutes.synthesis else None,
    )
    original = conversation.find(folder, table.plan.replays) if table.plan.replays else ""
    document = lay_out(table.plan, minutes, (*journal.earlier, journal.attempt), result.time, original)
    journal.end(result)
    folder.write(document.conversation.path, conversation.write(document))
    return result


async def _look(folder: Folder, table: Table, journal: Journal) -> Result:
    found = await look(table, everything_asked(folder, Agenda.read(folder)))
    outcome = "raised" if found.question else "declined"
    journal.end(
        result := Result(outcome, dates.stamp(dates.now()), raised=found.question, reason=found.reason)
    )
    return result


async def _failure(table: Table, journal: Journal, halt: Halt) -> Result:
    fault, error, redo = halt.fault, str(halt), halt.redo
    # After a new reply, this is another failure than the last one.
    stuck = _last_fault(journal) in ("outage", "request") and not _got_a_reply(journal)
    # A question that crashes a server looks like an outage, and would hold up the agenda for ever.
    if fault == "outage" and stuck:
        turns = [f"{seat.id}-roll-call" for seat in halt.down]
        redo += tuple(turns)
        with suppress(Halt):
            asks = (
                table.ask(seat, "roll-call", turn=turn) for seat, turn in zip(halt.down, turns, strict=True)
            )
            if not any(turn.fault for turn in await table.together(asks)):
                fault, error = "request", f"{error} The same models answer other prompts."
    # A look has no thread to set aside, and the next one is shown the same record.
    if table.plan.is_look and _counts(fault):
        return Result("declined", dates.stamp(dates.now()), reason=error)
    last_straw = _counts(fault) and _failures(journal.earlier) + 1 >= MAX_FAILURES
    outcome = "over-budget" if fault == "budget" else "failed"
    return Result(outcome, dates.stamp(dates.now()), error, fault, redo, last_straw)


def _is_news(journal: Journal, result: Result) -> bool:
    """Otherwise a record at its cap, or with a provider down, would gain a commit at every tick."""
    # A discussion that was opened must be found again.
    opened = DISCUSSION in journal.attempt.plan.deliver and not journal.earlier
    if opened or journal.attempt.cost_usd or _got_a_reply(journal):
        return True
    return result.fault != "budget" and not (
        result.fault in PROVIDER_FAULTS and result.fault == _last_fault(journal)
    )


def _got_a_reply(journal: Journal) -> bool:
    return any(call.reply is not None for call in journal.attempt.calls)


def _last_fault(journal: Journal) -> str | None:
    return next((each.result.fault for each in reversed(journal.earlier) if each.result), None)


def _failures(attempts: Sequence[Attempt]) -> int:
    """Failures that were the question's doing, since a person last put it back."""
    count = 0
    for result in (each.result for each in attempts if each.result):
        count = 0 if result.set_aside else count + _counts(result.fault)
    return count


def _counts(fault: str | None) -> bool:
    return fault not in (None, "budget", *PROVIDER_FAULTS)
