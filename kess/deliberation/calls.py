"""Getting one reply: from the journal if it is there, else within the budget and the deadline."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

from kess.config import Seat
from kess.deliberation import replies
from kess.deliberation.readable import Reading
from kess.deliberation.tools import Toolbox
from kess.deliberation.watching import watched
from kess.models.call import MAX_REPLY_CHARS, UNFINISHED, CallError, Model, Reply, Reported, Request
from kess.models.faults import Refused
from kess.models.prices import Price
from kess.models.providers import scrub
from kess.record.journal import Journal
from kess.record.receipts import Call
from kess.record.speech import READING, spoken
from kess.text import one_line

# Seconds before each further try, unless the server names a longer wait. Only a busy server gets them all.
WAITS = (0.5, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0)
QUICK_WAITS = 2
_BUSY = (429, 502, 503, 529)
# Left out of a receipt where they are empty, so that a request without tools matches those already stored.
_OF_TOOLS = ("tools", "must_answer", "searches", "calls", "results", "native")

log = logging.getLogger("kess")


class Budget(Protocol):
    async def reserve(self, usd: float) -> None:
        """Hold back a call's worst case, or raise Halt."""

    def may_search(self) -> bool:
        """Whether the run can still spare money for a server's own web searches."""

    def settle(self, reserved: float, cost: float, *, unsure: bool = False) -> None:
        """`unsure` if the call failed, and may have been billed all the same."""

    def may_risk_more(self) -> bool:
        """Whether a call that may have been billed for nothing is to be tried again."""


@dataclass(frozen=True)
class Connection:
    """`gate` bounds the calls in flight, and is shared by the models of one provider."""

    model: Model
    price: Price
    gate: asyncio.Semaphore
    # Where calls go in batches, which keep their own deadline: the connection for one try of a trial.
    batched: Callable[[str, "Ask", Request], "Connection"] | None = None
    # An earlier run sent this request and still counts its worst case, so no cap may keep its reply back.
    prepaid: bool = False


@dataclass(frozen=True)
class Ask:
    """One seat being asked once: the part of a receipt that is known beforehand."""

    seat: Seat
    turn: str
    step: str
    sees: tuple[str, ...]
    # Whether the reply is speech that can be cited, and so is split into points.
    cited: bool = False
    # How many rounds of tool calls it may take first, where there are tools.
    tool_steps: int = 0
    # Set if someone is watching its words.
    reading: Reading | None = None


