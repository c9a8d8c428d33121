"""The fates of decisions in a few marks, for `status` and `search`, whose time must not grow with the record."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from kess import config
from kess.errors import KessError
from kess.record import cache, conversation, folders, proposals
from kess.record.corrections import Annotation
from kess.record.folder import Folder
from kess.text import stem
from kess.views import fates
from kess.views.standing import Standing
from kess.views.succession import State


class Glance(NamedTuple):
    """It is cached, and so holds nobody's words. `decided` is the path of a proposal that a person decided."""

    state: State = "current"
    marks: Sequence[str] = ()
    superseded_by: str | None = None
    decided: str | None = None
    annotated: bool = False
    successor_labelled: bool = False

    def annotation(self, folder: Folder, path: str) -> Annotation | None:
        if self.annotated:
            with suppress(KessError):
                return conversation.read(folder, path).conversation.annotation
        return None

    def words(self, folder: Folder) -> str | None:
        """As `Fate.words`."""
        if self.decided:
            with suppress(KessError):
                return fates.words_on(proposals.read(folder, self.decided).proposal)
        return None


def at(
    folder: Folder, paths: Iterable[str], name: str, files: Iterable[str] = (), given: object = None
) -> dict[str, Glance]:
    """For each of these conversations. The cache of this `name` holds until `files` or `given` change."""
    if folder.exists(config.FILE):
        every = cache.remembered(folder, name, [config.FILE, *files], lambda: _work_out(folder), given)
    else:
        every = _work_out(folder)
    return {path: Glance(*every.get(path, ())) for path in paths}


def signs_of_change(folder: Folder) -> tuple[list[str], tuple[object, ...]]:
    """The folders whose stats change with any conversation, and what else does."""
    # Kess and git replace these files and never edit them, so each change shows in a folder's own stats.
    homes = [config.FILE, "conversations", "conversations/corrections"]
    for month in sorted(folder.names("conversations")):
        homes += [f"conversations/{month}", f"conversations/{month}/corrections"]
    # A team edits its files in place, and their corrections lie deeper.
    elsewhere = folders.marked(folder)
    return homes, (elsewhere, folder.walk("conversations/corrections") if elsewhere else None)


def _work_out(folder: Folder) -> dict[str, Glance]:
    """Most decisions simply stand, and are left out."""
    standing, found = Standing.for_reading(folder), {}
    for summary in standing.summaries:
        fate = standing.fate(summary)
        successor = standing.succession.successor(summary)
        superseded_by = None if successor is summary else stem(successor.path)
        decided = fate.decided.path if fate.decided else None
        labelled = bool(fate.annotation and fate.annotation.passage), standing.is_successor_labelled(summary)
        glance = Glance(fate.state, tuple(fate.marks), superseded_by, decided, *labelled)
        if glance != Glance():
            found[summary.path] = glance
    return found
