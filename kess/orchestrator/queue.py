"""What to work on, and when. Pure functions of the agenda, the unfinished plans and the time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from kess import dates
from kess.deliberation import protocols
from kess.errors import KessError
from kess.evidence.sources import Source
from kess.record import minutes
from kess.record.agenda import PRIORITIES, Answer, Thread
from kess.record.minutes import PROVIDER_FAULTS, Attachment, Plan
from kess.record.receipts import Attempt, Result
from kess.record.waiting import owners
from kess.text import one_line, printable

# A person who has just mended a key runs again at once, so a young outage is always retried.
GRACE = timedelta(minutes=10)
LONGEST_BACKOFF = timedelta(hours=6)
_UNDATED = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Work:
    """A question to deliberate on, with the attempts already made at it."""

    question: str
    notes: str
    thread: str | None
    protocol: str
    why: str
    answers: tuple[Answer, ...] = ()
    earlier: tuple[Attempt, ...] = ()
    # The id of the conversation that it replays.
    replays: str = ""
    ticket: str = ""
    ticket_url: str = ""
    aside: bool = False
    # These five are filled in from the command line, or else by `carrying.completed`.
    attachments: tuple[Attachment, ...] = ()
    after: str = ""
    seating: tuple[str, ...] = ()
    context: tuple[Source, ...] = ()
    revises: str = ""
    # Whether a person has only just asked it, or else its thread as the agenda has it.
    by_hand: bool = False
    on_agenda: Thread | None = None
    # What to warn of when it is taken up.
    cautions: tuple[str, ...] = ()

    def cautioned(self, *cautions: str) -> "Work":
        return replace(self, cautions=(*self.cautions, *cautions))

    @property
    def is_look(self) -> bool:
        return self.protocol == minutes.LOOK and self.thread is None

    @property
    def earlier_plan(self) -> Plan | None:
        """The plan of the last attempt, if this work is resumed."""
        return self.earlier[-1].plan if self.earlier else None

    @property
    def key(self) -> str:
        """The name under which clones claim it. Empty for what a person has only just asked."""
        if self.is_look:
            return "look"
        if self.thread:
            return f"thread:{self.thread}"
        if self.earlier_plan:
            return f"thread:{self.earlier_plan.conversation}"
        return ""

    @property
    def outage(self) -> Result | None:
        """If the latest attempts failed through a provider's fault: the last result, with the time of the first."""
        results = [attempt.result for attempt in reversed(self.earlier) if attempt.result]
        down = list(takewhile(lambda result: result.fault in PROVIDER_FAULTS, results))
        return replace(down[0], time=min(result.time for result in down)) if down else None

    def last_failed(self, now: datetime) -> datetime | None:
        """When the latest attempt ended, of those whose clock was not ahead."""
        times = [dates.parse(attempt.result.time) for attempt in self.earlier if attempt.result]
        return max((time for time in times if time <= now + dates.SKEW), default=None)


LOOK = Work("What should the collective ask next?", "", None, minutes.LOOK, "the agenda is quiet")


def due(threads: Iterable[Thread], orchestrator: str, now: datetime) -> list[Thread]:
    """Best first: by priority, then oldest, then as the file has them."""

    def is_due(thread: Thread) -> bool:
        if thread.status != "pending" or thread.owner not in owners(orchestrator):
            return False
        start = time_of(thread, "not_before")
        return start is None or start <= now

    def rank(thread: Thread) -> tuple[int, datetime]:
        priority = thread.priority if thread.priority in PRIORITIES else "normal"
        return PRIORITIES.index(priority), time_of(thread, "created") or _UNDATED

    return sorted(filter(is_due, threads), key=rank)


def time_of(thread: Thread, key: str) -> datetime | None:
    """None also for what is no date. That thread is due, and is parked when it is planned."""
    try:
        return thread.time(key)
    except KessError:
        return None


def queue(threads: Sequence[Thread], unfinished: Iterable[Sequence[Attempt]]) -> list[Work]:
    """Unfinished plans that still stand, then the other due threads."""
    not_begun = {thread.id: thread for thread in threads}
    first: list[Work] = []
    last: list[Work] = []
    for attempts in unfinished:
        plan, result = attempts[-1].plan, attempts[-1].result
        thread = not_begun.get(thread_of(plan))
        if thread and is_about(plan, thread):
            del not_begun[thread.id]
            work = replace(resuming(attempts), thread=thread.id, on_agenda=thread)
            # A person who has put it back may have mended it with another protocol.
            if result and result.set_aside:
                work = replace(work, protocol=starting(thread).protocol)
            first.append(work)
        elif plan.thread is not None or plan.is_look or (result and result.set_aside):
            continue
        elif result and result.outcome == "over-budget":
            # No cap may ever let it through, and it must not hold up the agenda.
            last.append(resuming(attempts))
        else:
            first.append(resuming(attempts))
    return first + [starting(thread) for thread in not_begun.values()] + last


def resuming(attempts: Sequence[Attempt]) -> Work:
    plan = attempts[-1].plan
    return Work(
        question=plan.question,
        notes=plan.notes,
        thread=plan.thread,
        protocol=plan.protocol,
        why="an earlier run left it unfinished",
        answers=plan.answers,
        earlier=tuple(attempts),
        replays=plan.replays or "",
        ticket=plan.ticket,
        ticket_url=plan.ticket_url,
        aside=plan.aside,
        revises=plan.revises,
    )


def thread_of(plan: Plan) -> str:
    """A question from `ask` gets a thread, named after it, only once it waits on a person."""
    return plan.thread or plan.conversation


def is_about(plan: Plan, thread: Thread) -> bool:
    """Whether the thread still asks what the plan was begun with."""
    work = starting(thread)
    return (work.question, work.notes, work.answers) == (plan.question, plan.notes, plan.answers)


def retry_at(outage: Result, last_try: datetime | None) -> datetime | None:
    """When to try again: after half as long as the outage has lasted, and six hours at most. None means at once."""
    began = dates.parse(outage.time)
    if last_try is None or last_try - began < GRACE:
        return None
    return last_try + min((last_try - began) / 2, LONGEST_BACKOFF)


def starting(thread: Thread) -> Work:
    answers = [
        Answer(printable(said.date), printable(said.text), printable(said.asked)) for said in thread.answers
    ]
    return Work(
        question=printable(thread.title),
        notes=printable(thread.notes),
        thread=thread.id,
        protocol=thread.protocol or protocols.DEFAULT,
        why=f"thread {thread.id} is due, at {thread.priority} priority",
        answers=tuple(answers),
        replays=thread.source if thread.raised_by == "revisit" else "",
        ticket=thread.ticket,
        ticket_url=one_line(thread.ticket_url),
        on_agenda=thread,
    )
