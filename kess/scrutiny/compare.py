"""Finding what `kess compare` sets side by side: in this record, in another folder, or at a git remote."""

import os
from pathlib import Path

from kess.errors import KessError
from kess.git import Repository, blobs
from kess.record import conversation, corrections
from kess.record.conversation import Document
from kess.record.folder import Folder
from kess.text import stem
from kess.views import changes, pairing, positions, summaries
from kess.views.changes import Changes
from kess.views.comparison import Comparison, compare
from kess.views.pairing import Source
from kess.views.standing import Standing


def compared(folder: Folder, first: str, second: str | None) -> Comparison:
    """Compare two conversations. Given one, the other is the one that it replays, or else its latest replay."""
    if second is not None:
        return compare(_find(folder, first), _find(folder, second))
    # Part of an id may fit a replay and its original alike.
    if len(conversation.fitting(conversation.files(folder), first)) > 1:
        path, _ = positions.find_conversation(folder, first)
        first = stem(path)
    document = _find(folder, first)
    front = document.conversation
    if front.replays:
        return compare(_find(folder, front.replays), document)
    replays = [summary for summary in Standing.of(folder).summaries if summary.replays == front.id]
    if not replays:
        raise KessError(f"{front.id} is no replay, and has none. Name a second conversation.")
    latest = max(replays, key=lambda summary: summary.date)
    return compare(document, conversation.read(folder, latest.path))


def all_compared(folder: Folder, place: str | None) -> Changes:
    """Every replay beside its original, or every question that the record at `place` shares with this one."""
    ours = Source(folder, summaries.read(folder))
    if place is None:
        return changes.between(ours, ours, pairing.replays(ours), None)
    home = Path(os.path.expanduser(place))  # noqa: PTH111
    if place and os.path.isdir(home):  # noqa: PTH112
        folder.refuse_links(place)
        other = Folder.find(home)
        if other == folder:
            raise KessError(f"{place} is this record. Name another, or none to compare its own replays.")
        theirs = Source(other, summaries.read(other))
        return changes.between(theirs, ours, pairing.questions(theirs, ours), place)
    git = Repository(folder.root)
    with blobs.copied_folder(git, _commit_of(git, place), "conversations") as copy:
        if not copy.exists("conversations"):
            raise KessError(f"{place} has no conversations. If it has gained some, run `git fetch`.")
        theirs = Source(copy, summaries.read(copy), has_folders=False)
        return changes.between(theirs, ours, pairing.questions(theirs, ours), place)


def _find(folder: Folder, wanted: str) -> Document:
    """`wanted` is the path of a file, an id in this record, DIR:ID or REMOTE:ID."""
    place, colon, name = wanted.rpartition(":")
    # Unlike Path, os.path raises neither for an unknown user nor for a name that is too long.
    file = Path(os.path.expanduser(wanted))  # noqa: PTH111
    home = Path(os.path.expanduser(place))  # noqa: PTH111
    if "/" in wanted and os.path.isfile(file):  # noqa: PTH113
        other = Folder.find(file.parent)
        # The file itself is left unresolved, so that the record refuses a link.
        document = _read(other, (file.parent.resolve() / file.name).relative_to(other.root).as_posix())
    elif not colon or any(wanted in path for path in conversation.files(folder)):
        document = _read(folder, wanted)
    elif os.path.isdir(home):  # noqa: PTH112
        document = _read(Folder.find(home), name)
    else:
        document = _at_revision(Repository(folder.root), place, name)
    if document.retraction:
        raise KessError(f"{document.conversation.id} is retracted, so there is nothing to compare.")
    return document


def _read(folder: Folder, wanted: str) -> Document:
    return conversation.read(folder, conversation.find(folder, wanted))


def _at_revision(git: Repository, place: str, wanted: str) -> Document:
    """A conversation at a remote or a branch, as last fetched. Nothing is merged, and the record does not change."""
    commit = _commit_of(git, place)
    names = git.run("ls-tree", "-rz", "--name-only", commit, "--", "conversations").split("\0")
    documents = [name for name in names if wanted in name and conversation.is_document(name)]
    notices = corrections.by_conversation(names)
    files = []
    for path in documents[:20]:
        files += [path, *notices.get(path, ())]
    with blobs.copied(git, commit, files) as copy:
        try:
            return _read(copy, wanted)
        except KessError as error:
            raise KessError(f"At {place}: {error}") from None


def _commit_of(git: Repository, place: str) -> str:
    for branch in (place, f"{place}/{git.branch()}", f"{place}/main", f"{place}/master"):
        if commit := git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{branch}^{{commit}}"):
            return commit
    raise KessError(
        f"{place} is no folder, and no fetched remote or branch. For a remote, run `git fetch {place}`."
    )
