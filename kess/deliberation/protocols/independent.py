"""Each agent answers under its own framing, with no sight of the others. Then the synthesis."""

from kess.config import Seat
from kess.deliberation.framing import frame
from kess.deliberation.synthesis import synthesise
from kess.deliberation.table import TOOL_STEPS, Table
from kess.record.minutes import Minutes, Plan


async def run(table: Table) -> Minutes:
    framings = await frame(table)
    answers = await table.together(
        table.ask(
            agent,
            "answer",
            turn=f"{agent.id}-1",
            sees=[] if framing.replaced else [framing.turn],
            tool_steps=TOOL_STEPS,
            lens=agent.lens,
        )
        for agent, framing in zip(table.plan.agents, framings, strict=True)
    )
    judge, synthesis = await synthesise(table, answers)
    framed = {answer.id: framing for answer, framing in zip(answers, framings, strict=True)}
    return Minutes(tuple(answers), judge, synthesis, framed)


def steps(plan: Plan) -> list[tuple[str, Seat]]:
    framings = [("framing", plan.orchestrator) for _ in plan.agents]
    return [*framings, *(("answer", agent) for agent in plan.agents), ("synthesis", plan.orchestrator)]
