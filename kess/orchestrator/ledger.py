"""What the receipts say about a whole record: what it has spent, and what it has not finished."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from kess import dates
from kess.errors import KessError
from kess.git import outbox
from kess.record import cache, conversation, receipts, runlog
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
    # A resumed plan keeps its id, so a run of today may lie in the folder of any month.
    homes = (f"{home}/receipts" for home in months(folder))
    recent = {
        home: [name for name in folder.names(home) if name.partition(".")[2] >= earliest] for home in homes
    }
    day, month, this_month, rejected = 0.0, 0.0, today[:7], set()
    for files in cache.of_each(folder, "spend", recent, lambda name: _charges(folder, name)).values():
        for charges in files.values():
            for whose, date, cost, *copy_of in charges:
                if copy_of:
                    rejected.update(copy_of)
                    # It was merged after all, and brought the receipts that these charges stood in for.
                    if folder.exists(conversation.file_of(copy_of[0])):
                        continue
                if whose == record and date.startswith(this_month):
                    month += cost
                    day += cost if date == today else 0
    # An open pull request's receipts are not in the record yet.
    for delivery in (each for each in outbox.read_all(folder, record) if each.conversation not in rejected):
        for time, cost in chain(
            *(made for name, made in delivery.charges.items() if not folder.exists(name))
        ):
            month += cost * time.startswith(this_month)
            day += cost * time.startswith(today)
    return Spend(day, month)


def _charges(folder: Folder, name: str) -> list[tuple[object, ...]]:
    """For each day of an attempt's calls: the record, the day, the sum, and a rejected pull request's conversation."""
    if not (receipts.NAME.fullmatch(name) and (attempt := receipts.read(folder, name))):
        return []
    days: dict[str, float] = defaultdict(float)
    for time, cost in attempt.charges():
        days[time[:10]] += cost
    copy_of = [attempt.plan.conversation] * attempt.is_rejection
    return [(attempt.plan.record, day, cost, *copy_of) for day, cost in days.items()]


def months(folder: Folder) -> list[str]:
    names = sorted(folder.names("conversations"))
    return [f"conversations/{name}" for name in names if re.fullmatch(r"\d{4}-\d\d", name)]


def unfinished(folder: Folder, record: str, now: datetime) -> list[list[Attempt]]:
    """The attempts at each of this record's plans that never came to an end, oldest plan first."""
    stale = f"{now - timedelta(days=7):%Y-%m-%d}"
    plans = []
    for plan, files in without_conversation(folder).items():
        # Only its own command goes on with a study.
        if plan < stale if receipts.LOOK_MARK in plan else "--" in plan:
            continue
        # A conversation that was published and is gone was deleted on purpose.
        entry = runlog.read(folder, runlog.file_for(max(files)))
        if entry and entry.outcome in ("recorded", "partial", "raised", "declined", receipts.REJECTED):
            continue
        try:
            attempts = receipts.read_all(folder, sorted(files))
        except KessError as error:
            log.warning("%s", error)
            continue
        if attempts and attempts[-1].plan.record == record:
            plans.append(attempts)
    return sorted(plans, key=lambda attempts: attempts[0].run)


def without_conversation(folder: Folder) -> dict[str, list[str]]:
    """Receipts files by plan, from names alone, which change only with the folders that hold them."""
    homes = months(folder)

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
