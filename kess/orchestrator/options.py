"""How a caller wants a run done."""

from dataclasses import dataclass

from kess.orchestrator.outcome import Listener


@dataclass(frozen=True)
class Options:
    protocol: str | None = None
    local: bool = False
    dry_run: bool = False
    listener: Listener = lambda progress: None
