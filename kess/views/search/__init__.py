"""Searching a record, for people and for programs."""

from dataclasses import dataclass

from kess.errors import KessError
from kess.record.folder import Folder
from kess.text import stem
from kess.views.search import index


@dataclass(frozen=True)
class SearchResult:
    """A conversation or a proposal that a search found.

    `conversation` is an id: for a proposal that of the conversation that made it, if any did. `proposal` is
    the status of a proposal, and None for a conversation. `matches` are the slices of `snippet` that matched,
    and `point` is the anchor of the point that it is from. `rank` is higher for a better result of one search.
    `partial` is true when nothing holds every word. `superseded_by` is the id of the newest conversation with
    a position on the same question, if that is later.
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


def search(folder: Folder, query: str, limit: int = 10) -> list[SearchResult]:
    if not query.strip():
        raise KessError("The query is empty. Give a word or two to search for.")
    if limit < 1:
        raise KessError(f"The limit is {limit}. Make it 1 or more.")
    return [
        SearchResult(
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
            superseded_by=stem(hit.superseded_by) if hit.superseded_by else None,
            corrected=hit.corrected,
            proposal=hit.status,
        )
        for hit in index.search(folder, query, limit)
    ]
