"""Each committed file is still what kess made it. `kinds.py` says which files, and what a command may do to them.

Only contents count, and never a commit's message or author. A change that no command makes leaves the version
before it due, however many commits follow. So it is seen wherever it was made, in a commit, a merge or the
checkout, and a file that is put back is sound again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kess.audit import kinds
from kess.audit.fault import Fault
from kess.audit.kinds import Change
from kess.audit.present import Record
from kess.errors import KessError
from kess.git import GitError, NoGit, Repository, blobs
from kess.record import receipts
from kess.record.folder import Folder
from kess.text import trimmed

_WALK = ("--full-history", "--topo-order", "--reverse", "--root", "-c", "--no-follow", "--no-show-signature")
_FORM = ("--format=%H", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--no-relative")
# Stands for the blob of a file that is not there.
_REMOVED = ""


@dataclass(frozen=True)
class Version:
    """What a commit made of a file. `parents` has the blob that the file was in each parent of the commit."""

    commit: str
    blob: str
    parents: tuple[str, ...]


@dataclass(frozen=True)
class History:
    """`extent` is `whole`, `shallow`, or `none` outside git and before the first commit.

    `files` has each file's versions, oldest first, and `start` is the first commit that holds any of the record.
    """

    extent: str
    files: Mapping[str, Sequence[Version]] = field(default_factory=dict)
    start: str = ""

    def begins_with(self, name: str) -> bool:
        """Whether a file is older than the history, as in a shallow clone or a copy."""
        if self.extent == "none":
            return True
        return name in self.files and self.files[name][0].commit == self.start


def read(folder: Folder) -> History:
    git = Repository(folder.root)
    try:
        shallow, _, prefix = git.run("rev-parse", "--is-shallow-repository", "--show-prefix").partition("\n")
    except NoGit:
        return History("none")
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        return History("none")
    if git.head() is None:
        return History("none")
    log = git.run("log", *_WALK, *_FORM, "HEAD", "--", *kinds.HOMES, env=blobs.AS_STORED)
    files: dict[str, list[Version]] = defaultdict(list)
    start = ""
    for path, version in _versions(log):
        start = start or version.commit
        files[path.removeprefix(prefix)].append(version)
    return History("shallow" if shallow == "true" else "whole", dict(files), start)


def faults(record: Record, history: History) -> Iterator[Fault]:
    folder, changed = record.folder, {}
    for name, versions in history.files.items():
        kind = kinds.of(name)
        if kind and not _is_untouched(_content(folder, name), versions):
            changed[name] = kind
    if not changed:
        return
    git = Repository(folder.root)
    heads = _blobs_at_head(git)
    texts = _texts(git, {version.blob for name in changed for version in history.files[name]})
    for name, kind in changed.items():
        file = _File(name, kind, history.files[name], texts)
        data, head = _content(folder, name), heads.get(name, _REMOVED)
        now = None if data is None else _as_text(data)
        for due in file.unmet(now, head, has_all_roots=history.extent == "whole"):
            if not kind.is_excused(record, Change(name, texts.get(due.blob), now)):
                is_committed = head in _blobs(data, due.commit) or (
                    now is not None and now == texts.get(head)
                )
                place = file.place_of(head, due) if is_committed else "working tree"
                what = "removed" if now is None else "rewritten"
                yield Fault(
                    name, place, "history", f"It was {what}. Restore it from commit {due.commit[:10]}."
                )
                break


class _File:
    """The history of one file. `texts` lacks the blobs that a partial clone has not fetched."""

    def __init__(
        self, name: str, kind: kinds.Kind, versions: Sequence[Version], texts: Mapping[str, str]
    ) -> None:
        self._name, self._kind, self._versions, self._texts = name, kind, versions, texts
        # What the file began as, which is two versions if two branches added it.
        self._roots: list[Version] = []
        # The roots, and what commands made of them.
        self._sound: list[Version] = []
        # By blob, the last sound version on the way to it.
        self._due: dict[str, Version] = {}
        for version in versions:
            self._add(version)

    def _add(self, version: Version) -> None:
        before = [self._due[blob] for blob in version.parents if blob in self._due]
        text = self._texts.get(version.blob)
        if not before:
            self._roots.append(version)
        elif not any(due.blob == version.blob or self._allows(due, text) for due in before):
            self._due[version.blob] = before[0]
            return
        self._sound.append(version)
        self._due[version.blob] = version

    def unmet(self, now: str | None, head: str, *, has_all_roots: bool) -> Iterator[Version]:
        """The versions from which no command leads to the text of today. `head` is the file's blob in HEAD."""
        # A merge that dropped the file is not among the versions.
        required = [self._due.get(head, self._sound[-1])]
        # A shallow clone may begin with two sides of a conflict, of which only one could be kept.
        if has_all_roots:
            required += self._roots
        for version in required:
            if not self._allows(version, now):
                yield version
        # Nor is a merge that took the file from before a command had changed it.
        if now is not None and self._kind.is_fixed(self._name, now):
            for version in self._sound:
                later = self._texts.get(version.blob)
                if later and later != now and self._kind.may_become(self._name, now, later):
                    yield version

    def _allows(self, version: Version, text: str | None) -> bool:
        """Whether this version may be followed by this text, or with None by its removal."""
        old = self._texts.get(version.blob)
        if version.blob == _REMOVED or (text is not None and text == old):
            return True
        if not self._kind.is_fixed(self._name, old):
            return True
        return old is not None and text is not None and self._kind.may_become(self._name, old, text)

    def place_of(self, head: str, due: Version) -> str:
        """The commit that made the file what it is in HEAD, after the version that is due."""
        for version in reversed(self._versions):
            if version is due:
                break
            if version.blob == head:
                return f"commit {version.commit[:10]}"
        return f"a merge after {due.commit[:10]}"


def _versions(log: str) -> Iterator[tuple[str, Version]]:
    """Each path with its new version. A merge lists only what it took from no parent."""
    commit, entries = "", iter(log.split("\0"))
    for entry in entries:
        if entry.lstrip("\n").startswith(":"):
            # The modes, the blobs, and a letter for each parent. The commit's own mode and blob come last.
            *facts, letters = entry.split()
            *parents, blob = (found if found.strip("0") else _REMOVED for found in facts[len(letters) + 1 :])
            yield next(entries), Version(commit, blob, tuple(parents))
        elif entry.strip():
            commit = entry.strip()


def _blobs_at_head(git: Repository) -> dict[str, str]:
    found = {}
    for entry in git.run("ls-tree", "-r", "-z", "HEAD", "--", *kinds.HOMES, env=blobs.AS_STORED).split("\0")[
        :-1
    ]:
        facts, _, name = entry.partition("\t")
        found[name] = facts.split()[2]
    return found


def _is_untouched(data: bytes | None, versions: Sequence[Version]) -> bool:
    return all(version.blob in _blobs(data, version.commit) for version in versions)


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
    contents = (data.replace(b"\r\n", b"\n"), data) if b"\r" in data else (data,)
    for content in contents:
        digest = hashlib.new(kind, b"blob %d\0" % len(content), usedforsecurity=False)
        digest.update(content)
        yield digest.hexdigest()


def _texts(git: Repository, ids: Iterable[str]) -> dict[str, str]:
    """The text of each of these blobs that this clone holds."""
    with suppress(GitError):
        held = blobs.read(git, filter(None, ids), blobs.AS_STORED)
        return {blob: _as_text(data) for blob, data in held.items()}
    return {}


def _as_text(data: bytes) -> str:
    return trimmed(data.decode(errors="surrogateescape"))
