"""A study's calls to Anthropic as Message Batches: half the price, and up to a day's wait."""

import asyncio
import hashlib
import json
import logging
import re
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kess.deliberation.calls import Ask, Connection, written
from kess.deliberation.table import Halt
from kess.errors import KessError
from kess.models import batches
from kess.models.anthropic import Anthropic
from kess.models.call import CallError, Reply, Request
from kess.scrutiny.study import Study
from kess.text import counted

# A batch goes once no request has joined it for this long, since the rest may be waiting on its replies.
QUIET_SECONDS = 0.25
FIRST_POLL_SECONDS, LAST_POLL_SECONDS, REMINDER_SECONDS = 0.25, 60, 600
# The service ends a batch after a day. The further hour is for fetching it.
DEADLINE_SECONDS = 25 * 3600
# A batch is journalled as a reserve of nothing, whose turn has its id and the names of its requests.
_NOTE = re.compile(rf"batch ({batches.ID}) (.+)")

log = logging.getLogger("kess")


def use_batches(study: Study) -> None:
    """Call it after `study.reach`. Seats of other providers are asked as usual."""
    models = {name: each.model for name, each in study.connected.items() if isinstance(each.model, Anthropic)}
    if not models:
        raise KessError("--batch is for Anthropic's models, and no seat has one. Leave it out.")
    post, gate = _Post(study), asyncio.Semaphore(batches.MAX_REQUESTS)
    for name, model in models.items():
        connection = Connection(model, study.connected[name].price.in_batch(), gate)
        study.connected[name] = replace(connection, batched=partial(post.address, model, connection))


@dataclass
class _Parcel:
    """The requests of a batch that is being gathered, by name."""

    requests: dict[str, dict[str, Any]]
    size: int = 0
    left: bool = False


class _Post:
    def __init__(self, study: Study) -> None:
        self._study = study
        notes = (_NOTE.fullmatch(each.turn) for past in study.journal.earlier for each in past.reserves)
        self._sent = {name: note[1] for note in notes if note for name in note[2].split()}
        self._open: tuple[_Parcel, asyncio.Task[str]] | None = None
        self._collecting: dict[str, asyncio.Task[dict[str, Any]]] = {}

    def address(
        self, model: Anthropic, usual: Connection, trial: str, ask: Ask, request: Request
    ) -> Connection:
        """A try has the same name in every run until it is settled, and no two tries share one."""
        asked = (ask.turn, ask.seat.model, written(request))
        tries = sum((call.turn, call.requested, call.request) == asked for call in self._study.calls(trial))
        name = hashlib.sha256(json.dumps([trial, asked, tries], sort_keys=True).encode()).hexdigest()[:20]
        return replace(usual, model=_Addressed(self, model, name), prepaid=name in self._sent)

    async def reply(self, model: Anthropic, name: str, request: Request) -> Reply:
        batch = self._sent.get(name) or await self._join(model, name, model.params(request))
        if batch not in self._collecting:
            self._collecting[batch] = asyncio.create_task(self._collect(model, batch))
        return batches.reply(model, request, batch, (await self._collecting[batch]).pop(name, None))

    async def _join(self, model: Anthropic, name: str, params: dict[str, Any]) -> str:
        size = len(json.dumps(params))
        if self._open is None or self._open[0].left or self._open[0].size + size > batches.MAX_BYTES:
            self._open = (new := _Parcel({}), asyncio.create_task(self._send(model, new)))
        parcel, sending = self._open
        parcel.requests[name] = params
        parcel.size += size
        try:
            return await asyncio.shield(sending)
        except asyncio.CancelledError:
            # After Ctrl-C, a batch that is on its way must still get its id into the journal.
            if not parcel.left:
                sending.cancel()
            await asyncio.gather(asyncio.shield(sending), return_exceptions=True)
            raise

    async def _send(self, model: Anthropic, parcel: _Parcel) -> str:
        gathered = -1
        while gathered < len(parcel.requests):
            gathered = len(parcel.requests)
            await asyncio.sleep(QUIET_SECONDS)
        parcel.left = True
        try:
            batch = await batches.send(model, parcel.requests)
        except CallError as error:
            if error.fault != "outage" or (error.retry_after or 0) > self._study.config.timeout_seconds:
                # It says nothing about any one question, and no further try would help now.
                wait = f" It asks for a wait of {error.retry_after:.0f} s." if error.retry_after else ""
                raise CallError(f"No batch could be sent: {error}{wait}", "access") from None
            raise
        self._study.journal.reserve(" ".join(("batch", batch, *parcel.requests)), 0.0)
        self._sent |= dict.fromkeys(parcel.requests, batch)
        return batch

    async def _collect(self, model: Anthropic, batch: str) -> dict[str, Any]:
        """Giving up is a Halt and no failed call, so that the requests stay open for the next run."""
        waiting = f"Waiting for batch {batch} of {counted([*self._sent.values()].count(batch), 'request')}"
        log.info("%s. It may take a day. After Ctrl-C, the same command collects it.", waiting)
        started = reminded = time.monotonic()
        pause, failing = FIRST_POLL_SECONDS, False
        while time.monotonic() - started < DEADLINE_SECONDS:
            try:
                if (found := await batches.results(model, batch)) is not None:
                    return found
                failing = False
            except CallError as error:
                if error.fault != "outage":
                    raise Halt(f"Batch {batch} could not be collected. {error}", "access") from None
                if not failing:
                    log.warning("%s Batch %s will be asked for again.", error, batch)
                failing, pause = True, max(pause, min(error.retry_after or 0, REMINDER_SECONDS))
            await asyncio.sleep(pause)
            pause = min(pause * 2, LAST_POLL_SECONDS)
            if time.monotonic() - reminded >= REMINDER_SECONDS:
                reminded = time.monotonic()
                log.info("%s, for %d minutes now.", waiting, (reminded - started) // 60)
        raise Halt(f"Batch {batch} could not be collected within a day.", "outage")


@dataclass(frozen=True)
class _Addressed:
    """A model for one try, which goes into a batch under `name`."""

    post: _Post
    model: Anthropic
    name: str

    async def complete(self, request: Request) -> Reply:
        return await self.post.reply(self.model, self.name, request)

    async def check(self) -> None:
        await self.model.check()

    async def close(self) -> None:
        await self.model.close()
