"""Folders under .kess/ that are opened only as this clone left them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from kess.errors import KessError
from kess.record.folder import SCRATCH, Folder
from kess.version import __version__

# Long enough for another process to index a large record from nothing.
WAIT_SECONDS = 300


@contextmanager
def sealed(folder: Folder, name: str, edition: str) -> Iterator[Path]:
    """A folder for one process at a time, emptied first unless it is just as the last use of this edition left it.

    A stranger can commit a database, and opening one can run code. The seal holds inodes and times of change,
    which git cannot carry. A use that is killed after a write leaves no seal that fits.
    """
    with _locked(folder, name):
        home, seal = folder.scratch(name), f"{SCRATCH}/{name}.seal"
        kept = None
        with suppress(KessError):
            kept = folder.read_bytes(seal, 100)
        if kept != _fingerprint(home, edition).encode():
            _remove(home)
        home.mkdir(exist_ok=True)
        try:
            yield home
        finally:
            fingerprint = _fingerprint(home, edition)
            if fingerprint.encode() != kept:
                folder.write(seal, fingerprint)


def discard(folder: Folder, name: str) -> None:
    home = folder.path(SCRATCH) / name
    if home.exists():
        with _locked(folder, name):
            _remove(home)


def _locked(folder: Folder, name: str) -> FileLock:
    return FileLock(folder.scratch(f"{name}.lock"), timeout=WAIT_SECONDS)


def _remove(home: Path) -> None:
    if home.is_dir() and not home.is_symlink():
        shutil.rmtree(home)
    else:
        home.unlink(missing_ok=True)


def _fingerprint(home: Path, edition: str) -> str:
    paths = [home, *sorted(home.rglob("*"))] if home.exists() else []
    marks = []
    for path in paths:
        stat = path.lstat()
        marks.append((path.name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return sha256(ascii((__version__, edition, marks)).encode()).hexdigest()
