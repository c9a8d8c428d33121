"""Labelling what a text says, by a model that is told neither who wrote it nor under which framing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kess.config import Seat
from kess.deliberation import blind, forms, likeness
from kess.deliberation.table import Shape, Table, require_reached
from kess.record.minutes import Point, Turn

# As many as a small judge reads at once in a synthesis.
PER_CALL = 3
AGREES, NEITHER = "agrees", "neither"
# The share of a copied sentence's words that must be in the text that it is said to come from.
COPIED = 0.6


def as_turn(position: str, judge: Seat, turn: str = "synthesis") -> Turn:
    """A position as a turn of the judge's, so that it can be shown and labelled like an answer."""
    return Turn(turn, judge, "answered", position, (Point(f"{turn}-1", position),))


async def label(table: Table, purpose: str, turns: Sequence[Turn], position: str) -> dict[str, str]:
    """By turn id, the stance of each that got a label: yes or no, or else whether it agrees with `position`."""
    order = table.shuffled((turn for turn in turns if turn.spoke), f"stances/{purpose}")
    groups = [order[start : start + PER_CALL] for start in range(0, len(order), PER_CALL)]
    labelled = await table.together(
        _label(table, f"{purpose}-{number}-stances", group, position)
        for number, group in enumerate(groups, 1)
    )
    stances: dict[str, str] = {}
    for labels in labelled:
        stances |= labels
    return stances


async def _label(table: Table, name: str, turns: Sequence[Turn], position: str) -> dict[str, str]:
    judge, polar = table.plan.orchestrator, forms.is_polar(table.plan.question)
    blinder = blind.Blinder(table.plan, turns)

    def hidden(turn: Turn, shown_as: str) -> Turn:
        return replace(turn, seat=replace(turn.seat, name=shown_as), text=blinder.hide(turn.text))

    texts = [hidden(turn, f"Answer {number}") for number, turn in enumerate(turns, 1)]
    if polar:
        seen = texts
        # A small model gets the two choices that it has in a synthesis.
        choices = ["yes", "no"] if judge.brief else ["yes", "no", NEITHER]
    else:
        seen = [hidden(as_turn(position, judge, "position"), "Position"), *texts]
        choices = [AGREES, "disagrees", NEITHER]

    def faults(data: Mapping[str, Any]) -> list[str]:
        wrong = [shown.seat.name for shown in texts if not _supported(data[shown.seat.name], shown.text)]
        return [f'The "sentence" of {name} is not in that answer. Copy it word for word.' for name in wrong]

    turn = await table.ask(
        judge,
        "stance",
        turn=name,
        sees=seen,
        shape=Shape(forms.stances(texts, choices, False), forms.stances(texts, choices, True), faults),
        polar=polar,
    )
    require_reached([turn], "label the stances")
    if not turn.data:
        return {}
    labels = {}
    for shown in texts:
        said = turn.data[shown.seat.name]
        if _supported(said, shown.text):
            labels[shown.id] = said["means"]
    return labels


def _supported(said: Mapping[str, str], text: str) -> bool:
    """Whether the sentence that a label rests on is in the text. If not, the label may be another answer's."""
    copied = likeness.words(said["sentence"])
    in_text = set(likeness.words(text))
    found = sum(word in in_text for word in copied)
    return said["means"] == NEITHER or found >= max(1, COPIED * len(copied))
