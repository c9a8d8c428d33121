"""The record's folder: finding it, and reading and writing inside it and nowhere else."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from kess import config, dates, site_folder
from kess.errors import KessError
from kess.text import decode, one_line, printable, refuse_conflict

CHARTER = "CHARTER.md"
# Every site has this file.
STYLES = "kess.css"
# In a published site: each file that kess wrote there, with the checksum of a copy, which cannot carry a mark.
PUBLISHED = "kess-files.jsonl"
SCRATCH = ".kess"
# Exists from before a merge lands until its site is committed, so that a kill in between is made good.
STALE_SITE = "stale-site"
MAX_CONFIG_BYTES = 1_000_000
MAX_CHARTER_BYTES = 200_000
# The disk space that is set aside for replies.
ROOM_BYTES = 2_000_000


@dataclass(frozen=True)
class Folder:
    """Files are named by their POSIX path from the root."""

    root: Path

    @classmethod
    def find(cls, start: Path) -> "Folder":
        start = start.expanduser().resolve()
        if not start.is_dir():
            raise KessError(f"{start} is not a folder.")
        if found := cls.around(start):
            return found
        raise KessError(
            f"No record in {start} or above it. Make one with `kess init`, or name one with -C DIR."
        )

    @classmethod
    def around(cls, start: Path) -> "Folder | None":
        """The record that `start` is in, if any."""
        start = start.expanduser().resolve()
        for root in (start, *start.parents):
            if (root / config.FILE).exists() or ((root / "conversations").is_dir() and not _is_site(root)):
                return cls(root)
        return None

    def path(self, name: str) -> Path:
        """Refuses symbolic links, since one in a cloned record could lead anywhere."""
        return Path(self._place(name))

    def _place(self, name: str) -> str:
        """`path` as a string, which is quicker where thousands of files are read."""
        if not _is_nameable(name):
            raise KessError(f"No file of a record can be called {one_line(name, 200)}. Mend what names it.")
        place = top = str(self.root)
        for part in filter(None, name.split("/")):
            place = f"{place}/{part}"
            if os.path.islink(place):  # noqa: PTH114
                raise KessError(
                    f"{place[len(top) + 1 :]} is a link, and kess follows none. "
                    "Put the real file or folder in its place."
                )
        return place

    def refuse_links(self, *typed: Path | str | None) -> None:
        """Raise if a path that a person typed, which may lie anywhere, leads through a link in the record."""
        for given in typed:
            if not given:
                continue
            path = Path.cwd() / os.path.expanduser(given)  # noqa: PTH111
            for place in filter(os.path.islink, (*reversed(path.parents), path)):
                if Path(os.path.realpath(place.parent)).is_relative_to(self.root):
                    raise KessError(
                        f"{place} is a link in the record, and kess follows none. Give the real path."
                    )

    def exists(self, name: str) -> bool:
        return self.path(name).exists()

    def read_bytes(self, name: str, limit: int) -> bytes | None:
        """None if there is no such file."""
        try:
            with open(self._place(name), "rb", buffering=0) as file:  # noqa: PTH123
                size = os.fstat(file.fileno()).st_size
                if size > limit:
                    raise KessError(f"{name} has {size:,} bytes, and the limit is {limit:,}. Shorten it.")
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise KessError(f"Cannot read {name}: {error.strerror}.") from None

    def read(self, name: str, limit: int) -> str | None:
        data = self.read_bytes(name, limit)
        return None if data is None else decode(data, name)

    def walk(self, name: str) -> list[str]:
        """Every file below a folder, hidden ones aside, without entering links."""
        found = []
        for top, folders, files in os.walk(self.path(name)):
            folders[:] = [folder for folder in folders if not folder.startswith(".")]
            prefix = Path(top).relative_to(self.root).as_posix()
            found += [f"{prefix}/{file}" for file in files if not file.startswith(".")]
        return sorted(found)

    def names(self, name: str) -> list[str]:
        """What one folder holds, which is far quicker than a walk."""
        try:
            return os.listdir(self.path(name))  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []

    def write(self, name: str, text: str) -> None:
        self.write_bytes(name, _encode(text))

    def write_bytes(self, name: str, data: bytes) -> None:
        """All or nothing, and on disk when it returns."""
        target, draft = self.path(name), self.scratch(f"draft-{os.urandom(8).hex()}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def append(self, name: str, text: str, size: int) -> int:
        """Add text after the first `size` bytes, over whatever a failed write left, and return the new size."""
        target = self.path(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("ab") as file:
            file.truncate(size)
            size += file.write(_encode(text))
            file.flush()
            os.fsync(file.fileno())
        return size

    def scratch(self, name: str) -> Path:
        """A path in the folder of locks and caches, which ignores itself in git."""
        ignore = self.path(f"{SCRATCH}/.gitignore")
        if not (ignore.exists() and ignore.stat().st_size):
            ignore.parent.mkdir(exist_ok=True)
            ignore.write_text("*\n")
        return self.path(f"{SCRATCH}/{name}")

    def is_tidy(self) -> bool:
        """Whether the last run is known to have left nothing uncommitted, so that git need not be asked."""
        return self.exists(f"{SCRATCH}/tidy")

    def mark_tidy(self, tidy: bool) -> None:
        if tidy:
            self.scratch("tidy").touch()
        else:
            self.scratch("tidy").unlink(missing_ok=True)

    def last_tried(self) -> datetime | None:
        """When a provider last failed here. It is not committed, since an outage gets only one commit."""
        return self._time_in("tried")

    def mark_tried(self, time: datetime) -> None:
        self.scratch("tried").write_text(str(time.timestamp()))

    def running_since(self) -> datetime | None:
        """When the last run took the record."""
        return self._time_in("began")

    def _time_in(self, name: str) -> datetime | None:
        with suppress(KessError, OSError, ValueError, OverflowError):
            return datetime.fromtimestamp(float(self.read_bytes(f"{SCRATCH}/{name}", 100) or b""), UTC)
        return None

    def hold_room(self) -> None:
        """Set disk space aside for replies, or raise OSError, so that no call starts on a full disk."""
        room = self.scratch("room")
        try:
            if not room.exists() or room.stat().st_size < ROOM_BYTES:
                # Random, because a file system may store zeros in no space at all.
                room.write_text(os.urandom(ROOM_BYTES // 2).hex())
        except OSError:
            self.give_up_room()
            raise

    def give_up_room(self) -> None:
        self.path(f"{SCRATCH}/room").unlink(missing_ok=True)

    def config(self) -> config.Config:
        text = self.read(config.FILE, MAX_CONFIG_BYTES)
        if text is None:
            raise KessError(f"This record has no {config.FILE}, so it is read-only. `kess init` adds one.")
        return config.parse(text)

    def charter(self) -> str:
        text = self.read(CHARTER, MAX_CHARTER_BYTES) or ""
        refuse_conflict(text, CHARTER)
        return printable(text)

    @contextmanager
    def running(self) -> Iterator[bool]:
        """Held for a whole run. Yields False if another run holds it."""
        lock = FileLock(self.scratch("run.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            with suppress(OSError):
                self.scratch("began").write_text(str(dates.now().timestamp()))
            yield True
        finally:
            lock.release()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held from rereading a shared file to the commit, so that a person can steer during a run."""
        with FileLock(self.scratch("write.lock")):
            yield


def _is_site(place: Path) -> bool:
    """A site mirrors the record's folders, conversations/ among them. A published one can be read as a record."""
    if place.name == site_folder.DEFAULT and (place.parent / "conversations").is_dir():
        return True
    return (place / STYLES).exists() and not (place / PUBLISHED).exists()


def _is_nameable(name: str) -> bool:
    try:
        spelt = os.fsencode(name)
    except UnicodeError:
        return False
    return b"\0" not in spelt and b"/../" not in b"/" + spelt + b"/"


def _encode(text: str) -> bytes:
    # A lone surrogate gets this far only inside JSON, where `\udXXX` is its proper escape.
    return text.encode("utf-8", "backslashreplace")
