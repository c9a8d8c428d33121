"""`sync`."""

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.orchestrator.exchange import exchange
from kess.record.folder import Folder


@click.command()
@click.argument("remote", required=False)
@in_record
def sync(folder: Folder, remote: str | None, as_json: bool) -> int:
    """Merge a git remote's work, and push if it is the one under [sync]. Exits 5 if the push fails.

    REMOTE defaults to the one under [sync] in kess.toml, else origin.

    Example: kess sync upstream
    """
    done = exchange(folder, remote)
    output.result(done, done.summary(), as_json)
    if done.error:
        output.tell(f"kess: {done.error}")
        return 5
    return 0
