"""How a caller wants a run done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kess.orchestrator.outcome import Listener, Outcome, Progress

WAYS = ("comment", "pr", "discussion", "none")


def nobody(progress: Progress) -> None:
    """The listener of a run that nobody follows."""


@dataclass(frozen=True)
class Options:
    protocol: str | None = None
    local: bool = False
    dry_run: bool = False
    max: int = 1
    # Try at once, even while backing off from an outage.
    now: bool = False
    context: Sequence[str] = ()
    research: bool = False
    fresh: bool = False
    frame: Path | None = None
    # For one question: the paths of its attachments, the conversation that it follows up, and who sits.
    files: Sequence[str] = ()
    after: str | None = None
    agents: Sequence[str] = ()
    # The standing document to draft anew, from the record's root.
    revise: str | None = None
    # For a replay: keep the answers, and the model that is to judge them.
    synthesis_only: bool = False
    judge: str | None = None
    aside: bool = False
    # Ways to a forge, further repositories for pull requests, and how long a discussion waits between rounds.
    deliver: Sequence[str] = ()
    repositories: Sequence[str] = ()
    wait: str | None = None
    # It is called on a thread of its own, one event at a time. Without `words` it hears only of changes of state.
    listener: Listener = nobody
    words: bool = True
    finished: Callable[[Outcome], None] = lambda outcome: None

    @property
    def is_watched(self) -> bool:
        """Whether anyone reads the words as they come. If not, no server is asked to stream for their sake."""
        return self.words and self.listener is not nobody

    def report(self, *outcomes: Outcome) -> list[Outcome]:
        """Hand each to `finished`, and return them."""
        for outcome in outcomes:
            self.finished(outcome)
        return list(outcomes)
