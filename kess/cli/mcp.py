"""`mcp`."""

import signal
from pathlib import Path

import click

from kess import extras
from kess.cli import options
from kess.record.folder import Folder


@click.command()
@click.option("--allow-ask", is_flag=True, help="Add the tool `ask`, which spends money and commits.")
@options.directory
def mcp(allow_ask: bool, directory: Path | None) -> None:
    """Serve search, show, positions and brief to an agent, by the Model Context Protocol on stdio.

    Example: kess mcp -C ~/our-collective
    """
    extras.require("mcp", "`kess mcp`")
    folder = Folder.find(options.start(directory))
    if allow_ask:
        folder.config()  # Refuses a record that cannot deliberate, before any client connects.
    # It imports the SDK, which is an extra.
    from kess.mcp_server import server

    # Python would wait for the threads that read stdin and deliberate. A killed run loses nothing.
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.SIG_DFL)
    server(folder, allow_ask=allow_ask).run("stdio")
