"""The findings as tables and sentences of plain text, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence

from kess.scrutiny.evaluation import measures
from kess.scrutiny.evaluation.findings import Difference, Findings
from kess.scrutiny.evaluation.marks import Arm
from kess.text import counted, dollars, listing

# Below this many questions, a bootstrap's intervals are too narrow.
FEW = 30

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
    if low <= 0 <= high or measures.sign_test(gap.wins, gap.losses) > 0.05:
        return "no clear difference"
    return "better" if low > 0 else "worse"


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
