"""Values worked out from files, kept in .kess/ until one of those files changes."""

import json
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from kess.record.folder import SCRATCH, Folder
from kess.version import __version__


def remembered(folder: Folder, name: str, files: Iterable[str], work_out: Callable[[], Any]) -> Any:
    """The value must survive JSON. The key holds inodes, so a cache that came with a clone never matches."""
    stats: list[object] = [__version__, folder.root.stat().st_ino]
    for file in files:
        with suppress(FileNotFoundError):
            stat = os.lstat(f"{folder.root}/{file}")
            stats.append((file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    key, cache = zlib.crc32(ascii(stats).encode()), f"{SCRATCH}/{name}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (kept := json.loads(folder.path(cache).read_bytes()))["key"] == key:
            return kept["value"]
    value = work_out()
    with suppress(OSError):
        folder.write(cache, json.dumps({"key": key, "value": value}))
    return value
