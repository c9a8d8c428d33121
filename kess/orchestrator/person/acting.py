"""The frame around everything that a person does to the record: pull, change, commit, push."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from kess.config import Config
from kess.errors import KessError, Undelivered
from kess.git import GitError, Repository
from kess.orchestrator import site_place
from kess.orchestrator.exchange import Sync
from kess.orchestrator.site import site_changes
from kess.record.folder import Folder

_condition: ContextVar[Callable[[], None]] = ContextVar("condition", default=lambda: None)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Act:
    folder: Folder
    config: Config
    git: Repository

    def commit(self, paths: Sequence[str], message: str, *, site: bool = False) -> str | None:
        """Commit these paths as the person. With `site`, the rebuilt site goes into the same commit."""
        try:
            pages = site_changes(self.folder, self.git, self.config) if site else []
            return self.git.commit([*paths, *pages], message)
        except GitError as error:
            raise KessError(f"{paths[0]} is changed, but not committed. {error}") from None


@contextmanager
def provided(check: Callable[[], None]) -> Iterator[None]:
    """An act inside this first calls `check`, after its pull and under its lock. If that raises, nothing is done."""
    token = _condition.set(check)
    try:
        yield
    finally:
        _condition.reset(token)


@contextmanager
def acting(folder: Folder) -> Iterator[Act]:
    """Raises Undelivered on leaving, if what was committed could not be pushed."""
    config, git = folder.config(), Repository(folder.root)
    sync = None
    if config.remote:
        try:
            sync = Sync(folder, git, config, config.remote)
            moved = sync.pull()
        except KessError as error:
            log.warning("Going on with the record as it is here. %s", error)
        else:
            if moved:
                config, sync = folder.config(), None
    with folder.writing():
        git.require_ready()
        site_place.require_usable(folder, config)
        _condition.get()()
        before = git.head() if config.remote else None
        yield Act(folder, config, git)
    if config.remote and git.head() != before:
        try:
            sync = sync or Sync(folder, git, config, config.remote)
        except KessError as error:
            raise Undelivered(f"The change is committed here, but not pushed. {error}") from None
        sync.push()
