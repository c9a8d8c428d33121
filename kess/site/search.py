"""The titles, positions and people's words that the search page reads, as scripts, since file:// can fetch nothing."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kess import markdown
from kess.record.agenda import Thread
from kess.record.conversation import Conversation
from kess.record.pages import MARK
from kess.site.links import as_url, page_of
from kess.site.volumes import digest
from kess.text import one_line
from kess.views.fates import Fate
from kess.views.summaries import Proposed

# The anchor of the note with which a person closed a conversation's thread.
DONE = "Done"
_NOTE = "A person’s note"


class Added(NamedTuple):
    """What a person added to a document, in Markdown, with its anchor on the page and what to call it."""

    anchor: str
    source: str
    text: str


class Entry(NamedTuple):
    """One document. Its url is quoted and runs from the site's top; its note is a label such as "superseded"."""

    url: str
    title: str
    date: str
    position: str
    note: str
    added: Sequence[Added] = ()


def of_conversation(front: Conversation, fate: Fate, done: Thread | None) -> Entry:
    marks = [*fate.marks, "corrected"] if front.corrections else fate.marks
    position = f"{front.position or ''} {fate.words}"
    url = as_url(page_of(front.path))
    added = list(_added(front, fate))
    if done:
        added.append(Added(DONE, _NOTE, done.done_note))
    return Entry(url, front.title, front.date[:10], position, ", ".join(marks), added)


def of_proposal(proposed: Proposed) -> Entry:
    proposal = proposed.proposal()
    url, note = as_url(page_of(proposal.path)), f"proposal, {proposal.status}"
    return Entry(url, proposal.title, proposal.date[:10], "", note)


def of_done(thread: Thread) -> Entry:
    url = f"agenda.html#{done_anchor(thread)}"
    note = Added("", _NOTE, thread.done_note)
    return Entry(url, thread.title, thread.done_at[:10], "", "thread, done", [note])


def done_anchor(thread: Thread) -> str:
    """A thread's id may hold any character."""
    return f"done-{digest(thread.id)[:8]}"


def shard(entries: Iterable[Entry]) -> str:
    """A script that adds these entries to the page's list, one a line so that a diff stays small."""
    rows = "".join(f"{json.dumps(_row(entry))},\n" for entry in entries)
    return f"/* {MARK} */\n(self.kessEntries ??= []).push(\n{rows});\n"


def _row(entry: Entry) -> list[object]:
    row: list[object] = [one_line(field) for field in entry[:5]]
    added = []
    for anchor, source, text in entry.added:
        added.append([anchor, source, one_line(markdown.plain(text, as_said=True))])
    if added:
        row.append(added)
    return row


def _added(front: Conversation, fate: Fate) -> Iterator[Added]:
    """The anchors are those of templates/parts.html."""
    if fate.ruling:
        yield Added("Ruling", "A person’s ruling", fate.ruling.text)
        yield Added("Ruling", "A person’s ruling", fate.ruling.reason)
    for number, notice in enumerate((*front.corrections, *front.resolutions), 1):
        yield Added(f"Notice-{number}", "Resolution" if notice.resolves else "Correction", notice.text)
    for outcome in front.outcomes:
        if outcome.note:
            yield Added(outcome.prediction, "A person’s note on the outcome", outcome.note)
