"""Which conversations `compare --all` sets beside each other."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kess.record import conversation
from kess.record.folder import Folder
from kess.text import stem
from kess.views.succession import with_shared_questions
from kess.views.summaries import Contents, Summary

# What shows that two are on one question: one replays the other, both records have a conversation on it, or neither.
Matched = Literal["replay", "history", "wording"]


@dataclass(frozen=True)
class Source:
    """A record. One that is read from a git remote lacks the documents of its `[record] folders`."""

    folder: Folder
    contents: Contents
    has_folders: bool = True

    def kept(self) -> list[Summary]:
        return [summary for summary in self.contents.conversations if summary.status != "retracted"]


@dataclass
class LeftOut:
    """Replays whose original is gone, questions with only shared history, and those that share only their words."""

    no_original: int = 0
    shared: int = 0
    other_notes: int = 0


@dataclass
class Pairing:
    pairs: list[tuple[Summary, Summary, Matched]] = field(default_factory=list)
    left_out: LeftOut = field(default_factory=LeftOut)


def replays(source: Source) -> Pairing:
    """Each original and its replay, oldest replay first."""
    by_id = {stem(summary.path): summary for summary in source.kept()}
    found = Pairing()
    for summary in source.kept():
        if summary.replays in by_id:
            found.pairs.append((by_id[summary.replays], summary, "replay"))
        elif summary.replays:
            found.left_out.no_original += 1
    return found


def questions(theirs: Source, ours: Source) -> Pairing:
    """For each question that both have, one conversation of theirs and one of ours, which are never the same."""
    their_lines, our_lines = _by_question(theirs, ours), _by_question(ours, theirs)
    their_wordings = {line[0].wording for question, line in their_lines.items() if question not in our_lines}
    found = Pairing()
    for question, our_line in our_lines.items():
        their_line = their_lines.get(question)
        if not their_line:
            found.left_out.other_notes += our_line[0].wording in their_wordings
            continue
        shared = set(map(_identity, their_line)) & set(map(_identity, our_line))
        first, second = _speaks_for(their_line, shared), _speaks_for(our_line, shared)
        if _identity(first) in shared and _identity(second) in shared:
            found.left_out.shared += 1
        elif second.replays == stem(first.path) or first.replays == stem(second.path):
            found.pairs.append((first, second, "replay"))
        elif shared:
            found.pairs.append((first, second, "history"))
        # An older document that asks nothing is known by its path, which another may have by chance.
        elif first.path != second.path or first.wording == second.wording:
            found.pairs.append((first, second, "wording"))
    return found


def _by_question(source: Source, other: Source) -> dict[str, list[Summary]]:
    """Oldest first. What either record has retracted is left out of both."""
    retracted = {summary.path for summary in other.contents.conversations if summary.status == "retracted"}
    # A replay has its original's question, even where only the other record holds the original.
    before = other.kept()
    lines = defaultdict(list)
    for summary in with_shared_questions([*before, *source.kept()])[len(before) :]:
        cannot_be_matched = conversation.is_elsewhere(summary.path) and not other.has_folders
        if summary.path not in retracted and not cannot_be_matched:
            lines[summary.question].append(summary)
    return lines


def _identity(summary: Summary) -> Sequence[str | None]:
    """Equal for one conversation in two records, whatever people have added. Older documents may share a name."""
    front = conversation.as_written(summary.front())
    return summary.path, summary.run, front.title, front.position


def _speaks_for(line: Iterable[Summary], shared: Container[Sequence[str | None]]) -> Summary:
    """The latest, preferring one that the other record lacks, then one that is no experiment, then a position."""

    def rank(summary: Summary) -> tuple[bool, bool, bool]:
        return _identity(summary) not in shared, not summary.aside, summary.decided

    return sorted(line, key=rank)[-1]
