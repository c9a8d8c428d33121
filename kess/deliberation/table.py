"""The table at which every protocol runs. Its one verb is `ask`."""

import asyncio
import json
import random
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from kess import schemas
from kess.aliases import same_model
from kess.config import Seat
from kess.deliberation import blind, briefing, drafting, forms
from kess.deliberation.calls import Ask, Caller
from kess.deliberation.discussion import STEP as PERSON
from kess.deliberation.discussion import Discussion, hear
from kess.deliberation.halt import Halt as Halt
from kess.deliberation.inquiry import inquire
from kess.deliberation.prompts import Prompts, material
from kess.deliberation.readable import Reading
from kess.models.call import UNFINISHED, CallError, Message, Request
from kess.models.providers import default_max_tokens, is_program, provider_of
from kess.models.relax import in_words
from kess.record.minutes import BRIEFING, PROVIDER_FAULTS, Plan, Turn
from kess.record.receipts import Call
from kess.record.speech import json_objects

# How many rounds of tool calls an agent gets for one turn, unless its protocol says otherwise.
TOOL_STEPS = 8
# At its two highest efforts, a hosted model may think for longer than the usual limit on a reply.
TOKENS_AT_TOP_EFFORT = 64_000
# However many rounds there are, a prompt holds this much of them at most.
DISCUSSION_CHARS, BRIEF_DISCUSSION_CHARS = 60_000, 3000
# A turn named `<seat>-<round>` is speech, and its points can be cited.
_SPEECH = re.compile(r".+-\d+")
# These prompts do not weigh the question.
_UNBRIEFED = ("roll-call", "stance", BRIEFING)

T = TypeVar("T")


def require_reached(turns: Iterable[Turn], to_do: str) -> None:
    for turn in turns:
        if turn.fault in PROVIDER_FAULTS:
            raise Halt(f"{turn.seat.name} could not {to_do}. {turn.cause}", turn.fault, down=[turn.seat])


@dataclass(frozen=True)
class Shape:
    """What a structured reply must be.

    It is unusable unless it fits `schema`. The server gets `guide`, which may be stricter. Faults that
    `check` finds earn the one repair, and are then the protocol's to deal with.
    """

    schema: Mapping[str, Any]
    guide: Mapping[str, Any]
    check: Callable[[Mapping[str, Any]], list[str]] = lambda data: []


@dataclass(frozen=True)
class Seen:
    """An earlier turn, as a template gets it."""

    label: str
    text: str
    round: int


