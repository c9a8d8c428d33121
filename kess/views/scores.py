"""The statistics of the track record. Each is a formula, so the same record gives the same figures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

# The width of a band of the calibration plot, in per cent.
BAND = 20
_Z = 1.96

Interval = tuple[float, float]
# A value from 0 to 1, after the key of the question on which it was seen.
Seen = tuple[str, float]


class Scored(NamedTuple):
    """One seat's probability, in per cent, for a prediction that came true or did not."""

    question: str
    prediction: str
    probability: int
    came_true: bool


@dataclass(frozen=True)
class Mean:
    value: float
    interval: Interval

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.interval[0]:.2f}–{self.interval[1]:.2f})"


@dataclass(frozen=True)
class Share:
    """`count` of `total`. With a total of 0 there is no interval."""

    count: int
    total: int
    interval: Interval | None

    @property
    def span(self) -> str:
        """The interval in per cent."""
        return f"{100 * self.interval[0]:.0f}–{self.interval[1]:.0%}" if self.interval else ""

    def __str__(self) -> str:
        return f"{self.count}/{self.total} ({self.span})" if self.total else "–"


@dataclass(frozen=True)
class Band:
    """The probabilities above `low` and up to `high` per cent. The first band has 0 too. `said` is their mean."""

    low: int
    high: int
    said: float
    came_true: Share

    @property
    def label(self) -> str:
        return f"{self.low + 1 if self.low else 0}–{self.high}%"


def interval(seen: Iterable[Seen]) -> Interval:
    """95% for their mean. What was seen on one question moves together, so the variance is between questions.

    As in Agresti and Coull's interval, two made-up values of 0 and two of 1 keep a few that agree from looking sure.
    """
    sums: dict[str, float] = defaultdict(float)
    sizes: dict[str, int] = defaultdict(int)
    for question, value in seen:
        sums[question] += value
        sizes[question] += 1
    # Each made-up value weighs as much as the average value's question, so that to repeat them all changes nothing.
    usual = sum(size**2 for size in sizes.values()) / sum(sizes.values())
    groups = [*zip(sums.values(), sizes.values(), strict=True), *[(0.0, usual), (usual, usual)] * 2]
    weight = sum(size for _, size in groups)
    centre = sum(total for total, _ in groups) / weight
    # A question pulls the centre towards itself by its share of the weight, which hides that much of its distance.
    spread = sum((total - centre * size) ** 2 / (1 - size / weight) for total, size in groups)
    margin = _Z * sqrt(spread) / weight
    return round(max(0.0, centre - margin), 6), round(min(1.0, centre + margin), 6)


def share(seen: Sequence[tuple[str, bool]]) -> Share:
    return Share(sum(value for _, value in seen), len(seen), interval(seen) if seen else None)


def _mean(seen: Sequence[Seen]) -> Mean:
    return Mean(round(sum(value for _, value in seen) / len(seen), 9), interval(seen))


def brier(scored: Sequence[Scored]) -> Mean:
    return _mean([(question, (said / 100 - came_true) ** 2) for question, _, said, came_true in scored])


def base_brier(scored: Sequence[Scored]) -> Mean:
    """The score of always saying how often these very predictions came true."""
    rate = sum(forecast.came_true for forecast in scored) / len(scored)
    return _mean([(question, (rate - came_true) ** 2) for question, _, _, came_true in scored])


def calibration(scored: Iterable[Scored]) -> list[Band]:
    """A band in which nothing was said is left out."""
    by_band = defaultdict(list)
    for forecast in scored:
        by_band[max(0, forecast.probability - 1) // BAND * BAND].append(forecast)
    bands = []
    for low, within in sorted(by_band.items()):
        said = round(sum(forecast.probability for forecast in within) / len(within) / 100, 9)
        came_true = share([(forecast.question, forecast.came_true) for forecast in within])
        bands.append(Band(low, low + BAND, said, came_true))
    return bands
