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
from kess.orchestrator import due, ledger, queue
from kess.orchestrator.queue import Work
from kess.record import cache, conversation, pauses, proposals, runlog, waiting
from kess.record.agenda import Thread
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.record.receipts import ID, Attempt, Result
from kess.record.waiting import Waiting
from kess.text import counted, listing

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
            return [asdict(proposal) for proposal in proposals.undecided(self.folder, self.config.id)]

        files = ["kess.toml", *self.folder.walk("proposals")]
        return [Proposal(**values) for values in cache.remembered(self.folder, "proposals", files, read)]

    @cached_property
    def this_week(self) -> list[runlog.Entry]:
        entries = runlog.since(self.folder, self.config.id, self.now - WEEK)
        # A run whose clock was ahead has left an entry under a later date.
        first, last = dates.stamp(self.now - WEEK), dates.stamp(self.now + dates.SKEW)
        return [entry for entry in entries if first <= entry.time <= last]

    @cached_property
    def unfinished(self) -> list[list[Attempt]]:
        packed = {delivery.conversation for delivery in self.outbox}
        every = ledger.unfinished(self.folder, self.config.id, self.now)
        return [attempts for attempts in every if attempts[-1].plan.conversation not in packed]

    @cached_property
    def outbox(self) -> list[Delivery]:
        return outbox.read_all(self.folder, self.config.id)

    @cached_property
    def merged_late(self) -> dict[str, str]:
        """Conversations whose pull request was closed and then merged after all, by the thread that still waits."""
        found = {}
        # A broken agenda must not hold up a delivery, and is reported when work is picked.
        with suppress(KessError):
            for thread in self.threads:
                if thread.status != "waiting":
                    continue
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
        return len(self.undecided) + len(self._pull_requests) >= MAX_UNDECIDED

    @property
    def silence(self) -> str:
        """Why Kess asks nothing of its own though it otherwise would, and how to clear that. Empty if it is free to."""
        has_own = any(thread.raised_by and thread.status == "pending" for thread in self.threads)
        if not (self.config.questions_per_week or has_own):
            return ""
        return why_held_back(len(self.undecided), len(self._pull_requests), self.now)

    @property
    def _pull_requests(self) -> list[Delivery]:
        return [delivery for delivery in self.outbox if delivery.commit]

    @property
    def allowance(self) -> int:
        """How many more questions Kess may raise this week. One is set aside for a look that is under way."""
        used = sum(entry.allowance for entry in self.this_week) + len(self.follow_ups_in_review)
        if self._begun_look:
            used += 1
        return max(0, self.config.questions_per_week - used)

    @property
    def follow_ups_in_review(self) -> set[str]:
        """Threads that have used this week's allowance, which no log shows until their pull request is merged."""
        since = self.now - WEEK
        recent = {delivery.thread for delivery in self._pull_requests if dates.parse(delivery.date) >= since}
        if not recent:
            return set()
        return recent & {thread.id for thread in self.threads if thread.uses_allowance}

    @property
    def _begun_look(self) -> list[Attempt] | None:
        for attempts in self.unfinished:
            if attempts[-1].plan.is_look:
                return attempts
        return None

    @cached_property
    def queue(self) -> list[Work]:
        in_review = {delivery.thread for delivery in self._pull_requests}
        free = [thread for thread in self.threads if thread.id not in in_review]
        ready = queue.due(free, self.config.orchestrator.name, self.now)
        allowed = [thread for thread in ready if not (thread.raised_by and self.held_back)]
        # These use the week's allowance when they are taken up, so that one which is spent only delays them.
        follow_ups = [thread for thread in allowed if thread.uses_allowance]
        too_many = follow_ups[self.allowance :] if follow_ups else []
        return queue.queue([thread for thread in allowed if thread not in too_many], self.unfinished)

    @cached_property
    def look(self) -> Work | None:
        """The look that is due once the queue is empty."""
        if not self.config.questions_per_week:
            return None
        begun = self._begun_look
        if not (begun or self.allowance) or self.held_back:
            return None
        return queue.resuming(begun) if begun else queue.LOOK

    @property
    def next_work(self) -> Work | None:
        return self.queue[0] if self.queue else self.look

    @property
    def outage(self) -> Result | None:
        """The outage that the next work has met, if any."""
        return self.next_work.outage if self.next_work else None

    def retry_at(self) -> datetime | None:
        """Until when ticks back off from an outage. None if they need not."""
        if self.outage is None or self.next_work is None:
            return None
        tries = [self.folder.last_tried(), self.next_work.last_failed(self.now)]
        last_try = max((time for time in tries if time and time <= self.now + dates.SKEW), default=None)
        retry = queue.retry_at(self.outage, last_try)
        return retry if retry and retry > self.now else None

    @cached_property
    def waiting(self) -> list[Waiting]:
        """An outage first, since it stops everything else; then the newest first."""
        found = waiting.on_a_person(self.threads, self.undecided, self.config.orchestrator.name)
        found += due.waiting(self.folder, self.config, self.now)
        for delivery in self.outbox:
            if delivery.commit or not delivery.delivered:
                found.append(_waits(delivery, self.now))
        found = waiting.newest_first(found)
        if outage := self.outage:
            title = (
                "The models cannot be reached." if outage.fault == "outage" else "The models refuse access."
            )
            found.insert(0, Waiting("outage", outage.time, title, outage.time, outage.error or ""))
        return found


def why_held_back(open_proposals: int, pull_requests: int, now: datetime) -> str:
    """Empty if these are too few to hold Kess back."""
    if open_proposals + pull_requests < MAX_UNDECIDED:
        return ""
    counts = {"proposal": open_proposals, "pull request": pull_requests}
    undecided = listing(counted(count, noun) for noun, count in counts.items() if count)
    said = f"Kess raises nothing while {MAX_UNDECIDED} proposals are undecided, and it has {undecided} open."
    if not open_proposals:
        return f"{said} Merge or close some."
    return f"{said} Decide some, or close the old ones: `kess proposal withdraw --before {now:%Y-%m-%d}`."


def _waits(delivery: Delivery, now: datetime) -> Waiting:
    if not delivery.delivered:
        detail = f"Each run tries again, until `{delivery.drop_command}`."
        return Waiting("delivery", delivery.conversation, delivery.title, delivery.date, detail)
    detail = delivery.url
    if now - dates.parse(delivery.date) > STALE:
        detail = f"Stale: {detail}"
    return Waiting("pull-request", delivery.conversation, delivery.title, delivery.date, detail)
