"""What the receipts say about a whole record: what it has spent, and what it has not finished."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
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
    day = month = 0.0
    for date, cost in _recent_costs(folder, record, now):
        if date.startswith(today[:7]):
            month += cost
        if date.startswith(today):
            day += cost
    return Spend(day, month)


def _recent_costs(folder: Folder, record: str, now: datetime) -> Iterator[tuple[str, float]]:
    """Dates and costs that cover this month at least."""
    # A run that began late last month may have made calls in this one.
    earliest = f"{now.replace(day=1) - timedelta(days=7):%Y%m%d}"
    # A resumed plan keeps its id, so a run of today may lie in the folder of any month.
    recent = {}
    for month in months(folder):
        home = f"{month}/receipts"
        recent[home] = [name for name in folder.names(home) if name.partition(".")[2] >= earliest]

    rejected = set()
    for files in cache.of_each(folder, "spend", recent, lambda name: _charges(folder, name)).values():
        for whose, date, cost, *rejection_of in chain.from_iterable(files.values()):
            rejected.update(rejection_of)
            # A pull request that was merged after all has brought the receipts that these charges stood in for.
            if rejection_of and folder.exists(conversation.file_of(rejection_of[0])):
                continue
            if whose == record:
                yield date, cost

    # An open pull request's receipts are not in the record yet.
    for delivery in outbox.read_all(folder, record):
        for name, charges in delivery.charges.items():
            if delivery.conversation not in rejected and not folder.exists(name):
                yield from charges


def _charges(folder: Folder, name: str) -> list[tuple[object, ...]]:
    """A row for each day of an attempt's calls: the record's id, the day and the sum.

    If the attempt only repeats the charges of a rejected pull request, each row ends with its conversation.
    """
    attempt = receipts.read(folder, name) if receipts.NAME.fullmatch(name) else None
    if attempt is None:
        return []
    days: dict[str, float] = defaultdict(float)
    for time, cost in attempt.charges():
        days[time[:10]] += cost
    rejection_of = [attempt.plan.conversation] if attempt.is_rejection else []
    return [(attempt.plan.record, day, cost, *rejection_of) for day, cost in days.items()]


def months(folder: Folder) -> list[str]:
    names = sorted(folder.names("conversations"))
    return [f"conversations/{name}" for name in names if re.fullmatch(r"\d{4}-\d\d", name)]


def unfinished(folder: Folder, record: str, now: datetime) -> list[list[Attempt]]:
    """The attempts at each of this record's plans that never came to an end, oldest plan first."""
    stale = f"{now - timedelta(days=7):%Y-%m-%d}"
    plans = []
    for plan, files in without_conversation(folder).items():
        is_look = receipts.LOOK_MARK in plan
        is_study = "--" in plan and not is_look
        # A look is given up after a week, and only its own command goes on with a study.
        if is_study or (is_look and plan < stale):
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
    """By plan, the receipts that have no conversation. It reads names alone, and caches them until a folder changes."""
    homes = months(folder)

    def find() -> dict[str, list[str]]:
        files = defaultdict(list)
        for home in homes:
            written = set(folder.names(home))
            for name in folder.names(f"{home}/receipts"):
                plan, file = name.partition(".")[0], f"{home}/receipts/{name}"
                if f"{plan}.md" not in written and receipts.NAME.fullmatch(file):
                    files[plan].append(file)
        return files

    folders = [*homes, *(f"{home}/receipts" for home in homes)]
    found: dict[str, list[str]] = cache.remembered(folder, "unwritten", folders, find)
    return found
