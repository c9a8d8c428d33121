"""The site's own pages, each made from the record when it is asked for. The committed site is never read."""

import threading
from contextlib import suppress

from kess.errors import KessError
from kess.orchestrator.site import sources
from kess.record.folder import Folder
from kess.record.pages import Page
from kess.serve.actions import Report
from kess.serve.drawing import Controls, Drawing
from kess.site.build import Site
from kess.views.standing import Standing

# The search page loads this script of the full-text index first, and it names the others.
_WORDS, _FIRST_WORDS = "words/", "words/index.js"


class Pages:
    def __init__(self, folder: Folder, drawing: Drawing) -> None:
        self._folder, self._drawing = folder, drawing
        self._pages: dict[str, Page] = {}
        self._words: dict[str, str | bytes] = {}
        self._listed_from: object = None
        self._indexed_from: object = None
        # Two locks, so that nobody waits for an index except to search.
        self._rendering, self._indexing = threading.Lock(), threading.Lock()

    def get(self, path: str, *, refresh: bool, report: Report | None = None) -> str | bytes | None:
        """A page's text, or the bytes of a conversation's file. None for all else."""
        if path.startswith(_WORDS) and path.endswith(".js"):
            return self._script_of_words(path)
        with self._rendering:
            if refresh or not self._pages:
                self._list()
            page = self._pages.get(path)
            if page is None:
                return None
            self._controls.report = report
            return page.render([])

    def _list(self) -> None:
        current = sources(self._folder)
        if current != self._listed_from:
            standing = Standing.of(self._folder)
            site = Site(standing, published=True)
            self._controls = Controls(self._drawing, standing)
            site.add_controls(self._controls)
            self._pages, self._listed_from = {page.path: page for page in site.pages()}, current

    def _script_of_words(self, path: str) -> str | bytes | None:
        with self._indexing:
            if path == _FIRST_WORDS and (current := sources(self._folder)) != self._indexed_from:
                self._words, self._indexed_from = self._index(), current
            return self._words.get(path)

    def _index(self) -> dict[str, str | bytes]:
        """The site fills its index as its pages are made."""
        scripts = {}
        for page in Site(Standing.of(self._folder), published=True).pages():
            if page.path.endswith(".html"):
                with suppress(KessError):
                    page.render([])
            elif page.path.startswith(_WORDS) and page.path.endswith(".js"):
                scripts[page.path] = page.render([])
        return scripts
