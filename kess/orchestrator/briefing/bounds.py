"""How long each part of a briefing may be, in characters. None of it grows with the record."""

from dataclasses import dataclass

from kess.record.minutes import Plan

# The index from which the orchestrator chooses.
INDEX_CHARS = 48_000
# Ends a text that was too long. A small model takes a word in brackets for a tag, and repeats it.
CUT = " […]"


@dataclass(frozen=True)
class Bounds:
    charter: int
    # All decisions together, but for the conversation that is followed up.
    decisions: int
    # One decision's question, and its notes.
    question: int
    # One decision's position, ruling, reason or corrections.
    passage: int
    # Each of those, and the dissent, of the conversation that is followed up.
    followed_up: int
    fact: int
    # All standing documents together, but for the one that is revised.
    documents: int
    revised: int
    # These two count decisions and facts, not characters.
    found: int
    facts: int


FULL = Bounds(
    charter=12_000,
    decisions=12_000,
    question=300,
    passage=1500,
    followed_up=100_000,
    fact=400,
    documents=12_000,
    revised=40_000,
    found=12,
    facts=6,
)
SMALL = Bounds(
    charter=1200,
    decisions=1500,
    question=120,
    passage=200,
    followed_up=400,
    fact=160,
    documents=1000,
    revised=3000,
    found=2,
    facts=2,
)


def bounds_of(plan: Plan) -> Bounds:
    """All seats get the same briefing, so one small model makes it short for all."""
    return SMALL if any(seat.brief for seat in plan.seats) else FULL


def within(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - len(CUT)].rstrip() + CUT
