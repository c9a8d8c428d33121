"""What kess logs during one piece of work, gathered for its page."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The tasks that a piece of work starts inherit this, and other requests do not.
_lines: ContextVar[list[str] | None] = ContextVar("lines", default=None)


class Gatherer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        lines = _lines.get()
        line = ("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        if lines is not None and line not in lines:
            lines.append(line)


@contextmanager
def gathered(lines: list[str]) -> Iterator[None]:
    token = _lines.set(lines)
    try:
        yield
    finally:
        _lines.reset(token)
