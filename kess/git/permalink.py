"""A file pinned to the last commit that changed it, and where others can see that commit."""

import shlex
from dataclasses import dataclass
from urllib.parse import unquote

from kess import config
from kess.errors import KessError
from kess.git import web_address
from kess.git.repository import Repository
from kess.git.web_address import WebAddress
from kess.record.folder import Folder
from kess.text import listing, one_line


@dataclass(frozen=True)
class Permalink:
    """`path` is from the repository's top. `pushed` is as of the last fetch or push, and `why` explains no `url`."""

    commit: str
    path: str
    url: str | None
    remote: str | None
    pushed: bool
    why: str = ""
    repository: str = ""

    @property
    def command(self) -> str:
        return shlex.join(["git", "show", f"{self.commit}:{self.path}"])


def pin(folder: Folder, name: str, anchor: str = "", line: int = 0, forge: str | None = None) -> Permalink:
    """Raises KessError unless a commit holds the file as it is now."""
    git = Repository(folder.root)
    commit, path = _commit(git, name), git.prefix + name
    remotes = git.run("remote").splitlines()
    configured = folder.config().remote if folder.exists(config.FILE) else None
    if not remotes:
        return Permalink(commit, path, None, None, False, "This clone has no git remote.")
    if configured and configured in remotes:
        remote = configured
    elif "origin" in remotes:
        remote = "origin"
    elif len(remotes) == 1:
        remote = remotes[0]
    else:
        why = f"The remotes are {listing(remotes)}. Call one of them origin, or name it as [sync] remote."
        return Permalink(commit, path, None, None, False, why)
    pushed = bool(git.ask("for-each-ref", "--count=1", "--contains", commit, f"refs/remotes/{remote}/"))
    address = address_of(git, remote, forge)
    if address is None:
        return Permalink(commit, path, None, remote, pushed, f"The remote {remote} has no web address.")
    if url := address.file(commit, path, anchor, line):
        return Permalink(commit, path, url, remote, pushed, repository=unquote(address.repository))
    why = f"The address {address.origin} does not tell which forge it is. Name that with --forge."
    return Permalink(commit, path, None, remote, pushed, why)


def address_of(git: Repository, remote: str, forge: str | None = None) -> WebAddress | None:
    """Git's insteadOf may expand a short name into a forge's address, or divert that address to a mirror."""
    written = (git.ask("config", "--get-all", f"remote.{remote}.url") or "").partition("\n")[0]
    expanded = git.ask("remote", "get-url", "--", remote) or ""
    as_written = web_address.parse(written)
    if as_written and as_written.forge:
        return web_address.parse(written, forge)
    return web_address.parse(expanded, forge)


def _commit(git: Repository, name: str) -> str:
    """The last commit that changed this file."""
    shown = one_line(name)
    try:
        git.run("rev-parse", "--git-dir")
    except KessError as error:
        if "not a git repository" not in str(error):
            raise
        raise KessError(
            f"{shown} is in no git repository, so no commit holds it. Cite it from a clone of the record."
        ) from None
    commit = git.run("rev-list", "-1", "HEAD", "--", name) if git.head() else ""
    blob = git.resolve(f"{commit}:./{name}") if commit else None
    if not blob:
        raise KessError(f"{shown} is not committed, so a link cannot be pinned to it. Commit it first.")
    # Not `git status`, which can be told to overlook a file. A checkout may have changed its line ends.
    if not any(blob == git.run("hash-object", *how, "--", name) for how in (["--no-filters"], [])):
        raise KessError(
            f"{shown} has changed since commit {commit[:10]}, so a link would show other words. "
            "Commit the change, or undo it with `git restore`."
        )
    return commit
