"""What all the deliberations of one run share."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from kess import dates
from kess.deliberation.calls import Ask
from kess.deliberation.prompts import Prompts
from kess.orchestrator import ledger, plans
from kess.orchestrator.calling import overrides
from kess.orchestrator.calling.budget import Budget
from kess.orchestrator.calling.connections import Connections
from kess.orchestrator.calling.reporting import Reports
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    clone: Clone
    options: Options
    charter: str
    prompts: Prompts
    budget: Budget
    connections: Connections
    reports: Reports
    # With --local, the model that fills every seat.
    embedded: str | None
    # Each destination that is checked already, with the branch that its pull requests are for.
    destinations: dict[object, str] = field(default_factory=dict)

    @classmethod
    def begin(cls, clone: Clone, options: Options) -> "Run":
        """This calls no model and changes nothing in the record, so it serves a dry run too."""
        folder, config = clone.folder, clone.config
        folder.refuse_links(options.frame, *options.context)
        return cls(
            clone,
            options,
            charter=folder.charter(),
            prompts=overrides.load(folder, config),
            budget=Budget(config.caps, ledger.spend(folder, config.id, dates.now())),
            connections=Connections(folder, config),
            reports=Reports(options.listener),
            embedded=plans.choose_embedded() if options.local else None,
        )

    def reporter(self, conversation: str) -> Callable[[Ask, str, str], Future[None]]:
        """A function that tells the run's listener the state and the words of a turn of this conversation."""
        return partial(self.reports.send, conversation)

    async def together(self, tasks: Iterable[Awaitable[T]]) -> list[T]:
        """Do these at once, and then close the connections and note what was spent."""
        try:
            return await asyncio.gather(*tasks)
        finally:
            await self.connections.close()
            ledger.spend(self.clone.folder, self.clone.config.id, dates.now(), remember=True)
            await self.reports.delivered()


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but also where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    return asyncio.run(work)
