"""A standing document, in the sections by which it is briefed, revised and traced."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kess.legacy import outline

# A longer section is taken in parts, so that any part fits a prompt and a reply.
PART_CHARS = 6000


@dataclass(frozen=True)
class Section:
    """A heading and all up to the next, of any level. What stands before the first has no `heading`."""

    heading: str
    # That of its heading. Zero for a text that opens with none, as each later part of a long section does.
    level: int
    # The number of its first line, from 1.
    line: int
    text: str

    @property
    def end(self) -> int:
        """The number of the line after it."""
        return self.line + self.text.count("\n")

    @property
    def words(self) -> str:
        return without_gap(self.text)


def split(text: str) -> list[Section]:
    """The sections of a text with LF line ends. Joined, they give the text again, with a line end at its end."""
    if not text:
        return []
    _, body = outline.split_front_matter(text)
    front_matter = text[: len(text) - len(body)]
    lines = [outline.Line(row, fenced=True) for row in rows(front_matter)]
    if body:
        lines += outline.scan(body.removesuffix("\n"))

    groups: list[list[outline.Line]] = []
    for line in lines:
        if line.level or not groups:
            groups.append([])
        groups[-1].append(line)
    sections: list[Section] = []
    for group in groups:
        level = group[0].level
        for part in _parts(group):
            sections.append(Section(group[0].heading, level, sections[-1].end if sections else 1, part))
            level = 0
    return sections


def _parts(lines: Sequence[outline.Line]) -> Iterator[str]:
    """It breaks before a paragraph where it can, and else between two lines."""
    part: list[str] = []
    size, is_after_blank = 0, False
    for line in lines:
        is_full = size > (PART_CHARS if is_after_blank else 2 * PART_CHARS)
        if is_full and not line.is_blank:
            yield "".join(part)
            part, size = [], 0
        part.append(f"{line.text}\n")
        size += len(line.text) + 1
        is_after_blank = line.is_blank
    yield "".join(part)


def rows(text: str) -> list[str]:
    """Its lines. `splitlines` would also break where no editor does."""
    return text.removesuffix("\n").split("\n") if text else []


def without_gap(text: str) -> str:
    """Without the blank lines at its end."""
    lines = rows(text)
    while lines and not lines[-1].strip():
        lines.pop()
    return "".join(f"{line}\n" for line in lines)


def digest(text: str) -> str:
    """It is the same however the file ends its lines, and whether or not it ends the last."""
    return hashlib.sha256(text.removesuffix("\n").encode()).hexdigest()