@dataclass(frozen=True)
class Caller:
    connections: Mapping[str, Connection]
    journal: Journal
    budget: Budget
    timeout_seconds: float
    # Takes a turn's state and its words. The future is done once they have been shown.
    report: Callable[[Ask, str, str], Future[None]]
    toolbox: Toolbox | None = None
    trial: str = ""
    # False in an outage that is known already, where the ticks do the waiting.
    is_patient: bool = True
    is_watched: bool = False

    def stored(self, ask: Ask, request: Request) -> Call | None:
        return self.journal.stored(ask.turn, ask.seat.model, written(request))

    async def call(self, ask: Ask, request: Request) -> Call:
        """A call that has a reply, already on disk. Raises CallError when none can be had."""
        if stored := self.stored(ask, request):
            return stored
        if cause := self.journal.passed_over(ask.turn, ask.seat.model):
            raise CallError(cause, "request")
        left = math.inf if self.connections[ask.seat.model].batched else self.timeout_seconds
        tries = 0
        # Waiting at the gate or for the budget is not the model's time.
        async with self.connections[ask.seat.model].gate:
            while True:
                with self._reported(ask, "asking again" if tries else "asking"):
                    call, error = await self._try(ask, request, left)
                if error is None:
                    return call
                tries += 1
                left -= call.seconds
                if not self._is_worth_another_try(error, tries, left):
                    raise error
                # Near the deadline the waits shrink, so that the last tries still have time.
                wait = max(min(WAITS[tries - 1], left / 2), error.retry_after or 0)
                if wait >= left:
                    raise CallError(
                        f"{error} It asks for a wait of {wait:.0f} s, past the deadline.", "outage"
                    )
                if tries == QUICK_WAITS + 1:
                    log.info("%s: %s Trying again for a few minutes.", ask.seat.name, error)
                await asyncio.sleep(wait)
                left -= wait

    def _reported(self, ask: Ask, state: str) -> AbstractContextManager[None]:
        """Report that a try begins, and then its words."""
        self.report(ask, state, "")
        if not ask.reading:
            return nullcontext()
        return watched(ask.reading.so_far, lambda words: asyncio.wrap_future(self.report(ask, state, words)))

    def _is_worth_another_try(self, error: CallError, tries: int, seconds_left: float) -> bool:
        if error.fault != "outage" or seconds_left <= WAITS[0]:
            return False
        if error.billed and not self.budget.may_risk_more():
            return False
        is_busy = isinstance(error, Refused) and error.status in _BUSY
        return tries <= (len(WAITS) if is_busy and self.is_patient else QUICK_WAITS)

    async def _try(self, ask: Ask, request: Request, seconds: float) -> tuple[Call, CallError | None]:
        connection = self.connections[ask.seat.model]
        if connection.batched:
            connection = connection.batched(self.trial, ask, request)
        worst = round(connection.price.worst_case(request), 6)
        held = cost = 0.0 if connection.prepaid else worst
        unsure = False
        await self.budget.reserve(held)
        try:
            reserve = self.journal.reserve(ask.turn, held)
            call = Call(
                reserve.number,
                ask.turn,
                ask.step,
                ask.seat.id,
                ask.sees,
                ask.seat.model,
                written(request),
                reserve.time,
            )
            started, error = time.monotonic(), None
            try:
                reply = await self._complete(connection.model, request, seconds)
                call = _answered(call, reply, connection.price, worst, ask.cited)
            except CallError as failure:
                error = failure
                charge = held if error.billed else 0.0
                call = replace(call, error=str(error), cost_usd=charge, estimated=error.billed)
            call = replace(call, seconds=round(time.monotonic() - started, 3))
            self.journal.settle(call)
            cost, unsure = call.cost_usd, error is not None
            return call, error
        finally:
            self.budget.settle(held, cost, unsure=unsure)

    async def _complete(self, model: Model, request: Request, seconds: float) -> Reply:
        try:
            async with asyncio.timeout(seconds):
                reply = await model.complete(request)
        except TimeoutError:
            cause = f"No whole reply within {self.timeout_seconds:g} s. Check the server, or raise timeout_seconds."
            raise CallError(cause, "outage", billed=True) from None
        if len(reply.text) > MAX_REPLY_CHARS:
            raise CallError(
                f"The reply is past the limit of {MAX_REPLY_CHARS:,} characters.", "request", billed=True
            )
        return reply


def _answered(call: Call, reply: Reply, price: Price, worst: float, cited: bool) -> Call:
    text = scrub(reply.text)
    tokens = asdict(reply.usage) if reply.usage else {}
    searches = tokens.pop("searches", 0)
    cited = cited and reply.stop not in UNFINISHED
    cost = price.cost(reply.usage) if reply.usage else None
    if isinstance(reply, Reported):
        call, cost = replace(call, added=reply.added), reply.cost_usd or cost
    return replace(
        call,
        served=one_line(scrub(reply.served or ""), 200) or None,
        reply=text,
        reading=READING,
        reasoning=scrub(reply.reasoning),
        stop=reply.stop,
        remark=reply.remark,
        usage=tokens or None,
        searches=searches,
        cost_usd=worst if cost is None else round(cost, 6),
        estimated=cost is None,
        points=replies.split_points(call.turn, spoken(text)) if cited else (),
        tool_calls=tuple(_storable(asdict(tool_call)) for tool_call in reply.calls),
        native=tuple(map(_storable, reply.native)),
    )


def written(request: Request) -> dict[str, Any]:
    """The request as a receipt holds it, and as it reads back from JSON."""
    whole = _slim(asdict(request)) | {"messages": [_slim(asdict(message)) for message in request.messages]}
    return dict(json.loads(json.dumps(whole)))


def _slim(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value or key not in _OF_TOOLS}


def _storable(value: Mapping[str, Any]) -> Any:
    """Without keys, and without what JSON in UTF-8 cannot hold: half a surrogate pair, or NaN."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return json.loads(scrub(text), parse_constant=str)
