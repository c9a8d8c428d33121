"""Marks: numbers that change whenever a file does, taken for thousands of files at the least cost."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from time import time_ns
from zlib import crc32

from kess.record.folder import Folder

# The mark of a file that changed so lately that it could change again and keep its stats.
UNSETTLED = 0
# The step of a file system's clock, where its times have fractions of a second and where they do not.
_FINE_STEP_NS = 20_000_000
_COARSEST_STEP_NS = 2 * 10**9


def of(folder: Folder, home: str, names: Iterable[str], *, own: bool = False) -> dict[str, int]:
    """The mark of each named file in the folder `home` that exists. It holds an inode, which no clone can bring.

    With `own`, only kess writes these files, so none counts as UNSETTLED.
    """
    path, now, found = folder.path(home), time_ns(), {}
    lately = now - _COARSEST_STEP_NS
    opened = None
    # Asking from the open folder spares the system a walk down the path for each name.
    if os.stat in os.supports_dir_fd:
        try:
            opened = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            return {}
    prefix = os.fsencode(f"{path}/") if opened is None else b""
    encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
    # Renaming a folder changes the stats of none of its files.
    place = crc32(os.fsencode(home))
    try:
        for name in names:
            spelt = name.encode(encoding, errors)
            try:
                stat = os.lstat(prefix + spelt, dir_fd=opened)
            except (FileNotFoundError, NotADirectoryError):
                continue
            written, changed = stat.st_mtime_ns, stat.st_ctime_ns
            is_old = written < lately and changed < lately
            if own or is_old or (has_settled(written, now) and has_settled(changed, now)):
                found[name] = hash((crc32(spelt, place), stat.st_ino, stat.st_size, written, changed))
            else:
                found[name] = UNSETTLED
    finally:
        if opened is not None:
            os.close(opened)
    return found


def below(
    folder: Folder, top: str, suffixes: tuple[str, ...] = ("",), *, own: bool = False
) -> dict[str, dict[str, int]]:
    """The marks of the files below `top` that have such an ending, by folder and name. Hidden ones are left out."""
    found, homes = {}, [top]
    for home in homes:
        path, names = folder.path(home), []
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.name[0] == ".":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    homes.append(f"{home}/{entry.name}".lstrip("/"))
                elif entry.name.lower().endswith(suffixes):
                    names.append(entry.name)
            if names:
                found[home] = of(folder, home, names, own=own)
    return found


def by_path(folder: Folder, top: str, *, own: bool = False) -> dict[str, int]:
    """The marks of all files below `top`, by path. An unsettled file gets the time, so it matches no kept mark."""
    now, found = time_ns(), {}
    for home, names in below(folder, top, own=own).items():
        prefix = f"{home}/" if home else ""
        for name, mark in names.items():
            found[prefix + name] = now if mark == UNSETTLED else mark
    return found


def has_settled(changed_ns: int, now_ns: int) -> bool:
    """Whether the file system's clock has moved on since a change. Until then a second one keeps the same stats."""
    has_fractions = changed_ns % 10**9 != 0
    return abs(now_ns - changed_ns) > (_FINE_STEP_NS if has_fractions else _COARSEST_STEP_NS)
