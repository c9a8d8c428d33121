"""The record as a Python object."""

import os
from dataclasses import dataclass
from pathlib import Path

from kess.errors import KessError, file_faults
from kess.orchestrator import tick
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome
from kess.record import conversation
from kess.record.conversation import Conversation
from kess.record.folder import Folder


@dataclass(frozen=True)
class Record:
    """Made by `kess.open`. Methods return outcomes, and raise KessError only where the CLI would exit 2."""

    root: Path

    @file_faults()
    def ask(
        self,
        question: str,
        *,
        notes: str = "",
        protocol: str | None = None,
        local: bool = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Deliberate on a question now, and commit the conversation."""
        return tick.ask(Folder(self.root), question, notes, Options(protocol, local, dry_run))

    @file_faults()
    def run(self, *, protocol: str | None = None, local: bool = False, dry_run: bool = False) -> Outcome:
        """Do one tick, as `kess run` does."""
        return tick.run(Folder(self.root), Options(protocol, local, dry_run))[-1]

    @file_faults()
    def run_many(self, limit: int, *, protocol: str | None = None, local: bool = False) -> list[Outcome]:
        """Do one tick that takes up to `limit` threads, as `kess run --max` does."""
        if limit < 1:
            raise KessError(f"The limit is {limit}. Make it 1 or more.")
        return tick.run(Folder(self.root), Options(protocol, local, max=limit))

    @file_faults()
    def conversations(self) -> list[Conversation]:
        """Newest first. A document that cannot be read is skipped, with a warning on the `kess` logger."""
        return conversation.newest_first(
            each.conversation for each in conversation.read_all(Folder(self.root))
        )


def open(path: str | os.PathLike[str] = ".") -> Record:
    """The record at this folder, or the nearest one above it."""
    return Record(Folder.find(Path(path)).root)
