"""What the ANCHOR of ID#ANCHOR stands for: the position, a point, a turn, a disagreement or a prediction."""

from collections.abc import Iterator

from kess import markdown
from kess.errors import KessError
from kess.markdown import Block, Section
from kess.record import conversation, disagreements
from kess.record.conversation import Conversation, Document
from kess.record.disagreements import Disagreement
from kess.text import did_you_mean
from kess.views import positions, predictions

POSITION = "position"


def section_at(document: Document, anchor: str, record: str | None = None) -> Section:
    """The part that the anchor names, under a heading that says whose it is. `record` is this record's id."""
    if anchor == POSITION:
        return Section("Position", (Block("prose", markdown.escape(position_of(document.conversation))),))
    found = dict(_parts(document, record))
    if anchor not in found:
        name = document.conversation.id
        hint = did_you_mean(anchor, found, 0)
        raise KessError(f"{name} has no point {anchor}.{hint} Leave out #{anchor} to read it whole.")
    return found[anchor]


def position_of(front: Conversation) -> str:
    """As the document has it, whatever a person has ruled since."""
    position = conversation.as_written(front).position
    if not position:
        raise KessError(f"{front.id} took no position. Leave out #{POSITION}.")
    return position


def _parts(document: Document, record: str | None) -> Iterator[tuple[str, Section]]:
    for section in document.sections:
        if not section.turn:
            continue
        yield section.turn, section
        for block in section.blocks:
            if block.kind == "point":
                yield block.point, Section(section.heading, (block,), section.turn)
    for _, disagreement in disagreements.recorded(document.conversation, document.sections):
        for anchor in disagreement.anchors:
            yield anchor, Section(positions.kind_of(disagreement), _blocks(disagreement))
    for predicted in predictions.of(document.conversation, record):
        yield predicted.anchor, predictions.in_full(predicted, record)


def _blocks(disagreement: Disagreement) -> tuple[Block, ...]:
    if positions.is_spoken(disagreement):
        return (Block("quote", disagreement.claim),)
    quotes = [Block("citation", quote.text, quote.point, quote.label) for quote in disagreement.quotes]
    return Block("prose", markdown.escape(disagreement.claim)), *quotes
