"""A person's last word: their decision on a proposal, and a position of their own."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from kess import dates
from kess.audit.verify import verify
from kess.errors import KessError
from kess.orchestrator import applying, tasks
from kess.orchestrator.person.acting import Act, acting
from kess.orchestrator.person.amending import fit_to_commit, unretracted
from kess.record import agenda, conversation, corrections, proposals, tombstone
from kess.record.agenda import Agenda
from kess.record.conversation import Conversation
from kess.record.corrections import Ruling
from kess.record.folder import Folder
from kess.record.proposals import Proposal, Status
from kess.text import one_line, stem
from kess.views.standing import Standing

Decision = Literal["accepted", "rejected"]

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Ruled:
    """The keys of a correction, whose `text` is the reason, and the `position` that the person gave."""

    conversation: str
    path: str
    date: str
    text: str
    position: str
    commit: str | None
    resolves: tuple[str, ...] = ()


def decide(
    folder: Folder, wanted: str, decision: Decision, reason: str, position: str | None = None
) -> Proposal:
    """With `position`, an acceptance is also a ruling on the proposal's conversation."""
    reason = fit_to_commit(reason, "The reason")
    if position is not None:
        position = fit_to_commit(position, "The position")
    with acting(folder) as act:
        document = proposals.read(folder, proposals.find(folder, wanted))
        before = document.proposal
        if before.status != "open":
            require_unfinished(act, before, decision, reason)
        elif decision == "accepted" and not before.revises:
            _warn_if_altered(folder, before)
        standing = Standing(folder, act.config)
        now = _own_second(standing)
        files = [before.path]
        if before.revises and decision == "accepted":
            _refuse_terms(before, position)
            files.append(applying.apply(folder, act.config, act.git, document))
            document = replace(document, proposal=replace(before, accepted_by=applying.person(act.git)))
        if position:
            front = _conversation_of(folder, before)
            _require_not_superseded(standing, front, accepting=True)
            files += [
                _write_ruling(act, front, position, reason, now),
                *_end_waiting(folder, front, position),
            ]
        elif decision == "rejected" and before.conversation:
            files += _replan(folder, before.conversation, tasks.rejected(reason))
        if before.status == "open":
            document = proposals.decided(document, decision, reason, dates.stamp(now), position)
            proposals.save(folder, document)
        subject = f"{decision.removesuffix('ed').capitalize()} proposal {one_line(before.id, 60)}"
        act.commit(files, f"{subject}\n\n{one_line(reason, 400)}", site=True)
        after = Standing(folder, act.config)
        _tell_what_ended(standing, after)
        if before.conversation and not position:
            _tell_of_ruling(after, before.conversation)
    return document.proposal


def _refuse_terms(proposal: Proposal, position: str | None) -> None:
    if position:
        raise KessError(
            f"{proposal.id} is a draft, which is applied as it is shown, so it takes no --as. "
            f"Accept it and then edit {proposal.revises}, or reject it."
        )


def _warn_if_altered(folder: Folder, proposal: Proposal) -> None:
    with suppress(KessError):
        for fault in verify(folder, [proposal.conversation]).faults if proposal.conversation else ():
            if fault.file == proposal.path:
                log.warning("%s is not as the collective wrote it. %s", proposal.path, fault.message)
                return


def rule(folder: Folder, wanted: str, reason: str, position: str) -> Ruled:
    """Put a person's position in place of a conversation's."""
    reason, position = fit_to_commit(reason, "The reason"), fit_to_commit(position, "The position")
    with acting(folder) as act:
        front = unretracted(folder, wanted, "rule on").conversation
        standing = Standing(folder, act.config)
        _require_not_superseded(standing, front)
        name = _write_ruling(act, front, position, reason, _own_second(standing))
        date = corrections.read(folder, name).date
        if not act.git.changes([name]):
            raise KessError(f"{front.id} already has that ruling, of {date[:10]}.")
        message = f"Rule on {one_line(front.id, 70)}\n\n{one_line(reason, 400)}"
        commit = act.commit([name, *_end_waiting(folder, front, position)], message, site=True)
        _tell_what_ended(standing, Standing(folder, act.config))
        own = tombstone.proposal_of(folder, front.id)
    if own and own.proposal.status == "open":
        log.info("Its proposal is still open. `kess proposal accept` or `reject` closes it.")
    return Ruled(front.id, name, date, reason, position, commit)


def _own_second(standing: Standing) -> datetime:
    """The time of a decision. Dates have whole seconds and the later decision holds, so no two may share one."""
    taken = {summary.ruled for summary in standing.summaries}
    taken.update(listed.proposal().decided or "" for listed in standing.proposals)
    now = dates.now()
    if dates.stamp(now) in taken:
        time.sleep(1.001 - now.microsecond / 1e6)
    return dates.now()


