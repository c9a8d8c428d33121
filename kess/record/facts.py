"""state/memory/*.md: what people want every deliberation to know, a paragraph or list item at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kess.record.folder import Folder
from kess.text import one_line, printable, refuse_conflict, stem

HOME = "state/memory"
MAX_BYTES = 2_000_000

# It must open with a key. python-frontmatter would take any paragraph between two rules, and so lose a fact.
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_UNDERLINED = re.compile(r"^(\w.*)\n(?:={3,}|-{3,}) *$", re.MULTILINE)
_HEADING = re.compile(r"#{1,6}\s+(.*)")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+|(?=\|)")


@dataclass(frozen=True)
class Fact:
    """`heading` is the nearest one above it, or else the file's name."""

    heading: str
    text: str


def files(folder: Folder) -> list[str]:
    return [name for name in folder.walk(HOME) if name.lower().endswith(".md")]


def read(folder: Folder, name: str) -> list[Fact]:
    text = printable(folder.read(name, MAX_BYTES) or "")
    refuse_conflict(text, name)
    text = _FRONT_MATTER.sub("", text)
    text = _COMMENT.sub("", text)
    text = _UNDERLINED.sub(r"# \1", text)
    return [
        Fact(one_line(heading), one_line(" ".join(lines)))
        for heading, lines in _passages(text, stem(name))
        if any(lines)
    ]


def _passages(text: str, heading: str) -> Iterator[tuple[str, list[str]]]:
    """The lines of each paragraph, list item or table row, with its heading. Some have no lines."""
    lines: list[str] = []
    for line in text.split("\n"):
        title, item = _HEADING.match(line), _ITEM.match(line)
        if title or not re.search(r"[^\W_]", line):
            yield heading, lines
            lines = []
            if title:
                heading = title[1].rstrip("# ")
        elif item:
            yield heading, lines
            lines = [line[item.end() :]]
        else:
            lines.append(line)
    yield heading, lines
