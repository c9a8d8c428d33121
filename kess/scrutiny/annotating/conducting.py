"""Annotating as a row of studies under one budget: each batch has its own receipts and its own commit."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kess import dates
from kess.config import Seat
from kess.deliberation.table import Halt, max_tokens
from kess.models.call import Message, Request
from kess.models.prices import price_of
from kess.orchestrator import fitting, plans
from kess.orchestrator.calling.run import Run, run_to_end
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, Estimate, Outcome, PlannedCall
from kess.orchestrator.steps import pick
from kess.orchestrator.steps.plan import seated
from kess.record import annotations
from kess.record.annotations import KIND
from kess.record.folder import Folder
from kess.record.receipts import STUDIED, Result
from kess.scrutiny import study
from kess.scrutiny.annotating import batches
from kess.scrutiny.annotating.batches import Asked, Bounds
from kess.scrutiny.study import Design, Study
from kess.text import counted, dollars, one_line, stem
from kess.views.standing import Standing

# After so many batches in a row that gave nothing, the fault is taken for the model's.
MOST_WASTED = 2
_DONE = Outcome("idle", why="no document waits for an annotation")

log = logging.getLogger("kess")


@dataclass
class Tally:
    """`annotated` has ids, `faults` a cause by id, and `left` counts the documents that still wait."""

    annotated: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    left: int = 0


def annotate(folder: Folder, limit: int | None, options: Options) -> tuple[Tally, Outcome]:
    """A dry run gives an outcome with a plan."""
    if options.dry_run:
        job = _Job(Run.begin(Clone(folder, folder.config()), options), limit)
        if not job.batches:
            return job.tally, _DONE
        return job.tally, Outcome("idle", why="a person asked for annotations", plan=job.estimate())
    with folder.running() as alone:
        clone = study.caught_up(folder) if alone else BUSY
        if isinstance(clone, Outcome):
            return Tally(), clone
        job = _Job(Run.begin(clone, options), limit)
        if not job.batches:
            return job.tally, _DONE
        [outcome] = run_to_end(job.run.together([job.work()]))
        return job.tally, clone.push(outcome)


class _Job:
    def __init__(self, run: Run, limit: int | None) -> None:
        self.run, self._folder = run, run.clone.folder
        standing = Standing(self._folder, run.clone.config)
        waiting = batches.waiting(standing)
        self.tally = Tally(left=len(waiting))
        self._seat = seated(run.clone.config.orchestrator, run.embedded)
        self._bounds = _bounds(run, self._seat) if waiting else Bounds()
        self.batches = batches.divided(standing, waiting[:limit], self._bounds)

    def estimate(self) -> Estimate:
        """The lists in a prompt depend on the replies before it, so each counts as full."""
        seat, calls = self._seat, []
        price = price_of(seat.model, self.run.clone.config.prices)

        def cost(size: int) -> float:
            return round(price.worst_case(Request("", (Message("user", " " * size),), max_tokens(seat))), 4)

        for asked in self.batches:
            least = batches.INSTRUCTION_BYTES + sum(batches.size(document.line) for document in asked)
            most = least + self._bounds.earlier + self._bounds.topics
            step = f"{counted(len(asked), 'document')}, up to {most:,} characters"
            calls.append(PlannedCall(step, seat.name, seat.model, cost(most), cost(least)))
        subject = f"Annotate {counted(sum(map(len, self.batches)), 'document')}"
        return plans.summed(subject, None, KIND, calls, self.run.budget.allowed_usd)

    async def work(self) -> Outcome:
        worst = self.estimate()
        log.info(
            "%s: %s, for up to %s before retries and repairs. The caps allow this run %s.",
            worst.question,
            counted(len(worst.calls), "call"),
            dollars(worst.max_usd),
            dollars(worst.allowed_usd),
        )
        outcomes: list[Outcome] = []
        wasted = 0
        for number, asked in enumerate(self.batches, 1):
            if paused := pick.paused(self.run.clone.situation()):
                outcomes.append(paused)
                break
            log.info("Batch %d of %d: %s.", number, len(self.batches), counted(len(asked), "document"))
            before = len(self.tally.annotated)
            outcomes.append(await self._batch(asked))
            wasted = 0 if len(self.tally.annotated) > before else wasted + 1
            if outcomes[-1].error or wasted == MOST_WASTED:
                break
        return self._summed(outcomes)

    async def _batch(self, asked: Sequence[Asked]) -> Outcome:
        """Committing the receipts writes the annotations, so that any later run finishes a batch that was killed."""
        clone = self.run.clone
        standing = Standing(self._folder, clone.config)
        asked = [document for document in asked if document.path in standing.by_path]
        if not asked:
            return Outcome("recorded")
        batch = batches.composed(standing, asked, self._bounds)
        key, subject = repr(batch.settings["asked"]), counted(len(asked), "document")
        design = Design(KIND, key, subject, batch.settings, anew=True)
        begun = Study(clone, self.run.options, design, self.run)
        begun.reach([self._seat])
        self._folder.mark_tidy(False)
        try:
            table = begun.table(KIND, begun.plan, strict=True)
            turn = await table.ask(self._seat, KIND, turn="annotations", shape=batch.shape, **batch.values)
        except Halt as halt:
            return study.ended(begun, study.halted(halt))
        if turn.data and not begun.journal.attempt.calls:
            replies = [call for call in begun.calls(KIND) if call.reply is not None]
            begun.journal.keep(replies[-1], begun.plan.conversation)
        begun.journal.begin()
        self._count(begun, asked, "" if turn.data else turn.cause)
        return study.ended(begun, Result(STUDIED, dates.stamp(dates.now())))

    def _count(self, begun: Study, asked: Sequence[Asked], cause: str) -> None:
        reading = annotations.read(begun.journal.attempt, annotations.unchanged(self._folder, begun.plan))
        for document in asked:
            name, fault = stem(document.path), reading.faults.get(document.path)
            if document.path in reading.annotations:
                self.tally.annotated.append(name)
                self.tally.left -= 1
            else:
                fault = cause or fault or "It changed while it was read."
            if fault:
                self.tally.faults[name] = fault
                log.warning("%s: %s", one_line(name), one_line(fault, 300))

    def _summed(self, outcomes: Sequence[Outcome]) -> Outcome:
        commits = [outcome.commit for outcome in outcomes if outcome.commit]
        whole = replace(
            outcomes[-1],
            commit=commits[-1] if commits else None,
            cost_usd=round(sum(outcome.cost_usd for outcome in outcomes), 6),
            unsure_usd=round(sum(outcome.unsure_usd for outcome in outcomes), 6),
        )
        missed = self.tally.faults.keys() - set(self.tally.annotated)
        if whole.error or not missed:
            return whole
        error = f"No annotation came of {counted(len(missed), 'document')}. The same command asks again."
        return replace(whole, outcome="partial" if self.tally.annotated else "failed", error=error)


def _bounds(run: Run, seat: Seat) -> Bounds:
    bounds = batches.bounds_for(seat, fitting.window_of(run, seat))
    if bounds is batches.SMALL:
        log.warning(
            "%s is too small to link decisions. It gives only topics and sentences, for one document a call.",
            seat.model,
        )
    return bounds
