"""The record's Markdown that is no conversation or proposal: its standing documents, and its notes."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from kess import config, markdown
from kess.config import Config
from kess.errors import KessError
from kess.git import tracked
from kess.legacy import header, outline
from kess.markdown import Block, Section
from kess.record import agenda, cache, proposals, runlog, sections
from kess.record.cache import marks
from kess.record.folder import CHARTER, MAX_CONFIG_BYTES, Folder
from kess.record.front_matter import is_markdown
from kess.text import printable
from kess.views import documents, summaries

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Part:
    """A heading with all up to the next, from `line` to before `end`. The opening has no anchor, and level 0."""

    section: Section
    anchor: str
    level: int
    line: int
    end: int


@dataclass(frozen=True)
class Writing:
    """`head` is the part whose heading is the title. Without one, the title is the path."""

    title: str
    head: Part | None
    parts: list[Part]


class Card(NamedTuple):
    """What lists need to know of a writing. `links` are the files to which it may link."""

    path: str
    title: str
    links: Sequence[str]


def notes(folder: Folder) -> list[str]:
    """The charter, each README among the proposals, and the Markdown under state/ that git tracks."""
    found, in_state = [], []
    with suppress(KessError):
        found += [CHARTER] if folder.exists(CHARTER) else []
    with suppress(KessError):
        others = [name for name in folder.walk(proposals.HOME) if not proposals.is_document(name)]
        found += filter(is_markdown, others)
    with suppress(KessError):
        in_state = _in_state(folder)
        # A person may keep a note out of git, and so from readers.
        if in_state:
            found += sorted({*in_state}.intersection(tracked.markdown(folder.root, ["state"])))
    return found


def _in_state(folder: Folder) -> list[str]:
    """Without the log, which is kess's own, and the attachments, whose text is never shown."""
    names = []
    for entry in folder.names("state"):
        name = f"state/{entry}"
        if name not in (runlog.HOME, agenda.COPIES) and not entry.startswith("."):
            with suppress(KessError):
                names += [name, *folder.walk(name)]
    return list(filter(is_markdown, names))


def standing_documents(folder: Folder, settings: Config | None) -> list[str]:
    """As `documents.listed`, for a reader whom a fault of git must not stop."""
    try:
        return documents.listed(folder, settings) if settings else []
    except KessError as error:
        log.warning("The [documents] are passed over. %s", error)
        return []


def marked(folder: Folder) -> dict[str, int]:
    """The mark of each standing document and each note. Whoever needs the config reports its faults."""
    settings = None
    with suppress(KessError):
        settings = _with_documents(folder.read(config.FILE, MAX_CONFIG_BYTES) or "")
    return stamps(folder, [*standing_documents(folder, settings), *notes(folder)])


@lru_cache(1)
def _with_documents(text: str) -> Config | None:
    """The config, if it may list any. Cached, or each search of one run would repeat its warnings."""
    return config.parse(text) if re.search(r"(?m)^[^#\n]*documents", text) else None


def stamps(folder: Folder, names: Sequence[str]) -> dict[str, int]:
    """An unsettled file gets the time, so it matches no kept mark."""
    found = marks.of(folder, "", names)
    return {name: time.time_ns() if mark == marks.UNSETTLED else mark for name, mark in found.items()}


def cards(folder: Folder, names: Sequence[str]) -> list[Card]:
    """One bad file is reported and skipped."""

    def work_out() -> tuple[list[Card], list[str]]:
        found, faults = [], []
        for name in names:
            try:
                writing = read(folder, name)
            except KessError as error:
                faults.append(str(error))
                continue
            links = summaries.links_in(name, (part.section for part in writing.parts), by_kess=False)
            found.append(Card(name, writing.title, links))
        return found, faults

    if folder.exists(config.FILE):
        rows, faults = cache.remembered(folder, "writings", names, work_out)
    else:
        rows, faults = work_out()
    for fault in faults:
        log.warning("Skipped: %s", fault)
    return list(map(Card._make, rows))


def read(folder: Folder, name: str) -> Writing:
    # A long section comes in several pieces, which a reader gets as one.
    groups: list[list[sections.Section]] = []
    for piece in sections.split(documents.read(folder, name)):
        if piece.level or not groups:
            groups.append([])
        groups[-1].append(piece)
    # Every page has that anchor.
    anchors = markdown.Anchors(["main"])
    parts = []
    for group in groups:
        first = group[0]
        heading = printable(first.heading)
        blocks = _blocks(printable("".join(piece.text for piece in group)), is_opening=not first.level)
        anchor = anchors.new(heading) if first.level else ""
        parts.append(Part(Section(heading, blocks), anchor, first.level, first.line, group[-1].end))
    headed = [part for part in parts[:2] if part.level]
    if headed and headed[0].level == 1 and headed[0].section.heading:
        return Writing(headed[0].section.heading, headed[0], parts)
    return Writing(printable(name), None, parts)


def _blocks(text: str, *, is_opening: bool) -> tuple[Block, ...]:
    """A section's paragraphs, without its heading. Front matter becomes code."""
    paragraphs = []
    if is_opening:
        front, text = outline.split_front_matter(text)
        if front:
            paragraphs.append("\n".join(f"    {row}" for row in front.split("\n")))
    lines = outline.scan(text)
    if not is_opening and lines[0].level:
        del lines[0]
    paragraphs += outline.paragraphs(header.set_apart(lines))
    return tuple(Block("prose", paragraph) for paragraph in paragraphs)
