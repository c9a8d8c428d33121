"""A citation of a conversation, or of one point in it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import accumulate

from kess import legacy
from kess.errors import KessError
from kess.git import permalink
from kess.git.permalink import Permalink
from kess.markdown import Block
from kess.record import conversation, disagreements
from kess.record.conversation import Conversation, Document
from kess.record.folder import Folder
from kess.text import did_you_mean, listing, one_line, printable, slug
from kess.views import anchors, bibtex, positions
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
    if point:
        link = permalink.pin(folder, name, anchor if point.anchored else "", point.line, forge)
    else:
        link = permalink.pin(folder, name, "", 0, forge)
    standing = Standing.of(folder)
    cautions = positions.cautions(standing, front)
    about = f"Point {point.id}, by {point.speaker}." if point else ""
    where = f"Commit {link.commit[:12]}." if link.url else f"Commit {link.commit}, file {link.path}."
    notes = [about, _models(front), *cautions, where]
    rest = {"howpublished": f"Conversation {front.id}", "note": " ".join(note for note in notes if note)}
    author = standing.name
    if link.repository and not standing.config:
        author = link.repository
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
    points = {point.id: point for point in (*_points(lines, document), *_unquoted(lines, document))}
    if anchor == anchors.POSITION:
        return _position(lines, front)
    if anchor in points:
        return points[anchor]
    if not points:
        raise KessError(f"{front.id} has no points. Cite it whole, without #{anchor}.")
    for _, disagreement in disagreements.recorded(front, document.sections):
        if disagreement.anchor == anchor and disagreement.quotes:
            quoted = listing((f"#{quote.point}" for quote in disagreement.quotes), "or")
            raise KessError(f"{anchor} is a disagreement, not a point. Cite the words it rests on: {quoted}.")
    hint = did_you_mean(anchor, points, 0)
    raise KessError(f"{front.id} has no point {anchor}.{hint} `kess show` gives the id of each.")


def _position(lines: list[str], front: Conversation) -> Point:
    """What the file itself decided. A later ruling is among the cautions."""
    text = anchors.position_of(front)
    if front.status == "unverifiable":
        line = _last_line_of_words(lines, legacy.without_options(text))
    else:
        heading = lines.index("## Position") + 1 if "## Position" in lines else 0
        line = next((number for number, row in enumerate(lines, 1) if number > heading > 0 and row), 0)
    return Point(
        anchors.POSITION, "the synthesis" if front.participants else "its authors", text, line, False
    )


def _last_line_of_words(lines: list[str], text: str) -> int:
    """Where these words begin, however they are marked up and wrapped. An answer may have had them first."""
    rows = [_letters(re.sub(r"^\s*\d+[.)] |\]\([^()]*+\)", "", line)) for line in lines]
    whole, wanted = "".join(rows), _letters(text)
    for length in (len(wanted), 60, 20):
        if wanted and (place := whole.rfind(wanted[:length])) >= 0:
            return bisect_right(list(accumulate(map(len, rows))), place) + 1
    return 0


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _points(lines: list[str], document: Document) -> Iterator[Point]:
    names = {participant.seat: participant.name for participant in document.conversation.participants}
    tag_lines = {line: number for number, line in enumerate(lines, 1) if line.startswith("<a id=")}
    last_line = 0
    for section in document.sections:
        for block in section.blocks:
            if block.kind != "point":
                continue
            tag_line = tag_lines.get(f'<a id="{block.point}"></a>')
            if tag_line:
                line = tag_line + 1
            else:
                # Two speakers may use the same words, so each search starts where the last one ended.
                opening = block.text.strip().partition("\n")[0]
                line = _line_holding(lines, opening, after=last_line)
            last_line = line or last_line
            speaker = names.get(disagreements.seat_of(block.point), section.heading)
            yield Point(block.point, speaker, block.text, line, anchored=bool(tag_line))


def _unquoted(lines: list[str], document: Document) -> Iterator[Point]:
    """An objection, or an older document's disagreement, rests on no point, and so is cited itself."""
    for block, disagreement in disagreements.recorded(document.conversation, document.sections):
        if disagreement.quotes:
            continue
        opening = disagreement.claim.partition("\n")[0].removesuffix(";")[:40]
        line = _line_of(lines, block) if block else _line_holding(lines, opening)
        speaker = listing(disagreement.speakers) or "the synthesis"
        for anchor in disagreement.anchors:
            yield Point(anchor, speaker, disagreement.claim, line, anchored=False)


def _line_of(lines: list[str], block: Block) -> int:
    if block.kind == "quote":
        # An objection stands at the end, after any answer that has the same words.
        opening = block.text.strip().partition("\n")[0]
        return _line_holding(lines, opening, after=_line_holding(lines, "## Synthesis"))
    return lines.index(block.text) + 1 if block.text in lines else 0


def _line_holding(lines: list[str], text: str, after: int = 0) -> int:
    """The number of the first line after line `after` that holds the text, or 0."""
    for index in range(after, len(lines)):
        if text in lines[index]:
            return index + 1
    return 0


def _models(front: Conversation) -> str:
    """A sentence that credits the models, without those of seats that failed and so did not speak."""
    credited = []
    for participant in (*front.participants, front.orchestrator):
        if participant is None or participant.outcome == "failed":
            continue
        if model := participant.served or participant.requested:
            credited.append(f"{model} ({participant.name})")
    models = ", ".join(credited)
    if front.status != "unverifiable":
        return f"Models: {models}." if models else ""
    if models:
        return f"Models as claimed, not verified: {models}."
    return "The document names no model, and cannot be verified."


def _key(front: Conversation, anchor: str) -> str:
    """The BibTeX key. Only kess's own ids are sure to be unique and valid, so any other gets a hash of its path."""
    name = front.id
    if front.status == "unverifiable" or not re.fullmatch("[a-z0-9-]+", name):
        digest = sha256(front.path.encode(errors="replace")).hexdigest()
        name = f"{slug(name)}-{digest[:6]}".lstrip("-")
    point = slug(anchor, 200)
    return f"kess:{name}:{point}" if point else f"kess:{name}"


def _warnings(link: Permalink) -> Iterator[str]:
    if not link.url:
        yield f"There is no link, only the commit and the path. {one_line(link.why)}"
    if link.remote and not link.pushed:
        yield (
            f"Commit {link.commit[:10]} is not known to be on {link.remote}, so others may not find it. "
            "Push it, or run `git fetch` if it is there."
        )
