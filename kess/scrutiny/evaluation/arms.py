"""Asking the questions: each agent alone, each protocol, and then the best agent again at the same tokens."""

import hashlib
import json
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from kess.aliases import same_model
from kess.config import Seat
from kess.deliberation import forms, protocols
from kess.deliberation.table import Halt, together
from kess.record.minutes import PROVIDER_FAULTS, Plan
from kess.record.receipts import Call
from kess.scrutiny.evaluation import grading, learning, marks
from kess.scrutiny.evaluation.marks import Arm, Mark
from kess.scrutiny.evaluation.rows import Row
from kess.scrutiny.study import Study

MAX_SAMPLES = 100
# For estimating tokens where a server reports no usage.
_CHARS_PER_TOKEN = 4
_INSTRUCTIONS = {
    "yes/no": "Begin your answer with Yes or No.",
    "number": 'Begin with "The answer is" and the number.',
    "choice": 'Begin with "The answer is" and the words of one choice.',
    "text": 'Begin with "The answer is" and the answer in as few words as you can.',
}

# The stage, how many questions have been through it, and how many there are.
Listener = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Contest:
    """What an evaluation asks, and how."""

    rows: Sequence[Row]
    protocols: Sequence[str]
    resampling: bool = True
    batch: bool = False
    listener: Listener = lambda stage, done, total: None


def question_of(row: Row) -> str:
    """The question as every arm gets it. Instructions go last, since its opening shows if it asks for yes or no."""
    question = row.question
    if forms.is_polar(question) and "?" not in question:
        question = f"{question.rstrip('.')}?"
    choices = [f"- {choice}" for choice in row.key.choices]
    return "\n".join([question, *choices, _INSTRUCTIONS[row.key.kind]])


def plan_of(study: Study, row: Row, protocol: str) -> Plan:
    question = question_of(row)
    seed = int(_digest(question, row.repeat)[:7], 16)
    settings = study.config.protocols.get(protocol, {})
    return replace(
        study.plan, question=question, protocol=protocol, seed=seed, settings=settings, right_of_reply=False
    )


async def run(study: Study, contest: Contest) -> list[Arm]:
    """The arms: each agent alone, their majority, each protocol, the best agent resampled, and the learned one."""
    seats = study.plan.agents

    async def ask(row: Row) -> list[Mark]:
        alone = [_alone(study, row, seat, 1) for seat in seats]
        deliberated = [_deliberated(study, row, protocol) for protocol in contest.protocols]
        return await together([*alone, *deliberated])

    by_arm = await _ask_every_row(study, contest, "Asking", ask)
    agents = [
        Arm(marks.agent_name(seat.name, contest.protocols), "agent", column, seat.model)
        for seat, column in zip(seats, by_arm[: len(seats)], strict=True)
    ]
    tried = [
        Arm(protocol, "protocol", column)
        for protocol, column in zip(contest.protocols, by_arm[len(seats) :], strict=True)
    ]
    arms = [*agents, marks.majority(agents, contest.rows), *tried]
    if contest.resampling:
        best = marks.best(agents, contest.rows)
        arms += await _resample(study, contest, seats[agents.index(best)], best, tried)
    return [*arms, learning.learned(arms, contest.rows)]


async def _resample(study: Study, contest: Contest, seat: Seat, best: Arm, tried: Sequence[Arm]) -> list[Arm]:
    """For each protocol, the vote of as many answers of the best agent as take the same tokens."""
    places = {row.id: place for place, row in enumerate(contest.rows)}

    async def ask(row: Row) -> list[Mark]:
        place = places[row.id]
        budgets = [arm.marks[place].tokens for arm in tried]
        samples = [best.marks[place]]
        while more := _affordable(samples, max(budgets)):
            first = len(samples) + 1
            samples += await together(
                [_alone(study, row, seat, number) for number in range(first, first + more)]
            )
        return [marks.vote(_within(samples, budget), row) for budget in budgets]

    by_arm = await _ask_every_row(study, contest, f"Resampling {seat.name}", ask)
    return [
        Arm(f"resampled for {arm.name}", "resampled", column, arm.name)
        for arm, column in zip(tried, by_arm, strict=True)
    ]


