"""Step 3: turn work into a plan, which says who sits, under which protocol, where it goes, and what they are told."""

import hashlib
import logging
import secrets
from dataclasses import replace
from typing import Any

from kess import dates
from kess.config import FILE, Seat
from kess.deliberation import protocols, reply
from kess.models.providers import refuse_key
from kess.orchestrator import carrying, fitting, plans, seating
from kess.orchestrator.briefing.brief import brief
from kess.orchestrator.calling.run import Run
from kess.orchestrator.delivery import addressing
from kess.orchestrator.plans import Planned
from kess.orchestrator.queue import Work
from kess.record import frame
from kess.record.agenda import thread_error
from kess.record.folder import CHARTER
from kess.record.minutes import Plan
from kess.record.receipts import LOOK_MARK
from kess.text import folded, slug
from kess.views import documents

log = logging.getLogger("kess")


def plan(run: Run, work: Work, *, recalling: bool = True) -> Planned:
    """Raise KessError if the work cannot be asked. A plan that is only to be checked needs no `recalling`."""
    work = carrying.completed(run.clone.folder, run.clone.config, work, _protocol(run, work))
    drawn_up = draw_up(run, work)
    addressed = addressing.addressed(run.clone, run.options, drawn_up, work.earlier_plan)
    planned = brief(run, work, addressed, recalling=recalling)
    fitting.require_room(run, planned.plan)
    if recalling:
        for caution in work.cautions:
            log.warning("%s", caution)
    return planned


def draw_up(run: Run, work: Work) -> Plan:
    """A resumed plan keeps its id and seed, and takes today's roster and charter."""
    config, earlier = run.clone.config, work.earlier_plan
    _require_askable(run, work)
    embedded = run.embedded
    # What was begun with --local must not be finished by paid models that nobody asked for.
    if embedded is None and earlier and earlier.local:
        embedded = earlier.orchestrator.model
    agents = () if work.is_look else seating.agents_of(config, work.seating)
    protocol = _protocol(run, work)
    seating.require_enough(
        config, work.seating, protocol, f"Thread {work.thread}" if work.thread else "--agents"
    )
    drawn_up = Plan(
        conversation=earlier.conversation if earlier else _new_id(work),
        question=work.question,
        notes=work.notes,
        thread=work.thread,
        protocol=protocol,
        orchestrator=seated(config.orchestrator, embedded),
        agents=tuple(seated(agent, embedded) for agent in agents),
        seed=earlier.seed if earlier else secrets.randbits(31),
        record=config.id,
        charter=blob_id(run.charter) if run.charter.strip() else None,
        why=work.why,
        local=embedded is not None,
        answers=work.answers,
        ticket=work.ticket,
        ticket_url=work.ticket_url,
        settings=_settings(run, protocol, earlier),
        attachments=work.attachments,
        after=work.after,
        aside=work.aside,
        seating=work.seating,
        revises=work.revises,
    )
    if work.revises:
        _require_revisable(run, drawn_up)
    return _with_right_of_reply(run, drawn_up)


def _require_revisable(run: Run, plan: Plan) -> None:
    """The path of a resumed plan comes from its receipts, which may have come with a clone."""
    documents.revisable(run.clone.folder, run.clone.config, plan.revises)
    if protocols.traits_of(plan.protocol).judges == "none":
        fault = f"The {plan.protocol} protocol has no judge to draft {plan.revises}. Choose another."
        raise thread_error(plan.thread, fault)
    if plan.orchestrator.brief:
        fault = (
            f"{plan.orchestrator.model} is too small a model to draft {plan.revises}, so no call was made. "
            f"Seat a larger orchestrator in {FILE}, or ask for advice alone and edit the document yourself."
        )
        raise thread_error(plan.thread, fault)


def _with_right_of_reply(run: Run, plan: Plan) -> Plan:
    """Small models object to what is sound, so they take part only where the config asks for it."""
    wanted = run.clone.config.right_of_reply
    if wanted is False or plan.is_look:
        return plan
    if run.prompts.is_overridden(reply.STEP):
        return replace(plan, right_of_reply=True)
    able = [agent.id for agent in plan.agents if wanted or not (agent.brief or plan.orchestrator.brief)]
    return replace(plan, right_of_reply=bool(able), challengers=tuple(able))


def _require_askable(run: Run, work: Work) -> None:
    config = run.clone.config
    said = "".join(answer.asked + answer.text for answer in work.answers)
    place = f"Thread {work.thread}" if work.thread else "The question"
    plans.require_askable(work.question, work.notes + said, place)
    if not work.is_look:
        plans.require_protocol(run.options.protocol or work.protocol, work.thread)
    refuse_key(run.charter, CHARTER)
    refuse_key(repr((config.orchestrator, config.agents)), f"A seat in {FILE}")


def _new_id(work: Work) -> str:
    if work.is_look:
        middle = LOOK_MARK
    else:
        # The id of a ticket's thread says nothing of its subject.
        thread = work.thread if work.thread and not work.ticket else ""
        middle = f"-{slug(folded(thread)) or slug(folded(work.question)) or 'question'}-"
    return f"{dates.now():%Y-%m-%d}{middle}{secrets.token_hex(2)}"


def seated(seat: Seat, embedded: str | None) -> Seat:
    if embedded:
        return replace(seat, model=embedded, max_tokens=None, effort=None, window=None, brief=True)
    return seat


def _protocol(run: Run, work: Work) -> str:
    if work.is_look:
        return work.protocol
    if run.options.protocol:
        return run.options.protocol
    if run.options.frame:
        return protocols.FOR_FRAME
    return work.protocol


def _settings(run: Run, protocol: str, earlier: Plan | None) -> dict[str, Any]:
    given = earlier.settings.get("frame") if earlier else None
    if run.options.frame:
        protocols.require_takes_frame(protocol)
        given = frame.read(run.options.frame)
    refuse_key(repr(given), "The frame")
    return protocols.settings_for(protocol, run.clone.config.protocols, given)


def blob_id(text: str) -> str:
    """The id that git gives this text, so that `git show` finds the charter that a conversation ran under."""
    data = text.encode()
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()[:12]
