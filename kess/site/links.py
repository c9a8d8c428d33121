"""Where a document's links lead on the site, and the check that every link and anchor of a page holds."""

import os
import posixpath
import re
from collections.abc import Callable, Container, Iterable
from functools import lru_cache
from html import unescape
from urllib.parse import quote, unquote

from kess import site_folder
from kess.errors import KessError
from kess.record import receipts
from kess.record.topics import key_of
from kess.site.volumes import digest
from kess.text import slug
from kess.views.standing import Standing
from kess.views.summaries import Listed, leads_to

_HREF = re.compile(r'href="([^":]*+)"')
_ID = re.compile(r'id="([^"]*)"')


def page_of(path: str) -> str:
    # A team's folder may have the name of one of the site's own, as with archive/2026-05.md.
    if path.partition("/")[0].lower() in ("archive", "positions", "disagreements", "compare", "documents"):
        return f"{path}.html"
    return path.removesuffix(".md") + ".html"


def shelved_at(path: str) -> str:
    """The page of a standing document or a note, apart from the others, since one may be called index.md."""
    return f"documents/{page_of(path)}"


@lru_cache(2000)
def topic_at(name: str) -> str:
    """Plain ASCII for any name. The digest tells apart C++ and C#, and names in other scripts."""
    key = key_of(name)
    return f"topics/{slug(key) or 'topic'}-{digest(key)[:8]}.html"


@lru_cache(100)
def as_url(path: str) -> str:
    # Jinja's own filter raises on a file name that the locale could not decode.
    return quote(os.fsencode(path))


def way_up(path: str) -> str:
    """From a page to the top of the site."""
    return "../" * path.count("/")


class Links:
    """A published site holds copies of the documents and receipts. The record's own links to them where they are."""

    def __init__(self, standing: Standing, shelved: Iterable[str], *, published: bool) -> None:
        """`shelved` are the standing documents and the notes that have a page."""
        self.shelved = set(shelved)
        self._folder, self._published = standing.folder, published
        self.home = standing.config.site_folder if standing.config else site_folder.DEFAULT
        every: list[Listed] = [*standing.contents.conversations, *standing.contents.proposals]
        self._documents = {document.path: document for document in every}

    def state(self, path: str) -> str:
        """Changes whenever a link to this file might come out otherwise."""
        if found := self._documents.get(path):
            return found.stamp
        return "shelved" if path in self.shelved else str(self._exists(path))

    def source(self, page: str, path: str) -> str:
        """From a page to a file of the record."""
        record = way_up(page if self._published else f"{self.home}/{page}")
        return record + as_url(path)

    def uncopied(self, path: str) -> str | None:
        """From the page of a standing document or a note to its Markdown, which a published site lacks."""
        return None if self._published else self.source(shelved_at(path), path)

    def resolve(self, document: str, own: Container[str], notes: list[str], link: str) -> str | None:
        """A link in a document as its page must spell it, or None. `own` has the document's receipts."""
        target, mark, anchor = link.partition("#")
        if not target:
            return link if anchor else None
        path = leads_to(document, target)
        here = shelved_at(document) if document in self.shelved else document
        if path in self.shelved:
            return f"{way_up(here)}{as_url(shelved_at(path))}{mark}{anchor}"
        if found := self._documents.get(path):
            page = f"{way_up(here)}{as_url(page_of(path))}{mark}{anchor}"
            return None if found.status == "retracted" else page
        if path in own:
            return self.source(here, path)
        if not self._exists(path):
            notes.append(f"{document}: its link to {unquote(target)} leads nowhere.")
            return None
        # Other files are not copied, since nobody chose to publish them.
        return None if self._published or receipts.NAME.fullmatch(path) else self.source(here, path)

    def _exists(self, path: str) -> bool:
        try:
            return self._folder.exists(path)
        except (KessError, OSError, ValueError):
            return False


class Check:
    """Sees each page as it is made. `earlier` gives the text of one that this build keeps as it was."""

    def __init__(self, paths: Container[str], earlier: Callable[[str], str]) -> None:
        self._paths, self._earlier = paths, earlier
        # Each page's anchors, as one text with a space on both sides of each.
        self._ids: dict[str, str] = {}
        # Each link to an anchor in another page: the page, its target, the anchor, and the page's notes.
        self._wanted: list[tuple[str, str, str, list[str]]] = []

    def see(self, page: str, html: str, notes: list[str]) -> None:
        ids, home = set(_ID.findall(html)), posixpath.dirname(page)
        self._ids[page] = f" {' '.join(ids)} "
        for link in dict.fromkeys(_HREF.findall(html)):
            target, _, anchor = link.partition("#")
            if not target:
                if anchor not in ids and unquote(anchor) not in ids:
                    notes.append(f"{page}: it has no anchor {unquote(link)}.")
            elif path := _path(home, target):
                if path not in self._paths:
                    notes.append(f"{page}: its link to {path} leads nowhere.")
                elif anchor:
                    self._wanted.append((page, path, unquote(anchor), notes))

    def finish(self) -> None:
        """Add to each page's notes the anchors that it names in other pages, and that they lack."""
        for page, path, anchor, notes in self._wanted:
            if path not in self._ids:
                self._ids[path] = f" {' '.join(_ID.findall(self._earlier(path)))} "
            if f" {anchor} " not in self._ids[path]:
                notes.append(f"{page}: {path} has no anchor #{anchor}.")


@lru_cache(1000)
def _path(home: str, target: str) -> str | None:
    """A link's target from the top of the site. None if it lies outside, where `Links` has checked it."""
    name = os.fsdecode(unquote(unescape(target), errors="surrogateescape").encode(errors="surrogateescape"))
    path = posixpath.normpath(posixpath.join(home, name))
    return None if path.startswith("../") or target.startswith("//") else path
