"""The one place where all that a deliberation is told, besides its question, is put together."""

import logging
from dataclasses import replace

from kess import dates
from kess.orchestrator.briefing import documents, evidence, grading, recall, replaying
from kess.orchestrator.briefing.bounds import FULL, bounds_of, within
from kess.orchestrator.calling.run import Run
from kess.orchestrator.plans import Planned
from kess.orchestrator.queue import Work
from kess.record.folder import CHARTER
from kess.record.minutes import BRIEFING, Plan

log = logging.getLogger("kess")


def brief(run: Run, work: Work, plan: Plan, *, recalling: bool) -> Planned:
    """Add the date, the charter, the documents, the decisions, and what the agents may read. Raises KessError."""
    folder, options, earlier = run.clone.folder, run.options, work.earlier_plan
    if plan.is_look:
        return Planned(work, plan, within(run.charter, FULL.charter))
    if work.replays:
        plan = replaying.replan(run, work, plan)
    if plan.synthesis_only:
        return Planned(work, plan, plan.charter_text)

    choice = None
    if earlier and _is_frozen(run, work, plan, earlier):
        plan = recall.briefed_as(folder, plan, earlier)
    else:
        plan = _with_date_and_charter(plan, run.charter, warn=recalling)
        plan = documents.briefed(folder, run.clone.config, plan)
        if recalling:
            plan = replace(plan, track_record=grading.graded(folder, run.clone.config, plan))
            plan, choice = recall.recall(folder, run.clone.config, plan, fresh=options.fresh)

    # A replay gets no tools, since they could show it the old answers.
    if work.replays:
        return Planned(work, plan, plan.charter_text, choice=choice)
    if options.context or options.research or work.context:
        evidence.require_tools(run.clone.config, plan)
    found = evidence.gather(folder, options, plan, earlier, work.context)
    plan = replace(plan, sources=found.sources, research=found.research)
    return Planned(work, plan, plan.charter_text, found.toolbox, choice)


def _is_frozen(run: Run, work: Work, plan: Plan, earlier: Plan) -> bool:
    """Whether a resumed plan keeps its briefing. With a new one, no request would match its stored reply."""
    must_be_shorter = bounds_of(earlier) is FULL and bounds_of(plan) is not FULL
    has_memories = any(item != earlier.followed_up for item in earlier.recalled)
    must_forget = has_memories and (run.options.fresh or run.clone.config.memory == "off")
    is_same_request = (plan.after, plan.revises) == (earlier.after, earlier.revises)
    if not (earlier.today and is_same_request) or must_be_shorter or must_forget:
        return False
    # Until something is paid for, it may as well be up to date.
    for attempt in work.earlier:
        if attempt.chose or any(call.reply is not None and call.turn != BRIEFING for call in attempt.calls):
            return True
    return False


def _with_date_and_charter(plan: Plan, charter: str, *, warn: bool) -> Plan:
    charter, most = charter.strip(), bounds_of(plan).charter
    plan = replace(plan, today=f"{dates.now():%Y-%m-%d}", charter_text=within(charter, most))
    if len(charter) <= most:
        return plan
    if warn:
        log.warning(
            "%s has %d characters, and this roster is given the first %d.", CHARTER, len(charter), most
        )
    return recall.leaving_out(plan, f"The charter is cut at {most:,} of its {len(charter):,} characters.")
