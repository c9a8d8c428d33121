"""Tombstones: what is left of a retracted conversation, its receipts and its proposal."""

import json
from contextlib import suppress
from dataclasses import replace

from kess import markdown, syntax
from kess.config import Seat
from kess.errors import KessError
from kess.markdown import Block, Section, escape
from kess.record import agenda, corrections, front_matter, proposals, receipts, runlog
from kess.record.conversation import Conversation, Retraction
from kess.record.folder import SCRATCH, Folder
from kess.record.minutes import Plan
from kess.record.proposals import Proposal
from kess.record.receipts import Attempt, Result
from kess.text import dollars, printable

RETRACTED = "retracted"


def bury(folder: Folder, front: Conversation, retraction: Retraction, date: str) -> None:
    """Replace a conversation and all that repeats it. Doing it twice changes nothing more.

    The conversation goes last, so that a retraction cut short still has its words to search for.
    """
    # Read before anything is written, so that a damaged file stops it with nothing changed.
    attempts = {name: receipts.read(folder, name) for name in receipts.files_of(folder, front.id)}
    for name, attempt in attempts.items():
        if attempt is None:
            folder.path(name).unlink()
            continue
        _blank_log(folder, attempt.run)
        if not (attempt.result and attempt.result.outcome == RETRACTED):
            folder.write(name, _receipts(attempt, date))
    for name in corrections.files_of(folder, front.path):
        folder.path(name).unlink()
    _withdraw(folder, front.id, retraction.reason, date)
    for name in copies_of(folder, front):
        folder.path(name).unlink()
    _delete_drafts(folder, front.id)
    if front.status != RETRACTED:
        folder.write(front.path, _conversation(front, retraction, date))


def belongs_to(front: Conversation, name: str) -> bool:
    """Whether a file is this conversation, or one of its receipts or corrections."""
    found = receipts.NAME.fullmatch(name)
    if found:
        return found["id"] == front.id
    return name == front.path or front.path in corrections.by_conversation([name])


def copies_of(folder: Folder, front: Conversation) -> list[str]:
    """The files that `thread add` copied in for this conversation's thread."""
    if not front.thread:
        return []
    home = agenda.copies_of(front.thread)
    return [f"{home}/{name}" for name in sorted(folder.names(home))]


def log_entries(folder: Folder, conversation: str) -> list[str]:
    return list(map(runlog.file_for, receipts.files_of(folder, conversation)))


def proposal_of(folder: Folder, conversation: str) -> proposals.Document | None:
    """A file of the conversation's name that cannot be read is taken for its proposal, words and all."""
    name = proposals.file_of(conversation)
    if not folder.exists(name):
        return None
    try:
        document = proposals.read(folder, name)
    except KessError:
        return proposals.Document(Proposal(conversation, name, "", "open", "", None, conversation), "")
    return document if document.proposal.conversation == conversation else None


def _conversation(front: Conversation, retraction: Retraction, date: str) -> str:
    values = {
        "id": printable(front.id),
        "title": "Retracted",
        "date": date,
        "status": RETRACTED,
        "reason": retraction.reason,
        "cost_usd": front.cost_usd,
        "quoted_in": list(map(printable, retraction.quoted_in)),
    }
    notice = (
        f"A person retracted this conversation on {date[:10]}. It had cost {escape(dollars(front.cost_usd))}."
    )
    return front_matter.write(values, "Retracted", _body(notice, retraction.reason))


def _withdraw(folder: Folder, conversation: str, reason: str | None, date: str) -> None:
    document = proposal_of(folder, conversation)
    if document and not document.tombstone:
        proposal = replace(
            document.proposal,
            title="Withdrawn",
            status="withdrawn",
            decided=date,
            reason=reason,
            accepted_by=None,
        )
        notice = f"The conversation that made this proposal was retracted on {date[:10]}."
        proposals.save(folder, proposals.Document(proposal, _body(notice, reason), tombstone=True))


def _body(notice: str, reason: str | None) -> str:
    blocks = [Block("prose", notice)]
    if reason:
        blocks.append(Block("quote", reason))
    return markdown.write([Section("", tuple(blocks))])


def _receipts(attempt: Attempt, date: str) -> str:
    """The text of a receipts file that keeps the attempt's charges and none of its words."""
    old = attempt.plan
    orchestrator, *agents = (Seat(id=seat.id, name=seat.name, model=seat.model) for seat in old.seats)
    # Built anew and not by `replace`, so that any field that Plan gains is left out too.
    blank = Plan(
        conversation=old.conversation,
        question="",
        notes="",
        thread=None,
        protocol=old.protocol,
        orchestrator=orchestrator,
        agents=tuple(agents),
        seed=old.seed,
        record=old.record,
        charter=old.charter,
        why="",
    )
    # A rejection stays one, or its copies of the charges would count again.
    result = attempt.result
    if not attempt.is_rejection:
        # Set aside, so that no run takes it up even if someone deletes the conversation's tombstone.
        result = Result(RETRACTED, date, set_aside=True)
    return receipts.without_calls(replace(attempt, plan=blank, result=result))


def _blank_log(folder: Folder, run: str) -> None:
    """Blank the error in a run's log entry, since it can quote the reply that caused it."""
    name = runlog.file_of(run)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        entry = json.loads(folder.read_bytes(name, runlog.MAX_BYTES) or b"")
        if entry["error"] not in (None, "Retracted."):
            folder.write(name, syntax.to_json(entry | {"error": "Retracted."}))


def _delete_drafts(folder: Folder, conversation: str) -> None:
    """A write that was killed leaves its draft. One about something else may be a live run's, and stays."""
    for draft in folder.path(SCRATCH).glob("draft-*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            if not draft.is_symlink() and printable(conversation).encode() in draft.read_bytes():
                draft.unlink()
