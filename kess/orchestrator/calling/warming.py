"""Loading what the end of a run needs while the models think, when it costs nobody any time."""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

from kess.deliberation import protocols
from kess.deliberation.blind import Blinder
from kess.deliberation.prompts import Prompts
from kess.git import gitpython
from kess.record.minutes import Plan

_NAP_SECONDS = 0.02
_MODULES = ("kess.orchestrator.steps.publish", "kess.record.disagreements", "comrak", "frontmatter")


async def warm_up(plan: Plan, prompts: Prompts) -> None:
    for step in _steps(plan, prompts):
        await _lull()
        step()


def _steps(plan: Plan, prompts: Prompts) -> Iterator[Callable[[], object]]:
    if plan.protocol in protocols.PROTOCOLS:
        names = [step for step, _ in protocols.named(plan.protocol).steps(plan)]
        names += ["reply"] * plan.right_of_reply
        yield from (partial(prompts.originals, name) for name in dict.fromkeys(names))
    yield lambda: Blinder(plan, ()).hide(plan.agents[0].name)
    yield from (partial(import_module, name) for name in _MODULES)
    yield gitpython


async def _lull() -> None:
    """Wait until the loop has nothing else to do, so that no request goes out later for this."""
    while True:
        began = time.thread_time()
        await asyncio.sleep(_NAP_SECONDS)
        if time.thread_time() - began < _NAP_SECONDS / 10:
            return
