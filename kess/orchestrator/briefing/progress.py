"""What became of the work on the agenda: what is still to do, and what people said when they had done it."""

import logging
from collections.abc import Iterator, Sequence

from kess.errors import KessError
from kess.orchestrator.briefing.bounds import Bounds
from kess.orchestrator.briefing.wording import Wording
from kess.record import agenda
from kess.record.agenda import Agenda, Thread
from kess.record.folder import Folder
from kess.record.minutes import Recalled
from kess.text import one_line, stem
from kess.views.search import terms
from kess.views.standing import Standing

# Only so many of the newest notes are weighed.
CANDIDATES = 1000

log = logging.getLogger("kess")


def threads(folder: Folder, standing: Standing) -> list[Thread]:
    """The work, and the threads that a person closed. None whose conversation is retracted, as it has its question."""
    try:
        every = Agenda.read(folder).threads.values()
    except KessError as error:
        log.warning("The notes on finished work are left out. %s", error)
        return []
    gone = [listed.path for listed in standing.contents.conversations if listed.status == "retracted"]
    retracted = set(map(stem, gone))
    return [
        thread for thread in every if (thread.work or thread.done_at) and thread.conversation not in retracted
    ]


def of_decision(thread: Thread) -> Iterator[tuple[str, str]]:
    """Labels and texts for the entry of the decision that came of this thread."""
    if thread.status == "done" and thread.done_at:
        yield "A person marked its thread done", _day(thread)
        yield "The person's note", thread.done_note
    elif thread.status == "waiting":
        yield "The work that it plans", "not done yet"
    elif thread.status == "dropped":
        yield "The work that it plans", "dropped by a person"


def noted(found: Sequence[Thread], question: str) -> list[Thread]:
    """The threads with a note: the closest to the question first, then the newest."""
    newest = [thread for thread in found if thread.status == "done" and thread.done_note]
    newest.sort(key=lambda thread: thread.done_at, reverse=True)
    asked = terms.stems(question)

    def shared(thread: Thread) -> int:
        return len(asked & terms.stems(f"{thread.title[:300]} {thread.done_note[:1000]}"))

    return sorted(newest[:CANDIDATES], key=shared, reverse=True) + newest[CANDIDATES:]


def recalled(thread: Thread, wording: Wording, bounds: Bounds) -> Recalled:
    title, note = wording.line(thread.title, bounds.fact // 4), wording.line(thread.done_note, bounds.fact)
    return Recalled(agenda.FILE, title, f"(A person marked this done on {_day(thread)}, and noted) {note}")


def _day(thread: Thread) -> str:
    return one_line(thread.done_at[:10]) or "an unknown day"
