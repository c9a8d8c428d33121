"""Where a document's relative links lead on the site."""

import os
import posixpath
from collections.abc import Iterable
from urllib.parse import quote, unquote

from kess.errors import KessError
from kess.record import conversation
from kess.record.folder import Folder


def page_of(path: str) -> str:
    return path.removesuffix(".md") + ".html"


def as_url(path: str) -> str:
    # Jinja's own filter raises on a file name that the locale could not decode.
    return quote(os.fsencode(path))


def way_up(path: str) -> str:
    """From a document's page to the top of the site."""
    return "../" * path.count("/")


class Links:
    """A conversation is read only if something links to it, so that a build never holds them all."""

    def __init__(self, folder: Folder, proposals: Iterable[str]) -> None:
        self._folder = folder
        self._conversations = set(conversation.files(folder))
        self._has_page = dict.fromkeys(proposals, True)

    def has_page(self, path: str) -> bool:
        if path not in self._has_page:
            try:
                found = path in self._conversations and not conversation.read(self._folder, path).retraction
            except KessError:
                found = False
            self._has_page[path] = found
        return self._has_page[path]

    def resolve(self, document: str, link: str) -> str | None:
        """A link in a document as its page must spell it, or None if it would lead to a missing page."""
        target, mark, anchor = link.partition("#")
        home = posixpath.dirname(document)
        path = posixpath.normpath(posixpath.join(home, unquote(target)))
        if target.endswith(".md"):
            if self.has_page(path):
                return page_of(target) + mark + anchor
            if path.startswith(("conversations/", "proposals/")) or not self._exists(path):
                return None
        return f"{way_up(document)}../{as_url(home)}/{link}"

    def _exists(self, path: str) -> bool:
        try:
            return self._folder.exists(path)
        except (KessError, OSError, ValueError):
            return False
