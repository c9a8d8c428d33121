"""Parcels: conversations on their way to a forge, noted in git refs so that no checkout changes for them."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kess import dates
from kess.errors import KessError
from kess.git import Repository
from kess.git.remote import Remote, space_of
from kess.record import receipts, runlog
from kess.record.folder import Folder
from kess.record.front_matter import known


@dataclass(frozen=True)
class Delivery:
    """One for a pull request lasts until that is merged or closed. Any other ends when it is delivered.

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
        """How a person gives up its delivery."""
        from shlex import quote

        return f"kess thread drop {quote(self.thread)}"


def read_all(folder: Folder, record: str) -> list[Delivery]:
    """Those made here, and those on the remote as last fetched. Oldest first."""
    space, form = space_of(record), "--format=%(refname:lstrip=-1) %(subject)"
    patterns = (f"refs/kess/sent/*/{space}/*", f"refs/kess/unsent/{space}/*")
    listed = None
    with suppress(OSError, KessError):
        listed = Repository(folder.root).ask("for-each-ref", form, *patterns)
    found = {}
    for line in (listed or "").splitlines():
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            name, _, note = line.partition(" ")
            found[name] = _checked(Delivery(**known(Delivery, json.loads(note))), name)
    return sorted(found.values(), key=lambda each: (each.date, each.conversation))


def _checked(delivery: Delivery, name: str) -> Delivery:
    """Whoever can push can write one."""
    texts = (delivery.title, delivery.thread, delivery.key, delivery.repository, delivery.url)
    costs = [(dates.parse(time), cost) for each in delivery.charges.values() for time, cost in each]
    if not (
        delivery.conversation == name
        and re.fullmatch(receipts.ID, name)
        and re.fullmatch("[0-9a-f]*", delivery.commit)
        and dates.parse(delivery.date)
        and all(isinstance(each, str) for each in texts)
        and all(map(receipts.NAME.fullmatch, delivery.charges))
        and all(cost >= 0 for _, cost in costs)
    ):
        raise ValueError
    return delivery


def save(git: Repository, record: str, delivery: Delivery) -> None:
    """The note's parent is the pull request's commit, which so outlives its branch."""
    parent = ("-p", delivery.commit) if delivery.commit else ()
    note = git.run(
        "commit-tree",
        *parent,
        git.run("mktree"),
        stdin=json.dumps(asdict(delivery)).encode(),
        env=git.identity("Kess"),
    )
    git.run("update-ref", _unsent(record, delivery), note)


def share(remote: Remote, record: str, delivery: Delivery) -> None:
    """Let the other clones know of it."""
    git, unsent = remote.git, _unsent(record, delivery)
    if note := git.ask("rev-parse", "--verify", "--quiet", unsent):
        remote.send(note, f"{remote.outbox}/{delivery.conversation}", "--force")
        git.run("update-ref", f"{remote.sent}/{delivery.conversation}", note)
        git.run("update-ref", "-d", unsent)


def end(git: Repository, remote: Remote | None, record: str, delivery: Delivery) -> None:
    if remote and git.ask("rev-parse", "--verify", "--quiet", f"{remote.sent}/{delivery.conversation}"):
        remote.send("", f"{remote.outbox}/{delivery.conversation}")
    copies = git.run(
        "for-each-ref", "--format=%(refname)", f"refs/kess/sent/*/{space_of(record)}/{delivery.conversation}"
    )
    for ref in (*copies.split(), _unsent(record, delivery)):
        git.run("update-ref", "-d", ref)


def commit_beside(git: Repository, base: str, paths: Sequence[str], message: str, author: str) -> str:
    """A commit of these files on `base`, made in an index of its own, and on no branch."""
    from tempfile import TemporaryDirectory

    from kess.git import merge

    with TemporaryDirectory(prefix="kess-") as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git.top.run("read-tree", base, env=index)
        git.run(
            "update-index",
            "--add",
            "-z",
            "--stdin",
            stdin=b"".join(os.fsencode(each) + b"\0" for each in paths),
            env=index,
        )
        return merge.commit(git, git.top.run("write-tree", env=index), [base], message, author)


@contextmanager
def opened(folder: Folder, git: Repository, delivery: Delivery) -> Iterator[Folder]:
    """A folder in which the delivery's conversation, proposal, receipts and log entries can be read."""
    from kess.git import blobs

    if not delivery.commit:
        yield folder
        return
    homes = (f"conversations/{delivery.conversation[:7]}", "proposals")
    logs = list(map(runlog.file_for, delivery.charges))
    listed = git.run("ls-tree", "-rz", "--name-only", delivery.commit, "--", *homes, *logs).split("\0")
    own = f"{delivery.conversation}."
    names = (each for each in listed if each in logs or each.rpartition("/")[2].startswith(own))
    with blobs.copied(git, delivery.commit, names) as copy:
        if not receipts.files_of(copy, delivery.conversation):
            raise KessError(f"The commit {delivery.commit[:10]} does not hold {delivery.conversation}.")
        yield copy


def _unsent(record: str, delivery: Delivery) -> str:
    return f"refs/kess/unsent/{space_of(record)}/{delivery.conversation}"
