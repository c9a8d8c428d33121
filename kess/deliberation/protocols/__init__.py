"""The ways to deliberate. Each is one short function over the table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from kess.config import Seat
from kess.deliberation.protocols import consortium, council, debate, independent, perspectives, rounds
from kess.deliberation.table import Table
from kess.errors import KessError
from kess.record.minutes import Minutes, Plan
from kess.text import did_you_mean, listing


@dataclass(frozen=True)
class Protocol:
    """`steps` lists the calls of a run in which nothing is retried or repaired, for a dry run."""

    run: Callable[[Table], Awaitable[Minutes]]
    steps: Callable[[Plan], list[tuple[str, Seat]]]


PROTOCOLS = {
    module.__name__.rpartition(".")[2]: Protocol(module.run, module.steps)
    for module in (independent, rounds, perspectives, consortium, debate, council)
}


def named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        hint = did_you_mean(name, PROTOCOLS) or f" Use {listing(PROTOCOLS, 'or')}."
        raise KessError(f"There is no protocol {name}.{hint}")
    return PROTOCOLS[name]
