"""Reaching the models of a plan. Whatever can be known to be wrong is raised here, before any call."""

import asyncio
from collections.abc import Iterable

from kess.config import FILE, Config, Seat
from kess.deliberation.calls import Connection
from kess.errors import KessError
from kess.models import providers
from kess.models.prices import price_of
from kess.record.folder import Folder
from kess.text import listing


def require_own_names(config: Config) -> None:
    for name in config.servers.keys() & providers.BUILT_IN.keys():
        raise KessError(
            f"{FILE}: [providers.{name}] is built in, and takes its address from the environment alone. "
            "Give your server another name."
        )


def connect(folder: Folder, config: Config, seats: Iterable[Seat]) -> dict[str, Connection]:
    require_own_names(config)
    seated = {seat.model: seat for seat in seats}
    if missing := sorted({key for key in map(providers.missing_key, seated) if key}):
        raise KessError(
            f"No key for the models in {FILE}. Set {listing(missing)}, or add --local to seat a small "
            "embedded model everywhere, which needs no key."
        )
    # The embedded model answers one call at a time, and time spent in its queue must not count as its own.
    limits = {
        seat.provider: 1 if seat.provider == "local" else config.calls_per_provider
        for seat in seated.values()
    }
    gates = {provider: asyncio.Semaphore(limit) for provider, limit in limits.items()}
    connections = {
        name: Connection(
            providers.connect(name, config.servers, folder.root),
            price_of(name, config.prices),
            gates[seat.provider],
        )
        for name, seat in seated.items()
    }
    for connection in connections.values():
        if prepare := getattr(connection.model, "prepare", None):
            prepare()
    return connections
