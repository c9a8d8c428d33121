"""A document as the index holds it, in passages without markup, and the snippet that shows a match."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kess import markdown
from kess.markdown import Block
from kess.text import OPTIONAL_MARKS, PLAIN_LETTERS, folded, printable
from kess.views.search import terms

SNIPPET_CHARS = 300
LEAD_CHARS = 60

# Control characters that are added to the text. Printable text holds none, so a snippet can drop them again.
# These are tokens that stand for the signs of `C++` and `C#`.
_SIGN_TOKENS = {"++": "\x01", "#": "\x02"}
SIGNS = "".join(_SIGN_TOKENS.values())
# These stand around a match.
OPEN, CLOSE = "\x03", "\x04"
# This parts two tokens as a space would.
_GAP = "\x1f"
# SQLite takes ß and vowel marks for letters. A word that has one is indexed folded, and followed by its own
# spelling in hexadecimal, in digits that are no token.
_FOLDED, _SPELLING, _END = "\x05", "\x06", "\x07"
_HEX, _UNSEEN_HEX = "0123456789abcdef", "".join(map(chr, range(0x0E, 0x1E)))
_TO_UNSEEN, _FROM_UNSEEN = str.maketrans(_HEX, _UNSEEN_HEX), str.maketrans(_UNSEEN_HEX, _HEX)
_RESPELT = re.compile(f"{_FOLDED}([^{_SPELLING}]*){_SPELLING}([{_UNSEEN_HEX}]*){_END}")
_MARKED_WORD = f"(?:[^\\W_]|[{OPTIONAL_MARKS}])+"
_UNFOLDED = f"[{OPTIONAL_MARKS}{''.join(PLAIN_LETTERS)}أإآؤئ]"

_UNSPACED = re.compile(f"[{terms.RUN_ON}]+")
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
    """One passage for each paragraph, without markup or bullets."""
    for paragraph in _plain(block).split("\n\n"):
        words = []
        for line in paragraph.split("\n"):
            words += _BULLET.sub("", line).split()
        if words:
            yield Passage(" ".join(words), block.point)


def prepared(text: str) -> str:
    """The text as FTS5 gets it: each character of unspaced text is a token, and `C++` and `C#` differ from `C`."""
    if "++" in text or "#" in text:
        text = _SIGNED.sub(lambda sign: sign[0] + _GAP + _SIGN_TOKENS[sign[0]] + _GAP, text)
    if text.isascii():
        return text
    text = _UNSPACED.sub(lambda run: _GAP + _GAP.join(run[0]) + _GAP, unicodedata.normalize("NFC", text))
    return re.sub(_MARKED_WORD, _with_folded, text) if re.search(_UNFOLDED, text.lower()) else text


def _with_folded(word: re.Match[str]) -> str:
    plain = folded(word[0])
    # The joiners of an emoji fold to nothing.
    if not plain or plain == word[0].lower():
        return word[0]
    return f"{_FOLDED}{plain}{_SPELLING}{word[0].encode(errors='replace').hex().translate(_TO_UNSEEN)}{_END}"


def _as_spelt(word: re.Match[str]) -> str:
    """The word as it was written, with the highlights that its folded form got."""
    spelt = bytes.fromhex(word[2].translate(_FROM_UNSEEN)).decode(errors="replace")
    marks = [char for char in word[1] if char in (OPEN, CLOSE)]
    opens, closes = marks[:1] == [OPEN], marks[-1:] == [CLOSE]
    return OPEN * opens + spelt + CLOSE * closes


def snippet(highlighted: Sequence[Passage], position: str = "") -> Snippet:
    """A snippet of the passage with the most different matches. `position` is highlighted too.

    Among equals the point that became the position wins, then any point, and then the first.
    """
    best = max(highlighted, key=partial(_worth, position.removesuffix("…")))
    text, spans = _without_highlights(best.text)
    start, end = _window(text, spans)
    lead = "…" if start > 0 else ""
    trail = "…" if end < len(text) else ""
    shift = len(lead) - start
    matches = [(first + shift, min(last, end) + shift) for first, last in spans if start <= first < end]
    return Snippet(lead + text[start:end] + trail, tuple(matches), best.point or None)


def _worth(position: str, passage: Passage) -> tuple[int, bool, bool]:
    matches = {match.lower() for match in _MATCH.findall(passage.text)}
    is_point = bool(matches and passage.point)
    return len(matches), is_point and bool(position) and position in passage.text, is_point


def _without_highlights(highlighted: str) -> tuple[str, list[tuple[int, int]]]:
    """The text as it was written, and where in it each match starts and ends."""
    # Every second piece is a match.
    pieces = _MATCH.split(_RESPELT.sub(_as_spelt, highlighted).translate(_ADDED))
    spans = []
    length = 0
    for number, piece in enumerate(pieces):
        if number % 2:
            spans.append((length, length + len(piece)))
        length += len(piece)
    return "".join(pieces), spans


def by_line(highlighted: str, points: Sequence[str]) -> list[Passage]:
    """The passages of a highlighted body. A phrase that runs on into the next is highlighted in both."""
    closed = _MATCH.sub(lambda match: match[0].replace("\n", f"{CLOSE}\n{OPEN}"), highlighted)
    return [Passage(line, point) for line, point in zip(closed.split("\n"), points, strict=False)]


def _window(text: str, spans: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """The start and the end of the stretch that shows the most different matches, cut at spaces if it can be."""
    room = SNIPPET_CHARS - 2  # An ellipsis may stand at either end.
    if len(text) <= room:
        return 0, len(text)
    spans = spans[:200]

    def different_matches(since: int) -> int:
        until = since + room - LEAD_CHARS
        return len({text[first:last].lower() for first, last in spans if since <= first and last <= until})

    first_match = max((first for first, _ in spans), key=different_matches, default=0)
    start = max(0, min(first_match - LEAD_CHARS, len(text) - room))
    if start > 0:
        space = text.find(" ", start - 1, first_match)
        if space >= 0:
            start = space + 1
    end = min(start + room, len(text))
    if end < len(text):
        space = text.rfind(" ", end - 30, end + 1)
        if space > first_match:
            end = space
    return start, end


def _plain(block: Block) -> str:
    text = block.text
    if not _MARKUP.search(text):
        return text
    if block.kind != "prose":
        return markdown.plain(text, as_said=True)
    # Rendering swallows a link's definition, and an entity can spell a control character.
    return printable(markdown.plain(text.replace("]:", "\\]:")))
