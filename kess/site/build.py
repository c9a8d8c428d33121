"""The site's pages, from the record alone: the same files give the same bytes."""

import os
from collections.abc import Iterator
from itertools import groupby
from posixpath import dirname
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from kess.record import conversation
from kess.record.folder import Folder
from kess.record.pages import MARK
from kess.site import html
from kess.text import dollars, one_line, printable


def pages(folder: Folder, name: str) -> Iterator[tuple[str, str]]:
    """Each page as its path below site/, and its text."""
    templates = _templates(name)
    listed = []
    for document in conversation.read_all(folder):
        front = document.conversation
        listed.append(front)
        root = "../" * front.path.count("/")
        # Turns that follow each other are set side by side.
        groups = [
            (are_turns, list(each)) for are_turns, each in groupby(document.sections, lambda s: bool(s.turn))
        ]
        values = {
            "front": front,
            "groups": groups,
            "root": root,
            "source": f"{root}../{dirname(front.path)}/",
        }
        yield page_of(front.path), printable(templates.get_template("conversation.html").render(values))
    index = templates.get_template("index.html").render(
        conversations=conversation.newest_first(listed), root=""
    )
    yield "index.html", printable(index)
    yield "style.css", templates.get_template("style.css").render()


def page_of(path: str) -> str:
    return path.removesuffix(".md") + ".html"


def _templates(name: str) -> Environment:
    templates = Environment(
        loader=PackageLoader("kess.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.globals.update(name=name, mark=MARK)
    templates.filters.update(
        words=html.words, prose=html.prose, page=page_of, dollars=dollars, short=one_line
    )
    # Jinja's own filter raises on a file name that the locale could not decode.
    templates.filters["urlencode"] = lambda path: quote(os.fsencode(path))
    return templates
