"""Step 5: from the receipts on disk to one commit, with the log entry, the agenda, a proposal and the site.

All of it follows from the files alone and may be done twice, so the same code finishes a killed run.
"""

import asyncio
from dataclasses import dataclass, replace

from kess import dates
from kess.forges.inert import inert
from kess.git import outbox
from kess.orchestrator import next_steps, packing
from kess.orchestrator.briefing import recall
from kess.orchestrator.clone import WRITTEN, Clone
from kess.orchestrator.outcome import Name, Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.site import site_changes
from kess.record import annotations, conversation, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.minutes import PULL
from kess.record.receipts import Attempt, Result
from kess.text import one_line

_SUBJECTS = {
    "recorded": "Deliberate",
    "partial": "Deliberate, in part",
    "failed": "Keep a failed attempt",
    "raised": "Raise a question",
    "declined": "Decline to raise a question",
    receipts.REJECTED: "Keep the cost of a rejected pull request",
    receipts.STUDIED: "Keep the receipts of a study",
}
_OUTCOMES: dict[str, Name] = {
    "recorded": "recorded",
    "raised": "recorded",
    "declined": "recorded",
    receipts.STUDIED: "recorded",
    "partial": "partial",
    "over-budget": "over-budget",
}


@dataclass(frozen=True)
class _Written:
    """One attempt's part of the commit."""

    paths: list[str]
    message: str
    outcome: Outcome


async def publish(clone: Clone, work: Work, journal: Journal, result: Result) -> Outcome:
    """Commit the attempt that has just ended, unless it left no receipts."""
    if not journal.started:
        # Nothing brings back a question that a person has only just asked.
        error = result.error if work.key else f"{result.error} Nothing was kept, so ask again then."
        return Outcome(outcome_name(result.outcome), error=error, why=work.why)
    [outcome] = await asyncio.to_thread(commit_receipts, clone, journal.name)
    if outcome.path and PULL not in journal.attempt.plan.deliver:
        front = conversation.read(clone.folder, outcome.path).conversation
        await asyncio.to_thread(recall.remember, clone.folder, clone.config, front)
    return outcome


def outcome_name(result: str) -> Name:
    """What a run's caller is told of an attempt that ended so."""
    return _OUTCOMES.get(result, "failed")


def commit_receipts(clone: Clone, only: str | None = None) -> list[Outcome]:
    """Commit the attempt whose receipts are `only`, or else all that earlier runs left uncommitted."""
    folder, git, config = clone.folder, clone.git, clone.config
    with folder.writing():
        git.require_ready()
        new = [only] if only else sorted(name for name, how in git.changes(WRITTEN).items() if how == "new")
        packed = {delivery.conversation for delivery in outbox.read_all(folder, config.id) if delivery.commit}
        written: list[_Written] = []
        pull_requests: list[Outcome] = []
        for name in new:
            # Packing one attempt takes its plan's other files away.
            if not (receipts.NAME.fullmatch(name) and folder.exists(name)):
                continue
            attempt = receipts.read(folder, name)
            if attempt is None:
                folder.path(name).unlink()
            elif attempt.plan.conversation in packed and not attempt.is_rejection:
                packing.clear(folder, git, attempt.plan.conversation)
            else:
                front = _conversation_of(folder, attempt)
                if front and PULL in attempt.plan.deliver:
                    pull_requests.append(_pack(clone, attempt, front))
                else:
                    written.append(_write(clone, name, attempt, front))
        log_entries = [name for name in new if runlog.NAME.fullmatch(name)]
        return _commit(clone, log_entries, written) + pull_requests


def _write(clone: Clone, name: str, attempt: Attempt, front: Conversation | None) -> _Written:
    """Write all that follows from an attempt: its place in the outbox, its next steps and its log entry."""
    if front and attempt.plan.deliver:
        outbox.save(clone.git, clone.config.id, packing.delivery_of(attempt.plan, front))
    applied = next_steps.apply(clone.situation(), attempt, front)
    entry = _log_entry(attempt, front, applied.raised)
    paths = [name, runlog.write(clone.folder, entry), *applied.files]
    if front:
        paths.append(front.path)
    if annotations.is_batch(attempt.plan):
        paths += annotations.write(clone.folder, attempt)
    return _Written(paths, _message(attempt, entry, front), _outcome(attempt, entry, front))


