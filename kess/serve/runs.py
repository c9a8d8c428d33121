"""The questions that this server has started. Each goes on in a thread of its own, whatever its tab does."""

import threading
from dataclasses import replace

from kess.errors import KessError, file_faults
from kess.orchestrator.outcome import Outcome, Progress
from kess.record import conversation, proposals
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
        # The turns whose first reply was sent back.
        self.repaired: set[str] = set()
        self._seats: list[str] = []
        self.lines: list[str] = []
        self.outcome: Outcome | None = None
        self._folder = folder
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    @property
    def rows(self) -> list[list[Progress]]:
        """The turns of one step and round stand side by side, in the roster's order."""
        rows: dict[tuple[str, str], list[Progress]] = {}
        for turn in self.turns.values():
            last_word = turn.turn.rpartition("-")[2]
            rows.setdefault((turn.step, last_word if last_word.isdecimal() else ""), []).append(turn)
        return [sorted(row, key=self._place) for row in rows.values()]

    def _place(self, turn: Progress) -> tuple[int, str]:
        name = turn.turn.removesuffix("-framing") if turn.step == "framing" else turn.seat.lower()
        return self._seats.index(name) if name in self._seats else len(self._seats), name

    @property
    def has_failed(self) -> bool:
        return bool(self.outcome and self.outcome.outcome in ("failed", "invalid"))

    @property
    def is_retracted(self) -> bool:
        """A run that failed counts too, since a later one may have finished its conversation."""
        if self.outcome is None:
            return False
        names = {self.outcome.conversation, *(turn.conversation for turn in self.turns.values())}
        paths = [conversation.file_of(name) for name in names if name]
        return any(
            conversation.read(self._folder, path).retraction for path in paths if self._folder.exists(path)
        )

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
                self._seats = [seat.name.lower() for seat in self._folder.config().agents]
                outcome = self.question.ask(self._folder, self._hear)
        except KessError as error:
            outcome = Outcome("invalid", error=str(error))
        finally:
            self.outcome = Outcome("busy", error=BUSY) if outcome.outcome == "busy" else outcome

    def _hear(self, event: Progress) -> None:
        if event.step == "repair" and event.turn in self.turns:
            self.repaired.add(event.turn)
            event = replace(event, step=self.turns[event.turn].step)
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
