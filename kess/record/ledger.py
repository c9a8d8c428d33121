"""What the receipts say about a whole record: what it has spent, and what it has not finished."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from kess.errors import KessError
from kess.record import cache, dates, receipts, runlog
from kess.record.folder import Folder
from kess.record.receipts import Attempt

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Spend:
    day: float
    month: float


def spend(folder: Folder, record: str, now: datetime) -> Spend:
    today = dates.stamp(now)[:10]
    # A run that began late last month may have made calls in this one.
    earliest = f"{now.replace(day=1) - timedelta(days=7):%Y%m%d}"
    found = map(receipts.NAME.fullmatch, folder.walk("conversations"))
    recent = (name[0] for name in found if name and name["run"] >= earliest)
    charges = [
        charge
        for name in recent
        if (attempt := receipts.read(folder, name)) and attempt.plan.record == record
        for charge in attempt.charges()
    ]
    return Spend(
        day=sum(cost for time, cost in charges if time.startswith(today)),
        month=sum(cost for time, cost in charges if time.startswith(today[:7])),
    )


def unfinished(folder: Folder, record: str, now: datetime) -> list[list[Attempt]]:
    """The attempts at each of this record's plans that never came to an end, oldest plan first."""
    stale = f"{now - timedelta(days=7):%Y-%m-%d}"
    plans = []
    for plan, files in _without_conversation(folder).items():
        if receipts.LOOK_MARK in plan and plan < stale:
            continue
        # A conversation that was published and is gone was deleted on purpose.
        entry = runlog.read(folder, runlog.file_of(max(files).split(".")[1]))
        if entry and entry.outcome in ("recorded", "partial", "raised", "declined"):
            continue
        try:
            attempts = receipts.read_all(folder, sorted(files))
        except KessError as error:
            log.warning("%s", error)
            continue
        if attempts and attempts[-1].plan.record == record:
            plans.append(attempts)
    return sorted(plans, key=lambda attempts: attempts[0].run)


def _without_conversation(folder: Folder) -> dict[str, list[str]]:
    """Receipts files by plan, from names alone, which change only with the folders that hold them."""
    months = (name for name in sorted(folder.names("conversations")) if re.fullmatch(r"\d{4}-\d\d", name))
    homes = [f"conversations/{month}" for month in months]

    def find() -> dict[str, list[str]]:
        files = defaultdict(list)
        for home in homes:
            written = set(folder.names(home))
            for name in folder.names(f"{home}/receipts"):
                plan = name.partition(".")[0]
                if f"{plan}.md" not in written and receipts.NAME.fullmatch(file := f"{home}/receipts/{name}"):
                    files[plan].append(file)
        return files

    folders = [*homes, *(f"{home}/receipts" for home in homes)]
    found: dict[str, list[str]] = cache.remembered(folder, "unwritten", folders, find)
    return found
