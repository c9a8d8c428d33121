"""Step 4: one attempt at one plan. Run its protocol at the table, and leave on disk how it ended."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

from kess import dates
from kess.deliberation import protocols, reply, roll_call
from kess.deliberation.calls import Caller
from kess.deliberation.look import look, outdated
from kess.deliberation.table import Halt, Table
from kess.orchestrator import next_steps, revising
from kess.orchestrator.briefing import choosing, replaying
from kess.orchestrator.calling.budget import TooDear
from kess.orchestrator.calling.run import Run
from kess.orchestrator.health import HEALTHY, Health, blocked
from kess.orchestrator.plans import Planned
from kess.orchestrator.situation import Situation
from kess.orchestrator.steps import parking
from kess.record import conversation
from kess.record.agenda import Agenda
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.layout import lay_out
from kess.record.minutes import DISCUSSION, PROVIDER_FAULTS, Minutes
from kess.record.receipts import Attempt, Result
from kess.text import counted, one_line
from kess.views.standing import Standing

MAX_FAILURES = 3

log = logging.getLogger("kess")


def open_journal(run: Run, planned: Planned) -> Journal:
    """The receipts of a new attempt, which know the replies of earlier ones. Nothing is written yet."""
    plan, earlier = planned.plan, planned.work.earlier
    if plan.is_look:
        log.info("Looking for a question.")
    else:
        log.info("Deliberating on: %s", one_line(plan.question, 200))
    if earlier:
        log.info("Resuming: stored replies are not asked for again.")
    return Journal.going_on(run.clone.folder, plan, earlier)


async def deliberate(run: Run, planned: Planned, journal: Journal) -> Result:
    """Models that fail give a result that says so. Raises KessError or OSError if the record cannot be written."""
    folder, plan = run.clone.folder, planned.plan
    table = _set_table(run, planned, journal)
    try:
        if planned.work.outage and run.budget.unsure_usd:
            await roll_call.require_back(table, journal)
        if plan.is_look:
            return await _look(run.clone.situation(), table, journal)
        if planned.choice:
            await choosing.choose(table, journal, planned.choice)
        # Its opening post gives the briefing's decisions, so it waits for the choice.
        if planned.open_discussion:
            table.discussion = await asyncio.to_thread(planned.open_discussion, journal)
        minutes = await protocols.named(plan.protocol).run(table)
        minutes = replace(minutes, aides=(*minutes.aides, *table.aides))
        minutes = await reply.hear(table, minutes)
        minutes = next_steps.settle(Standing(folder, run.clone.config), plan, minutes)
        return _write_conversation(folder, table, journal, minutes)
    except Halt as halt:
        result = await _failure(run, planned, table, journal, halt)
    if _is_news(journal, result):
        journal.end(result)
    else:
        journal.discard()
    if result.fault in PROVIDER_FAULTS:
        folder.mark_tried(dates.now())
    return result


def ends_the_run(result: Result) -> bool:
    """Whether any further work would fail in the same way."""
    return result.fault in ("budget", *PROVIDER_FAULTS) and not result.set_aside


def health_after(result: Result, journal: Journal) -> Health | None:
    """None where the outcome speaks for itself."""
    if result.fault == "outage":
        return blocked("outage", result.error or "")
    if result.fault == "access":
        return blocked("access", result.error or "")
    # One thread's failure holds up no other, and the next run goes on from one that has used up its own cap.
    is_run_spent = _got_a_reply(journal) and "per_run_usd" in (result.error or "")
    if result.fault != "budget" or result.set_aside or is_run_spent:
        return HEALTHY
    return None


def _set_table(run: Run, planned: Planned, journal: Journal) -> Table:
    plan = planned.plan
    kept = {}
    if plan.synthesis_only and plan.replays:
        kept = replaying.kept(run.clone.folder, plan.replays)
    caller = Caller(
        run.connections.reach(plan.seats),
        journal,
        run.budget,
        run.clone.config.timeout_seconds,
        run.reporter(plan.conversation),
        planned.toolbox,
        is_patient=planned.work.outage is None,
        is_watched=run.options.is_watched,
    )
    return Table(plan, planned.charter, caller, run.prompts, kept)


def _write_conversation(folder: Folder, table: Table, journal: Journal, minutes: Minutes) -> Result:
    plan = table.plan
    minutes = replace(minutes, discussion=table.discussion.url if table.discussion else None)
    result = Result(
        outcome="recorded" if minutes.whole else "partial",
        time=dates.stamp(dates.now()),
        error=None if minutes.whole else _what_is_missing(minutes),
        synthesis=asdict(minutes.synthesis) if minutes.synthesis else None,
        verdict=minutes.verdict or "",
    )
    original = conversation.find(folder, plan.replays) if plan.replays else ""
    document = lay_out(plan, minutes, (*journal.earlier, journal.attempt), result.time, original)
    journal.end(result)
    folder.write(document.conversation.path, conversation.write(document))
    return result


def _what_is_missing(minutes: Minutes) -> str:
    # One turn can stand in two places: an assessment that failed is also its expert's scores.
    by_id = {turn.id: turn for turn in (*minutes.turns, *minutes.aides, minutes.judge) if turn}
    causes = []
    for turn in by_id.values():
        if turn.outcome != "answered":
            causes.append(f"{turn.seat.name}: {turn.cause or 'Cut off at the token limit.'}")
    draft = minutes.synthesis.draft if minutes.synthesis else None
    if draft and draft.dropped:
        causes.append(f"The draft lacks {counted(draft.dropped, 'change')} that could not be used.")
    return " ".join(causes)


async def _look(situation: Situation, table: Table, journal: Journal) -> Result:
    """A document that has become untrue comes before any new question."""
    current = Agenda.read(situation.folder)
    review = None if table.plan.orchestrator.brief else revising.review(situation, current)
    if review and (stale := await outdated(table, review)):
        question = revising.title(stale.path, stale.by.title)
        result = Result("raised", dates.stamp(dates.now()), raised=question, reason=stale.reason)
        result = replace(result, revise=stale.path, after=stale.by.id)
    else:
        found = await look(table, next_steps.everything_asked(situation.folder, current))
        outcome = "raised" if found.question else "declined"
        result = Result(outcome, dates.stamp(dates.now()), raised=found.question, reason=found.reason)
    journal.end(result)
    return result


async def _failure(run: Run, planned: Planned, table: Table, journal: Journal, halt: Halt) -> Result:
    fault, error = halt.fault, str(halt)
    is_sure = isinstance(halt, TooDear) and parking.others_fit_the_cap(run)
    if _is_in_doubt(halt, journal):
        # Where failed calls may be billed, the roll call must stay small.
        absence = await roll_call.take(table, halt.down, own_limits=not journal.attempt.unsure_usd)
        if absence is None:
            is_sure = fault in ("request", "access")
            fault = "request" if fault in PROVIDER_FAULTS else fault
            error += " The same models answer other prompts."
        elif fault not in PROVIDER_FAULTS:
            fault = absence.fault
            error += " A question of one line fails too, so the fault is not this question's."

    now = dates.stamp(dates.now())
    # A look has no thread to set aside, and the next one is shown the same record.
    if table.plan.is_look and _blames_the_question(fault):
        return Result("declined", now, reason=error)
    outcome = "over-budget" if fault == "budget" else "failed"
    result = Result(outcome, now, error, fault, halt.redo + roll_call.turns_in(journal))
    if is_sure and parking.can_wait(planned.work):
        return replace(result, set_aside=True, reason=parking.reason(error))
    is_last_chance = _blames_the_question(fault) and _failures(journal.earlier) + 1 >= MAX_FAILURES
    return replace(result, set_aside=is_last_chance)


def _is_in_doubt(halt: Halt, journal: Journal) -> bool:
    """Whether it may be either the question's fault or the provider's."""
    # An overload is never a question's doing, though a short one may get through.
    if not halt.down or "HTTP 529" in str(halt):
        return False
    if halt.fault == "outage":
        # A question that crashes a server looks like an outage, and would hold up the agenda for ever.
        return _last_fault(journal) in ("outage", "request") and not _got_a_reply(journal)
    # Services answer 403 both to a key and to a prompt that they bar.
    return halt.fault != "access" or "HTTP 403" in str(halt)


def _is_news(journal: Journal, result: Result) -> bool:
    """Whether a failure is worth keeping. A record at its cap, or in an outage, must not gain a commit each tick."""
    # A discussion that was opened must be found again.
    opened = DISCUSSION in journal.attempt.plan.deliver and journal.started and not journal.earlier
    if opened or result.set_aside or journal.attempt.cost_usd or _got_a_reply(journal):
        return True
    if result.fault in PROVIDER_FAULTS:
        return result.fault != _last_fault(journal)
    return result.fault != "budget"


def _got_a_reply(journal: Journal) -> bool:
    return any(call.reply is not None for call in journal.attempt.calls if call.step != roll_call.STEP)


def _last_fault(journal: Journal) -> str | None:
    for attempt in reversed(journal.earlier):
        if attempt.result:
            return attempt.result.fault
    return None


def _failures(attempts: Sequence[Attempt]) -> int:
    """How many failed through the question's own fault, since a person last put it back on the agenda."""
    count = 0
    for attempt in attempts:
        if attempt.result is None:
            continue
        if attempt.result.set_aside:
            count = 0
        elif _blames_the_question(attempt.result.fault):
            count += 1
    return count


def _blames_the_question(fault: str | None) -> bool:
    return fault not in (None, "budget", *PROVIDER_FAULTS)
