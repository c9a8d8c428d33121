"""Markdown in which other people's words stay words: escaped on one line, or quoted whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from hashlib import sha256
from html import escape as to_entities
from html import unescape as from_entities
from typing import Literal

import comrak

from kess import signs
from kess.text import one_line

_VERBATIM = re.compile(r"(`{3,})verbatim\n(.*)\n\1", re.DOTALL)
# The line above a quotation that makes it a point, with its anchor, or a citation, with its label and point.
_LEAD = re.compile(r'(?:<a id="([a-z0-9-]+)"></a>|\[(.*)\]\(#([a-z0-9-]+)\):)\n')
_BAR = re.compile("\n> ?")
_UNQUOTED = re.compile(r"\n(?!>(?: |\n|\Z))")
_TURN = re.compile(r"<!-- turn: ([a-z0-9-]+) -->")
# Most paragraphs are like this, and need no renderer.
WITHOUT_MARKUP = re.compile(r"[A-Za-z][A-Za-z0-9 ,.;:?!'()%/-]*+(?<! )")
_WORD = re.compile(r"[^\W\d_]+")
_LIST_TAG = re.compile(r'<(/?)(?:ul|(ol)(?: start="(\d+)")?)>\n?|(<li>)\n?')
# Raw HTML, images, headings as large as a speaker's, and definitions that reach across the document.
_ACTIVE_HTML = re.compile(r"<!-- raw HTML omitted -->|<img |<h[12]>")
_SWALLOWED = re.compile(r"\\|\*|_|~|&|\$\$")
# The renderer lets no NUL through, so one can mark where a piece was hidden.
_STAND_IN = re.compile(r"\0(\d+)k")
_MARKUP = re.compile(r"""\d+[.)](?!\S)|[-\s\\*_~`#<>|:+=!"'()\[\]]""")
_TAG_NAME = re.compile(r"""</?\w+(?: class="language-| href=| align="\w+")?""")
_DEFINITION = re.compile(r"\]:")


@dataclass(frozen=True, slots=True)
class Block:
    """`prose` is kess's own Markdown. The other kinds hold someone's words exactly.

    A `point` has its anchor in `point`; a `citation` copies from that point, and `label` says whose it is.
    """

    kind: Literal["prose", "quote", "point", "citation"]
    text: str
    point: str = ""
    label: str = ""


@dataclass(frozen=True)
class Section:
    """The opening section has no heading. `turn` is set where the section is one seat's turn."""

    heading: str
    blocks: tuple[Block, ...]
    turn: str = ""


class Anchors:
    """The anchors of one page."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)
        self._counts: Counter[str] = Counter()

    def new(self, heading: str) -> str:
        """Spelt as a forge would, so that a link written for the Markdown also holds on the site."""
        anchor = stem = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") or "section"
        while anchor in self.taken:
            self._counts[stem] += 1
            anchor = f"{stem}-{self._counts[stem]}"
        self.taken.add(anchor)
        return anchor


def escape(text: str) -> str:
    """One line of Markdown that shows exactly this text."""
    line = re.sub(r"[\\`*\[\]<>|~$#]|&(?=#?\w+;)|(?<!\w)_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    # At the start of a line, these would open a list or underline a heading.
    return re.sub(r"^(\d*)((?<!\d)[-+=]|(?<=\d)[.)](?= |$))", r"\1\\\2", line)


def unescape(line: str) -> str:
    return re.sub(r"\\([^\w\s]|_)", r"\1", line) if "\\" in line else line


def to_html(text: str, *, show_html: bool = True) -> str:
    """Raw HTML is shown as text, or left out; it never passes."""
    return _renderer(show_html)(text)


@lru_cache(200)
def shown(text: str, *, as_said: bool = False) -> str:
    """HTML in which formulas, and signs that are no markup, stand as they were written.

    `as_said` is for someone's own words, in which a backslash is a sign and escapes nothing. Cached, since
    labels recur, and a page quotes its own points.
    """
    if not _SWALLOWED.search(text):
        return to_html(text)
    hidden: list[str] = []
    # No text holds its own digest.
    stand_in = "k" + sha256(text.encode(errors="replace")).hexdigest()[:16]

    def restored(marked: str, spell: Callable[[str], str]) -> str:
        return _STAND_IN.sub(lambda found: spell(hidden[int(found[1])]), marked.replace(stand_in, "\0"))

    def hide(piece: str) -> str:
        # It may hold one that was hidden before.
        hidden.append(restored(piece.replace("\0", "\ufffd"), str))
        return f"{stand_in}{len(hidden) - 1}k"

    html = to_html(signs.hide_in_words(text, hide) if as_said else signs.hide_in_prose(text, hide))
    return restored(html, lambda piece: to_entities(piece, quote=False).replace('"', "&quot;"))


def plain(text: str, *, as_said: bool = False) -> str:
    """The words of some Markdown without its markup."""
    if WITHOUT_MARKUP.fullmatch(text):
        return text
    if text.startswith("| ") and not as_said:
        rows = [row for row in text.split("\n") if not row.startswith("|---")]
        return "\n".join(unescape(row.removeprefix("| ").removesuffix(" |").strip()) for row in rows)
    html = shown(text, as_said=as_said)
    if as_said and loses_words(text, html):
        return text
    # The end of an item or a list needs no line of its own, after a paragraph's or an inner list's.
    html = re.sub(r"(?<=\n)</li>\n", "", html).replace("</p>\n", "\n\n")
    return from_entities(re.sub(r"<[^>]*>", "", _with_markers(html))).strip()


def loses_words(text: str, html: str) -> bool:
    """Whether rendering swallowed a word, as it does a link definition's or a surplus table cell's."""
    # Links and their definitions, cells, entities and what follows a fence. Nothing else holds words unseen.
    if not ("]" in text or "|" in text or "&" in text or "```" in text or "~~~" in text):
        return False
    seen = from_entities(html)
    present = set(_WORD.findall(seen))
    if any(word not in seen for word in set(_WORD.findall(text)) - present):
        return True
    # Most prose with a bracket only has a link.
    if not any(mark in text for mark in ("|", "]:", "```", "~~~")):
        return False
    # What was swallowed may be only a number, or a word that also stands elsewhere.
    written = Counter(_MARKUP.sub("", from_entities(text)))
    return bool(written - Counter(from_entities(_TAG_NAME.sub("", html))))


def write(sections: list[Section]) -> str:
    parts = []
    for section in sections:
        if section.heading:
            parts.append(f"## {escape(section.heading)}")
        if section.turn:
            parts.append(f"<!-- turn: {section.turn} -->")
        parts += map(_write_block, section.blocks)
    return "\n\n".join(parts) + "\n"


def read(body: str) -> list[Section]:
    """The inverse of `write`. Quoted text has no blank line and no line of its own, so it cannot mislead."""
    sections: list[Section] = []
    blocks: list[Block] = []
    heading = turn = ""
    for spaced in body.rstrip("\n").split("\n\n"):
        chunk = spaced.lstrip("\n")
        if not chunk or chunk.isspace():
            continue
        if chunk.startswith("## ") and "\n" not in chunk:
            sections.append(Section(heading, tuple(blocks), turn))
            heading, turn, blocks = unescape(chunk[3:]), "", []
        elif not (blocks or turn) and (found := _TURN.fullmatch(chunk)):
            turn = found[1]
        elif chunk[0] in "<[>":
            blocks.append(_read_block(chunk))
        else:
            blocks.append(Block("prose", chunk))
    return [*sections, Section(heading, tuple(blocks), turn)]


def blocks_of(sections: Iterable[Section]) -> list[Block]:
    return [block for section in sections for block in section.blocks]


def _with_markers(html: str) -> str:
    """Each list item with its number or its dash, indented by its depth."""
    # For each open list, the number of its next item, or None if it has none.
    numbers: list[int | None] = []

    def marker(tag: re.Match[str]) -> str:
        closes, ordered, start, item = tag.groups()
        if closes:
            numbers.pop()
            return "" if numbers or html.endswith("\n\n", 0, tag.start()) else "\n"
        if not item:
            numbers.append(int(start or 1) if ordered else None)
            return ""
        indent, number = "  " * (len(numbers) - 1), numbers[-1]
        if number is None:
            return f"{indent}- "
        numbers[-1] = number + 1
        return f"{indent}{number}. "

    return _LIST_TAG.sub(marker, html)


def _write_block(block: Block) -> str:
    if block.kind == "prose":
        return block.text
    text = block.text
    if not _is_inert(text):
        longest = max(map(len, re.findall("`+", text)), default=0)
        fence = "`" * max(3, longest + 1)
        text = f"{fence}verbatim\n{text}\n{fence}"
    quoted = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
    if block.kind == "point":
        return f'<a id="{block.point}"></a>\n{quoted}'
    if block.kind == "citation":
        return f"[{escape(block.label)}](#{block.point}):\n{quoted}"
    return quoted


def _read_block(chunk: str) -> Block:
    lead = _LEAD.match(chunk)
    text = _unquoted(chunk[lead.end() :] if lead else chunk)
    if text is None:
        return Block("prose", chunk)
    if verbatim := _VERBATIM.fullmatch(text):
        text = verbatim[2]
    if not lead:
        return Block("quote", text)
    anchor, label, cited = lead.groups()
    if anchor:
        return Block("point", text, anchor)
    return Block("citation", text, cited, unescape(label))


def _unquoted(quoted: str) -> str | None:
    """The text without the `>` before each line, or None if a line has none."""
    # Most quotations are one line, and need no pattern.
    if "\n" not in quoted:
        return quoted[2:] if quoted.startswith("> ") or quoted == ">" else None
    lines = f"\n{quoted}"
    if _UNQUOTED.search(lines):
        return None
    return _BAR.sub("\n", lines)[1:]


def _is_inert(text: str) -> bool:
    """Whether a forge would show all of this text, and nothing else, inside its quotation."""
    if _VERBATIM.fullmatch(text) or _DEFINITION.search(text) or "\t" in text:
        return False
    html = to_html(text, show_html=False)
    if _ACTIVE_HTML.search(html) or loses_words(text, html):
        return False
    return not _SWALLOWED.search(text) or shown(text, as_said=True) == to_html(text)


@cache
def _renderer(show_html: bool) -> Callable[[str], str]:
    extension, render = comrak.ExtensionOptions(), comrak.RenderOptions()
    extension.table = extension.strikethrough = extension.cjk_friendly_emphasis = True
    render.escape = show_html
    return partial(comrak.render_markdown, extension_options=extension, render_options=render)
