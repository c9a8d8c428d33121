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

from kess.audit import Fault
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


@dataclass
class Past:
    """`first` has the commit of each blob that the file began as. There are two if two branches added it."""

    first: dict[str, str] = field(default_factory=dict)
    # The last commit that made it each blob. A removal's blob is empty.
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
        if receipts.NAME.fullmatch(name := path.removeprefix(prefix)) or conversation.is_document(name):
            past = files[name]
            if set(how) == {"A"} and "" not in past.became:
                past.first.setdefault(blob, commit)
            past.became[blob if blob.strip("0") else ""] = commit
    return History("shallow" if shallow == "true" else "whole", dict(files))


def faults(folder: Folder, files: Mapping[str, Past], retracted: Collection[str]) -> Iterator[Fault]:
    """`retracted` has the ids of the conversations that are now tombstones."""
    changed = [
        (name, blob)
        for name, past in files.items()
        for blob in past.first
        if blob not in _blobs(_content(folder, name), blob)
    ]
    originals = _originals(folder, {blob for _, blob in changed})
    for name, blob in changed:
        past, now = files[name], _content(folder, name)
        if _may_differ(name, originals.get(blob), now, retracted):
            continue
        commit = next((past.became[each] for each in _blobs(now, blob) if each in past.became), None)
        first = past.first[blob][:10]
        place = f"commit {commit[:10]}" if commit else "working tree"
        if not commit and now is None and not Repository(folder.root).ask("ls-tree", "HEAD", "--", name):
            place = f"a merge after {first}"
        what = "removed" if now is None else "rewritten"
        yield Fault(name, place, "history", f"It was {what}. Restore it from commit {first}.")


def _changes(log: str) -> Iterator[tuple[str, str, str, str]]:
    """Commit, path, a letter for each parent, and the new blob. A merge lists what it took from no parent."""
    commit, fields = "", iter(log.split("\0"))
    for each in fields:
        if each.lstrip("\n").startswith(":"):
            *_, blob, how = each.split()
            yield commit, next(fields), how, blob
        elif each.strip():
            commit = each.strip()


def _content(folder: Folder, name: str) -> bytes | None:
    with suppress(KessError):
        return folder.read_bytes(name, receipts.MAX_BYTES)
    return None


def _blobs(data: bytes | None, like: str) -> Iterator[str]:
    """The ids that git may have for this content, with its line ends and with kess's."""
    if data is None:
        yield ""
        return
    kind = "sha1" if len(like) == 40 else "sha256"
    for each in (_with_lf(data), data) if b"\r" in data else (data,):
        digest = hashlib.new(kind, b"blob %d\0" % len(each), usedforsecurity=False)
        digest.update(each)
        yield digest.hexdigest()


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _originals(folder: Folder, ids: Iterable[str]) -> dict[str, bytes]:
    """Those that this clone holds."""
    with suppress(GitError):
        held = blobs.read(Repository(folder.root), ids, _AS_STORED)
        return {blob: _with_lf(data) for blob, data in held.items()}
    return {}


def _may_differ(name: str, original: bytes | None, now: bytes | None, retracted: Collection[str]) -> bool:
    """`original` is None in a partial clone that lacks it."""
    if now is not None and _with_lf(now) == original:
        return True
    if not (receipt := receipts.NAME.fullmatch(name)):
        if now is not None and stem(name) in retracted:
            return True
        if original is None:
            plan = stem(name)
            return not (re.fullmatch(receipts.ID, plan) and name == conversation.file_of(plan))
        # What a person wrote is theirs to change.
        return not front_matter.is_kess(original.decode(errors="replace"))
    if original is None:
        return now is not None and receipt["id"] in retracted
    before, after = _attempt(name, original), _attempt(name, now or b"")
    if before is None:
        return True
    # Someone may commit the receipts of a run that is still under way.
    if not before.result and _with_lf(now or b"").startswith(original[: original.rfind(b"\n") + 1]):
        return True
    if not (after and receipt["id"] in retracted):
        return False
    return before.charges() == after.charges() or not before.result


def _attempt(name: str, data: bytes) -> Attempt | None:
    with suppress(KessError):
        return receipts.from_lines(name, receipts.lines_in(name, data))
    return None
