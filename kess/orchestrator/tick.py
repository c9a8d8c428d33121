"""One tick: finish what an earlier run left, else deliberate on the best due thread, else do nothing."""

import logging
from collections.abc import Callable
from dataclasses import replace

from kess.config import Config
from kess.errors import KessError
from kess.orchestrator import pick
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.pick import Work
from kess.record import dates, ledger
from kess.record.agenda import Agenda
from kess.record.folder import Folder
from kess.text import printable

IDLE = Outcome("idle", why="nothing is due")
BUSY = Outcome("busy", why="another run holds this record, so nothing was asked")

log = logging.getLogger("kess")


def run(folder: Folder, options: Options) -> Outcome:
    config = folder.config()

    def next_work() -> Work | None:
        threads = pick.due(Agenda.read(folder).threads.values(), config.orchestrator.name, dates.now())
        return next(iter(pick.queue(threads, ledger.unfinished(folder, config.id))), None)

    for thread in Agenda.read(folder).threads.values():
        if doubt := thread.doubt():
            log.warning(doubt)
    if folder.is_tidy() and not options.protocol and next_work() is None:
        return IDLE
    return _tick(folder, config, options, next_work, leftovers_suffice=True)


def ask(folder: Folder, question: str, notes: str, options: Options) -> Outcome:
    config = folder.config()
    question, notes = printable(question).strip(), printable(notes).strip()

    def next_work() -> Work:
        # Asking again after a failure or a Ctrl-C must not pay twice.
        for attempts in ledger.unfinished(folder, config.id):
            plan = attempts[-1].plan
            if (plan.thread, plan.question, plan.notes) == (
                None,
                question,
                notes,
            ) and plan.local == options.local:
                return pick.resuming(attempts)
        return Work(question, notes, None, pick.DEFAULT_PROTOCOL, "a person asked")

    return _tick(folder, config, options, next_work, leftovers_suffice=False)


def _tick(
    folder: Folder,
    config: Config,
    options: Options,
    next_work: Callable[[], Work | None],
    *,
    leftovers_suffice: bool,
) -> Outcome:
    # Imported late, so that an idle tick pays for none of it.
    from kess.deliberation import protocols
    from kess.orchestrator.publish import publish, require_publishable
    from kess.orchestrator.sitting import Sitting, stopped
    from kess.record.git import Repository

    if options.protocol:
        protocols.named(options.protocol)
    if options.dry_run:
        work = next_work()
        return Sitting(folder, config, options).rehearse(work) if work else IDLE
    git = Repository(folder.root)
    with folder.running() as alone:
        if not alone:
            return BUSY
        require_publishable(folder, git)
        try:
            leftovers = [outcome for outcome in publish(folder, git, config) if outcome.conversation]
        except (KessError, OSError) as error:
            return stopped(error)
        folder.mark_tidy(True)
        if leftovers and leftovers_suffice:
            return replace(leftovers[-1], cost_usd=0.0)
        work = next_work()
        return Sitting(folder, config, options).deliberate(git, work) if work else IDLE
