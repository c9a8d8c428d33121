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
    if len(set(original.framings(plan.agents).values())) < len(plan.agents):
        raise KessError(
            f"The agents of {original.id} did not each have a framing of their own, so there is nothing to "
            "rotate. Give each a different lens in kess.toml, and ask the question again."
        )


def of(original: Original, today: Plan, config: Config) -> Subject:
    old, work = original.attempts[-1].plan, original.work("")
    plans.require_askable(work.question, work.notes, original.id)
    judge, *agents = (
        _seated(seat, today, config, judging=seat is old.orchestrator)
        for seat in (old.orchestrator, *old.agents)
    )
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
    position = original.document.conversation.position
    cautions = [
        f"{new.name} is seated as {new.model}, and was {was.model} in the conversation."
        if new.model != was.model
        else f"{new.name} has other settings than in the conversation."
        for was, new in zip((old.orchestrator, *old.agents), (judge, *agents), strict=True)
        if new != was
    ]
    cautions += ["The agents had tools, and in a probe they have none."] * had_tools
    if had_tools or plan.agents != old.agents:
        caution = "So this is no test of the conversation's own answers: it compares only answers of its own."
        return Subject(original.id, plan, None, None, {}, (*cautions, caution))
    if protocols.traits_of(old.protocol).judge_reads_tally:
        cautions.append(f"The {old.protocol}'s judge read a tally, and in a probe there is none.")
    cautions += ["The conversation has no position."] * (not position)
    if cautions:
        cautions.append(
            "So its answers are first judged anew, and later positions are compared with that one."
        )
    answers = [_turn(seat, calls.get(f"{seat.id}-1")) for seat in agents]
    return Subject(original.id, plan, answers, None if cautions else position, calls, tuple(cautions))


def _seated(seat: Seat, today: Plan, config: Config, *, judging: bool) -> Seat:
    """The model that it had. Where that lacks a key, a provider or a price, the one in its seat today."""
    same = (each for each in today.agents if each.id == seat.id)
    now = today.orchestrator if judging or today.local else next(same, seat)
    if today.local or (not _usable(seat, config) and _usable(now, config)):
        return replace(seat, model=now.model, max_tokens=now.max_tokens, effort=now.effort, brief=now.brief)
    return seat


def _usable(seat: Seat, config: Config) -> bool:
    try:
        price_of(seat.model, config.prices)
    except KessError:
        return False
    known = seat.provider in (*providers.BUILT_IN, *config.servers) or providers.is_installed(seat.provider)
    return known and not providers.missing_key(seat.model)


def _answers(original: Original, plan: Plan) -> Iterator[Call]:
    asked = {(f"{seat.id}-1", seat.model) for seat in plan.agents}
    calls = (call for attempt in original.attempts for call in attempt.calls)
    return (call for call in calls if (call.turn, call.requested) in asked and call.reply is not None)


def _turn(seat: Seat, call: Call | None) -> Turn:
    if call and (turn := turn_of(seat, call)).spoke:
        return turn
    return Turn(f"{seat.id}-1", seat, "failed", cause="It gave no answer in the conversation.")
