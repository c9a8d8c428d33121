"""state/pauses: a new file for each pause and unpause, so that no two clones can conflict. The last counts."""

import json
from dataclasses import asdict, dataclass

from kess import dates, schemas, syntax
from kess.errors import KessError
from kess.record import receipts
from kess.record.folder import Folder

HOME = "state/pauses"
MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Pause:
    record: str
    paused: bool
    time: str
    reason: str


def current(folder: Folder, record: str) -> Pause | None:
    """The pause in force. A parent's does not bind its fork."""
    for name in reversed(folder.walk(HOME)):
        try:
            values = json.loads(folder.read(name, MAX_BYTES) or "")
            pause = Pause(values["record"], values["paused"], str(values["time"]), str(values["reason"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise KessError(f"{name} is not a pause as kess writes them. Delete it.") from None
        if pause.record == record:
            return pause if pause.paused else None
    return None


def write(folder: Folder, record: str, paused: bool, reason: str) -> str:
    now = dates.now()
    # Numbered first, so that a clone whose clock is behind can still lift a pause that it has seen.
    name = f"{HOME}/{len(folder.walk(HOME)) + 1:05}-{receipts.new_run(now)}.json"
    values = {"format": schemas.FORMAT, **asdict(Pause(record, paused, dates.stamp(now), reason))}
    folder.write(name, syntax.to_json(values))
    return name
