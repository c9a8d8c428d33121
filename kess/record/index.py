"""The search index: SQLite's FTS5 over conversations and facts, brought up to date by each use."""

import logging
import os
import re
import sqlite3
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal, TypeVar

from kess.errors import KessError
from kess.record import conversation, facts, seal, terms
from kess.record.folder import Folder
from kess.text import one_line, printable

HOME = "index"
# Raise it with any change to the tables or to how text is prepared for them.
EDITION = "1"
MAX_TERMS = 64
MAX_BODY_CHARS = 1_000_000
SNIPPET_CHARS = 300

_TABLES = """
PRAGMA journal_mode = MEMORY;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, path BLOB, kind, title, date, text, wording);
CREATE INDEX IF NOT EXISTS by_path ON entries (path);
CREATE INDEX IF NOT EXISTS by_wording ON entries (wording, date, path);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    title, text, body, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
"""
_ENTRY = "e.path, e.kind, e.title, e.date, e.text"
_BEST = "words MATCH ? AND rank MATCH 'bm25(8, 4, 1)'"
# Makes each character of unspaced text a token. No printable text holds it, so snippets can lose it again.
_GAP = "\x1f"
_UNSPACED = re.compile(f"[{terms.UNSPACED}]+")
# The coarsest step of a file system's clock, within which a second edit can leave the stats as they were.
_SETTLE_NS = 2 * 10**9

log = logging.getLogger("kess")

T = TypeVar("T")
Kind = Literal["decision", "document", "fact"]


@dataclass(frozen=True)
class Entry:
    """A decision is a conversation with a position, which is its `text`. Any other is a document."""

    path: str
    kind: Kind
    title: str
    date: str
    text: str


@dataclass(frozen=True)
class Hit:
    """`rank` is BM25: higher is better, and comparable only within one search."""

    entry: Entry
    rank: float
    snippet: str


def search(folder: Folder, query: str, limit: int = 10) -> list[Hit]:
    """What holds every word of the query, best first. No character of a query is an operator."""
    return consult(folder, lambda index: index.search(query, limit))


def consult(folder: Folder, ask: Callable[["Index"], T]) -> T:
    """Put questions to an index that agrees with the files. `ask` is called again if it proves damaged."""

    def answer(place: str) -> T:
        with closing(sqlite3.connect(place)) as database:
            index = Index(database)
            index.refresh(folder)
            return ask(index)

    try:
        with seal.sealed(folder, HOME, EDITION) as home:
            file = home / "index.sqlite"
            try:
                return answer(str(file))
            except sqlite3.DatabaseError:
                file.unlink(missing_ok=True)
                return answer(str(file))
    except (KessError, OSError, sqlite3.DatabaseError) as error:
        log.warning("The search index cannot be kept in .kess/, so it is made for this once. %s", error)
    try:
        return answer(":memory:")
    except sqlite3.DatabaseError as error:
        raise KessError(f"SQLite cannot search here: {error}. Use a Python whose SQLite has FTS5.") from None


