"""Git: its commands, the remote, claims on work, merges, the outbox and permalinks."""

from kess.git.repository import GitError, NoGit, Repository

__all__ = ["GitError", "NoGit", "Repository"]
