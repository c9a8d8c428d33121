"""state/log: one new file for each run that did something."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass

from kess import schemas
from kess.record.folder import Folder
from kess.record.receipts import RUN

MAX_BYTES = 1_000_000
NAME = re.compile(rf"state/log/\d{{4}}-\d\d/(?P<run>{RUN})\.json")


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


def file_of(run: str) -> str:
    return f"state/log/{run[:4]}-{run[4:6]}/{run}.json"


def outcome_of(folder: Folder, run: str) -> str | None:
    """None where the run has no entry that can be read."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(folder.read_bytes(file_of(run), MAX_BYTES) or b"")["outcome"])
    return None


def write(folder: Folder, entry: Entry) -> None:
    values = {"format": schemas.FORMAT, **asdict(entry)}
    folder.write(file_of(entry.run), json.dumps(values, indent=2, ensure_ascii=False) + "\n")
