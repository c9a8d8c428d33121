"""The open threads, and what among them and the proposals only a person can move."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

from kess import config, dates
from kess.errors import KessError
from kess.record import agenda, cache
from kess.record.agenda import Answer, Thread
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.text import one_line


@dataclass(frozen=True)
class Waiting:
    """What only a person can move: a `thread`, `proposal`, `prediction`, `outage`, `pull-request` or `delivery`."""

    kind: str
    id: str
    title: str
    since: str | None
    detail: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"


def owners(orchestrator: str) -> tuple[str, str]:
    """The owners whose threads Kess takes up."""
    return "kess", orchestrator.lower()


def noted_threads(folder: Folder) -> list[Thread]:
    """The threads that a person closed with a note. Whoever needs the agenda reports its faults."""
    try:
        return _remembered(folder, "noted", lambda thread: thread.status == "done" and bool(thread.done_note))
    except KessError:
        return []


def open_threads(folder: Folder) -> list[Thread]:
    """The threads that are not closed, from a cache, since closed ones pile up and must not slow an idle tick."""
    return _remembered(folder, "threads", lambda thread: thread.status not in agenda.CLOSED)


def _remembered(folder: Folder, name: str, is_wanted: Callable[[Thread], bool]) -> list[Thread]:
    def read() -> list[Any]:
        threads = agenda.Agenda.read(folder).threads.values()
        return [asdict(thread) for thread in threads if is_wanted(thread)]

    is_writable = folder.exists(config.FILE)
    shape = list(Thread.__annotations__)
    kept = cache.remembered(folder, name, [agenda.FILE], read, shape) if is_writable else read()
    threads = []
    for values in kept:
        answers = tuple(Answer(**answer) for answer in values["answers"])
        lists = {key: tuple(values[key]) for key in agenda.LIST_KEYS}
        threads.append(Thread(**values | lists | {"answers": answers}))
    return threads


def on_a_person(threads: Iterable[Thread], undecided: Iterable[Proposal], orchestrator: str) -> list[Waiting]:
    """The threads that wait or belong to a person, and the undecided proposals. Newest first."""
    found = []
    for thread in threads:
        ours = thread.owner in owners(orchestrator)
        if thread.status == "waiting" or not (ours or thread.status in agenda.CLOSED):
            detail = (
                thread.waiting_for if ours else f"It belongs to {thread.owner}. {thread.waiting_for}".strip()
            )
            since = stamped(thread.waiting_since or thread.created)
            found.append(Waiting("thread", thread.id, one_line(thread.title, 200), since, detail))
    for proposal in undecided:
        title = one_line(proposal.title, 200)
        found.append(Waiting("proposal", proposal.id, title, stamped(proposal.date), ""))
    return newest_first(found)


def newest_first(items: Iterable[Waiting]) -> list[Waiting]:
    """So that what has long been left does not hide what is new. What has no date comes last."""
    return sorted(items, key=lambda item: item.since or "", reverse=True)


def stamped(typed: str) -> str | None:
    """A typed date as kess writes times, or None if it is no date."""
    try:
        return dates.stamp(dates.parse(typed))
    except ValueError:
        return None
