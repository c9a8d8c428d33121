"""`show` and `site`."""

from dataclasses import asdict

import click

from kess import config
from kess.cli import output
from kess.cli.options import in_record
from kess.errors import KessError
from kess.record import conversation
from kess.record.folder import Folder
from kess.text import counted


@click.command()
@click.argument("wanted", metavar="[ID]", required=False)
@in_record
def show(folder: Folder, wanted: str | None, as_json: bool) -> None:
    """Print a conversation: the latest, or the one whose id is or contains ID.

    Example: kess show vendor-diversity
    """
    if wanted is None:
        every = conversation.newest_first(each.conversation for each in conversation.read_all(folder))
        if not every:
            raise KessError("This record has no conversation yet. `kess ask QUESTION` makes one.")
    document = conversation.read(
        folder, every[0].path if wanted is None else conversation.find(folder, wanted)
    )
    if as_json:
        retraction = asdict(document.retraction) if document.retraction else {}
        return output.data({**asdict(document.conversation), **retraction, "sections": document.sections})
    return output.document(document)


@click.group()
def site() -> None:
    """The static site."""


@site.command()
@in_record
def build(folder: Folder, as_json: bool) -> None:
    """Rebuild site/ from the record. The next run commits it.

    Example: kess site build
    """
    from kess.orchestrator.site import rebuild_site

    with folder.writing():
        written = rebuild_site(folder, folder.config() if folder.exists(config.FILE) else None)
    if as_json:
        return output.data(written)
    changes = f"{len(written.changed)} written, {len(written.removed)} removed"
    return output.say(
        f"{counted(written.pages, 'file')}, {changes}. Open {folder.root / 'site' / 'index.html'}"
    )
