"""Values worked out from files, kept in .kess/ until one of those files changes."""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from kess.errors import KessError
from kess.record.cache import marks
from kess.record.folder import SCRATCH, Folder
from kess.version import __version__

MAX_BYTES = 200_000_000
# This value holds conversations' words, so a retraction has it forgotten.
UNSETTLED = "unsettled"


def remembered(
    folder: Folder, name: str, files: Iterable[str], work_out: Callable[[], Any], given: object = None
) -> Any:
    """What `work_out` returns, worked out again only when one of the files, or `given`, has changed.

    The value must survive JSON. The key holds inodes, so a cache that came with a clone never matches.
    """
    root, began = str(folder.root), time.time_ns()
    stats = []
    for file in files:
        try:
            stat = os.lstat(f"{root}/{file}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        stats.append((file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    key = zlib.crc32(ascii((__version__, folder.root.stat().st_ino, stats, given)).encode())
    cache = f"{SCRATCH}/{name}.json"
    with suppress(KessError, ValueError, LookupError, TypeError, RecursionError):
        kept = json.loads(folder.read_bytes(cache, MAX_BYTES) or b"")
        if kept["key"] == key:
            return kept["value"]
    value = work_out()
    if all(marks.has_settled(changed, began) for *_, changed in stats):
        with suppress(OSError):
            folder.write(cache, json.dumps({"key": key, "value": value}))
    return value


def forget(folder: Folder, name: str) -> None:
    (folder.path(SCRATCH) / f"{name}.json").unlink(missing_ok=True)


def of_each(
    folder: Folder, name: str, files: Mapping[str, Iterable[str]], work_out: Callable[[str], Any]
) -> dict[str, dict[str, Any]]:
    """A value for each file that exists, by folder and name. Only a file that is new or changed is worked out.

    A value must survive JSON and hold nobody's words, since a retraction leaves these caches alone.
    """
    cache = f"{SCRATCH}/{name}.cache"
    # For each folder, the cache has a list of marks and a list of the values that go with them.
    kept = _load(folder, cache)
    fresh, values = {}, {}
    learnt = False
    for home, names in files.items():
        present = marks.of(folder, home, names)
        if not present:
            continue
        new_marks = list(present.values())
        old_marks, results = kept.get(home, ([], []))
        if old_marks != new_marks or marks.UNSETTLED in new_marks:
            known = dict(zip(old_marks, results, strict=True))
            known.pop(marks.UNSETTLED, None)
            results = []
            for file, mark in present.items():
                if mark in known:
                    results.append(known[mark])
                else:
                    results.append(work_out(f"{home}/{file}"))
                    learnt = learnt or mark != marks.UNSETTLED
        fresh[home] = [new_marks, results]
        values[home] = dict(zip(present, results, strict=True))
    # What is left of files that are gone does no harm, and goes with the next write.
    if learnt:
        text = json.dumps(fresh, separators=(",", ":"))
        with suppress(OSError, KessError):
            folder.write(cache, f"{_checksum(folder, text.encode())}\n{text}")
    return values


def _load(folder: Folder, cache: str) -> dict[str, Any]:
    with suppress(KessError, ValueError):
        checksum, _, data = (folder.read_bytes(cache, MAX_BYTES) or b"").partition(b"\n")
        if checksum.decode() == _checksum(folder, data):
            return dict(json.loads(data))
    return {}


def _checksum(folder: Folder, data: bytes) -> str:
    """A cache's first line, which differs if it is damaged, or was made in another clone or by another version."""
    return f"{__version__} {folder.root.stat().st_ino} {zlib.crc32(data)}"
