"""Protocols that installed packages add: what one must give, and how it is loaded with its prompts."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial

from kess import plugins
from kess.config import Seat
from kess.deliberation.prompts import Prompt, name_of, packaged
from kess.deliberation.table import Halt, Table
from kess.errors import KessError
from kess.record.minutes import Minutes, Plan, Synthesis, Turn


@dataclass(frozen=True)
class Protocol:
    """`steps` lists the calls of a run in which nothing is retried or repaired, for a dry run."""

    run: Callable[[Table], Awaitable[Minutes]]
    steps: Callable[[Plan], list[tuple[str, Seat]]]
    # A plugin's own templates, by name.
    prompts: Mapping[str, str] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Installed:
    """The plugins' protocols. One under a `reserved` name is never loaded."""

    reserved: tuple[str, ...]

    def names(self) -> list[str]:
        return [name for name in plugins.names(plugins.PROTOCOLS) if name not in self.reserved]

    def named(self, name: str) -> Protocol:
        protocol, _ = _load(name)
        return protocol

    def brought(self, prompt: str) -> Mapping[str, Prompt]:
        """The templates of the protocol that a prompt is named after. No other plugin is loaded."""
        owners = [name for name in self.names() if _owns(name, prompt)]
        if not owners:
            return {}
        _, prompts = _load(max(owners, key=len))
        return prompts


def _owns(protocol: str, prompt: str) -> bool:
    return prompt == protocol or prompt.startswith(f"{protocol}-")


def _are_minutes(value: object) -> bool:
    return (
        isinstance(value, Minutes)
        and isinstance(value.turns, tuple | list)
        and all(isinstance(turn, Turn) for turn in value.turns)
        and isinstance(value.judge, Turn | None)
        and isinstance(value.synthesis, Synthesis | None)
    )


@cache
def _load(name: str) -> tuple[Protocol, Mapping[str, Prompt]]:
    broken = partial(plugins.broken, plugins.PROTOCOLS, name)
    protocol = plugins.load(plugins.PROTOCOLS, name)
    if not (isinstance(protocol, Protocol) and isinstance(protocol.prompts, Mapping)):
        raise broken("is not a kess.extend.Protocol")
    prompts = {}
    for form, text in protocol.prompts.items():
        plain = name_of(str(form))
        if not (_owns(name, plain) and re.fullmatch(r"[\w-]+", plain)) or plain in packaged():
            raise broken(f"has a prompt {form}, whose name must be new and begin with {name}-")
        if not (isinstance(text, str) and plain in protocol.prompts):
            raise broken(f"must give the text of the prompt {plain}")
        try:
            prompts[form] = Prompt(f"{name}'s prompt {form}", text.replace("\r\n", "\n"))
        except KessError as error:
            raise broken(f"has a faulty template: {str(error).rstrip('.')}") from None

    async def run(table: Table) -> Minutes:
        try:
            minutes = await protocol.run(table)
        except (Halt, KessError, OSError):
            raise
        except Exception as error:
            # As a Halt it counts against the thread, so a faulty plugin cannot hold up the agenda.
            raise Halt(str(broken(f"failed with {plugins.traced(error)}")), "request") from error
        if not _are_minutes(minutes):
            raise Halt(str(broken("returned no kess.extend.Minutes(turns, judge, synthesis)")), "request")
        return minutes

    def steps(plan: Plan) -> list[tuple[str, Seat]]:
        try:
            listed = [(prompt, seat) for prompt, seat in protocol.steps(plan)]
        except Exception as error:
            raise broken(f"failed with {plugins.traced(error)}") from error
        if not all(isinstance(prompt, str) and isinstance(seat, Seat) for prompt, seat in listed):
            raise broken("has a step that is not (prompt, seat)")
        return listed

    return replace(protocol, run=run, steps=steps), prompts