async def together(asks: Iterable[Awaitable[T]]) -> list[T]:
    """Every one comes to its end before the first fault is raised."""
    results = []
    for result in await asyncio.gather(*asks, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def max_tokens(seat: Seat) -> int:
    if seat.max_tokens:
        return seat.max_tokens
    is_hosted = provider_of(seat.model).needs_key or is_program(seat.provider)
    if seat.effort in ("xhigh", "max") and is_hosted:
        return TOKENS_AT_TOP_EFFORT
    return default_max_tokens(seat.model)


class Table:
    """Where only the synthesis is to be made anew, `kept` has the tries of every other turn."""

    plan: Plan

    def __init__(
        self,
        plan: Plan,
        charter: str,
        caller: Caller,
        prompts: Prompts,
        kept: Mapping[str, Sequence[Call]] | None = None,
    ) -> None:
        self.discussion: Discussion | None = None
        # The turns of the challenge, which no protocol knows of.
        self.aides: list[Turn] = []
        self._kept = kept or {}
        self.plan = plan
        self.charter = charter
        self._caller = caller
        self._prompts = prompts
        # The answers as the judge read them, whose labels the turns after the synthesis go on using.
        self._judged: Sequence[Turn] = ()

    async def ask(
        self,
        seat: Seat,
        prompt: str,
        /,
        *,
        turn: str,
        sees: Sequence[Turn] = (),
        blinded: bool = False,
        shape: Shape | None = None,
        tool_steps: int = 0,
        **values: Any,
    ) -> Turn:
        """Put the named prompt to a seat. A seat that fails gives a turn that says why; only a cap raises."""
        if self.plan.synthesis_only and turn != "synthesis":
            return self._as_kept(seat, turn, shape)
        is_speech = bool(_SPEECH.fullmatch(turn))
        if turn == "synthesis":
            self._judged = sees
        reading = None
        if self._caller.is_watched:
            reading = Reading(prompt, shape is not None, sees if blinded else self._judged)
        ask = Ask(seat, turn, prompt, tuple(earlier.id for earlier in sees), is_speech, tool_steps, reading)
        room = BRIEF_DISCUSSION_CHARS if seat.brief else DISCUSSION_CHARS
        seen, cut = _fitted(self._seen(sees, blinded), room)
        values |= {
            "question": self.plan.question,
            "notes": self._notes(),
            "seen": seen,
            "brief": seat.brief,
        }
        values.setdefault("polar", forms.is_polar(self.plan.question))
        system, user = self._prompts.render(prompt, values, brief=seat.brief)
        # It is a prompt of its own, so that a record which overrides the synthesis can still have a draft.
        if prompt == "synthesis" and (revised := self.plan.revised):
            values |= {"path": revised.path, "is_new": not revised.total}
            user += "\n\n" + "\n\n".join(filter(None, self._prompts.render(drafting.PROMPT, values)))
        # It comes first, where every seat's prompt is the same, so that a cache can serve it.
        told = "" if prompt in _UNBRIEFED else briefing.text_of(self.plan)
        if told:
            user = f"{told}\n\n{user}"
        if seat.persona:
            user += f"\n\nThis is your standing character. Keep to it:\n{material(seat.persona, 'persona')}"
        request = Request(
            system, (Message("user", user),), max_tokens(seat), shape.guide if shape else None, seat.effort
        )
        result = await (self._structured(ask, request, shape) if shape else self._plain(ask, request))
        state = f"absent: {result.cause}" if result.outcome == "failed" else result.outcome
        self._caller.report(ask, state, reading.whole(result) if reading else "")
        if cut:
            remark = (
                f"To keep its prompt within bounds, it saw only the first {cut:,} characters of longer turns."
            )
            return replace(result, remarks=(*result.remarks, remark))
        return result

    async def together(self, asks: Iterable[Awaitable[T]]) -> list[T]:
        """Run in parallel. When one is halted the others still finish, since they are being paid for."""
        return await together(asks)

    async def announce(self, turns: Sequence[Turn]) -> None:
        """Show these turns to the people who follow, if any do. Call it for a round once all of it is in."""
        if self.discussion:
            await self.discussion.announce(turns)

    async def people(self, number: int) -> list[Turn]:
        """The turns that people take after this round."""
        journal = self._caller.journal
        copied = {call.turn for past in journal.earlier for call in past.calls}
        for turn, tries in self._kept.items():
            if tries[-1].step == PERSON and turn.endswith(f"-{number}") and turn not in copied:
                journal.keep(tries[-1], self.plan.replays or "")
        return await hear(self.discussion, journal, number)

    def shuffled(self, turns: Iterable[Turn], purpose: str = "speakers") -> list[Turn]:
        """An order that the plan's seed fixes, so that a resumed attempt sends the same request.

        Speakers who cite each other by label must be read by the judge under those labels: hence one default.
        """
        listed = list(turns)
        place = {
            turn.seat.id: random.Random(f"{self.plan.seed}/{purpose}/{turn.seat.id}").random()
            for turn in listed
        }
        someone_spoke_twice = len(place) < len(listed)
        if someone_spoke_twice:
            return sorted(listed, key=lambda turn: (turn.round, place[turn.seat.id]))
        return sorted(listed, key=lambda turn: place[turn.seat.id])

    def halted_before(self, fault: str) -> bool:
        return any(past.result and past.result.fault == fault for past in self._caller.journal.earlier)

    def _as_kept(self, seat: Seat, turn: str, shape: Shape | None) -> Turn:
        journal, tries = self._caller.journal, self._kept.get(turn, ())
        if not tries:
            raise Halt(
                f"The receipts of {self.plan.replays} have no turn {turn}. Replay it whole.", "request"
            )
        copied = {call.turn for past in journal.earlier for call in past.calls if call.kept_from}
        if turn not in copied:
            tries = [journal.keep(call, self.plan.replays or "") for call in tries]
        turns = []
        for call in tries:
            as_it_sat = replace(seat, model=call.requested)
            if call.reply is None:
                turns.append(Turn(turn, as_it_sat, "failed", cause=call.error or "", fault="request"))
            else:
                turns.append(turn_of(as_it_sat, call, as_json=shape is not None))
        if shape is None:
            return turns[-1]
        turns = [_validated(kept, shape)[0] if kept.spoke else kept for kept in turns]
        usable = [kept for kept in turns if kept.data]
        return usable[-1] if usable else turns[-1]

    def _notes(self) -> str:
        parts = [self.plan.notes]
        for answer in self.plan.answers:
            if answer.asked:
                parts.append(f"A person was asked: {answer.asked}\nThey said: {answer.text}")
            else:
                parts.append(f"A person said: {answer.text}")
        return "\n\n".join(filter(None, parts))

    def _seen(self, turns: Sequence[Turn], blinded: bool) -> list[Seen]:
        if not blinded:
            return [Seen(turn.seat.name, turn.text, turn.round) for turn in turns]
        blinder, labels = blind.Blinder(self.plan, turns), blind.by_seat(turns)
        shown = {point: alias for alias, point in blind.aliases(turns).items()}
        return [Seen(labels[turn.seat.id], blinder.numbered(turn, shown), turn.round) for turn in turns]

    async def _plain(self, ask: Ask, request: Request, *, as_json: bool = False) -> Turn:
        try:
            call, remarks = await inquire(self._caller, ask, request)
            turn = turn_of(ask.seat, call, as_json=as_json)
            return replace(turn, remarks=(*turn.remarks, *remarks))
        except CallError as error:
            return Turn(ask.turn, ask.seat, "failed", cause=str(error), fault=error.fault)

    async def _structured(self, ask: Ask, request: Request, shape: Shape) -> Turn:
        spelt = in_words(shape.guide)
        bare = replace(
            request, schema=None, messages=(Message("user", f"{request.messages[0].content}\n\n{spelt}"),)
        )
        # A server that refuses the schema is given it in words. If an earlier attempt came to that, start there.
        first = None if self._caller.stored(ask, bare) else await self._plain(ask, request, as_json=True)
        if first is None or first.fault == "schema":
            request = bare
            first = await self._plain(ask, request, as_json=True)
        if not first.spoke:
            return first
        first, faults = _validated(first, shape)
        if not faults:
            return first
        _, complaint = self._prompts.render(
            "repair", {"faults": faults[:8], "schema": json.dumps(shape.schema), "fits": bool(first.data)}
        )
        messages = (*request.messages, Message("assistant", first.text), Message("user", complaint))
        second = await self._plain(
            replace(ask, step="repair"), replace(request, messages=messages), as_json=True
        )
        if second.spoke:
            second, _ = _validated(second, shape)
        return second if second.data or not first.data else first


def _fitted(seen: list[Seen], room: int) -> tuple[list[Seen], int]:
    """A discussion within `room`, and the length at which turns were cut for that.

    One round is never cut. Nor is what belongs to no round, such as a synthesis that a seat is asked to vouch for.
    """
    speech = [turn for turn in seen if turn.round]
    lengths = sorted(len(turn.text) for turn in speech)
    if sum(lengths) <= room or len({turn.round for turn in speech}) < 2:
        return seen, 0
    # Short turns stay whole, and the long ones share what is left.
    share = max((room - sum(lengths[:count])) // (len(lengths) - count) for count in range(len(lengths)))
    fitted = []
    for turn in seen:
        is_too_long = turn.round and len(turn.text) > share
        fitted.append(replace(turn, text=f"{turn.text[:share]} [cut]") if is_too_long else turn)
    return fitted, share


def turn_of(seat: Seat, call: Call, *, as_json: bool = False) -> Turn:
    text = call.json_text if as_json else call.words
    substituted = call.served is not None and not same_model(seat.model, call.served)
    turn = Turn(call.turn, seat, "answered", text, call.points, call.served, substituted)
    if call.remark:
        turn = replace(turn, remarks=(call.remark,))
    if call.stop == "refusal":
        return replace(turn, outcome="refused", cause=f"The model refused. {call.remark}".strip())
    if call.stop in UNFINISHED:
        return replace(turn, outcome="failed", cause="It asked for a tool where there was none.")
    if text:
        return replace(turn, outcome="truncated") if call.stop == "length" else turn
    if call.stop == "length":
        cause = f"The token limit of {max_tokens(seat)} was spent on reasoning. Raise this seat's max_tokens."
        return replace(turn, outcome="failed", cause=cause)
    return replace(turn, outcome="failed", cause="The reply was empty.")


def _validated(turn: Turn, shape: Shape) -> tuple[Turn, list[str]]:
    faults = ["It holds no whole JSON object."]
    for written in json_objects(turn.text):
        data = schemas.in_listed_case(written, shape.schema)
        faults = schemas.faults(data, shape.schema)
        if not faults:
            return replace(turn, data=data), shape.check(data)
    if turn.outcome == "truncated":
        faults = ["It was cut off at the token limit, so it must be much shorter."]
    return replace(turn, cause=f"The reply did not fit the schema: {faults[0]}"), faults
