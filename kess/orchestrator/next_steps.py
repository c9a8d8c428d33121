"""What follows from an attempt: its proposal, and changes to the agenda. Applying it twice changes nothing more."""

from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

from kess import dates
from kess.deliberation import likeness
from kess.deliberation.look import Earlier
from kess.orchestrator import overturning, queue, revising, tasks
from kess.orchestrator.situation import Situation
from kess.record import agenda, drafts, proposals
from kess.record.agenda import Agenda
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.minutes import Draft, Minutes, NextSteps, Plan, Synthesis
from kess.record.receipts import Attempt, Result
from kess.text import one_line, stem
from kess.views.standing import Standing
from kess.views.summaries import Summary

# Each return of a question waits at least twice as long as the one before, so that none can loop.
FIRST_REVISIT_DAYS = 30

# A thread as the agenda's file has it.
_Item = dict[str, Any]


@dataclass(frozen=True)
class Applied:
    files: list[str]
    # The ids of the threads that count against questions_per_week: new ones, and the follow-up to an outcome.
    raised: list[str]


def everything_asked(folder: Folder, current: Agenda) -> list[Earlier]:
    """Open and dropped threads first, since those are what a look must not repeat; then the newest first."""
    standing = Standing.for_reading(folder)
    answered = {stem(summary.path) for summary in standing.summaries}
    threads = [thread for thread in reversed(current.threads.values()) if thread.conversation not in answered]
    return [
        *(Earlier(thread.title, thread.status) for thread in threads if thread.status != "done"),
        *(_earlier(standing, summary) for summary in reversed(standing.summaries)),
        *(Earlier(thread.title, thread.status) for thread in threads if thread.status == "done"),
    ]


def _earlier(standing: Standing, summary: Summary) -> Earlier:
    """A look reads only the start of a result, so what prevails over the position comes before it."""
    front, fate = summary.front(), standing.fate(summary)
    result = front.position or "no position"
    if fate.words:
        result = f"{one_line(fate.words, 120)} It had concluded: {result}"
    if fate.marks:
        result = f"[{', '.join(fate.marks)}] {result}"
    return Earlier(front.title, result)


def settle(standing: Standing, plan: Plan, minutes: Minutes) -> Minutes:
    """The minutes with the next steps that the record allows, as it stands now."""
    synthesis = minutes.synthesis
    if synthesis is None:
        return minutes
    if plan.aside:
        # Nothing follows from an experiment.
        steps = NextSteps(for_person=synthesis.sequel.for_person)
        return replace(minutes, synthesis=replace(synthesis, sequel=steps))
    if synthesis.draft:
        synthesis = _with_draft_as_proposal(synthesis, synthesis.draft)
    synthesis = overturning.as_proposal(standing, plan, synthesis)
    # Only a proposal of its own can put it in force.
    if synthesis.sequel.proposal and not (synthesis.overturns or plan.revises):
        synthesis = _without_repeat(standing.folder, plan.record, synthesis)
    return replace(minutes, synthesis=synthesis)


def _with_draft_as_proposal(synthesis: Synthesis, draft: Draft) -> Synthesis:
    """A revision is not asked again by date, since the document will have changed."""
    steps = replace(synthesis.sequel, revisit_days=0)
    if draft.changes:
        verb = "Revise" if draft.base else "Write"
        action = f"Apply the draft below to {draft.path}."
        steps = replace(steps, proposal=one_line(f"{verb} {draft.path}"), action=action)
    return replace(synthesis, sequel=steps)


def _without_repeat(folder: Folder, record: str, synthesis: Synthesis) -> Synthesis:
    """Point to an open proposal of the same title, where there is one, so that no second is written."""
    open_ids = {proposal.title: proposal.id for proposal in proposals.undecided(folder, record)}
    same = [
        name for title, name in open_ids.items() if likeness.overlap(synthesis.sequel.proposal, title) == 1
    ]
    steps = replace(synthesis.sequel, repeats=same[0] if same else "")
    return replace(synthesis, sequel=steps)


def propose(folder: Folder, attempt: Attempt, front: Conversation) -> list[str]:
    """Write the conversation's proposal, if it has a new one, and return the files written."""
    steps = attempt.result.next_steps if attempt.result else NextSteps()
    if not steps.proposal or steps.repeats:
        return []
    draft = drafts.stored_in(attempt.result.synthesis or {}) if attempt.result else None
    name = proposals.write(
        folder,
        title=steps.proposal,
        action=steps.action,
        front=front,
        record=attempt.plan.record,
        draft=draft,
        recalled=attempt.plan.recalled,
    )
    return [name]


