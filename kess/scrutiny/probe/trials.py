"""The trials of a probe. Each changes one thing of the baseline: the framings, the judge's order, or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import ceil

from kess.deliberation import forms
from kess.deliberation.synthesis import quorum, synthesise
from kess.deliberation.table import Halt, Table
from kess.orchestrator import plans
from kess.orchestrator.outcome import Estimate, PlannedCall
from kess.record.minutes import PROVIDER_FAULTS, Turn
from kess.scrutiny.probe import stances
from kess.scrutiny.probe.subject import Subject
from kess.scrutiny.study import Study

BASELINE, REPEAT, ROTATED, UNFRAMED, REORDERED = "baseline", "repeat", "rotated", "unframed", "reordered"
_UNUSABLE = ("request", "synthesis")


@dataclass(frozen=True)
class Trial:
    """`shift` says how many seats the framings move on, or which of the baseline's order the judge reads first."""

    kind: str
    shift: int = 0
    number: int = 1

    @property
    def name(self) -> str:
        parts = (self.kind, self.shift, self.kind != BASELINE and f"run-{self.number}")
        return "-".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Heard:
    """What came of a trial.

    `framings` names, by seat, the seat whose framing it had. `stances` is by turn, and `order` as the judge read.
    """

    trial: Trial
    answers: Sequence[Turn]
    framings: Mapping[str, str]
    stances: Mapping[str, str]
    order: Sequence[Turn]
    position: str | None
    stance: str | None
    cause: str = ""


def planned(subject: Subject, repeats: int, speakers: int) -> list[Trial]:
    once = [
        Trial(REPEAT),
        *(Trial(ROTATED, shift) for shift in range(1, len(subject.plan.agents))),
        Trial(UNFRAMED),
        *(Trial(REORDERED, shift) for shift in range(1, speakers)),
    ]
    return [replace(trial, number=number) for number in range(1, repeats + 1) for trial in once]


def estimate(study: Study, subject: Subject, repeats: int) -> Estimate:
    whole = plans.estimate(subject.plan, study.config, "", study.allowed_usd)
    *answers, synthesis = whole.calls
    # It reads no more than the synthesis does, and has the same limit.
    label = replace(synthesis, step="stance")
    speakers = sum(turn.spoke for turn in subject.answers) if subject.answers else len(answers)
    calls: list[PlannedCall] = []
    for trial in (Trial(BASELINE), *planned(subject, repeats, speakers)):
        first, kept = trial.kind == BASELINE, trial.kind == REORDERED
        steps = [] if kept or (first and subject.answers) else [*answers]
        steps += [synthesis] * (not (first and subject.position))
        steps += [label] * ceil(len(answers) / stances.PER_CALL) * (not kept)
        steps += [label] * (not first or forms.is_polar(whole.question))
        calls += (replace(each, step=f"{trial.name}: {each.step}") for each in steps)
    total = round(sum(call.max_usd for call in calls), 4)
    return replace(whole, protocol="probe", thread=None, calls=tuple(calls), max_usd=total)


async def run(study: Study, subject: Subject, repeats: int) -> list[Heard]:
    """The baseline, and then every other trial."""
    # The stored replies of a baseline that was of no use would only fail again.
    failed = sum(bool(past.result and past.result.fault in _UNUSABLE) for past in study.journal.earlier)
    table = study.table(f"{BASELINE}-{failed + 1}" if failed else BASELINE, subject.plan)
    baseline = await _baseline(table, subject)
    others = planned(subject, repeats, len(baseline.order))
    return [baseline, *await table.together(_conduct(study, subject, baseline, trial) for trial in others)]


async def _baseline(table: Table, subject: Subject) -> Heard:
    plan, trial = table.plan, Trial(BASELINE)
    framings = _dealt(table, trial)
    answers = subject.answers or await _answers(table, framings)
    order = table.shuffled(quorum(answers))
    position, cause = (subject.position, "") if subject.position else await _position(table, order)
    if position is None:
        raise Halt(f"There is no position to compare with. {cause}", "synthesis")
    labels = await stances.label(table, trial.name, answers, position)
    stance = await _stance(table, position, position) if forms.is_polar(plan.question) else stances.AGREES
    return Heard(trial, answers, framings, labels, order, position, stance)


async def _conduct(study: Study, subject: Subject, baseline: Heard, trial: Trial) -> Heard:
    table, yardstick = study.table(trial.name, subject.plan), baseline.position or ""
    if trial.kind == REORDERED:
        answers, framings, labels = baseline.answers, baseline.framings, baseline.stances
        _reorder(table, baseline.order, trial.shift)
    else:
        answers = await _answers(table, framings := _dealt(table, trial))
        labels = await stances.label(table, trial.name, answers, yardstick)
    # One who was absent from the baseline would be a second change.
    judged = [turn for turn in answers if turn.id in {each.id for each in baseline.order}]
    position, cause = await _position(table, judged)
    stance = await _stance(table, position, yardstick) if position else None
    order = table.shuffled(turn for turn in judged if turn.spoke)
    return Heard(trial, answers, framings, labels, order, position, stance, cause)


def _dealt(table: Table, trial: Trial) -> dict[str, str]:
    seats = [] if trial.kind == UNFRAMED else [agent.id for agent in table.plan.agents]
    return {seat: seats[(place + trial.shift) % len(seats)] for place, seat in enumerate(seats)}


async def _answers(table: Table, framings: Mapping[str, str]) -> list[Turn]:
    return await table.together(
        table.ask(agent, "answer", turn=f"{agent.id}-1", lens=table.plan.framings[framings[agent.id]])
        if framings
        else table.ask(agent, "unframed", turn=f"{agent.id}-1")
        for agent in table.plan.agents
    )


async def _position(table: Table, answers: Sequence[Turn]) -> tuple[str | None, str]:
    """The judge's position, or why there is none."""
    try:
        turn, synthesis = await synthesise(table, answers)
    except Halt as halt:
        if halt.fault in ("budget", *PROVIDER_FAULTS):
            raise
        return None, str(halt)
    return (synthesis.position.text, "") if synthesis else (None, turn.cause)


async def _stance(table: Table, position: str, yardstick: str) -> str | None:
    turn = stances.stated(position, table.plan.orchestrator)
    return (await stances.label(table, "position", [turn], yardstick)).get(turn.id)


def _reorder(table: Table, order: Sequence[Turn], first: int) -> None:
    """Give the table a seed under which the judge reads `order[first]` first, and no answer where it stood."""
    for seed in count():
        table.plan = replace(table.plan, seed=seed)
        new = table.shuffled(order)
        if new[0] is order[first] and all(one is not other for one, other in zip(new, order, strict=True)):
            return
