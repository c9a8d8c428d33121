"""A value that the server keeps in memory, until one of a few files changes."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from kess.record.cache import marks
from kess.record.folder import Folder

T = TypeVar("T")
_Stats = dict[str, tuple[int, int, int] | None]


class Kept(Generic[T]):
    """Unlike `cache.remembered`, it learns from the work which files to look at, and so need not list them first."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._last: tuple[object, _Stats, T] | None = None

    def get(self, given: object, work_out: Callable[[], tuple[T, Sequence[str]]]) -> T:
        """`work_out` returns the value, and the files and folders whose change would outdate it."""
        if last := self._last:
            last_given, stats, value = last
            if last_given == given and stats == self._stats(list(stats)):
                return value
        began = time.time_ns()
        value, names = work_out()
        stats = self._stats(names)
        changes = [stat[-1] for stat in stats.values() if stat]
        has_settled = all(changed < began and marks.has_settled(changed, began) for changed in changes)
        self._last = (given, stats, value) if has_settled else None
        return value

    def _stats(self, names: Sequence[str]) -> _Stats:
        stats: _Stats = dict.fromkeys(names)
        for name in names:
            with suppress(OSError):
                stat = (self._folder.root / name).lstat()
                stats[name] = stat.st_ino, stat.st_size, max(stat.st_mtime_ns, stat.st_ctime_ns)
        return stats
