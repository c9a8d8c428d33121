"""From receipts on disk to one commit: the log entry, the agenda, a proposal, the site.

Every step follows from the files alone and may be done twice, so the same code finishes a killed run.
"""

from dataclasses import replace

from kess import dates
from kess.config import Config
from kess.forges.inert import inert
from kess.git import Repository, outbox
from kess.orchestrator import next_steps, packing
from kess.orchestrator.clone import WRITTEN
from kess.orchestrator.outcome import Name, Outcome
from kess.orchestrator.site import site_changes
from kess.orchestrator.situation import Situation
from kess.record import conversation, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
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
_OUTCOMES: dict[str, Name] = {"partial": "partial", "over-budget": "over-budget"}
_OUTCOMES |= dict.fromkeys(("recorded", "raised", "declined", receipts.STUDIED), "recorded")


def publish(folder: Folder, git: Repository, config: Config, only: str | None = None) -> list[Outcome]:
    """Commit the attempt whose receipts are `only`, or else all that earlier runs left uncommitted."""
    with folder.writing():
        git.require_ready()
        new = [only] if only else sorted(name for name, how in git.changes(WRITTEN).items() if how == "new")
        packed = {each.conversation for each in outbox.read_all(folder, config.id) if each.commit}
        pulls: list[Outcome] = []
        paths, outcomes, messages = [name for name in new if runlog.NAME.fullmatch(name)], [], []
        # Packing one attempt takes its plan's other files away.
        for name in filter(folder.exists, filter(receipts.NAME.fullmatch, new)):
            if (attempt := receipts.read(folder, name)) is None:
                folder.path(name).unlink()
                continue
            plan = attempt.plan
            if plan.conversation in packed and not attempt.is_rejection:
                packing.clear(folder, git, plan.conversation)
                continue
            front = _conversation_of(folder, attempt)
            if front and PULL in plan.deliver:
                next_steps.propose(folder, attempt, front)
                runlog.write(folder, entry := _log_entry(folder, attempt, front, []))
                aside = packing.pack(folder, git, config, plan, front, _message(attempt, entry, front))
                pulls.append(replace(_outcome(entry, front), commit=aside))
                continue
            if front and plan.deliver:
                outbox.save(git, config.id, packing.delivery_of(plan, front))
            files, raised = next_steps.apply(Situation(folder, config, dates.now()), attempt, front)
            entry = _log_entry(folder, attempt, front, raised)
            paths += [name, runlog.write(folder, entry), *files, *([front.path] if front else [])]
            outcomes.append(_outcome(entry, front))
            messages.append(_message(attempt, entry, front))
        if not (paths := list(filter(folder.exists, paths))):
            return pulls
        changes = git.changes(WRITTEN)
        paths = [
            *(name for name in dict.fromkeys(paths) if name in changes),
            *site_changes(folder, git, config),
        ]
        commit = git.commit(paths, "\n\n".join(messages) or "Keep a log entry", config.orchestrator.name)
    return [*(replace(outcome, commit=commit) for outcome in outcomes), *pulls]


def _conversation_of(folder: Folder, attempt: Attempt) -> Conversation | None:
    """The conversation that this attempt wrote, as against a later attempt at the same plan."""
    name = conversation.file_of(attempt.plan.conversation)
    last = receipts.files_of(folder, attempt.plan.conversation)[-1]
    wrote = folder.exists(name) and last == receipts.file_of(attempt.plan.conversation, attempt.run)
    return conversation.read(folder, name).conversation if wrote else None


def _log_entry(
    folder: Folder, attempt: Attempt, front: Conversation | None, raised: list[str]
) -> runlog.Entry:
    plan, result = attempt.plan, attempt.result
    if result is None or (result.outcome in ("recorded", "partial") and front is None):
        result = Result(
            "interrupted", attempt.reserves[-1].time if attempt.reserves else dates.stamp(dates.now())
        )
    read, written = attempt.tokens
    return runlog.Entry(
        run=attempt.run,
        record=plan.record,
        time=result.time,
        why=plan.why,
        outcome=result.outcome,
        conversation=None if "--" in plan.conversation else plan.conversation,
        thread=plan.thread,
        input_tokens=read,
        output_tokens=written,
        cost_usd=attempt.cost_usd,
        error=result.error,
        reason=result.reason,
        raised=tuple(raised),
        # A look counts when it ends, so that a delayed one falls in the week of its question.
        allowance=int(result.outcome in ("raised", "declined")) if plan.is_look else len(raised),
    )


def _message(attempt: Attempt, entry: runlog.Entry, front: Conversation | None) -> str:
    subject = _SUBJECTS.get(entry.outcome, "Keep an unfinished attempt")
    about = (attempt.result and attempt.result.raised) or attempt.plan.question
    body = entry.error or entry.reason or (front and front.position) or entry.why
    # On a forge, a commit's message can close an issue or mention someone.
    about = "" if entry.outcome == "declined" else f": {inert(one_line(about, 60))}"
    return f"{subject}{about}\n\n{inert(one_line(body, 400))}"


def _outcome(entry: runlog.Entry, front: Conversation | None) -> Outcome:
    why = {
        "raised": f"{entry.why}, so a question was raised as thread {', '.join(entry.raised)}",
        "declined": f"{entry.why}, and no question was raised. {entry.reason}",
    }.get(entry.outcome, entry.why)
    outcome = Outcome(
        _OUTCOMES.get(entry.outcome, "failed"), cost_usd=entry.cost_usd, error=entry.error, why=why
    )
    return (
        replace(outcome, conversation=front.id, path=front.path, position=front.position)
        if front
        else outcome
    )
