"""The search index: SQLite's FTS5 over conversations, proposals, writings and facts, brought up to date by each use."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from kess import config
from kess.errors import KessError
from kess.record import waiting
from kess.record.agenda import Thread
from kess.record.cache import marks, seal, tables
from kess.record.folder import Folder
from kess.text import one_line
from kess.views import writings
from kess.views.search import passages, searchable, terms
from kess.views.search.passages import CLOSE, OPEN, Passage, prepared
from kess.views.search.searchable import Entry, Item, Kind

HOME = tables.INDEX
# Raise it with any change to the tables or to how text is prepared for them.
EDITION = "9"
MAX_TERMS = 64
MAX_BODY_CHARS = 1_000_000
MAX_HITS = 10**9
# Indexing this many files takes long enough to be announced.
SLOW_FILES = 2000

# `survey` has one hash of every file's mark, to tell at once that nothing has changed. In `files`, a mark of
# NULL is a file that could not be read. `entries`, `anchors` and `words` share their row ids.
_TABLES = f"""
PRAGMA journal_mode = MEMORY;
PRAGMA temp_store = MEMORY;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS survey (digest);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, mark) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, path BLOB, kind, title, date, text, conversation, corrected, status
);
CREATE TABLE IF NOT EXISTS anchors (id INTEGER PRIMARY KEY, points);
CREATE INDEX IF NOT EXISTS by_path ON entries (path);
CREATE INDEX IF NOT EXISTS unread ON files (path) WHERE mark IS NULL;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    title, text, body,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*' tokenchars '{passages.SIGNS}'"
);
"""
_ENTRY = "e.path, e.kind, e.title, e.date, e.text"
# How much a match counts in the title, the text and the body.
_WEIGHTS = "8, 4, 1"
# Facts are for recall. A reader finds their file as a note, unless a person keeps it out of git.
_READABLE = "FROM words JOIN entries e ON e.id = words.rowid WHERE e.kind != 'fact'"
_HIGHLIGHTED = ", ".join(f"highlight(words, {column}, '{OPEN}', '{CLOSE}')" for column in range(3))

log = logging.getLogger("kess")

T = TypeVar("T")
# A row, its rank, and the expression whose matches to show.
_Ranked = tuple[int, float, str]


@dataclass(frozen=True)
class Hit:
    """`rank` is BM25, raised for a phrase. `conversation` is a path, and the rest is as in SearchResult."""

    entry: Entry
    rank: float
    snippet: str
    matches: tuple[tuple[int, int], ...]
    point: str | None
    partial: bool
    conversation: str | None
    corrected: bool
    status: str | None
    section: str | None


def search(folder: Folder, query: str, limit: int = 10) -> list[Hit]:
    """What holds every word of the query, or else some, best first. Only double quotes are an operator."""
    return consult(folder, lambda index: index.search(query, limit))


def consult(folder: Folder, ask: Callable[["Index"], T]) -> T:
    """What `ask` returns for an index that is up to date. If the index proves damaged, it is called again."""
    try:
        # A record without a config is read-only, so its index is never kept.
        if folder.exists(config.FILE):
            return _consult_on_disk(folder, ask)
    except (KessError, OSError, sqlite3.DatabaseError) as error:
        log.warning("The search index cannot be kept in .kess/, so it is made for this once. %s", error)
    try:
        return _consult_at(":memory:", folder, ask)
    except sqlite3.DatabaseError as error:
        raise KessError(f"SQLite cannot search here: {error}. Use a Python whose SQLite has FTS5.") from None


def _consult_on_disk(folder: Folder, ask: Callable[["Index"], T]) -> T:
    with seal.sealed(folder, HOME, EDITION) as home:
        file = home / "index.sqlite"
        try:
            return _consult_at(str(file), folder, ask)
        except sqlite3.DatabaseError:
            file.unlink(missing_ok=True)
            return _consult_at(str(file), folder, ask)


def _consult_at(place: str, folder: Folder, ask: Callable[["Index"], T]) -> T:
    with closing(sqlite3.connect(place)) as database:
        index = Index(database)
        index.refresh(folder)
        return ask(index)


def discard(folder: Folder) -> None:
    seal.discard(folder, HOME)


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        # Changes whenever a file that is searched may have.
        self.version = 0
        self._writings: dict[str, int] = {}
        self._noted: list[Thread] = []
        database.executescript(_TABLES)

    def search(self, query: str, limit: int) -> list[Hit]:
        limit = min(max(limit, 0), MAX_HITS)
        if not terms.phrases(query):
            return self._literal(one_line(query, terms.MAX_CHARS), limit)
        expression, partial, rows = self._ranked(query, limit)
        ranked = [(row, rank, expression) for row, rank in rows]
        if ranked and not partial:
            ranked = self._phrase_first(query, ranked, limit)
        hits = []
        for row, rank, expression in ranked:
            highlighted = self._db.execute(
                f"SELECT {_HIGHLIGHTED} FROM words WHERE words MATCH ? AND rowid = ?", (expression, row)
            ).fetchone()
            hits.append(self._hit(row, rank, highlighted, partial=partial))
        return hits

    def conversations(self, query: str) -> tuple[list[str], bool]:
        """The paths behind every hit, best first, and whether they match in part. It makes no snippet."""
        if not terms.phrases(query):
            return [hit.conversation for hit in self.search(query, MAX_HITS) if hit.conversation], False
        _, partial, ranked = self._ranked(query, MAX_HITS, "AND e.kind != 'writing'")
        paths = dict(self._db.execute("SELECT id, conversation FROM entries"))
        return [os.fsdecode(paths[row]) for row, _ in ranked if paths[row]], partial

    def decisions_about(self, query: str) -> set[str]:
        """The paths of the decisions whose title or position holds every keyword, or else some."""
        words = terms.loose_phrases(query)
        select = f"SELECT e.path {_READABLE} AND e.kind = 'decision' AND words MATCH ?"
        rows = self._db.execute(select, (_in_title_or_text(words, "AND"),)).fetchall()
        if not rows:
            rows = self._db.execute(select, (_in_title_or_text(words, "OR"),)).fetchall()
        return {os.fsdecode(path) for (path,) in rows}

    def _phrase_first(self, query: str, ranked: list[_Ranked], limit: int) -> list[_Ranked]:
        """Put first what has the words as they were typed. Two words are more often a subject than a quotation."""
        if len(query.split()) < 3 or len(terms.phrases(query)) < 2:
            return ranked
        phrase = _expression([terms.as_one_phrase(query)], "AND")
        best = ranked[0][1]
        first = [(row, best + rank, phrase) for row, rank in self._matching(phrase, limit)]
        taken = {row for row, _, _ in first}
        rest = [found for found in ranked if found[0] not in taken]
        return [*first, *rest][:limit]

    def _matching(self, expression: str, limit: int, only: str = "") -> list[tuple[int, float]]:
        return self._db.execute(
            f"SELECT e.id, -bm25(words, {_WEIGHTS}) AS score {_READABLE} {only} AND words MATCH ? "
            "ORDER BY score DESC, e.date DESC, e.path DESC LIMIT ?",
            (expression, limit),
        ).fetchall()

    def _ranked(self, query: str, limit: int, only: str = "") -> tuple[str, bool, list[tuple[int, float]]]:
        """The expression that matched, whether it asks for only some of the words, and the rows with their ranks."""
        every_word = _expression(terms.phrases(query), "AND")
        if rows := self._matching(every_word, limit, only):
            return every_word, False, rows
        any_word = _expression(terms.loose_phrases(query), "OR")
        return any_word, True, self._matching(any_word, limit, only)

    def _literal(self, signs: str, limit: int) -> list[Hit]:
        """For a query with no word in it, such as an arrow or an emoji. Newest first."""
        rows = self._db.execute(
            f"SELECT e.id, words.title, words.text, words.body {_READABLE} AND ?1 != '' AND "
            "(instr(words.title, ?1) OR instr(words.text, ?1) OR instr(words.body, ?1)) "
            "ORDER BY e.date DESC, e.path DESC LIMIT ?2",
            (signs, limit),
        ).fetchall()
        hits = []
        for row, *texts in rows:
            highlighted = [text.replace(signs, OPEN + signs + CLOSE) for text in texts]
            hits.append(self._hit(row, 0.0, highlighted, partial=False))
        return hits

    def _hit(self, row: int, rank: float, highlighted: Iterable[str], *, partial: bool) -> Hit:
        """`highlighted` is the row's title, text and body, with OPEN and CLOSE around each match."""
        *entry, source, status, points = self._db.execute(
            f"SELECT {_ENTRY}, conversation, status, points FROM entries e JOIN anchors USING (id) WHERE id = ?",
            (row,),
        ).fetchone()
        corrected = self._db.execute("SELECT corrected FROM entries WHERE path = ?", (source,)).fetchone()
        title, text, body = highlighted
        lines = passages.by_line(body, points.split(" "))
        shown = passages.snippet([*lines, Passage(text), Passage(title)], position=text)
        found, section = _entry(*entry), None
        if found.kind == "writing":
            heading = [line for line in lines if line.point == shown.point][:1]
            section = passages.snippet(heading).text if heading else ""
        return Hit(
            entry=found,
            section=section,
            rank=rank,
            snippet=shown.text,
            matches=shown.matches,
            point=shown.point,
            partial=partial,
            conversation=os.fsdecode(source) if source else None,
            corrected=bool(corrected and corrected[0]),
            status=status,
        )

    def decisions_near(self, text: str) -> list[str]:
        """The paths of the decisions that share a keyword with the text, best first."""
        rows = self._db.execute(
            f"SELECT e.path {_READABLE} AND e.kind = 'decision' AND words MATCH ? "
            f"ORDER BY bm25(words, {_WEIGHTS}), e.date DESC, e.path",
            (_expression(terms.keywords(text), "OR"),),
        )
        return [os.fsdecode(path) for (path,) in rows]

    def facts_near(self, question: str, limit: int) -> list[Entry]:
        """Facts whose heading or text shares a keyword with the question, best first, each text once."""
        rows = self._db.execute(
            f"SELECT {_ENTRY}, min(rank) AS best FROM words JOIN entries e ON e.id = words.rowid "
            f"WHERE words MATCH ? AND rank MATCH 'bm25({_WEIGHTS})' AND e.kind = 'fact' "
            "GROUP BY e.text ORDER BY best, e.path LIMIT ?",
            (_in_title_or_text(terms.keywords(question), "OR"), limit),
        )
        return [_entry(*entry) for *entry, _ in rows]

    def decisions(self) -> list[Entry]:
        """Newest first."""
        rows = self._db.execute(f"SELECT {_ENTRY} FROM entries e WHERE kind = 'decision' ORDER BY date DESC")
        return [_entry(*row) for row in rows]

    def refresh(self, folder: Folder) -> None:
        """Index the files that are new or have changed, and drop those that are gone."""
        surveyed = searchable.survey(folder)
        self._writings = writings.marked(folder)
        every_mark = list(self._writings.values())
        for by_name in surveyed.values():
            every_mark += by_name.values()
        digest = hash(tuple(every_mark))
        is_settled = marks.UNSETTLED not in every_mark
        self.version = digest if is_settled else time.time_ns()
        if is_settled and self._is_current(folder, digest):
            return
        self._noted = waiting.noted_threads(folder)
        marked = searchable.files(folder, surveyed, self._noted)
        present = {os.fsencode(name): mark for name, mark in marked.items()}
        # A file of facts is also a note once git tracks it, so its mark must then differ.
        present |= {os.fsencode(name): hash((mark,)) for name, mark in self._writings.items()}
        with self._db:
            self._update(folder, present)
            self._db.execute("DELETE FROM survey")
            self._db.execute("INSERT INTO survey VALUES (?)", (digest,))

    def _is_current(self, folder: Folder, digest: int) -> bool:
        """Whether no file has changed, and those that could not be read still cannot."""
        if self._db.execute("SELECT digest FROM survey").fetchone() != (digest,):
            return False
        unread = self._db.execute("SELECT path FROM files WHERE mark IS NULL").fetchall()
        return all(self._read(folder, path) is None for (path,) in unread)

    def _update(self, folder: Folder, present: dict[bytes, int]) -> None:
        known = dict(self._db.execute("SELECT path, mark FROM files"))
        # A file that was unreadable (NULL) or too recent for its mark to be trusted (0) is always read again.
        stale = [path for path, mark in known.items() if not mark or present.get(path) != mark]
        new = [path for path, mark in present.items() if not mark or known.get(path) != mark]
        if len(new) >= SLOW_FILES:
            log.info("Indexing %s files.", f"{len(new):,}")
        emptied = set()
        for path in stale:
            had_entries = self._remove(path)
            if had_entries:
                emptied.add(path)
        for path in new:
            items = self._read(folder, path)
            mark = None if items is None else present[path]
            self._db.execute("INSERT INTO files VALUES (?, ?)", (path, mark))
            for item in items or ():
                self._add(path, item)
                emptied.discard(path)
        # FTS5 keeps deleted words until it merges, and these may be a retraction from another clone.
        if emptied or not known:
            self._db.execute("INSERT INTO words (words) VALUES ('optimize')")

    def _read(self, folder: Folder, path: bytes) -> list[Item] | None:
        name = os.fsdecode(path)
        try:
            if name in self._writings:
                return searchable.read_writing(folder, name)
            return searchable.read(folder, name, self._noted)
        except KessError as error:
            log.warning("Not searched: %s", error)
            return None

    def _add(self, path: bytes, item: Item) -> None:
        entry = item.entry
        source = os.fsencode(item.conversation) if item.conversation else None
        values = (path, entry.kind, entry.title, entry.date, entry.text, source)
        row = self._db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*values, item.corrected, item.status),
        ).lastrowid
        # Each passage is one line of the body, and has its point at the same place in this list.
        points = " ".join(passage.point for passage in item.body)
        self._db.execute("INSERT INTO anchors VALUES (?, ?)", (row, points))
        body = "\n".join(passage.text for passage in item.body)
        # A writing has a limit of its own.
        if entry.kind != "writing":
            body = body[:MAX_BODY_CHARS]
        self._db.execute(
            "INSERT INTO words (rowid, title, text, body) VALUES (?, ?, ?, ?)",
            (row, prepared(one_line(entry.title)), prepared(one_line(entry.text)), prepared(body)),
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


def _expression(words: list[str], operator: str) -> str:
    """An FTS5 query. Each word is quoted, so that none is read as an operator. With none, it matches nothing."""
    quoted = [f'"{prepared(word)}"' for word in words[:MAX_TERMS]]
    return f" {operator} ".join(quoted) or '""'


def _in_title_or_text(words: list[str], operator: str) -> str:
    return f"{{title text}}: ({_expression(words, operator)})"