def _pack(clone: Clone, attempt: Attempt, front: Conversation) -> Outcome:
    """A conversation for a pull request gets a commit of its own. The agenda and the site wait for the merge."""
    next_steps.propose(clone.folder, attempt, front)
    entry = _log_entry(attempt, front, [])
    runlog.write(clone.folder, entry)
    commit = packing.pack(clone, attempt.plan, front, _message(attempt, entry, front))
    return replace(_outcome(attempt, entry, front), commit=commit)


def _commit(clone: Clone, log_entries: list[str], written: list[_Written]) -> list[Outcome]:
    paths = list(log_entries)
    for part in written:
        paths += part.paths
    paths = [name for name in dict.fromkeys(paths) if clone.folder.exists(name)]
    if not paths:
        return []
    changes = clone.git.changes(WRITTEN)
    changed = [name for name in paths if name in changes]
    changed += site_changes(clone.folder, clone.git, clone.config)
    message = "\n\n".join(part.message for part in written) or "Keep a log entry"
    commit = clone.git.commit(changed, message, clone.config.orchestrator.name)
    return [replace(part.outcome, commit=commit) for part in written]


def _conversation_of(folder: Folder, attempt: Attempt) -> Conversation | None:
    """The conversation of this attempt's plan, unless a later attempt wrote it."""
    name = conversation.file_of(attempt.plan.conversation)
    last = receipts.files_of(folder, attempt.plan.conversation)[-1]
    if folder.exists(name) and last == receipts.file_of(attempt.plan.conversation, attempt.run):
        return conversation.read(folder, name).conversation
    return None


def _log_entry(attempt: Attempt, front: Conversation | None, raised: list[str]) -> runlog.Entry:
    plan, result = attempt.plan, attempt.result
    if result is None or (result.outcome in ("recorded", "partial") and front is None):
        time = attempt.reserves[-1].time if attempt.reserves else dates.stamp(dates.now())
        result = Result("interrupted", time)
    allowance = len(raised)
    if plan.is_look:
        # A look counts when it ends, so that a delayed one falls in the week of its question.
        allowance = 1 if result.outcome in ("raised", "declined") else 0
    input_tokens, output_tokens = attempt.tokens
    return runlog.Entry(
        run=attempt.run,
        record=plan.record,
        time=result.time,
        why=plan.why,
        # Two hyphens mark a look or a study, of which no conversation comes.
        conversation=None if "--" in plan.conversation else plan.conversation,
        outcome=result.outcome,
        thread=plan.thread,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost_usd=attempt.cost_usd,
        error=result.error,
        reason=result.reason,
        raised=tuple(raised),
        allowance=allowance,
    )


def _message(attempt: Attempt, entry: runlog.Entry, front: Conversation | None) -> str:
    """On a forge, a commit's message can close an issue or mention someone, so others' words are made inert."""
    subject = _SUBJECTS.get(entry.outcome, "Keep an unfinished attempt")
    if annotations.is_batch(attempt.plan) and entry.outcome == receipts.STUDIED:
        subject = "Annotate"
    if entry.outcome != "declined":
        raised = attempt.result.raised if attempt.result else ""
        subject += f": {inert(one_line(raised or attempt.plan.question, 60))}"
    position = front.position if front else None
    body = entry.error or entry.reason or position or entry.why
    return f"{subject}\n\n{inert(one_line(body, 400))}"


def _outcome(attempt: Attempt, entry: runlog.Entry, front: Conversation | None) -> Outcome:
    why = entry.why
    if entry.outcome == "raised":
        why += f", so a question was raised as thread {', '.join(entry.raised)}"
    elif entry.outcome == "declined":
        why += f", and no question was raised. {entry.reason}"
    outcome = Outcome(
        outcome_name(entry.outcome),
        error=entry.error,
        why=why,
        cost_usd=entry.cost_usd,
        unsure_usd=attempt.unsure_usd,
    )
    if front:
        return replace(outcome, conversation=front.id, path=front.path, position=front.position)
    return outcome
