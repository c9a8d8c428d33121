"""What the record says today that can explain a change to a file. Each part is read when it is first needed."""

import logging
import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from kess.errors import KessError
from kess.record import agenda, annotations, conversation, receipts, runlog, tombstone
from kess.record.agenda import Agenda
from kess.record.conversation import Retraction
from kess.record.folder import Folder
from kess.record.receipts import Attempt
from kess.text import stem

log = logging.getLogger("kess")


@dataclass
class Record:
    folder: Folder
    _warned: set[str] = field(default_factory=set)
    _batches: dict[str, Attempt | None] = field(default_factory=dict)

    def batch(self, name: str) -> Attempt | None:
        """The receipts of a batch of annotations, or None if that file is none. Raises KessError."""
        if name not in self._batches:
            attempt = receipts.read(self.folder, name) if receipts.NAME.fullmatch(name) else None
            self._batches[name] = attempt if attempt and annotations.is_batch(attempt.plan) else None
        return self._batches[name]

    @cached_property
    def retractions(self) -> dict[str, Retraction]:
        """By the id of the conversation."""
        found = {}
        for name in conversation.files(self.folder):
            with suppress(KessError):
                # Most pages need not be parsed.
                if b"retracted" not in (self.folder.read_bytes(name, conversation.MAX_BYTES) or b""):
                    continue
                if retraction := conversation.read(self.folder, name, ()).retraction:
                    found[stem(name)] = retraction
        return found

    def allows_edit(self, name: str) -> bool:
        """Whether `retract` listed this changed file as keeping the words, for a person to edit. It warns if so."""
        retracted = self._quoting.get(name)
        if retracted and name not in self._warned:
            self._warned.add(name)
            log.warning("%s has changed. It quoted the retracted %s, so that is no fault.", name, retracted)
        return retracted is not None

    @cached_property
    def _quoting(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for retracted, retraction in self.retractions.items():
            found |= dict.fromkeys(retraction.quoted_in, retracted)
        return found

    @cached_property
    def retracted_copies(self) -> set[str]:
        """The folders of attachments that a retraction emptied. Only the log still names the thread."""
        homes = set()
        for retracted in self.retractions:
            for name in tombstone.log_entries(self.folder, retracted):
                with suppress(KessError):
                    entry = runlog.read(self.folder, name)
                    if entry and entry.thread:
                        homes.add(agenda.copies_of(entry.thread))
        return homes

    @cached_property
    def files_of_threads(self) -> set[str]:
        """The files that the threads name, dropped threads aside."""
        names: set[str] = set()
        with suppress(KessError):
            for thread in Agenda.read(self.folder).threads.values():
                if thread.status != "dropped":
                    names.update(map(posixpath.normpath, thread.files))
        return names
