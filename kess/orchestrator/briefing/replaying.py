"""A replay: the plan for asking a conversation's question again, or for judging its answers anew."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from kess import config, legacy
from kess.config import Seat
from kess.deliberation import protocols
from kess.errors import KessError
from kess.orchestrator.briefing import recall
from kess.orchestrator.briefing.bounds import within
from kess.orchestrator.calling.run import Run
from kess.orchestrator.queue import Work
from kess.record import conversation, receipts
from kess.record import frame as frames
from kess.record.conversation import Document
from kess.record.folder import Folder
from kess.record.minutes import Plan, Recalled
from kess.record.questions import key_of
from kess.record.receipts import Attempt, Call
from kess.record.speech import json_objects
from kess.text import printable

# The most of an older document's context that goes with its question.
CONTEXT_CHARS = 20_000
_LEFT_OUT = "[The rest of this prompt is left out, since it recalled a conversation that is now retracted.]"


@dataclass(frozen=True)
class Original:
    """The conversation that is replayed. An older document has no `attempts`."""

    document: Document
    attempts: Sequence[Attempt]

    @classmethod
    def read(cls, folder: Folder, wanted: str) -> "Original":
        document = conversation.read(folder, conversation.find(folder, wanted))
        front = document.conversation
        if document.retraction:
            raise KessError(f"{front.id} is retracted, so its question is gone.")
        attempts = receipts.attempts_at(folder, front.id)
        if front.status != "unverifiable" and not attempts:
            raise KessError(
                f"{front.id} has lost its receipts, which hold its question. Restore them from git."
            )
        return cls(document, attempts)

    @property
    def id(self) -> str:
        return self.document.conversation.id

    def work(self, why: str) -> Work:
        if not self.attempts:
            question = legacy.question(self.document.sections) or self.document.conversation.title
            context = within(legacy.context(self.document.sections), CONTEXT_CHARS)
            return Work(question, context, None, protocols.DEFAULT, why, replays=self.id)
        plan = self.attempts[-1].plan
        question, notes = printable(plan.question), printable(plan.notes)
        return Work(question, notes, None, plan.protocol, why, plan.answers, replays=self.id)

    def framings(self, agents: Sequence[Seat]) -> dict[str, str]:
        """By seat. A seat keeps its own, and new seats take over those of seats that are gone, in order."""
        stored: dict[str, str] = {}
        for section in self.document.sections:
            if not section.turn:
                continue
            for label, block in pairwise(section.blocks):
                if label.kind == "prose" and label.text.startswith("**Framing**") and block.kind == "quote":
                    stored.setdefault(section.turn.rpartition("-")[0], block.text)
        seated = [agent.id for agent in agents]
        spare = (text for seat, text in stored.items() if seat not in seated)
        framings = {}
        for seat in seated:
            if text := stored.get(seat) or next(spare, ""):
                framings[seat] = text
        return framings

    def calls(self) -> dict[str, list[Call]]:
        """The tries of each turn before the synthesis, from the last attempt that made any."""
        found: dict[str, list[Call]] = {}
        for attempt in self.attempts:
            made: dict[str, list[Call]] = {}
            for call in attempt.calls:
                made.setdefault(call.turn, []).append(call)
            found |= made
        return found

    def frame(self) -> Mapping[str, object] | None:
        """A consortium's decision frame: the one that was given, or else the one that was written."""
        if self.attempts and (given := self.attempts[-1].plan.settings.get("frame")):
            return dict(given)
        for call in reversed(self.calls().get("frame", ())):
            for data in json_objects(call.json_text):
                if not frames.faults(data):
                    return data
        return None


def replan(run: Run, work: Work, plan: Plan) -> Plan:
    """The plan as a replay. It stays an ordinary one if the original is gone, or the question has been changed."""
    folder, options, earlier = run.clone.folder, run.options, work.earlier_plan
    original = _original_of(folder, work)
    if original is None:
        return plan
    if not (options.synthesis_only or (earlier and earlier.synthesis_only)):
        return _asked_again(plan, original)
    if options.judge:
        judge = config.seated(run.clone.config.orchestrator, options.judge, "--judge")
    elif earlier and not options.local:
        judge = earlier.orchestrator
    else:
        judge = plan.orchestrator
    return recall.briefed_as(folder, _judged_anew(plan, original, judge), original.attempts[-1].plan)


def kept(folder: Folder, wanted: str) -> dict[str, list[Call]]:
    """By turn, the calls that a second judge's receipts copy. What may quote a retracted conversation is cut."""
    original = Original.read(folder, wanted)
    recalled: list[Recalled] = []
    for attempt in original.attempts:
        recalled += attempt.plan.recalled
    recalled_a_retracted = len(recall.unretracted(folder, recalled)) < len(recalled)

    def copy(call: Call) -> Call:
        messages = call.request.get("messages", ())
        if messages and recalled_a_retracted:
            # The whole prompt goes, since a record's own template may have put the words anywhere.
            asked = {"role": "user", "content": f"{original.work('').question}\n\n{_LEFT_OUT}"}
            request = {**call.request, "system": "", "messages": [asked]}
            return replace(call, request=request, reasoning="", native=())
        if any(message.get("results") for message in messages):
            # A tool may have read any conversation, and its result does not say which.
            return replace(call, request={**call.request, "messages": messages[:1]}, reasoning="", native=())
        return call

    return {turn: [copy(call) for call in tries] for turn, tries in original.calls().items()}


def _original_of(folder: Folder, work: Work) -> Original | None:
    with suppress(KessError):
        original = Original.read(folder, work.replays)
        if original.id == work.replays and key_of(original.work("").question) == key_of(work.question):
            return original
    return None


def _asked_again(plan: Plan, original: Original) -> Plan:
    """Today's roster under the stored framings."""
    settings = dict(plan.settings)
    if protocols.traits_of(plan.protocol).takes_frame and (frame := original.frame()):
        settings["frame"] = frame
    return replace(plan, replays=original.id, framings=original.framings(plan.agents), settings=settings)


def _judged_anew(plan: Plan, original: Original, judge: Seat) -> Plan:
    """The old plan, seed and all, so that the protocol asks for just the turns that are stored."""
    if not original.attempts:
        raise KessError(f"{original.id} has no receipts, so its answers cannot be kept. Replay it whole.")
    old = original.attempts[-1].plan
    protocols.require_judgeable(old.protocol, judge, original.id)
    return replace(
        plan,
        protocol=old.protocol,
        orchestrator=judge,
        agents=old.agents,
        seed=old.seed,
        settings=old.settings,
        framings=old.framings,
        replays=original.id,
        synthesis_only=True,
        right_of_reply=False,
    )
