"""What each button does: the function of its command, once, and only to what the page showed."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field

from kess.errors import KessError, Undelivered, file_faults
from kess.orchestrator.person import amending, deciding, settling, steer, withdrawing
from kess.orchestrator.person.acting import provided
from kess.record.corrections import OUTCOMES, Result
from kess.record.folder import Folder
from kess.serve import items, logs
from kess.serve.forms import Form


@dataclass
class Report:
    """`lines` is what was logged. If it `began`, a change to its item is its own, and the same form finishes it."""

    words: str = ""
    lines: list[str] = field(default_factory=list)
    failed: bool = False
    stale: bool = False
    began: bool = False
    # The version in which it left its item.
    left: str = ""


class Actions:
    """`done` has the report of each form that was acted on, by the form's key."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self.done: dict[str, Report] = {}

    def take(self, form: Form) -> Report:
        """A form that comes again gets its first report, unless its item has moved on and made that untrue."""
        with self._lock:
            earlier = self.done.get(form.key)
            if earlier and earlier.left == _version_now(self._folder, form):
                return earlier
            report = _attempt(self._folder, form)
            if not report.failed:
                report.left = _version_now(self._folder, form)
                self.done[form.key] = report
            return report


def _version_now(folder: Folder, form: Form) -> str:
    with suppress(KessError, OSError):
        return items.read(folder, form.text("kind"), form.text("id")).version
    return ""


def _attempt(folder: Folder, form: Form) -> Report:
    report = Report()

    def require_as_shown() -> None:
        item = items.read(folder, form.text("kind"), form.text("id"))
        if item.version != form.text("version"):
            report.stale = True
            what = "has changed" if item.is_open else "has already been dealt with"
            raise KessError(f"Your page was out of date: this {item.kind} {what} since it was shown.")
        report.began = True

    try:
        with logs.gathered(report.lines), file_faults(), provided(require_as_shown):
            form.require_whole()
            report.words = _do(folder, form)
    except Undelivered as error:
        report.words = "That is recorded here, and has not reached the remote."
        report.lines.append(f"Warning: {error}")
    except KessError as error:
        report.words, report.failed = str(error), True
    return report


def _do(folder: Folder, form: Form) -> str:
    name, text = form.text("id"), form.text("text")
    position = form.text("position") if form.text("position").strip() else None
    match form.text("kind"), form.text("action"):
        case "thread", "answer":
            return f"Answered {steer.answer_thread(folder, name, text).id}. The next run takes it up."
        case "thread", "done":
            return f"Closed {steer.finish_thread(folder, name, text).id} as done."
        case "thread", "drop":
            return f"Dropped {steer.drop_thread(folder, name, text).id}."
        case "proposal", "accept":
            return _accept(folder, name, text, position)
        case "proposal", _ if position:
            raise KessError("Terms of your own go only with Accept. Empty that field, or accept.")
        case "proposal", "reject":
            return f"Rejected {deciding.decide(folder, name, 'rejected', text).id}."
        case "proposal", "withdraw":
            return f"Withdrew {withdrawing.withdraw(folder, name, text.strip() or None)[0].id}."
        case "prediction", outcome if outcome in OUTCOMES:
            return _settle(folder, name, outcome, text)
        case "disagreement", "resolve":
            resolved = amending.resolve(folder, name, text)
            return f"Resolved {resolved.resolves[0]} of {resolved.conversation}."
        case "conversation", "resolve":
            return f"Resolved every disagreement of {amending.resolve(folder, name, text).conversation}."
        case "pause", "pause":
            steer.set_paused(folder, True, text)
            return "Paused. No clone calls a model until you unpause."
        case "pause", "unpause":
            steer.set_paused(folder, False, "")
            return "Unpaused."
    raise KessError("That is no form of kess. Open the inbox again.")


def _accept(folder: Folder, name: str, reason: str, position: str | None) -> str:
    accepted = deciding.decide(folder, name, "accepted", reason, position)
    said = f"Accepted {accepted.id}."
    if position:
        said += " Your words are now the position."
    if accepted.revises:
        said += f" {accepted.revises} has the change."
    return said


def _settle(folder: Folder, name: str, outcome: Result, note: str) -> str:
    settled = settling.settle(folder, name, outcome, note.strip() or None)
    said = f"Settled {settled.prediction} as {settled.outcome}."
    if settled.against:
        said += " That goes against its decision."
    if settled.thread:
        said += f" Thread {settled.thread} follows it up, within the weekly limit."
    return said
