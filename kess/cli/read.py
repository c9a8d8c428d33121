"""`show`."""

from dataclasses import asdict, replace

import click

from kess.cli import completion, output
from kess.cli.options import in_record
from kess.errors import KessError
from kess.record import conversation, mentions
from kess.record.folder import Folder
from kess.views import anchors, fates, notices, positions
from kess.views.standing import Standing


@click.command()
@click.argument("wanted", metavar="[ID[#POINT]]", required=False, shell_complete=completion.conversations)
@in_record
def show(folder: Folder, wanted: str | None, as_json: bool) -> None:
    """Print a conversation: the latest, or the one whose id is or contains ID.

    With #POINT, only that point, turn or disagreement.

    Example: kess show vendor-diversity
    """
    if wanted is None:
        name, anchor = _latest(folder), ""
    else:
        wanted, anchor = conversation.split(folder, wanted)
        name, note = positions.find_conversation(folder, wanted)
        if note:
            output.tell(note)
    document = conversation.read(folder, name)
    standing = Standing.for_reading(folder)
    if anchor and not document.retraction:
        document = replace(document, sections=[anchors.section_at(document, anchor, standing.record)])
    fate, links = standing.fate_at(name)
    if as_json:
        retraction = asdict(document.retraction) if document.retraction else {}
        front = asdict(document.conversation) | retraction | asdict(fate)
        output.data({**front, "links": links, "sections": document.sections})
        return
    document = notices.brought_up_to_date(standing, mentions.in_words(folder, document))
    sections = fate.over(document.sections if anchor else fates.with_links(document.sections, links))
    output.document(replace(document, sections=sections))


def _latest(folder: Folder) -> str:
    fronts = conversation.newest_first(folder)
    if not fronts:
        raise KessError("This record has no conversation yet. `kess ask QUESTION` makes one.")
    return fronts[0].path
