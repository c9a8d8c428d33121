"""What to work on, and when. Pure functions of the agenda, the unfinished plans and the time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from kess import dates
from kess.record import minutes
from kess.record.agenda import PRIORITIES, Answer, Thread
from kess.record.minutes import PROVIDER_FAULTS, Plan
from kess.record.receipts import Attempt, Result
from kess.record.waiting import owners
from kess.text import one_line, printable

DEFAULT_PROTOCOL = "independent"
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

    @property
    def key(self) -> str:
        """The same in every clone that would take up this work. Empty for what a person has only just asked."""
        if self.protocol == minutes.LOOK and self.thread is None:
            return "look"
        name = self.thread or (self.earlier[-1].plan.conversation if self.earlier else "")
        return name and f"thread:{name}"

    @property
    def outage(self) -> Result | None:
        """How the failures began, if the latest ones were the providers' doing."""
        results = (each.result for each in reversed(self.earlier) if each.result)
        down = list(takewhile(lambda result: result.fault in PROVIDER_FAULTS, results))
        return replace(down[0], time=down[-1].time) if down else None


LOOK = Work("What should the collective ask next?", "", None, minutes.LOOK, "the agenda is quiet")


def due(threads: Iterable[Thread], orchestrator: str, now: datetime) -> list[Thread]:
    """Best first: by priority, then oldest, then as the file has them."""
    ours = (each for each in threads if each.status == "pending" and each.owner in owners(orchestrator))
    return sorted(
        (thread for thread in ours if (thread.time("not_before") or now) <= now),
        key=lambda thread: (
            PRIORITIES.index(thread.priority if thread.priority in PRIORITIES else "normal"),
            thread.time("created") or _UNDATED,
        ),
    )


def queue(threads: Sequence[Thread], unfinished: Iterable[Sequence[Attempt]]) -> list[Work]:
    """Unfinished plans that still stand, then the other due threads."""
    fresh = {thread.id: thread for thread in threads}
    first: list[Work] = []
    last: list[Work] = []
    for attempts in unfinished:
        plan, result = attempts[-1].plan, attempts[-1].result
        if (thread := fresh.get(thread_of(plan))) and is_about(plan, thread):
            first.append(replace(resuming(attempts), thread=fresh.pop(thread.id).id))
        elif plan.thread is None and not plan.is_look and not (result and result.set_aside):
            # One that no cap will ever let through must not hold up the agenda.
            (last if result and result.outcome == "over-budget" else first).append(resuming(attempts))
    return [*first, *map(_starting, fresh.values()), *last]


def resuming(attempts: Sequence[Attempt]) -> Work:
    plan, why = attempts[-1].plan, "an earlier run left it unfinished"
    work = Work(plan.question, plan.notes, plan.thread, plan.protocol, why, plan.answers, tuple(attempts))
    return replace(work, replays=plan.replays or "", ticket=plan.ticket, ticket_url=plan.ticket_url)


def thread_of(plan: Plan) -> str:
    """A question from `ask` gets a thread, named after it, only once it waits on a person."""
    return plan.thread or plan.conversation


def is_about(plan: Plan, thread: Thread) -> bool:
    work = _starting(thread)
    return (work.question, work.notes, work.answers) == (plan.question, plan.notes, plan.answers)


def retry_at(outage: Result, last_try: datetime | None) -> datetime | None:
    """Each wait is half as long as the outage had lasted, so tries thin out without a count to keep."""
    began = dates.parse(outage.time)
    if last_try is None or last_try - began < GRACE:
        return None
    return last_try + min((last_try - began) / 2, LONGEST_BACKOFF)


def _starting(thread: Thread) -> Work:
    why = f"thread {thread.id} is due, at {thread.priority} priority"
    answers = tuple(Answer(*map(printable, (each.date, each.text, each.asked))) for each in thread.answers)
    question, notes = printable(thread.title), printable(thread.notes)
    work = Work(question, notes, thread.id, thread.protocol or DEFAULT_PROTOCOL, why, answers)
    replays = thread.source if thread.raised_by == "revisit" else ""
    return replace(work, replays=replays, ticket=thread.ticket, ticket_url=one_line(thread.ticket_url))
