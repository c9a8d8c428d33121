"""At each tick: deliver what is owed, and follow each pull request to its merge or its rejection."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

from kess import dates
from kess.errors import KessError, file_faults
from kess.forges import refs, services
from kess.forges.forge import Pull
from kess.git import outbox
from kess.git.outbox import Delivery
from kess.orchestrator import applying, next_steps, packing, tasks
from kess.orchestrator.briefing import recall
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import delivering, permits
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.site import site_changes
from kess.orchestrator.situation import CLOSED
from kess.orchestrator.steps.publish import commit_receipts
from kess.record import agenda, conversation, receipts, runlog
from kess.record.agenda import Agenda
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.receipts import REJECTED, Attempt, Reserve, Result

# A ticket may be deleted, and then no run could ever deliver to it.
GIVE_UP = timedelta(days=14)

log = logging.getLogger("kess")


def follow(clone: Clone) -> list[Outcome]:
    """An outcome with a conversation for each delivery, and one without for each pull request that has ended."""
    situation = clone.situation()
    if not situation.is_following:
        return []
    outcomes = []
    for delivery in situation.outbox:
        try:
            with file_faults():
                if outcome := _follow(clone, delivery):
                    outcomes.append(outcome)
        except KessError as error:
            way_out = f"To give up: `{delivery.drop_command}`."
            log.warning(
                "The delivery of %s could not be followed. %s %s", delivery.conversation, error, way_out
            )
    for name in clone.situation().merged_late.values():
        try:
            with file_faults():
                if outcome := _merged_late(clone, name):
                    outcomes.append(outcome)
        except KessError as error:
            log.warning("%s is merged, and could not be taken in. %s", name, error)
    return outcomes


def about(delivery: Delivery, why: str) -> Outcome:
    path = conversation.file_of(delivery.conversation)
    return Outcome(
        "recorded", delivery.conversation, path, delivery.commit or None, delivery.url or None, why=why
    )


def _follow(clone: Clone, delivery: Delivery) -> Outcome | None:
    is_old = dates.now() - dates.parse(delivery.date) > GIVE_UP
    is_dropped = _is_dropped(clone, delivery)
    if delivery.repository and not is_dropped:
        permits.require(clone.git, refs.project(delivery.repository))

    pull = None
    if delivery.delivered and not _is_here(clone, delivery):
        pull = _pull_if_shown(clone, delivery) if is_dropped else _pull(clone, delivery)
        if pull and pull.state == "merged":
            log.warning("%s is merged, but not into this checkout. `git pull` brings it in.", pull.url)
        if pull and pull.state != "closed":
            return None
        # A pull request that cannot be found counts as closed once it is old or dropped.
        if not (pull or is_old or is_dropped):
            return None
    # The conversation is in another clone, which has yet to push it.
    if not (delivery.commit or _is_here(clone, delivery) or is_old or is_dropped):
        return None

    with _held(clone, delivery.conversation) as held:
        # Taking the claim has pulled, and another clone may have dealt with it.
        if not held or delivery not in clone.situation().outbox:
            return None
        is_lost = not (delivery.commit or _is_here(clone, delivery))
        if is_lost or (is_dropped and not delivery.delivered):
            given_up = _give_up(clone, delivery)
            if given_up or not is_dropped:
                return None
            return _end(clone, delivery, _keep_in_record(clone, delivery))
        if not delivery.delivered:
            outcome = delivering.deliver(
                clone, delivery, about(delivery, "an earlier run left it undelivered")
            )
            if outcome.error and is_old:
                _give_up(clone, delivery)
            return outcome
        if _is_here(clone, delivery):
            return _end(clone, delivery, _merged(clone, delivery))
        return _end(clone, delivery, _rejected(clone, delivery, given_up=is_dropped and not pull))


def _end(clone: Clone, delivery: Delivery, outcome: Outcome) -> Outcome:
    """Push, and only then take the delivery out of the outbox."""
    outcome = clone.push(outcome)
    if outcome.outcome != "undelivered":
        delivering.end(clone, delivery)
    return outcome


def _merged(clone: Clone, delivery: Delivery) -> Outcome:
    why = f"the pull request of {delivery.conversation} was merged"
    commit = _take_in(clone, delivery.conversation, why, url=delivery.url)
    return Outcome("recorded", commit=commit, url=delivery.url, why=why)


def _keep_in_record(clone: Clone, delivery: Delivery) -> Outcome:
    why = "its pull request was given up, so it is kept in the record"
    return replace(about(delivery, why), commit=_take_in(clone, delivery.conversation, why, delivery))


def _merged_late(clone: Clone, name: str) -> Outcome | None:
    """For a pull request that was closed and then merged. It has left the outbox, so the forge is not asked."""
    with _held(clone, name) as held:
        if not held or name not in clone.situation().merged_late.values():
            return None
        why = f"the pull request of {name} was merged after all"
        return clone.push(Outcome("recorded", commit=_take_in(clone, name, why), why=why))


@contextmanager
def _held(clone: Clone, name: str) -> Iterator[bool]:
    """Yields False if another clone is looking after this conversation."""
    key = delivering.claim_of(name)
    held = clone.hold(key)
    try:
        yield held
    finally:
        if held and clone.sync:
            clone.sync.release(key)


def _is_here(clone: Clone, delivery: Delivery) -> bool:
    return clone.folder.exists(conversation.file_of(delivery.conversation))


def _is_dropped(clone: Clone, delivery: Delivery) -> bool:
    """Whether a person has given it up with `kess thread drop`."""
    thread = Agenda.read(clone.folder).threads.get(delivery.thread)
    return thread is not None and thread.status == "dropped"


def _pull(clone: Clone, delivery: Delivery) -> Pull | None:
    project = refs.project(delivery.repository)
    permits.require(clone.git, project)
    return services.host(project).pull(delivery.branch)


def _pull_if_shown(clone: Clone, delivery: Delivery) -> Pull | None:
    with suppress(KessError):
        return _pull(clone, delivery)
    return None


def _give_up(clone: Clone, delivery: Delivery) -> bool:
    """Post no more, but go on following a pull request.

    Returns False, and does nothing, if the work is packed for a pull request that cannot be found.
    """
    if delivery.commit:
        pull = _pull_if_shown(clone, delivery)
        if pull is None:
            return False
        delivering.follow_from_now(clone, delivery, pull.url)
    else:
        delivering.end(clone, delivery)
    log.warning("What was not delivered of %s is given up, and is not tried again.", delivery.conversation)
    return True


def _take_in(
    clone: Clone, name: str, why: str, packed: Delivery | None = None, *, url: str = ""
) -> str | None:
    """Bring the agenda and the site up to date with a conversation that was in a pull request. Returns the commit."""
    folder, config = clone.folder, clone.config
    with folder.writing():
        clone.git.require_ready()
        files = packing.unpack(folder, clone.git, packed) if packed else []
        document = conversation.read(folder, conversation.file_of(name))
        attempts = receipts.attempts_at(folder, name)
        for thread, merged in clone.situation().merged_late.items():
            if merged == name:
                files.append(_end_wait(folder, thread, document.conversation, attempts))
        if not packed:
            files += applying.accept_merged(folder, clone.git, name, url)
        raised = []
        if attempts and not document.retraction:
            applied = next_steps.apply(clone.situation(), attempts[-1], document.conversation)
            files += applied.files
            raised = applied.raised
        changed = list(clone.git.changes(files)) if files else []
        changed += site_changes(folder, clone.git, config)
        if raised and changed:
            now = dates.now()
            entry = runlog.Entry(receipts.new_run(now), config.id, dates.stamp(now), why, "merged")
            changed.append(runlog.write(folder, replace(entry, raised=raised, allowance=len(raised))))
        commit = clone.git.commit(changed, f"Take in {name}", config.orchestrator.name)
    recall.remember(folder, config, document.conversation)
    return commit


def _end_wait(folder: Folder, thread: str, front: Conversation, attempts: list[Attempt]) -> str:
    """If a decision or work is left to a person the thread turns pending, so that `next_steps` has it wait for that."""
    current = Agenda.read(folder)
    is_left = front.needs_human
    if attempts and attempts[-1].result:
        is_left |= tasks.is_work(current.get(thread), attempts[-1].plan, attempts[-1].result.next_steps)
    changes = {"status": "pending" if is_left else "done", "conversation": front.id}
    current.update(thread, {**changes, "waiting_for": None, "waiting_since": None})
    current.write(folder)
    return agenda.FILE


def _rejected(clone: Clone, delivery: Delivery, *, given_up: bool) -> Outcome:
    """The record keeps what it cost and none of what was said, and the thread waits."""
    folder = clone.folder
    before = receipts.read_all(folder, receipts.files_of(folder, delivery.conversation))
    if not any(attempt.is_rejection for attempt in before):
        said = "Its pull request was given up" if given_up else CLOSED.format(delivery.conversation)
        attempt = _charges_alone(clone, delivery, f"{said}: {delivery.url}")
        folder.mark_tidy(False)
        folder.write(
            receipts.file_of(attempt.plan.conversation, attempt.run), receipts.without_calls(attempt)
        )
    commit_receipts(clone)
    folder.mark_tidy(True)
    fate = "given up" if given_up else "closed unmerged"
    why = f"the pull request of {delivery.conversation} was {fate}"
    return Outcome("recorded", commit=clone.git.head(), url=delivery.url, why=why)


def _charges_alone(clone: Clone, delivery: Delivery, reason: str) -> Attempt:
    """An attempt with no calls, which repeats the charges of those receipts that are not in the record."""
    with outbox.opened(clone.folder, clone.git, delivery) as copy:
        plan = receipts.attempts_at(copy, delivery.conversation)[-1].plan
    # What it recalled may have been retracted since.
    attempt = Attempt(receipts.new_run(dates.now()), replace(plan, recalled=()))
    for name, charges in delivery.charges.items():
        if not clone.folder.exists(name):
            for time, cost in charges:
                attempt.reserves.append(Reserve(len(attempt.reserves) + 1, "", cost, time))
    attempt.result = Result(REJECTED, dates.stamp(dates.now()), set_aside=True, reason=reason)
    return attempt
