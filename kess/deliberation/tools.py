"""Read-only tools for the agents."""

from typing import Protocol


class Toolbox(Protocol): ...
