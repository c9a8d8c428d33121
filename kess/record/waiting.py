"""The open threads, and what among them and the proposals only a person can move."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from kess import config, dates
from kess.record import agenda, cache
from kess.record.agenda import Answer, Thread
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.text import one_line


@dataclass(frozen=True)
class Waiting:
    """Something that only a person can move. `kind` is `thread`, `proposal`, `outage`, `pull-request` or `delivery`."""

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


def open_threads(folder: Folder) -> list[Thread]:
    """The closed ones pile up for ever, and must not slow an idle tick."""

    def read() -> list[Any]:
        threads = agenda.Agenda.read(folder).threads.values()
        return [asdict(thread) for thread in threads if thread.status not in agenda.CLOSED]

    kept = cache.remembered(folder, "threads", [agenda.FILE], read) if folder.exists(config.FILE) else read()
    return [Thread(**each | {"answers": tuple(Answer(**a) for a in each["answers"])}) for each in kept]


def on_a_person(threads: Iterable[Thread], undecided: Iterable[Proposal], orchestrator: str) -> list[Waiting]:
    """Oldest first."""

    def found() -> Iterator[Waiting]:
        for thread in threads:
            ours = thread.owner in owners(orchestrator)
            if thread.status == "waiting" or (thread.status == "pending" and not ours):
                detail = thread.waiting_for or ("" if ours else f"It belongs to {thread.owner}.")
                since = stamped(thread.waiting_since or thread.created)
                yield Waiting("thread", thread.id, one_line(thread.title, 200), since, detail)
        for proposal in undecided:
            yield Waiting("proposal", proposal.id, one_line(proposal.title, 200), stamped(proposal.date), "")

    return sorted(found(), key=lambda each: each.since or "")


def stamped(typed: str) -> str | None:
    try:
        return dates.stamp(dates.parse(typed))
    except ValueError:
        return None
