"""state/log: one new file for each run that did something."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, replace
from datetime import datetime

from kess import dates, schemas, syntax
from kess.record import cache, shapes
from kess.record.folder import Folder
from kess.record.receipts import RUN

HOME = "state/log"
MAX_BYTES = 1_000_000
NAME = re.compile(rf"{HOME}/\d{{4}}-\d\d/(?P<run>{RUN})\.json")


@dataclass(frozen=True)
class Entry:
    run: str
    record: str
    time: str
    why: str
    outcome: str
    conversation: str | None = None
    thread: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    error: str | None = None
    # Why a look raised a question, or did not.
    reason: str = ""
    # The threads that Kess raised, and how much of questions_per_week this run used.
    raised: Sequence[str] = ()
    allowance: int = 0
    reminded: Sequence[str] = ()


def file_of(run: str) -> str:
    return f"{HOME}/{run[:4]}-{run[4:6]}/{run}.json"


def file_for(receipts_file: str) -> str:
    """The path of the log entry of the run that wrote these receipts."""
    return file_of(receipts_file.split(".")[1])


def read(folder: Folder, name: str) -> Entry | None:
    """None where there is no entry that can be read."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        values = json.loads(folder.read_bytes(name, MAX_BYTES) or b"")
        entry = shapes.build(Entry, values)
        time = dates.stamp(datetime.fromisoformat(entry.time))
        return replace(entry, time=time, allowance=int(entry.allowance))
    return None


def since(folder: Folder, record: str, start: datetime) -> list[Entry]:
    """This record's entries for runs that began at `start` or later, oldest first."""

    def row(name: str) -> tuple[object, ...] | None:
        # An error or a reason may quote a model, and so stays out of the cache.
        entry = read(folder, name)
        return astuple(entry) if entry and not (entry.error or entry.reason) else None

    entries = []
    for home, rows in cache.of_each(folder, "log", files_since(folder, start), row).items():
        for name, values in rows.items():
            entry = Entry(*values) if values else read(folder, f"{home}/{name}")
            if entry and entry.record == record:
                entries.append(entry)
    return entries


def files_since(folder: Folder, start: datetime) -> dict[str, list[str]]:
    """By folder, the names of the entries for runs that began at `start` or later, oldest first."""
    first_run, first_month = f"{start:%Y%m%dT%H%M%S}", f"{start:%Y-%m}"
    found = {}
    for month in sorted(folder.names(HOME)):
        if month >= first_month:
            home = f"{HOME}/{month}"
            found[home] = sorted(name for name in folder.names(home) if name >= first_run)
    return found


def write(folder: Folder, entry: Entry) -> str:
    values = {"format": schemas.FORMAT, **asdict(entry)}
    folder.write(file_of(entry.run), syntax.to_json(values))
    return file_of(entry.run)
