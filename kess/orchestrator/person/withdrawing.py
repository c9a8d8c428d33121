"""Closing proposals with no decision on them. What their conversations concluded keeps its standing."""

import logging
from contextlib import suppress
from datetime import datetime

from kess import dates
from kess.errors import KessError
from kess.orchestrator.person.acting import Act, acting
from kess.orchestrator.person.amending import fit_to_commit
from kess.orchestrator.person.deciding import require_unfinished
from kess.record import proposals
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.text import counted, one_line

log = logging.getLogger("kess")


def withdraw(folder: Folder, wanted: str, reason: str | None) -> list[Proposal]:
    reason = None if reason is None else fit_to_commit(reason, "The reason")
    with acting(folder) as act:
        proposal = proposals.read(folder, proposals.find(folder, wanted)).proposal
        if proposal.status != "open":
            require_unfinished(act, proposal, "withdrawn", reason)
        return _close(act, [proposal], reason)


def withdraw_before(folder: Folder, typed: str, reason: str | None) -> list[Proposal]:
    """All of this record's open proposals that are older than the typed date."""
    try:
        limit = dates.parse(typed)
    except ValueError as error:
        raise KessError(f"--before: {error}.") from None
    reason = None if reason is None else fit_to_commit(reason, "The reason")
    with acting(folder) as act:
        uncommitted = act.git.changes([proposals.HOME])
        chosen = []
        for proposal in proposals.read_all(folder):
            # The same command again finishes a withdrawal whose commit failed.
            is_unfinished = proposal.status == "withdrawn" and proposal.path in uncommitted
            if proposal.record in (None, act.config.id) and (proposal.status == "open" or is_unfinished):
                written = _written(act, proposal)
                if written is None:
                    log.warning("%s stays open, since it has no date and no commit.", proposal.path)
                elif written < limit:
                    chosen.append(proposal)
        return _close(act, chosen, reason) if chosen else []


def is_proposal(folder: Folder, words: str) -> bool:
    """Whether these words could be meant as an id."""
    return any(words in name for name in proposals.files(folder))


def _written(act: Act, proposal: Proposal) -> datetime | None:
    """The date that it states, or else that of its first commit."""
    with suppress(ValueError):
        return dates.parse(proposal.date)
    times = act.git.ask("log", "--no-show-signature", "--format=%aI", "--", proposal.path)
    return dates.parse(times.split()[-1]) if times else None


def _close(act: Act, chosen: list[Proposal], reason: str | None) -> list[Proposal]:
    now = dates.stamp(dates.now())
    closed = []
    for proposal in chosen:
        document = proposals.read(act.folder, proposal.path)
        if proposal.status == "open":
            document = proposals.decided(document, "withdrawn", reason, now)
            proposals.save(act.folder, document)
        closed.append(document.proposal)
    what = f"proposal {one_line(closed[0].id, 60)}" if len(closed) == 1 else counted(len(closed), "proposal")
    message = f"Withdraw {what}\n\n{one_line(reason or '', 400)}"
    act.commit([proposal.path for proposal in closed], message, site=True)
    return closed
