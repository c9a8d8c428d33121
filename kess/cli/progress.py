"""Progress on stderr: on a terminal each turn's words or a live row for it, and plain lines elsewhere."""

import sys
import threading
from typing import TYPE_CHECKING, Any

from kess.cli import output
from kess.orchestrator.outcome import Progress
from kess.text import one_line

if TYPE_CHECKING:
    import rich.console
    import rich.progress

    from kess.cli.words import Words

_MODEL_CHARS = 28


class Display:
    def __init__(self, *, words: bool = False) -> None:
        self.shows_words = words and sys.stderr.isatty()
        # Events come on a thread of their own.
        self._lock = threading.Lock()
        self._words: Words | None = None
        self._live: rich.progress.Progress | None = None
        self._conversations: set[str] = set()
        self._rows: dict[tuple[str, str], rich.progress.TaskID] = {}

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self) -> None:
        """Make way for a result. The rows so far stay on the screen, and later events start new ones."""
        with self._lock:
            if self._words:
                self._words.stop()
            if self._live:
                self._live.stop()
                output.tell("")
            self._words = self._live = None
            self._rows.clear()

    def __call__(self, event: Progress) -> None:
        with self._lock:
            self._show(event)

    def _show(self, event: Progress) -> None:
        self._conversations.add(event.conversation)
        step = self._step(event)
        if not sys.stderr.isatty():
            output.tell(f"{event.seat} ({event.model}), {step}: {event.state}")
            return
        name = event.model if len(event.model) <= _MODEL_CHARS else event.model.rpartition("/")[2]
        model = one_line(name, _MODEL_CHARS)
        if self.shows_words:
            self._words = self._words or _start_words()
            self._words.show(event, step, model)
            return
        live = self._live or self._start()
        cells: dict[str, Any] = {
            "seat": event.seat,
            "model": model,
            "step": step,
            "state": one_line(event.state, 14),
        }
        key = (event.conversation, event.turn)
        if key not in self._rows:
            self._rows[key] = live.add_task("", total=1, **cells)
        live.update(self._rows[key], completed=int(event.done), **cells)

    def _step(self, event: Progress) -> str:
        step = event.step
        seat = event.turn.removesuffix("-framing")
        if step == "framing" and seat:
            step = f"framing for {seat}"
        # Once several conversations are under way, each line says whose it is.
        if len(self._conversations) > 1:
            step += f" [{event.conversation[-4:]}]"
        return step

    def _start(self) -> "rich.progress.Progress":
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        styles = {"seat": "bold", "step": "none", "model": "dim", "state": "none"}
        cells = (
            TextColumn(f"{{task.fields[{name}]}}", style, markup=False) for name, style in styles.items()
        )
        # Each refresh takes time from an embedded model that is using every core.
        self._live = Progress(
            SpinnerColumn(finished_text="·"),
            *cells,
            TimeElapsedColumn(),
            console=_console(),
            refresh_per_second=2,
        )
        self._live.start()
        return self._live


def _start_words() -> "Words":
    from kess.cli.words import Words

    return Words(_console())


def _console() -> "rich.console.Console":
    # rich is slow to import, and a scheduled run has no terminal to use it on.
    from rich.console import Console

    return Console(stderr=True, color_system="auto" if output.may_style() else None)