def _require_not_superseded(standing: Standing, front: Conversation, *, accepting: bool = False) -> None:
    summary = standing.by_path.get(front.path)
    if summary is None or summary.path not in standing.later:
        return
    # A ruling is how a person takes back what an annotation has superseded.
    if ("supersedes", summary.path) in standing.later[summary.path].labelled:
        return
    successor = standing.succession.successor(summary)
    # A conversation that repeated the proposal has none of its own to accept.
    if accepting and successor.repeats == front.id:
        return
    current = stem(successor.path)
    raise KessError(
        f"{front.id} is superseded by {current}. Rule on that one: `kess correct {current} REASON --as POSITION`."
    )


def _tell_what_ended(before: Standing, after: Standing) -> None:
    """Name each decision of a person's that was in force, and is no longer."""
    for summary in filter(before.is_ruled, before.current()):
        if summary.path in after.later:
            front = summary.front()
            what = "ruling" if front.ruling else "accepted decision"
            log.info("This ends the %s on %s: “%s”", what, front.id, one_line(front.position or "", 300))


def _tell_of_ruling(standing: Standing, name: str) -> None:
    """Deciding a proposal without --as leaves a ruling on its conversation as it is."""
    summary = standing.by_path.get(conversation.file_of(name))
    if summary and summary.ruled and standing.state(summary) == "current":
        log.info(
            "The ruling on its conversation stays in force: “%s” To change it, use `kess correct %s REASON --as POSITION`.",
            one_line(summary.front().position or "", 300),
            name,
        )


def require_unfinished(act: Act, proposal: Proposal, decision: Status, reason: str | None) -> None:
    """The same decision again finishes one whose commit failed. Any other comes too late."""
    if (proposal.status, proposal.reason) == (decision, reason) and act.git.changes([proposal.path]):
        return
    when = f" on {proposal.decided[:10]}" if proposal.decided else ""
    message = f"Proposal {proposal.id} was already {proposal.status}{when}, and that stands. "
    message += "To raise the matter again, use `kess thread add`."
    if proposal.conversation and proposal.status != "withdrawn":
        message += " To give a position of your own, use `kess correct ID REASON --as POSITION`."
    raise KessError(message)


def _conversation_of(folder: Folder, proposal: Proposal) -> Conversation:
    path = conversation.file_of(proposal.conversation or "")
    if not (proposal.conversation and folder.exists(path)):
        raise KessError(
            f"Proposal {proposal.id} comes from no conversation of this record, so it has no position to replace. "
            "Accept it without --as, and put your terms in the reason."
        )
    return unretracted(folder, path, "rule on").conversation


def _write_ruling(act: Act, front: Conversation, position: str, reason: str, now: datetime) -> str:
    """The ruling's path. If these words already hold, as after a commit that failed, nothing is written."""
    if front.aside:
        raise KessError(
            f"{front.id} is an experiment, and never the position. Rule on {front.replays or 'another'} instead."
        )
    holding = front.ruling
    if holding and (holding.text, holding.reason, holding.record) == (position, reason, act.config.id):
        notices = corrections.read_all(act.folder, corrections.files_of(act.folder, front.path))
        return max(name for name, notice in notices.items() if notice == holding)
    ruling = Ruling(dates.stamp(now), position, reason, act.config.id)
    return corrections.write_ruling(act.folder, front.path, ruling, now)


def _end_waiting(folder: Folder, front: Conversation, position: str) -> list[str]:
    """A thread that left this decision to a person now has it, and work has it as its plan. Returns the files."""
    files = _replan(folder, front.id, tasks.to_do(position)) if front.thread else []
    if not (front.needs_human and folder.exists(agenda.FILE)):
        return files
    current = Agenda.read(folder)
    for thread in list(current.threads.values()):
        if thread.status == "waiting" and thread.conversation == front.id and not thread.work:
            current.update(thread.id, {"status": "done", "waiting_for": None, "waiting_since": None})
            current.write(folder)
    return [agenda.FILE]


def _replan(folder: Folder, name: str, plan: str) -> list[str]:
    """Work that this conversation planned waits for `plan` instead. Returns the files to commit."""
    try:
        current = Agenda.read(folder)
    except KessError as error:
        log.warning("The agenda was left as it is. %s", error)
        return []
    for thread in current.threads.values():
        if thread.work and thread.status == "waiting" and thread.conversation == name:
            current.update(thread.id, {"waiting_for": plan})
            current.write(folder)
            return [agenda.FILE]
    return []
