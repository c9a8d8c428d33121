"""Read-only tools for the agents."""

from collections.abc import Mapping
from typing import Any, Protocol

from kess.config import Seat
from kess.models.call import Offer


class Toolbox(Protocol):
    def offer(self, seat: Seat) -> Offer: ...

    async def run(self, name: str, arguments: Mapping[str, Any]) -> str:
        """What an offered tool found, with secrets masked. Raises ToolError."""

    async def check(self, answer: str) -> tuple[str, ...]:
        """A sentence for each `file:line` that is false."""
