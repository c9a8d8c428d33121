"""`serve`."""

import click

from kess import config
from kess.cli import output
from kess.cli.options import in_record
from kess.errors import KessError
from kess.record.folder import Folder


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any.")
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Also answer a private proxy of this name. Repeatable.",
)
@in_record
def serve(folder: Folder, port: int, hosts: tuple[str, ...], as_json: bool) -> None:
    """Ask, watch and steer from a browser on this machine. It prints its address, which holds a secret token.

    Example: kess serve --port 8080
    """
    if not folder.exists(config.FILE):
        raise KessError(
            f"This record has no {config.FILE}, so it is read-only. `kess site serve` shows it, and `kess init` adds one."
        )
    # No other command needs the web framework, and `kess --help` loads this file.
    from kess.serve import server

    def ready(url: str) -> None:
        output.result({"url": url}, url, as_json)
        output.tell("Whoever has that address can spend and commit as you. Ctrl-C stops the server.")

    server.serve(folder, port, hosts, ready)
