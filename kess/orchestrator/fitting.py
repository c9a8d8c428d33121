"""Whether every seat can read a plan's attachments and the document to revise, beside its prompt and reply."""

from dataclasses import replace
from typing import Any

from kess.config import FILE, Seat
from kess.deliberation import briefing
from kess.deliberation.inquiry import SMALL, USUAL
from kess.deliberation.table import BRIEF_DISCUSSION_CHARS, DISCUSSION_CHARS, max_tokens
from kess.models import local, prices
from kess.orchestrator import plans
from kess.orchestrator.calling.run import Run
from kess.record.agenda import thread_error
from kess.record.minutes import Plan
from kess.text import listing

# About right for code and for Chinese, and on the safe side for English.
BYTES_PER_TOKEN = 3
# For a model of which nothing is known, and for such a one that is marked as small.
ASSUMED, ASSUMED_IF_SMALL = 128_000, 8192
# Of the models that have a price in `prices.PACKAGED`.
_PACKAGED_WINDOW = 1_000_000
# For kess's own instructions, and for the decisions of a briefing that is still to be gathered.
_RESERVED_BYTES, _RESERVED_BYTES_IF_SMALL = 20_000, 3000


def require_room(run: Run, plan: Plan) -> None:
    """Raise KessError for the seat that has the least room, if that is too little."""
    texts = [(attachment.name, attachment.text) for attachment in plan.attachments]
    if plan.revised:
        texts.append((plan.revises, briefing.document(plan.revised)))
    if not texts:
        return
    size = sum(len(text.encode()) for _, text in texts)
    windows = {seat: window_of(run, seat) for seat in plan.seats}
    rooms = {seat: _room(plan, seat, window) for seat, window in windows.items()}
    seat = min(rooms, key=rooms.__getitem__)
    if size <= rooms[seat]:
        return
    names = listing(name for name, _ in texts)
    setting = "KESS_LOCAL_WINDOW" if seat.provider == "local" else f"its `window` in {FILE}"
    fault = (
        f"{names} {'is' if len(texts) == 1 else 'are'} too long for {seat.name} "
        f"({seat.model}): {size:,} bytes, and the limit is {rooms[seat]:,}. That is what a window of "
        f"{windows[seat]:,} tokens leaves beside the rest of the prompt and the reply. Nothing is cut, so "
        f"attach less, seat another model, or if this one holds more, set {setting}."
    )
    raise thread_error(plan.thread, fault)


def _room(plan: Plan, seat: Seat, window: int) -> int:
    """How many bytes of attachments fit into this seat's longest prompt."""
    followed = (plan.followed_up,) if plan.followed_up else ()
    others = tuple(kept for kept in plan.documents if kept != plan.revised)
    told = [
        briefing.text_of(replace(plan, attachments=(), recalled=followed, documents=others)),
        plan.question,
        plan.notes,
        seat.persona,
    ]
    told += [answer.asked + answer.text for answer in plan.answers]
    rest = len("".join(told).encode(errors="replace"))
    rest += _RESERVED_BYTES_IF_SMALL if seat.brief else _RESERVED_BYTES
    rest += min(plans.discussion_chars(plan), BRIEF_DISCUSSION_CHARS if seat.brief else DISCUSSION_CHARS)
    if (plan.sources or plan.research) and seat != plan.orchestrator:
        rest += (SMALL if seat.brief else USUAL).turn_bytes
    return max(0, (window - max_tokens(seat)) * BYTES_PER_TOKEN - rest)


def window_of(run: Run, seat: Seat) -> int:
    if seat.provider == "local":
        return min(local.window(), seat.window or local.window())
    return seat.window or _known_window(run, seat) or (ASSUMED_IF_SMALL if seat.brief else ASSUMED)


def _known_window(run: Run, seat: Seat) -> int | None:
    model_name = prices.listed_name(seat.model)
    if model_name in prices.PACKAGED:
        return _PACKAGED_WINDOW
    if seat.provider == "ollama":
        model: Any = run.connections.reach([seat])[seat.model].model
        trained: int | None = model.trained_window()
        return trained
    listed = prices.listing_of(*model_name.split("/", 1))
    return listed.context_window if listed else None
