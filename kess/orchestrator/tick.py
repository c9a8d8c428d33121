"""One tick, which is what `kess run` does. Each step has a file in `steps/`.

1. sync        Commit what a killed run left, pull and push. Read tickets and pull requests from the forges.
2. pick        Choose the work that is due, and claim it from other clones.
3. plan        Say who sits, under which protocol, and what they are told (`briefing/brief.py`).
4. deliberate  Run the protocol within the budget, with a receipt on disk for each call.
5. publish     Make one commit of the conversation, the agenda, the log and the site.
6. deliver     Push, and post to the forges.
7. tell        Remind the person of what waits on them. However the tick ends, tell them of its health.

Steps 2 to 6 are done for each question, also for `ask` and `replay`. Only the files of steps 1 and 6 reach
a forge. Step 6 has a part that comes early, so that no model is paid for what could not be delivered.
"""

import asyncio
import logging
from dataclasses import replace

from kess.errors import KessError, ThreadFault, file_faults
from kess.orchestrator import dry_run, plans, reminders
from kess.orchestrator.calling.run import Run, run_to_end
from kess.orchestrator.checkup import Checkup
from kess.orchestrator.clone import Clone
from kess.orchestrator.health import Blocked
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, Outcome, found_nothing_due, stopped
from kess.orchestrator.queue import Work
from kess.orchestrator.steps import parking, pick
from kess.orchestrator.steps.deliberate import deliberate, ends_the_run, health_after, open_journal
from kess.orchestrator.steps.deliver import deliver, prepare_delivery
from kess.orchestrator.steps.pick import Choice, Worklist
from kess.orchestrator.steps.plan import plan
from kess.orchestrator.steps.publish import publish
from kess.orchestrator.steps.sync import read_forges, sync
from kess.orchestrator.steps.tell import tell
from kess.record.folder import Folder

log = logging.getLogger("kess")


def run(folder: Folder, options: Options) -> list[Outcome]:
    """Return at least one outcome. Each also goes to `options.finished` as soon as it is known."""
    if options.dry_run:
        return options.report(*dry_run.of_tick(_opened(folder, options), options))
    checkup = Checkup(folder)
    outcomes: list[Outcome] = []

    def finished(outcome: Outcome) -> None:
        outcomes.extend(options.report(checkup.note(outcome)))

    try:
        with file_faults():
            _rest_or_tick(_opened(folder, options), replace(options, finished=finished), checkup)
    except Exception as error:
        is_ours = isinstance(error, KessError)
        checkup.stopped_by(str(error) if is_ours else f"kess met a fault of its own: {error!r}.")
        checkup.end()
        if is_ours:
            raise Blocked(str(error), checkup.health()) from error
        raise
    checkup.end()
    return outcomes


def _opened(folder: Folder, options: Options) -> Clone:
    clone = Clone(folder, folder.config())
    if options.protocol:
        plans.require_protocol(options.protocol)
    return clone


def _rest_or_tick(clone: Clone, options: Options, checkup: Checkup) -> list[Outcome]:
    # Most ticks end here, with no lock taken and nothing written.
    situation = clone.situation()
    checkup.examine(situation, local=options.local)
    if outcome := pick.nothing_to_do(clone, situation, options):
        return options.report(outcome)
    with clone.folder.running() as has_lock:
        if not has_lock:
            return options.report(BUSY)
        return _tick(clone, options, checkup)


