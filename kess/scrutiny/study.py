"""A study: many small deliberations that are paid for and journalled like any other, and make no conversation."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from kess import dates
from kess.config import Seat
from kess.deliberation import protocols
from kess.deliberation.calls import Caller, Connection
from kess.deliberation.table import Halt, Table, require_reached
from kess.errors import KessError
from kess.orchestrator import ledger
from kess.orchestrator.calling.run import Run, run_to_end
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.steps import pick
from kess.orchestrator.steps.plan import draw_up
from kess.orchestrator.steps.publish import commit_receipts, outcome_name
from kess.orchestrator.steps.sync import sync
from kess.record import receipts
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.minutes import Plan, Turn
from kess.record.receipts import STUDIED, Attempt, Call, Result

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
        turn = await super().ask(seat, prompt, **values)
        require_reached([turn], "be reached")
        return turn


class Study:
    """`plan` has today's seats. Making a study calls no model and writes nothing, and so serves a dry run."""

    def __init__(self, clone: Clone, options: Options, design: Design, run: Run | None = None) -> None:
        """Studies that are given one `run` share its budget."""
        self.run = run or Run.begin(clone, options)
        self.folder, self.config = clone.folder, clone.config
        self.allowed_usd = self.run.budget.allowed_usd
        name, earlier = _begun(self.folder, self.config.id, design)
        work = Work(design.subject, "", None, protocols.DEFAULT, f"a person asked for this {design.kind}")
        # A study names its protocols trial by trial.
        plan = draw_up(replace(self.run, options=Options()), work)
        seed = earlier[-1].plan.seed if earlier else plan.seed
        self.plan = replace(
            plan, conversation=name, protocol=design.kind, seed=seed, settings=design.settings
        )
        self.journal = Journal.going_on(self.folder, self.plan, earlier)
        self.connected: dict[str, Connection] = {}
        self._stored: dict[str, list[Call]] = defaultdict(list)
        for attempt in earlier:
            for call in attempt.calls:
                self._stored[call.trial].append(call)
        self._trials: dict[str, list[Journal]] = defaultdict(list)

    def reach(self, seats: Sequence[Seat]) -> None:
        """Raises KessError for a missing key or price, before any call."""
        # A connection that `use_batches` has replaced stays as it is.
        for model, connection in self.run.connections.reach(seats).items():
            self.connected.setdefault(model, connection)

    def table(self, trial: str, plan: Plan, charter: str = "", *, strict: bool = False) -> Table:
        """A table for one trial. Its name tells its turns from those of the same name in other trials.

        A `strict` one halts as soon as a provider is down, so that the trial never goes on without a seat.
        """
        kind = _Strict if strict else Table
        return kind(plan, charter, self.caller(trial), self.run.prompts)

    def caller(self, trial: str) -> Caller:
        """What makes the calls of one trial, within the study's budget and journal."""
        journal = self.journal.within(trial, self._stored.get(trial, []))
        self._trials[trial].append(journal)
        run = self.run
        return Caller(
            self.connected, journal, run.budget, self.config.timeout_seconds, run.reporter(trial), trial=trial
        )

    def calls(self, trial: str) -> list[Call]:
        """Every try of a trial, those of earlier runs first."""
        calls = list(self._stored.get(trial, ()))
        for journal in self._trials.get(trial, ()):
            calls += journal.attempt.calls
        return calls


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
    with folder.running() as alone:
        clone = caught_up(folder) if alone else BUSY
        if isinstance(clone, Outcome):
            return None, clone
        study = Study(clone, options, design)
        work = prepare(study)
        if study.journal.earlier:
            log.info("Resuming: stored replies are not asked for again.")

        folder.mark_tidy(False)
        found = None
        try:
            [found] = run_to_end(study.run.together([work()]))
            result = Result(STUDIED, dates.stamp(dates.now()), findings=findings(found))
        except Halt as halt:
            result = halted(halt)
        return found, clone.push(ended(study, result))


def caught_up(folder: Folder) -> Clone | Outcome:
    """The clone after a sync, or the outcome that says why no study can start."""
    synced = sync(Clone(folder, folder.config()), offline_too=True)
    for outcome in synced.outcomes:
        if outcome.outcome == "failed":
            return outcome
    if paused := pick.paused(synced.clone.situation()):
        return paused
    synced.clone.require_publishable()
    return synced.clone


def halted(halt: Halt) -> Result:
    name = "over-budget" if halt.fault == "budget" else "failed"
    error = f"{halt} The same command goes on from the replies so far."
    return Result(name, dates.stamp(dates.now()), error, halt.fault)


def ended(study: Study, result: Result) -> Outcome:
    """Commit its receipts, if it has any."""
    if study.journal.started:
        study.journal.end(result)
        [outcome] = commit_receipts(study.run.clone, study.journal.name)
    else:
        outcome = Outcome(outcome_name(result.outcome))
    study.folder.mark_tidy(True)
    return replace(outcome, error=result.error)


def for_dry_run(folder: Folder, options: Options, design: Design) -> Study:
    return Study(Clone(folder, folder.config()), options, design)


def _begun(folder: Folder, record: str, design: Design) -> tuple[str, list[Attempt]]:
    """The study's id, and the attempts already made at it."""
    digest = hashlib.sha256(f"{record}\n{design.key}".encode(errors="replace")).hexdigest()[:10]
    mark = f"--{design.kind}-{digest}-"
    begun = {plan: files for plan, files in ledger.without_conversation(folder).items() if mark in plan}
    if begun:
        latest = max(begun, key=lambda plan: _last_run(begun[plan]))
        try:
            attempts = receipts.read_all(folder, sorted(begun[latest]))
        except KessError as error:
            raise KessError(f"{error} Until then this {design.kind} cannot go on.") from None
        result = attempts[-1].result if attempts else None
        ended = result is not None and result.outcome == STUDIED
        if not (design.anew and ended):
            return latest, attempts
    return f"{dates.now():%Y-%m-%d}{mark}{len(begun) + 1}", []


def _last_run(files: list[str]) -> str:
    return max(name.split(".")[1] for name in files)