async def _alone(study: Study, row: Row, seat: Seat, number: int) -> Mark:
    trial = f"{_digest(question_of(row), row.repeat, _settings(seat))}-alone-{number}"
    table = study.table(trial, plan_of(study, row, "eval"), strict=True)
    turn = await table.ask(seat, "eval", turn=f"{seat.id}-alone")
    mark = marks.graded(turn.text, row) if turn.spoke else Mark(None, turn.cause)
    return _with_costs(mark, _last_replies(study, trial))


async def _deliberated(study: Study, row: Row, protocol: str) -> Mark:
    plan = plan_of(study, row, protocol)
    seats = [(_settings(seat), seat.lens) for seat in plan.seats]
    trial = f"{_digest(plan.question, row.repeat, seats, plan.settings)}-{protocol}"
    try:
        minutes = await protocols.named(protocol).run(study.table(trial, plan, strict=True))
        synthesis = minutes.synthesis
        mark = marks.graded(synthesis.position.text, row) if synthesis else Mark(None, "It took no position.")
        mark = replace(mark, short_handed=not all(turn.spoke for turn in minutes.turns))
    except Halt as halt:
        if halt.fault in ("budget", *PROVIDER_FAULTS):
            raise
        mark = Mark(None, str(halt))
    calls = _last_replies(study, trial)
    last_words = {call.seat: call.words for call in calls if call.points}
    own = tuple(grading.answer_in(last_words[seat], row.key) for seat in sorted(last_words))
    return _with_costs(replace(mark, own=own), calls)


def _last_replies(study: Study, trial: str) -> list[Call]:
    """The last call with a reply for each turn. An earlier one had a prompt that has since been changed."""
    by_turn = {(call.turn, call.step): call for call in study.calls(trial) if call.reply is not None}
    return list(by_turn.values())


def _with_costs(mark: Mark, calls: Sequence[Call]) -> Mark:
    served = [(call.requested, call.served) for call in calls if call.served]
    return replace(
        mark,
        tokens=sum(map(_tokens, calls)),
        cost_usd=sum(call.cost_usd for call in calls),
        substituted=frozenset(pair for pair in served if not same_model(*pair)),
    )


def _tokens(call: Call) -> int:
    if reported := sum((call.usage or {}).values()):
        return reported
    messages = [message["content"] for message in call.request["messages"]]
    return len("".join([call.request["system"], *messages, call.reply or ""])) // _CHARS_PER_TOKEN


def _affordable(samples: Sequence[Mark], budget: int) -> int:
    """How many more samples to ask for at once: none if an average one would end further from the budget."""
    sizes = [sample.tokens for sample in samples]
    left = budget - sum(sizes)
    average = sum(sizes) / len(sizes)
    if not sizes[-1] or left < average / 2:
        return 0
    # Leave some room, since samples past the budget are paid for and get no vote.
    fitting = max(1, int(0.75 * left / max(sizes)))
    return min(fitting, MAX_SAMPLES - len(samples))


def _within(samples: Sequence[Mark], budget: int) -> Sequence[Mark]:
    """The first samples, as many as use up the budget."""
    for count in range(1, len(samples)):
        if not _affordable(samples[:count], budget):
            return samples[:count]
    return samples


async def _ask_every_row(
    study: Study, contest: Contest, stage: str, ask: Callable[[Row], Awaitable[list[Mark]]]
) -> list[tuple[Mark, ...]]:
    """For each arm, its marks in the order of the rows. `ask` returns one row's mark for each arm.

    Several rows are asked at a time. After a halt or a fault, those under way finish and no other starts.
    """
    rows = contest.rows
    waiting = deque(enumerate(rows))
    found: dict[int, list[Mark]] = {}

    async def worker() -> None:
        while waiting:
            place, row = waiting.popleft()
            try:
                found[place] = await ask(row)
            except Exception:
                waiting.clear()
                raise
            contest.listener(stage, len(found), len(rows))

    if contest.batch:
        workers = len(rows)
    elif study.plan.local:
        workers = 1
    else:
        workers = study.config.calls_per_provider
    contest.listener(stage, 0, len(rows))
    await together([worker() for _ in range(workers)])
    by_row = [found[place] for place in range(len(rows))]
    return list(zip(*by_row, strict=True))


def _settings(seat: Seat) -> tuple[object, ...]:
    return seat.id, seat.model, seat.max_tokens, seat.effort, seat.brief


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]
