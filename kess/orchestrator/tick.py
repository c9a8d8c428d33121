"""One tick: sync and finish what was left, then deliberate, or remind, or look for a question, or do nothing."""

import logging
from collections.abc import Callable, Sequence

from kess import dates
from kess.errors import KessError
from kess.orchestrator import queue, reminders
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, IDLE, Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation
from kess.record import cache
from kess.record.folder import Folder

log = logging.getLogger("kess")


def run(folder: Folder, options: Options) -> list[Outcome]:
    """At least one outcome. Each is also handed to `options.finished` as soon as it is known."""
    clone = Clone(folder, cache.config(folder))
    require_protocol(options)
    situation = clone.situation()
    try:
        for doubt in filter(None, (thread.doubt() for thread in situation.threads)):
            log.warning(doubt)
        if options.dry_run:
            return [options.told(each) for each in _rehearse(clone, situation, options)]
        # The usual tick ends here, having taken no lock.
        watching = situation.is_following or (clone.config.labels and not situation.pause)
        if not watching and (rest := _at_rest(situation, options)) and clone.is_settled():
            return [options.told(rest)]
    except KessError:
        # A broken agenda that came from the remote is mended there, so the pull must still happen.
        if options.dry_run or not clone.config.remote:
            raise
    with folder.running() as alone:
        return _tick(clone, options) if alone else [options.told(BUSY)]


def _tick(clone: Clone, options: Options) -> list[Outcome]:
    from kess.orchestrator.steps.sync import catch_up, follow_outbox, take_in_tickets

    clone, caught_up = catch_up(clone)
    followed = [] if caught_up and caught_up[-1].exit_code not in (0, 3) else follow_outbox(clone, caught_up)
    caught_up += [each for each in followed if each.conversation and not each.exit_code]
    if caught_up and (caught_up[-1].conversation or caught_up[-1].exit_code):
        return [options.told(each) for each in caught_up[-options.max :]]
    # A forge that is down holds up no other work, and is the outcome only where there is none.
    caught_up += sorted((*followed, *take_in_tickets(clone)), key=lambda each: each.exit_code)
    situation = clone.situation()
    if rest := _at_rest(situation, options):
        return [options.told(caught_up[-1] if caught_up and rest is IDLE else rest)]
    for each in (each for each in caught_up if each.error):
        log.warning("%s", each.error)
    for each in (each for each in followed if not each.error):
        log.info("Since the last run, %s.", each.why)

    if situation.queue and not _backing_off(situation, options):
        outcomes = sit(clone, options, lambda now: now.queue)
        # Work that cannot move must not keep the person from hearing of it.
        stuck = outcomes and not any(each.commit for each in outcomes) and clone.folder.is_tidy()
        if stuck and (reminded := reminders.remind(clone)) and reminded.error:
            log.warning("%s", reminded.error)
        if outcomes:
            return outcomes
    if reminded := reminders.remind(clone):
        return [options.told(reminded)]
    looks = _may_look(situation, options) and not _backing_off(situation, options)
    if looks and (
        outcomes := sit(clone, options, lambda now: [now.look] if now.look and not now.queue else [])
    ):
        return outcomes
    return [options.told(Outcome("idle", why="other clones hold all that is due"))]


def _at_rest(situation: Situation, options: Options) -> Outcome | None:
    """The outcome of a tick that has nothing to do."""
    if outcome := paused(situation):
        return outcome
    if reminders.owed(situation):
        return None
    if not (situation.queue or _may_look(situation, options)):
        return IDLE
    return _backing_off(situation, options)


def paused(situation: Situation) -> Outcome | None:
    if not (pause := situation.pause):
        return None
    reason = f" ({pause.reason})" if pause.reason else ""
    return Outcome(
        "paused", why=f"a person paused this record on {pause.time[:10]}{reason}, until `kess unpause`"
    )


def _backing_off(situation: Situation, options: Options) -> Outcome | None:
    work = next(iter(situation.queue), None) or situation.look
    if options.now or not (work and work.outage):
        return None
    retry = queue.retry_at(work.outage, situation.folder.last_tried())
    if retry is None or retry <= situation.now:
        return None
    return Outcome("idle", why=f"backing off from an outage until {dates.stamp(retry)}; --now tries at once")


def _may_look(situation: Situation, options: Options) -> bool:
    """A quiet record needs no key: without one, there is simply no look."""
    if situation.queue or not situation.look:
        return False
    from kess.models.providers import missing_key

    return options.local or not missing_key(situation.config.orchestrator.model)


def sit(clone: Clone, options: Options, choice: Callable[[Situation], Sequence[Work]]) -> list[Outcome]:
    # Imported late, so that an idle tick pays for none of it.
    from kess.orchestrator.calling.sitting import Sitting

    if not (first := next((work for work in choice(clone.situation()) if clone.is_free(work.key)), None)):
        return []
    clone.require_publishable()
    return Sitting(clone, options).sit(choice, first)


def _rehearse(clone: Clone, situation: Situation, options: Options) -> list[Outcome]:
    from kess.orchestrator.calling.sitting import Sitting

    if outcome := paused(situation):
        return [outcome]
    look = [situation.look] if situation.look and _may_look(situation, options) else []
    works = situation.queue[: options.max]
    if clone.config.labels and len(works) < options.max:
        from kess.orchestrator.delivery.tickets import coming

        works += coming(clone, options.max - len(works))
    return list(map(Sitting(clone, options).rehearse, works or look)) if works or look else [IDLE]


def require_protocol(options: Options) -> None:
    if options.protocol:
        from kess.deliberation import protocols

        protocols.named(options.protocol)
