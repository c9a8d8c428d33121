"""What the ANCHOR of ID#ANCHOR stands for in a conversation: a point, a turn or a disagreement."""

from collections.abc import Iterator

from kess import markdown
from kess.errors import KessError
from kess.markdown import Block, Section
from kess.record import disagreements
from kess.record.conversation import Document
from kess.text import did_you_mean
from kess.views import positions


def section_at(document: Document, anchor: str) -> Section:
    """Only that part, under a heading that says whose it is."""
    found = dict(_parts(document))
    if anchor not in found:
        name = document.conversation.id
        hint = did_you_mean(anchor, found, 0) if found else ""
        raise KessError(f"{name} has no point {anchor}.{hint} Leave out #{anchor} to read it whole.")
    return found[anchor]


def _parts(document: Document) -> Iterator[tuple[str, Section]]:
    for section in (each for each in document.sections if each.turn):
        yield section.turn, section
        for block in (each for each in section.blocks if each.kind == "point"):
            yield block.point, Section(section.heading, (block,), section.turn)
    for _, each in disagreements.recorded(document.conversation, document.sections):
        claim = Block("prose", markdown.escape(each.claim))
        quotes = (Block("citation", quote.text, quote.point, quote.label) for quote in each.quotes)
        blocks = (Block("quote", each.claim),) if positions.is_spoken(each) else (claim, *quotes)
        yield each.anchor, Section(positions.kind_of(each), blocks)
