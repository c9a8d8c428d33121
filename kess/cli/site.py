"""`site build` and `site serve`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from kess import config, schemas
from kess.cli import output
from kess.cli.options import FOLDER, in_record
from kess.errors import KessError
from kess.orchestrator.site import publish_site, rebuild_site, sources
from kess.record.folder import Folder
from kess.site import serve as server
from kess.text import counted


@click.group()
def site() -> None:
    """Build or serve the static site.

    Example: kess site serve
    """


@site.command()
@click.option(
    "--out", type=FOLDER, metavar="DIR", help="Build a site that stands alone, with full-text search."
)
@click.option(
    "--url", default="", metavar="URL", help="With --out: its address, for the feed and the sitemap."
)
@in_record
def build(folder: Folder, out: Path | None, url: str, as_json: bool) -> None:
    """Rebuild the site, which the next run commits. With --out, build for publishing and change no record.

    Example: kess site build --out public
    """
    address = schemas.load("config")["properties"]["site"]["properties"]["url"]
    if url and not (out and re.fullmatch(address["pattern"], url)):
        raise KessError(f"--url goes with --out, and is {address['description']}.")
    if out:
        home, written = out, publish_site(folder, out, url)
    elif folder.exists(config.FILE):
        with folder.writing():
            settings = folder.config()
            home, written = folder.root / settings.site_folder, rebuild_site(folder, settings)
    else:
        raise KessError(
            f"This record has no {config.FILE}, so it is read-only. Name a folder with --out DIR."
        )
    for warning in written.warnings:
        output.tell(f"warning: {warning}")
    changes = f"{len(written.changed)} written, {len(written.removed)} removed"
    output.result(
        written, f"{counted(written.pages, 'file')}, {changes}. Open {home / 'index.html'}", as_json
    )


@site.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any.")
@in_record
def serve(folder: Folder, port: int, as_json: bool) -> None:
    """Serve the site to this machine alone, with full-text search. It follows changes to the record.

    Example: kess site serve --port 8080
    """

    def ready(url: str) -> None:
        output.result({"url": url}, f"Serving at {url} until Ctrl-C.", as_json)

    with TemporaryDirectory(prefix="kess-site-") as out:
        built_from = None

        def refresh() -> None:
            nonlocal built_from
            current = sources(folder)
            if current != built_from:
                publish_site(folder, Path(out))
                built_from = current

        refresh()
        server.serve(Path(out), port, refresh, ready)
