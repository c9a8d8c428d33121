"""How a pull request with a draft came into the history."""

from dataclasses import dataclass

from kess.git import blobs
from kess.git.repository import EMAIL, Repository
from kess.record import conversation
from kess.text import one_line


@dataclass(frozen=True)
class Landing:
    """The document as the merge left it, and who merged. A squash or a rebase leaves no such name in git."""

    document: bytes | None
    merger: str | None


def of(git: Repository, name: str, path: str, head: str = "HEAD") -> Landing | None:
    """None unless the pull request that brought this conversation also changed the document."""
    form = ("-1", "--no-show-signature", "--diff-filter=A", "--format=%H %ae")
    added, _, email = git.run("log", *form, head, "--", conversation.file_of(name)).partition(" ")
    if not (added and _differs(git, f"{added}^", added, path)):
        return None
    merge, merger = _merge(git, added, head)
    # A squash is one new commit. A rebase keeps kess's own, and git does not say where the reviewer's end.
    landed = merge or (head if email == EMAIL else added)
    if not _differs(git, f"{merge or added}^", landed, path):
        return None
    return Landing(blobs.at(git, landed, path), merger)


def _differs(git: Repository, before: str, after: str, path: str) -> bool:
    return blobs.at(git, before, path) != blobs.at(git, after, path)


def _merge(git: Repository, commit: str, head: str) -> tuple[str, str | None]:
    """The merge that brought this commit in, if one did, and its author."""
    form = ("--merges", "--ancestry-path", "--reverse", "--no-show-signature", "--format=%H%x00%ae%x00%an")
    first = git.run("log", *form, f"{commit}..{head}").partition("\n")[0]
    if not first:
        return "", None
    merge, email, author = first.split("\0")
    was_in = git.ask("merge-base", "--is-ancestor", commit, f"{merge}^") is not None
    return ("", None) if was_in or email == EMAIL else (merge, one_line(author, 100))
