"""Claims on work, as refs on the remote. A ref moves atomically, so among racing clones exactly one wins."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from kess import dates
from kess.git.remote import Remote, Unreachable, digest, is_contention
from kess.git.repository import GitError

_SUBJECT = re.compile(r"Claim by ([0-9a-f]+) until (\S+)")
# No config can ask for more than a week, so a later expiry comes from a wrong clock.
_LONGEST = timedelta(days=8)
_TRIES = 5


@dataclass(frozen=True)
class Claim:
    """`holder` is random and outlives renewals, so a clone knows its claim wherever it was killed."""

    commit: str
    holder: str = ""
    expires: datetime | None = None

    def stands(self, now: datetime) -> bool:
        return self.expires is not None and now < self.expires < now + _LONGEST


class Claims:
    def __init__(self, remote: Remote) -> None:
        self._remote, self._git = remote, remote.git
        # The number of fetches when the refs were last read, and the claim at each ref.
        self._known: tuple[int, dict[str, Claim]] | None = None

    def taken(self, key: str, now: datetime) -> bool:
        """Whether another clone holds this claim, as of the last fetch."""
        seen, held = self._look(digest(key))
        if seen is None or not seen.stands(now):
            return False
        return held is None or held.holder != seen.holder

    def claim(self, key: str, now: datetime, length: timedelta) -> bool:
        """Make or renew a claim. False if another clone holds it."""
        name = digest(key)
        if self.taken(key, now):
            self._remote.fetch()
        for _ in range(_TRIES):
            seen, held = self._look(name)
            if self.taken(key, now):
                self._set_ref(self._remote.held, name, None)
                return False
            holder = held.holder if held and held.holder else secrets.token_hex(8)
            commit = self._commit(holder, now + length)
            self._set_ref(self._remote.held, name, commit)
            try:
                self._swap(name, seen, commit)
            except GitError as error:
                refusal = error
                self._remote.fetch()
                if self._look(name)[0] == seen and not is_contention(error):
                    break
            else:
                return True
        raise Unreachable(f"Cannot push a claim to {self._remote.name}. {refusal}")

    def release(self, key: str) -> None:
        self._release(digest(key))

    def release_all(self) -> None:
        for ref in self._refs():
            if ref.startswith(f"{self._remote.held}/"):
                self._release(ref.rpartition("/")[2])

    def _release(self, name: str) -> None:
        seen, held = self._look(name)
        if held is None:
            return
        ours = seen if seen and seen.holder == held.holder else held
        try:
            self._swap(name, ours, None)
        except GitError as error:
            # Unless it was taken over, the claim is still there, and must still be known as ours.
            if "stale info" not in str(error):
                raise
        self._set_ref(self._remote.held, name, None)

    def _swap(self, name: str, old: Claim | None, new: str | None) -> None:
        """Move or delete the ref on the remote, provided that it is still at `old`."""
        ref = f"{self._remote.claims}/{name}"
        expected = old.commit if old else ""
        self._remote.send(new or "", ref, f"--force-with-lease={ref}:{expected}")
        self._set_ref(self._remote.seen, name, new)

    def _commit(self, holder: str, expires: datetime) -> str:
        tree = self._git.run("mktree")
        message = f"Claim by {holder} until {dates.stamp(expires)}"
        return self._git.run("commit-tree", "-m", message, tree, env=self._git.identity("Kess"))

    def _set_ref(self, space: str, name: str, commit: str | None) -> None:
        """Set a ref in this clone, or delete it."""
        if commit:
            self._git.run("update-ref", f"{space}/{name}", commit)
        else:
            self._git.run("update-ref", "-d", f"{space}/{name}")
        self._known = None

    def _look(self, name: str) -> tuple[Claim | None, Claim | None]:
        """The claim on the remote, and the one that this clone last made."""
        refs = self._refs()
        return refs.get(f"{self._remote.seen}/{name}"), refs.get(f"{self._remote.held}/{name}")

    def _refs(self) -> dict[str, Claim]:
        """The claim at each ref, read in one git call and kept until a fetch or a change."""
        remote = self._remote
        fetches, known = remote.fetches, self._known
        if known is not None and known[0] == fetches:
            return known[1]
        form = "--format=%(refname) %(objectname) %(subject)"
        claims = {}
        for line in self._git.run("for-each-ref", form, remote.seen, remote.held).split("\n"):
            if line:
                ref, commit, subject = line.split(" ", 2)
                claims[ref] = _parse(commit, subject)
        self._known = fetches, claims
        return claims


def _parse(commit: str, subject: str) -> Claim:
    if found := _SUBJECT.fullmatch(subject):
        with suppress(ValueError):
            return Claim(commit, found[1], dates.parse(found[2]))
    return Claim(commit)
