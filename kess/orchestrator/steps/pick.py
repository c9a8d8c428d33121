"""Step 2: decide whether there is work, and hand it out, claimed from other clones."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from kess import dates
from kess.errors import KessError
from kess.models.providers import missing_key
from kess.orchestrator import reminders
from kess.orchestrator.clone import Clone
from kess.orchestrator.health import Kind, blocked
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import IDLE, Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation

log = logging.getLogger("kess")

# What there is to do, best first. It is asked anew before each piece of work, since people and clones steer.
Choice = Callable[[Situation], Sequence[Work]]


def due_threads(situation: Situation) -> list[Work]:
    return situation.queue


def due_look(situation: Situation) -> list[Work]:
    if not situation.queue and situation.look:
        return [situation.look]
    return []


def nothing_to_do(clone: Clone, situation: Situation, options: Options) -> Outcome | None:
    """The outcome of a tick that surely has nothing to sync, deliberate on or remind of."""
    try:
        warn_of_doubts(situation)
        if situation.is_following or (clone.config.labels and not situation.pause):
            return None
        rest = reason_to_rest(situation, options)
        if rest and clone.is_settled():
            return rest
    except KessError:
        # A broken agenda that came from the remote is mended there, so the pull must still happen.
        if not clone.config.remote:
            raise
    return None


def warn_of_doubts(situation: Situation) -> None:
    for thread in situation.threads:
        if doubt := thread.doubt():
            log.warning(doubt)


def reason_to_rest(situation: Situation, options: Options) -> Outcome | None:
    """Why neither a model nor a person is to be called on, or None if there is something to do."""
    if outcome := paused(situation):
        return outcome
    if reminders.owed(situation):
        return None
    if not has_work(situation, options):
        return idle(situation)
    return backing_off(situation, options)


def idle(situation: Situation) -> Outcome:
    """With what holds Kess back, if anything does."""
    if situation.silence:
        return replace(IDLE, why=f"{IDLE.why}. {situation.silence}")
    return IDLE


def paused(situation: Situation) -> Outcome | None:
    pause = situation.pause
    if pause is None:
        return None
    reason = f" ({pause.reason})" if pause.reason else ""
    why = f"a person paused this record on {pause.time[:10]}{reason}, until `kess unpause`"
    return Outcome("paused", why=why)


def has_work(situation: Situation, options: Options) -> bool:
    return bool(situation.queue) or wants_look(situation, options)


def may_take_threads(situation: Situation, options: Options) -> bool:
    return bool(situation.queue) and not backing_off(situation, options)


def may_look(situation: Situation, options: Options) -> bool:
    return wants_look(situation, options) and not backing_off(situation, options)


def wants_look(situation: Situation, options: Options) -> bool:
    """Whether a look is due and has its key. A quiet record needs no key, so a missing one is no error."""
    if not due_look(situation):
        return False
    return options.local or not missing_key(situation.config.orchestrator.model)


def backing_off(situation: Situation, options: Options) -> Outcome | None:
    retry = situation.retry_at()
    if options.now or retry is None or situation.outage is None:
        return None
    why = f"backing off from an outage until {dates.stamp(retry)}; --now tries at once"
    kind: Kind = "access" if situation.outage.fault == "access" else "outage"
    return Outcome("idle", why=why, health=blocked(kind, situation.outage.error or why))


def first_free(clone: Clone, choice: Choice) -> Work | None:
    """The best work that no other clone has claimed."""
    for work in choice(clone.situation()):
        if clone.is_free(work.key):
            return work
    return None


class Worklist:
    """Hands out up to `options.max` pieces of work to a run's workers, and collects their outcomes."""

    def __init__(self, clone: Clone, options: Options, choice: Choice) -> None:
        self.outcomes: list[Outcome] = []
        # The outcomes of threads that were parked before any call. They use up none of `options.max`.
        self.parked: list[Outcome] = []
        self.all_committed = True
        self._clone, self._options, self._choice = clone, options, choice
        self._left = options.max
        self._is_stopped = False
        self._tried: set[str] = set()
        self._one_at_a_time = asyncio.Lock()

    async def pick(self) -> Work | None:
        """The next work, claimed. None once there is no more, or the run must stop."""
        async with self._one_at_a_time:
            if self._left <= 0 or self._is_stopped:
                return None
            try:
                work = await asyncio.to_thread(self._claim_next)
            except (KessError, OSError) as error:
                self.stop()
                self.finish(Outcome("failed", error=str(error)))
                return None
            if work:
                self._left -= 1
            return work

    @contextmanager
    def renewing_claim(self, work: Work) -> Iterator[None]:
        async def renew() -> None:
            while work.key:
                await asyncio.sleep(self._clone.config.claim_minutes * 60 / 3)
                await asyncio.to_thread(self._clone.renew, work.key)

        renewing = asyncio.create_task(renew())
        try:
            yield
        finally:
            renewing.cancel()

    def finish(self, outcome: Outcome) -> None:
        if outcome.outcome == "undelivered":
            self.stop()
        self.outcomes += self._options.report(outcome)

    def note_parked(self, outcome: Outcome) -> None:
        self.parked.append(outcome)
        self._left += 1

    def report_parked(self) -> None:
        """A run has at most `options.max` outcomes, so the rest of these are only warnings."""
        for outcome in self.parked:
            if len(self.outcomes) < self._options.max:
                self.finish(outcome)
            else:
                log.warning("%s", outcome.error)

    def stop(self) -> None:
        """Hand out no more. Work that is under way goes on."""
        self._is_stopped = True

    def stop_uncommitted(self) -> None:
        """Stop, and note that replies are left on disk for the next run to commit."""
        self.all_committed = False
        self.stop()

    def _claim_next(self) -> Work | None:
        # The list is read again after each lost claim, since claiming pulls what other clones have finished.
        while untried := [work for work in self._due() if work.key not in self._tried]:
            self._tried.add(untried[0].key)
            if claimed := self._clone.claim(untried[0], self._due):
                return claimed
        return None

    def _due(self) -> Sequence[Work]:
        situation = self._clone.situation()
        return () if situation.pause else self._choice(situation)
