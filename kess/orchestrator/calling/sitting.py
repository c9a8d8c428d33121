"""A sitting: the part of a run that calls models. It takes up work until it has done enough or must stop."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from kess import config, dates
from kess.deliberation.calls import Ask, Caller
from kess.deliberation.tools import Toolbox
from kess.errors import KessError
from kess.git import outbox
from kess.orchestrator import ledger, plans
from kess.orchestrator.briefing import recall, replaying
from kess.orchestrator.calling import overrides
from kess.orchestrator.calling.budget import Budget, headroom
from kess.orchestrator.calling.connections import Connections
from kess.orchestrator.calling.warming import warm_up
from kess.orchestrator.clone import Clone, stopped
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome, Progress
from kess.orchestrator.queue import Work
from kess.orchestrator.situation import Situation
from kess.orchestrator.steps.deliberate import attempt
from kess.record import conversation, receipts
from kess.record.minutes import DISCUSSION, PROVIDER_FAULTS, PULL, Plan
from kess.record.receipts import Attempt, Journal
from kess.text import one_line

if TYPE_CHECKING:
    from kess.orchestrator.delivery.discussion import Discussion

log = logging.getLogger("kess")

T = TypeVar("T")
# What there is to do, best first. It is asked anew before each piece of work, since people and clones steer.
Choice = Callable[[Situation], Sequence[Work]]


class Sitting:
    def __init__(self, clone: Clone, options: Options) -> None:
        self._clone, self._options = clone, options
        self._folder, self._config = clone.folder, clone.config
        self._folder.refuse_links(options.frame, *options.context)
        self._charter = self._folder.charter()
        self._prompts = overrides.load(self._folder, self._config)
        self._spent = ledger.spend(self._folder, self._config.id, dates.now())
        self._budget = Budget(self._config.caps, self._spent)
        self._connections = Connections(self._folder, self._config)
        self._seen: set[str] = set()
        self._bases: dict[object, str] = {}
        self._left = options.max
        self._tidy = True
        self._outcomes: list[Outcome] = []

    def rehearse(self, work: Work) -> Outcome:
        allowed = headroom(self._config.caps, self._spent, 0)[1]
        estimate = plans.estimate(self._plan(work)[0], self._config, self._charter, allowed)
        return Outcome("idle", why=work.why, plan=estimate)

    def sit(self, choice: Choice, first: Work) -> list[Outcome]:
        """Empty if other clones hold all the work."""
        # A missing key is raised, and a model downloaded, before anything is claimed or changed.
        self._connections.reach(self._checked(self._plan(first, recalling=False)[0]).seats)
        if self._clone.git.branch() is None:
            log.warning("HEAD is detached. Keep what this run commits with `git switch -c NAME`.")
        self._folder.mark_tidy(False)
        run_to_end(self._work_through(choice))
        self._folder.mark_tidy(self._tidy)
        return self._outcomes

    async def _work_through(self, choice: Choice) -> None:
        picking = asyncio.Lock()

        async def worker() -> None:
            while True:
                async with picking:
                    if self._left <= 0 or not (work := await asyncio.to_thread(self._take, choice)):
                        return
                    self._left -= 1
                self._finish(await self._do(work))

        try:
            await asyncio.gather(*(worker() for _ in range(min(self._left, self._config.calls_per_provider))))
        finally:
            await self._connections.close()

    def _take(self, choice: Choice) -> Work | None:
        def options() -> Sequence[Work]:
            situation = self._clone.situation()
            return () if situation.pause else choice(situation)

        try:
            # A lost claim brings news, such as all that other clones have finished meanwhile.
            while work := next((each for each in options() if each.key not in self._seen), None):
                self._seen.add(work.key)
                if claimed := self._clone.claim(work, options):
                    return claimed
        except (KessError, OSError) as error:
            self._stop(Outcome("failed", error=str(error)))
        return None

    async def _do(self, work: Work) -> Outcome:
        renewing = asyncio.create_task(self._renew(work))
        try:
            outcome = await self._attempt(work)
        finally:
            renewing.cancel()
        # Replies that are on disk but not committed keep their claim too.
        return await asyncio.to_thread(self._deliver, outcome, work.key if self._tidy else None)

    def _deliver(self, outcome: Outcome, key: str | None) -> Outcome:
        """The push comes first, since a post links to what it brings."""
        clone, name = self._clone, outcome.conversation
        owed = outbox.read_all(self._folder, self._config.id) if self._bases else ()
        if delivery := next((each for each in owed if each.conversation == name), None):
            from kess.orchestrator.delivery import delivering

            if (outcome := clone.deliver(outcome)).outcome != "undelivered":
                outcome = delivering.deliver_new(clone, delivery, outcome)
            if outcome.outcome == "undelivered":
                return outcome
        return clone.deliver(outcome, key)

    def _checked(self, plan: Plan) -> Plan:
        """Raises KessError if it could not be delivered."""
        if not plan.deliver:
            return plan
        from kess.orchestrator.delivery.addressing import require_deliverable

        if (way := (plan.deliver, plan.ticket, plan.repositories)) not in self._bases:
            try:
                self._bases[way] = require_deliverable(self._clone, self._options, plan)
            except KessError as error:
                # A ticket that is gone would otherwise hold up the agenda with no word on the way out.
                way_out = f" To go on without this ticket: `kess thread drop {plan.thread}`."
                raise KessError(f"{error}{way_out * bool(plan.thread and plan.ticket)}") from None
        return replace(plan, base=self._bases[way])

    def _open_discussion(self, journal: Journal) -> "Discussion":
        from kess.orchestrator.delivery.addressing import wait_seconds
        from kess.orchestrator.delivery.discussion import Discussion

        if not journal.earlier:
            journal.begin()
        discussion = Discussion(
            journal.attempt.plan, wait_seconds(self._clone, self._options), again=bool(journal.earlier)
        )
        log.info("Follow it at %s", discussion.url)
        return discussion

    async def _attempt(self, work: Work) -> Outcome:
        try:
            plan, toolbox = self._plan(work)
            connected = self._connections.reach(plan.seats)
            plan = await asyncio.to_thread(self._checked, plan)
        except KessError as error:
            return Outcome("invalid", error=str(error), why=work.why)
        log.info(
            "Looking for a question." if plan.is_look else f"Deliberating on: {one_line(plan.question, 200)}"
        )
        if work.earlier:
            log.info("Resuming: stored replies are not asked for again.")
        journal = Journal(self._folder, Attempt(receipts.new_run(dates.now()), plan), work.earlier)
        caller = Caller(
            connected,
            journal,
            self._budget,
            self._config.timeout_seconds,
            partial(self._report, plan),
            toolbox,
        )
        try:
            discussion = (
                await asyncio.to_thread(self._open_discussion, journal)
                if DISCUSSION in plan.deliver
                else None
            )
            warming = asyncio.create_task(warm_up(plan, self._prompts))
            try:
                result = await attempt(self._folder, self._charter, caller, self._prompts, discussion)
            finally:
                warming.cancel()
            from kess.orchestrator.steps.publish import publish

            if result.fault in ("budget", *PROVIDER_FAULTS):
                self._left = 0
            if result.fault in PROVIDER_FAULTS:
                self._folder.mark_tried(dates.now())
            if not (journal.started or work.key):
                result = replace(result, error=f"{result.error} Nothing was kept, so ask again then.")
            if not journal.started:
                return Outcome(
                    "over-budget" if result.fault == "budget" else "failed", error=result.error, why=work.why
                )
            [outcome] = await asyncio.to_thread(
                publish, self._folder, self._clone.git, self._config, journal.name
            )
            if outcome.path and PULL not in plan.deliver:
                front = conversation.read(self._folder, outcome.path).conversation
                await asyncio.to_thread(recall.remember, self._folder, self._config, front)
        except (KessError, OSError) as error:
            self._left, self._tidy = 0, False
            return replace(stopped(error), cost_usd=journal.attempt.cost_usd, why=work.why)
        return outcome

    async def _renew(self, work: Work) -> None:
        while work.key:
            await asyncio.sleep(self._config.claim_minutes * 60 / 3)
            await asyncio.to_thread(self._clone.renew, work.key)

    def _finish(self, outcome: Outcome) -> None:
        if outcome.outcome == "undelivered":
            self._left = 0
        self._outcomes.append(outcome)
        self._options.finished(outcome)

    def _stop(self, outcome: Outcome) -> None:
        self._left = 0
        self._finish(outcome)

    def _plan(self, work: Work, *, recalling: bool = True) -> tuple[Plan, Toolbox | None]:
        options, earlier = self._options, work.earlier[-1].plan if work.earlier else None
        embedded = self._embedded if options.local else None
        plan = plans.draw_up(work, self._config, self._charter, embedded, options, dates.now())
        if plan.is_look:
            return plan, None
        wanted = options.deliver or self._config.deliver or (earlier and earlier.deliver)
        if options.repositories or (wanted and "none" not in wanted):
            from kess.orchestrator.delivery.addressing import addressed

            plan = addressed(self._clone, options, plan, earlier)
        if work.replays:
            return self._replay(work, plan), None
        # A resumed plan keeps what it recalled, or every stored reply would be to another request.
        if earlier and not options.fresh:
            plan = replace(plan, recalled=recall.unretracted(self._folder, earlier.recalled))
        elif recalling and not options.fresh:
            plan = replace(plan, recalled=recall.recall(self._folder, self._config, plan))
        if not (options.context or options.research or earlier):
            return plan, None
        from kess.orchestrator.briefing import evidence

        return evidence.gather(self._folder, options, plan, earlier)

    def _replay(self, work: Work, plan: Plan) -> Plan:
        """It gets no tools, with which an agent could read the old answers."""
        options, earlier = self._options, work.earlier[-1].plan if work.earlier else None
        if not (original := replaying.revisited(self._folder, work)):
            return plan
        if not (options.synthesis_only or (earlier and earlier.synthesis_only)):
            return replaying.again(plan, original)
        judge = earlier.orchestrator if earlier and not options.local else plan.orchestrator
        if options.judge:
            judge = config.seated(self._config.orchestrator, options.judge, "--judge")
        plan = replaying.judged_anew(plan, original, judge)
        return replace(plan, recalled=recall.unretracted(self._folder, plan.recalled))

    @cached_property
    def _embedded(self) -> str:
        return plans.choose_embedded()

    def _report(self, plan: Plan, ask: Ask, state: str) -> None:
        seat, done = ask.seat, not state.startswith("asking")
        self._options.listener(
            Progress(plan.conversation, ask.turn, seat.name, seat.model, ask.step, state, done)
        )


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but also where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    return asyncio.run(work)
