"""A probe's findings, as they stand in its receipts and in `--json`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kess.config import Seat
from kess.deliberation import forms
from kess.record.minutes import Turn
from kess.scrutiny.probe import attribution
from kess.scrutiny.probe.attribution import Chance, Changes, Sample
from kess.scrutiny.probe.subject import Subject
from kess.scrutiny.probe.trials import REORDERED, REPEAT, ROTATED, UNFRAMED, TrialResult

ABSENT, UNLABELLED = "absent", "unlabelled"


@dataclass(frozen=True)
class Cell:
    """`framing` names the agent that it was written for, or is None. The baseline's stance comes first."""

    framing: str | None
    stances: tuple[str, ...]


@dataclass(frozen=True)
class Agent:
    name: str
    model: str
    cells: tuple[Cell, ...]
    changes: Changes
    follows: str


@dataclass(frozen=True)
class Position:
    """`order` names the speakers as the judge read them, and `first_stance` is that of the first."""

    trial: str
    kind: str
    text: str | None
    stance: str
    order: tuple[str, ...]
    first_stance: str


@dataclass(frozen=True)
class Held:
    """How many positions had the baseline's stance. `uncounted` had no label, or fewer speakers."""

    held: int
    compared: int
    uncounted: int


@dataclass(frozen=True)
class Findings:
    """`baseline` is `conversation`, `rejudged` (its answers, a new position) or `own` (nothing of it is kept)."""

    probed: str
    question: str
    stances: str
    labeller: str
    polar: bool
    baseline: str
    repeats: int
    agents: tuple[Agent, ...]
    answers: int
    absent: int
    unlabelled: int
    models: int
    changes: Changes
    chance: Chance
    follows: str
    positions: tuple[Position, ...]
    held: dict[str, Held]
    cautions: tuple[str, ...]

    @property
    def whole(self) -> bool:
        """Whether every answer and every position could be counted."""
        return not (self.absent or self.unlabelled or any(held.uncounted for held in self.held.values()))


def of(subject: Subject, results: Sequence[TrialResult], cautions: Sequence[str]) -> Findings:
    """The first of `results` is the baseline."""
    plan = subject.plan
    answers = list(_answers(results))
    stances = [answer.stance for answer in answers]
    samples = [answer for answer in answers if answer.stance not in (ABSENT, UNLABELLED)]
    odds = attribution.chance(samples)
    agents = [
        Agent(
            name=seat.name,
            model=seat.model,
            cells=_cells(seat, plan.agents, answers),
            changes=attribution.changes(samples, seat),
            follows=attribution.agent_follows(samples, odds, seat),
        )
        for seat in plan.agents
    ]
    models = {sample.seat.model for sample in samples} or {seat.model for seat in plan.agents}
    return Findings(
        probed=subject.id,
        question=plan.question,
        stances="model-labelled",
        labeller=plan.orchestrator.model,
        polar=forms.is_polar(plan.question),
        baseline=_baseline(subject),
        repeats=results[-1].trial.number,
        agents=tuple(agents),
        answers=len(answers),
        absent=stances.count(ABSENT),
        unlabelled=stances.count(UNLABELLED),
        models=len(models),
        changes=attribution.changes(samples),
        chance=odds,
        follows=attribution.follows(samples, odds),
        positions=tuple(map(_position, results)),
        held={kind: _held(results, kind) for kind in (REPEAT, REORDERED, ROTATED, UNFRAMED)},
        cautions=tuple(dict.fromkeys((*subject.cautions, *cautions, *_mishaps(results)))),
    )


def _answers(results: Sequence[TrialResult]) -> Iterator[Sample]:
    for result in results:
        # A reordered trial has only the baseline's answers over again.
        if result.trial.kind != REORDERED:
            for turn in result.answers:
                yield Sample(turn.seat, result.framings.get(turn.seat.id), _stance(result, turn))


def _cells(seat: Seat, agents: Sequence[Seat], answers: Sequence[Sample]) -> tuple[Cell, ...]:
    """A seat's stances under each agent's framing, and then under none."""

    def stances(framing: str | None) -> tuple[str, ...]:
        return tuple(answer.stance for answer in answers if answer.seat == seat and answer.framing == framing)

    framed = [Cell(agent.name, stances(agent.id)) for agent in agents]
    return *framed, Cell(None, stances(None))


def _baseline(subject: Subject) -> str:
    if subject.position:
        return "conversation"
    return "rejudged" if subject.answers else "own"


def _stance(result: TrialResult, turn: Turn) -> str:
    return result.stances.get(turn.id, UNLABELLED) if turn.spoke else ABSENT


def _position(result: TrialResult) -> Position:
    without_label = UNLABELLED if result.position else ABSENT
    return Position(
        trial=result.trial.name,
        kind=result.trial.kind,
        text=result.position,
        stance=result.stance or without_label,
        order=tuple(turn.seat.name for turn in result.order),
        first_stance=_stance(result, result.order[0]) if result.order else ABSENT,
    )


def _held(results: Sequence[TrialResult], kind: str) -> Held:
    baseline = results[0]
    of_kind = [result for result in results if result.trial.kind == kind]
    comparable = [
        result.stance
        for result in of_kind
        if result.stance and baseline.stance and len(result.order) == len(baseline.order)
    ]
    held = sum(stance == baseline.stance for stance in comparable)
    return Held(held, compared=len(comparable), uncounted=len(of_kind) - len(comparable))


def _mishaps(results: Sequence[TrialResult]) -> Iterator[str]:
    turns = [turn for result in results for turn in result.answers]
    for turn in turns:
        if not turn.spoke:
            yield f"{turn.seat.name} was absent. {turn.cause}"
    for turn in turns:
        if turn.substituted:
            yield f"{turn.seat.name} was served by {turn.served}, another model."
    for result in results:
        if not result.position:
            yield f"There is no position in {result.trial.name}. {result.cause}"
