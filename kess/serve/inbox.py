"""All that waits on a person, a page at a time. While the record is unchanged, this makes no pass over it."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from heapq import nlargest

from kess import dates
from kess.orchestrator import checkup, ledger
from kess.orchestrator.health import Health
from kess.orchestrator.ledger import Spend
from kess.orchestrator.situation import Situation
from kess.record import cache, conversation, disagreements, proposals
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.record.waiting import Waiting
from kess.serve import items
from kess.serve.items import Item
from kess.serve.kept import Kept
from kess.views.glances import signs_of_change
from kess.views.standing import Standing

WAITING_PER_PAGE, DISPUTED_PER_PAGE = 20, 5
_LATEST_RUNS = 50


@dataclass(frozen=True)
class Part:
    """One page of a list of `total` things."""

    number: int
    size: int
    total: int

    @classmethod
    def nearest(cls, number: int, size: int, total: int) -> "Part":
        """The last page may have been emptied since its link was drawn."""
        return cls(max(1, min(number, (total + size - 1) // size)), size, total)

    @property
    def span(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)

    @property
    def has_more(self) -> bool:
        return self.number * self.size < self.total


@dataclass(frozen=True)
class Inbox:
    """What waits has no item if nothing here can move it, as with an outage. `disputed` is by conversation."""

    situation: Situation
    health: Health
    spend: Spend
    pause: Item
    waiting: list[tuple[Waiting, Item | None]]
    waiting_part: Part
    disputed: list[list[Item]]
    disputed_part: Part


@dataclass(frozen=True)
class _Known(Situation):
    """A situation that is told its open proposals, and so does not look at all the closed ones."""

    open_proposals: list[Proposal]

    @cached_property
    def undecided(self) -> list[Proposal]:
        return self.open_proposals


class Reader:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._undecided, self._spend = Kept[list[Proposal]](folder), Kept[Spend](folder)

    def read(self, waiting_page: int, disputed_page: int) -> Inbox:
        folder = self._folder
        plain = Situation(folder, folder.config(), dates.now())
        undecided = self._undecided.get(plain.config.id, partial(_undecided, plain))
        situation = _Known(folder, plain.config, plain.now, undecided)
        waiting_part = Part.nearest(waiting_page, WAITING_PER_PAGE, len(situation.waiting))
        disputed_part, disputed = _disputed(situation, disputed_page)
        return Inbox(
            situation=situation,
            health=checkup.last_known(folder),
            spend=self._spend.get((plain.config.id, plain.now.date()), partial(_spend, plain)),
            pause=items.read(folder, "pause", ""),
            waiting=[(waits, _item(situation, waits)) for waits in situation.waiting[waiting_part.span]],
            waiting_part=waiting_part,
            disputed=[list(_unresolved(folder, path, anchors)) for path, anchors in disputed],
            disputed_part=disputed_part,
        )


class KeptStanding:
    """The record's standing, worked out again only after a conversation or a proposal has changed."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._kept = folder, Kept[Standing](folder)

    def get(self) -> Standing:
        homes, elsewhere = signs_of_change(self._folder)

        def work_out() -> tuple[Standing, list[str]]:
            standing = Standing.for_reading(self._folder)
            names = {proposals.HOME, *(posixpath.dirname(listed.path) for listed in standing.proposals)}
            names.update(listed.path for listed in standing.proposals if listed.status == "open")
            return standing, [*homes, *names]

        return self._kept.get(elsewhere, work_out)


def _undecided(situation: Situation) -> tuple[list[Proposal], list[str]]:
    """A proposal that is added or replaced shows in its folder's stats. A person may close one in place."""
    homes = {proposals.HOME, *map(posixpath.dirname, situation.folder.walk(proposals.HOME))}
    return situation.undecided, [*homes, *(proposal.path for proposal in situation.undecided)]


def _spend(situation: Situation) -> tuple[Spend, list[str]]:
    """New receipts show in their folder's stats, and only those of the latest runs can still grow."""
    folder = situation.folder
    homes = [f"{month}/receipts" for month in ledger.months(folder)]
    by_run = [(name.partition(".")[2], f"{home}/{name}") for home in homes for name in folder.names(home)]
    latest = [path for _, path in nlargest(_LATEST_RUNS, by_run)]
    spend = ledger.spend(folder, situation.config.id, situation.now)
    return spend, ["conversations", *ledger.months(folder), *homes, *latest]


def _item(situation: Situation, waits: Waiting) -> Item | None:
    folder = situation.folder
    if waits.kind == "thread":
        return items.of_thread(folder, next(thread for thread in situation.threads if thread.id == waits.id))
    if waits.kind == "proposal":
        path = next(proposal.path for proposal in situation.undecided if proposal.id == waits.id)
        return items.of_proposal(proposals.read(folder, path))
    if waits.kind == "prediction":
        return items.read(folder, waits.kind, waits.id)
    return None


def _disputed(situation: Situation, page: int) -> tuple[Part, list[tuple[str, list[str]]]]:
    """The conversations of one page, newest first, each with the anchors of its unresolved disagreements."""
    folder = situation.folder

    def work_out() -> tuple[int, list[tuple[str, list[str]]]]:
        # The cache holds nobody's words, since a retraction leaves it alone.
        standing = Standing(folder, situation.config)
        every = list(filter(standing.disputes, reversed(standing.summaries)))
        shown = []
        for summary in every[Part.nearest(page, DISPUTED_PER_PAGE, len(every)).span]:
            shown.append((summary.path, [found.anchor for found in standing.disagreements([summary])]))
        return len(every), shown

    homes, elsewhere = signs_of_change(folder)
    total, shown = cache.remembered(
        folder, "disputed" if page == 1 else "disputed-earlier", homes, work_out, (page, *elsewhere)
    )
    return Part.nearest(page, DISPUTED_PER_PAGE, total), shown


def _unresolved(folder: Folder, path: str, anchors: list[str]) -> Iterator[Item]:
    document = conversation.read(folder, path)
    for _, found in disagreements.recorded(document.conversation, document.sections):
        if found.anchor in anchors:
            yield items.of_disagreement(found)
