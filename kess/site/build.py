"""The site's pages, from the record alone: the same files give the same bytes."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from kess.record import conversation, proposals
from kess.record.folder import Folder
from kess.record.pages import MARK
from kess.site import html
from kess.site.links import Links, as_url, page_of, way_up
from kess.text import dollars, one_line, printable


def pages(folder: Folder, name: str) -> Iterator[tuple[str, str]]:
    """Each page as its path below site/, and its text."""
    templates = _templates(name)
    proposed = [each for each in proposals.documents(folder) if not each.tombstone]
    links = Links(folder, (each.proposal.path for each in proposed))

    def page(template: str, path: str, **values: object) -> tuple[str, str]:
        values |= {"root": way_up(path), "resolve": partial(links.resolve, path)}
        return page_of(path), printable(templates.get_template(template).render(values))

    listed = []
    for document in conversation.read_all(folder):
        front = document.conversation
        listed.append(front)
        # Turns that follow each other are set side by side.
        groups = [
            (are_turns, list(each)) for are_turns, each in groupby(document.sections, lambda s: bool(s.turn))
        ]
        yield page("conversation.html", front.path, front=front, groups=groups)
    corrections = {front.id: front.corrections for front in listed if front.corrections}
    for each in proposed:
        values = {"proposal": each.proposal, "sections": each.sections, "corrections": corrections}
        yield page("proposal.html", each.proposal.path, **values)
    every = [each.proposal for each in proposed]
    yield page(
        "index.html",
        "index.md",
        undecided=[each for each in every if each.status == "open"],
        conversations=conversation.newest_first(listed),
        closed=[each for each in reversed(every) if each.status != "open"],
        corrections=corrections,
    )
    yield "kess.css", templates.get_template("kess.css").render()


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
        words=html.words, prose=html.prose, page=page_of, dollars=dollars, short=one_line, urlencode=as_url
    )
    return templates
