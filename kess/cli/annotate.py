"""`annotate`."""

from dataclasses import asdict

import click

from kess.cli import output, run
from kess.cli.options import dry_run, in_record, local
from kess.orchestrator.options import Options
from kess.record.folder import Folder
from kess.scrutiny.annotating import conducting
from kess.text import counted, dollars


@click.command()
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the N oldest that wait.")
@local
@dry_run
@in_record
def annotate(folder: Folder, limit: int | None, local: bool, dry_run: bool, as_json: bool) -> int:
    """Have the orchestrator give older documents a topic, a one-sentence decision and links to earlier ones.

    It works oldest first, commits each batch, and goes on where it stopped. No document is changed.

    Example: kess annotate --dry-run
    """
    tally, outcome = conducting.annotate(folder, limit, Options(local=local, dry_run=dry_run))
    if as_json:
        output.data(asdict(outcome) | asdict(tally))
        return outcome.exit_code
    if tally.annotated:
        output.say(f"Annotated {counted(len(tally.annotated), 'document')}. Still to do: {tally.left:,}.")
        output.columns([("Cost", dollars(outcome.cost_usd)), ("Commit", (outcome.commit or "")[:10])])
    if outcome.error or outcome.outcome == "paused" or not tally.annotated:
        run.report(folder, outcome, as_json=False)
    return outcome.exit_code
