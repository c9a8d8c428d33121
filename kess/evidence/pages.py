"""A web page as lines of text."""

import re
from contextlib import suppress
from html.parser import HTMLParser

from kess.evidence.masking import masked

_UNSEEN = ("script", "style", "template", "svg", "noscript")
_BLOCK = re.compile("p|div|br|li|tr|h[1-6]|title|pre|section|article|blockquote|d[dt]|header|footer|nav")
_CHARSET = re.compile(rb"""charset=["']?([\w-]{1,40})""", re.I)
# Shorter than a line that `files.numbered` would cut, so that every word of a long paragraph can be reached.
_LINE = re.compile(r".{1,1000}(?:[ ]|$)|.{1000}", re.M)


def page_text(body: bytes, charset: str | None, is_html: bool) -> str:
    declared = _CHARSET.search(body[:2048])
    if is_html and declared and not charset:
        charset = declared[1].decode()
    try:
        text = body.decode(charset or "utf-8", "replace")
    except (LookupError, ValueError):
        text = body.decode(errors="replace")
    if is_html:
        words = _Words()
        # The parser asserts on some broken declarations, and what came before them is still of use.
        with suppress(AssertionError):
            words.feed(text)
            words.close()
        text = "".join(words.parts)
    return "\n".join(line.rstrip() for line in _LINE.findall(masked(text)) if line.strip())


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = ""
        self._link = ""
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif tag == "a":
            self._link = dict(attrs).get("href") or ""
        elif tag == "pre":
            self._verbatim = True
        elif tag in ("td", "th"):
            self.parts.append(" | ")
        if _BLOCK.fullmatch(tag):
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = ""
        elif tag == "a" and not self._unseen and self._link.startswith(("http://", "https://")):
            self.parts.append(f" ({self._link})")
        elif tag == "pre":
            self._verbatim = False
        if _BLOCK.fullmatch(tag):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data if self._verbatim else re.sub(r"\s+", " ", data))
