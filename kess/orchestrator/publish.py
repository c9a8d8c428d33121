"""From receipts on disk to one commit: the log entry, the thread, the site.

Every step follows from the files alone and may be done twice, so the same code finishes a run that was killed.
"""

from dataclasses import replace

from kess.config import Config
from kess.orchestrator import pick
from kess.orchestrator.outcome import Name, Outcome
from kess.orchestrator.site import site_changes
from kess.record import agenda, conversation, dates, pages, receipts, runlog
from kess.record.agenda import Agenda
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.git import Repository
from kess.record.receipts import Attempt, Result
from kess.text import one_line

_FOLDERS = ("conversations", "state/log", pages.SITE, agenda.FILE)
_SUBJECTS = {"recorded": "Deliberate", "partial": "Deliberate, in part", "failed": "Keep a failed attempt"}


def require_publishable(folder: Folder, git: Repository) -> None:
    """Raise KessError for what would otherwise come to light only after the calls are paid for."""
    git.require_ready()
    for name in _FOLDERS:
        folder.path(name)


def publish(folder: Folder, git: Repository, config: Config) -> list[Outcome]:
    """Commit each attempt that has ended and is not yet committed."""
    with folder.writing():
        new = [name for name, change in git.changes(["conversations"]).items() if change == "new"]
        names = sorted(name for name in new if receipts.NAME.fullmatch(name))
        paths, outcomes, lines = [], [], []
        for name in names:
            if (attempt := receipts.read(folder, name)) is None:
                folder.path(name).unlink()
                continue
            front = _conversation_of(folder, attempt)
            entry = _log_entry(attempt, front)
            paths += [name, runlog.file_of(attempt.run), *([front.path] if front else [])]
            if _move_thread(folder, attempt, front):
                paths.append(agenda.FILE)
            runlog.write(folder, entry)
            outcomes.append(_outcome(entry, front))
            subject = _SUBJECTS.get(entry.outcome, "Keep an unfinished attempt")
            body = entry.error or (front and front.position) or entry.why
            lines.append(f"{subject}: {one_line(attempt.plan.question, 60)}\n\n{one_line(body, 400)}")
        if not outcomes:
            return []
        changes = git.changes(_FOLDERS)
        commit = git.commit(
            [*(name for name in dict.fromkeys(paths) if name in changes), *site_changes(folder, git, config)],
            "\n\n".join(lines),
            config.orchestrator.name,
        )
    return [replace(outcome, commit=commit) for outcome in outcomes]


def _conversation_of(folder: Folder, attempt: Attempt) -> Conversation | None:
    """The conversation that this attempt wrote, as against a later attempt at the same plan."""
    name = conversation.file_of(attempt.plan.conversation)
    last = receipts.files_of(folder, attempt.plan.conversation)[-1]
    wrote = folder.exists(name) and last == receipts.file_of(attempt.plan.conversation, attempt.run)
    return conversation.read(folder, name).conversation if wrote else None


def _log_entry(attempt: Attempt, front: Conversation | None) -> runlog.Entry:
    result = attempt.result
    if result is None or (result.outcome in ("recorded", "partial") and front is None):
        result = Result(
            "interrupted", attempt.reserves[-1].time if attempt.reserves else dates.stamp(dates.now())
        )
    usages = [call.usage for call in attempt.calls if call.usage]
    output = sum(usage["output"] for usage in usages)
    plan = attempt.plan
    return runlog.Entry(
        run=attempt.run,
        record=plan.record,
        time=result.time,
        why=plan.why,
        outcome=result.outcome,
        conversation=plan.conversation,
        thread=plan.thread,
        input_tokens=sum(sum(usage.values()) for usage in usages) - output,
        output_tokens=output,
        cost_usd=attempt.cost_usd,
        error=result.error,
    )


def _move_thread(folder: Folder, attempt: Attempt, front: Conversation | None) -> bool:
    """Apply this attempt's change to the agenda as it is now. What a person changed meanwhile stands."""
    plan, result = attempt.plan, attempt.result
    if plan.thread is None or result is None or not (front or result.set_aside):
        return False
    current = Agenda.read(folder)
    thread = current.threads.get(plan.thread)
    if thread is None or pick.asked(thread) != (plan.question, plan.notes):
        return False
    changes: dict[str, str] = {"conversation": front.id} if front else {}
    if thread.status == "pending":
        changes["status"] = "done" if front and not front.needs_human else "waiting"
        if changes["status"] == "waiting":
            cause = (
                "The synthesis leaves the decision to a person."
                if front
                else f"It failed three times. {result.error}"
            )
            changes |= {"waiting_for": cause, "waiting_since": result.time}
    if changes:
        current.update(thread.id, changes)
        current.write(folder)
    return True


def _outcome(entry: runlog.Entry, front: Conversation | None) -> Outcome:
    outcome = Outcome(
        "over-budget" if entry.outcome == "over-budget" else "failed",
        cost_usd=entry.cost_usd,
        error=entry.error,
        why=entry.why,
    )
    if front is None:
        return outcome
    name: Name = "recorded" if front.status == "complete" else "partial"
    return replace(outcome, outcome=name, conversation=front.id, path=front.path, position=front.position)
