"""Searching a record, for people and for programs."""

from dataclasses import dataclass

from kess.errors import KessError
from kess.record.corrections import Annotation
from kess.record.folder import Folder
from kess.text import stem
from kess.views import glances
from kess.views.glances import Glance
from kess.views.search import index
from kess.views.search.index import Hit


@dataclass(frozen=True)
class SearchResult:
    """A conversation, a proposal, a standing document or a note that a search found.

    `conversation` is an id: for a proposal that of the conversation that made it, if any did. `proposal` is
    the status of a proposal, and None for a conversation. `matches` are the slices of `snippet` that matched,
    and `point` is the anchor of the point that it is from. `rank` is higher for a better result of one search.
    `partial` is true when nothing holds every word. `superseded_by` is the id of the decision that has
    taken its place. `marks` say what has become of it, and `decision` what a person said of its proposal.
    `section` is None but in a standing document or a note. There it is the heading above the snippet, or empty
    above the first, and `point` is that heading's anchor. `successor_labelled` is true where only an
    annotation leads to `superseded_by`.
    """

    conversation: str | None
    path: str
    title: str
    date: str
    position: str | None
    snippet: str
    matches: tuple[tuple[int, int], ...]
    point: str | None
    rank: float
    partial: bool
    superseded_by: str | None
    corrected: bool
    proposal: str | None
    marks: tuple[str, ...] = ()
    decision: str | None = None
    section: str | None = None
    annotation: Annotation | None = None
    successor_labelled: bool = False


def search(folder: Folder, query: str, limit: int = 10) -> list[SearchResult]:
    if not query.strip():
        raise KessError("The query is empty. Give a word or two to search for.")
    if limit < 1:
        raise KessError(f"The limit is {limit}. Make it 1 or more.")
    hits, version = index.consult(folder, lambda opened: (opened.search(query, limit), opened.version))
    paths = [hit.conversation for hit in hits if hit.conversation]
    found = glances.at(folder, paths, "search-glances", given=version) if paths else {}
    return [_result(folder, hit, found.get(hit.conversation or "", Glance())) for hit in hits]


def _result(folder: Folder, hit: Hit, glance: Glance) -> SearchResult:
    return SearchResult(
        conversation=stem(hit.conversation) if hit.conversation else None,
        path=hit.entry.path,
        title=hit.entry.title,
        date=hit.entry.date,
        position=hit.entry.text or None,
        snippet=hit.snippet,
        matches=hit.matches,
        point=hit.point,
        rank=hit.rank,
        partial=hit.partial,
        superseded_by=glance.superseded_by,
        corrected=hit.corrected,
        proposal=hit.status,
        marks=tuple(glance.marks),
        decision=glance.words(folder),
        section=hit.section,
        annotation=glance.annotation(folder, hit.entry.path),
        successor_labelled=glance.successor_labelled,
    )
