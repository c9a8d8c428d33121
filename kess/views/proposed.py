"""What a person should know today, beside a proposal's stored words, before they decide it."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from kess.markdown import Block, Section, escape
from kess.record import conversation, proposals
from kess.record.proposals import Document
from kess.text import listing, one_line, stem
from kess.views import predictions
from kess.views.standing import Standing


def as_of_today(standing: Standing, document: Document) -> Iterator[Section]:
    yield from _with_dissent(standing, document)
    yield from overtaken(standing, document)


def overtaken(standing: Standing, document: Document) -> Iterator[Section]:
    """A section, if a decision that an open proposal would overturn no longer stands as it is quoted."""
    summary = standing.by_path.get(conversation.file_of(document.proposal.conversation or ""))
    if summary is None or document.proposal.status != "open":
        return
    blocks: list[Block] = []
    for path in summary.front().overturns:
        blocks += _what_became_of(standing, path, document)
    if blocks:
        yield Section("Since this was proposed", tuple(blocks))


def _what_became_of(standing: Standing, path: str, document: Document) -> Iterator[Block]:
    held, subject = standing.by_path.get(path), f"The decision on {_link(path)}"
    if held is None or standing.state(held) != "current":
        yield Block("prose", f"**{subject} has already ended,** whatever you decide here.")
        for other in standing.succession.in_place_of(held) if held else ():
            if standing.state(other) == "current":
                yield Block("prose", f"In its place stands {_link(other.path)}:")
                yield Block("quote", other.front().position or "")
        return
    ruling = held.front().ruling
    quoted = [one_line(block.text) for section in document.sections for block in section.blocks]
    if ruling and ruling.date >= document.proposal.date and one_line(ruling.text) not in quoted:
        yield Block("prose", f"**{subject} has been ruled on since.** It now reads:")
        yield Block("quote", ruling.text)


def _link(path: str) -> str:
    return f"[{escape(stem(path))}](../{quote(path, errors='replace')})"


def _with_dissent(standing: Standing, document: Document) -> Iterator[Section]:
    """Its sections, with the conversation's dissent in place of the link to it, and its predictions."""
    summary = standing.by_path.get(conversation.file_of(document.proposal.conversation or ""))
    for section in document.sections:
        if summary is None or section.heading != "Position" or not summary.decided:
            yield section
            continue
        pointer = proposals.pointer_to_dissent(summary.path)
        yield replace(section, blocks=tuple(block for block in section.blocks if block.text != pointer))
        blocks = []
        for found in standing.dissent(summary):
            label = (listing(found.speakers) or "Unnamed") + (" (since resolved)" if found.resolved else "")
            blocks += [Block("prose", f"{escape(label)}:"), Block("quote", found.claim)]
        yield Section("Dissent", tuple(blocks) or (Block("prose", "None is recorded."),))
        for predicted in predictions.of(summary.front(), standing.record):
            yield predictions.in_full(predicted, standing.record)
