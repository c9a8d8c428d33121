"""A study: many small deliberations that are paid for and journalled like any other, and make no conversation."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from kess import dates
from kess.config import Seat
from kess.deliberation.calls import Ask, Caller, Connection
from kess.deliberation.table import Halt, Table, require_reached
from kess.errors import KessError
from kess.orchestrator import ledger, plans, tick
from kess.orchestrator.calling import overrides
from kess.orchestrator.calling.budget import Budget, headroom
from kess.orchestrator.calling.connections import Connections
from kess.orchestrator.calling.sitting import run_to_end
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, Outcome, Progress
from kess.orchestrator.queue import DEFAULT_PROTOCOL, Work
from kess.orchestrator.steps.publish import publish
from kess.orchestrator.steps.sync import catch_up
from kess.record import receipts
from kess.record.folder import Folder
from kess.record.minutes import Plan, Turn
from kess.record.receipts import STUDIED, Attempt, Call, Journal, Result

log = logging.getLogger("kess")

T = TypeVar("T")


@dataclass(frozen=True)
class Design:
    """Studies of one `kind` and `key` share their stored replies, so that the same command resumes.

    With `anew`, one that came to its end is not gone on with.
    """

    kind: str
    key: str
    subject: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    anew: bool = False


class _Strict(Table):
    async def ask(self, seat: Seat, prompt: str, /, **values: Any) -> Turn:
        require_reached([turn := await super().ask(seat, prompt, **values)], "be reached")
        return turn


class Study:
    """`plan` has today's seats. Making a study calls no model and writes nothing, and so serves a dry run."""

    def __init__(self, clone: Clone, options: Options, design: Design) -> None:
        self.folder, self.config, self.charter = clone.folder, clone.config, clone.folder.charter()
        self._options, self._prompts = options, overrides.load(self.folder, self.config)
        spent = ledger.spend(self.folder, self.config.id, dates.now())
        self.allowed_usd = headroom(self.config.caps, spent, 0)[1]
        self.budget = Budget(self.config.caps, spent)
        name, earlier = _begun(self.folder, self.config.id, design)
        work = Work(design.subject, "", None, DEFAULT_PROTOCOL, f"a person asked for this {design.kind}")
        embedded = plans.choose_embedded() if options.local else None
        plan = plans.draw_up(work, self.config, self.charter, embedded, Options(), dates.now())
        seed = earlier[-1].plan.seed if earlier else plan.seed
        self.plan = replace(
            plan, conversation=name, protocol=design.kind, seed=seed, settings=design.settings
        )
        self.journal = Journal(self.folder, Attempt(receipts.new_run(dates.now()), self.plan), earlier)
        self.connected: dict[str, Connection] = {}
        self._connections = Connections(self.folder, self.config)
        self._stored: dict[str, list[Call]] = defaultdict(list)
        for call in (call for attempt in earlier for call in attempt.calls):
            self._stored[call.trial].append(call)
        self._trials: dict[str, list[Journal]] = defaultdict(list)

    def reach(self, seats: Sequence[Seat]) -> None:
        """Raises KessError for a missing key or price, before any call."""
        self.connected |= self._connections.reach(seats) | self.connected

    def table(self, trial: str, plan: Plan, charter: str = "", *, strict: bool = False) -> Table:
        """A table for one trial. Its name tells its turns from those of the same name in other trials.

        A `strict` one halts as soon as a provider is down, so that the trial never goes on without a seat.
        """

        def report(ask: Ask, state: str) -> None:
            seat, done = ask.seat, not state.startswith("asking")
            self._options.listener(Progress(trial, ask.turn, seat.name, seat.model, ask.step, state, done))

        self._trials[trial].append(journal := self.journal.within(trial, self._stored.get(trial, [])))
        caller = Caller(
            self.connected, journal, self.budget, self.config.timeout_seconds, report, trial=trial
        )
        return (_Strict if strict else Table)(plan, charter, caller, self._prompts)

    def calls(self, trial: str) -> list[Call]:
        """Every try of a trial, those of earlier runs first."""
        made = (call for journal in self._trials.get(trial, ()) for call in journal.attempt.calls)
        return [*self._stored.get(trial, ()), *made]

    async def close(self) -> None:
        await self._connections.close()


def conduct(
    folder: Folder,
    options: Options,
    design: Design,
    prepare: Callable[[Study], Callable[[], Awaitable[T]]],
    findings: Callable[[T], Mapping[str, Any]],
) -> tuple[T | None, Outcome]:
    """Do the work that `prepare` gives, and commit its receipts, with its `findings` in their last line.

    `prepare` calls `study.reach`, and may raise KessError. A Halt from the work ends the study with no result.
    """
    clone = Clone(folder, folder.config())
    with folder.running() as alone:
        if not alone:
            return None, BUSY
        clone, caught_up = catch_up(clone, offline_too=True)
        if stop := next(
            (each for each in caught_up if each.outcome == "failed"), tick.paused(clone.situation())
        ):
            return None, stop
        clone.require_publishable()
        work = prepare(study := Study(clone, options, design))
        if study.journal.earlier:
            log.info("Resuming: stored replies are not asked for again.")

        async def to_the_end() -> T:
            try:
                return await work()
            finally:
                await study.close()

        folder.mark_tidy(False)
        found, time = None, dates.stamp
        try:
            found = run_to_end(to_the_end())
            result = Result(STUDIED, time(dates.now()), findings=findings(found))
        except Halt as halt:
            name = "over-budget" if halt.fault == "budget" else "failed"
            error = f"{halt} The same command goes on from the replies so far."
            result = Result(name, time(dates.now()), error, halt.fault)
        if study.journal.started:
            study.journal.end(result)
            [outcome] = publish(folder, clone.git, clone.config, study.journal.name)
        else:
            outcome = Outcome({STUDIED: "recorded", "failed": "failed"}.get(result.outcome, "over-budget"))  # type: ignore[arg-type]
        folder.mark_tidy(True)
        return found, clone.deliver(replace(outcome, error=result.error))


def rehearse(folder: Folder, options: Options, design: Design) -> Study:
    return Study(Clone(folder, folder.config()), options, design)


def _begun(folder: Folder, record: str, design: Design) -> tuple[str, list[Attempt]]:
    """The study's id, and the attempts already made at it."""
    digest = hashlib.sha256(f"{record}\n{design.key}".encode(errors="replace")).hexdigest()[:10]
    mark = f"--{design.kind}-{digest}-"
    begun = {plan: files for plan, files in ledger.without_conversation(folder).items() if mark in plan}
    if latest := max(begun, key=lambda plan: max(name.split(".")[1] for name in begun[plan]), default=None):
        try:
            attempts = receipts.read_all(folder, sorted(begun[latest]))
        except KessError as error:
            raise KessError(f"{error} Until then this {design.kind} cannot go on.") from None
        ended = attempts and (result := attempts[-1].result) and result.outcome == STUDIED
        if not (design.anew and ended):
            return latest, attempts
    return f"{dates.now():%Y-%m-%d}{mark}{len(begun) + 1}", []
