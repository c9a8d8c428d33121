"""Telling a person what waits on them, less and less often while they stay away."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from kess import dates
from kess.errors import KessError, file_faults
from kess.orchestrator import notices
from kess.orchestrator.clone import Clone
from kess.orchestrator.outcome import IDLE, Outcome
from kess.orchestrator.situation import WEEK, Situation
from kess.record import receipts, runlog
from kess.record.waiting import Waiting
from kess.text import counted, one_line

DAY = timedelta(days=1)
LISTED = 20

log = logging.getLogger("kess")


def due(waiting: Sequence[Waiting], entries: Iterable[runlog.Entry], now: datetime) -> list[Waiting]:
    """An item is due when it has gone as long unmentioned as it had waited: a day at least, a week at most.

    Others ride along unless they were mentioned in the last day, so that reminders merge into one.
    """
    last = {key: dates.parse(entry.time) for entry in entries for key in entry.reminded}

    def is_due(item: Waiting) -> bool:
        if item.key not in last:
            return True
        waited = last[item.key] - dates.parse(item.since) if item.since else WEEK
        return now - last[item.key] >= min(max(waited, DAY), WEEK)

    if not any(map(is_due, waiting)):
        return []
    return [item for item in waiting if item.key not in last or now - last[item.key] >= DAY]


def owed(situation: Situation) -> list[Waiting]:
    return due(situation.waiting, situation.this_week, situation.now) if notices.configured() else []


def _send(situation: Situation, items: Sequence[Waiting]) -> str | None:
    """Why the notice did not arrive, if it did not."""
    lines = [f"- {describe(item, situation.now)}" for item in items[:LISTED]]
    more = [f"- and {len(items) - LISTED} more"] if len(items) > LISTED else []
    title = f"{situation.config.name}: {counted(len(items), 'item')} waiting on you"
    if error := notices.send(title, "\n".join([*lines, *more, "", "`kess status` has the details."])):
        log.warning("The reminder was not delivered: %s", error)
    return error


def _entry(situation: Situation, items: Sequence[Waiting]) -> runlog.Entry:
    """A notice that fails is logged like one that arrived, so that a dead webhook is not tried at every tick."""
    return runlog.Entry(
        run=receipts.new_run(situation.now),
        record=situation.config.id,
        time=dates.stamp(situation.now),
        why=f"{counted(len(items), 'item')} waiting on a person",
        outcome="reminded",
        reminded=tuple(item.key for item in items),
    )


def describe(item: Waiting, now: datetime) -> str:
    age = f", for {dates.age(dates.parse(item.since), now)}" if item.since else ""
    name = item.kind if item.kind == "outage" else f"{item.kind} {item.id}"
    return one_line(f"{name}{age}: {item.title} {item.detail}", 500)


def remind(clone: Clone) -> Outcome | None:
    if not owed(clone.situation()):
        return None
    clone.git.require_ready()
    try:
        with file_faults():
            return clone.deliver(_log_and_send(clone), "remind") if clone.hold("remind") else None
    except KessError as error:
        return Outcome("failed", error=str(error), why="a reminder was due")


def _log_and_send(clone: Clone) -> Outcome:
    situation = clone.situation()
    if not (items := owed(situation)):
        return IDLE
    with clone.folder.writing():
        clone.folder.mark_tidy(False)
        # Logged first, or a full disk would let the same notice go out at every tick.
        name = runlog.write(clone.folder, entry := _entry(situation, items))
        if error := _send(situation, items):
            runlog.write(clone.folder, replace(entry, error=error))
        commit = clone.git.commit([name], f"Remind a person: {entry.why}", clone.config.orchestrator.name)
        clone.folder.mark_tidy(True)
    return Outcome("recorded", commit=commit, why=f"a reminder was due, of {entry.why}")
