"""`ask` and `replay`: one question taken up at once, whatever the agenda holds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kess.errors import KessError
from kess.orchestrator import queue, tick
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import BUSY, Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation
from kess.orchestrator.steps.sync import catch_up, follow_outbox
from kess.record.folder import Folder
from kess.record.minutes import COMMENT, Plan
from kess.text import printable


def ask(folder: Folder, question: str, notes: str, options: Options, ticket: str | None = None) -> Outcome:
    question, notes = printable(question).strip(), printable(notes).strip()
    work = Work(question, notes, None, queue.DEFAULT_PROTOCOL, "a person asked")
    if ticket is None:
        if tuple(options.deliver) == (COMMENT,):
            raise KessError(
                "There is no ticket to comment on. Add --ticket REF, or say --deliver pr or discussion."
            )
        return _at_once(folder, work, options)
    from kess.orchestrator.delivery import tickets

    config = folder.config()
    work, last = tickets.asked(folder, config, ticket, work, brief=options.local)
    delivers = set(options.deliver or config.deliver) - {"none"} and not (options.fresh or options.dry_run)
    answered = partial(tickets.answered, folder, work, last, options.protocol)
    return _at_once(folder, work, options, answered if delivers and last else None)


def replay(folder: Folder, wanted: str, options: Options) -> Outcome:
    from kess.orchestrator.briefing.replaying import Original

    if options.judge and not options.synthesis_only:
        raise KessError("--judge goes with --synthesis-only. A whole replay seats the roster of kess.toml.")
    if options.synthesis_only and (options.protocol or (options.judge and options.local)):
        raise KessError(
            "--synthesis-only keeps the protocol, and takes one judge: --judge MODEL, or --local."
        )
    original = Original.read(folder, wanted)
    # It is there to be compared, so it stays in the record whatever the config delivers.
    options = replace(options, deliver=("none",))
    return _at_once(folder, original.work(f"a person asked for a replay of {original.id}"), options)


def _at_once(
    folder: Folder, asked: Work, options: Options, answered: Callable[[], Outcome | None] | None = None
) -> Outcome:
    """`answered` is consulted after the pull, which may bring the answer."""
    clone = Clone(folder, folder.config())
    tick.require_protocol(options)

    def choice(situation: Situation) -> list[Work]:
        # Asking again after a failure or a Ctrl-C must not pay twice.
        def mark(it: Work | Plan) -> tuple[object, ...]:
            return it.thread, it.replays or "", it.ticket, it.question, it.ticket or it.notes

        plans = ((attempts[-1].plan, attempts) for attempts in situation.unfinished)
        begun = (
            attempts
            for plan, attempts in plans
            if (mark(plan), plan.local, plan.synthesis_only)
            == (mark(asked), options.local, options.synthesis_only)
        )
        return [next(map(queue.resuming, begun), asked)]

    from kess.orchestrator.calling.sitting import Sitting

    if options.dry_run:
        return Sitting(clone, options).rehearse(choice(clone.situation())[0])
    with folder.running() as alone:
        if not alone:
            return BUSY
        clone, caught_up = catch_up(clone, offline_too=True)
        if caught_up and caught_up[-1].outcome == "failed":
            return caught_up[-1]
        if sent := _already_sent(clone, asked, options, caught_up) or (answered and answered()):
            return sent
        return tick.paused(clone.situation()) or next(iter(tick.sit(clone, options, choice)), BUSY)


def _already_sent(clone: Clone, asked: Work, options: Options, caught_up: list[Outcome]) -> Outcome | None:
    """Asking again after a delivery that failed, or while a pull request is open, asks no model."""
    if not (deliveries := clone.situation().outbox) or asked.replays:
        return None
    from kess.orchestrator import packing
    from kess.orchestrator.delivery import following

    key = packing.key_of(asked.ticket, asked.question, asked.notes)
    same = [each for each in deliveries if each.key == key and not (each.delivered and options.fresh)]
    if not same:
        return None
    followed = {each.conversation: each for each in follow_outbox(clone, caught_up)}
    still = [each for each in clone.situation().outbox if each in same]
    is_open = still and still[-1].delivered
    why = "its pull request is open; --fresh asks again" if is_open else "another clone is delivering it"
    return followed.get(same[-1].conversation) or (following.about(still[-1], why) if still else None)
