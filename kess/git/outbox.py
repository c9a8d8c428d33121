"""The outbox: deliveries of conversations to a forge, kept in git refs so that no checkout changes for them."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from kess import dates
from kess.errors import KessError
from kess.git import blobs, merge
from kess.git.remote import Remote, space_of
from kess.git.repository import Repository
from kess.record import receipts, runlog
from kess.record.folder import Folder
from kess.record.shapes import known


@dataclass(frozen=True)
class Delivery:
    """A conversation on its way to a forge. It stays in the outbox until delivered, or until its pull request ends.

    `key` is the same for the same request. `commit` is the pull request's, and `charges` has the time and cost
    of each call by its receipts' file, since those are not in the record until it is merged.
    """

    conversation: str
    title: str
    date: str
    thread: str
    key: str
    commit: str = ""
    repository: str = ""
    charges: Mapping[str, Sequence[tuple[str, float]]] = field(default_factory=dict)
    delivered: bool = False
    url: str = ""

    @property
    def branch(self) -> str:
        return f"kess/{self.conversation}"

    @property
    def drop_command(self) -> str:
        """The command with which a person gives this delivery up."""
        return f"kess thread drop {shlex.quote(self.thread)}"


def read_all(folder: Folder, record: str) -> list[Delivery]:
    """The deliveries made here, and those on the remote as last fetched. Oldest first."""
    space, form = space_of(record), "--format=%(refname:lstrip=-1) %(subject)"
    patterns = (f"refs/kess/sent/*/{space}/*", f"refs/kess/unsent/{space}/*")
    listed = None
    with suppress(OSError, KessError):
        listed = Repository(folder.root).ask("for-each-ref", form, *patterns)
    found = {}
    for line in (listed or "").splitlines():
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            name, _, note = line.partition(" ")
            delivery = Delivery(**known(Delivery, json.loads(note)))
            if _is_sound(delivery, name):
                found[name] = delivery
    return sorted(found.values(), key=lambda delivery: (delivery.date, delivery.conversation))


def _is_sound(delivery: Delivery, name: str) -> bool:
    """Whoever can push can write a delivery. A value of the wrong type, or a bad date, raises."""
    dates.parse(delivery.date)
    for receipts_file, charges in delivery.charges.items():
        if not receipts.NAME.fullmatch(receipts_file):
            return False
        for time, cost in charges:
            dates.parse(time)
            if not cost >= 0:
                return False
    texts = (delivery.title, delivery.thread, delivery.key, delivery.repository, delivery.url)
    return bool(
        delivery.conversation == name
        and re.fullmatch(receipts.ID, name)
        and re.fullmatch("[0-9a-f]*", delivery.commit)
        and all(isinstance(text, str) for text in texts)
    )


def save(git: Repository, record: str, delivery: Delivery) -> None:
    """Store it in this clone, as the message of an empty commit.

    That commit's parent is the pull request's commit, which git therefore keeps when the branch is deleted.
    """
    parent = ("-p", delivery.commit) if delivery.commit else ()
    empty_tree = git.run("mktree")
    message = json.dumps(asdict(delivery)).encode()
    note = git.run("commit-tree", *parent, empty_tree, stdin=message, env=git.identity("Kess"))
    git.run("update-ref", _unsent(record, delivery), note)


def share(remote: Remote, record: str, delivery: Delivery) -> None:
    """Push it to the remote, for the other clones, unless that is done."""
    git, unsent = remote.git, _unsent(record, delivery)
    if note := git.resolve(unsent):
        remote.send(note, f"{remote.outbox}/{delivery.conversation}", "--force")
        git.run("update-ref", f"{remote.sent}/{delivery.conversation}", note)
        git.run("update-ref", "-d", unsent)


def end(git: Repository, remote: Remote | None, record: str, delivery: Delivery) -> None:
    """Take it out of the outbox, on the remote and here."""
    if remote and git.resolve(f"{remote.sent}/{delivery.conversation}"):
        remote.send("", f"{remote.outbox}/{delivery.conversation}")
    copies = git.run(
        "for-each-ref", "--format=%(refname)", f"refs/kess/sent/*/{space_of(record)}/{delivery.conversation}"
    )
    for ref in (*copies.split(), _unsent(record, delivery)):
        git.run("update-ref", "-d", ref)


def commit_beside(
    git: Repository, base: str, paths: Sequence[str], contents: Mapping[str, bytes], message: str, author: str
) -> str:
    """A commit on `base` of these files and of `contents` by path, made in an index of its own, and on no branch."""
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    with TemporaryDirectory(prefix="kess-") as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git.top.run("read-tree", base, env=index)
        git.run("update-index", "--add", "-z", "--stdin", stdin=listed, env=index)
        for path, data in contents.items():
            mode = "100755" if git.run("ls-tree", base, "--", path).startswith("100755") else "100644"
            blob = git.run("hash-object", "-w", "--stdin", stdin=data)
            git.top.run("update-index", "--add", "--cacheinfo", mode, blob, git.prefix + path, env=index)
        tree = git.top.run("write-tree", env=index)
        return merge.commit(git, tree, [base], message, author)


@contextmanager
def opened(folder: Folder, git: Repository, delivery: Delivery) -> Iterator[Folder]:
    """A folder in which the delivery's conversation, proposal, receipts and log entries can be read."""
    if not delivery.commit:
        yield folder
        return
    homes = (f"conversations/{delivery.conversation[:7]}", "proposals")
    logs = list(map(runlog.file_for, delivery.charges))
    listed = git.run("ls-tree", "-rz", "--name-only", delivery.commit, "--", *homes, *logs).split("\0")
    own = f"{delivery.conversation}."
    names = [name for name in listed if name in logs or name.rpartition("/")[2].startswith(own)]
    with blobs.copied(git, delivery.commit, names) as copy:
        if not receipts.files_of(copy, delivery.conversation):
            raise KessError(f"The commit {delivery.commit[:10]} does not hold {delivery.conversation}.")
        yield copy


def _unsent(record: str, delivery: Delivery) -> str:
    return f"refs/kess/unsent/{space_of(record)}/{delivery.conversation}"
