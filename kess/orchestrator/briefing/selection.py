"""Which decisions go into a briefing, and what it says of the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kess.orchestrator.briefing.bounds import Bounds
from kess.orchestrator.briefing.entries import AMENDERS, Entries
from kess.views.standing import Standing
from kess.views.summaries import Summary


@dataclass(frozen=True)
class Selection:
    """`decisions` are all that may be briefed, oldest first. `question` is the key of the one that is asked."""

    standing: Standing
    decisions: Sequence[Summary]
    question: str
    entries: Entries
    bounds: Bounds

    def all_current(self) -> list[Summary] | None:
        """Every current decision, and the newest rejected ones that there is room for. None if not all fit."""
        current = []
        room = self.bounds.decisions
        for summary in self._newest("current"):
            room -= self.entries.size(summary)
            if room < 0:
                return None
            current.append(summary)
        # What a person turned down must not be advised again as if it were new.
        rejected = self._newest("rejected")[: self.bounds.found]
        return self._fitted([*current, *self._on_this_question(), *rejected])

    def and_also(self, chosen: Sequence[Summary], found: Sequence[Summary]) -> list[Summary]:
        """With the best of what search found, in force or not, in the room that `chosen` leaves."""
        return self._fitted([*chosen, *found[: self.bounds.found]])

    def best(self, wanted: Iterable[Summary]) -> list[Summary]:
        """As many as fit, in this order, after what was decided on this very question."""
        return self._fitted(self._with_changes([*self._on_this_question(), *wanted]))

    def _newest(self, state: str) -> list[Summary]:
        return [summary for summary in reversed(self.decisions) if self.standing.state(summary) == state]

    def _on_this_question(self) -> list[Summary]:
        holder = self.standing.succession.holder(self.question)
        rejected = [summary for summary in self._newest("rejected") if summary.question == self.question]
        return [holder, *rejected[:1]] if holder else rejected[:1]

    def _with_changes(self, wanted: Iterable[Summary]) -> Iterator[Summary]:
        """Each with what has replaced it, amends it or stands against it, without which it would mislead."""
        succession = self.standing.succession
        for summary in wanted:
            in_force = succession.successor(summary)
            yield in_force
            yield summary
            yield from succession.obstacles.get(summary.path, ())
            yield from self.standing.amenders(in_force)[-AMENDERS:]

    def _fitted(self, wanted: Iterable[Summary]) -> list[Summary]:
        """Oldest first."""
        allowed = {summary.path for summary in self.decisions}
        kept = set()
        room = self.bounds.decisions
        for summary in wanted:
            if summary.path in allowed and summary.path not in kept and self.entries.size(summary) <= room:
                kept.add(summary.path)
                room -= self.entries.size(summary)
        return [summary for summary in self.decisions if summary.path in kept]
