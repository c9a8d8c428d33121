"""A sitting: the part of a run that holds the lock, calls models and commits."""

import asyncio
import logging
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from kess.config import Config
from kess.deliberation.calls import Ask, Caller, Connection
from kess.errors import KessError
from kess.orchestrator import connections, plans
from kess.orchestrator.attempt import attempt
from kess.orchestrator.budget import Budget, headroom
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome, Progress
from kess.orchestrator.pick import Work
from kess.orchestrator.publish import publish
from kess.record import dates, ledger, receipts
from kess.record.folder import Folder
from kess.record.git import Repository
from kess.record.minutes import Plan
from kess.record.receipts import Attempt, Journal, Result
from kess.text import one_line

log = logging.getLogger("kess")

T = TypeVar("T")


class Sitting:
    def __init__(self, folder: Folder, config: Config, options: Options) -> None:
        self._folder, self._config, self._options = folder, config, options
        self._charter = folder.charter()
        self._before = ledger.spend(folder, config.id, dates.now())

    def rehearse(self, work: Work) -> Outcome:
        allowed = headroom(self._config.caps, self._before, 0)[1]
        estimate = plans.estimate(self._plan(work), self._config, self._charter, allowed)
        return Outcome("idle", why="a dry run makes no call", plan=estimate)

    def deliberate(self, git: Repository, work: Work) -> Outcome:
        plan = self._plan(work)
        connected = connections.connect(self._folder, self._config, plan.seats)
        if git.branch() is None:
            log.warning("HEAD is detached. Keep what this run commits with `git switch -c NAME`.")
        log.info("Deliberating on: %s", one_line(plan.question, 200))
        journal = Journal(self._folder, Attempt(receipts.new_run(dates.now()), plan), work.earlier)
        self._folder.mark_tidy(False)
        try:
            result = run_to_end(self._attempt(connected, journal))
            outcomes = publish(self._folder, git, self._config)
        except (KessError, OSError) as error:
            return replace(stopped(error), cost_usd=journal.attempt.cost_usd, why=work.why)
        self._folder.mark_tidy(True)
        return outcomes[-1] if outcomes else Outcome("over-budget", error=result.error, why=work.why)

    def _plan(self, work: Work) -> Plan:
        options = self._options
        work = replace(work, protocol=options.protocol or work.protocol)
        embedded = plans.choose_embedded() if options.local else None
        return plans.draw_up(work, self._config, self._charter, embedded, dates.now())

    async def _attempt(self, connected: dict[str, Connection], journal: Journal) -> Result:
        def report(ask: Ask, state: str) -> None:
            seat, done = ask.seat, not state.startswith("asking")
            event = Progress(
                journal.attempt.plan.conversation, ask.turn, seat.name, seat.model, ask.step, state, done
            )
            self._options.listener(event)

        budget = Budget(self._config.caps, self._before)
        try:
            return await attempt(
                self._folder,
                self._charter,
                Caller(connected, journal, budget, self._config.timeout_seconds, report),
            )
        finally:
            for connection in connected.values():
                await connection.model.close()


def stopped(error: KessError | OSError) -> Outcome:
    """Once a call has been made, a fault is no longer "nothing was changed"."""
    cause = str(error) if isinstance(error, KessError) else f"Cannot write to the record: {error.strerror}"
    return Outcome(
        "failed",
        error=f"{cause.rstrip('.')}. The replies so far are on disk, and the next `kess run` goes on from them.",
    )


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but also where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    return asyncio.run(work)
