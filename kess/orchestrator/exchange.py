"""Clones of one record, with the git remote as their only coordinator: pull, claim, push."""

import logging
import random
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from kess import dates
from kess.config import FILE, Config
from kess.errors import KessError, Undelivered, file_faults
from kess.git import GitError, Repository
from kess.git.claims import Claims
from kess.git.remote import Collective, Remote, Unreachable, is_contention
from kess.orchestrator import pulling
from kess.orchestrator.site import site_changes
from kess.record.folder import SCRATCH, STALE_SITE, Folder
from kess.text import counted

# A push loses only to another clone's that landed, so with many clones it may need many tries.
_PUSH_TRIES = 60
# If the branch stays locked this often and has not moved, no other push is under way, and waiting is of no use.
_LOCKED_TRIES = 4

log = logging.getLogger("kess")


class Sync:
    """Safe to use from several threads. Never call it while holding `folder.writing()`."""

    def __init__(self, folder: Folder, git: Repository, config: Config, remote: str) -> None:
        self._folder, self._git, self._config = folder, git, config
        self.remote = Remote(git, remote, config.id)
        self._claims = Claims(self.remote)

    def pull(self) -> bool:
        """Fetch the branch and the claims, merge, and say whether HEAD moved. On an error nothing changed."""
        with self._folder.writing():
            self.remote.fetch()
            return self._merge()

    def ahead(self) -> bool:
        """Whether there are commits that the remote lacked at the last fetch."""
        return self.remote.distance()[0] > 0

    def push(self) -> None:
        """Deliver every commit or raise Undelivered. Does nothing unless this is the remote under [sync]."""
        if self.remote.name != self._config.remote:
            return
        try:
            with file_faults():
                self._push()
        except KessError as error:
            raise Undelivered(
                f"The work is committed here, but did not reach {self.remote.name}. {str(error).rstrip('.')}. "
                "Once that is mended, the next run delivers it, as does `kess sync`."
            ) from None

    def claim(self, key: str) -> bool:
        """Take or renew a claim, unless another clone holds it.

        Pull afterwards: another clone may have done the work and released it since the last pull.
        """
        with self._folder.writing():
            self._require_own()
            return self._claims.claim(key, dates.now(), timedelta(minutes=self._config.claim_minutes))

    def release(self, key: str) -> None:
        """Give up a claim if it is still ours. One that cannot be given up expires."""
        with suppress(KessError, OSError), self._folder.writing():
            self._require_own()
            self._claims.release(key)

    def release_all(self) -> None:
        """Give up what earlier runs of this clone still hold. Only for the holder of `folder.running()`."""
        with suppress(KessError, OSError), self._folder.writing():
            self._require_own()
            self._claims.release_all()

    def taken(self, key: str) -> bool:
        """Whether another clone held an unexpired claim at the last fetch."""
        with self._folder.writing():
            return self._claims.taken(key, dates.now())

    def other_collective(self) -> Collective | None:
        """The collective on the remote, if it is another than this one."""
        found = self.remote.collective()
        return found if found and found.id != self._config.id else None

    def _merge(self) -> bool:
        _, behind = self.remote.distance()
        moved = behind > 0
        if moved:
            pulling.merge_fetched(self._folder, self.remote, self.other_collective(), self._config)
        if self._folder.exists(f"{SCRATCH}/{STALE_SITE}"):
            self._rebuild_site()
        return moved

    def _rebuild_site(self) -> None:
        try:
            with file_faults():
                # The merge may have brought a new name.
                config = self._folder.config()
                changes = site_changes(self._folder, self._git, config)
                self._git.commit(changes, "Rebuild the site", config.orchestrator.name)
        except KessError as error:
            log.warning("The site is not rebuilt after the merge; the next sync tries again. %s", error)
        else:
            self._folder.scratch(STALE_SITE).unlink(missing_ok=True)

    def _push(self) -> None:
        refusal, refused_at, stuck = None, None, 0
        for attempt in range(_PUSH_TRIES):
            time.sleep(random.uniform(0, min(0.2 * attempt, 2)))
            with self._folder.writing():
                if refusal:
                    self.remote.fetch()
                    stuck = stuck + 1 if self.remote.tip() == refused_at else 0
                    if stuck >= (_LOCKED_TRIES if is_contention(refusal) else 1):
                        raise refusal
                self._require_own()
                if not self.ahead():
                    return
                self._merge()
                try:
                    self.remote.push()
                    return
                except GitError as error:
                    refusal, refused_at = error, self.remote.tip()
        raise KessError(f"Other clones were quicker {_PUSH_TRIES} times in a row. {refusal}")

    def _require_own(self) -> None:
        name = self.remote.name
        if name != self._config.remote:
            raise Unreachable(
                f"Nothing is pushed to {name}, since it is not the remote under [sync] in {FILE}."
            )
        # What an earlier process fetched may have come from another URL.
        if not self.remote.fetches:
            self.remote.fetch()
        if other := self.other_collective():
            raise Unreachable(
                f"{name} holds another collective, {other.name}, so kess pushes nothing there. "
                f"If that remote is really this fork's own, push once by hand: `git push {name} {self.remote.branch}`. "
                f"If not, change [sync] in {FILE}."
            )


@dataclass(frozen=True)
class Exchanged:
    """What `kess sync` did. `pulled`, `pushed` and `unpushed` count commits."""

    outcome: str
    remote: str
    branch: str
    foreign: bool
    pulled: int
    pushed: int
    unpushed: int
    commit: str | None
    error: str | None

    def summary(self) -> str:
        source = f"{self.remote}/{self.branch}"
        said = f"Nothing new on {source}."
        if self.pulled:
            said = f"Took {counted(self.pulled, 'commit')} from {source}."
        if self.pushed:
            return f"{said} Pushed {counted(self.pushed, 'commit')}."
        if self.foreign:
            return f"{said} It is another collective: its pending threads wait here, and nothing is pushed."
        if self.unpushed and not self.error:
            return (
                f"{said} Left {counted(self.unpushed, 'commit')} unpushed, "
                f"since {self.remote} is not the remote under [sync] in {FILE}."
            )
        return said


def exchange(folder: Folder, name: str | None) -> Exchanged:
    config, git = folder.config(), Repository(folder.root)
    name = name or config.remote or "origin"
    sync = Sync(folder, git, config, name)
    before, error = git.head(), None
    try:
        if sync.pull():
            sync = Sync(folder, git, folder.config(), name)
    except Unreachable as fault:
        if name == config.remote and sync.ahead():
            raise Undelivered(f"{fault} The work is committed here, and the next run delivers it.") from None
        raise
    remote = sync.remote
    not_before = [f"^{before}"] if before else []
    pulled = int(git.ask("rev-list", "--count", remote.tracking, *not_before, "--") or 0)
    waiting = remote.distance()[0]
    try:
        sync.push()
    except Undelivered as fault:
        error = str(fault)
    unpushed = remote.distance()[0]
    return Exchanged(
        outcome="undelivered" if error else "synced",
        remote=name,
        branch=remote.branch,
        foreign=sync.other_collective() is not None,
        pulled=pulled,
        pushed=0 if unpushed else waiting,
        unpushed=unpushed,
        commit=git.head(),
        error=error,
    )
