"""`ask` and `replay`: the steps of a tick for one question, taken up at once whatever the agenda holds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kess.deliberation import protocols
from kess.errors import KessError
from kess.orchestrator import dry_run, packing, plans, queue, tick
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
from kess.record.folder import Folder
from kess.record.minutes import COMMENT, Plan
from kess.text import printable


def ask(folder: Folder, question: str, notes: str, options: Options, ticket: str | None = None) -> Outcome:
    question, notes = printable(question).strip(), printable(notes).strip()
    work = Work(question, notes, None, protocols.DEFAULT, "a person asked")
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
        answered = partial(tickets.answered, folder, work, last_answer, options.protocol)
        return _at_once(folder, work, options, answered)
    return _at_once(folder, work, options)


def replay(folder: Folder, wanted: str, options: Options) -> Outcome:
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
    folder: Folder, asked: Work, options: Options, answered: Callable[[], Outcome | None] = lambda: None
) -> Outcome:
    """`answered` gives a ticket's earlier answer. It is called after the pull, which may bring that answer."""
    clone = Clone(folder, folder.config())
    if options.protocol:
        plans.require_protocol(options.protocol)
    if options.dry_run:
        run = Run.begin(clone, options)
        return dry_run.of_work(run, _new_or_resumed(clone.situation(), asked, options))

    with folder.running() as alone:
        if not alone:
            return BUSY
        synced = sync(clone, offline_too=True)
        if synced.outcomes and synced.outcomes[-1].outcome == "failed":
            return synced.outcomes[-1]
        clone = synced.clone
        if outcome := _already_sent(clone, asked, options) or answered() or pick.paused(clone.situation()):
            return outcome
        outcomes = tick.work_through(clone, options, lambda now: [_new_or_resumed(now, asked, options)])
        return outcomes[0] if outcomes else BUSY


def _new_or_resumed(situation: Situation, asked: Work, options: Options) -> Work:
    """Asking again after a failure or a Ctrl-C must not pay twice."""
    for attempts in situation.unfinished:
        plan = attempts[-1].plan
        same_way = plan.local == options.local and plan.synthesis_only == options.synthesis_only
        if same_way and _request(plan) == _request(asked):
            return queue.resuming(attempts)
    return asked


def _request(asked: Work | Plan) -> tuple[object, ...]:
    # A ticket's notes change with each comment, and it is still the same request.
    notes = "" if asked.ticket else asked.notes
    return asked.thread, asked.replays or "", asked.ticket, asked.question, notes


def _already_sent(clone: Clone, asked: Work, options: Options) -> Outcome | None:
    """Asking again after a delivery that failed, or while a pull request is open, asks no model."""
    if asked.replays:
        return None
    key = packing.request_key(asked.ticket, asked.question, asked.notes)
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
