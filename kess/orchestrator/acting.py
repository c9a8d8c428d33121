"""The frame around everything that a person does to the record: pull, change, commit, push."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from kess.config import Config
from kess.errors import KessError
from kess.record.folder import Folder
from kess.record.git import GitError, Repository


@dataclass(frozen=True)
class Act:
    folder: Folder
    config: Config
    git: Repository

    def commit(self, paths: Sequence[str], message: str, *, site: bool = False) -> str | None:
        """Commit these paths as the person. With `site`, the rebuilt site goes into the same commit."""
        from kess.orchestrator.site import site_changes

        try:
            return self.git.commit(
                [*paths, *(site_changes(self.folder, self.git, self.config) if site else ())], message
            )
        except GitError as error:
            raise KessError(f"{paths[0]} is changed, but not committed. {error}") from None


@contextmanager
def acting(folder: Folder) -> Iterator[Act]:
    act = Act(folder, folder.config(), Repository(folder.root))
    with folder.writing():
        act.git.require_ready()
        yield act
