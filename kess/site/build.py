"""The site's pages, from the record alone: the same files give the same bytes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from kess.errors import KessError
from kess.markdown import Section
from kess.record import receipts
from kess.record.pages import MARK, MAX_BYTES, Page
from kess.site import disputes, figures, fulltext, search, templating, volumes, withholding
from kess.site.documents import Documents, Values, comparison_of
from kess.site.links import Check, Links, as_url, page_of, shelved_at, way_up
from kess.site.shelf import Shelf
from kess.site.topic_pages import TopicPages
from kess.site.volumes import Volume, digest
from kess.text import stem
from kess.views import fates, positions, summaries, track
from kess.views.search.terms import FILLER_WORDS
from kess.views.standing import Standing
from kess.views.summaries import Listed, Proposed, Summary
from kess.views.writings import Card

# How much of each list the home page, the feed, a question's history and the agenda's done threads hold.
HOME, FEED, HISTORY, DONE = 5, 30, 10, 300
SITEMAP = 500
UNSETTLED = 100
_SEARCHED = ("conversation.html", "proposal.html", "document.html")

T = TypeVar("T")


class Site:
    """A `published` site stands alone: it holds the Markdown, the receipts and a full-text index."""

    def __init__(self, standing: Standing, *, published: bool = False, url: str = "") -> None:
        self._standing, self._published = standing, published
        url = url or (standing.config.site_url if standing.config else "")
        self._shelf = Shelf(standing)
        has_documents = bool(self._shelf.documents)
        self._templates = templating.environment(standing.name, url, has_documents=has_documents)
        self._templates.globals.update(
            is_earlier=partial(disputes.is_earlier, standing), named_in=partial(disputes.named_in, standing)
        )
        self._shows_attachments = bool(standing.config and standing.config.site_attachments)
        # Part of the key of every page that shows the record's name, address or navigation, a prompt, or a position.
        lineage = f"{standing.config.id} {standing.config.parent_id}" if standing.config else ""
        self._everywhere = digest(standing.name, url, f"{self._shows_attachments} {has_documents}", lineage)[
            :8
        ]
        self._links = Links(standing, (card.path for card in self._shelf.cards), published=published)
        self._topics = TopicPages(standing)
        self._documents = Documents(standing, self._links, self._topics.filed, self._shows_attachments)
        self._volumes = volumes.bind(standing.summaries)
        self._proposed = volumes.bind(standing.proposals)
        self._words = fulltext.Index()
        self._paths: set[str] = set()
        self._check = Check(self._paths, self._kept)

    def add_controls(self, controls: object) -> None:
        """Give the templates what draws the links and forms of `kess serve`."""
        self._templates.globals.update(controls=controls)

    def pages(self) -> Iterator[Page]:
        keys = self._documents.keys()
        by_volume = {
            volume.name: digest(*(keys[member.path] for member in volume.members)) for volume in self._volumes
        }
        every = [*self._of_documents(keys), *self._lists(keys, by_volume), *self._search(by_volume)]
        every += [*self._of_shelf(keys), *self._of_topics(keys), *self._overviews(), self._track_record()]
        html = (page.path for page in every if page.path.endswith(".html"))
        every += self._sitemap([path for path in html if not path.startswith("compare/")])
        every += self._forwarders()
        if self._published:
            every += self._copies()
        self._paths.update(page.path for page in every)
        for page in every:
            yield page
            yield from _scripts(self._words.full_bundles())
        self._check.finish()
        # Last, since the index is filled as the documents' pages are made.
        if self._published:
            yield from _scripts(self._words.files())

    def _kept(self, path: str) -> str:
        with suppress(KessError):
            return self._standing.folder.read(f"{self._links.home}/{path}", MAX_BYTES) or ""
        return ""

    def _page(self, path: str, template: str, key: str, values: Callable[[list[str]], Values]) -> Page:
        whole_key = self._everywhere + key if key else ""
        return Page(path, whole_key, partial(self._render, path, template, values))

    def _render(
        self, path: str, template: str, values: Callable[[list[str]], Values], notes: list[str]
    ) -> str:
        text = self._templates.get_template(template).render(values(notes), root=way_up(path), path=path)
        if path.endswith(".html"):
            self._check.see(path, text, notes)
        if self._published and template in _SEARCHED:
            text = fulltext.with_anchors(text)
            self._words.add_page(as_url(path), text)
        return text

    def _of_documents(self, keys: dict[str, str]) -> Iterator[Page]:
        # Not through `_page`, whose second partial would be made for thousands of pages that are kept.
        conversation, everywhere, originals = self._conversation, self._everywhere, self._documents.originals
        for summary in self._standing.summaries:
            yield Page(page_of(summary.path), everywhere + keys[summary.path], partial(conversation, summary))
        for summary in self._standing.summaries:
            if original := originals.get(summary.path):
                key = f"{original.path} {original.stamp} {summary.stamp}"
                values = partial(self._documents.comparison, original, summary)
                yield self._page(comparison_of(summary.path), "compare.html", key, values)
        for proposed in self._standing.proposals:
            key, values = self._documents.proposal_key(proposed), partial(self._proposal, proposed)
            yield self._page(page_of(proposed.path), "proposal.html", key, values)

    def _conversation(self, summary: Summary, notes: list[str]) -> str:
        values, sections = self._documents.conversation(summary, notes)
        self._index(page_of(summary.path), values["front"].title, sections)
        return self._render(page_of(summary.path), "conversation.html", partial(_given, values), notes)

    def _proposal(self, proposed: Proposed, notes: list[str]) -> Values:
        values, sections = self._documents.proposal(proposed, notes)
        self._index(page_of(proposed.path), values["proposal"].title, sections)
        return values

    def _of_shelf(self, keys: dict[str, str]) -> Iterator[Page]:
        shelf = self._shelf
        for card in shelf.cards:
            key = shelf.key(card, self._links, keys)
            yield self._page(shelved_at(card.path), "document.html", key, partial(self._shelved, card))
        if shelf.documents:
            values = {"shelf": shelf, "others": shelf.cards[len(shelf.documents) :]}
            yield self._page("documents.html", "documents.html", "", partial(_given, values))

    def _of_topics(self, keys: dict[str, str]) -> Iterator[Page]:
        for path, key, values in self._topics.pages(keys):
            yield self._page(path, "topic.html", key, values)

    def _forwarders(self) -> Iterator[Page]:
        """Pages at addresses that stay, which lead on to a topic's new name or to the decision in force."""
        leads = list(self._topics.forwarders())
        for decision, path in {way.forwarder: way for way in self._documents.ways.values()}.values():
            if path:
                leads.append((path, as_url(page_of(decision.path)), decision.front().title))
        for path, target, title in leads:
            values = partial(_given, {"target": target, "title": title})
            yield self._page(path, "forward.html", digest(target, title), values)

    def _shelved(self, card: Card, notes: list[str]) -> Values:
        values, sections = self._shelf.page(card, self._links, notes)
        self._index(shelved_at(card.path), card.title, sections)
        return values

    def _index(self, page: str, title: str, sections: Sequence[Section]) -> None:
        if not self._published:
            return
        texts = []
        for section in sections:
            texts.append(section.heading)
            texts += [block.text for block in section.blocks if block.kind != "citation"]
        self._words.add(as_url(page), title, "\n".join(texts))

    def _lists(self, keys: dict[str, str], by_volume: dict[str, str]) -> Iterator[Page]:
        standing = self._standing

        def position_key(summary: Summary) -> str:
            given = standing.sets_apart(summary)
            if summary.path not in standing.earlier:
                return keys[summary.path] + given
            asked = standing.lines[summary.question]
            return f"{len(asked)} {' '.join(keys[earlier.path] for earlier in asked[-HISTORY - 1 :])}{given}"

        def page(path: str, name: str, members: Sequence[object], key: str, older: Sequence[object]) -> Page:
            values = {"members": members, "older": older, "standing": standing, "history": HISTORY}
            values["links_beside"] = partial(positions.links_beside, standing, most=positions.MAX_SHOWN)
            return self._page(path, f"{name}.html", key, partial(_given, values))

        def names(listed: Sequence[Volume[Summary]] | Sequence[Volume[Proposed]]) -> str:
            return " ".join(volume.name for volume in listed)

        def is_current(summary: Summary) -> bool:
            return standing.state(summary) == "current"

        current = [volume.only(is_current) for volume in self._volumes]
        for path, members, older in volumes.paged("positions", current):
            yield page(path, "positions", members, digest(names(older), *map(position_key, members)), older)
        disputed = [volume.only(standing.disputes) for volume in self._volumes]
        for path, members, older in volumes.paged("disagreements", disputed):
            key = digest(names(older), *(keys[member.path] for member in members))
            yield page(path, "disagreements", members, key, older)
        for path, proposed, before in volumes.paged("proposals", self._proposed):
            key = digest(names(before), *(member.stamp for member in proposed))
            # The folder proposals/ belongs to the documents.
            yield page(path.replace("proposals/", "archive/proposals-"), "proposals", proposed, key, before)
        for number, volume in enumerate(self._volumes):
            older = self._volumes[number + 1 : number + 2]
            key = f"{by_volume[volume.name]} {names(older)}"
            values = {"volume": volume, "older": older, "standing": standing}
            yield self._page(f"archive/{volume.name}.html", "month.html", key, partial(_given, values))

    def _search(self, by_volume: dict[str, str]) -> Iterator[Page]:
        def conversations(members: Sequence[Summary], notes: list[str]) -> str:
            return search.shard(map(self._entry, members))

        def proposals(members: Sequence[Proposed], notes: list[str]) -> str:
            return search.shard(map(search.of_proposal, members))

        shards = []
        for volume in self._volumes:
            key = by_volume[volume.name]
            shards.append(Page(f"search/{volume.name}.js", key, partial(conversations, volume.members)))
        for bound in self._proposed:
            key = digest(*(member.stamp for member in bound.members))
            shards.append(Page(f"search/proposals-{bound.name}.js", key, partial(proposals, bound.members)))
        if entries := list(self._shelf.entries()):
            shards.append(Page("search/documents.js", "", partial(_given, search.shard(entries))))
        if entries := list(self._topics.entries()):
            shards.append(Page("search/topics.js", "", partial(_given, search.shard(entries))))
        if done := self._standing.done_threads[:DONE]:
            shards.append(
                Page("search/done.js", "", partial(_given, search.shard(map(search.of_done, done))))
            )
        values = {"shards": [shard.path for shard in shards], "full_text": self._published}
        yield from shards
        yield self._page("search.html", "search.html", digest(repr(values)), partial(_given, values))

    def _entry(self, summary: Summary) -> search.Entry:
        standing = self._standing
        return search.of_conversation(
            summary.front(), standing.fate(summary), standing.noted.get(summary.path)
        )

    def _overviews(self) -> Iterator[Page]:
        standing = self._standing
        current, days = standing.foremost(), figures.spend(standing)
        latest = standing.summaries[-FEED:][::-1]
        shared = {"standing": standing, "latest": latest, "current": current, "last": standing.last_activity}
        home = {
            "most": HOME,
            "done": {search.done_anchor(thread): thread for thread in standing.done_threads[:DONE]},
            "shelf": self._shelf,
            "topics": self._topics.cards,
            "unfiled": self._topics.count_unfiled(),
            "disputes": sum(map(standing.disputes, standing.summaries)),
            "disagreements": list(islice(standing.disagreements(), HOME)),
        }
        for name in ("index.html", "feed.xml", "llms.txt", "agenda.html"):
            yield self._page(name, name, "", partial(_given, shared | home | {"published": self._published}))
        yield self._page("agents.html", "agents.html", "", lambda _: {"chairs": figures.chairs(standing)})
        spend = {"standing": standing, "days": days, "months": figures.by_month(days)}
        yield self._page("spend.html", "spend.html", "", partial(_given, spend))
        months = {"volumes": self._volumes}
        key = digest(*(volume.name for volume in self._volumes))
        yield self._page("archive.html", "archive.html", key, partial(_given, months))
        yield self._page("method.html", "method.html", "fixed", partial(_given, {}))
        for name in ("kess.css", "search.js"):
            yield Page(name, "fixed", partial(self._asset, name))

    def _track_record(self) -> Page:
        standing = self._standing
        parts = [
            f"{summary.stamp} {summary.question} {proposal}" for summary, proposal in track.sources(standing)
        ]
        key = digest("track", *parts)
        return self._page(
            "track.html",
            "track.html",
            key,
            lambda _: {"track": track.track_record(standing), "most": UNSETTLED},
        )

    def _asset(self, name: str, notes: list[str]) -> str:
        values = {"filler": FILLER_WORDS, "out_of_force": sorted(fates.OUT_OF_FORCE_MARKS)}
        return f"/* {MARK} */\n{self._templates.get_template(name).render(values)}"

    def _sitemap(self, paths: Sequence[str]) -> Iterator[Page]:
        """The documents come first and oldest first, so that only the last part changes."""
        count = len(self._standing.summaries)
        parts = {"sitemap.xml": paths}
        if count > SITEMAP:
            cut = (paths[start : min(start + SITEMAP, count)] for start in range(0, count, SITEMAP))
            parts = {f"sitemap-{number}.xml": part for number, part in enumerate([paths[count:], *cut])}
            values = {"paths": list(parts), "tags": ("sitemapindex", "sitemap")}
            yield self._page("sitemap.xml", "sitemap.xml", digest(*parts), partial(_given, values))
        for name, part in parts.items():
            values = {"paths": part, "tags": ("urlset", "url")}
            yield self._page(name, "sitemap.xml", digest(*part), partial(_given, values))

    def _copies(self) -> Iterator[Page]:
        def copy(name: str, notes: list[str]) -> bytes:
            data = self._standing.folder.read_bytes(name, receipts.MAX_BYTES) or b""
            if receipts.NAME.fullmatch(name) and not self._shows_attachments:
                return withholding.published(name, data)
            return data

        every: list[Listed] = [*self._standing.summaries, *self._standing.proposals]
        for document in every:
            plan = stem(document.path) if isinstance(document, Summary) else ""
            added = self._standing.contents.corrections.get(document.path, ())
            for name in (document.path, *added, *summaries.receipts_of(self._standing.contents, plan)):
                yield Page(name, "", partial(copy, name))


def _scripts(files: Iterable[tuple[str, str]]) -> Iterator[Page]:
    for path, text in files:
        yield Page(path, "", partial(_given, text))


def _given(value: T, notes: list[str]) -> T:
    """For a page whose text or values are ready, and which has nothing to note."""
    return value
