"""The statistics: a paired bootstrap, and how many independent voices a roster is worth."""

import random
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb
from statistics import correlation, fmean, quantiles

DRAWS = 2000
# Below this many questions, a bootstrap's intervals are too narrow.
FEW = 30
SIGNIFICANCE = 0.05

Interval = tuple[float, float]


def bootstrap(right: Mapping[str, Sequence[bool]]) -> dict[str, list[float]]:
    """Each arm's accuracy on the same draws of questions, so that differences between arms are paired."""
    questions = list(zip(*right.values(), strict=True))
    # For speed, a question is one integer with a field of bits for each arm, so that one sum scores every arm.
    # A field is wide enough to count all the questions.
    width = len(questions).bit_length()
    packed = [_pack(scores, width) for scores in questions]
    draw = random.Random(0)
    totals = [sum(draw.choices(packed, k=len(packed))) for _ in range(DRAWS)]
    accuracies = {}
    for place, name in enumerate(right):
        accuracies[name] = [_unpack(total, place, width) / len(questions) for total in totals]
    return accuracies


def _pack(scores: Sequence[bool], width: int) -> int:
    return sum(score << (width * place) for place, score in enumerate(scores))


def _unpack(packed: int, place: int, width: int) -> int:
    return (packed >> (width * place)) % (1 << width)


def interval(draws: Sequence[float]) -> Interval:
    """The middle 95%."""
    low, *_, high = quantiles(draws, n=40, method="inclusive")
    return round(low, 6), round(high, 6)


def accuracy_interval(draws: Sequence[float], questions: int) -> Interval:
    """Where all are right or all wrong, so is every draw. The exact binomial bound then stands in."""
    bound = 0.025 ** (1 / questions)
    if min(draws) == 1:
        return round(bound, 6), 1.0
    if max(draws) == 0:
        return 0.0, round(1 - bound, 6)
    return interval(draws)


def disputed(ours: Sequence[bool], theirs: Sequence[bool]) -> tuple[int, int]:
    """How many questions only the first arm got right, and how many only the second."""
    pairs = list(zip(ours, theirs, strict=True))
    return pairs.count((True, False)), pairs.count((False, True))


def sign_test(wins: int, losses: int) -> float:
    """How often a fair coin splits this many questions as unevenly, either way."""
    total = wins + losses
    as_uneven = sum(comb(total, fewer) for fewer in range(min(wins, losses) + 1))
    return min(1.0, 2 * as_uneven / (1 << total))


def error_correlation(right: Sequence[Sequence[bool]]) -> float | None:
    """The mean correlation over pairs of agents, leaving out any that is always right or always wrong.

    If that leaves no pair, it is the share of pairs that are marked alike on every question.
    """
    if len(right) < 2:
        return None
    varied = [scores for scores in right if any(scores) and not all(scores)]
    if len(varied) >= 2:
        return fmean([correlation(one, other) for one, other in combinations(varied, 2)])
    return fmean([one == other for one, other in combinations(right, 2)])


def effective_voices(voices: int, rho: float | None) -> float:
    """How many independent agents are worth as much as these, whose errors correlate at `rho`."""
    return voices / (1 + (voices - 1) * max(rho or 0.0, 0.0))
