"""`show`."""

from dataclasses import asdict, replace

import click

from kess.cli import completion, output
from kess.cli.options import in_record
from kess.errors import KessError
from kess.record import conversation
from kess.record.folder import Folder


@click.command()
@click.argument("wanted", metavar="[ID[#POINT]]", required=False, shell_complete=completion.conversations)
@in_record
def show(folder: Folder, wanted: str | None, as_json: bool) -> None:
    """Print a conversation: the latest, or the one whose id is or contains ID.

    With #POINT, only that point, turn or disagreement.

    Example: kess show vendor-diversity
    """
    from kess.views import anchors, positions

    if wanted is None:
        every = conversation.newest_first(each.conversation for each in conversation.read_all(folder))
        if not every:
            raise KessError("This record has no conversation yet. `kess ask QUESTION` makes one.")
        name, anchor = every[0].path, ""
    else:
        wanted, anchor = conversation.split(folder, wanted)
        name, choice = positions.find_conversation(folder, wanted)
        if choice:
            output.tell(choice)
    document = conversation.read(folder, name)
    if anchor and not document.retraction:
        document = replace(document, sections=[anchors.section_at(document, anchor)])
    if as_json:
        retraction = asdict(document.retraction) if document.retraction else {}
        return output.data({**asdict(document.conversation), **retraction, "sections": document.sections})
    return output.document(document)
