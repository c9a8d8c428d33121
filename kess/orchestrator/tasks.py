"""Threads that ask for something to be done, which no deliberation closes."""

import re

from kess.record.agenda import Thread
from kess.record.minutes import NextSteps, Plan
from kess.text import one_line, sentence

_ORDER = re.compile(
    r"(add|automate|build|configure|create|delete|deploy|document|enable|fix|implement|install|integrate|merge"
    r"|migrate|move|port|publish|refactor|remove|rename|replace|rewrite|set up|ship|sync|update|upgrade|write) ",
    re.IGNORECASE,
)
_PLAN_CHARS = 1000


def is_work(thread: Thread, plan: Plan, steps: NextSteps) -> bool:
    """The thread's own key counts first, then the judge's word. A small judge is not asked, so the title decides."""
    if thread.work is not None:
        return thread.work
    # Kess asks for an action with a proposal, which a person can refuse.
    if thread.raised_by or not plan.may_be_work:
        return False
    if steps.work is not None:
        return steps.work
    return bool(_ORDER.match(thread.title)) and "?" not in thread.title


def to_do(position: str, changes: str = "") -> str:
    """What such a thread waits for."""
    if not position:
        return "To do, with no plan: the conversation took no position."
    return one_line(f"To do: {sentence(position)} {changes}", _PLAN_CHARS)


def rejected(reason: str) -> str:
    """What it waits for once the proposal that came with its plan is turned down."""
    return one_line(f"To do, but a person rejected the proposal in its plan: {reason}", _PLAN_CHARS)
