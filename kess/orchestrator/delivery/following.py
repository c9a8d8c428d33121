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
from kess.orchestrator import next_steps, packing
from kess.orchestrator.briefing import recall
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import delivering, permits
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.site import site_changes
from kess.orchestrator.situation import CLOSED
from kess.orchestrator.steps.publish import publish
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
    outcomes = []
    for delivery in clone.situation().outbox:
        try:
            with file_faults():
                outcomes += _follow(clone, delivery)
        except KessError as error:
            way_out = f"To give up: `{delivery.drop_command}`."
            log.warning(
                "The delivery of %s could not be followed. %s %s", delivery.conversation, error, way_out
            )
    for name in clone.situation().merged_late.values():
        try:
            with file_faults():
                outcomes += _merged_late(clone, name)
        except KessError as error:
            log.warning("%s is merged, and could not be taken in. %s", name, error)
    return outcomes


def about(delivery: Delivery, why: str) -> Outcome:
    path = conversation.file_of(delivery.conversation)
    return Outcome(
        "recorded", delivery.conversation, path, delivery.commit or None, delivery.url or None, why=why
    )


def _follow(clone: Clone, delivery: Delivery) -> list[Outcome]:
    def is_here() -> bool:
        return clone.folder.exists(conversation.file_of(delivery.conversation))

    is_old, is_dropped = dates.now() - dates.parse(delivery.date) > GIVE_UP, _is_dropped(clone, delivery)
    if delivery.repository and not is_dropped:
        permits.require(clone.git, refs.project(delivery.repository))
    pull = None
    if delivery.delivered and not is_here():
        pull = _pull_if_shown(clone, delivery) if is_dropped else _pull(clone, delivery)
        if pull and pull.state == "merged":
            log.warning("%s is merged, but not into this checkout. `git pull` brings it in.", pull.url)
        # One that was deleted counts as closed.
        if not (pull.state == "closed" if pull else is_old or is_dropped):
            return []
    if not (delivery.commit or is_here() or is_old or is_dropped):
        return []
    with _held(clone, delivery.conversation) as held:
        # Another clone may have dealt with it meanwhile.
        if not held or delivery not in clone.situation().outbox:
            return []
        if (is_dropped and not delivery.delivered) or not (delivery.commit or is_here()):
            if _give_up(clone, delivery) or not is_dropped:
                return []
            why = "its pull request was given up, so it is kept in the record"
            outcome = replace(
                about(delivery, why), commit=_take_in(clone, delivery.conversation, why, delivery)
            )
        elif not delivery.delivered:
            outcome = delivering.deliver(
                clone, delivery, about(delivery, "an earlier run left it undelivered")
            )
            if outcome.error and is_old:
                _give_up(clone, delivery)
            return [outcome]
        elif is_here():
            why = f"the pull request of {delivery.conversation} was merged"
            commit = _take_in(clone, delivery.conversation, why)
            outcome = Outcome("recorded", commit=commit, url=delivery.url, why=why)
        else:
            outcome = _rejected(clone, delivery, given_up=is_dropped and not pull)
        if (outcome := clone.deliver(outcome)).outcome != "undelivered":
            delivering.end(clone, delivery)
        return [outcome]


def _merged_late(clone: Clone, name: str) -> list[Outcome]:
    """Its delivery ended with the rejection, so the forge is not asked."""
    with _held(clone, name) as held:
        if not held or name not in clone.situation().merged_late.values():
            return []
        why = f"the pull request of {name} was merged after all"
        return [clone.deliver(Outcome("recorded", commit=_take_in(clone, name, why), why=why))]


@contextmanager
def _held(clone: Clone, name: str) -> Iterator[bool]:
    """Yields False if another clone is looking after this conversation."""
    held = clone.hold(key := delivering.key_of(name))
    try:
        yield held
    finally:
        if held and clone.sync:
            clone.sync.release(key)


def _is_dropped(clone: Clone, delivery: Delivery) -> bool:
    """Whether a person has given up on what is still owed, and on a pull request that cannot be found."""
    thread = Agenda.read(clone.folder).threads.get(delivery.thread)
    return thread is not None and thread.status == "dropped"


