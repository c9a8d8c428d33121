"""A thread's `files`, `after`, `agents`, `context` and `revise`, within the limits for an agenda that is a stranger's.

People also keep prose under these keys. A value that names something real, or looks meant to, must hold.
Any other is passed over with a warning, and so is a `context` of one text that names nothing allowed.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import TypeVar

from kess.config import Config
from kess.errors import KessError
from kess.evidence import attachments, sources
from kess.evidence.sources import Source
from kess.git import tracked
from kess.orchestrator import seating
from kess.orchestrator.queue import Work
from kess.record import conversation, receipts
from kess.record.agenda import Thread, remedy
from kess.record.folder import Folder
from kess.record.minutes import Attachment
from kess.text import one_line, stem
from kess.views import documents

# How alike a word and a name must be for the word to count as that name misspelt.
_MISSPELT = 0.75
# A word with a slash or a file's ending, such as `docs/`, `design.md` or `.env`.
_PATH = re.compile(r"(?!n/a$)\S*(?:[/\\]\S*|\.[a-z]\w*)|\.\.|~", re.IGNORECASE)
_WITH_MODEL = re.compile(r"[^=]+=\s*\S+/\S+")
_MOST_WORDS_IN_A_NAME = 3

T = TypeVar("T")


class Reach:
    """What a thread may name: the record's tracked files that the evidence tools would allow, and their folders."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    @cached_property
    def files(self) -> list[str]:
        return tracked.tracked_files(self._folder.root)

    def attachment(self, typed: str) -> Attachment:
        name = _normal(typed)
        if name not in self.files:
            raise self._refusal(typed, "a file", self.files)
        data = self._folder.read_bytes(name, attachments.MAX_BYTES)
        return attachments.of(posixpath.basename(name), data or b"")

    def source(self, typed: str) -> Source:
        name = _normal(typed)
        if name in self.files:
            home, file = posixpath.split(name)
            return Source(name, self._folder.path(home), (file,))
        if name not in self._folders:
            raise self._refusal(typed, "a folder", self._folders)
        prefix = "" if name == "." else f"{name}/"
        inside = tuple(file.removeprefix(prefix) for file in self.files if file.startswith(prefix))
        return Source(name if prefix else "record", self._folder.path(name), inside)

    def allows(self, typed: str) -> bool:
        return _normal(typed) in (*self.files, *self._folders)

    def is_meant(self, typed: str) -> bool:
        """Whether these words are a path, right or wrong."""
        words, name = typed.replace(",", " ").split(), _normal(typed)
        if words and all(map(_PATH.fullmatch, words)):
            return True
        # A sentence that mentions a file is much like that file's name, but has more words.
        known = [*self.files, *self._folders, *self._folder.names("")]
        as_many_words = [path for path in known if path.count(" ") == name.count(" ")]
        return bool(get_close_matches(name, as_many_words, 1, _MISSPELT))

    @cached_property
    def _folders(self) -> list[str]:
        found = {"."}
        for name in self.files:
            while name := posixpath.dirname(name):
                found.add(name)
        return sorted(found)

    def _refusal(self, typed: str, kind: str, known: Sequence[str]) -> KessError:
        # The URL is not repeated, since it may hold a password.
        if sources.is_url(typed):
            return KessError("A thread fetches no URL. Commit the files to the record, and name them there.")
        nearest = get_close_matches(_normal(typed), known, 1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        return KessError(
            f'"{one_line(typed, 120)}" is not {kind} that a thread may name.{hint} It must be in the record '
            "and tracked by git, and neither a link, nor ignored, nor closed to the agents."
        )


def applied(folder: Folder, config: Config, work: Work, thread: Thread, protocol: str) -> Work:
    """The work with what its thread names. Raises KessError."""
    reach = Reach(folder)
    cautions = []

    def value(key: str, is_meant: Callable[[Sequence[str]], bool], read: Callable[[Sequence[str]], T]) -> T:
        typed = getattr(thread, key)
        if typed and not is_meant(typed):
            cautions.append(f'Thread {thread.id}: "{key}" is read as prose, which no seat is given.')
            typed = ()
        try:
            return read(typed)
        except KessError as error:
            raise KessError(f'Thread {thread.id}, "{key}": {error} {remedy(thread.id)}') from None

    def are_paths(typed: Sequence[str]) -> bool:
        return any(map(reach.is_meant, typed))

    def is_context(typed: Sequence[str]) -> bool:
        # Prose such as "CI/CD" or "Node.js" looks like a path.
        return are_paths(typed) if thread.context_is_list else reach.allows(typed[0])

    files = value("files", are_paths, lambda typed: attachments.distinct(map(reach.attachment, typed)))
    context = value("context", is_context, lambda typed: tuple(dict.fromkeys(map(reach.source, typed))))
    after = value("after", lambda typed: _is_id(folder, "".join(typed)), "".join)
    agents = value(
        "agents",
        lambda typed: _are_agents(config, typed),
        lambda typed: seating.parse(config, typed, "The list", models=False),
    )
    revises = value(
        "revise",
        lambda typed: reach.is_meant("".join(typed)),
        lambda typed: documents.revisable(folder, config, "".join(typed)) if typed else "",
    )
    if not seating.is_enough(agents, protocol):
        cautions.append(
            f'Thread {thread.id}: "agents" names one seat, and the {protocol} protocol needs two or more, '
            "so the whole roster sits."
        )
        agents = ()
    work = replace(work, attachments=files, context=context, after=after, seating=agents, revises=revises)
    return work.cautioned(*cautions)


def _normal(typed: str) -> str:
    """As git would list it, if it is inside the record."""
    return posixpath.normpath(typed.strip().replace("\\", "/"))


def _is_id(folder: Folder, typed: str) -> bool:
    """Part of an id is not enough, since a word such as `launch`, or a date, is part of many."""
    if re.fullmatch(receipts.ID, stem(typed)):
        return True
    return any(typed in (stem(name), name) for name in conversation.files(folder))


def _are_agents(config: Config, typed: Sequence[str]) -> bool:
    entries = seating.entries(typed)
    if any(map(_WITH_MODEL.fullmatch, entries)):
        return True
    unknown = [entry for entry in entries if not seating.find(config.agents, entry)]
    if any(len(entry.split()) > _MOST_WORDS_IN_A_NAME for entry in unknown):
        return False
    names = [name for agent in config.agents for name in (agent.id, agent.name.casefold())]
    return any(get_close_matches(entry.casefold(), names, 1, _MISSPELT) for entry in entries)
