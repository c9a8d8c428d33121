"""The words of each turn on a terminal: the last lines of those being written, and above them each finished one."""

import time
from dataclasses import dataclass

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from kess.orchestrator.outcome import Progress
from kess.text import one_line, printable

MOST_LINES, MOST_COLUMNS = 6, 100
# Each refresh takes time from an embedded model that is using every core.
_REFRESHES_A_SECOND = 4
# More than the last lines can hold. Text is dropped in whole blocks, so that lines seldom wrap anew.
_BLOCK_CHARS = 2000
# As in the memo, so that no model's words can pass for a heading or for another's.
_BAR = "  | "
# These only prepare the answers, so their words are not left on the screen.
_PASSING = ("framing", "briefing", "roll-call")


@dataclass(frozen=True)
class _Row:
    event: Progress
    step: str
    model: str
    started: float


class Words:
    def __init__(self, console: Console) -> None:
        self._console = console
        # Replaced and never changed, since the thread that draws reads it.
        self._writing: dict[tuple[str, str], _Row] = {}
        self._live = Live(
            console=console,
            get_renderable=self._under_way,
            refresh_per_second=_REFRESHES_A_SECOND,
            transient=True,
        )
        self._live.start()

    def stop(self) -> None:
        self._live.stop()

    def show(self, event: Progress, step: str, model: str) -> None:
        key, writing = (event.conversation, event.turn), dict(self._writing)
        row = _Row(event, step, model, writing[key].started if key in writing else time.monotonic())
        if not event.done:
            self._writing = writing | {key: row}
            return
        writing.pop(key, None)
        self._writing = writing
        self._live.refresh()
        words = [] if event.step in _PASSING else self._lines(event.words)
        gap = [Text()] if words else []
        self._console.print(Group(_heading(row), *words, *gap))

    def _under_way(self) -> Group:
        """Never taller than the window, since what scrolls out of it cannot be drawn again."""
        rows, room = list(self._writing.values()), max(1, self._console.height - 1)
        if len(rows) > room:
            return Group(*map(_heading, rows[: room - 1]), _line(f"{len(rows) - room + 1} more are writing"))
        lines = []
        for row in rows:
            lines.append(_heading(row))
            if share := min(MOST_LINES, room // len(rows) - 1):
                dropped = max(0, len(row.event.words) // _BLOCK_CHARS - 1) * _BLOCK_CHARS
                lines += self._lines(row.event.words[dropped:])[-share:]
        return Group(*lines)

    def _lines(self, words: str) -> list[Text]:
        if not words:
            return []
        width = max(2, min(self._console.width - 1, MOST_COLUMNS) - len(_BAR))
        wrapped = Text(printable(words)).wrap(self._console, width, overflow="fold", tab_size=4)
        return [_line((_BAR, "dim"), line.plain.rstrip()) for line in wrapped]


def _heading(row: _Row) -> Text:
    event = row.event
    seconds = f"{time.monotonic() - row.started:.0f} s"
    state = "writing" if event.words and not event.done else one_line(event.state, 200)
    return _line(
        (one_line(event.seat), "bold"),
        f", {one_line(row.step)}: {state}  ",
        (f"{seconds}  {row.model}", "dim"),
    )


def _line(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")
