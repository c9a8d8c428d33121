"""What was worked out from each of many files, kept in .kess/ so that only changed files are read again."""

import marshal
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Any

from kess import config
from kess.errors import KessError
from kess.record.cache import marks, seal
from kess.record.folder import Folder

# The shelves that hold a conversation's words.
SUMMARIES, PAGES = "summaries", "pages"

_TABLE = """
PRAGMA page_size = 32768;
PRAGMA journal_mode = MEMORY;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS rows (name TEXT PRIMARY KEY, row BLOB);
"""

# A file's name, and then plain values. They are marshalled, which is read three times as fast as JSON.
Row = tuple[Any, ...]


def load(folder: Folder, shelf: str) -> dict[str, Row]:
    """By name. Whatever goes wrong, the shelf is only empty."""
    with _opened(folder, shelf) as database, suppress(sqlite3.Error, ValueError, EOFError, TypeError):
        found = database.execute("SELECT row FROM rows") if database else ()
        return {row[0]: row for row in starmap(marshal.loads, found)}
    return {}


def save(folder: Folder, shelf: str, changes: Mapping[str, Row | None]) -> None:
    """None takes a row away."""
    if not changes:
        return
    with _opened(folder, shelf) as database, suppress(sqlite3.Error):
        if database:
            with database:
                gone = ((ascii(name),) for name, row in changes.items() if row is None)
                database.executemany("DELETE FROM rows WHERE name = ?", gone)
                rows = ((ascii(name), marshal.dumps(row)) for name, row in changes.items() if row)
                database.executemany("REPLACE INTO rows VALUES (?, ?)", rows)


def discard(folder: Folder) -> None:
    for shelf in (SUMMARIES, PAGES):
        seal.discard(folder, shelf)


@contextmanager
def _opened(folder: Folder, shelf: str) -> Iterator[sqlite3.Connection | None]:
    """None in a read-only record, where nothing is written, and where .kess/ cannot be used."""
    with suppress(KessError, OSError), ExitStack() as stack:
        database = None
        with suppress(KessError, OSError, sqlite3.Error):
            if folder.exists(config.FILE):
                home = stack.enter_context(seal.sealed(folder, shelf, _edition()))
                opened = stack.enter_context(closing(sqlite3.connect(home / "shelf.sqlite")))
                opened.executescript(_TABLE)
                database = opened
        yield database


@cache
def _edition() -> str:
    """Python, and kess's own code and templates, which in a checkout change while the version stays."""
    package = Folder(Path(__file__).resolve().parents[2])
    found = marks.by_path(package, "", own=True)
    return sys.version + repr(sorted(each for each in found.items() if "__pycache__" not in each[0]))
