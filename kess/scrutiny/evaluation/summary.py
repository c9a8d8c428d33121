"""The findings as tables and sentences of plain text, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping, Sequence

from kess.scrutiny.evaluation import measures
from kess.scrutiny.evaluation.findings import Agreement, Difference, Findings
from kess.scrutiny.evaluation.marks import Arm
from kess.scrutiny.evaluation.measures import FEW, SIGNIFICANCE
from kess.text import counted, dollars, listing

Grid = list[tuple[str, ...]]


def accuracy(found: Findings) -> Grid:
    has_costs = any(found.tokens.values())
    headings = ["Arm", "Right", "Accuracy", "95% interval", "Ungradable"]
    if has_costs:
        headings += ["Tokens", "Cost"]
    grid = [tuple(headings)]
    for name, (low, high) in found.intervals.items():
        cells = [
            name,
            f"{found.right[name]} of {found.questions}",
            f"{found.accuracy[name]:.1%}",
            f"{low:.1%} to {high:.1%}",
            str(len(found.ungradable[name])),
        ]
        if has_costs:
            cells += [f"{found.tokens[name]:,}", dollars(found.costs_usd[name])]
        grid.append(tuple(cells))
    return grid


def differences(found: Findings) -> Grid:
    grid: Grid = [("Arm", "Against", "Points", "95% interval", "Reading")]
    for name, against in found.differences.items():
        for baseline, gap in against.items():
            low, high = gap.interval
            points = f"{100 * gap.difference:+.1f}"
            interval = f"{100 * low:+.1f} to {100 * high:+.1f}"
            grid.append((name, baseline, points, interval, _reading(gap, found.questions)))
    return grid


def _reading(gap: Difference, questions: int) -> str:
    if questions < FEW:
        return "too few questions"
    low, high = gap.interval
    # With four or five questions in dispute the interval leaves out 0, though a coin often does as well.
    if low <= 0 <= high or measures.sign_test(gap.wins, gap.losses) > SIGNIFICANCE:
        return "no clear difference"
    return "better" if low > 0 else "worse"


def patterns_caption(arms: Sequence[Arm]) -> str:
    numbered = [f"{number} is {name}" for name, number in _numbers(arms).items()]
    return f"Accuracy by which agents gave the same answer, where {listing(numbered)}:"


def patterns(arms: Sequence[Arm], agreements: Sequence[Agreement]) -> Grid:
    numbers = _numbers(arms)
    grid: Grid = [("Pattern", "Questions", *(numbers.get(arm.name, arm.name) for arm in arms))]
    for agreement in agreements:
        shares = [f"{agreement.accuracy[arm.name]:.1%}" for arm in arms]
        grid.append((_pattern(agreement, numbers), str(agreement.questions), *shares))
    return grid


def _numbers(arms: Sequence[Arm]) -> dict[str, str]:
    """A number for each agent, since models' names would make the table of patterns too wide."""
    names = [arm.name for arm in arms if arm.kind == "agent"]
    return {name: str(number) for number, name in enumerate(names, 1)}


def _pattern(agreement: Agreement, numbers: Mapping[str, str]) -> str:
    """As in `1+3 vs 2, none from 4`."""

    def joined(names: Sequence[str]) -> str:
        return "+".join(numbers[name] for name in names)

    if not agreement.groups:
        return "no answers"
    sides = " vs ".join(map(joined, agreement.groups))
    return f"{sides}, none from {joined(agreement.silent)}" if agreement.silent else sides


def sentences(arms: Sequence[Arm], found: Findings) -> Iterator[str]:
    agents = sum(arm.kind == "agent" for arm in arms)
    rho = found.error_correlation
    alike = "" if rho is None else f" Their errors correlate at {rho:.2f}."
    yield f"Effective independent voices: {found.effective_voices:.2f} of {agents}.{alike}"
    for name, judging in found.synthesis.items():
        yield (
            f"Under {name}, the synthesis overturned {judging.overturned} of {judging.right_majorities} right "
            f"majorities, and rescued {judging.rescued} of {judging.right_minorities} right minorities."
        )
    for arm in arms:
        if arm.kind == "resampled":
            samples = sum(mark.samples for mark in arm.marks) / found.questions
            yield (
                f"At the tokens of {arm.of}, {found.best_agent} was sampled {samples:.1f} times a question. "
                "It was chosen as the most accurate alone on these same questions, which favours that baseline."
            )
    for model, served in found.substituted.items():
        yield f"A different model answered for {model}, at least once: {listing(served)}."
    for name, ids in found.short_handed.items():
        if ids:
            questions = counted(len(ids), "question")
            yield f"Under {name}, a seat failed or refused on {questions}, which went on without it."
    if found.questions < FEW:
        yield f"With fewer than {FEW} questions the intervals are too narrow to trust."
