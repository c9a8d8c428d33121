"""The notices with which a conversation opens, and its predictions, as they stand today."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kess.markdown import Block, Section, escape
from kess.record.conversation import Document
from kess.record.memo import PREDICTIONS
from kess.text import listing, one_line, printable
from kess.views import predictions
from kess.views.standing import Standing

# These only find the notices. What takes their place comes from the record's data.
_OBJECTION = re.compile(r"\*\*.* objects? to the synthesis\.\*\* (?P<where>See .*)")
_DONE = "Marked done by a person"
_EXPERIMENT = "**An experiment.**"


def brought_up_to_date(standing: Standing, document: Document) -> Document:
    """The document with the note on its thread, if a person left one, under its opening notices."""
    document = _as_of_today(standing, document)
    thread = standing.noted.get(document.conversation.path)
    if thread is None or document.retraction:
        return document
    day = f" on {one_line(thread.done_at[:10])}" if thread.done_at else ""
    note = Section(_DONE + day, (Block("quote", printable(thread.done_note)),))
    sections = list(document.sections)
    sections.insert(1 if sections and not sections[0].heading else 0, note)
    return replace(document, sections=sections)


def note_in(sections: Iterable[Section]) -> Block:
    """The note on its thread, in a document that is brought up to date and has one."""
    return next(section.blocks[0] for section in sections if section.heading.startswith(_DONE))


def _as_of_today(standing: Standing, document: Document) -> Document:
    """The document with its outcomes, announcing no objection that is resolved, and nothing that its fate says."""
    summary = standing.by_path.get(document.conversation.path)
    if summary is None or not document.sections or document.sections[0].heading:
        return document
    document = _with_outcomes(document, standing.record)
    objections = [found for found in standing.recorded(summary) if found.type == "objection"]
    objectors = [escape(name) for found in objections if not found.resolved for name in found.speakers]
    opening, *rest = document.sections

    def blocks() -> Iterator[Block]:
        for block in opening.blocks:
            if summary.aside and block.text.startswith(_EXPERIMENT):
                continue
            announced = _OBJECTION.fullmatch(block.text)
            if not (announced and objections):
                yield block
            elif objectors:
                verb = "objects" if len(objectors) == 1 else "object"
                yield Block(
                    "prose", f"**{listing(objectors)} {verb} to the synthesis.** {announced['where']}"
                )

    return replace(document, sections=[replace(opening, blocks=tuple(blocks())), *rest])


def _with_outcomes(document: Document, record: str | None) -> Document:
    if not document.conversation.outcomes:
        return document
    made = predictions.of(document.conversation, record)
    sections = []
    for section in document.sections:
        if section.heading != PREDICTIONS or section.turn:
            sections.append(section)
            continue
        blocks = []
        for block, predicted in zip(section.blocks, made, strict=False):
            blocks += [block, *predictions.blocks(predicted, record)]
        sections.append(replace(section, blocks=(*blocks, *section.blocks[len(made) :])))
    return replace(document, sections=sections)
