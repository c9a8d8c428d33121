"""A decision frame, experts who score it independently, and a matrix that the program computes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kess.config import Seat
from kess.deliberation import blind, forms, roles
from kess.deliberation.matrix import Matrix, Sheet
from kess.deliberation.synthesis import Task, leave_to_person, quorum, synthesise
from kess.deliberation.table import TOOL_STEPS, Halt, Shape, Table, require_reached
from kess.record import frame as frames
from kess.record.frame import Frame
from kess.record.minutes import Finding, Minutes, Plan, Synthesis, Turn
from kess.text import listing, one_line


async def run(table: Table) -> Minutes:
    frame, aides = await _frame(table)
    experts = _experts(table.plan, frame.experts)
    first = await table.together(_assess(table, seat, frame, 1) for seat in experts)
    # An assessment that came without scores is of no use to the matrix.
    quorum([turn if scores.data else replace(scores, outcome="failed") for turn, scores in first])
    scored = {turn.seat: scores for turn, scores in first if scores.data}
    matrix, pairs = _matrix(frame, scored), [*first]
    if contested := matrix.contested:
        heard = table.shuffled((turn for turn, _ in first if turn.spoke), "clarify")
        cells = [f"{candidate} on {criterion}" for candidate, criterion in contested]
        pairs += await table.together(_assess(table, seat, frame, 2, heard, cells) for seat in scored)
        matrix = _matrix(frame, {turn.seat: scores for turn, scores in pairs if scores.data})

    def facts(labels: Mapping[str, str]) -> list[str]:
        totals = [f"{each} scores {float(matrix.total(each)):.2f} of 5." for each in matrix.standing]
        out = [f"{each} is ruled out." for each in frame.candidates if each not in matrix.standing]
        return [*totals, *out, *filter(None, [matrix.undecided])]

    turns = [turn for turn, _ in pairs]
    judge, synthesis = await synthesise(table, turns, Task(facts, claims=("conditions",), takes_sides=False))
    winner = None if matrix.undecided else matrix.best(matrix.standing)[0]
    findings = (
        matrix.finding(),
        _agreement(matrix, [seat for seat in experts if seat not in scored], bool(contested)),
        Finding("Conditions", claims=synthesis.claims.get("conditions", ()) if synthesis else ()),
        _framed(frame),
    )
    aides += [scores for _, scores in pairs]
    synthesis = synthesis and _decided(synthesis, matrix, winner, table.plan.question)
    return Minutes(tuple(turns), judge, synthesis, findings=findings, verdict=winner, aides=tuple(aides))


def steps(plan: Plan) -> list[tuple[str, Seat]]:
    given = plan.settings.get("frame")
    experts = _experts(
        plan, Frame.of(given).experts if given else {str(n): "" for n in range(forms.MOST_EXPERTS)}
    )
    scoring = [(step, seat) for step in ("assessment", "scores") * 2 for seat in experts]
    return [*[("frame", plan.orchestrator)] * (not given), *scoring, ("synthesis", plan.orchestrator)]


async def _frame(table: Table) -> tuple[Frame, list[Turn]]:
    if given := table.plan.settings.get("frame"):
        return Frame.of(given), []
    seat = table.plan.orchestrator
    shape = Shape({"type": "object"}, forms.frame(seat.brief), frames.faults)
    turn = await table.ask(seat, "frame", turn="frame", shape=shape, charter=table.charter)
    require_reached([turn], "frame the decision")
    if turn.data is None or (faults := frames.faults(turn.data)):
        cause = turn.cause if turn.data is None else faults[0]
        raise Halt(
            f"{seat.name} wrote no usable frame ({cause}). Give one with --frame.", "request", ["frame"]
        )
    return Frame.of(turn.data), [turn]


def _experts(plan: Plan, experts: Mapping[str, str]) -> list[Seat]:
    seats = roles.deal(plan.agents, [(f"expert{n}", one_line(name, 60)) for n, name in enumerate(experts, 1)])
    return [
        replace(seat, lens=f"{name}: {focus}")
        for seat, (name, focus) in zip(seats, experts.items(), strict=True)
    ]


async def _assess(
    table: Table, seat: Seat, frame: Frame, number: int, heard: Sequence[Turn] = (), cells: Sequence[str] = ()
) -> tuple[Turn, Turn]:
    """An expert's reasons in prose, which can be cited, and then its scores, which can be summed."""
    name, text, you = (
        f"{seat.id}-{number}",
        "\n".join(_framed(frame).lines),
        blind.by_seat(heard).get(seat.id),
    )
    turn = await table.ask(
        seat,
        "assessment",
        turn=name,
        sees=heard,
        blinded=True,
        tool_steps=TOOL_STEPS,
        frame=text,
        lens=seat.lens,
        contested=cells,
        you=you,
    )
    if not turn.spoke:
        return turn, turn
    form = forms.scores(frame)
    return turn, await table.ask(
        seat, "scores", turn=f"{name}-scores", sees=[turn], shape=Shape(form, form), frame=text
    )


def _matrix(frame: Frame, scored: Mapping[Seat, Turn]) -> Matrix:
    sheets = []
    for seat, data in ((seat, turn.data or {}) for seat, turn in scored.items()):
        scores = {
            each: {name: int(score) for name, score in data[each]["scores"].items()}
            for each in frame.candidates
        }
        breaks = {
            each: data[each]["breaks"] for each in frame.candidates if data[each]["breaks"] != forms.NOTHING
        }
        sheets.append(Sheet(seat.name, scores, breaks))
    return Matrix(frame, sheets)


def _agreement(matrix: Matrix, missing: Sequence[Seat], clarified: bool) -> Finding:
    lines = [f"{seat.name} gave no scores, so this went unexamined: {seat.lens}" for seat in missing]
    if clarified:
        still = "Some scores still differ as much." if matrix.contested else "The scores then came closer."
        lines.append(
            f"Contested: scores differed by three or more, so there was one round of clarification. {still}"
        )
    rows = [("Expert", *matrix.frame.candidates, "Would choose")]
    for sheet in matrix.sheets:
        totals = (
            f"{float(Matrix(matrix.frame, [sheet]).total(each)):.2f}" for each in matrix.frame.candidates
        )
        rows.append((sheet.expert, *totals, listing(matrix.choices[sheet.expert], "or") or "none"))
    return Finding("Agreement map", tuple(lines), tuple(rows))


def _framed(frame: Frame) -> Finding:
    parts = {
        "Decision": frame.question,
        "Context": frame.context,
        "Candidates": "; ".join(frame.candidates),
        "Criteria, with weights": "; ".join(
            f"{name} ({weight:g})" for name, weight in frame.criteria.items()
        ),
        "Non-negotiables": "; ".join(frame.non_negotiables),
    }
    return Finding("Frame", tuple(f"{name}: {text}" for name, text in parts.items() if text))


def _decided(synthesis: Synthesis, matrix: Matrix, winner: str | None, question: str) -> Synthesis:
    """The decision record is the synthesis's proposal."""
    if winner is None:
        synthesis = leave_to_person(synthesis, f"{matrix.undecided} Which should it be?")
    conditions = (f"Condition: {claim.text}" for claim in synthesis.claims.get("conditions", ()))
    action = " ".join([*([f"Choose {winner}."] if winner else []), *matrix.finding().lines, *conditions])
    title = f"{one_line(question, 120)} {f'Choose {winner}' if winner else 'Undecided'}"
    return replace(synthesis, sequel=replace(synthesis.sequel, proposal=title, action=action))
