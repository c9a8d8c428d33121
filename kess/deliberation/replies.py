"""The points of a reply."""

import re
from collections.abc import Sequence

from kess.record.minutes import Point
from kess.text import one_line

MAX_POINTS = 200

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_ITEM = re.compile(r" ?([-*+•]|\d{1,3}[.)])\s")
_HEADING = re.compile(r"#{1,6}\s")
# A block of the prompt, given back whole, or a stray tag.
_ECHO = re.compile(r"<(notes|framing|question)>[^<]*</\1>|<{1,2}/?\w+>{1,2}")


def split_points(turn: str, text: str) -> tuple[Point, ...]:
    """Each paragraph, list item, heading or code block is a point. What is indented stays with its parent."""
    points: list[list[str]] = []
    fence, ended = "", True
    # Small models often write a whole numbered list on one line.
    if "\n" not in text and text.startswith("1. "):
        text = re.sub(r"(?<=[.!?]) +(?=[2-9]\. )", "\n", text)
    for line in text.split("\n"):
        opens = _FENCE.match(line)
        if fence:
            if opens and opens[1].startswith(fence) and line.strip() == opens[1]:
                fence, ended = "", True
        elif not line.strip():
            ended = True
        else:
            starts = ended or opens or _ITEM.match(line) or _HEADING.match(line)
            belongs = line.startswith(("  ", "\t")) or not (opens or re.search(r"\w", line))
            if not points or (starts and not belongs and len(points) < MAX_POINTS):
                points.append([])
            fence = opens[1] if opens else ""
            ended = bool(_HEADING.match(line))
        if points:
            points[-1].append(line)
    return tuple(Point(f"{turn}-{n}", "\n".join(lines).rstrip()) for n, lines in enumerate(points, 1))


def sentence(point: str) -> str:
    """A point as one line that can stand as a position."""
    plain = point.replace("**", "")
    return one_line(re.sub(r"(?i)^((\d+[.)]|[-*+]|#+) +)?(your answer:\s+(?=\S))?", "", plain), 400)


def telling(points: Sequence[Point]) -> Sequence[Point]:
    """The points that say something, as against headings, lead-ins and echoes of the prompt; or all, if none does."""
    empty = r"|#+ .*|\*\*[^.!?]*\*\*:?|.*:|Thank(s| you)\b[^.!]*[.!]"
    return [point for point in points if not re.fullmatch(empty, _ECHO.sub("", point.text).strip())] or points
