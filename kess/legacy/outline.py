"""The lines of Markdown that a person typed: which are headings, which are code, and where paragraphs end.

A CommonMark parser would not do: to it, a fence that is never closed swallows the rest, and `##Name` is no heading.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import unescape as from_entities
from typing import NamedTuple

from kess import markdown
from kess.text import one_line

ITEM = re.compile(r"(?:[-*+•–]|\d{1,3}[.)])\s+")
# No name, label or underlined heading is longer, and the bound keeps every pattern linear.
SHORT = 200

_FENCE = re.compile(r"[ \t]*+(`{3,}+(?!.*`)|~{3,}+)")
_HASHES = re.compile(r" {0,3}(#{1,6})(?:\s++(?=\S)|(?<=##)(?=[^\W\d_]))")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*+\1){2,}+[ \t]*")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{2,})[ \t]*")
_WORD = re.compile(r"[^\W_]+")
# Not left to python-frontmatter: this may be TOML, may end in `...`, and need not be valid, as it is read by line.
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.*?)\n(?:\1|\.\.\.) *(?:\n|$)", re.DOTALL)
_KEY = re.compile(r"[\w-]+ ?[:=]")


class Line(NamedTuple):
    """A heading has a `level` and its own words in `heading`. Its `text` includes any underline."""

    text: str
    fenced: bool = False
    level: int = 0
    heading: str = ""

    @property
    def is_blank(self) -> bool:
        return not (self.fenced or self.text.strip())

    @property
    def is_rule(self) -> bool:
        return not self.fenced and bool(_RULE.fullmatch(self.text))


_BLANK = Line("")


def split_front_matter(text: str) -> tuple[str, str]:
    """Another tool's front matter and the rest. Prose between two rules is no front matter."""
    found = _FRONT_MATTER.match(text)
    if found:
        rows = found[2].split("\n")
        # MADR's opens with a comment, which a key in lower case tells from a heading.
        first = next((row for row in rows if row.strip() and not row.startswith("#")), "")
        opens_with_key = _KEY.match(rows[0]) or (_KEY.match(first) and first[0].islower())
        if opens_with_key and all(_KEY.match(row) or row[:1] in " \t-#[" for row in rows):
            return found[2], text[found.end() :]
    return "", text


def scan(text: str) -> list[Line]:
    rows = text.split("\n")
    fenced = list(_fenced(rows)) if "```" in text or "~~~" in text else [False] * len(rows)
    # Where sections open with ##, dashes right below a line are a rule that lacks its blank line.
    hashed = any(row[:3].rstrip() == "##" and not code for row, code in zip(rows, fenced, strict=True))
    lines: list[Line] = []
    for row, code in zip(rows, fenced, strict=True):
        if code:
            lines.append(Line(row, fenced=True))
        elif not row:
            lines.append(_BLANK)
        elif hashes := _HASHES.match(row):
            words = row[hashes.end() :].rstrip()
            # Hashes that close a heading follow a space, unlike that of `C#`.
            if words.rstrip("#").endswith(" "):
                words = words.rstrip("#")
            lines.append(Line(row, level=len(hashes[1]), heading=_shown(words)))
        elif _UNDERLINE.fullmatch(row) and not (hashed and "-" in row) and _can_head(lines[-2:]):
            above = lines.pop().text
            lines.append(Line(f"{above}\n{row}", level=1 if "=" in row else 2, heading=_shown(above)))
        else:
            lines.append(Line(row))
    return lines


def trimmed(lines: Sequence[Line]) -> Sequence[Line]:
    """Without the blank lines and rules that set it off from its neighbours."""
    start, end = 0, len(lines)
    while start < end and (lines[start].is_blank or lines[start].is_rule):
        start += 1
    while start < end and (lines[end - 1].is_blank or lines[end - 1].is_rule):
        end -= 1
    return lines[start:end]


def joined(lines: Sequence[Line]) -> str:
    return "\n".join([line.text for line in lines]).rstrip()


def paragraphs(lines: Sequence[Line]) -> list[str]:
    """A fence, a table and a list each stay whole, and what is indented stays with its parent."""
    groups: list[list[Line]] = []
    ended, in_list = True, False
    for line in trimmed(lines):
        if not line.is_blank:
            item = not line.fenced and bool(ITEM.match(line.text))
            belongs = line.text.startswith(("  ", "\t")) or line.is_rule or (item and in_list)
            if not groups or line.level or (ended and not belongs):
                groups.append([])
                in_list = False
            in_list |= item
        ended = line.is_blank or bool(line.level)
        groups[-1].append(line)
    return list(map(joined, groups))


@lru_cache(1000)
def bare(text: str) -> str:
    """The start of a line, without emphasis, and spelt one way however it was typed."""
    start = unicodedata.normalize("NFC", markdown.unescape(text[:SHORT]))
    return one_line(re.sub(r"[*`]|(?<!\w)_+|_+(?!\w)", "", start))


def plain(text: str) -> str:
    """Markdown within a line, as the text that it shows."""
    # After a word, nothing can be taken for the start of a list or a table.
    return one_line(markdown.plain(f"x {text}")[1:])


@lru_cache(1000)
def _shown(heading: str) -> str:
    """Without its markup, unless a word would go with that, as a link's address does."""
    shown = plain(heading)
    is_whole = _WORD.findall(shown) == _WORD.findall(from_entities(heading))
    return shown if shown and is_whole else one_line(markdown.unescape(heading))


def _fenced(rows: Sequence[str]) -> Iterator[bool]:
    """For each row, whether it is in a fence. One that is never closed is text, or it would swallow later speakers."""
    marks = [_fence_mark(row) for row in rows]
    # Going up from the end, the longest closing mark of each kind that lies below.
    longest = {"`": 0, "~": 0}
    closable = set()
    for index in reversed(range(len(rows))):
        if mark := marks[index]:
            if len(mark) <= longest[mark[0]]:
                closable.add(index)
            if rows[index].strip() == mark:
                longest[mark[0]] = max(longest[mark[0]], len(mark))
    fence = ""
    for index, mark in enumerate(marks):
        yield bool(fence) or index in closable
        if not fence:
            fence = mark if index in closable else ""
        elif mark.startswith(fence) and rows[index].strip() == mark:
            fence = ""


def _fence_mark(row: str) -> str:
    found = _FENCE.match(row)
    return found[1] if found else ""


def _can_head(above: Sequence[Line]) -> bool:
    """Whether the last of these lines stands alone, and is neither a sentence nor an item."""
    if not above:
        return False
    *before, line = above
    words = line.text.strip()
    alone = all(other.is_blank or other.is_rule or other.level for other in before)
    taken = line.fenced or line.level or line.is_rule or words.startswith(("- ", "* ", ">", "|", "—"))
    return alone and not taken and 0 < len(words) <= SHORT and not words.endswith((".", ",", ":"))
