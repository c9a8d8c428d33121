"""A deliberation as it is seen in a GitHub Discussion, while it runs and when it has ended."""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence
from datetime import timedelta

from kess import dates
from kess.deliberation import protocols
from kess.deliberation.discussion import Remark
from kess.errors import KessError
from kess.evidence.masking import masked
from kess.forges import posts, refs, services, texts
from kess.forges.forge import Comment
from kess.models.providers import scrub
from kess.record.conversation import Document
from kess.record.minutes import Plan, Turn
from kess.record.receipts import Attempt

POLL_SECONDS = 10

log = logging.getLogger("kess")


class ForgeDiscussion:
    """Making one opens the plan's discussion, or finds it again."""

    def __init__(self, plan: Plan, wait_seconds: float = 0, *, again: bool = True) -> None:
        self._id, self._wait = plan.conversation, wait_seconds
        self._forum = services.forum(refs.project(plan.repositories[0]))
        since = dates.stamp(dates.parse(plan.conversation[:10]) - timedelta(days=1))
        found = self._forum.find(posts.mark(self._id), since) if again else None
        problem = texts.problem(plan, protocols.traits_of(plan.protocol).hears_people)
        first, *rest = posts.split(problem, self._forum.comment_limit - 200)
        self._discussion = found or self._forum.open(
            texts.title(plan.question), posts.marked(first, self._id)
        )
        self.url = self._discussion.url
        # Our own comments, or None if they must be read from the forge.
        self._there: list[Comment] | None = None if found else []
        if rest:
            self._post("problem", "The problem, continued", "\n".join(rest))

    async def announce(self, turns: Sequence[Turn]) -> None:
        """A forge that is down must not stop a deliberation. What is missing is posted at the end."""
        try:
            for turn in turns:
                if turn.spoke and not turn.seat.is_person:
                    model, points = turn.served or turn.seat.model, [point.text for point in turn.points]
                    await asyncio.to_thread(self._turn, turn.id, turn.seat.name, model, points)
        except KessError as error:
            log.warning("The discussion falls behind. %s", error)

    async def listen(self, heard: Collection[str]) -> list[Remark]:
        """The wait ends as soon as someone has spoken."""
        deadline = time.monotonic() + self._wait
        if self._wait:
            log.info("Waiting up to %g s for comments at %s", self._wait, self.url)
        while True:
            try:
                comments = await asyncio.to_thread(self._forum.writers_comments, self._discussion)
            except KessError as error:
                log.warning("People's comments could not be read. %s", error)
                comments = []
            remarks = []
            for comment in comments:
                if comment.id not in heard and comment.text.strip() and not posts.is_marked(comment.text):
                    remarks.append(
                        Remark(comment.id, comment.author, masked(scrub(comment.text)), comment.url)
                    )
            left = deadline - time.monotonic()
            if remarks or left <= 0:
                return remarks
            await asyncio.sleep(min(left, POLL_SECONDS, max(1, self._wait / 10)))

    def conclude(self, document: Document, attempts: Sequence[Attempt], cost: str) -> None:
        """Post the turns that are not there yet, and then the synthesis."""
        front = document.conversation
        seats = {participant.seat: participant for participant in front.participants}
        served: dict[str, str | None] = {}
        for attempt in attempts:
            served |= {call.turn: call.served for call in attempt.calls if call.reply is not None}
        for section in document.sections:
            points = [block.text for block in section.blocks if block.kind == "point"]
            who = seats.get(section.turn.rpartition("-")[0])
            if who and points and not who.requested.startswith("person/"):
                self._turn(section.turn, who.name, served.get(section.turn) or who.requested, points)
        judge = front.orchestrator
        lead = "**Result**"
        if judge and front.position:
            lead = f"{texts.speaker(judge.served or judge.requested)} Synthesis"
        self._post("synthesis", lead, "\n\n".join((texts.verdict(document), texts.synthesis(document), cost)))

    def close(self) -> None:
        self._forum.close(self._discussion)

    def _turn(self, turn: str, name: str, model: str, points: Sequence[str]) -> None:
        # A seat that is asked anew says something else, which is then posted too.
        text = texts.turn(name, int(turn.rpartition("-")[2]), points)
        self._post(f"{turn}\n{text}", texts.speaker(model), text)

    def _post(self, key: str, lead: str, text: str) -> None:
        # A post that failed may have landed, so after one the list is read again.
        there, self._there = self._there, None
        if there is None:
            there = list(self._forum.own_comments(self._discussion))

        def say(markdown: str) -> str:
            there.append(Comment("", "", markdown, self._forum.say(self._discussion, markdown)))
            return there[-1].url

        posts.once(f"{self._id}\n{key}", lead, text, self._forum.comment_limit, there, say)
        self._there = there