def _pull(clone: Clone, delivery: Delivery) -> Pull | None:
    permits.require(clone.git, project := refs.project(delivery.repository))
    return services.host(project).pull(delivery.branch)


def _pull_if_shown(clone: Clone, delivery: Delivery) -> Pull | None:
    with suppress(KessError):
        return _pull(clone, delivery)
    return None


def _give_up(clone: Clone, delivery: Delivery) -> bool:
    """Post no more. A pull request is still followed. False if none is known, so that only the delivery has its work."""
    if delivery.commit:
        if not (pull := _pull_if_shown(clone, delivery)):
            return False
        delivering.follow_from_now(clone, delivery, pull.url)
    else:
        delivering.end(clone, delivery)
    log.warning("What was not delivered of %s is given up, and is not tried again.", delivery.conversation)
    return True


def _take_in(clone: Clone, name: str, why: str, packed: Delivery | None = None) -> str | None:
    """The agenda and the site follow a conversation that was kept aside. Gives the commit."""
    folder, config = clone.folder, clone.config
    with folder.writing():
        clone.git.require_ready()
        files, raised = packing.unpack(folder, clone.git, packed) if packed else [], list[str]()
        document = conversation.read(folder, conversation.file_of(name))
        for thread in (key for key, each in clone.situation().merged_late.items() if each == name):
            files.append(_end_wait(folder, thread, document.conversation))
        attempts = receipts.attempts_at(folder, name)
        if attempts and not document.retraction:
            written, raised = next_steps.apply(clone.situation(), attempts[-1], document.conversation)
            files += written
        changed = [*(clone.git.changes(files) if files else ()), *site_changes(folder, clone.git, config)]
        if raised and changed:
            now = dates.now()
            entry = runlog.Entry(receipts.new_run(now), config.id, dates.stamp(now), why, "merged")
            changed.append(runlog.write(folder, replace(entry, raised=raised, allowance=len(raised))))
        commit = clone.git.commit(changed, f"Take in {name}", config.orchestrator.name)
    recall.remember(folder, config, document.conversation)
    return commit


def _end_wait(folder: Folder, thread: str, front: Conversation) -> str:
    """One that is left to a person turns pending, so that the sequel has it wait for that instead."""
    current = Agenda.read(folder)
    changes = {"status": "pending" if front.needs_human else "done", "conversation": front.id}
    current.update(thread, {**changes, "waiting_for": None, "waiting_since": None})
    current.write(folder)
    return agenda.FILE


def _rejected(clone: Clone, delivery: Delivery, *, given_up: bool) -> Outcome:
    """The record keeps what it cost and none of what was said, and the thread waits."""
    folder, fate = clone.folder, "given up" if given_up else "closed unmerged"
    why = f"the pull request of {delivery.conversation} was {fate}"
    before = receipts.read_all(folder, receipts.files_of(folder, delivery.conversation))
    if not any(each.is_rejection for each in before):
        with outbox.opened(folder, clone.git, delivery) as copy:
            plan = receipts.attempts_at(copy, delivery.conversation)[-1].plan
        charges = (
            each for name, made in delivery.charges.items() if not folder.exists(name) for each in made
        )
        # What it recalled may have been retracted since.
        attempt = Attempt(receipts.new_run(dates.now()), replace(plan, recalled=()))
        attempt.reserves += [
            Reserve(number, "", cost, time) for number, (time, cost) in enumerate(charges, 1)
        ]
        said = "Its pull request was given up" if given_up else CLOSED.format(delivery.conversation)
        reason = f"{said}: {delivery.url}"
        attempt.result = Result(REJECTED, dates.stamp(dates.now()), set_aside=True, reason=reason)
        folder.mark_tidy(False)
        folder.write(receipts.file_of(plan.conversation, attempt.run), receipts.without_calls(attempt))
    publish(folder, clone.git, clone.config)
    folder.mark_tidy(True)
    return Outcome("recorded", commit=clone.git.head(), url=delivery.url, why=why)
