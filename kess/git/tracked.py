"""Which files of a folder may be read: the one guard for the agents' tools, documents and folders of notes."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from kess.git.repository import Repository
from kess.record.front_matter import is_markdown
from kess.text import printable

# What no agent may read. That is all receipts, since those of a failed attempt are committed while its
# conversation is still under way.
CLOSED = re.compile(
    r"""(^|/)(\.git|\.kess|\.ssh|conversations/\d{4}-\d\d/receipts)(/|$)
      | (^|/)(\.env(\.(?!example|sample|template)[^/]*)?|\.netrc|\.pgpass|\.git-credentials)$""",
    re.I | re.X,
)


def markdown(root: Path, folders: Sequence[str] = ()) -> list[str]:
    """The Markdown among the tracked files, or those in `folders`. None where the root is in no repository."""
    if not in_repository(root):
        return []
    names = [name for name in _tracked(root, *folders) if is_markdown(name)]
    return sorted(name for name in names if _is_plain_file(root, name))


def tracked_files(root: Path) -> list[str]:
    """The open files that git tracks and does not ignore, without any of a repository inside."""
    return sorted(name for name in _tracked(root) if _is_plain_file(root, name))


def is_open(root: Path, name: str) -> bool:
    # With the root's last two folders in front, since they may be `conversations` and one of its months.
    if CLOSED.search("/".join((*root.parts[-2:], name))):
        return False
    return printable(name) == name and "\n" not in name and not (root / name).is_symlink()


def matches(name: str, pattern: str) -> bool:
    """`*` and `?` stay within one part of the path, and `**` stands for any number of folders."""
    parts = name.split("/")
    # How many of the name's parts the pattern can have used up so far.
    reached = {0}
    for wanted in pattern.split("/"):
        if wanted == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], wanted)}
        if not reached:
            break
    return name == pattern or len(parts) in reached


def in_repository(root: Path) -> bool:
    root = root.resolve()
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def listed(root: Path, *which: str, env: dict[str, str] | None = None) -> set[str]:
    # A folder's own git config could otherwise name a program to run.
    command = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *which)
    names = Repository(root).run(*command, env=env).split("\0")
    return {name.rstrip("/") for name in names} - {"", "."}


def _tracked(root: Path, *folders: str) -> set[str]:
    return listed(root, "--cached", "--", *folders) - listed(root, "--cached", "--ignored", "--", *folders)


def _is_plain_file(root: Path, name: str) -> bool:
    """Git still lists the files of a folder that has since been replaced by a link."""
    path = root.resolve() / name
    return is_open(root, name) and Path(os.path.realpath(path)) == path and path.is_file()
