"""What the receipts say about a whole record: what it has spent, and what it has not finished."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from kess.errors import KessError
from kess.record import conversation, dates, receipts, runlog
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


def unfinished(folder: Folder, record: str) -> list[list[Attempt]]:
    """The attempts at each of this record's plans that never had a conversation, oldest plan first."""
    names = folder.walk("conversations")
    written = set(names)
    files = defaultdict(list)
    for name in filter(None, map(receipts.NAME.fullmatch, names)):
        if conversation.file_of(name["id"]) not in written:
            files[name["id"]].append(name[0])
    plans = []
    for group in files.values():
        try:
            attempts = receipts.read_all(folder, group)
        except KessError as error:
            log.warning("%s", error)
            continue
        if not attempts or attempts[-1].plan.record != record:
            continue
        # A conversation that was published and is gone was deleted on purpose.
        if runlog.outcome_of(folder, attempts[-1].run) not in ("recorded", "partial"):
            plans.append(attempts)
    return sorted(plans, key=lambda attempts: attempts[0].run)
