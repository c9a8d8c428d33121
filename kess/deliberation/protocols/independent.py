"""Each agent answers under its own framing, with no sight of the others. Then the synthesis."""

from kess.config import Seat
from kess.deliberation.framing import frame
from kess.deliberation.protocols.traits import Traits
from kess.deliberation.synthesis import synthesise
from kess.deliberation.table import TOOL_STEPS, Table
from kess.record.minutes import Framing, Minutes, Plan, Turn

TRAITS = Traits(has_framings=True, tool_steps=lambda plan: {"answer": TOOL_STEPS})


async def run(table: Table) -> Minutes:
    answers, framings = await answer(table)
    judge, synthesis = await synthesise(table, answers)
    return Minutes(tuple(answers), judge, synthesis, framings)


async def answer(table: Table) -> tuple[list[Turn], dict[str, Framing]]:
    framings = await frame(table)
    answers = await table.together(
        table.ask(
            agent,
            "answer",
            turn=f"{agent.id}-1",
            sees=[framing.turn] if framing.turn and not framing.replaced else [],
            tool_steps=TOOL_STEPS,
            lens=framing.text,
        )
        for agent, framing in zip(table.plan.agents, framings, strict=True)
    )
    return answers, {turn.id: framing for turn, framing in zip(answers, framings, strict=True)}


def steps(plan: Plan) -> list[tuple[str, Seat]]:
    framings = [("framing", plan.orchestrator) for agent in plan.agents if agent.id not in plan.framings]
    return [*framings, *(("answer", agent) for agent in plan.agents), ("synthesis", plan.orchestrator)]
