"""The decision matrix. Experts give scores; every sum, veto and sensitivity is the program's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from kess.record.frame import Frame
from kess.record.minutes import Finding
from kess.text import listing

# On a scale of 1 to 5, two scores this far apart are a strong disagreement.
CONTESTED_FROM = 3


@dataclass(frozen=True)
class Sheet:
    """One expert's scores by candidate and criterion, and the non-negotiable that a candidate breaks, if any."""

    expert: str
    scores: Mapping[str, Mapping[str, int]]
    breaks: Mapping[str, str]

    def revised(self, second: "Sheet", cells: Sequence[tuple[str, str]]) -> "Sheet":
        """A clarification is about these cells alone, and lifts no veto."""
        scores = {
            candidate: {
                name: (second if (candidate, name) in cells else self).scores[candidate][name] for name in row
            }
            for candidate, row in self.scores.items()
        }
        return Sheet(self.expert, scores, self.breaks)


@dataclass(frozen=True)
class Matrix:
    frame: Frame
    sheets: Sequence[Sheet]

    @cached_property
    def weights(self) -> dict[str, Fraction]:
        exact = {name: Fraction(str(weight)) for name, weight in self.frame.criteria.items()}
        return {name: weight / sum(exact.values()) for name, weight in exact.items()}

    @cached_property
    def standing(self) -> list[str]:
        """One expert's word rules a candidate out: a non-negotiable is not put to the vote."""
        return [
            each for each in self.frame.candidates if not any(each in sheet.breaks for sheet in self.sheets)
        ]

    def score(self, candidate: str, criterion: str) -> Fraction:
        return Fraction(sum(sheet.scores[candidate][criterion] for sheet in self.sheets), len(self.sheets))

    def total(self, candidate: str) -> Fraction:
        return sum(
            (weight * self.score(candidate, name) for name, weight in self.weights.items()), Fraction()
        )

    def best(self, among: Sequence[str]) -> list[str]:
        return [each for each in among if self.total(each) == max(map(self.total, among))]

    @property
    def choices(self) -> dict[str, list[str]]:
        """What each expert's own scores would choose among the candidates that stand."""
        return {sheet.expert: Matrix(self.frame, [sheet]).best(self.standing) for sheet in self.sheets}

    @property
    def contested(self) -> list[tuple[str, str]]:
        cells = ((candidate, name) for candidate in self.standing for name in self.weights)
        spread = {cell: [sheet.scores[cell[0]][cell[1]] for sheet in self.sheets] for cell in cells}
        return [cell for cell, scores in spread.items() if max(scores) - min(scores) >= CONTESTED_FROM]

    @property
    def undecided(self) -> str:
        """Why a person must decide, or nothing."""
        if not self.standing:
            return "Every candidate breaks a non-negotiable."
        if len(best := self.best(self.standing)) > 1:
            return f"{listing(best)} score the same."
        votes = {each: sum(chosen == [each] for chosen in self.choices.values()) for each in self.standing}
        split = [each for each, count in votes.items() if count and count == max(votes.values())]
        return f"The experts are split evenly between {listing(split)}." if len(split) > 1 else ""

    @property
    def winner(self) -> str | None:
        return None if self.undecided else self.best(self.standing)[0]

    def tipping_points(self) -> Iterator[tuple[str, Fraction, str]]:
        """For each criterion, the nearest weight at which a rival draws level, the others keeping their ratios."""
        [winner] = self.best(self.standing)
        for name, weight in self.weights.items():
            points = []
            for rival in (each for each in self.standing if each != winner and weight < 1):
                here = self.score(winner, name) - self.score(rival, name)
                elsewhere = (self.total(winner) - self.total(rival) - weight * here) / (1 - weight)
                if here * elsewhere < 0:
                    points.append((elsewhere / (elsewhere - here), rival))
            if points:
                yield name, *min(points, key=lambda point: abs(point[0] - weight))

    def finding(self) -> Finding:
        rows = [
            (
                "Candidate",
                *(f"{name} ({float(weight):.0%})" for name, weight in self.weights.items()),
                "Total",
            )
        ]
        for each in sorted(
            self.frame.candidates, key=lambda each: (each not in self.standing, -self.total(each))
        ):
            cells = (
                f"{float(self.score(each, n)):.1f}{' contested' * ((each, n) in self.contested)}"
                for n in self.weights
            )
            rows.append(
                (each, *cells, f"{float(self.total(each)):.2f}" if each in self.standing else "ruled out")
            )
        return Finding("Matrix", tuple(self._sentences()), tuple(rows))

    def _sentences(self) -> Iterator[str]:
        best = self.best(self.standing)
        yield self.undecided or f"{best[0]} scores highest, on the experts' mean scores from 1 to 5."
        for sheet in self.sheets:
            yield from (
                f"{each} is ruled out: {sheet.expert} finds that it breaks: {rule}"
                for each, rule in sheet.breaks.items()
            )
        for candidate, name in self.contested:
            given = listing(f"{sheet.scores[candidate][name]} from {sheet.expert}" for sheet in self.sheets)
            yield f"Contested: {candidate} on {name} got {given}."
        if self.winner and len(self.standing) > 1:
            points = list(self.tipping_points())
            for name, weight, rival in points:
                way, now = (
                    "fell below" if weight < self.weights[name] else "rose above",
                    float(self.weights[name]),
                )
                yield f"{rival} would lead if the weight of {name}, now {now:.0%}, {way} {float(weight):.0%}."
            if not points:
                yield "No change to a single weight would change the winner."
