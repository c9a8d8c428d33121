"""`track`."""

import click

from kess.cli import completion, output
from kess.cli.options import in_record
from kess.orchestrator.person import settling
from kess.record.corrections import OUTCOMES, Result
from kess.record.folder import Folder


@click.group()
def track() -> None:
    """Show how the collective's predictions and advice have fared, and settle a prediction.

    Example: kess track settle raise-the-price no "Two customers left"
    """


@track.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.conversations)
@click.argument("outcome", type=click.Choice(OUTCOMES, case_sensitive=False))
@click.argument("note", required=False)
@in_record
def settle(folder: Folder, wanted: str, outcome: Result, note: str | None, as_json: bool) -> None:
    """Record whether a prediction came true, or is void. To mend a mistake, settle it again.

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
