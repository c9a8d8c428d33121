"""Where a record stands at one moment. Each part is read when first needed, and an idle tick needs few."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import cached_property

from kess import dates
from kess.config import Config
from kess.errors import KessError
from kess.git import outbox
from kess.git.outbox import Delivery
from kess.orchestrator import ledger, queue
from kess.orchestrator.queue import Work
from kess.record import cache, conversation, pauses, proposals, runlog, waiting
from kess.record.agenda import Thread
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.record.receipts import ID, Attempt
from kess.record.waiting import Waiting

WEEK = timedelta(days=7)
MAX_UNDECIDED = 5
STALE = timedelta(days=7)
# How a thread's `waiting_for` begins after a rejection. Nothing else on the agenda names that conversation.
CLOSED = "The pull request of {} was closed without a merge"


@dataclass(frozen=True)
class Situation:
    folder: Folder
    config: Config
    now: datetime

    @cached_property
    def pause(self) -> pauses.Pause | None:
        return pauses.current(self.folder, self.config.id)

    @cached_property
    def threads(self) -> list[Thread]:
        """The open ones."""
        return waiting.open_threads(self.folder)

    @cached_property
    def undecided(self) -> list[Proposal]:
        def read() -> list[object]:
            return [asdict(each) for each in proposals.undecided(self.folder, self.config.id)]

        files = ["kess.toml", *self.folder.walk("proposals")]
        return [Proposal(**each) for each in cache.remembered(self.folder, "proposals", files, read)]

    @cached_property
    def this_week(self) -> list[runlog.Entry]:
        return runlog.since(self.folder, self.config.id, self.now - WEEK)

    @cached_property
    def unfinished(self) -> list[list[Attempt]]:
        packed = {each.conversation for each in self.outbox}
        every = ledger.unfinished(self.folder, self.config.id, self.now)
        return [attempts for attempts in every if attempts[-1].plan.conversation not in packed]

    @cached_property
    def outbox(self) -> list[Delivery]:
        return outbox.read_all(self.folder, self.config.id)

    @cached_property
    def merged_late(self) -> dict[str, str]:
        """By thread, each conversation that is in the record though the thread still waits on its rejection."""
        found = {}
        # A broken agenda must not hold up a delivery, and is reported when work is picked.
        with suppress(KessError):
            for thread in (each for each in self.threads if each.status == "waiting"):
                closed = re.match(CLOSED.format(f"({ID})"), thread.waiting_for)
                if closed and self.folder.exists(conversation.file_of(closed[1])):
                    found[thread.id] = closed[1]
        return found

    @property
    def is_following(self) -> bool:
        """Whether a run has a delivery or a pull request to look after."""
        return bool(self.outbox or self.merged_late)

    @property
    def held_back(self) -> bool:
        """Whether so much waits on a person that Kess must add nothing."""
        return len(self.undecided) + sum(bool(each.commit) for each in self.outbox) >= MAX_UNDECIDED

    @property
    def allowance(self) -> int:
        """A look that is under way holds one, and uses it when it ends."""
        used = sum(entry.allowance for entry in self.this_week) + bool(self._begun_look)
        return max(0, self.config.questions_per_week - used)

    @property
    def _begun_look(self) -> list[Attempt] | None:
        return next((each for each in self.unfinished if each[-1].plan.is_look), None)

    @cached_property
    def queue(self) -> list[Work]:
        # An open pull request claims its thread.
        claimed = {each.thread for each in self.outbox if each.commit}
        free = (each for each in self.threads if each.id not in claimed)
        due = queue.due(free, self.config.orchestrator.name, self.now)
        return queue.queue([each for each in due if not (each.raised_by and self.held_back)], self.unfinished)

    @cached_property
    def look(self) -> Work | None:
        """The look that is due once the queue is empty."""
        if not self.config.questions_per_week:
            return None
        begun = self._begun_look
        if not (begun or self.allowance) or self.held_back:
            return None
        return queue.resuming(begun) if begun else queue.LOOK

    @cached_property
    def waiting(self) -> list[Waiting]:
        """An outage first, since it stops everything else; then the oldest first."""
        found = waiting.on_a_person(self.threads, self.undecided, self.config.orchestrator.name)
        found += (_waits(each, self.now) for each in self.outbox if each.commit or not each.delivered)
        found.sort(key=lambda each: each.since or "")
        first = next(iter(self.queue), None) or self.look
        if first and (outage := first.outage):
            title = "The models cannot be reached."
            return [Waiting("outage", outage.time, title, outage.time, outage.error or ""), *found]
        return found


def _waits(delivery: Delivery, now: datetime) -> Waiting:
    if not delivery.delivered:
        detail = f"Each run tries again, until `{delivery.drop_command}`."
        return Waiting("delivery", delivery.conversation, delivery.title, delivery.date, detail)
    stale = "Stale: " * (now - dates.parse(delivery.date) > STALE)
    return Waiting(
        "pull-request", delivery.conversation, delivery.title, delivery.date, f"{stale}{delivery.url}"
    )
