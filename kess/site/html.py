"""Markdown as HTML that runs nothing, loads nothing and loses no word."""

import re
from collections.abc import Callable
from html import escape, unescape

from markupsafe import Markup

from kess.record import markdown

# The renderer escapes every bracket and quote of the source, so these match only its own tags.
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"( title="[^"]*")? />')
_HEADING = re.compile(r"<h[1-6]>(.*?)</h[1-6]>", re.DOTALL)
_LINK = re.compile(r'<a href="([^"]*)"')
_EXTERNAL = re.compile("(https?|mailto):", re.IGNORECASE)

# From a relative link to where it leads on the site, or to None for a link that is only shown.
Resolve = Callable[[str], str | None]


def words(text: str) -> Markup:
    """Someone's words. Their headings are only bold, so that none passes for the page's own."""
    return Markup(_HEADING.sub(r"<p><strong>\1</strong></p>", str(prose(text, lambda _: None))))


def prose(text: str, resolve: Resolve) -> Markup:
    """A document's own Markdown."""

    def link(match: re.Match[str]) -> str:
        target = match[1]
        if _EXTERNAL.match(target) or target.startswith("//"):
            return f'{match[0]} rel="nofollow noreferrer"'
        if target.startswith("#"):
            return match[0]
        if target and ":" not in target and not target.startswith("/") and (way := resolve(unescape(target))):
            return f'<a href="{escape(way)}"'
        return f'<a data-target="{target}"'

    html = markdown.to_html(text)
    # Asked before the links are rewritten, or each `.md` that became `.html` would count as a lost word.
    if markdown.loses_words(text, html):
        return Markup('<p class="verbatim">{}</p>').format(text)
    return Markup(_LINK.sub(link, _IMAGE.sub(r'<a href="\1"\3>[image: \2]</a>', html)))
