"""The blind, cited synthesis, and the challenge to it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kess.deliberation import blind, challenge, forms, predicting, short
from kess.deliberation.sieve import Sieve, Task
from kess.deliberation.table import Halt, Shape, Table, require_reached
from kess.record import topics
from kess.record.minutes import PROVIDER_FAULTS, Plan, Synthesis, Turn
from kess.record.speakers import model_of

TURN = "synthesis"


async def synthesise(
    table: Table, turns: Sequence[Turn], task: Task | None = None
) -> tuple[Turn, Synthesis | None]:
    """The orchestrator's turn, and its synthesis unless two attempts gave nothing usable."""
    answers, judge, task = table.shuffled(quorum(turns)), table.plan.orchestrator, task or Task()
    await table.announce(turns)
    if judge.brief:
        task = replace(
            task, claims=(), words={name: choices for name, choices in task.words.items() if choices}
        )
    ids = blind.aliases(answers)
    texts = {point.id: point.text for answer in answers for point in answer.points}
    points = {alias: texts[point] for alias, point in ids.items()}
    polar = forms.is_polar(table.plan.question) and task.takes_sides

    decisions = [recalled.label for recalled in table.plan.recalled if recalled.label]

    def sieve(data: Mapping[str, Any], named: bool = True) -> Sieve:
        full = short.as_full(data, points, polar) if judge.brief else data
        return Sieve(full, table.plan, answers, task, named)

    def predicted(data: Mapping[str, Any], model: str = "") -> predicting.Reading:
        return predicting.read(data if table.plan.predicts else {}, table.plan.today, judge.id, model)

    def form(strict: bool, ids: Sequence[str] = ()) -> forms.Schema:
        if judge.brief:
            return forms.widened(short.form(points, polar, strict), task.claims, task.words)
        full = forms.full(strict, ids, decisions, table.plan.may_be_work)
        return forms.with_documents(forms.widened(full, task.claims, task.words), table.plan, strict)

    facts = task.facts({seat: f"Speaker {label}" for seat, label in blind.by_seat(answers).items()})
    facts = [*facts, *predicting.track_records(table.plan, answers)]
    guide = form(strict=True, ids=list(ids))
    shape = Shape(
        form(strict=False),
        forms.first_version(guide, table.plan),
        lambda data: [*sieve(data).faults, *predicted(data).faults],
    )
    turn = await table.ask(
        judge,
        "synthesis",
        turn=TURN,
        sees=answers,
        blinded=True,
        shape=shape,
        polar=polar,
        facts=facts,
        protocol=table.plan.protocol,
        decisions=decisions,
        may_be_work=table.plan.may_be_work,
        files=table.plan.files,
        topics=table.plan.topics,
        predicts=table.plan.predicts,
        documents=forms.contradictable(table.plan),
    )
    require_reached([turn], "write the synthesis")
    if turn.data and (synthesis := sieve(turn.data).synthesis()):
        # An amendment mostly keeps its citations, so its form is spared the list of ids.
        again = replace(shape, guide=form(strict=True))
        reading = predicted(turn.data, model_of(turn))
        judged = challenge.Judged(turn, synthesis, answers, again, sieve, reading.predictions)
        held = await challenge.hold(table, judged)
        return turn, replace(held, not_predicted=reading.faults, topic=_topic(table.plan, turn.data))
    turn = replace(
        turn,
        outcome="refused" if turn.outcome == "refused" else "failed",
        cause=turn.cause or "Its position cited no point that exists, or only repeated the question.",
    )
    if table.halted_before("synthesis"):
        return turn, None
    down = [judge] if turn.fault else []
    raise Halt(f"{judge.name} wrote no usable synthesis. {turn.cause}", "synthesis", [TURN], down)


def _topic(plan: Plan, data: Mapping[str, Any]) -> str:
    """One that is missing costs no repair, since `kess annotate` can file the decision later."""
    given = data.get("file_under")
    return topics.tidied(given) if plan.files and isinstance(given, str) else ""


def leave_to_person(synthesis: Synthesis, question: str) -> Synthesis:
    return replace(
        synthesis,
        needs_human=True,
        sequel=replace(synthesis.sequel, for_person=synthesis.sequel.for_person or question),
    )


def quorum(turns: Sequence[Turn], least: int = 2) -> list[Turn]:
    """The turns in which someone spoke. Halts if those are of too few seats."""
    answers = [turn for turn in turns if turn.spoke]
    heard = len({turn.seat.id for turn in answers})
    if heard >= least:
        return answers
    silent = [turn for turn in turns if not turn.spoke]
    # The question is not to blame if there would have been two answers with every provider up.
    down = [turn for turn in silent if turn.fault in PROVIDER_FAULTS]
    fault = min(str(turn.fault) for turn in down) if heard + len(down) >= least else "request"
    if fault == "request":
        down = [turn for turn in silent if turn.fault == "request"]
    causes = " ".join(f"{turn.seat.name}: {turn.cause}" for turn in silent)
    needed = "a synthesis needs two" if least == 2 else "one must"
    message = f"{heard} of {len(turns)} agents answered, and {needed}. {causes}"
    raise Halt(message, fault, (turn.id for turn in silent), (turn.seat for turn in down))
