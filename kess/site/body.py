"""The sections of one document as HTML, with an anchor on every part and no anchor twice."""

import re
from collections.abc import Iterable, Mapping
from html import escape

from kess.markdown import Anchors, Block, Section
from kess.record.mentions import Mentions, Target
from kess.site import html
from kess.site.html import Resolve

# The anchors that the templates themselves set.
_TAKEN = ("main", "sight", "corrections", "checks", "exact-briefing", "related")
# Tags, and all that stands in code, a link or a formula. The renderer escapes every other bracket.
_MARKUP = re.compile(r"<(code|a|math)\b.*?</\1>|<[^>]*>|https?://[^\s<]+", re.DOTALL)


class Body:
    """A `typed` document is one that kess did not write. `mentions` is by turn. `taken` are anchors set elsewhere."""

    def __init__(
        self,
        sections: Iterable[Section],
        resolve: Resolve,
        *,
        typed: bool,
        mentions: Mapping[str, Mentions] | None = None,
        taken: Iterable[str] = (),
    ) -> None:
        self._mentions = mentions or {}
        # By a block's identity: its anchor, and the HTML that follows it.
        self._marks: dict[int, tuple[str, str]] = {}
        self._resolve, self._typed = resolve, typed
        self._anchors = Anchors((*_TAKEN, *taken))
        for section in sections:
            self._anchors.taken.add(section.turn)
            self._anchors.taken.update(block.point for block in section.blocks if block.kind == "point")

    def mark(self, block: Block, anchor: str, after: str) -> None:
        self._anchors.taken.add(anchor)
        self._marks[id(block)] = anchor, after

    def anchor(self, heading: str) -> str:
        return self._anchors.new(heading)

    def of(self, section: Section) -> str:
        parts = []
        for block in section.blocks:
            part = self._block(block, "h3" if section.heading else "h2")
            if id(block) in self._marks:
                anchor, after = self._marks[id(block)]
                part = f'<div class="claim" id="{anchor}">{part}{after}</div>\n'
            parts.append(part)
        return "".join(parts)

    def _block(self, block: Block, level: str) -> str:
        def heading(inner: str) -> str:
            return f'<{level} id="{self.anchor(html.text_of(inner))}">{inner}</{level}>'

        if block.kind == "prose":
            return html.prose(block.text, self._resolve, heading)
        # A model's link could pass for the record's own. In a typed document nothing tells them apart.
        words, point = html.words(block.text, self._resolve if self._typed else None), block.point
        if mentions := self._mentions.get(point.rpartition("-")[0]):
            words = mentions.shown(words, _MARKUP, _link)
        if block.kind == "point":
            return (
                f'<div class="point" id="{point}"><div dir="auto">{words}</div><a class="number" href="#{point}" '
                f'aria-label="Link to {point}">¶{point.rpartition("-")[2]}</a></div>\n'
            )
        if block.kind == "citation":
            return (
                f'<figure><blockquote dir="auto">{words}</blockquote>'
                f'<figcaption><a href="#{point}">{escape(block.label)}</a></figcaption></figure>\n'
            )
        return f'<blockquote dir="auto">{words}</blockquote>\n'


def _link(target: Target) -> str:
    return f'<a href="#{escape(target.anchor)}">{escape(target.words, quote=False)}</a>'
