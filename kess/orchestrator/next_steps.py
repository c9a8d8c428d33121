"""What an attempt changes on the agenda and among the proposals. Applying it twice changes nothing more."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from kess import dates
from kess.deliberation import likeness
from kess.deliberation.look import Earlier
from kess.orchestrator import queue
from kess.orchestrator.situation import Situation
from kess.record import agenda, conversation, proposals
from kess.record.agenda import Agenda
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.minutes import Minutes, NextSteps, Plan
from kess.record.receipts import Attempt, Result

# Each return of a question waits at least twice as long as the one before, so that none can loop.
FIRST_REVISIT_DAYS = 30


def everything_asked(folder: Folder, current: Agenda) -> list[Earlier]:
    """Open and dropped threads first, since those are what a look must not repeat; then the newest first."""
    fronts = conversation.newest_first(each.conversation for each in conversation.read_all(folder))
    answered = {front.id for front in fronts}
    threads = [each for each in reversed(current.threads.values()) if each.conversation not in answered]
    return [
        *(Earlier(each.title, each.status) for each in threads if each.status != "done"),
        *(Earlier(front.title, front.position or "no position") for front in fronts),
        *(Earlier(each.title, each.status) for each in threads if each.status == "done"),
    ]


def without_repeat(folder: Folder, record: str, minutes: Minutes) -> Minutes:
    """Point to an open proposal of the same title, where there is one, so that no second is written."""
    if not (minutes.synthesis and (sequel := minutes.synthesis.sequel).proposal):
        return minutes
    ids = {each.title: each.id for each in proposals.undecided(folder, record)}
    repeats = next((ids[title] for title in ids if likeness.overlap(sequel.proposal, title) == 1), "")
    return replace(minutes, synthesis=replace(minutes.synthesis, sequel=replace(sequel, repeats=repeats)))


def propose(folder: Folder, attempt: Attempt, front: Conversation) -> list[str]:
    sequel = attempt.result.sequel if attempt.result else NextSteps()
    if not sequel.proposal or sequel.repeats:
        return []
    return [
        proposals.write(
            folder, title=sequel.proposal, action=sequel.action, front=front, record=attempt.plan.record
        )
    ]


def apply(situation: Situation, attempt: Attempt, front: Conversation | None) -> tuple[list[str], list[str]]:
    """The files that it wrote, and the threads that it raised out of the allowance."""
    plan, result, folder = attempt.plan, attempt.result, situation.folder
    if result is None or not (front or result.set_aside or result.raised):
        return [], []
    sequel = result.sequel if front else NextSteps()
    files = propose(folder, attempt, front) if front else []
    waits = _waits_for(result, front, sequel)
    if not (plan.thread or waits or result.raised or sequel.follow_ups or sequel.revisit_days):
        return files, []

    current = Agenda.read(folder)
    before = current.text()
    if not plan.is_look:
        _move(current, plan, front, waits, result.time)
    if not any(thread.source == plan.conversation for thread in current.threads.values()):
        shared = {"owner": "kess", "status": "pending", "created": result.time, "source": plan.conversation}
        for item in _raised(situation, current, plan, result, sequel):
            current.add(item | shared)
    if current.text() != before:
        current.write(folder)
    ours = (each for each in current.threads.values() if each.source == plan.conversation)
    return [*files, agenda.FILE], [each.id for each in ours if each.raised_by != "revisit"]


def _waits_for(result: Result, front: Conversation | None, sequel: NextSteps) -> str:
    if front and front.needs_human:
        return sequel.for_person or "The synthesis leaves the decision to a person."
    return (result.reason or f"It failed three times. {result.error}") if result.set_aside else ""


def _move(current: Agenda, plan: Plan, front: Conversation | None, waits: str, time: str) -> None:
    """The agenda is as it is now, and what a person changed meanwhile stands."""
    thread = current.threads.get(queue.thread_of(plan))
    if thread is None and waits and plan.thread is None:
        item = {"id": plan.conversation, "title": plan.question, "notes": plan.notes, "created": time}
        ticket = {"ticket": plan.ticket, "ticket_url": plan.ticket_url} if plan.ticket else {}
        thread = current.add(item | {"protocol": plan.protocol} | ticket)
    if thread is None or not queue.is_about(plan, thread):
        return
    changes = {"conversation": front.id} if front else {}
    if thread.status == "pending":
        changes |= (
            {"status": "waiting", "waiting_for": waits, "waiting_since": time}
            if waits
            else {"status": "done"}
        )
    current.update(thread.id, changes)


def _raised(
    situation: Situation, current: Agenda, plan: Plan, result: Result, sequel: NextSteps
) -> Iterator[dict[str, Any]]:
    if result.raised:
        yield {"title": result.raised, "notes": result.reason, "priority": "low", "raised_by": "look"}
    if sequel.follow_ups and (left := situation.allowance) and not situation.held_back:
        asked = [each.question for each in everything_asked(situation.folder, current)]
        for question in sequel.follow_ups:
            if left and not likeness.asked_before(question, asked):
                asked.append(question)
                left -= 1
                yield {"title": question, "priority": "low", "raised_by": "follow-up"}
    same = [each for each in current.threads.values() if each.title == plan.question]
    # A question that is still open, or that a person dropped, is not brought back.
    if sequel.revisit_days and all(each.status == "done" for each in same):
        days = max(
            sequel.revisit_days, FIRST_REVISIT_DAYS << sum(each.raised_by == "revisit" for each in same)
        )
        date = dates.stamp(dates.parse(result.time) + timedelta(days=days))[:10]
        item = {"title": plan.question, "notes": plan.notes, "protocol": plan.protocol, "not_before": date}
        yield (
            item
            | {"raised_by": "revisit"}
            | ({"answers": list(map(asdict, plan.answers))} if plan.answers else {})
        )
