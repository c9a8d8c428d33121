"""This copy of the record during a run. Without a remote, every claim succeeds and nothing is pushed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from kess import dates
from kess.config import Config
from kess.errors import KessError, Undelivered
from kess.git import Repository
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation
from kess.record import agenda, runlog
from kess.record.folder import SCRATCH, SITE, STALE_SITE, Folder

if TYPE_CHECKING:
    from kess.orchestrator.exchange import Sync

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
    def sync(self) -> "Sync | None":
        if self.config.remote is None:
            return None
        from kess.orchestrator.exchange import Sync

        return Sync(self.folder, self.git, self.config, self.config.remote)

    def situation(self) -> Situation:
        return Situation(self.folder, self.config, dates.now())

    def is_settled(self) -> bool:
        """Whether there is surely nothing to commit, pull or push. It takes no lock and writes nothing."""
        if not self.folder.is_tidy():
            return False
        if self.config.remote is None:
            return True
        from kess.git.remote import Remote

        # The full way meets the same fault, and reports it.
        with suppress(KessError, OSError):
            remote = Remote(self.git, self.config.remote, self.config.id)
            return not self.folder.exists(f"{SCRATCH}/{STALE_SITE}") and remote.is_level()
        return False

    def require_publishable(self) -> None:
        """Raise KessError for what would otherwise come to light only after the calls are paid for."""
        self.git.require_ready()
        for name in (*WRITTEN, SITE):
            self.folder.path(name)

    def is_free(self, key: str) -> bool:
        return not (self.sync and self.sync.taken(key))

    def hold(self, key: str) -> bool:
        """Claim, then pull: whoever held the claim before may have done the work and let go."""
        if self.sync is None:
            return True
        if self.sync.taken(key) or not self.sync.claim(key):
            return False
        self.sync.pull()
        return True

    def claim(self, work: Work, options: Callable[[], Sequence[Work]]) -> Work | None:
        """The work as it stands once it is this clone's, if it is still to be done."""
        if self.sync is None or not work.key:
            return work
        if not self.hold(work.key):
            return None
        if not (fresh := next((each for each in options() if each.key == work.key), None)):
            self.sync.release(work.key)
        return fresh

    def renew(self, key: str) -> None:
        if self.sync:
            with suppress(KessError):
                self.sync.claim(key)

    def deliver(self, outcome: Outcome, key: str | None = None) -> Outcome:
        """Push. Work that is not delivered keeps its claim, so that no other clone does it again."""
        if self.sync is None:
            return outcome
        try:
            if self.sync.ahead():
                self.sync.push()
        except Undelivered as error:
            return replace(
                outcome, outcome="undelivered", error=" ".join(filter(None, (outcome.error, str(error))))
            )
        if key:
            self.sync.release(key)
        return outcome


def stopped(error: KessError | OSError) -> Outcome:
    """Once a call has been made, a fault is no longer "nothing was changed"."""
    cause = str(error) if isinstance(error, KessError) else f"Cannot write to the record: {error.strerror}"
    advice = "The replies so far are on disk, and the next `kess run` goes on from them."
    return Outcome("failed", error=f"{cause.rstrip('.')}. {advice}")