def _tick(clone: Clone, options: Options, checkup: Checkup) -> list[Outcome]:
    # 1. Sync. If that fails, or finishes an earlier run's conversation, the tick has its result.
    synced = read_forges(sync(clone))
    if synced.ends_the_tick:
        return options.report(*synced.outcomes[-options.max :])
    clone = synced.clone

    situation = clone.situation()
    checkup.examine(situation, local=options.local)
    checkup.note_aside(synced.news)
    if rest := pick.reason_to_rest(situation, options):
        # "A pull request was merged" says more than "nothing is due".
        if found_nothing_due(rest) and synced.news:
            return options.report(synced.news[-1])
        return options.report(rest)
    synced.log_news()
    if backing_off := pick.backing_off(situation, options):
        checkup.note(backing_off)

    # 2 to 6, for each thread that is due.
    owed_before = reminders.owed(situation)
    outcomes = []
    if pick.may_take_threads(situation, options):
        outcomes = work_through(clone, options, pick.due_threads)

    # 7. Tell the person. The reminder is the tick's outcome if no thread gave one.
    reminder = tell(clone, outcomes, owed_before)

    # With no thread due and no reminder, 2 to 6 go to a look for a new question.
    if not (outcomes or reminder) and pick.may_look(situation, options):
        outcomes = work_through(clone, options, pick.due_look)
    if outcomes:
        return outcomes
    if pick.has_work(situation, options):
        checkup.note_untried()
    return options.report(reminder or Outcome("idle", why="other clones hold all that is due"))


def work_through(clone: Clone, options: Options, choice: Choice) -> list[Outcome]:
    """Take up to `options.max` of the chosen work, several at once. Empty if other clones hold all of it."""
    first = pick.first_free(clone, choice)
    if first is None:
        return []

    # Planning the first work raises for a missing key, and downloads a model, before anything is changed.
    clone.require_publishable()
    run = Run.begin(clone, options)
    try:
        planned = prepare_delivery(run, parking.plan_or_blame(run, first, recalling=False))
    except ThreadFault:
        if not parking.can_wait(first):
            raise
        planned = plan(run, parking.PLAIN, recalling=False)
    run.connections.reach(planned.plan.seats)
    if clone.git.branch() is None:
        log.warning("HEAD is detached. Keep what this run commits with `git switch -c NAME`.")

    worklist = Worklist(clone, options, choice)
    count = min(options.max, clone.config.calls_per_provider)
    # While the record is marked untidy, the next run looks for replies that were left uncommitted.
    clone.folder.mark_tidy(False)
    run_to_end(run.together([_worker(run, worklist) for _ in range(count)]))
    clone.folder.mark_tidy(worklist.all_committed)
    worklist.report_parked()
    return worklist.outcomes


async def _worker(run: Run, worklist: Worklist) -> None:
    # 2. Pick.
    while work := await worklist.pick():
        # 3 to 5.
        with worklist.renewing_claim(work):
            outcome = await _take_up(run, worklist, work)
        # 6. Deliver. Replies that are not committed keep their claim, so that no clone pays for them again.
        release = work.key if worklist.all_committed else None
        outcome = await asyncio.to_thread(deliver, run, outcome, release)
        await run.reports.delivered()
        if outcome.outcome == "invalid" and outcome.commit:
            worklist.note_parked(outcome)
        else:
            worklist.finish(outcome)


async def _take_up(run: Run, worklist: Worklist, work: Work) -> Outcome:
    """Plan, deliberate and publish one question, or one look."""
    try:
        # 3. Plan.
        planned = parking.plan_or_blame(run, work)
        run.connections.reach(planned.plan.seats)
        planned = await asyncio.to_thread(prepare_delivery, run, planned)
    except KessError as error:
        if isinstance(error, ThreadFault) and parking.can_wait(work):
            return await asyncio.to_thread(parking.park, run.clone, worklist, work, str(error))
        return Outcome("invalid", error=str(error), why=work.why)

    journal = open_journal(run, planned)
    try:
        # 4. Deliberate.
        result = await deliberate(run, planned, journal)
        if ends_the_run(result):
            worklist.stop()
        # 5. Publish.
        outcome = await publish(run.clone, work, journal, result)
    except (KessError, OSError) as error:
        worklist.stop_uncommitted()
        return stopped(error, cost_usd=journal.attempt.cost_usd, why=work.why)
    return replace(outcome, health=health_after(result, journal))
