"""Ticks in the foreground: at the start, on an interval, and when a person edits the agenda."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import watchfiles

from kess import dates
from kess.errors import KessError, file_faults
from kess.git import Repository
from kess.orchestrator import queue
from kess.orchestrator.clone import Clone
from kess.orchestrator.health import Blocked
from kess.orchestrator.outcome import Outcome, found_nothing_due
from kess.orchestrator.steps.sync import commit_leftovers
from kess.record import agenda
from kess.record.agenda import Agenda, Thread
from kess.record.folder import Folder
from kess.text import decode

# An editor may save in several steps.
_QUIET_MS = 200
# Content is compared this often in any case, as some file systems report no change.
_COMPARE_MS = 1000
_BUSY_SECONDS = 2
_REFLOG_ENTRIES = 1000

log = logging.getLogger("kess")

Report = Callable[[Outcome], None]
_Pending = dict[str, Thread]


def watch(folder: Folder, every: timedelta, run: Callable[[Report], object], report: Report) -> None:
    """Call `run`, which is one tick, until a KeyboardInterrupt, and `report` the outcomes that are news."""
    news = _News(report)
    log.addFilter(news)
    try:
        _keep_ticking(folder, every, run, news)
    except KeyboardInterrupt:
        try:
            with file_faults(), folder.running() as alone:
                if alone:
                    commit_leftovers(Clone(folder, folder.config()))
        except KessError as error:
            news.refused(error)
    finally:
        log.removeFilter(news)


def _keep_ticking(folder: Folder, every: timedelta, run: Callable[[Report], object], news: "_News") -> None:
    wakings = _wakings(folder)
    while True:
        began, before = dates.now(), _content(folder)
        news.begin()
        try:
            with file_faults():
                run(news.outcome)
        except KessError as error:
            news.refused(error)
        # One reading ends the tick and begins the wait, so that no edit falls between the two.
        after = _content(folder)
        if after != before and _edited_meanwhile(folder, before, after, began):
            continue
        # The run that holds the record may have picked its work before the edit that woke this one.
        wait = min(every.total_seconds(), _BUSY_SECONDS) if news.busy else every.total_seconds()
        due = time.monotonic() + wait
        while time.monotonic() < due and _content(folder) == after:
            next(wakings)


class _News(logging.Filter):
    """Passes on what happened, and a fault or a warning only when it is new."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.busy = False
        self._report = report
        self._last_tick: set[str] = set()
        self._this_tick: set[str] = set()
        # Ticks back off between the tries at a dead provider, so these outlast a tick.
        self._failures: set[tuple[str, str]] = set()

    def begin(self) -> None:
        self._last_tick, self._this_tick, self.busy = self._this_tick, set(), False

    def filter(self, record: logging.LogRecord) -> bool:
        return self._is_new(record.getMessage())

    def refused(self, error: KessError) -> None:
        if self._is_new(str(error)):
            health = error.health if isinstance(error, Blocked) else None
            self._report(Outcome("invalid", error=str(error), health=health))

    def outcome(self, outcome: Outcome) -> None:
        self.busy |= outcome.outcome == "busy"
        if outcome.path or found_nothing_due(outcome):
            self._failures.clear()
        if outcome.error:
            failure = outcome.outcome, outcome.error
            is_news = failure not in self._failures
            self._failures.add(failure)
        elif outcome.outcome == "idle":
            is_news = bool(outcome.commit)
        else:
            is_news = bool(outcome.commit) or self._is_new(outcome.outcome)
        if is_news or outcome.path or outcome.cost_usd:
            self._report(outcome)

    def _is_new(self, words: str) -> bool:
        new = words not in self._last_tick and words not in self._this_tick
        self._this_tick.add(words)
        return new


def _wakings(folder: Folder) -> Iterator[object]:
    """Yields when the agenda may have changed."""
    while True:
        # The folder may be missing, or the system out of watches.
        with suppress(KessError, OSError, RuntimeError):
            # Not the file, since an atomic save replaces that.
            state = folder.path(agenda.FILE).parent
            yield from watchfiles.watch(
                state, recursive=False, step=_QUIET_MS, rust_timeout=_COMPARE_MS, yield_on_timeout=True
            )
        time.sleep(_COMPARE_MS / 1000)
        yield None


def _content(folder: Folder) -> bytes | None:
    """None where it cannot be read, which the tick will report."""
    try:
        return folder.read_bytes(agenda.FILE, agenda.MAX_BYTES) or b""
    except (KessError, OSError):
        return None


def _edited_meanwhile(folder: Folder, before: bytes | None, after: bytes | None, began: datetime) -> bool:
    """Whether a person left work on the agenda during a tick, which has written to the same file."""
    if before is None or after is None:
        return True
    try:
        known, now_pending = _pending(before), _pending(after)
        if not _has_new_work(known, now_pending):
            return False
        for old, new in _pulls(folder, began):
            known |= {name: thread for name, thread in new.items() if known.get(name) == old.get(name)}
        return _has_new_work(known, now_pending)
    except KessError:
        # It was broken or mended under the tick, and kess does neither.
        return True


def _has_new_work(known: _Pending, pending: _Pending) -> bool:
    now = dates.now()
    for name, thread in pending.items():
        was = known.get(name)
        just_raised = thread.raised_by and (was is None or was.raised_by != thread.raised_by)
        is_ours = just_raised or (thread.ticket and was is None)
        if thread != was and not is_ours and (queue.time_of(thread, "not_before") or now) <= now:
            return True
    return False


def _pending(content: bytes) -> _Pending:
    threads = Agenda(decode(content, agenda.FILE)).threads.values()
    return {thread.id: replace(thread, conversation="") for thread in threads if thread.status == "pending"}


def _pulls(folder: Folder, since: datetime) -> Iterator[tuple[_Pending, _Pending]]:
    """The agenda before and after each pull, oldest first. Only the reflog tells a pull from a commit."""
    git = Repository(folder.root)
    listed = git.ask("reflog", "show", f"-n{_REFLOG_ENTRIES}", "--date=unix", "--format=%H %gd %gs") or ""
    moves = [line.split(" ", 2) for line in reversed(listed.split("\n")) if line.count(" ") > 1]

    def at(commit: str) -> _Pending:
        text = git.ask("cat-file", "blob", f"{commit}:./{agenda.FILE}") or ""
        return _pending(text.encode("utf-8", "surrogateescape"))

    for (old, _, _), (new, when, cause) in pairwise(moves):
        if cause.startswith("merge ") and int(when.strip("HEAD@{}")) >= int(since.timestamp()):
            yield at(old), at(new)
