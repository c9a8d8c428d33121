"""The disagreements that a conversation records, read back from the sections that `layout` wrote."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from kess import legacy
from kess.markdown import Block, Section, unescape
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


def recorded(front: Conversation, sections: Sequence[Section]) -> Iterator[tuple[Block | None, Disagreement]]:
    """Each with the block that states it, where there is one. Only a person's resolutions are known here."""
    names, count = {each.seat: each.name for each in front.participants}, Counter[str]()
    for block, kind, claim, cited, seats in _stated(front, sections):
        count[word := kind if kind in ("dissent", "objection") else "tension"] += 1
        anchor = f"{word}-{count[word]}"
        notes = (each for each in front.resolutions if anchor in each.resolves)
        yield (
            block,
            Disagreement(
                id=f"{front.id}#{anchor}",
                conversation=front.id,
                path=front.path,
                question=front.title,
                date=front.date,
                anchor=anchor,
                type=kind,
                claim=claim,
                seats=seats,
                speakers=tuple(names.get(seat, seat) for seat in seats),
                quotes=tuple(Quote(each.label, each.point, each.text) for each in cited),
                resolved=next((Resolution(each.date, text=each.text) for each in notes), None),
            ),
        )


def unheard(sections: Sequence[Section]) -> set[str]:
    """The seats of which the synthesis cites nothing."""
    blocks = (block for each in sections if each.heading == "Dissent" for block in each.blocks)
    lines = (each.text for each in blocks if each.kind == "prose" and each.text.startswith("**Unheard:**"))
    return {seat_of(point) for line in lines for point in _UNHEARD.findall(line)}


def seat_of(point: str) -> str:
    return point.rsplit("-", 2)[0]


def _stated(
    front: Conversation, sections: Sequence[Section]
) -> Iterator[tuple[Block | None, str, str, list[Block], tuple[str, ...]]]:
    if front.status == "unverifiable":
        yield from ((None, "unstated", claim, [], ()) for claim in legacy.disagreements(sections))
        return
    for section in (each for each in sections if each.heading in _PATTERNS and not each.turn):
        for number, block in enumerate(section.blocks, 1):
            if block.kind != "prose" or not block.text.startswith("**"):
                continue
            if found := _PATTERNS[section.heading].fullmatch(block.text):
                cited = list(takewhile(_is_citation, section.blocks[number:]))
                if seats := tuple(dict.fromkeys(seat_of(each.point) for each in cited)):
                    yield (
                        block,
                        found.groupdict().get("type", "dissent"),
                        unescape(found["claim"]),
                        cited,
                        seats,
                    )
            elif found := _OBJECTION.fullmatch(block.text):
                words = [each.text for each in section.blocks[number : number + 1] if each.kind == "quote"]
                seats = tuple(
                    each.seat for each in front.participants if each.name == unescape(found["name"])
                )
                yield block, "objection", "".join(words) or "It gave no reason.", [], seats


def _is_citation(block: Block) -> bool:
    return block.kind == "citation"
