"""What happened since the last run: files left uncommitted, commits on the remote, parcels and labelled tickets."""

import logging
from dataclasses import replace

from kess.errors import KessError
from kess.orchestrator.clone import Clone, stopped
from kess.orchestrator.outcome import Outcome
from kess.record.folder import Folder

log = logging.getLogger("kess")


def catch_up(clone: Clone, *, offline_too: bool = False) -> tuple[Clone, list[Outcome]]:
    """Commit what was left, pull, and deliver. The outcomes say what that finished, or why it could not."""
    if not clone.folder.is_tidy():
        clone.git.require_ready()
    try:
        finished = _commit_leftovers(clone)
    except (KessError, OSError) as error:
        return clone, [stopped(error)]
    if clone.sync is None:
        return clone, finished
    from kess.orchestrator.exchange import Unreachable

    try:
        if clone.sync.pull() and (config := clone.folder.config()) != clone.config:
            clone = Clone(clone.folder, config)
    except Unreachable as error:
        if offline_too:
            log.warning("%s", error)
            return clone, []
        return clone, [
            Outcome("undelivered" if clone.sync and clone.sync.ahead() else "failed", error=str(error))
        ]
    if clone.sync and clone.sync.ahead():
        finished = finished or [
            Outcome("recorded", commit=clone.git.head(), why="earlier commits were undelivered")
        ]
    finished[-1:] = map(clone.deliver, finished[-1:])
    # A run that was killed, or could not push, kept its claims until now.
    if clone.sync and not any(each.outcome == "undelivered" for each in finished):
        clone.sync.release_all()
    return clone, finished


def _commit_leftovers(clone: Clone) -> list[Outcome]:
    if clone.folder.is_tidy():
        return []
    from kess.orchestrator.steps.publish import publish

    outcomes = publish(clone.folder, clone.git, clone.config)
    clone.folder.mark_tidy(True)
    return [replace(outcome, cost_usd=0.0) for outcome in outcomes if outcome.conversation]


def tidy_up(folder: Folder) -> None:
    """Commit what an interrupted tick left, unless another run has begun."""
    with folder.running() as alone:
        if alone:
            _commit_leftovers(Clone(folder, folder.config()))


def follow_outbox(clone: Clone, caught_up: list[Outcome]) -> list[Outcome]:
    """What became of the parcels. That displaces what `caught_up` says of the same conversations."""
    if not clone.situation().is_following:
        return []
    from kess.orchestrator.delivery.following import follow

    followed = follow(clone)
    names = {each.conversation for each in followed}
    caught_up[:] = [each for each in caught_up if not (each.conversation and each.conversation in names)]
    return followed


def take_in_tickets(clone: Clone) -> list[Outcome]:
    if not clone.config.labels or clone.situation().pause:
        return []
    from kess.forges.forge import ForgeError
    from kess.orchestrator.delivery.tickets import take_in

    try:
        return list(filter(None, [take_in(clone)]))
    except ForgeError as error:
        return [Outcome("failed", error=f"The labelled tickets could not be read. {error}")]
