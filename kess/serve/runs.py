"""The questions that this server has started. Each goes on in a thread of its own, whatever its tab does."""

import threading

from kess.errors import KessError, file_faults
from kess.orchestrator.outcome import Outcome, Progress
from kess.record import proposals
from kess.record.folder import Folder
from kess.serve import logs
from kess.serve.questions import Question

BUSY = "The record is busy: another run holds it, so nothing was asked. Start again when that has ended."
_KEPT = 20


class Run:
    """`turns` has the latest event of each turn, `lines` what was logged, and `outcome` is set at the end."""

    def __init__(self, key: str, folder: Folder, question: Question) -> None:
        self.key, self.question = key, question
        self.turns: dict[str, Progress] = {}
        self.lines: list[str] = []
        self.outcome: Outcome | None = None
        self._folder = folder
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    @property
    def rows(self) -> list[list[Progress]]:
        """The turns of one step and round stand side by side, in whatever order they began."""
        rows: dict[tuple[str, str], list[Progress]] = {}
        for turn in self.turns.values():
            last_word = turn.turn.rpartition("-")[2]
            rows.setdefault((turn.step, last_word if last_word.isdecimal() else ""), []).append(turn)
        return list(rows.values())

    @property
    def proposal(self) -> str | None:
        """The path of the proposal that came of it."""
        name = self.outcome and self.outcome.conversation
        return proposals.file_of(name) if name and self._folder.exists(proposals.file_of(name)) else None

    def wait(self) -> None:
        self._thread.join()

    def _work(self) -> None:
        outcome = Outcome("failed", error="kess met a fault of its own. Its terminal says more.")
        try:
            with logs.gathered(self.lines), file_faults():
                outcome = self.question.ask(self._folder, self._hear)
        except KessError as error:
            outcome = Outcome("invalid", error=str(error))
        finally:
            self.outcome = Outcome("busy", error=BUSY) if outcome.outcome == "busy" else outcome

    def _hear(self, event: Progress) -> None:
        # A new dict, since a page may be reading the old one.
        self.turns = {**self.turns, event.turn: event}


class Runs:
    """Each is known by the key of the form that started it, so that a double click starts one."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._runs: list[Run] = []

    @property
    def latest(self) -> Run | None:
        return self._runs[-1] if self._runs else None

    @property
    def under_way(self) -> Run | None:
        run = self.latest
        return run if run and run.outcome is None else None

    def find(self, key: str) -> Run | None:
        return next((run for run in self._runs if run.key == key), None)

    def require_free(self) -> None:
        if self.under_way:
            raise KessError(BUSY)
        with self._folder.running() as is_free:
            if not is_free:
                raise KessError(BUSY)

    def start(self, key: str, question: Question) -> None:
        self._runs = [*self._runs[-_KEPT:], Run(key, self._folder, question)]
