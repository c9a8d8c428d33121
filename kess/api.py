"""The record as a Python object."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from kess.errors import KessError, file_faults
from kess.orchestrator import asking, tick
from kess.orchestrator.options import WAYS, Options
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.person import amending, deciding, settling
from kess.record import conversation
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.views import documents
from kess.views.search import SearchResult, search

_Path = str | os.PathLike[str]


class How(TypedDict, total=False):
    """The keywords that `ask` and `run` share, each as the flag of its name. A list may be one value."""

    protocol: str | None
    local: bool
    dry_run: bool
    context: _Path | Sequence[_Path]
    research: bool
    fresh: bool
    deliver: str | Sequence[str]
    repositories: str | Sequence[str]
    wait: str | None


def _options(how: How) -> Options:
    for key in how:
        if key not in How.__annotations__:
            raise TypeError(f"unexpected keyword argument {key!r}")
    given: dict[str, Any] = {**how}
    for key in ("context", "deliver", "repositories"):
        given[key] = _as_tuple(given.get(key))
    for way in given["deliver"]:
        if way not in WAYS:
            raise KessError(f"There is no way to deliver called {way}. Use one of {', '.join(WAYS)}.")
    return Options(**given)


def _as_tuple(value: _Path | Sequence[_Path] | None) -> tuple[str, ...]:
    if not value:
        return ()
    if isinstance(value, str | os.PathLike):
        return (os.fspath(value),)
    return tuple(os.fspath(item) for item in value)


@dataclass(frozen=True)
class Record:
    """Made by `kess.open`. Methods return outcomes, and raise KessError only where the CLI would exit 2."""

    root: Path

    @file_faults()
    def ask(
        self,
        question: str = "",
        *,
        ticket: str | None = None,
        notes: str = "",
        frame: _Path | None = None,
        files: _Path | Sequence[_Path] = (),
        after: str | None = None,
        agents: str | Sequence[str] = (),
        revise: _Path | None = None,
        **how: Unpack[How],
    ) -> Outcome:
        """Deliberate on a question now, and commit the conversation."""
        options = replace(
            _options(how),
            frame=Path(frame) if frame else None,
            files=_as_tuple(files),
            after=after,
            agents=_as_tuple(agents),
            revise=None if revise is None else documents.from_root(Folder(self.root), os.fspath(revise)),
        )
        return asking.ask(Folder(self.root), question, notes, options, ticket)

    @file_faults()
    def run(self, **how: Unpack[How]) -> Outcome:
        """Do one tick, as `kess run` does."""
        return tick.run(Folder(self.root), _options(how))[-1]

    @file_faults()
    def run_many(self, limit: int, **how: Unpack[How]) -> list[Outcome]:
        """Do one tick that takes up to `limit` threads, as `kess run --max` does."""
        if limit < 1:
            raise KessError(f"The limit is {limit}. Make it 1 or more.")
        return tick.run(Folder(self.root), replace(_options(how), max=limit))

    @file_faults()
    def accept(self, proposal: str, reason: str, *, position: str | None = None) -> None:
        """Accept a proposal, as `kess proposal accept` does. `position` is its `--as`."""
        deciding.decide(Folder(self.root), proposal, "accepted", reason, position)

    @file_faults()
    def reject(self, proposal: str, reason: str) -> None:
        """Reject a proposal, as `kess proposal reject` does."""
        deciding.decide(Folder(self.root), proposal, "rejected", reason)

    @file_faults()
    def correct(self, conversation: str, text: str, *, position: str | None = None) -> None:
        """Correct a conversation, as `kess correct` does. `position` is its `--as`."""
        if position is None:
            amending.correct(Folder(self.root), conversation, text)
        else:
            deciding.rule(Folder(self.root), conversation, text, position)

    @file_faults()
    def settle(self, prediction: str, outcome: Literal["yes", "no", "void"], note: str = "") -> None:
        """Record how a prediction came out, as `kess track settle` does."""
        settling.settle(Folder(self.root), prediction, outcome, note)

    @file_faults()
    def conversations(self) -> list[Conversation]:
        """Newest first. A document that cannot be read is skipped, with a warning on the `kess` logger."""
        return conversation.newest_first(Folder(self.root))

    @file_faults()
    def search(self, query: str, *, limit: int = 10) -> list[SearchResult]:
        """The conversations, proposals and documents that fit a query, best first, as `kess search` finds them."""
        return search(Folder(self.root), query, limit)


@file_faults()
def open(path: _Path = ".") -> Record:
    """The record at this folder, or the nearest one above it."""
    return Record(Folder.find(Path(path)).root)
