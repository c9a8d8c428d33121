"""Values worked out from files, kept in .kess/ until one of those files changes."""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from kess.config import FILE, Config, parse
from kess.record.folder import SCRATCH, Folder
from kess.version import __version__


def remembered(folder: Folder, name: str, files: Iterable[str], work_out: Callable[[], Any]) -> Any:
    """The value must survive JSON. The key holds inodes, so a cache that came with a clone never matches."""
    root, began = str(folder.root), time.time_ns()
    stats = []
    for file in files:
        try:
            stat = os.lstat(f"{root}/{file}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        stats.append((file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    key = zlib.crc32(ascii((__version__, folder.root.stat().st_ino, stats)).encode())
    cache = f"{SCRATCH}/{name}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (kept := json.loads(folder.path(cache).read_bytes()))["key"] == key:
            return kept["value"]
    value = work_out()
    if all(_has_settled(changed, began) for *_, changed in stats):
        with suppress(OSError):
            folder.write(cache, json.dumps({"key": key, "value": value}))
    return value


def config(folder: Folder) -> Config:
    """`folder.config()`, with the check against the schema made once for each text."""
    text, parsed = folder.config_text(), []

    def check() -> str:
        parsed.append(parse(text))
        return text

    checked = remembered(folder, "config", [FILE], check)
    return parsed[0] if parsed else parse(text, fits_schema=checked == text)


def _has_settled(changed_ns: int, now_ns: int) -> bool:
    """A second change within one step of the file system's clock would leave the key as it is."""
    step_seconds = 0.02 if changed_ns % 10**9 else 2
    return abs(now_ns - changed_ns) > step_seconds * 10**9
