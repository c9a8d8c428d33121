"""Markdown as HTML that runs nothing, loads nothing and loses no word."""

import re

from markupsafe import Markup

from kess.record import markdown

# The renderer escapes every bracket and quote of the source, so these match only its own tags.
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"( title="[^"]*")? />')
_HEADING = re.compile(r"<h[1-6]>(.*?)</h[1-6]>", re.DOTALL)
_LINK = re.compile(r'<a href="([^"]*)"')
_EXTERNAL = re.compile("(https?|mailto):", re.IGNORECASE)


def words(text: str) -> Markup:
    """Someone's words. Their headings are only bold, so that none passes for the page's own."""
    return _whole(text, _HEADING.sub(r"<p><strong>\1</strong></p>", _render(text, "")))


def prose(text: str, source: str) -> Markup:
    """A document's own Markdown. `source` is the way from its page to the folder of its file."""
    return _whole(text, _render(text, source))


def _render(text: str, source: str) -> str:
    def link(match: re.Match[str]) -> str:
        target = match[1]
        if _EXTERNAL.match(target) or target.startswith("//"):
            return f'{match[0]} rel="nofollow noreferrer"'
        if target.startswith("#") or (source and ":" not in target and not target.startswith("/")):
            page = re.sub(r"\.md(?=#|$)", ".html", target)
            return f'<a href="{page if page != target or target.startswith("#") else source + target}"'
        return f'<a data-target="{target}"'

    html = _IMAGE.sub(r'<a href="\1"\3>[image: \2]</a>', markdown.to_html(text))
    return _LINK.sub(link, html)


def _whole(text: str, html: str) -> Markup:
    if markdown.loses_words(text, html):
        return Markup('<p class="verbatim">{}</p>').format(text)
    return Markup(html)
