"""What kess asks of a forge. Adapters post text as they get it, and know nothing of conversations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from kess.errors import KessError

PullState = Literal["open", "merged", "closed"]


class ForgeError(KessError):
    """The service gave no answer, or refused. The message names the cause and the fix, and never a token."""


@dataclass(frozen=True)
class Project:
    """Where tickets or pull requests live, on the one host that the environment names for its `kind`.

    `path` is `owner/repo`, a GitLab project's whole path, a Jira project's key, or for Azure
    `organisation/project` with `/repository` where it is one.
    """

    kind: Literal["github", "gitlab", "gitea", "jira", "azure"]
    path: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.path}"


@dataclass(frozen=True)
class Ref:
    project: Project
    number: int

    def __str__(self) -> str:
        """The short form, which `refs.ticket` reads back."""
        return f"{self.project}{'-' if self.project.kind == 'jira' else '#'}{self.number}"


@dataclass(frozen=True)
class Comment:
    """`text` is readable text, and holds the mark of a comment that kess posted."""

    id: str
    author: str
    text: str
    url: str


@dataclass(frozen=True)
class Ticket:
    ref: Ref
    url: str
    title: str
    body: str


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: PullState
    body: str


@dataclass(frozen=True)
class Discussion:
    id: str
    url: str


class Tracker(Protocol):
    """A project's tickets. `comment_limit` is the most characters that one comment may have."""

    comment_limit: int

    def ticket(self, number: int) -> Ticket: ...

    def labelled(self, label: str) -> list[Ticket]:
        """The open tickets that have exactly this label, oldest first, and no pull requests."""

    def comments(self, number: int) -> list[Comment]:
        """The comments that people and kess wrote, oldest first."""

    def require_token(self) -> None:
        """Raise ForgeError if there is none to write with."""

    def require_commenting(self, number: int) -> None:
        """Raise ForgeError if it can be told, without posting, that a comment would be refused."""

    def comment(self, number: int, markdown: str) -> str:
        """Post a comment, and return its address."""


class Host(Protocol):
    """A repository that takes pull requests. `body_limit` is the most characters that one's body may have."""

    body_limit: int

    def require_pulls(self) -> str:
        """Raise ForgeError if it can be told that a pull request would be refused. Return the default branch."""

    def pull(self, branch: str) -> Pull | None:
        """The latest pull request from this branch, not a fork's, in any state, even once the branch is deleted."""

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    def describe(self, number: int, body: str) -> None:
        """Replace the body of a pull request."""

    def add_file(self, branch: str, base: str, path: str, text: str, message: str) -> None:
        """Have a branch off `base` hold this new file. Doing it twice, or after a kill, changes nothing more."""


class Forum(Protocol):
    """A repository's discussions. Its own are those that this token's account wrote."""

    comment_limit: int

    def require_discussions(self) -> None: ...

    def find(self, mark: str, since: str) -> Discussion | None:
        """The discussion that this token's account opened at that time or later, with the mark in its body."""

    def open(self, title: str, body: str) -> Discussion: ...

    def own_comments(self, discussion: Discussion) -> Sequence[Comment]: ...

    def writers_comments(self, discussion: Discussion) -> Sequence[Comment]:
        """The comments and replies of people with write access, oldest first. This token's account may be one."""

    def say(self, discussion: Discussion, markdown: str) -> str: ...

    def close(self, discussion: Discussion) -> None:
        """Close it as resolved, unless it is closed already."""
