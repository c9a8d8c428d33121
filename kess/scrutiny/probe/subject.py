"""What is probed: the conversation's plan, who can be seated for it today, and what can be kept of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kess.config import Config, Seat
from kess.deliberation import protocols
from kess.deliberation.table import turn_of
from kess.errors import KessError
from kess.models import providers
from kess.models.prices import price_of
from kess.orchestrator import plans
from kess.orchestrator.briefing.replaying import Original
from kess.record.conversation import as_written
from kess.record.minutes import Plan, Turn
from kess.record.receipts import Call


@dataclass(frozen=True)
class Subject:
    """`answers` and `position` are the conversation's, or None where the probe must make its own to compare with."""

    id: str
    plan: Plan
    answers: Sequence[Turn] | None
    position: str | None
    # By turn, the calls that `answers` came from.
    calls: Mapping[str, Call]
    cautions: tuple[str, ...]


def require_probeable(original: Original) -> None:
    if not original.attempts:
        raise KessError(f"{original.id} has no receipts. Replay it, and probe the replay.")
    plan = original.attempts[-1].plan
    if not protocols.traits_of(plan.protocol).has_framings:
        raise KessError(
            f"{original.id} ran under the {plan.protocol} protocol, which has no framings to rotate. "
            f"Run `kess replay {original.id} --protocol independent`, and probe the replay."
        )
    if plan.revises:
        raise KessError(
            f"{original.id} drafted a document, which a probe cannot compare. Replay it, and probe the replay."
        )
    if len(set(original.framings(plan.agents).values())) < len(plan.agents):
        raise KessError(
            f"The agents of {original.id} did not each have a framing of their own, so there is nothing to "
            "rotate. Give each a different lens in kess.toml, and ask the question again."
        )


def of(original: Original, today: Plan, config: Config) -> Subject:
    """The subject of a probe. It keeps the conversation's answers and position only if they are comparable."""
    old, work = original.attempts[-1].plan, original.work("")
    plans.require_askable(work.question, work.notes, original.id)
    judge = _seated(old.orchestrator, today.orchestrator, today, config)
    agents = [_seated(seat, _successor(seat, today), today, config) for seat in old.agents]
    plan = replace(
        old,
        question=work.question,
        notes=work.notes,
        protocol=protocols.DEFAULT,
        orchestrator=judge,
        agents=tuple(agents),
        framings=original.framings(old.agents),
        sources=(),
        research=False,
        right_of_reply=False,
        synthesis_only=False,
    )
    calls = {call.turn: call for call in _answers(original, old)}
    had_tools = any(call.request.get("tools") for call in calls.values())
    position = as_written(original.document.conversation).position
    cautions = []
    for was, seat in zip((old.orchestrator, *old.agents), (judge, *agents), strict=True):
        if seat.model != was.model:
            cautions.append(
                f"{seat.name} is seated as {seat.model}, and was {was.model} in the conversation."
            )
        elif seat != was:
            cautions.append(f"{seat.name} has other settings than in the conversation.")
    if had_tools:
        cautions.append("The agents had tools, and in a probe they have none.")
    if had_tools or plan.agents != old.agents:
        caution = "So this is no test of the conversation's own answers: it compares only answers of its own."
        return Subject(original.id, plan, None, None, {}, (*cautions, caution))
    if protocols.traits_of(old.protocol).judge_reads_tally:
        cautions.append(f"The {old.protocol}'s judge read a tally, and in a probe there is none.")
    if not position:
        cautions.append("The conversation has no position.")
    if cautions:
        position = None
        cautions.append(
            "So its answers are first judged anew, and later positions are compared with that one."
        )
    answers = [_turn(seat, calls.get(f"{seat.id}-1")) for seat in agents]
    return Subject(original.id, plan, answers, position, calls, tuple(cautions))


def _successor(seat: Seat, today: Plan) -> Seat:
    """The agent that has the same id today, or else the seat itself."""
    for agent in today.agents:
        if agent.id == seat.id:
            return agent
    return seat


def _seated(seat: Seat, successor: Seat, today: Plan, config: Config) -> Seat:
    """The seat with the model that it had. Where that lacks a key, a provider or a price, with its successor's."""
    if today.local:
        return _with_model_of(today.orchestrator, seat)
    if not _usable(seat, config) and _usable(successor, config):
        return _with_model_of(successor, seat)
    return seat


def _with_model_of(other: Seat, seat: Seat) -> Seat:
    return replace(
        seat, model=other.model, max_tokens=other.max_tokens, effort=other.effort, brief=other.brief
    )


def _usable(seat: Seat, config: Config) -> bool:
    try:
        price_of(seat.model, config.prices)
    except KessError:
        return False
    if providers.is_program(seat.provider, config.servers):
        return bool(providers.setting(providers.PROGRAM_VARIABLE))
    known = seat.provider in (*providers.BUILT_IN, *config.servers) or providers.is_installed(seat.provider)
    return known and not providers.missing_key(seat.model)


def _answers(original: Original, plan: Plan) -> Iterator[Call]:
    asked = {(f"{seat.id}-1", seat.model) for seat in plan.agents}
    for attempt in original.attempts:
        for call in attempt.calls:
            if (call.turn, call.requested) in asked and call.reply is not None:
                yield call


def _turn(seat: Seat, call: Call | None) -> Turn:
    turn = turn_of(seat, call) if call else None
    if turn and turn.spoke:
        return turn
    return Turn(f"{seat.id}-1", seat, "failed", cause="It gave no answer in the conversation.")
