"""The disagreements that a conversation records.

One with a memo lists them in its front matter. Those of earlier ones are read from their prose, by patterns that
never change.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from kess import legacy
from kess.markdown import Block, Section, blocks_of, escape, unescape
from kess.record.conversation import Conversation

_PATTERNS = {
    "Dissent": re.compile(r"\*\*.*?:\*\* (?P<claim>.*)"),
    "Synthesis": re.compile(
        r"\*\*(?P<claim>.*)\*\* \*A tension of (?P<type>fact|value|uncertainty), between .*\*"
    ),
}
_OBJECTION = re.compile(r"\*\*(?P<name>.*) objects\.\*\* Requested .*")
_UNHEARD = re.compile(r"\(#([a-z0-9-]+)\)")


@dataclass(frozen=True)
class Quote:
    label: str
    point: str
    text: str


@dataclass(frozen=True)
class Resolution:
    """By a later conversation, whose `path` it has, or by a person, whose `text` it has."""

    date: str
    path: str = ""
    text: str = ""


@dataclass(frozen=True)
class Disagreement:
    """`id` is the conversation's, then `#` and the anchor.

    `type` is `dissent` or `objection`; for a tension `fact`, `value` or `uncertainty`; in an older document `unstated`.
    There it may be made of several paragraphs or items, and `aliases` are the anchors of all but the first.
    """

    id: str
    conversation: str
    path: str
    question: str
    date: str
    anchor: str
    type: str
    claim: str
    seats: tuple[str, ...]
    speakers: tuple[str, ...]
    quotes: tuple[Quote, ...]
    resolved: Resolution | None = None
    aliases: tuple[str, ...] = ()

    @property
    def anchors(self) -> tuple[str, ...]:
        return self.anchor, *self.aliases


@dataclass(frozen=True)
class _Stated:
    """A disagreement as a section states it. In an older document it has no block of its own."""

    block: Block | None
    type: str
    claim: str
    seats: tuple[str, ...] = ()
    cited: Sequence[Block] = ()
    passages: int = 1


def recorded(front: Conversation, sections: Sequence[Section]) -> Iterator[tuple[Block | None, Disagreement]]:
    """Each with the block that states it, where there is one. Only a person's resolutions are known here."""
    names = {participant.seat: participant.name for participant in front.participants}
    count: Counter[str] = Counter()
    for stated in _stated(front, sections):
        word = stated.type if stated.type in ("dissent", "objection") else "tension"
        # Each passage has a number, since citations and resolutions name them.
        anchors = [f"{word}-{count[word] + place}" for place in range(1, stated.passages + 1)]
        anchor = anchors[0]
        count[word] += stated.passages
        disagreement = Disagreement(
            id=f"{front.id}#{anchor}",
            conversation=front.id,
            path=front.path,
            question=front.title,
            date=front.date,
            anchor=anchor,
            type=stated.type,
            claim=stated.claim,
            seats=stated.seats,
            speakers=tuple(names.get(seat, seat) for seat in stated.seats),
            quotes=tuple(Quote(block.label, block.point, block.text) for block in stated.cited),
            resolved=_resolution(front, anchors),
            aliases=tuple(anchors[1:]),
        )
        yield stated.block, disagreement


def unheard(front: Conversation, sections: Sequence[Section]) -> set[str]:
    """The seats of which the synthesis cites nothing."""
    if front.disagreements is not None:
        return set(front.unheard)
    seats: set[str] = set()
    for block in blocks_of(section for section in sections if section.heading == "Dissent"):
        if block.kind == "prose" and block.text.startswith("**Unheard:**"):
            seats.update(map(seat_of, _UNHEARD.findall(block.text)))
    return seats


def seat_of(point: str) -> str:
    """`maren` for the point `maren-1-2`."""
    return point.rsplit("-", 2)[0]


def number_of(point: str, has_rounds: bool) -> str:
    """`2` for the point `maren-1-2`, or `1.2` in a conversation of several rounds."""
    turn, _, number = point.rpartition("-")
    return f"{turn.rpartition('-')[2]}.{number}" if has_rounds else number


def _resolution(front: Conversation, anchors: Sequence[str]) -> Resolution | None:
    """The one that left none of these anchors unresolved."""
    unresolved = set(anchors)
    for notice in front.resolutions:
        unresolved.difference_update(notice.resolves)
        if not unresolved:
            return Resolution(notice.date, text=notice.text)
    return None


def _stated(front: Conversation, sections: Sequence[Section]) -> Iterator[_Stated]:
    if front.status == "unverifiable":
        for split in legacy.disagreements(sections, (speaker.name for speaker in front.participants)):
            yield _Stated(None, "unstated", split.claim, passages=split.passages)
        return
    if front.disagreements is not None:
        yield from _listed(front, sections)
        return
    for section in sections:
        if section.heading in _PATTERNS and not section.turn:
            yield from _stated_in(front, section)


def _listed(front: Conversation, sections: Sequence[Section]) -> Iterator[_Stated]:
    names = {participant.seat: participant.name for participant in front.participants}
    points = {block.point: block.text for block in blocks_of(sections) if block.kind == "point"}
    has_rounds = any(not section.turn.endswith("-1") for section in sections if section.turn)
    unclaimed = blocks_of(
        section for section in sections if section.heading in _PATTERNS and not section.turn
    )
    for stated in front.disagreements or ():
        cited = []
        for point in stated.points:
            if point in points:
                label = f"{names.get(seat_of(point), '')}, point {number_of(point, has_rounds)}"
                cited.append(Block("citation", points[point], point, label))
        block = _take_block(unclaimed, stated.claim)
        yield _Stated(block, stated.type, stated.claim, stated.seats, cited)


def _take_block(blocks: list[Block], claim: str) -> Block | None:
    """Remove and return the first block that shows this claim, which is where its anchor belongs."""
    # A dissent that the memo cut short stands whole further down, with no label.
    escaped = escape(claim)
    alone = (("quote", claim), ("prose", escaped))
    for place, block in enumerate(blocks):
        if block.text.endswith(f":** {escaped}") or (block.kind, block.text) in alone:
            return blocks.pop(place)
    return None


def _stated_in(front: Conversation, section: Section) -> Iterator[_Stated]:
    for following, block in enumerate(section.blocks, 1):
        if block.kind != "prose" or not block.text.startswith("**"):
            continue
        if found := _PATTERNS[section.heading].fullmatch(block.text):
            cited = list(takewhile(_is_citation, section.blocks[following:]))
            seats = tuple(dict.fromkeys(seat_of(citation.point) for citation in cited))
            if seats:
                kind = found.groupdict().get("type", "dissent")
                yield _Stated(block, kind, unescape(found["claim"]), seats, cited)
        elif found := _OBJECTION.fullmatch(block.text):
            name = unescape(found["name"])
            seats = tuple(participant.seat for participant in front.participants if participant.name == name)
            below = section.blocks[following : following + 1]
            reason = below[0].text if below and below[0].kind == "quote" else ""
            yield _Stated(block, "objection", reason or "It gave no reason.", seats)


def _is_citation(block: Block) -> bool:
    return block.kind == "citation"
