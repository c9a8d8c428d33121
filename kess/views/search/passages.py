"""A document as the index holds it, in passages without markup, and the snippet that shows a match."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kess import markdown
from kess.markdown import Block
from kess.text import printable
from kess.views.search import terms

SNIPPET_CHARS = 300
LEAD_CHARS = 60
# No printable text holds these, so a snippet can lose them again. The first two stand for `++` and `#`.
SIGNS, OPEN, CLOSE, _GAP = "\x01\x02", "\x03", "\x04", "\x1f"

_UNSPACED = re.compile(f"[{terms.UNSPACED}]+")
_SIGNED = re.compile(r"(?<=[A-Za-z])(\+\+|#(?!\w))")
_MATCH = re.compile(f"{OPEN}([^{CLOSE}]*){CLOSE}")
_ADDED = str.maketrans("", "", SIGNS + _GAP)
_MARKUP = re.compile(r"[\\`*_\[<&~|#>]|^[^\S\n]*[-+=]", re.MULTILINE)
_BULLET = re.compile(r"^(- *)+(?= )|^-$")


@dataclass(frozen=True)
class Passage:
    """One line of text. `point` is its anchor, or empty."""

    text: str
    point: str = ""


@dataclass(frozen=True)
class Snippet:
    """`matches` are the slices of `text` that matched."""

    text: str
    matches: tuple[tuple[int, int], ...]
    point: str | None = None


def of(block: Block) -> Iterator[Passage]:
    for paragraph in _plain(block.text).split("\n\n"):
        if words := [word for line in paragraph.split("\n") for word in _BULLET.sub("", line).split()]:
            yield Passage(" ".join(words), block.point)


def prepared(text: str) -> str:
    """So that each character of unspaced text is a token, and `C++` and `C#` are more than `C`."""
    if "++" in text or "#" in text:
        text = _SIGNED.sub(lambda sign: sign[0] + _GAP + SIGNS[sign[0] == "#"] + _GAP, text)
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: _GAP + _GAP.join(run[0]) + _GAP, unicodedata.normalize("NFC", text))


def snippet(marked: Sequence[Passage]) -> Snippet:
    """From the first of the passages that hold the most different matches, and of those a point if any is."""

    def worth(passage: Passage) -> tuple[int, bool]:
        found = {each.lower() for each in _MATCH.findall(passage.text)}
        return len(found), bool(found and passage.point)

    best = max(marked, key=worth)
    pieces, spans, length = _MATCH.split(best.text.translate(_ADDED)), [], 0
    for number, piece in enumerate(pieces):
        if number % 2:
            spans.append((length, length + len(piece)))
        length += len(piece)
    text = "".join(pieces)
    start, end = _window(text, spans)
    lead = "…" * (start > 0)
    shift = len(lead) - start
    return Snippet(
        lead + text[start:end] + "…" * (end < len(text)),
        tuple((first + shift, min(last, end) + shift) for first, last in spans if start <= first < end),
        best.point or None,
    )


def by_line(marked: str, points: Sequence[str]) -> list[Passage]:
    """The passages of a marked body. A phrase that runs on into the next is marked in each."""
    lines = _MATCH.sub(lambda match: match[0].replace("\n", f"{CLOSE}\n{OPEN}"), marked).split("\n")
    return [Passage(*each) for each in zip(lines, points, strict=False)]


def _window(text: str, spans: Sequence[tuple[int, int]]) -> tuple[int, int]:
    room = SNIPPET_CHARS - 2
    if len(text) <= room:
        return 0, len(text)
    spans = spans[:200]

    def variety(first: int) -> int:
        return len({text[a:b].lower() for a, b in spans if first <= a and b <= first + room - LEAD_CHARS})

    first = max((first for first, _ in spans), key=variety, default=0)
    start = max(0, min(first - LEAD_CHARS, len(text) - room))
    if start and (space := text.find(" ", start - 1, first)) >= 0:
        start = space + 1
    end = min(start + room, len(text))
    if end < len(text) and (space := text.rfind(" ", end - 30, end + 1)) > first:
        end = space
    return start, end


def _plain(text: str) -> str:
    if not _MARKUP.search(text):
        return text
    # Rendering swallows a link's definition, and an entity can spell a control character.
    return printable(markdown.plain(text.replace("]:", "\\]:")))
