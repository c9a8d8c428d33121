"""The server's own pages and forms, in the site's look."""

import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from kess.errors import KessError
from kess.markdown import Section
from kess.record import conversation, memo, proposals
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.serve import inbox, items
from kess.serve.actions import Report
from kess.serve.forms import Form
from kess.site import templating
from kess.site.body import Body
from kess.site.documents import Part, proposal_part
from kess.site.links import as_url, page_of
from kess.views import proposed, writings
from kess.views.standing import Standing
from kess.views.summaries import leads_to

# An error that asks for a variable of the environment, such as a key.
_ASKS_FOR_VARIABLE = re.compile(r"\bSet [A-Z0-9]+_[A-Z0-9_]+")


class Drawing:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._config = folder, folder.config()
        self._standing = inbox.KeptStanding(folder)
        self._templates = templating.environment("", "")
        assert self._templates.loader
        self._templates.loader = ChoiceLoader([PackageLoader("kess.serve"), self._templates.loader])
        self._templates.globals.update(together=items.together)
        self._templates.globals.update(random=partial(secrets.token_hex, 8), untyped=Form())
        self._templates.filters.update(parts=_parts_of, memo=partial(_memo, folder))
        self._templates.tests.update(asking_for_variable=_ASKS_FOR_VARIABLE.search)

    def piece(self, template: str, **values: Any) -> str:
        return self._templates.get_template(template).render(values)

    def page(self, template: str, *, root: str = "", **values: Any) -> str:
        # A kess.toml that has broken must not stop the page that says so, and holds the typed text.
        with suppress(KessError):
            self._config = self._folder.config()
        documents = writings.standing_documents(self._folder, self._config)
        frame = {"name": self._config.name, "has_documents": bool(documents), "controls": Controls(self)}
        # Only a page with a proposal on it asks for the standing.
        values.update(standing=cache(self._standing.get))
        return self.piece(template, root=root, config=self._config, documents=documents, **frame, **values)

    def macro(self, name: str, *arguments: Any) -> Markup:
        return Markup(getattr(self._templates.get_template("forms.html").module, name)(*arguments))


class Controls:
    """What the site's templates call to draw forms. `report` is of the action that led to the page."""

    def __init__(self, drawing: Drawing, standing: Standing | None = None) -> None:
        self._drawing, self._standing = drawing, standing
        self.report: Report | None = None

    def notice(self) -> Markup:
        return self._drawing.macro("notice", self.report)

    def conversation(self, front: Conversation, root: str) -> Markup:
        assert self._standing
        unresolved = self._standing.disagreements([self._standing.by_path[front.path]])
        return self._drawing.macro(
            "on_conversation", front, list(map(items.of_disagreement, unresolved)), root
        )

    def proposal(self, document: proposals.Document, root: str) -> Markup:
        assert self._standing
        since = _parts(document, proposed.overtaken(self._standing, document), root)
        return self._drawing.macro("on_proposal", items.of_proposal(document), since, root)


def _parts_of(document: proposals.Document, standing: Standing) -> list[Part]:
    """A proposal as `kess proposal show` has it, for a page at the top of the site."""
    return _parts(document, proposed.as_of_today(standing, document), "")


def _parts(document: proposals.Document, shown: Iterable[Section], root: str) -> list[Part]:
    sections = list(shown)
    body = Body(sections, partial(_from_top, document.proposal.path, root=root), typed=False)
    return [proposal_part(document.proposal, section, body) for section in sections]


def _memo(folder: Folder, path: str) -> list[Part] | None:
    """The memo of a conversation, for a page at the top of the site. None if it is not in the record."""
    if not folder.exists(path):
        return None
    document = conversation.read(folder, path)
    sections = [section for section in document.sections if not section.turn]
    body, parts = Body(sections, partial(_from_top, path), typed=False), []
    for section in sections:
        if section.heading in ("", *memo.HEADINGS, "Next steps"):
            # A citation leads to an anchor of the conversation's own page.
            html = body.of(section).replace('<a href="#', f'<a href="{as_url(page_of(path))}#')
            parts.append(Part("", section.heading, Markup(html)))
    return parts


def _from_top(document: str, link: str, root: str = "") -> str | None:
    target, mark, anchor = link.partition("#")
    path = leads_to(document, target) if target else document
    if path.startswith(("../", "/")) or not path.endswith(".md"):
        return None
    return f"{root}{as_url(page_of(path))}{mark}{anchor}"
