"""A question from the browser: its fields, its uploads, and the most that it can cost."""

import threading
from dataclasses import dataclass, replace

from kess import dates
from kess.errors import KessError
from kess.evidence import attachments
from kess.orchestrator import asking
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Estimate, Listener, Outcome
from kess.orchestrator.situation import Situation
from kess.record.folder import Folder
from kess.record.minutes import Attachment
from kess.serve.forms import Form
from kess.site.volumes import digest

_HELD_CHARS = 5 * attachments.MAX_CHARS


@dataclass(frozen=True)
class Question:
    """It has no field for a file's path. `revise` can only be a standing document."""

    text: str = ""
    notes: str = ""
    protocol: str = ""
    after: str = ""
    revise: str = ""
    local: bool = False
    files: tuple[Attachment, ...] = ()

    @classmethod
    def typed_in(cls, form: Form) -> "Question":
        return cls(
            text=form.text("question"),
            notes=form.text("notes"),
            protocol=form.text("protocol"),
            after=form.text("after").strip(),
            revise=form.text("revise").strip(),
            local=bool(form.text("local")),
        )

    def ask(self, folder: Folder, listener: Listener) -> Outcome:
        return self._ask(folder, Options(listener=listener))

    def estimate(self, folder: Folder) -> Estimate:
        if Situation(folder, folder.config(), dates.now()).pause:
            raise KessError("The collective is paused, so nothing can be asked. Unpause it in the inbox.")
        plan = self._ask(folder, Options(dry_run=True)).plan
        assert plan
        return plan

    def offer(self, estimate: Estimate) -> str:
        """What a person agrees to by starting it. It changes with the question and with its cost."""
        return digest(repr(self), repr(estimate.calls), str(estimate.allowed_usd))

    def _ask(self, folder: Folder, options: Options) -> Outcome:
        options = replace(
            options,
            protocol=self.protocol or None,
            after=self.after or None,
            revise=self.revise or None,
            local=self.local,
        )
        return asking.ask(folder, self.text, self.notes, options, uploads=self.files)


class Uploads:
    """The latest attachments, masked and in memory, since no page can fill in a file's field again."""

    def __init__(self) -> None:
        self._held: dict[str, Attachment] = {}
        self._lock = threading.Lock()

    def of(self, form: Form) -> tuple[tuple[Attachment, ...], list[str]]:
        """The files that the form keeps or brings, and what is wrong with any others."""
        found, faults = [], []
        for sha256 in form.texts("kept"):
            if held := self._held.get(sha256):
                found.append(held)
            else:
                faults.append("An attachment is no longer held. Choose its file again.")
        for name, data in form.files:
            try:
                found.append(attachments.of(name, data))
            except KessError as error:
                faults.append(str(error))
        files = attachments.distinct(found)
        self._hold(files)
        return files, faults

    def _hold(self, files: tuple[Attachment, ...]) -> None:
        with self._lock:
            for file in files:
                self._held.pop(file.sha256, None)
                self._held[file.sha256] = file
            while sum(len(file.text) for file in self._held.values()) > _HELD_CHARS:
                del self._held[next(iter(self._held))]
