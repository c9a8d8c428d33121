"""`eval`."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kess.cli import completion, output
from kess.cli.options import FILE, as_json, directory, dry_run, local, start
from kess.errors import KessError
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Estimate, Outcome
from kess.record.folder import Folder
from kess.text import counted, dollars, listing, one_line

if TYPE_CHECKING:
    from kess.scrutiny.evaluation.findings import Findings
    from kess.scrutiny.evaluation.marks import Arm
    from kess.scrutiny.evaluation.recorded import Regraded
    from kess.scrutiny.evaluation.rows import Row

_NAMED = 10
_PROGRESS_LINES = 5


@click.command("eval")
@click.argument("file", type=FILE)
@click.option(
    "--protocol",
    multiple=True,
    metavar="NAME",
    help="Repeatable.  [default: independent]",
    shell_complete=completion.protocols,
)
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
def eval_(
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
    from kess.scrutiny.evaluation import findings, report, rows
    from kess.scrutiny.evaluation.recorded import score

    if recorded and (given := [f"--{name.replace('_', '-')}" for name, value in asking.items() if value]):
        raise KessError(f"--recorded asks no model. Leave out {listing(given)}.")
    path = path or (None if recorded else Path(f"{file.stem}-report.md"))
    if folder := Folder.around(start(directory)):
        folder.refuse_links(file, path)
    whole = rows.read(file)
    if not (chosen := whole[skip:][:limit]):
        raise KessError(f"{file} has {counted(len(whole), 'question')}, and --skip {skip} leaves none.")
    if len(chosen) < len(whole):
        output.tell(f"Taking questions {skip + 1} to {skip + len(chosen)} of {len(whole)}.")
    if path:
        report.require_free(path)
    arms: list[Arm] | None
    if recorded:
        (arms, regraded), outcome = score(chosen), Outcome("idle")
    else:
        (arms, outcome), regraded = _ask(Folder.find(start(directory)), file.name, chosen, **asking), []
    if not arms:
        return _unscored(outcome, as_json)
    found = findings.of(arms, chosen)
    if path:
        report.write(path, file.name, arms, chosen, found, regraded)
    _name_rows(arms, found, regraded)
    if as_json:
        ending = {"outcome": "scored" if recorded else outcome.outcome, "report": path and str(path)}
        output.data(asdict(outcome) | ending | asdict(found) | {"regraded": regraded})
    else:
        _show(arms, found)
        spent = [("Cost", f"{dollars(outcome.cost_usd)} in this run")] * (not recorded)
        output.columns([*spent, *([("Report", str(path))] if path else [])])
    output.error(outcome)
    return outcome.exit_code


def _ask(
    folder: Folder,
    name: str,
    rows: "Sequence[Row]",
    protocol: Sequence[str],
    no_resampling: bool,
    batch: bool,
    **options: Any,
) -> "tuple[list[Arm] | None, Outcome]":
    from kess.deliberation.protocols import DEFAULT
    from kess.scrutiny.evaluation import live
    from kess.scrutiny.evaluation.arms import Contest

    protocols = list(dict.fromkeys(protocol or [DEFAULT]))
    contest = Contest(rows, protocols, not no_resampling, batch, _progress)
    try:
        return live.run(folder, name, contest, Options(**options))
    finally:
        if sys.stderr.isatty():
            click.echo("\r\x1b[K", nl=False, err=True)


def _progress(stage: str, done: int, total: int) -> None:
    line = f"{one_line(stage, 50)}: {done} of {counted(total, 'question')}"
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)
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
    counts, costs = Counter[tuple[str, ...]](), dict[tuple[str, ...], float]()
    for call in plan.calls:
        counts[kind := (call.step, call.seat, call.model)] += 1
        costs[kind] = costs.get(kind, 0) + call.max_usd
    output.say(f"{plan.question}, about {counted(len(plan.calls), 'call')}:\n")
    output.columns(
        [(f"  {count} ×", *kind, f"up to {dollars(costs[kind])}") for kind, count in counts.items()]
    )
    output.ceiling(plan, ", and with no reply stored yet")
    output.tell("No call was made.")


def _name_rows(arms: "Sequence[Arm]", found: "Findings", regraded: "Sequence[Regraded]") -> None:
    def some(ids: Sequence[str]) -> str:
        more = [f"{len(ids) - _NAMED} more, which --json and the report name"] * (len(ids) > _NAMED)
        return listing([*(one_line(each, 60) for each in ids[:_NAMED]), *more])

    for arm in arms:
        if ids := found.ungradable[arm.name]:
            cause = one_line(next(mark.cause for mark in arm.marks if mark.answer is None), 300)
            output.tell(
                f"{arm.name}: {len(ids)} could not be graded, and so count as wrong: {some(ids)}. First: {cause}"
            )
    for model in dict.fromkeys(each.model for each in regraded):
        ids = [each.id for each in regraded if each.model == model]
        output.tell(f"{model}: the stored grade differs from the one that the text earns in {some(ids)}.")


def _show(arms: "Sequence[Arm]", found: "Findings") -> None:
    from kess.scrutiny.evaluation import summary

    for grid in (summary.accuracy(found), summary.differences(found)):
        output.columns(grid)
        output.say()
    for sentence in summary.sentences(arms, found):
        output.say(sentence)
