"""Which roster the figures support: all the agents, the best one alone, or neither so far."""

from collections.abc import Sequence

from kess.scrutiny.evaluation import marks, measures
from kess.scrutiny.evaluation.marks import Arm
from kess.scrutiny.evaluation.measures import FEW, SIGNIFICANCE
from kess.scrutiny.evaluation.rows import Row
from kess.text import counted

# A gain in accuracy of up to this many points is not held to be worth more agents.
_SLIGHT_POINTS = 1
_UNSURE = "This sample cannot tell which roster is best"


def supported(arms: Sequence[Arm], rows: Sequence[Row]) -> str:
    """One sentence. Every winner is picked after the fact, and so is held to a stricter test."""
    agents = [arm for arm in arms if arm.kind == "agent"]
    if len(agents) == 1:
        return f"{_UNSURE}: only {agents[0].name} was measured."
    if len(rows) < FEW:
        return f"{_UNSURE}: it has {counted(len(rows), 'question')}, and that takes at least {FEW}."

    one_model = [arm for arm in arms if arm.kind in ("agent", "resampled")]
    combined = [arm for arm in arms if arm.kind in ("majority", "learned", "protocol")]
    winners = [arm for arm in combined if _beats(arm, one_model, rows, picked_from=len(combined))]
    if winners:
        return (
            f"The figures support all {len(agents)} agents, combined by {marks.best(winners, rows).name}, "
            "which clearly beat even the agent that turned out best."
        )

    best = marks.best(agents, rows)
    best_combined = marks.best(combined, rows)
    best_of_one = marks.best(one_model, rows)
    gain = _lead(best_combined, best_of_one, rows)
    if gain > _SLIGHT_POINTS:
        return (
            f"{_UNSURE}: {best_combined.name} was {gain:.1f} points ahead of {best_of_one.name}, "
            "the best result of one model, but that may be chance."
        )
    others = [agent for agent in agents if agent is not best]
    if not _beats(best, others, rows, picked_from=len(agents)):
        return (
            f"{_UNSURE}: no way of combining the agents clearly beat one model, and {best.name} "
            "was not clearly the best of them, given that it was picked after the fact."
        )
    needs_samples = _lead(best_combined, best, rows) > _SLIGHT_POINTS
    how = "alone, asked several times" if needs_samples else "alone"
    return (
        f"The figures support {best.name} {how}: it clearly beat every other agent, even for one picked "
        "after the fact, and no way of combining them gained more than a point on it."
    )


def _beats(arm: Arm, rivals: Sequence[Arm], rows: Sequence[Row], picked_from: int) -> bool:
    """Whether it beats every rival in a sign test, whose level is shared among the arms that could have won."""
    right = arm.right(rows)
    for rival in rivals:
        wins, losses = measures.disputed(right, rival.right(rows))
        if wins <= losses or measures.sign_test(wins, losses) > SIGNIFICANCE / picked_from:
            return False
    return True


def _lead(arm: Arm, other: Arm, rows: Sequence[Row]) -> float:
    """In points of accuracy."""
    return 100 * (sum(arm.right(rows)) - sum(other.right(rows))) / len(rows)
