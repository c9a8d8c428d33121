"""This copy of the record during a run. Without a remote, every claim succeeds and nothing is pushed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from kess import dates
from kess.config import Config
from kess.errors import KessError, Undelivered
from kess.git import Repository
from kess.git.remote import Remote
from kess.orchestrator import site_place
from kess.orchestrator.exchange import Sync
from kess.orchestrator.outcome import Outcome, undelivered
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation
from kess.record import agenda, runlog
from kess.record.folder import SCRATCH, STALE_SITE, Folder

# What a run writes, the site aside.
WRITTEN = ("conversations", "proposals", runlog.HOME, agenda.FILE)


@dataclass(frozen=True)
class Clone:
    folder: Folder
    config: Config

    @cached_property
    def git(self) -> Repository:
        return Repository(self.folder.root)

    @cached_property
    def sync(self) -> Sync | None:
        if self.config.remote is None:
            return None
        return Sync(self.folder, self.git, self.config, self.config.remote)

    def situation(self) -> Situation:
        return Situation(self.folder, self.config, dates.now())

    def is_settled(self) -> bool:
        """Whether there is surely nothing to commit, pull or push. It takes no lock and writes nothing."""
        if not self.folder.is_tidy():
            return False
        if self.config.remote is None:
            return True
        # After a fault here the tick goes on to sync, which meets it again and reports it.
        with suppress(KessError, OSError):
            remote = Remote(self.git, self.config.remote, self.config.id)
            return not self.folder.exists(f"{SCRATCH}/{STALE_SITE}") and remote.is_level()
        return False

    def require_publishable(self) -> None:
        """Raise KessError for what would otherwise come to light only after the calls are paid for."""
        self.git.require_ready()
        for name in WRITTEN:
            self.folder.path(name)
        site_place.require_usable(self.folder, self.config)

    def is_free(self, key: str) -> bool:
        return not (self.sync and self.sync.taken(key))

    def hold(self, key: str) -> bool:
        """Take a claim, and say whether that worked. It then pulls, as the last holder may have done the work."""
        if self.sync is None:
            return True
        if self.sync.taken(key) or not self.sync.claim(key):
            return False
        self.sync.pull()
        return True

    def claim(self, work: Work, due: Callable[[], Sequence[Work]]) -> Work | None:
        """The work as it stands after the pull. None if another clone holds it, or it is no longer `due`."""
        if self.sync is None or not work.key:
            return work
        if not self.hold(work.key):
            return None
        for current in due():
            if current.key == work.key:
                return current
        self.sync.release(work.key)
        return None

    def renew(self, key: str) -> None:
        if self.sync:
            with suppress(KessError):
                self.sync.claim(key)

    def push(self, outcome: Outcome, release: str | None = None) -> Outcome:
        """Push, and give up the claim `release`. If the push fails the claim stays, so that no clone repeats the work."""
        if self.sync is None:
            return outcome
        try:
            if self.sync.ahead():
                self.sync.push()
        except Undelivered as error:
            return undelivered(outcome, str(error))
        if release:
            self.sync.release(release)
        return outcome
