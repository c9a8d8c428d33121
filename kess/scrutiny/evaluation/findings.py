"""From the marks to the figures that `--json` prints and the report shows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kess.scrutiny.evaluation import marks, measures, roster
from kess.scrutiny.evaluation.marks import Arm, Pattern
from kess.scrutiny.evaluation.measures import Interval
from kess.scrutiny.evaluation.rows import Row


@dataclass(frozen=True)
class Difference:
    """`wins` and `losses` count the questions that only the arm, or only its baseline, got right."""

    difference: float
    interval: Interval
    wins: int
    losses: int


@dataclass(frozen=True)
class Judging:
    """Among a protocol's own answers, more than half are a majority, and any fewer a minority."""

    right_majorities: int
    overturned: int
    right_minorities: int
    rescued: int


@dataclass(frozen=True)
class Agreement:
    """The questions on which the agents of each of `groups` gave one answer, and the `silent` ones none."""

    groups: Sequence[Sequence[str]]
    silent: Sequence[str]
    questions: int
    right: Mapping[str, int]
    accuracy: Mapping[str, float]


@dataclass(frozen=True)
class Findings:
    """Each mapping is by arm. `ungradable` has the ids of the rows that count as wrong for want of an answer."""

    questions: int
    right: Mapping[str, int]
    accuracy: Mapping[str, float]
    intervals: Mapping[str, Interval]
    differences: Mapping[str, Mapping[str, Difference]]
    tokens: Mapping[str, int]
    costs_usd: Mapping[str, float]
    ungradable: Mapping[str, Sequence[str]]
    synthesis: Mapping[str, Judging]
    # By protocol, the ids of the rows on which it went on without a seat.
    short_handed: Mapping[str, Sequence[str]]
    # By the model that was asked for, the others that its server reported.
    substituted: Mapping[str, Sequence[str]]
    best_agent: str
    error_correlation: float | None
    effective_voices: float
    patterns: Sequence[Agreement]
    roster: str


def of(arms: Sequence[Arm], rows: Sequence[Row]) -> Findings:
    right = {arm.name: arm.right(rows) for arm in arms}
    draws = measures.bootstrap(right)
    agents = [arm for arm in arms if arm.kind == "agent"]
    protocols = [arm for arm in arms if arm.kind == "protocol"]
    correlation = measures.error_correlation([right[arm.name] for arm in agents])
    # With no protocol, as for recorded answers, the majority is what is set against the agents.
    compared_kinds = ("protocol", "learned") if protocols else ("majority", "learned")
    compared = [arm for arm in arms if arm.kind in compared_kinds]
    differences = {}
    for arm in compared:
        baselines = _baselines(arm, arms)
        differences[arm.name] = {name: _difference(arm.name, name, right, draws) for name in baselines}
    return Findings(
        questions=len(rows),
        right={name: sum(scores) for name, scores in right.items()},
        accuracy={name: _accuracy(scores) for name, scores in right.items()},
        intervals={name: measures.accuracy_interval(drawn, len(rows)) for name, drawn in draws.items()},
        differences=differences,
        tokens={arm.name: sum(mark.tokens for mark in arm.marks) for arm in arms},
        costs_usd={arm.name: round(sum(mark.cost_usd for mark in arm.marks), 6) for arm in arms},
        ungradable={arm.name: _ungradable(arm, rows) for arm in arms},
        synthesis={arm.name: _judging(arm, rows) for arm in protocols},
        short_handed={arm.name: _short_handed(arm, rows) for arm in protocols},
        substituted=_substituted(arms),
        best_agent=marks.best(agents, rows).name,
        error_correlation=None if correlation is None else round(correlation, 6),
        effective_voices=round(measures.effective_voices(len(agents), correlation), 6),
        patterns=_patterns(agents, right),
        roster=roster.supported(arms, rows),
    )


def _accuracy(right: Sequence[bool]) -> float:
    return sum(right) / len(right)


def _baselines(arm: Arm, arms: Sequence[Arm]) -> list[str]:
    """The names of what an arm is set against: a protocol also meets the learned arm and its own resampled one."""
    kinds = ("agent", "majority", "learned") if arm.kind == "protocol" else ("agent", "majority")
    others = [other for other in arms if other is not arm]
    return [other.name for other in others if other.kind in kinds or other.of == arm.name]


def _difference(
    arm: str, baseline: str, right: Mapping[str, Sequence[bool]], draws: Mapping[str, Sequence[float]]
) -> Difference:
    drawn = [ours - theirs for ours, theirs in zip(draws[arm], draws[baseline], strict=True)]
    wins, losses = measures.disputed(right[arm], right[baseline])
    return Difference(
        difference=round(_accuracy(right[arm]) - _accuracy(right[baseline]), 6),
        interval=measures.interval(drawn),
        wins=wins,
        losses=losses,
    )


def _patterns(agents: Sequence[Arm], right: Mapping[str, Sequence[bool]]) -> list[Agreement]:
    """Each pattern of agreement that occurs, the commonest first."""
    rows_of: dict[Pattern, list[int]] = defaultdict(list)
    for place, given in enumerate(zip(*(agent.marks for agent in agents), strict=True)):
        rows_of[marks.pattern([mark.answer for mark in given])].append(place)
    found = []
    for pattern, places in rows_of.items():
        groups = [[agents[member].name for member in group] for group in pattern]
        silent = [agent.name for agent in agents if not agent.marks[places[0]].answer]
        counts = {name: sum(scores[place] for place in places) for name, scores in right.items()}
        accuracy = {name: count / len(places) for name, count in counts.items()}
        found.append(Agreement(groups, silent, len(places), counts, accuracy))
    return sorted(found, key=lambda agreement: agreement.questions, reverse=True)


def _ungradable(arm: Arm, rows: Sequence[Row]) -> list[str]:
    return [row.id for row, mark in zip(rows, arm.marks, strict=True) if mark.answer is None]


def _short_handed(arm: Arm, rows: Sequence[Row]) -> list[str]:
    return [row.id for row, mark in zip(rows, arm.marks, strict=True) if mark.short_handed]


def _substituted(arms: Sequence[Arm]) -> dict[str, list[str]]:
    pairs: set[tuple[str, str]] = set()
    for arm in arms:
        for mark in arm.marks:
            pairs |= mark.substituted
    by_model: dict[str, list[str]] = {}
    for requested, served in sorted(pairs):
        by_model.setdefault(requested, []).append(served)
    return by_model


def _judging(arm: Arm, rows: Sequence[Row]) -> Judging:
    # For each question that a majority, or only a minority, had right: whether the synthesis had it right.
    majorities, minorities = [], []
    for mark, row in zip(arm.marks, rows, strict=True):
        backers = mark.own.count(row.key.right)
        is_right = mark.answer == row.key.right
        if 2 * backers > len(mark.own):
            majorities.append(is_right)
        elif backers:
            minorities.append(is_right)
    return Judging(len(majorities), majorities.count(False), len(minorities), minorities.count(True))