def apply(situation: Situation, attempt: Attempt, front: Conversation | None) -> Applied:
    """Write the proposal, close or park the thread, and add the threads that the attempt raises."""
    plan, result, folder = attempt.plan, attempt.result, situation.folder
    if result is None or not (front or result.set_aside or result.raised):
        return Applied([], [])
    steps = result.next_steps if front else NextSteps()
    files = propose(folder, attempt, front) if front else []
    waits = _waits_for(result, front, steps)
    outdated = _outdated(result, front, steps)
    if not (plan.thread or waits or result.raised or steps.follow_ups or steps.revisit_days or outdated):
        return Applied(files, [])

    current = Agenda.read(folder)
    before = current.text()
    own = current.threads.get(plan.thread or "")
    taken_up = [own.id] if front and own and own.uses_allowance else []
    uncounted = set(taken_up) - situation.follow_ups_in_review
    if not plan.is_look:
        _move_thread(current, plan, front, waits, result)
    if not any(thread.source == plan.conversation for thread in current.threads.values()):
        items = (
            _from_look(result)
            + _follow_ups(situation, current, steps, outdated, len(uncounted))
            + _revisit(current, plan, result, steps)
        )
        shared = {"owner": "kess", "status": "pending", "created": result.time, "source": plan.conversation}
        for item in items:
            current.add(item | shared)
    if current.text() != before:
        current.write(folder)
    ours = [thread for thread in current.threads.values() if thread.source == plan.conversation]
    raised = [thread.id for thread in ours if thread.raised_by != "revisit"]
    return Applied([*files, agenda.FILE], [*taken_up, *raised])


def _waits_for(result: Result, front: Conversation | None, steps: NextSteps) -> str:
    """Why the thread must wait on a person, or nothing if it need not."""
    if front and front.needs_human and not front.aside:
        return steps.for_person or "The synthesis leaves the decision to a person."
    if result.set_aside:
        return result.reason or f"It failed three times. {result.error}"
    return ""


def _move_thread(current: Agenda, plan: Plan, front: Conversation | None, waits: str, result: Result) -> None:
    """Mark the plan's thread done or waiting, unless a person has changed it during the run."""
    thread, time = current.threads.get(queue.thread_of(plan)), result.time
    if thread is None and waits and plan.thread is None:
        item = {"id": plan.conversation, "title": plan.question, "notes": plan.notes, "created": time}
        item["protocol"] = plan.protocol
        if plan.revises:
            item["revise"] = plan.revises
        if plan.ticket:
            item |= {"ticket": plan.ticket, "ticket_url": plan.ticket_url}
        thread = current.add(item)
    if thread is None or not queue.is_about(plan, thread):
        return
    changes: _Item = {"conversation": front.id} if front else {}
    if front and thread.status == "pending" and tasks.is_work(thread, plan, result.next_steps):
        changes["work"] = True
        waits = waits or tasks.to_do(front.position or "", str((result.synthesis or {}).get("changes", "")))
    if thread.status == "pending" and waits:
        changes |= {"status": "waiting", "waiting_for": waits, "waiting_since": time}
    elif thread.status == "pending":
        changes["status"] = "done"
        changes |= {key: "" for key in ("waiting_for", "waiting_since") if getattr(thread, key)}
    current.update(thread.id, changes)


def _from_look(result: Result) -> list[_Item]:
    if not result.raised:
        return []
    item = {"title": result.raised, "notes": result.reason, "priority": "low", "raised_by": "look"}
    if result.revise:
        item |= {"revise": result.revise, "after": result.after}
    return [item]


def _outdated(result: Result, front: Conversation | None, steps: NextSteps) -> list[_Item]:
    """A revision of each document that the decision contradicts. While it waits on a person, that is left to a look."""
    if front is None or front.aside or front.needs_human or steps.proposal:
        return []
    paths = map(str, (result.synthesis or {}).get("contradicts", ()))
    return [{"title": revising.title(path, front.title), "revise": path, "after": front.id} for path in paths]


def _follow_ups(
    situation: Situation, current: Agenda, steps: NextSteps, outdated: list[_Item], used: int
) -> list[_Item]:
    """Revisions that are not under way, and questions that were never asked, as far as the week's allowance goes."""
    if not (steps.follow_ups or outdated) or not situation.allowance or situation.held_back:
        return []
    under_way = revising.under_way(situation, current)
    items = [item for item in outdated if item["revise"] not in under_way]
    asked = [earlier.question for earlier in everything_asked(situation.folder, current)]
    for question in steps.follow_ups:
        if not likeness.asked_before(question, asked):
            asked.append(question)
            items.append({"title": question})
    return [
        item | {"priority": "low", "raised_by": "follow-up"} for item in items[: situation.allowance - used]
    ]


def _revisit(current: Agenda, plan: Plan, result: Result, steps: NextSteps) -> list[_Item]:
    same = [thread for thread in current.threads.values() if thread.title == plan.question]
    # A question that is still open, or that a person dropped, is not brought back.
    if not steps.revisit_days or any(thread.status != "done" for thread in same):
        return []
    revisits = len([thread for thread in same if thread.raised_by == "revisit"])
    days = max(steps.revisit_days, FIRST_REVISIT_DAYS * 2**revisits)
    item: _Item = {
        "title": plan.question,
        "notes": plan.notes,
        "protocol": plan.protocol,
        "not_before": dates.stamp(dates.parse(result.time) + timedelta(days=days))[:10],
        "raised_by": "revisit",
    }
    if plan.answers:
        item["answers"] = [asdict(answer) for answer in plan.answers]
    return [item]
