"""A citation of a conversation, or of one point in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from kess.errors import KessError
from kess.git import permalink
from kess.git.permalink import Permalink
from kess.record import conversation, disagreements
from kess.record.conversation import Conversation, Document
from kess.record.folder import Folder
from kess.text import did_you_mean, listing, one_line, printable, slug
from kess.views import bibtex, positions
from kess.views.standing import Standing


@dataclass(frozen=True)
class Point:
    """`line` is where it starts in the file, or 0. An older document has no anchors, and so only the line."""

    id: str
    speaker: str
    text: str
    line: int
    anchored: bool


@dataclass(frozen=True)
class Citation:
    """`path` is from the record's root. `command` prints the cited file in any clone."""

    conversation: str
    title: str
    date: str
    path: str
    commit: str
    url: str | None
    command: str
    pushed: bool
    point: Point | None
    cautions: tuple[str, ...]
    warnings: tuple[str, ...]
    bibtex: str


def cite(folder: Folder, wanted: str, forge: str | None = None) -> Citation:
    """`wanted` is an id or a part of one, then perhaps `#` and a point."""
    wanted, anchor = conversation.split(folder, wanted)
    name = conversation.find(folder, wanted)
    document = conversation.read(folder, name)
    front = document.conversation
    if document.retraction:
        raise KessError(f"{front.id} was retracted on {front.date[:10]}, so it cannot be cited.")
    point = _point(folder, document, anchor) if anchor else None
    link = permalink.pin(
        folder, name, anchor if point and point.anchored else "", point.line if point else 0, forge
    )
    standing = Standing.of(folder)
    cautions = positions.cautions(standing, front)
    about = f"Point {point.id}, by {point.speaker}." if point else ""
    where = f"Commit {link.commit[:12]}." if link.url else f"Commit {link.commit}, file {link.path}."
    rest = {
        "howpublished": f"Conversation {front.id}",
        "note": " ".join(filter(None, (about, _models(front), *cautions, where))),
    }
    author = standing.name if standing.config else link.repository or standing.name
    return Citation(
        conversation=front.id,
        title=front.title,
        date=front.date,
        path=name,
        commit=link.commit,
        url=link.url,
        command=link.command,
        pushed=link.pushed,
        point=point,
        cautions=tuple(cautions),
        warnings=tuple(_warnings(link)),
        bibtex=bibtex.entry(_key(front, anchor), author, front.title, front.date, link.url, rest),
    )


def _point(folder: Folder, document: Document, anchor: str) -> Point:
    front = document.conversation
    lines = printable(folder.read(front.path, conversation.MAX_BYTES) or "").split("\n")
    points = {each.id: each for each in (*_points(lines, document), *_unquoted(lines, document))}
    if anchor in points:
        return points[anchor]
    if not points:
        raise KessError(f"{front.id} has no points. Cite it whole, without #{anchor}.")
    for _, each in disagreements.recorded(front, document.sections):
        if each.anchor == anchor and each.quotes:
            quoted = listing((f"#{quote.point}" for quote in each.quotes), "or")
            raise KessError(f"{anchor} is a disagreement, not a point. Cite the words it rests on: {quoted}.")
    raise KessError(
        f"{front.id} has no point {anchor}.{did_you_mean(anchor, points, 0)} `kess show` gives the id of each."
    )


def _points(lines: list[str], document: Document) -> Iterator[Point]:
    front = document.conversation
    names = {each.seat: each.name for each in front.participants}
    anchors, passed = {line: number for number, line in enumerate(lines, 1) if line.startswith("<a id=")}, 0
    for section in document.sections:
        for block in (each for each in section.blocks if each.kind == "point"):
            tag = anchors.get(f'<a id="{block.point}"></a>')
            # Two speakers may use the same words, so each search starts where the last one ended.
            first = block.text.strip().partition("\n")[0]
            line = (
                tag + 1 if tag else next((n + 1 for n in range(passed, len(lines)) if first in lines[n]), 0)
            )
            passed = line or passed
            speaker = names.get(disagreements.seat_of(block.point), section.heading)
            yield Point(block.point, speaker, block.text, line, bool(tag))


def _unquoted(lines: list[str], document: Document) -> Iterator[Point]:
    """An objection, or an older document's disagreement, rests on no point, and so is cited itself."""
    for block, each in disagreements.recorded(document.conversation, document.sections):
        if not each.quotes:
            numbered = enumerate(lines, 1)
            holding = (
                n for n, text in numbered if (text == block.text if block else each.claim[:40] in text)
            )
            speaker = listing(each.speakers) or "the synthesis"
            yield Point(each.anchor, speaker, each.claim, next(holding, 0), anchored=False)


def _models(front: Conversation) -> str:
    """A seat that failed did not speak, so its model is not credited."""
    claimed = front.status == "unverifiable"
    seats = [
        f"{each.served or each.requested} ({each.name})"
        for each in filter(None, (*front.participants, front.orchestrator))
        if each.outcome != "failed" and (each.served or each.requested)
    ]
    if not seats:
        return "The document names no model, and cannot be verified." if claimed else ""
    return f"{'Models as claimed, not verified' if claimed else 'Models'}: {', '.join(seats)}."


def _key(front: Conversation, anchor: str) -> str:
    """Only kess's own ids are sure to be unique, and to suit BibTeX."""
    name = front.id
    if front.status == "unverifiable" or not re.fullmatch("[a-z0-9-]+", name):
        name = f"{slug(name)}-{sha256(front.path.encode(errors='replace')).hexdigest()[:6]}".lstrip("-")
    return ":".join(filter(None, ("kess", name, slug(anchor, 200))))


def _warnings(link: Permalink) -> Iterator[str]:
    if not link.url:
        yield f"There is no link, only the commit and the path. {one_line(link.why)}"
    if link.remote and not link.pushed:
        yield (
            f"Commit {link.commit[:10]} is not known to be on {link.remote}, so others may not find it. "
            "Push it, or run `git fetch` if it is there."
        )
