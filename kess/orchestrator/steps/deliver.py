"""Step 6: push, and post to the forges. Whether that can be done is checked before any model is paid."""

import logging
from dataclasses import replace
from functools import partial

from kess.errors import KessError, ThreadFault
from kess.git import outbox
from kess.orchestrator.calling.run import Run
from kess.orchestrator.delivery import addressing, checks, delivering
from kess.orchestrator.delivery.discussion import ForgeDiscussion
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.plans import Planned
from kess.record.journal import Journal
from kess.record.minutes import DISCUSSION, PULL, Plan

log = logging.getLogger("kess")


def deliver(run: Run, outcome: Outcome, release: str | None) -> Outcome:
    """Return the outcome with its `url`, or as `undelivered`. `release` is a claim to give up afterwards."""
    clone = run.clone
    owed = outbox.read_all(clone.folder, clone.config.id) if run.destinations else []
    for delivery in owed:
        if delivery.conversation == outcome.conversation:
            # The push comes first, since the posts link to the commit.
            outcome = clone.push(outcome)
            if outcome.outcome != "undelivered":
                outcome = delivering.deliver_new(clone, delivery, outcome)
            if outcome.outcome == "undelivered":
                return outcome
    return clone.push(outcome, release)


def prepare_delivery(run: Run, planned: Planned) -> Planned:
    """Raise KessError unless the forges would take it. Adds a pull request's base, and how to open a discussion."""
    plan = planned.plan
    if not plan.deliver:
        return planned
    planned = replace(planned, plan=replace(plan, base=_checked_base(run, plan)))
    if plan.revised and PULL in plan.deliver:
        checks.require_same_on_base(run.clone, planned.plan, plan.revised)
    if DISCUSSION in plan.deliver:
        return replace(planned, open_discussion=partial(_open_discussion, run))
    return planned


def _checked_base(run: Run, plan: Plan) -> str:
    destination = (plan.deliver, plan.ticket, plan.repositories)
    if destination not in run.destinations:
        try:
            run.destinations[destination] = checks.require_deliverable(run.clone, run.options, plan)
        except KessError as error:
            message = str(error)
            # A ticket that is gone would hold up the agenda, so say how to get past it.
            if plan.thread and plan.ticket:
                message += f" To go on without this ticket: `kess thread drop {plan.thread}`."
            raise (ThreadFault if isinstance(error, ThreadFault) else KessError)(message) from None
    return run.destinations[destination]


def _open_discussion(run: Run, journal: Journal) -> ForgeDiscussion:
    # With its plan on disk first, a run that is killed finds this discussion again and opens no second.
    if not journal.earlier:
        journal.begin()
    wait = addressing.wait_seconds(run.clone, run.options)
    discussion = ForgeDiscussion(journal.attempt.plan, wait, again=bool(journal.earlier))
    log.info("Follow it at %s", discussion.url)
    return discussion
