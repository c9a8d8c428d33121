"""Each committed conversation and receipt is still what was first committed, retractions aside.

Files are compared with their first version, and not commit with commit. So a change is seen wherever it was made,
in a merge or in the checkout, and a file that is put back is sound again.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from kess.audit.fault import Fault
from kess.errors import KessError
from kess.git import GitError, NoGit, Repository, blobs
from kess.record import conversation, front_matter, receipts
from kess.record.folder import Folder
from kess.record.receipts import Attempt
from kess.text import stem

# A partial clone would fetch what it lacks, and a replacement ref would hide a commit.
_AS_STORED = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
_WALK = ("--full-history", "--topo-order", "--reverse", "--root", "-c", "--no-follow", "--no-show-signature")
_FORM = ("--format=%H", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--no-relative")
# Stands for the blob of a file that is not there.
_REMOVED = ""


@dataclass
class Past:
    """The versions of one file."""

    # The commit of each blob that the file began as. There are two if two branches added it.
    first: dict[str, str] = field(default_factory=dict)
    # The last commit that made it each blob, or that removed it.
    became: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class History:
    """`extent` is `whole`, `shallow`, or `none` outside git and before the first commit."""

    extent: str
    files: Mapping[str, Past]


def read(folder: Folder) -> History:
    git = Repository(folder.root)
    try:
        shallow, _, prefix = git.run("rev-parse", "--is-shallow-repository", "--show-prefix").partition("\n")
    except NoGit:
        return History("none", {})
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        return History("none", {})
    if git.head() is None:
        return History("none", {})
    log = git.run("log", *_WALK, *_FORM, "HEAD", "--", "conversations", env=_AS_STORED)
    files: dict[str, Past] = defaultdict(Past)
    for commit, path, how, blob in _changes(log):
        name = path.removeprefix(prefix)
        if not (receipts.NAME.fullmatch(name) or conversation.is_document(name)):
            continue
        past = files[name]
        is_added, was_removed = set(how) == {"A"}, _REMOVED in past.became
        if is_added and not was_removed:
            past.first.setdefault(blob, commit)
        is_removal = not blob.strip("0")
        past.became[_REMOVED if is_removal else blob] = commit
    return History("shallow" if shallow == "true" else "whole", dict(files))


def faults(folder: Folder, files: Mapping[str, Past], retracted: Collection[str]) -> Iterator[Fault]:
    """`retracted` has the ids of the conversations that are tombstones."""
    changed = []
    for name, past in files.items():
        for blob in past.first:
            if blob not in _blobs(_content(folder, name), blob):
                changed.append((name, blob))
    originals = _originals(folder, {blob for _, blob in changed})
    for name, blob in changed:
        past, now = files[name], _content(folder, name)
        if _may_differ(name, originals.get(blob), now, retracted):
            continue
        first = past.first[blob][:10]
        commits = [past.became[current] for current in _blobs(now, blob) if current in past.became]
        if commits:
            place = f"commit {commits[0][:10]}"
        elif now is None and not Repository(folder.root).ask("ls-tree", "HEAD", "--", name):
            place = f"a merge after {first}"
        else:
            place = "working tree"
        what = "removed" if now is None else "rewritten"
        yield Fault(name, place, "history", f"It was {what}. Restore it from commit {first}.")


def _changes(log: str) -> Iterator[tuple[str, str, str, str]]:
    """Commit, path, a letter for each parent, and the new blob. A merge lists what it took from no parent."""
    commit, entries = "", iter(log.split("\0"))
    for entry in entries:
        if entry.lstrip("\n").startswith(":"):
            *_, blob, how = entry.split()
            path = next(entries)
            yield commit, path, how, blob
        elif entry.strip():
            commit = entry.strip()


def _content(folder: Folder, name: str) -> bytes | None:
    with suppress(KessError):
        return folder.read_bytes(name, receipts.MAX_BYTES)
    return None


def _blobs(data: bytes | None, like: str) -> Iterator[str]:
    """The ids that git may have for this content, with LF line ends and with its own. `like` shows the kind of hash."""
    if data is None:
        yield _REMOVED
        return
    kind = "sha1" if len(like) == 40 else "sha256"
    contents = (_with_lf(data), data) if b"\r" in data else (data,)
    for content in contents:
        digest = hashlib.new(kind, b"blob %d\0" % len(content), usedforsecurity=False)
        digest.update(content)
        yield digest.hexdigest()


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _originals(folder: Folder, ids: Iterable[str]) -> dict[str, bytes]:
    """The content of each of these blobs that this clone holds."""
    with suppress(GitError):
        held = blobs.read(Repository(folder.root), ids, _AS_STORED)
        return {blob: _with_lf(data) for blob, data in held.items()}
    return {}


def _may_differ(name: str, original: bytes | None, now: bytes | None, retracted: Collection[str]) -> bool:
    """Whether a file's change is allowed. `original` is None in a partial clone that lacks it."""
    if now is not None and _with_lf(now) == original:
        return True
    if receipt := receipts.NAME.fullmatch(name):
        return _receipts_may_differ(name, original, now, is_retracted=receipt["id"] in retracted)
    if now is not None and stem(name) in retracted:
        return True
    # What a person wrote is theirs to change. Without the original, only the file's name tells who wrote it.
    if original is None:
        plan = stem(name)
        return not (re.fullmatch(receipts.ID, plan) and name == conversation.file_of(plan))
    return not front_matter.is_kess(original.decode(errors="replace"))


def _receipts_may_differ(name: str, original: bytes | None, now: bytes | None, *, is_retracted: bool) -> bool:
    if original is None:
        return now is not None and is_retracted
    before, after = _attempt(name, original), _attempt(name, now or b"")
    if before is None:
        return True
    # Someone may commit the receipts of a run that is still under way.
    whole_lines = original[: original.rfind(b"\n") + 1]
    if not before.result and _with_lf(now or b"").startswith(whole_lines):
        return True
    if not (after and is_retracted):
        return False
    return before.charges() == after.charges() or not before.result


def _attempt(name: str, data: bytes) -> Attempt | None:
    with suppress(KessError):
        return receipts.from_lines(name, receipts.lines_in(name, data))
    return None
