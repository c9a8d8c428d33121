"""Finding the two conversations of `kess compare`: in this record, in another folder, or at a git remote."""

import os
from pathlib import Path

from kess.errors import KessError
from kess.git import Repository, blobs
from kess.record import conversation, corrections
from kess.record.conversation import Document
from kess.record.folder import Folder
from kess.text import stem
from kess.views import positions
from kess.views.comparison import Comparison, compare
from kess.views.standing import Standing


def compared(folder: Folder, first: str, second: str | None) -> Comparison:
    """With one conversation, the other is the one that it replays, or else its latest replay."""
    if second is not None:
        return compare(_find(folder, first), _find(folder, second))
    # Part of an id may fit a replay and its original alike.
    fits_several = len(conversation.fitting(conversation.files(folder), first)) > 1
    document = _find(folder, stem(positions.find_conversation(folder, first)[0]) if fits_several else first)
    if original := document.conversation.replays:
        return compare(_find(folder, original), document)
    own = document.conversation.id
    if not (replays := [each for each in Standing.of(folder).by_path.values() if each.replays == own]):
        raise KessError(f"{own} is no replay, and has none. Name a second conversation.")
    return compare(document, conversation.read(folder, max(replays, key=lambda each: each.date).path))


def _find(folder: Folder, wanted: str) -> Document:
    place, colon, name = wanted.rpartition(":")
    # Unlike Path, os.path raises neither for an unknown user nor for a name that is too long.
    file, home = (Path(os.path.expanduser(each)) for each in (wanted, place))  # noqa: PTH111
    if "/" in wanted and os.path.isfile(file):  # noqa: PTH113
        other = Folder.find(file.parent)
        # The file itself is left unresolved, so that the record refuses a link.
        document = _read(other, (file.parent.resolve() / file.name).relative_to(other.root).as_posix())
    elif not colon or any(wanted in each for each in conversation.files(folder)):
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
    """As last fetched. Nothing is merged, and nothing in the record changes."""
    branches = (place, f"{place}/{git.branch()}", f"{place}/main", f"{place}/master")
    found = (
        git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{each}^{{commit}}")
        for each in branches
    )
    if not (commit := next(filter(None, found), None)):
        raise KessError(
            f"{place} is no folder, and no fetched remote or branch. For a remote, run `git fetch {place}`."
        )
    names = git.run("ls-tree", "-rz", "--name-only", commit, "--", "conversations").split("\0")
    documents = [name for name in names if wanted in name and conversation.is_document(name)]
    beside = corrections.by_conversation(names)
    files = (each for path in documents[:20] for each in (path, *beside.get(path, ())))
    with blobs.copied(git, commit, files) as copy:
        try:
            return _read(copy, wanted)
        except KessError as error:
            raise KessError(f"At {place}: {error}") from None
