"""Step 6: push, and post to the forges. Whether that can be done is checked before any model is paid."""

import logging
from dataclasses import replace
from functools import partial

from kess.errors import KessError
from kess.git import outbox
from kess.orchestrator.calling.run import Run
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import addressing, delivering
from kess.orchestrator.delivery.discussion import Discussion
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.plans import Planned
from kess.record.journal import Journal
from kess.record.minutes import DISCUSSION, Plan

log = logging.getLogger("kess")


def deliver(clone: Clone, outcome: Outcome, release: str | None) -> Outcome:
    """Return the outcome with its `url`, or as `undelivered`. `release` is a claim to give up afterwards."""
    for delivery in outbox.read_all(clone.folder, clone.config.id):
        if delivery.conversation == outcome.conversation:
            # The push comes first, since the posts link to the commit.
            outcome = clone.push(outcome)
            if outcome.outcome != "undelivered":
                outcome = delivering.deliver_new(clone, delivery, outcome)
            if outcome.outcome == "undelivered":
                return outcome
    return clone.push(outcome, release)


def check_delivery(run: Run, planned: Planned) -> Planned:
    """Add to a plan where it is to go. Raises KessError if it could not be delivered there."""
    plan = addressing.addressed(run.clone, run.options, planned.plan, planned.work.earlier_plan)
    if not plan.deliver:
        return replace(planned, plan=plan)
    planned = replace(planned, plan=replace(plan, base=_checked_base(run, plan)))
    if DISCUSSION in plan.deliver:
        return replace(planned, open_discussion=partial(_open_discussion, run))
    return planned


def _checked_base(run: Run, plan: Plan) -> str:
    destination = (plan.deliver, plan.ticket, plan.repositories)
    if destination not in run.destinations:
        try:
            run.destinations[destination] = addressing.require_deliverable(run.clone, run.options, plan)
        except KessError as error:
            message = str(error)
            # A ticket that is gone would hold up the agenda, so say how to get past it.
            if plan.thread and plan.ticket:
                message += f" To go on without this ticket: `kess thread drop {plan.thread}`."
            raise KessError(message) from None
    return run.destinations[destination]


def _open_discussion(run: Run, journal: Journal) -> Discussion:
    # With its plan on disk first, a run that is killed finds this discussion again and opens no second.
    if not journal.earlier:
        journal.begin()
    wait = addressing.wait_seconds(run.clone, run.options)
    discussion = Discussion(journal.attempt.plan, wait, again=bool(journal.earlier))
    log.info("Follow it at %s", discussion.url)
    return discussion
