"""The search index: SQLite's FTS5 over conversations, proposals and facts, brought up to date by each use."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from kess import config
from kess.errors import KessError
from kess.record.cache import marks, seal
from kess.record.folder import Folder
from kess.text import one_line, printable
from kess.views.search import passages, searchable, terms
from kess.views.search.passages import CLOSE, OPEN, Passage, prepared
from kess.views.search.searchable import Entry, Item, Kind

HOME = "index"
# Raise it with any change to the tables or to how text is prepared for them.
EDITION = "3"
MAX_TERMS = 64
MAX_BODY_CHARS = 1_000_000
MAX_HITS = 10**9
SLOW_FILES = 2000

_TABLES = f"""
PRAGMA journal_mode = MEMORY;
PRAGMA temp_store = MEMORY;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS survey (digest);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, mark) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, path BLOB, kind, title, date, text, wording, conversation, question, corrected, status
);
CREATE TABLE IF NOT EXISTS anchors (id INTEGER PRIMARY KEY, points);
CREATE INDEX IF NOT EXISTS by_path ON entries (path);
CREATE INDEX IF NOT EXISTS by_wording ON entries (wording, date, path);
CREATE INDEX IF NOT EXISTS by_question ON entries (question, kind, date, path);
CREATE INDEX IF NOT EXISTS unread ON files (path) WHERE mark IS NULL;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    title, text, body,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*' tokenchars '{passages.SIGNS}'"
);
"""
_ENTRY = "e.path, e.kind, e.title, e.date, e.text"
_BEST = "words MATCH ? AND rank MATCH 'bm25(8, 4, 1)'"
# Facts are for recall alone: a person may keep them out of git, and so from readers.
_READABLE = "FROM words JOIN entries e ON e.id = words.rowid WHERE e.kind != 'fact'"
_MARKED = ", ".join(f"highlight(words, {column}, '{OPEN}', '{CLOSE}')" for column in range(3))

log = logging.getLogger("kess")

T = TypeVar("T")


@dataclass(frozen=True)
class Hit:
    """`rank` is BM25. `conversation` and `superseded_by` are paths, and the rest is as in SearchResult."""

    entry: Entry
    rank: float
    snippet: str
    matches: tuple[tuple[int, int], ...]
    point: str | None
    partial: bool
    conversation: str | None
    superseded_by: str | None
    corrected: bool
    status: str | None


def search(folder: Folder, query: str, limit: int = 10) -> list[Hit]:
    """What holds every word of the query, or else some, best first. Only double quotes are an operator."""
    return consult(folder, lambda index: index.search(query, limit))


def consult(folder: Folder, ask: Callable[["Index"], T]) -> T:
    """Put questions to an index that agrees with the files. `ask` is called again if it proves damaged."""

    def answer(place: str) -> T:
        with closing(sqlite3.connect(place)) as database:
            index = Index(database)
            index.refresh(folder)
            return ask(index)

    try:
        # Nothing at all is written in a read-only record.
        if folder.exists(config.FILE):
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
        limit = min(max(limit, 0), MAX_HITS)
        if not terms.phrases(query):
            return self._literal(one_line(query, terms.MAX_CHARS), limit)
        expression, partial, best = self._best(query, limit)
        marking = f"SELECT {_MARKED} FROM words WHERE words MATCH ? AND rowid = ?"
        return [
            self._hit(row, rank, self._db.execute(marking, (expression, row)).fetchone(), partial=partial)
            for row, rank in best
        ]

    def conversations(self, query: str) -> tuple[list[str], bool]:
        """The paths behind every hit, best first, and whether they match in part. It makes no snippet."""
        if not terms.phrases(query):
            return [hit.conversation for hit in self.search(query, MAX_HITS) if hit.conversation], False
        _, partial, best = self._best(query, MAX_HITS)
        paths = dict(self._db.execute("SELECT id, conversation FROM entries"))
        return [os.fsdecode(paths[row]) for row, _ in best if paths[row]], partial

    def about(self, query: str) -> set[str]:
        """The paths of the decisions whose title or position holds every telling word, or else some."""
        for operator in ("AND", "OR"):
            rows = self._db.execute(
                f"SELECT e.path {_READABLE} AND e.kind = 'decision' AND words MATCH ?",
                (f"{{title text}}: ({_expression(terms.loosely(query), operator)})",),
            ).fetchall()
            if rows:
                break
        return {os.fsdecode(path) for (path,) in rows}

    def _best(self, query: str, limit: int) -> tuple[str, bool, list[tuple[int, float]]]:
        """The expression that found them, whether it asks for only some of the words, and the rows with ranks."""
        for words, operator in ((terms.phrases(query), "AND"), (terms.loosely(query), "OR")):
            expression = _expression(words, operator)
            rows = self._db.execute(
                f"SELECT e.id, -bm25(words, 8, 4, 1) AS score {_READABLE} AND words MATCH ? "
                "ORDER BY score DESC, e.date DESC, e.path DESC LIMIT ?",
                (expression, limit),
            ).fetchall()
            if rows:
                break
        return expression, operator == "OR", rows

    def _literal(self, signs: str, limit: int) -> list[Hit]:
        """For a query with no word in it, such as an arrow or an emoji. Newest first."""
        rows = self._db.execute(
            f"SELECT e.id, words.title, words.text, words.body {_READABLE} AND ?1 != '' AND "
            "(instr(words.title, ?1) OR instr(words.text, ?1) OR instr(words.body, ?1)) "
            "ORDER BY e.date DESC, e.path DESC LIMIT ?2",
            (signs, limit),
        ).fetchall()
        return [
            self._hit(row, 0.0, [text.replace(signs, OPEN + signs + CLOSE) for text in texts], partial=False)
            for row, *texts in rows
        ]

    def _hit(self, row: int, rank: float, marked: Iterable[str], *, partial: bool) -> Hit:
        *entry, source, status, points = self._db.execute(
            f"SELECT {_ENTRY}, conversation, status, points FROM entries e JOIN anchors USING (id) WHERE id = ?",
            (row,),
        ).fetchone()
        corrected, later = self._db.execute(
            "SELECT corrected, (SELECT path FROM entries WHERE question = e.question AND kind = 'decision' "
            "AND e.kind = 'decision' AND (date, path) > (e.date, e.path) ORDER BY date DESC, path DESC) "
            "FROM entries e WHERE path = ?",
            (source,),
        ).fetchone() or (False, None)
        title, text, body = marked
        shown = passages.snippet([*passages.by_line(body, points.split(" ")), Passage(text), Passage(title)])
        return Hit(
            _entry(*entry),
            rank,
            shown.text,
            shown.matches,
            shown.point,
            partial,
            source and os.fsdecode(source),
            later and os.fsdecode(later),
            bool(corrected),
            status,
        )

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
        surveyed = searchable.survey(folder)
        every = tuple(mark for names in surveyed.values() for mark in names.values())
        digest = hash(every)
        unchanged = self._db.execute("SELECT digest FROM survey").fetchone() == (digest,)
        if unchanged and marks.UNSETTLED not in every:
            unread = self._db.execute("SELECT path FROM files WHERE mark IS NULL").fetchall()
            if all(self._read(folder, path) is None for (path,) in unread):
                return
        known = dict(self._db.execute("SELECT path, mark FROM files"))
        present = {os.fsencode(name): mark for name, mark in searchable.files(folder, surveyed).items()}
        stale = [path for path, mark in known.items() if not mark or present.get(path) != mark]
        new = [path for path, mark in present.items() if not mark or known.get(path) != mark]
        if len(new) >= SLOW_FILES:
            log.info("Indexing %s files.", f"{len(new):,}")
        with self._db:
            emptied = set(filter(self._remove, stale))
            for path in new:
                items = self._read(folder, path)
                self._db.execute(
                    "INSERT INTO files VALUES (?, ?)", (path, None if items is None else present[path])
                )
                for item in items or ():
                    self._add(path, item)
                    emptied.discard(path)
            # FTS5 keeps deleted words until it merges, and these may be a retraction from another clone.
            if emptied or not known:
                self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
            self._db.execute("DELETE FROM survey")
            self._db.execute("INSERT INTO survey VALUES (?)", (digest,))

    @staticmethod
    def _read(folder: Folder, path: bytes) -> list[Item] | None:
        try:
            return searchable.read(folder, os.fsdecode(path))
        except KessError as error:
            log.warning("Not searched: %s", error)
            return None

    def _add(self, path: bytes, item: Item) -> None:
        entry, source = item.entry, item.conversation and os.fsencode(item.conversation)
        wording = terms.wording(item.posed) if entry.kind == "decision" and item.posed else None
        values = (path, entry.kind, entry.title, entry.date, entry.text, wording, source)
        row = self._db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*values, item.question, item.corrected, item.status),
        ).lastrowid
        self._db.execute(
            "INSERT INTO anchors VALUES (?, ?)", (row, " ".join(each.point for each in item.body))
        )
        body = "\n".join(each.text for each in item.body)[:MAX_BODY_CHARS]
        self._db.execute(
            "INSERT INTO words (rowid, title, text, body) VALUES (?, ?, ?, ?)",
            (row, *map(prepared, (one_line(entry.title), one_line(entry.text), body))),
        )

    def _remove(self, path: bytes) -> bool:
        for table in ("words", "anchors"):
            self._db.execute(
                f"DELETE FROM {table} WHERE rowid IN (SELECT id FROM entries WHERE path = ?)", (path,)
            )
        self._db.execute("DELETE FROM files WHERE path = ?", (path,))
        return self._db.execute("DELETE FROM entries WHERE path = ?", (path,)).rowcount > 0


def _entry(path: bytes, kind: Kind, title: str, date: str, text: str) -> Entry:
    return Entry(os.fsdecode(path), kind, title, date, text)


def _expression(words: Iterable[str], operator: str) -> str:
    return f" {operator} ".join(f'"{prepared(word)}"' for word in list(words)[:MAX_TERMS]) or '""'
