"""Blind ranking: each voter ranks the others' answers in an order of its own, and the program counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from kess.config import Seat
from kess.deliberation import blind, forms
from kess.deliberation.table import Shape, Table
from kess.record.minutes import Finding, Turn
from kess.text import listing


@dataclass(frozen=True)
class Ballot:
    """`ranking` has the answers best first. It is empty where the ballot is void, and `void` says why."""

    turn: Turn
    ranking: tuple[Turn, ...] = ()
    void: str = ""


async def vote(table: Table, voters: Sequence[Seat], answers: Sequence[Turn]) -> list[Ballot]:
    """A voter with fewer than two answers of others to compare is not asked."""
    papers = {}
    for voter in voters:
        others = [answer for answer in answers if voter.id not in (answer.seat.id, answer.seat.agent)]
        papers[voter] = table.shuffled(others, voter.id)
    return await table.together(
        _ballot(table, voter, paper) for voter, paper in papers.items() if len(paper) > 1
    )


def tally(ballots: Sequence[Ballot]) -> dict[str, Fraction]:
    """By turn, best first: the share of the others that it beat, over the ballots that ranked it.

    A sum would punish an answer because its rival's ballot was void.
    """
    shares: dict[str, list[Fraction]] = {}
    for ballot in ballots:
        for beaten, turn in enumerate(reversed(ballot.ranking)):
            shares.setdefault(turn.id, []).append(Fraction(beaten, len(ballot.ranking) - 1))
    means = {turn: sum(won, Fraction()) / len(won) for turn, won in shares.items()}
    return dict(sorted(means.items(), key=lambda pair: -pair[1]))


def leaders(ballots: Sequence[Ballot], answers: Sequence[Turn]) -> list[Turn]:
    counted = tally(ballots)
    return [turn for turn in answers if counted and counted.get(turn.id) == max(counted.values())]


def finding(ballots: Sequence[Ballot], answers: Sequence[Turn]) -> Finding:
    counted, first = tally(ballots), [turn.seat.name for turn in leaders(ballots, answers)]
    if not ballots:
        lines = ["Nobody had two answers of others to compare."]
    elif not first:
        lines = ["No ballot counts."]
    elif len(first) == 1:
        lines = [f"{first[0]} ranks first."]
    else:
        lines = [f"A tie between {listing(first)}."]
    lines += [
        f"The ballot of {ballot.turn.seat.name} is void: {ballot.void}" for ballot in ballots if ballot.void
    ]

    def place(ballot: Ballot, turn: Turn) -> str:
        if ballot.void:
            return "void"
        return str(ballot.ranking.index(turn) + 1) if turn in ballot.ranking else "own"

    rows = [("Answer", *(f"Place from {ballot.turn.seat.name}" for ballot in ballots), "Comparisons won")]
    for turn in sorted(answers, key=lambda turn: -counted.get(turn.id, -1)):
        won = f"{float(counted[turn.id]):.0%}" if turn.id in counted else "unranked"
        rows.append((turn.seat.name, *(place(ballot, turn) for ballot in ballots), won))
    return Finding("Tally", tuple(lines), tuple(rows) if ballots else ())


async def _ballot(table: Table, voter: Seat, paper: Sequence[Turn]) -> Ballot:
    labels = blind.labels(paper)
    shape = Shape(
        forms.ballot([*labels], False), forms.ballot([*labels], True), lambda data: _faults(data, [*labels])
    )
    turn = await table.ask(voter, "ballot", turn=f"{voter.id}-ballot", sees=paper, blinded=True, shape=shape)
    if turn.data is None:
        return Ballot(turn, void=turn.cause)
    if faults := _faults(turn.data, [*labels]):
        return Ballot(turn, void=faults[0])
    return Ballot(turn, tuple(labels[label] for label in turn.data["ranking"]))


def _faults(data: Mapping[str, Any], labels: Sequence[str]) -> list[str]:
    if sorted(data["ranking"]) != sorted(labels):
        return [f"The ranking must name each of {listing(labels)} exactly once."]
    if any(data["scores"][better] < data["scores"][worse] for better, worse in pairwise(data["ranking"])):
        return ["The ranking contradicts the scores."]
    return []
