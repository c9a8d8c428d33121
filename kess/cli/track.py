"""`track`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from kess.cli import completion, output
from kess.cli.options import as_json, directory, in_record, start
from kess.orchestrator.person import settling
from kess.record.corrections import OUTCOMES, Result
from kess.record.folder import Folder
from kess.text import counted, one_line
from kess.views.standing import Standing
from kess.views.track import Part, Row, Unsettled, track_record

# The lines of a screen, and how many seats and models leave room on it for the rest.
_SCREEN, _SEATS, _MODELS = 24, 5, 4


@click.group(invoke_without_command=True)
@directory
@as_json
@click.pass_context
def track(context: click.Context, directory: Path | None, as_json: bool) -> None:
    """Show how the collective's predictions and advice have fared, and settle a prediction.

    By seat and by served model, with the predictions that are still unsettled. It calls no model.

    Example: kess track
    """
    context.obj = start(directory)
    if context.invoked_subcommand:
        # Before the subcommand, --json means what it does after it.
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
        return
    found = track_record(Standing.of(Folder.find(context.obj)))
    if as_json:
        output.data(found)
        return
    lines = [found.own.in_words, *_figures(found.own)]
    if found.elsewhere:
        outcomes, verdicts = found.elsewhere.outcomes, found.elsewhere.overall.accepted.total
        apart = f"{counted(outcomes, 'outcome')} and {counted(verdicts, 'verdict')} on advice"
        lines.append(f"Kept apart, on the site: other records' {apart}.")
    lines += _unsettled(found.unsettled, _SCREEN - len(lines))
    output.say("\n".join(lines))


def _figures(part: Part) -> Iterator[str]:
    if not part.seats:
        return
    seats, models, overall = part.seats[:_SEATS], part.models[:_MODELS], part.overall
    has_early = not part.too_early and any(row.too_early for row in (*seats, *models))
    yield "A lower Brier score is better. (95% intervals.)" + " * Too early to rank." * has_early
    yield "base: always saying the base rate. advice: accepted/changed/rejected."
    rows: list[tuple[str, ...]] = [
        (_heading("seat", seats, part.seats), "settled", "Brier", "base", "advice", "dissent right")
    ]
    rows += [_cells(row, has_early) for row in seats]
    rows.append((_heading("model", models, part.models), *[""] * 5))
    rows += [_cells(row, has_early) for row in models]
    yield from output.aligned(rows)
    if overall.accepted.total:
        yield f"Advice: accepted {overall.accepted}, changed {overall.changed}, rejected {overall.rejected}"
    if bands := overall.calibration:
        said = ("Said", *(band.label for band in bands))
        came_true = ("Came true", *(f"{band.came_true.count}/{band.came_true.total}" for band in bands))
        yield "Calibration, of every seat's forecasts:"
        yield from output.aligned([said, came_true, ("", *(f"({band.came_true.span})" for band in bands))])


def _heading(noun: str, shown: Sequence[Row], every: Sequence[Row]) -> str:
    return f"By {noun}" if len(shown) == len(every) else f"By {noun} ({len(shown)} of {len(every)})"


def _cells(row: Row, marks_early: bool) -> tuple[str, ...]:
    settled = f"{row.settled}*" if marks_early and row.too_early else str(row.settled)
    base = f"{row.base_brier.value:.2f}" if row.base_brier else "–"
    advice = f"{row.accepted.count}/{row.changed.count}/{row.rejected.count}" if row.accepted.total else "–"
    return (
        f"  {one_line(row.label, 26)}",
        settled,
        str(row.brier or "–"),
        base,
        advice,
        str(row.dissent_right),
    )


def _unsettled(unsettled: Sequence[Unsettled], room: int) -> Iterator[str]:
    """As many as fit into `room` lines, two to each."""
    shown = unsettled[: (room - 2) // 2]
    yield ""
    rest = f" ({len(shown)} shown; --json and the site list more)" if len(shown) < len(unsettled) else ""
    yield (
        f"Unsettled: {len(unsettled)}{rest or '   `kess track settle ID yes|no|void`'}"
        if unsettled
        else "Unsettled: none"
    )
    for item in shown:
        yield f"  {item.due}  {one_line('Disputed: ' * item.disputed + item.statement, 66)}"
        yield f"  {item.id}"


@track.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.conversations)
@click.argument("outcome", type=click.Choice(OUTCOMES, case_sensitive=False))
@click.argument("note", required=False)
@in_record
def settle(folder: Folder, wanted: str, outcome: Result, note: str | None, as_json: bool) -> None:
    """Commit whether a prediction came true, or is void. To mend a mistake, settle it again.

    ID is its conversation's id, or a part of that. Add #prediction-2 if that makes two.

    Example: kess track settle raise-the-price no "Two customers left"
    """
    done = settling.settle(folder, wanted, outcome, note)
    said = f"Settled {done.prediction} as {done.outcome}, in {done.path}."
    if done.against:
        said += " That goes against its decision."
    if done.thread:
        said += f" Thread {done.thread} follows it up, within the weekly limit."
    output.result(done, said, as_json)
