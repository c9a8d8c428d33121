"""Telling a watcher the words of one call while it is under way."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from kess.models import hearing

SECONDS_BETWEEN = 0.1
# Each telling reads the whole reply. Waiting until it has grown by this share keeps the sum linear in its length.
GROWTH = 1 / 200


@contextmanager
def watched(read: Callable[[str], str], tell: Callable[[str], Awaitable[None]]) -> Iterator[None]:
    """`read` makes words of the reply so far. A slow `tell` misses some, and never holds up the call."""
    pieces: list[str] = []
    telling = asyncio.create_task(_keep_telling(pieces, read, tell))
    try:
        with hearing.into(pieces):
            yield
    finally:
        telling.cancel()


async def _keep_telling(
    pieces: list[str], read: Callable[[str], str], tell: Callable[[str], Awaitable[None]]
) -> None:
    taken = length = length_read = 0
    told = ""
    while True:
        await asyncio.sleep(SECONDS_BETWEEN)
        new = pieces[taken:]
        taken += len(new)
        length += sum(map(len, new))
        if length > length_read * (1 + GROWTH):
            length_read = length
            words = read("".join(pieces[:taken]))
            if words != told:
                told = words
                await tell(words)
