"""`ask` and `replay`: the steps of a tick for one question, taken up at once whatever the agenda holds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from kess.deliberation import protocols
from kess.errors import KessError
from kess.evidence import attachments
from kess.orchestrator import carrying, dry_run, packing, plans, queue, seating, tick
from kess.orchestrator.briefing.replaying import Original
from kess.orchestrator.calling.run import Run
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import following, tickets
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation
from kess.orchestrator.steps import pick
from kess.orchestrator.steps.sync import sync
from kess.record import conversation
from kess.record.folder import Folder
from kess.record.minutes import COMMENT, Attachment, Plan
from kess.text import printable
from kess.views import documents


def ask(
    folder: Folder,
    question: str,
    notes: str,
    options: Options,
    ticket: str | None = None,
    uploads: Sequence[Attachment] = (),
) -> Outcome:
    """`uploads` are attachments that came with no path, as from a browser."""
    question, notes = printable(question).strip(), printable(notes).strip()
    carrying.refuse_empty(options.after)
    folder.refuse_links(*options.files)
    files = attachments.distinct([*map(attachments.read, dict.fromkeys(options.files)), *uploads])
    attachments.announce(files)
    work = Work(
        question,
        notes,
        None,
        protocols.DEFAULT,
        "a person asked",
        attachments=files,
        after=options.after or "",
    )
    if ticket is None:
        if tuple(options.deliver) == (COMMENT,):
            raise KessError(
                "There is no ticket to comment on. Add --ticket REF, or say --deliver pr or discussion."
            )
        return _at_once(folder, work, options)

    config = folder.config()
    work, last_answer = tickets.asked(folder, config, ticket, work, brief=options.local)
    ways = set(options.deliver or config.deliver) - {"none"}
    if ways and last_answer and not (options.fresh or options.dry_run):
        answered = partial(tickets.answered, folder, name=last_answer, protocol=options.protocol)
        return _at_once(folder, work, options, answered)
    return _at_once(folder, work, options)


def replay(folder: Folder, wanted: str, options: Options) -> Outcome:
    if options.judge and not options.synthesis_only:
        raise KessError("--judge goes with --synthesis-only. A whole replay seats the roster of kess.toml.")
    if options.synthesis_only and (options.protocol or (options.judge and options.local)):
        raise KessError(
            "--synthesis-only keeps the protocol, and takes one judge: --judge MODEL, or --local."
        )
    if options.synthesis_only and options.agents:
        raise KessError("--synthesis-only keeps the answers, so it takes no --agents.")
    original = Original.read(folder, wanted)
    # It is there to be compared, so it stays in the record whatever the config delivers.
    options = replace(options, deliver=("none",))
    work = original.work(f"a person asked for a replay of {original.id}")
    return _at_once(folder, replace(work, aside=options.aside), options)


def _at_once(
    folder: Folder,
    asked: Work,
    options: Options,
    answered: Callable[[Work], Outcome | None] = lambda work: None,
) -> Outcome:
    """`answered` gives a ticket's earlier answer. It is called after the pull, which may bring that answer."""
    clone = Clone(folder, folder.config())
    if options.protocol:
        plans.require_protocol(options.protocol)
    if options.dry_run:
        run = Run.begin(clone, options)
        asked = _in_full(clone, asked, options)
        return dry_run.of_work(run, _new_or_resumed(clone.situation(), asked, options))

    with folder.running() as alone:
        if not alone:
            return BUSY
        synced = sync(clone, offline_too=True)
        if synced.outcomes and synced.outcomes[-1].outcome == "failed":
            return synced.outcomes[-1]
        clone = synced.clone
        asked = _in_full(clone, asked, options)
        if (
            outcome := _already_sent(clone, asked, options)
            or answered(asked)
            or pick.paused(clone.situation())
        ):
            return outcome
        outcomes = tick.work_through(clone, options, lambda now: [_new_or_resumed(now, asked, options)])
        return replace(outcomes[0], health=None) if outcomes else BUSY


def _in_full(clone: Clone, asked: Work, options: Options) -> Work:
    """With its seats, and with what it takes over from the conversation that it follows or replays."""
    chosen = seating.parse(clone.config, options.agents, "--agents", models=True)
    if options.local and any("=" in entry for entry in chosen):
        raise KessError("--local fills every seat, so --agents can name no model with it. Leave one out.")
    asked = replace(asked, seating=chosen, by_hand=True)
    if options.revise is not None:
        asked = replace(asked, revises=documents.revisable(clone.folder, clone.config, options.revise))
    asked = carrying.carried(clone.folder, clone.config, asked, asked.replays)
    if options.synthesis_only:
        original = conversation.read(clone.folder, conversation.find(clone.folder, asked.replays))
        if len(asked.attachments) < len(original.conversation.attachments):
            raise KessError(
                f"The answers of {asked.replays} were asked with an attachment that is retracted. Replay it whole."
            )
    return asked


def _new_or_resumed(situation: Situation, asked: Work, options: Options) -> Work:
    """Asking again after a failure or a Ctrl-C must not pay twice."""
    for attempts in situation.unfinished:
        plan = attempts[-1].plan
        same_way = plan.local == options.local and plan.synthesis_only == options.synthesis_only
        if same_way and _request(plan) == _request(asked):
            return replace(
                queue.resuming(attempts),
                attachments=asked.attachments,
                after=asked.after,
                seating=asked.seating,
                cautions=asked.cautions,
                by_hand=True,
            )
    return asked


def _request(asked: Work | Plan) -> tuple[object, ...]:
    return asked.thread, asked.replays or "", asked.aside, asked.question, packing.request_key(asked)


def _already_sent(clone: Clone, asked: Work, options: Options) -> Outcome | None:
    """Asking again after a delivery that failed, or while a pull request is open, asks no model."""
    if asked.replays:
        return None
    key = packing.request_key(asked)
    same = [delivery for delivery in clone.situation().outbox if delivery.key == key]
    if options.fresh:
        same = [delivery for delivery in same if not delivery.delivered]
    if not same:
        return None

    followed = {outcome.conversation: outcome for outcome in following.follow(clone)}
    if same[-1].conversation in followed:
        return followed[same[-1].conversation]
    unchanged = [delivery for delivery in clone.situation().outbox if delivery in same]
    if not unchanged:
        return None
    if unchanged[-1].delivered:
        return following.about(unchanged[-1], "its pull request is open; --fresh asks again")
    return following.about(unchanged[-1], "another clone is delivering it")
