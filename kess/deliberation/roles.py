"""Dealing a protocol's roles over whatever roster there is."""

from collections.abc import Sequence
from dataclasses import replace

from kess.config import Seat


def deal(agents: Sequence[Seat], roles: Sequence[tuple[str, str]], start: int = 0) -> list[Seat]:
    """A seat for each role, given as id and name. No model gets a second role before every model has one."""
    models = [agent.model for agent in agents]
    # First the agents who are their model's first, then those who are its second, and so on.
    order = sorted(range(len(agents)), key=lambda place: models[:place].count(models[place]))
    dealt = (agents[order[(start + number) % len(order)]] for number in range(len(roles)))
    return [
        replace(agent, id=role, name=f"{name} ({agent.name})", agent=agent.id)
        for (role, name), agent in zip(roles, dealt, strict=True)
    ]
