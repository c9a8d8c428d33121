"""Asking the questions: each agent alone, each protocol, and then the best agent again at the same tokens."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from kess.aliases import same_model
from kess.config import Seat
from kess.deliberation import forms, protocols
from kess.deliberation.table import Halt, together
from kess.record.minutes import PROVIDER_FAULTS, Plan
from kess.record.receipts import Call
from kess.record.speech import spoken
from kess.scrutiny.evaluation import grading, marks
from kess.scrutiny.evaluation.marks import Arm, Mark
from kess.scrutiny.evaluation.rows import Row
from kess.scrutiny.study import Study

MAX_SAMPLES = 100
# Where a server reports no usage.
_CHARS_PER_TOKEN = 4
_INSTRUCTIONS = {
    "yes/no": "Begin your answer with Yes or No.",
    "number": 'Begin with "The answer is" and the number.',
    "choice": 'Begin with "The answer is" and the words of one choice.',
    "text": 'Begin with "The answer is" and the answer in as few words as you can.',
}

T = TypeVar("T")
# The stage, how many questions have been through it, and how many there are.
Listener = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Contest:
    rows: Sequence[Row]
    protocols: Sequence[str]
    resampling: bool = True
    batch: bool = False
    listener: Listener = lambda stage, done, total: None


def put(row: Row) -> str:
    """The question as every arm gets it. It keeps its opening, by which a small judge knows a yes-or-no one."""
    question = row.question
    if forms.is_polar(question) and "?" not in question:
        question = f"{question.rstrip('.')}?"
    choices = [f"- {each}" for each in row.key.choices]
    return "\n".join([question, *choices, _INSTRUCTIONS[row.key.kind]])


def plan_of(study: Study, row: Row, protocol: str) -> Plan:
    seed, settings = int(_digest(put(row), row.repeat)[:7], 16), study.config.protocols.get(protocol, {})
    return replace(
        study.plan, question=put(row), protocol=protocol, seed=seed, settings=settings, right_of_reply=False
    )


async def run(study: Study, contest: Contest) -> list[Arm]:
    rows, seats = contest.rows, study.plan.agents

    async def once(row: Row) -> list[Mark]:
        alone = (_alone(study, row, seat, 1) for seat in seats)
        return await together([*alone, *(_deliberated(study, row, name) for name in contest.protocols)])

    columns = list(zip(*await _through(study, contest, "Asking", once), strict=True))
    agents = [
        Arm(marks.agent_name(seat.name, contest.protocols), "agent", column, seat.model)
        for seat, column in zip(seats, columns, strict=False)
    ]
    tried = [
        Arm(name, "protocol", each)
        for name, each in zip(contest.protocols, columns[len(seats) :], strict=True)
    ]
    arms = [*agents, marks.majority(agents, rows), *tried]
    if not contest.resampling:
        return arms
    best = agents.index(marks.best(agents, rows))
    places = {row.id: place for place, row in enumerate(rows)}

    async def again(row: Row) -> list[Mark]:
        budgets = [arm.marks[places[row.id]].tokens for arm in tried]
        samples = [agents[best].marks[places[row.id]]]
        while wave := _affordable(samples, max(budgets)):
            numbers = range(len(samples) + 1, len(samples) + wave + 1)
            samples += await together([_alone(study, row, seats[best], number) for number in numbers])
        return [marks.vote(_within(samples, budget), row) for budget in budgets]

    voted = zip(*await _through(study, contest, f"Resampling {seats[best].name}", again), strict=True)
    return arms + [
        Arm(f"resampled for {arm.name}", "resampled", column, arm.name)
        for arm, column in zip(tried, voted, strict=True)
    ]


async def _alone(study: Study, row: Row, seat: Seat, number: int) -> Mark:
    trial = f"{_digest(put(row), row.repeat, _sat(seat))}-alone-{number}"
    table = study.table(trial, plan_of(study, row, "eval"), strict=True)
    turn = await table.ask(seat, "eval", turn=f"{seat.id}-alone")
    return _charged(
        marks.graded(turn.text, row) if turn.spoke else Mark(None, turn.cause), _used(study, trial)
    )


async def _deliberated(study: Study, row: Row, protocol: str) -> Mark:
    plan = plan_of(study, row, protocol)
    seats = [(_sat(seat), seat.lens) for seat in plan.seats]
    trial = f"{_digest(plan.question, row.repeat, seats, plan.settings)}-{protocol}"
    try:
        minutes = await protocols.named(protocol).run(study.table(trial, plan, strict=True))
        synthesis = minutes.synthesis
        mark = marks.graded(synthesis.position.text, row) if synthesis else Mark(None, "It took no position.")
        mark = replace(mark, short=not all(turn.spoke for turn in minutes.turns))
    except Halt as halt:
        if halt.fault in ("budget", *PROVIDER_FAULTS):
            raise
        mark = Mark(None, str(halt))
    calls = _used(study, trial)
    last = {call.seat: spoken(call.reply or "") for call in calls if call.points}
    own = tuple(grading.answer_in(last[seat], row.key) for seat in sorted(last))
    return _charged(replace(mark, own=own), calls)


def _used(study: Study, trial: str) -> list[Call]:
    """The last reply to each turn. An earlier one was to a prompt that has since been changed."""
    return list(
        {(call.turn, call.step): call for call in study.calls(trial) if call.reply is not None}.values()
    )


def _charged(mark: Mark, calls: Sequence[Call]) -> Mark:
    def tokens(call: Call) -> int:
        sent = [call.request["system"], *(each["content"] for each in call.request["messages"])]
        return sum((call.usage or {}).values()) or len("".join([*sent, call.reply or ""])) // _CHARS_PER_TOKEN

    served = ((call.requested, call.served) for call in calls if call.served)
    return replace(
        mark,
        tokens=sum(map(tokens, calls)),
        cost_usd=sum(call.cost_usd for call in calls),
        substituted=frozenset(pair for pair in served if not same_model(*pair)),
    )


def _affordable(samples: Sequence[Mark], budget: int) -> int:
    """How many more to ask for at once: none if a usual one would end further from the budget than now."""
    sizes = [each.tokens for each in samples]
    left = budget - sum(sizes)
    if not sizes[-1] or left < sum(sizes) / len(sizes) / 2:
        return 0
    # A wave leaves some room, since what it takes past the budget is paid for and not counted.
    return min(max(1, int(0.75 * left / max(sizes))), MAX_SAMPLES - len(samples))


def _within(samples: Sequence[Mark], budget: int) -> Sequence[Mark]:
    return next(
        (samples[:n] for n in range(1, len(samples)) if not _affordable(samples[:n], budget)), samples
    )


async def _through(study: Study, contest: Contest, stage: str, ask: Callable[[Row], Awaitable[T]]) -> list[T]:
    """Several questions at a time. After a halt or a fault, those under way finish and no other starts."""
    rows, found = contest.rows, dict[int, T]()
    waiting = list(enumerate(rows))[::-1]

    async def worker() -> None:
        while waiting:
            place, row = waiting.pop()
            try:
                found[place] = await ask(row)
            except Exception:
                waiting.clear()
                raise
            contest.listener(stage, len(found), len(rows))

    contest.listener(stage, 0, len(rows))
    width = len(rows) if contest.batch else 1 if study.plan.local else study.config.calls_per_provider
    await together([worker() for _ in range(width)])
    return [found[place] for place in range(len(rows))]


def _sat(seat: Seat) -> tuple[object, ...]:
    return seat.id, seat.model, seat.max_tokens, seat.effort, seat.brief


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]
