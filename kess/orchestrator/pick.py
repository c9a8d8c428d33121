"""What to work on. Pure functions of the agenda, the unfinished plans and the time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from kess.record.agenda import PRIORITIES, Thread
from kess.record.receipts import Attempt
from kess.text import printable

DEFAULT_PROTOCOL = "independent"
_UNDATED = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Work:
    """A question to deliberate on, with the attempts already made at it."""

    question: str
    notes: str
    thread: str | None
    protocol: str
    why: str
    earlier: tuple[Attempt, ...] = ()


def due(threads: Iterable[Thread], orchestrator: str, now: datetime) -> list[Thread]:
    """Best first: by priority, then oldest, then as the file has them."""
    owners = ("kess", orchestrator.lower())
    ours = (thread for thread in threads if thread.status == "pending" and thread.owner in owners)
    return sorted(
        (thread for thread in ours if (thread.time("not_before") or now) <= now),
        key=lambda thread: (
            PRIORITIES.index(thread.priority if thread.priority in PRIORITIES else "normal"),
            thread.time("created") or _UNDATED,
        ),
    )


def queue(threads: Sequence[Thread], unfinished: Iterable[Sequence[Attempt]]) -> list[Work]:
    """Unfinished plans that still stand, then the other due threads."""
    waiting = {thread.id: thread for thread in threads}
    work = []
    for attempts in unfinished:
        plan, result = attempts[-1].plan, attempts[-1].result
        if plan.thread is None:
            stands = not (result and result.set_aside)
        elif stands := plan.thread in waiting and asked(waiting[plan.thread]) == (plan.question, plan.notes):
            del waiting[plan.thread]
        if stands:
            work.append(resuming(attempts))
    for thread in waiting.values():
        why = f"thread {thread.id} is due, at {thread.priority} priority"
        work.append(Work(*asked(thread), thread.id, thread.protocol or DEFAULT_PROTOCOL, why))
    return work


def resuming(attempts: Sequence[Attempt]) -> Work:
    plan = attempts[-1].plan
    return Work(
        plan.question,
        plan.notes,
        plan.thread,
        plan.protocol,
        "an earlier run left it unfinished",
        tuple(attempts),
    )


def asked(thread: Thread) -> tuple[str, str]:
    """The question and the notes, as the agents get them."""
    return printable(thread.title), printable(thread.notes)
