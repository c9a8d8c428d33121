"""`probe`."""

from dataclasses import asdict

import click

from kess.cli import completion, output, run
from kess.cli.options import dry_run, in_record, local
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Progress
from kess.record.folder import Folder
from kess.scrutiny.probe import conducting, report
from kess.text import dollars


@click.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.conversations)
@click.option(
    "--repeats", type=click.IntRange(1, 50), default=1, metavar="N", help="Run every trial N times."
)
@local
@dry_run
@in_record
def probe(folder: Folder, wanted: str, repeats: int, local: bool, dry_run: bool, as_json: bool) -> int:
    """Ask how much of a conversation's result is the orchestrator's doing.

    It rotates the framings, takes them away, repeats unchanged, and reorders the answers for the judge.

    Example: kess probe vendor-diversity --dry-run
    """
    options = Options(local=local, dry_run=dry_run, listener=_tell, words=False)
    found, outcome = conducting.probe(folder, wanted, repeats, options)
    if as_json:
        output.data(asdict(outcome) | {"findings": found})
        return outcome.exit_code
    if found:
        for part in report.parts(found):
            if isinstance(part, str):
                output.say(part)
            else:
                output.columns(part)
            output.say()
        output.columns([("Cost", dollars(outcome.cost_usd)), ("Commit", (outcome.commit or "")[:10])])
    if outcome.error or not found:
        run.report(folder, outcome, as_json=False)
    return outcome.exit_code


def _tell(event: Progress) -> None:
    if event.done:
        output.tell(f"{event.conversation}: {event.seat} ({event.model}), {event.step}: {event.state}")