def discard(folder: Folder) -> None:
    seal.discard(folder, HOME)


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        database.executescript(_TABLES)

    def search(self, query: str, limit: int) -> list[Hit]:
        rows = self._db.execute(
            f"SELECT {_ENTRY}, -rank, snippet(words, -1, '', '', '…', 32) FROM words "
            f"JOIN entries e ON e.id = words.rowid WHERE {_BEST} ORDER BY rank LIMIT ?",
            (_expression(terms.runs(query), "AND"), max(limit, 0)),
        )
        return [
            Hit(_entry(*entry), rank, one_line(snippet.replace(_GAP, ""), SNIPPET_CHARS))
            for *entry, rank, snippet in rows
        ]

    def near(self, question: str, kind: Kind, limit: int) -> list[Entry]:
        """Entries whose title or text shares a telling word with the question, best first, each wording once."""
        rows = self._db.execute(
            f"SELECT {_ENTRY}, min(rank) AS best FROM words JOIN entries e ON e.id = words.rowid "
            f"WHERE {_BEST} AND e.kind = ? GROUP BY coalesce(e.wording, e.text) "
            "ORDER BY best, e.date DESC, e.path LIMIT ?",
            (f"{{title text}}: ({_expression(terms.telling(question), 'OR')})", kind, limit),
        )
        return [_entry(*entry) for *entry, _ in rows]

    def latest(self, question: str) -> Entry | None:
        """The newest decision on this very question."""
        row = self._db.execute(
            f"SELECT {_ENTRY} FROM entries e WHERE wording = ? ORDER BY date DESC, path DESC LIMIT 1",
            (terms.wording(printable(question)),),
        ).fetchone()
        return _entry(*row) if row else None

    def decision_at(self, path: str) -> Entry | None:
        row = self._db.execute(
            f"SELECT {_ENTRY} FROM entries e WHERE path = ? AND kind = 'decision'",
            (path.encode(errors="replace"),),
        ).fetchone()
        return _entry(*row) if row else None

    def decisions(self) -> list[Entry]:
        """Newest first."""
        rows = self._db.execute(f"SELECT {_ENTRY} FROM entries e WHERE kind = 'decision' ORDER BY date DESC")
        return [_entry(*row) for row in rows]

    def refresh(self, folder: Folder) -> None:
        known = dict(self._db.execute("SELECT path, stamp FROM files"))
        present = dict(_stamps(folder))
        stale = [path for path, stamp in known.items() if not stamp or present.get(path) != stamp]
        with self._db:
            emptied = set(filter(self._remove, stale))
            for path in [path for path, stamp in present.items() if not stamp or known.get(path) != stamp]:
                try:
                    entries = _read(folder, os.fsdecode(path))
                except KessError as error:
                    log.warning("Not searched: %s", error)
                    continue
                self._db.execute("INSERT INTO files VALUES (?, ?)", (path, present[path]))
                for entry, body in entries:
                    self._add(path, entry, body)
                    emptied.discard(path)
            # FTS5 keeps deleted words until it merges, and these may be a retraction from another clone.
            if emptied:
                self._db.execute("INSERT INTO words (words) VALUES ('optimize')")

    def _add(self, path: bytes, entry: Entry, body: str) -> None:
        wording = terms.wording(entry.title) if entry.kind == "decision" else None
        row = self._db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (path, entry.kind, entry.title, entry.date, entry.text, wording),
        )
        self._db.execute(
            "INSERT INTO words (rowid, title, text, body) VALUES (?, ?, ?, ?)",
            (row.lastrowid, *map(_gapped, (entry.title, entry.text, body))),
        )

    def _remove(self, path: bytes) -> bool:
        self._db.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE path = ?)", (path,))
        self._db.execute("DELETE FROM files WHERE path = ?", (path,))
        return self._db.execute("DELETE FROM entries WHERE path = ?", (path,)).rowcount > 0


def _stamps(folder: Folder) -> Iterator[tuple[bytes, str]]:
    """The stamp of a file that has only just changed is empty, so that it is read once more."""
    root, now = str(folder.root), time.time_ns()
    names = conversation.files(folder)
    try:
        names += facts.files(folder)
    except KessError as error:
        log.warning("Not searched: %s", error)
    for name in names:
        try:
            stat = os.lstat(f"{root}/{name}")
        except OSError:
            continue
        stamp = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        yield os.fsencode(name), stamp if abs(now - stat.st_ctime_ns) > _SETTLE_NS else ""


def _read(folder: Folder, name: str) -> list[tuple[Entry, str]]:
    if name.startswith(f"{facts.HOME}/"):
        return [(Entry(name, "fact", each.heading, "", each.text), "") for each in facts.read(folder, name)]
    document = conversation.read(folder, name)
    if document.retraction:
        return []
    front = document.conversation
    # What a conversation recalled is another's text, which must go when that one is retracted.
    own = (each for each in document.sections if each.turn or each.heading != "Sources")
    body = "\n".join(block.text for section in own for block in section.blocks if block.kind != "citation")
    kind: Kind = "decision" if front.position else "document"
    return [
        (Entry(name, kind, printable(front.title), front.date, front.position or ""), body[:MAX_BODY_CHARS])
    ]


def _entry(path: bytes, kind: Kind, title: str, date: str, text: str) -> Entry:
    return Entry(os.fsdecode(path), kind, title, date, text)


def _expression(words: Iterable[str], operator: str) -> str:
    return f" {operator} ".join(f'"{_gapped(word)}"' for word in list(words)[:MAX_TERMS]) or '""'


def _gapped(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: _GAP + _GAP.join(run[0]) + _GAP, unicodedata.normalize("NFC", text))
