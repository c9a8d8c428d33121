"""What a replay may be told: only what is known to have come before its original."""

from collections.abc import Sequence
from dataclasses import dataclass

from kess.record import receipts
from kess.record.agenda import Thread
from kess.record.folder import Folder
from kess.record.minutes import Recalled
from kess.text import stem
from kess.views.summaries import Summary


@dataclass(frozen=True)
class Horizon:
    """Anything later may have been briefed with the original, or with something that was, so all of it is hidden.

    `told` is the original's own briefing. Nothing in it can have followed from the original, even if it has no date.
    """

    original: str
    told: Sequence[Recalled]

    @classmethod
    def of(cls, folder: Folder, original: str) -> "Horizon":
        attempts = receipts.attempts_at(folder, original)
        return cls(original, attempts[-1].plan.recalled if attempts else ())

    def conversations(self, summaries: list[Summary]) -> list[Summary]:
        """Those that may be seen, of all that a record has, oldest first. None is on the original's question."""
        place = self._first_place(summaries)
        if place is None:
            return []
        first, told = summaries[place], {item.path for item in self.told}
        seen = []
        for summary in summaries[:place]:
            # A typed document has a day at best.
            is_typed = summary.status == "unverifiable"
            is_earlier = not is_typed or "" < summary.date[:10] < first.date[:10] or summary.path in told
            if is_earlier and summary.question != first.question:
                seen.append(summary)
        return seen

    def facts(self, facts: list[Recalled]) -> list[Recalled]:
        return [fact for fact in facts if fact in self.told]

    def threads(self, threads: list[Thread], summaries: list[Summary]) -> list[Thread]:
        """Those that a person had closed by then."""
        place = self._first_place(summaries)
        then = "" if place is None else summaries[place].date
        return [thread for thread in threads if "" < thread.done_at < then]

    def _first_place(self, summaries: list[Summary]) -> int | None:
        """Where the original stands or, if that is itself a replay, the conversation that all of them replay."""
        wanted: str | None = self.original
        found = None
        for place in reversed(range(len(summaries))):
            if stem(summaries[place].path) == wanted:
                found, wanted = place, summaries[place].replays
        return found
