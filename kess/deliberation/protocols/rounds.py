"""An independent first round, then rounds in which all read all, until they converge or the limit is reached."""

from collections.abc import Sequence

from kess.config import Seat
from kess.deliberation import blind, forms
from kess.deliberation.protocols.traits import Traits
from kess.deliberation.synthesis import leave_to_person, quorum, synthesise
from kess.deliberation.table import TOOL_STEPS, Shape, Table, require_reached
from kess.record.minutes import Finding, Minutes, Plan, Turn
from kess.text import listing, one_line

_HEADING = "Rounds"

TRAITS = Traits(
    settings={"limit": 3},
    hears_people=True,
    changes_heading=_HEADING,
    tool_steps=lambda plan: {"round": TOOL_STEPS},
)


async def run(table: Table) -> Minutes:
    plan, checks, lines = table.plan, [], []
    turns = await _round(table, 1, plan.agents, [])
    # A seat that missed the first round has no independent view to bring to the others.
    present = [turn.seat for turn in quorum(turns)]
    for number in range(2, TRAITS.setting(plan, "limit") + 1):
        await table.announce(turns)
        turns += await table.people(number - 1)
        latest = await _round(table, number, present, _heard(table, turns))
        turns += latest
        quorum(latest)
        check = await _check(table, number, _heard(table, turns))
        checks.append(check)
        state = check.data["state"] if check.data else forms.OPEN
        lines.append(f"Round {number}: {_changes(check, _heard(table, turns), latest)}")
        if state != forms.OPEN:
            break
    stop = "the round limit was reached" if state == forms.OPEN else state
    lines += [
        f"It stopped after round {number}: {stop}.",
        f"These are {plan.orchestrator.name}'s readings, model-labelled.",
    ]
    # A small judge has room for each speaker's last word only.
    last = {turn.seat.id: turn for turn in turns if turn.spoke}
    judge, synthesis = await synthesise(table, [*last.values()] if plan.orchestrator.brief else turns)
    if synthesis and state == forms.OPEN and (synthesis.dissent or synthesis.tensions or judge.seat.brief):
        synthesis = leave_to_person(
            synthesis, f"The agents still diverge after {number} rounds. Which way should it go?"
        )
    changes = Finding(_HEADING, tuple(lines))
    return Minutes(tuple(turns), judge, synthesis, findings=(changes,), aides=tuple(checks))


def steps(plan: Plan) -> list[tuple[str, Seat]]:
    one_round = [("round", agent) for agent in plan.agents]
    later = [*one_round, ("convergence", plan.orchestrator)] * (TRAITS.setting(plan, "limit") - 1)
    return [*one_round, *later, ("synthesis", plan.orchestrator)]


def _heard(table: Table, turns: Sequence[Turn]) -> list[Turn]:
    """One shuffle for the whole discussion, so that a speaker keeps its label from round to round."""
    return table.shuffled(turn for turn in turns if turn.spoke)


async def _round(table: Table, number: int, seats: Sequence[Seat], heard: Sequence[Turn]) -> list[Turn]:
    labels = blind.by_seat(heard)
    return await table.together(
        table.ask(
            seat,
            "round",
            turn=f"{seat.id}-{number}",
            sees=heard,
            blinded=True,
            tool_steps=TOOL_STEPS,
            lens=seat.lens,
            you=labels.get(seat.id),
        )
        for seat in seats
    )


async def _check(table: Table, number: int, heard: Sequence[Turn]) -> Turn:
    form = forms.convergence([*blind.labels(heard)])
    shape = Shape(form, form)
    turn = await table.ask(
        table.plan.orchestrator,
        "convergence",
        turn=f"after-{number}-check",
        sees=heard,
        blinded=True,
        shape=shape,
        number=number,
    )
    require_reached([turn], "judge the round")
    return turn


def _changes(check: Turn, heard: Sequence[Turn], latest: Sequence[Turn]) -> str:
    if check.data is None:
        return "it could not be judged, and counts as open."
    spoke = {turn.seat.id for turn in latest if turn.spoke}
    seats = (
        turn.seat
        for label, turn in blind.labels(heard).items()
        if check.data["positions"][label] == "changed"
    )
    changed = listing(seat.name for seat in seats if seat.id in spoke) or "nobody"
    return f"{changed} changed position. {blind.reveal(one_line(check.data['reason'], 600), heard)}"
