"""What can be said of a plan before any call: whether it may be asked, and what it could cost."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kess.config import Config, Seat
from kess.deliberation import briefing, challenge, protocols
from kess.deliberation.discussion import Discussion
from kess.deliberation.inquiry import TOKENS_IF_TIGHT, USUAL
from kess.deliberation.table import DISCUSSION_CHARS, max_tokens
from kess.deliberation.tools import Toolbox
from kess.errors import KessError
from kess.evidence.kit import SEARCHES_PER_CALL, searches_by_itself
from kess.models import weights
from kess.models.call import Message, Request
from kess.models.prices import price_of
from kess.models.providers import refuse_key
from kess.orchestrator.briefing.bounds import FULL
from kess.orchestrator.briefing.choosing import CONTEXT_CHARS
from kess.orchestrator.briefing.recall import Choice
from kess.orchestrator.outcome import Estimate, Outlook, PlannedCall
from kess.orchestrator.queue import Work
from kess.record.agenda import thread_error
from kess.record.journal import Journal
from kess.record.minutes import BRIEFING, Plan

MAX_QUESTION_CHARS = 100_000
# For a dry run only: the size of kess's own instructions, of one earlier turn, and of what a look is shown.
_INSTRUCTION_CHARS = 3000
_TURN_CHARS = 4000
_LOOK_CHARS = 24_000

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Planned:
    """A plan, which the receipts keep, with the rest of what its deliberation needs."""

    work: Work
    plan: Plan
    charter: str
    toolbox: Toolbox | None = None
    # Set if the orchestrator is to choose the briefing's decisions from an index.
    choice: Choice | None = None
    # Set if people are to follow it on a forge.
    open_discussion: Callable[[Journal], Discussion] | None = None


def require_askable(question: str, notes: str, place: str) -> None:
    if not question.strip():
        raise KessError(f"{place} is empty. Write a question.")
    size = len(question) + len(notes)
    if size > MAX_QUESTION_CHARS:
        raise KessError(
            f"{place} has {size:,} characters, and the limit is {MAX_QUESTION_CHARS:,}. Shorten it."
        )
    refuse_key(f"{question}\n{notes}", place)


def require_protocol(name: str, thread: str | None = None) -> None:
    try:
        protocols.named(name)
    except KessError as error:
        raise thread_error(thread, str(error)) from None


def choose_embedded() -> str:
    model = f"local/{weights.choose()}"
    log.info("Every seat is filled by %s.", model)
    return model


def estimate(
    plan: Plan, config: Config, charter: str, allowed_usd: float, choice: Choice | None = None
) -> Estimate:
    def planned_call(label: str, seat: Seat, text: str, more_chars: int = 0, rounds: int = 0) -> PlannedCall:
        """The call reads `text` for sure, and `more_chars` if the turns before it are long."""
        price = price_of(seat.model, config.prices)
        least = Request(" " * _INSTRUCTION_CHARS, (Message("user", text),), max_tokens(seat))
        searches = 0
        if rounds:
            label += f", with {rounds} rounds of tools"
            more_chars += USUAL.turn_bytes
            if plan.research and searches_by_itself(seat):
                searches = SEARCHES_PER_CALL
        cheapest_search = replace(least, searches=searches, max_tokens=min(least.max_tokens, TOKENS_IF_TIGHT))
        if searches and price.worst_case(cheapest_search) > allowed_usd:
            label += " but no room to search"
        most = replace(least, messages=(Message("user", text + " " * more_chars),))
        worst = rounds * price.worst_case(replace(most, searches=searches)) + price.worst_case(most)
        return PlannedCall(label, seat.name, seat.model, round(worst, 4), round(price.worst_case(least), 4))

    asked = plan.question + plan.notes
    # Any call may read all of this, and all that was said before it.
    told = asked + str(plan.settings) + (charter if plan.is_look else briefing.text_of(plan))
    calls = []
    if choice:
        calls.append(
            planned_call(BRIEFING, plan.orchestrator, asked + choice.index.text + " " * CONTEXT_CHARS)
        )
        # What it chooses may fill all the room that there is for decisions.
        told += " " * FULL.decisions
    if plan.is_look and config.documents and not plan.orchestrator.brief:
        calls.append(planned_call("outdated", plan.orchestrator, asked, _LOOK_CHARS))
    said_chars = 0
    for step, seat in _steps(plan):
        more_chars = _LOOK_CHARS if step == "look" else min(said_chars, DISCUSSION_CHARS)
        if step != "framing":
            said_chars += _TURN_CHARS
        if plan.synthesis_only and step != "synthesis":
            continue
        rounds = protocols.tool_steps(step, plan) if plan.sources or plan.research else 0
        calls.append(planned_call(step, seat, told, more_chars, rounds))
    return summed(plan.question, plan.thread, plan.protocol, calls, allowed_usd)


def summed(
    question: str, thread: str | None, protocol: str, calls: Sequence[PlannedCall], allowed_usd: float
) -> Estimate:
    total = round(sum(call.max_usd for call in calls), 4)
    outlook: Outlook = "may-finish"
    if total <= allowed_usd:
        outlook = "finishes"
    elif calls[0].needs_usd > allowed_usd:
        outlook = "cannot-start"
    elif any(call.needs_usd > allowed_usd for call in calls):
        outlook = "cannot-finish"
    return Estimate(question, thread, protocol, tuple(calls), total, allowed_usd, outlook)


def discussion_chars(plan: Plan) -> int:
    """About how much is said in the whole of a deliberation."""
    return _TURN_CHARS * len([step for step, _ in _steps(plan) if step != "framing"])


def _steps(plan: Plan) -> list[tuple[str, Seat]]:
    if plan.is_look:
        steps = [("look", plan.orchestrator), ("vetting", plan.orchestrator)]
    else:
        steps = protocols.named(plan.protocol).steps(plan)
    return [*steps, *challenge.steps(plan, steps)]
