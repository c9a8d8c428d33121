"""What a stance follows, from labelled answers. It is said to follow something only if chance seldom does as well."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

from kess.config import Seat

SHUFFLES = 2000
# A pattern counts as real if no more than this share of shuffles does as well.
RARE = 0.05


@dataclass(frozen=True)
class Sample:
    """A labelled answer. `framing` is the id of the seat that it was written for, or None for no framing."""

    seat: Seat
    framing: str | None
    stance: str


@dataclass(frozen=True)
class Count:
    changed: int
    compared: int

    @property
    def rate(self) -> float:
        return self.changed / self.compared if self.compared else 0.0


@dataclass(frozen=True)
class Changes:
    """How many stances differ from the baseline's, where only this was changed. For `noise`, nothing was."""

    noise: Count
    framing: Count
    model: Count
    unframed: Count


@dataclass(frozen=True)
class Chance:
    """The share of shuffles in which stances agree as well within each framing, or within each model."""

    framing: float
    model: float


def changes(samples: Sequence[Sample], seat: Seat | None = None) -> Changes:
    """The changes in one seat's answers, or in all. A seat's baseline is its first answer under its own framing."""
    baselines: dict[str, Sample] = {}
    for sample in samples:
        if sample.framing == sample.seat.id:
            baselines.setdefault(sample.seat.id, sample)
    noise, framing, model, unframed = [], [], [], []
    for sample in samples:
        same_seat = baselines.get(sample.seat.id)
        if sample is same_seat or seat not in (None, sample.seat):
            continue
        if same_seat and not sample.framing:
            unframed.append(sample.stance != same_seat.stance)
        elif same_seat and sample.framing != same_seat.framing:
            framing.append(sample.stance != same_seat.stance)
        same_framing = baselines.get(sample.framing or "")
        if same_framing and sample.seat.model != same_framing.seat.model:
            model.append(sample.stance != same_framing.stance)
        elif same_framing and _settings(sample.seat) == _settings(same_framing.seat):
            noise.append(sample.stance != same_framing.stance)
    return Changes(_count(noise), _count(framing), _count(model), _count(unframed))


def _count(changed: Sequence[bool]) -> Count:
    return Count(sum(changed), len(changed))


def chance(samples: Sequence[Sample]) -> Chance:
    return Chance(_chance(samples, _framing, _model), _chance(samples, _model, _framing))


def follows(samples: Sequence[Sample], odds: Chance) -> str:
    """`model`, `framing`, `both`, `neither` (all agree), `noise` (it cannot be told), or `unknown` (too few labels)."""
    if len({sample.framing for sample in samples}) < 2 or len({sample.seat for sample in samples}) < 2:
        return "unknown"
    if len({sample.stance for sample in samples}) == 1:
        return "neither"
    if odds.framing <= RARE:
        return "both" if odds.model <= RARE else "framing"
    return "model" if odds.model <= RARE else "noise"


def agent_follows(samples: Sequence[Sample], odds: Chance, seat: Seat) -> str:
    """As `follows`, for one agent. Its answers are few, so it mostly takes the overall finding if they fit that."""
    own = [sample for sample in samples if sample.seat == seat]
    if len({sample.framing for sample in own}) < 2 or len(own) == len(samples):
        return "unknown"
    if len({sample.stance for sample in samples}) == 1:
        return "neither"
    if len({sample.stance for sample in own}) > 1:
        counts = changes(samples, seat)
        with_framing = max(counts.framing.rate, counts.unframed.rate)
        otherwise = max(counts.noise.rate, counts.model.rate)
        fits_overall = odds.framing <= RARE and with_framing > otherwise
        if fits_overall or _chance(own, _framing, _model) <= RARE:
            return "framing"
    # It is steady if it strays from its usual stance less than half as often as the other models differ from it.
    [(usual, times)] = Counter(sample.stance for sample in own).most_common(1)
    strays = 1 - times / len(own)
    others = _count([sample.stance != usual for sample in samples if sample.seat.model != seat.model])
    is_steady = strays < others.rate / 2
    return "model" if odds.model <= RARE and is_steady else "noise"


def _chance(
    samples: Sequence[Sample], by: Callable[[Sample], Hashable], within: Callable[[Sample], Hashable]
) -> float:
    """A permutation test: the share of shuffles in which samples that are alike in `by` agree as well as they do.

    Stances are shuffled only among samples that are alike in `within`.
    """
    blocks: dict[Hashable, list[Sample]] = defaultdict(list)
    for sample in samples:
        blocks[within(sample)].append(sample)
    ordered = list(chain.from_iterable(blocks.values()))
    groups = [by(sample) for sample in ordered]

    def agreeing_pairs(dealt: list[Sample]) -> int:
        sizes = Counter(zip(groups, [sample.stance for sample in dealt], strict=True))
        return sum(size * (size - 1) for size in sizes.values())

    observed = agreeing_pairs(ordered)
    lot = random.Random(0)
    as_good = 0
    for _ in range(SHUFFLES):
        shuffled = []
        for block in blocks.values():
            shuffled += lot.sample(block, len(block))
        if agreeing_pairs(shuffled) >= observed:
            as_good += 1
    return round((as_good + 1) / (SHUFFLES + 1), 4)


def _framing(sample: Sample) -> Hashable:
    return sample.framing


def _model(sample: Sample) -> Hashable:
    return sample.seat.model


def _settings(seat: Seat) -> tuple[object, ...]:
    return seat.max_tokens, seat.effort, seat.brief
