"""Turning work into a plan: who sits, under which charter, and what it could cost."""

import hashlib
import logging
import secrets
from dataclasses import replace
from datetime import datetime
from typing import Any

from kess.config import FILE, Config, Seat
from kess.deliberation import protocols, reply
from kess.deliberation.inquiry import USUAL
from kess.deliberation.table import DISCUSSION_CHARS, max_tokens
from kess.errors import KessError
from kess.models.call import Message, Request
from kess.models.prices import price_of
from kess.models.providers import refuse_key
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Estimate, PlannedCall
from kess.orchestrator.queue import Work
from kess.record import frame
from kess.record.folder import CHARTER
from kess.record.minutes import Plan
from kess.record.receipts import LOOK_MARK
from kess.text import slug

MAX_QUESTION_CHARS = 100_000
# For a dry run only: the size of kess's own instructions, and of one earlier turn in a prompt.
_INSTRUCTION_CHARS = 3000
_TURN_CHARS = 4000

log = logging.getLogger("kess")


def require_askable(question: str, notes: str, place: str) -> None:
    if not question.strip():
        raise KessError(f"{place} is empty. Write a question.")
    if (size := len(question) + len(notes)) > MAX_QUESTION_CHARS:
        raise KessError(
            f"{place} has {size:,} characters, and the limit is {MAX_QUESTION_CHARS:,}. Shorten it."
        )
    refuse_key(f"{question}\n{notes}", place)


def require_protocol(name: str, thread: str | None) -> None:
    try:
        protocols.named(name)
    except KessError as error:
        raise KessError(f"Thread {thread}: {error}" if thread else str(error)) from None


def draw_up(
    work: Work, config: Config, charter: str, embedded: str | None, options: Options, now: datetime
) -> Plan:
    """A resumed plan keeps its id and seed, and takes today's roster and charter."""
    said = "".join(answer.asked + answer.text for answer in work.answers)
    require_askable(
        work.question, work.notes + said, f"Thread {work.thread}" if work.thread else "The question"
    )
    if not (is_look := work.key == "look"):
        require_protocol(options.protocol or work.protocol, work.thread)
    refuse_key(charter, CHARTER)
    refuse_key(repr((config.orchestrator, config.agents)), f"A seat in {FILE}")
    earlier = work.earlier[-1].plan if work.earlier else None
    # What was begun with --local must not be finished by paid models that nobody asked for.
    if embedded is None and earlier and earlier.local:
        embedded = earlier.orchestrator.model

    def seated(seat: Seat) -> Seat:
        return replace(seat, model=embedded, max_tokens=None, effort=None, brief=True) if embedded else seat

    # The id of a ticket's thread says nothing of its subject.
    subject = ("" if work.ticket else slug(work.thread or "")) or slug(work.question) or "question"
    name = LOOK_MARK if is_look else f"-{subject}-"
    protocol = (
        work.protocol if is_look else options.protocol or ("consortium" if options.frame else work.protocol)
    )
    return Plan(
        conversation=earlier.conversation if earlier else f"{now:%Y-%m-%d}{name}{secrets.token_hex(2)}",
        question=work.question,
        notes=work.notes,
        thread=work.thread,
        protocol=protocol,
        orchestrator=seated(config.orchestrator),
        agents=() if is_look else tuple(map(seated, config.agents)),
        seed=earlier.seed if earlier else secrets.randbits(31),
        record=config.id,
        charter=_blob_id(charter) if charter.strip() else None,
        why=work.why,
        local=embedded is not None,
        answers=work.answers,
        ticket=work.ticket,
        ticket_url=work.ticket_url,
        right_of_reply=config.right_of_reply and not is_look,
        settings=_settings(protocol, config, options, earlier),
    )


def _settings(protocol: str, config: Config, options: Options, earlier: Plan | None) -> dict[str, Any]:
    if options.frame and protocol != "consortium":
        raise KessError(f"--frame is for the consortium protocol, not for {protocol}.")
    given = frame.read(options.frame) if options.frame else earlier and earlier.settings.get("frame")
    refuse_key(repr(given), "The frame")
    return {
        **config.protocols.get(protocol, {}),
        **({"frame": given} if given and protocol == "consortium" else {}),
    }


def choose_embedded() -> str:
    from kess.models.weights import choose

    model = f"local/{choose()}"
    log.info("Every seat is filled by %s.", model)
    return model


def estimate(plan: Plan, config: Config, charter: str, allowed_usd: float) -> Estimate:
    looking = [("look", plan.orchestrator), ("vetting", plan.orchestrator)]
    steps = looking if plan.is_look else protocols.named(plan.protocol).steps(plan)
    steps = [*steps, *reply.steps(plan, steps)]
    recalled = "".join(each.title + each.text for each in plan.recalled) + str(plan.settings)
    calls, heard = [], 0
    for step, seat in steps:
        # Any call may read the charter and all that was said before it.
        context = charter + " " * (6 * _TURN_CHARS if step == "look" else min(heard, DISCUSSION_CHARS))
        heard += _TURN_CHARS * (step != "framing")
        if plan.synthesis_only and step != "synthesis":
            continue
        rounds = protocols.tool_steps(step, plan) if plan.sources or plan.research else 0
        read = " " * USUAL.turn_bytes * bool(rounds)
        prompt = Message("user", plan.question + plan.notes + recalled + context + read)
        request = Request(" " * _INSTRUCTION_CHARS, (prompt,), max_tokens(seat))
        worst = price_of(seat.model, config.prices).worst_case(request) * (rounds + 1)
        label = f"{step}, with {rounds} rounds of tools" if rounds else step
        calls.append(PlannedCall(label, seat.name, seat.model, round(worst, 4)))
    total = round(sum(call.max_usd for call in calls), 4)
    return Estimate(plan.question, plan.thread, plan.protocol, tuple(calls), total, allowed_usd)


def _blob_id(text: str) -> str:
    """The id that git gives this text, so that `git show` finds the charter that a conversation ran under."""
    data = text.encode()
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()[:12]
