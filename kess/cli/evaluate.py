"""`eval`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from kess.cli import output
from kess.cli.options import FILE, as_json, directory, dry_run, local, start
from kess.cli.protocol_option import protocol_option
from kess.deliberation.protocols import DEFAULT
from kess.errors import KessError
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Estimate, Outcome
from kess.record.folder import Folder
from kess.scrutiny.evaluation import findings, live, report, rows, summary
from kess.scrutiny.evaluation.arms import Contest
from kess.scrutiny.evaluation.findings import Findings
from kess.scrutiny.evaluation.marks import Arm
from kess.scrutiny.evaluation.recorded import Regraded, score
from kess.scrutiny.evaluation.rows import Row
from kess.text import counted, dollars, listing, one_line

# The most rows that one warning names.
_NAMED = 10
# The most patterns of agreement that are printed. Four agents who all answer can make this many.
_PATTERNS = 15
# How often a stage reports its progress, when stderr is no terminal.
_PROGRESS_LINES = 5
_CLEAR_LINE = "\r\x1b[K"


@click.command()
@click.argument("file", type=FILE)
@protocol_option("Repeatable.  [default: independent]", multiple=True)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Take only N questions.")
@click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Pass over the first N questions."
)
@click.option("--no-resampling", is_flag=True, help="Leave out the best agent at an equal token budget.")
@click.option("--batch", is_flag=True, help="Send Anthropic's calls as batches: half the price, and slower.")
@click.option("--recorded", is_flag=True, help="Score the answers stored in FILE. Needs no model or record.")
@click.option("--report", "path", type=FILE, metavar="PATH", help="[default: FILE's stem and -report.md]")
@local
@dry_run
@directory
@as_json
def eval(
    file: Path,
    limit: int | None,
    skip: int,
    recorded: bool,
    path: Path | None,
    directory: Path | None,
    as_json: bool,
    **asking: Any,
) -> int:
    """Measure protocols against their baselines, on questions whose answers are known.

    FILE is JSON lines or CSV with question, answer, and optionally choices and id.

    Example: kess eval questions.csv --limit 50 --protocol council
    """
    given = [f"--{name.replace('_', '-')}" for name, value in asking.items() if value]
    if recorded and given:
        raise KessError(f"--recorded asks no model. Leave out {listing(given)}.")
    if not recorded and not path:
        path = Path(f"{file.stem}-report.md")
    if folder := Folder.around(start(directory)):
        folder.refuse_links(file, path)
    chosen = _choose(file, skip, limit)
    if path:
        report.require_free(path)

    arms: list[Arm] | None
    if recorded:
        arms, regraded = score(chosen)
        outcome = Outcome("idle")
    else:
        arms, outcome = _ask(Folder.find(start(directory)), file.name, chosen, **asking)
        regraded = []
    if not arms:
        return _unscored(outcome, as_json)

    found = findings.of(arms, chosen)
    if path:
        report.write(path, file.name, arms, chosen, found, regraded)
    _warn_of_rows(arms, found, regraded)
    if as_json:
        ending = {"outcome": "scored" if recorded else outcome.outcome, "report": str(path) if path else None}
        output.data(asdict(outcome) | ending | asdict(found) | {"regraded": regraded})
    else:
        _show(arms, found)
        cost = "" if recorded else f"{dollars(outcome.cost_usd)} in this run"
        output.labelled({"Cost": cost, "Report": str(path) if path else ""})
    output.error(outcome)
    return outcome.exit_code


def _choose(file: Path, skip: int, limit: int | None) -> list[Row]:
    every = rows.read(file)
    chosen = every[skip:][:limit]
    if not chosen:
        raise KessError(f"{file} has {counted(len(every), 'question')}, and --skip {skip} leaves none.")
    if len(chosen) < len(every):
        output.tell(f"Taking questions {skip + 1} to {skip + len(chosen)} of {len(every)}.")
    return chosen


def _ask(
    folder: Folder,
    name: str,
    chosen: Sequence[Row],
    protocol: Sequence[str],
    no_resampling: bool,
    batch: bool,
    **options: Any,
) -> tuple[list[Arm] | None, Outcome]:
    protocols = list(dict.fromkeys(protocol or [DEFAULT]))
    contest = Contest(chosen, protocols, resampling=not no_resampling, batch=batch, listener=_progress)
    try:
        return live.run(folder, name, contest, Options(**options))
    finally:
        if sys.stderr.isatty():
            click.echo(_CLEAR_LINE, nl=False, err=True)


def _progress(stage: str, done: int, total: int) -> None:
    line = f"{one_line(stage, 50)}: {done} of {counted(total, 'question')}"
    if sys.stderr.isatty():
        click.echo(_CLEAR_LINE + line, nl=False, err=True)
    elif done * _PROGRESS_LINES // total != (done - 1) * _PROGRESS_LINES // total:
        output.tell(line)


def _unscored(outcome: Outcome, as_json: bool) -> int:
    if as_json:
        output.data(outcome)
    elif outcome.plan:
        _estimate(outcome.plan)
    elif not outcome.error:
        output.reason(outcome)
    output.error(outcome, with_cost=True)
    return outcome.exit_code


def _estimate(plan: Estimate) -> None:
    counts: Counter[tuple[str, ...]] = Counter()
    costs: dict[tuple[str, ...], float] = defaultdict(float)
    for call in plan.calls:
        kind = (call.step, call.seat, call.model)
        counts[kind] += 1
        costs[kind] += call.max_usd
    output.say(f"{plan.question}, about {counted(len(plan.calls), 'call')}:\n")
    output.columns(
        [(f"  {count} ×", *kind, f"up to {dollars(costs[kind])}") for kind, count in counts.items()]
    )
    output.ceiling(plan, ", and with no reply stored yet")
    output.tell("No call was made.")


def _warn_of_rows(arms: Sequence[Arm], found: Findings, regraded: Sequence[Regraded]) -> None:
    """Name the rows that could not be graded, and those whose stored grade is not the one that they earn."""
    for arm in arms:
        if ids := found.ungradable[arm.name]:
            causes = [mark.cause for mark in arm.marks if mark.answer is None]
            output.tell(
                f"{arm.name}: {len(ids)} could not be graded, and so count as wrong: {_some(ids)}. "
                f"First: {one_line(causes[0], 300)}"
            )
    for model in dict.fromkeys(row.model for row in regraded):
        ids = [row.id for row in regraded if row.model == model]
        output.tell(f"{model}: the stored grade differs from the one that the text earns in {_some(ids)}.")


def _some(ids: Sequence[str]) -> str:
    named = [one_line(row_id, 60) for row_id in ids[:_NAMED]]
    if len(ids) > _NAMED:
        named.append(f"{len(ids) - _NAMED} more, which --json and the report name")
    return listing(named)


def _show(arms: Sequence[Arm], found: Findings) -> None:
    for grid in (summary.accuracy(found), summary.differences(found)):
        output.columns(grid)
        output.say()
    output.say(summary.patterns_caption(arms))
    output.columns(summary.patterns(arms, found.patterns[:_PATTERNS]))
    if rarer := found.patterns[_PATTERNS:]:
        output.say(f"--json and the report have {counted(len(rarer), 'more pattern')}.")
    output.say()
    for sentence in (*summary.sentences(arms, found), found.roster):
        output.say(sentence)
