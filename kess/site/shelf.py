"""The pages of the standing documents and the notes, with the decision behind each section of a document."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from markupsafe import Markup

from kess.errors import KessError
from kess.git import Repository
from kess.markdown import Section
from kess.record import facts
from kess.site import search
from kess.site.body import Body
from kess.site.documents import Values
from kess.site.links import Links, as_url, shelved_at
from kess.site.volumes import digest
from kess.views import why, writings
from kess.views.standing import Standing
from kess.views.summaries import Proposed
from kess.views.why import Origin, Revision, Written
from kess.views.writings import Card, Writing


@dataclass(frozen=True)
class Shown:
    """A section as the template gets it. `level` is that of its heading on the page, or 0 for none."""

    anchor: str
    heading: str
    level: int
    html: Markup
    revisions: Sequence[Revision]
    written: Sequence[Written]


class Shelf:
    """`cards` has all that get a page, and `documents` those of them that are standing documents."""

    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        folder = standing.folder
        self._listed = dict.fromkeys(writings.standing_documents(folder, standing.config))
        # Facts are written for the agents, and a site may have more readers than the repository.
        notes = [name for name in writings.notes(folder) if not name.startswith(f"{facts.HOME}/")]
        names = [name for name in dict.fromkeys([*self._listed, *notes]) if name not in standing.by_path]
        self._stamps = writings.stamps(folder, names)
        self.cards = writings.cards(folder, list(self._stamps))
        self.documents = [card for card in self.cards if card.path in self._listed]

    def key(self, card: Card, links: Links, conversations: Mapping[str, str]) -> str:
        """A text that changes whenever its page would. `conversations` has their keys by path."""
        parts = [str(self._stamps[card.path]), *map(links.state, card.links)]
        if card.path in self._listed:
            parts += ["listed", *self._commits[card.path]]
            for proposed in (*self._drafts[card.path], *self._moved):
                parts.append(proposed.stamp)
                for path in proposed.links:
                    summary = self._standing.by_path.get(path)
                    parts.append(f"{conversations[path]} {self._standing.state(summary)}" if summary else "")
        return digest(*parts)

    def entries(self) -> Iterator[search.Entry]:
        for card in self.cards:
            kind = "document" if card.path in self._listed else "note"
            yield search.Entry(as_url(shelved_at(card.path)), card.title, "", card.path, kind)

    def open_drafts(self, card: Card) -> list[Proposed]:
        if card.path not in self._listed:
            return []
        return [proposed for proposed in self._drafts[card.path] if proposed.status == "open"]

    def page(self, card: Card, links: Links, notes: list[str]) -> tuple[Values, list[Section]]:
        writing = writings.read(self._standing.folder, card.path)
        resolve = partial(links.resolve, card.path, (), notes)
        body = Body((), resolve, typed=True, taken=(part.anchor for part in writing.parts))
        values = {
            "card": card,
            "is_standing": card.path in self._listed,
            "title_anchor": writing.head.anchor if writing.head else "",
            "drafts": self.open_drafts(card),
            "parts": list(_shown(self._standing.folder.root, writing, body, self._origins(card, notes))),
            "markdown": links.uncopied(card.path),
        }
        return values, [part.section for part in writing.parts]

    def _origins(self, card: Card, notes: list[str]) -> list[Origin]:
        if card.path not in self._listed:
            return []
        try:
            return why.origins(self._standing, card.path)
        except KessError as error:
            notes.append(f"{card.path}: its page does not say where its sections come from. {error}")
            return []

    @cached_property
    def _drafts(self) -> dict[str, list[Proposed]]:
        """By a document's path, the proposals that revise it, tombstones too."""
        found = defaultdict(list)
        for proposed in self._standing.contents.proposals:
            if path := proposed.proposal().revises:
                found[path].append(proposed)
        return found

    @cached_property
    def _moved(self) -> list[Proposed]:
        """The drafts of files that are no longer listed. Any document may be one of those under a new name."""
        return [
            draft for path, drafts in self._drafts.items() if path not in self._listed for draft in drafts
        ]

    @cached_property
    def _commits(self) -> dict[str, list[str]]:
        """By a document's path, the commits that changed it, in one call of git."""
        options = ("-z", "--no-show-signature", "--no-renames", "--relative", "--name-only", "--format=/%H")
        log = Repository(self._standing.folder.root).ask("log", *options, "--", *self._listed) or ""
        found, commit = defaultdict(list), ""
        for word in log.split("\0"):
            if word.startswith("/"):
                commit = word
            else:
                found[word.removeprefix("\n")].append(commit)
        return found


def _shown(root: Path, writing: Writing, body: Body, origins: Sequence[Origin]) -> Iterator[Shown]:
    # The last first, so that each part takes its own off the end.
    remaining = list(reversed(origins))
    # The levels of the headings that a part stands under. The page skips none, whatever the document does.
    above: list[int] = []
    for part in writing.parts:
        own = []
        while remaining and remaining[-1].line < part.end:
            own.append(remaining.pop())
        level = 0
        if part.section.heading and part is not writing.head:
            above = [outer for outer in above if outer < part.level] + [part.level]
            level = min(len(above) + 1, 6)
        revisions = {revision.proposal: revision for origin in own for revision in origin.revisions}
        # A heading with nothing under it needs no line.
        written = [origin.written for origin in own if origin.written and part.section.blocks]
        latest = why.latest(root, [by for by in written if by.retracted] or written)
        anchor = "" if part is writing.head else part.anchor
        html = Markup(body.of(part.section))
        yield Shown(
            anchor, part.section.heading, level, html, list(revisions.values()), [latest] if latest else []
        )
