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
        ruled_out = {candidate for sheet in self.sheets for candidate in sheet.breaks}
        return [candidate for candidate in self.frame.candidates if candidate not in ruled_out]

    def score(self, candidate: str, criterion: str) -> Fraction:
        return Fraction(sum(sheet.scores[candidate][criterion] for sheet in self.sheets), len(self.sheets))

    def total(self, candidate: str) -> Fraction:
        return sum(
            (weight * self.score(candidate, name) for name, weight in self.weights.items()), Fraction()
        )

    def best(self, among: Sequence[str]) -> list[str]:
        return [candidate for candidate in among if self.total(candidate) == max(map(self.total, among))]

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
        best = self.best(self.standing)
        if len(best) > 1:
            return f"{listing(best)} score the same."
        choices = list(self.choices.values())
        votes = {candidate: choices.count([candidate]) for candidate in self.standing}
        split = [candidate for candidate, count in votes.items() if count and count == max(votes.values())]
        return f"The experts are split evenly between {listing(split)}." if len(split) > 1 else ""

    @property
    def winner(self) -> str | None:
        return None if self.undecided else self.best(self.standing)[0]

    def tipping_points(self) -> Iterator[tuple[str, Fraction, str]]:
        """For each criterion, the nearest weight at which a rival draws level, the others keeping their ratios."""
        [winner] = self.best(self.standing)
        rivals = [candidate for candidate in self.standing if candidate != winner]
        for name, weight in self.weights.items():
            # A criterion that has all the weight leaves no others to keep their ratios.
            if weight >= 1:
                continue
            points = []
            for rival in rivals:
                here = self.score(winner, name) - self.score(rival, name)
                elsewhere = (self.total(winner) - self.total(rival) - weight * here) / (1 - weight)
                if here * elsewhere < 0:
                    points.append((elsewhere / (elsewhere - here), rival))
            if points:
                yield name, *min(points, key=lambda point: abs(point[0] - weight))

    def finding(self) -> Finding:
        criteria = [f"{name} ({float(weight):.0%})" for name, weight in self.weights.items()]
        ranked = sorted(
            self.frame.candidates, key=lambda name: (name not in self.standing, -self.total(name))
        )
        rows = [("Candidate", *criteria, "Total"), *map(self._row, ranked)]
        return Finding("Matrix", tuple(self._sentences()), tuple(rows))

    def _row(self, candidate: str) -> tuple[str, ...]:
        cells = []
        for criterion in self.weights:
            score = f"{float(self.score(candidate, criterion)):.1f}"
            cells.append(f"{score} contested" if (candidate, criterion) in self.contested else score)
        total = f"{float(self.total(candidate)):.2f}" if candidate in self.standing else "ruled out"
        return candidate, *cells, total

    def _sentences(self) -> Iterator[str]:
        best = self.best(self.standing)
        yield self.undecided or f"{best[0]} scores highest, on the experts' mean scores from 1 to 5."
        for sheet in self.sheets:
            for candidate, rule in sheet.breaks.items():
                yield f"{candidate} is ruled out: {sheet.expert} finds that it breaks: {rule}"
        for candidate, name in self.contested:
            given = listing(f"{sheet.scores[candidate][name]} from {sheet.expert}" for sheet in self.sheets)
            yield f"Contested: {candidate} on {name} got {given}."
        if self.winner and len(self.standing) > 1:
            points = list(self.tipping_points())
            for name, weight, rival in points:
                way = "fell below" if weight < self.weights[name] else "rose above"
                now = float(self.weights[name])
                yield f"{rival} would lead if the weight of {name}, now {now:.0%}, {way} {float(weight):.0%}."
            if not points:
                yield "No change to a single weight would change the winner."
