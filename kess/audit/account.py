"""A conversation beside what its receipts say of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kess.audit import replies
from kess.audit.fault import Fault
from kess.audit.outlines import outline_of
from kess.markdown import Section
from kess.record import drafts
from kess.record.conversation import Conversation
from kess.record.minutes import Challenge, Claim, NextSteps, Synthesis, stored_predictions
from kess.record.receipts import RUN, Attempt, Call
from kess.record.shapes import build
from kess.text import listing, one_line, trimmed

RECORDED = ("recorded", "partial")
# The step of a comment in a discussion, which no model wrote.
PERSON = "person"

_LINK = re.compile(rf"\.({RUN})\.jsonl\)")


class Account:
    """What every check of a page needs, worked out once.

    `turns` are the sections that hold a turn. By turn, `calls` has the call behind the section and `outcomes` how
    it ended. `spoke` lists the turns with an answer, and `points` has the text of their points by id.
    """

    def __init__(self, front: Conversation, sections: Sequence[Section], attempts: Sequence[Attempt]) -> None:
        self.front, self.sections = front, sections
        self.closing = _closing(sections)
        self.linked = linked_runs(sections)
        self.runs = {attempt.run: attempt for attempt in attempts}
        # Another clone may have failed at the same plan meanwhile, unknown to the one that wrote the page.
        self.attempts = [self.runs[run] for run in self.linked if run in self.runs] or list(attempts)
        self.last = self.attempts[-1]
        self.plan = self.last.plan
        self.result = self.last.result
        self.outline = outline_of(self.plan.protocol)
        # Every page whose plan has a briefing opens with a memo.
        self.has_memo = bool(self.plan.today) or front.disagreements is not None
        self.synthesis = _synthesis(self.result.synthesis) if self.result and self.result.synthesis else None
        self.names = {who.seat: one_line(who.name) for who in front.participants}
        self.turns = [section for section in sections if section.turn]
        self._exchanges = _exchanges(self.attempts)
        self.calls = {
            section.turn: self._call_behind(section) for section in self.turns if self.exchanges(section.turn)
        }
        self.outcomes = {turn: replies.outcome(call) for turn, call in self.calls.items()}
        self.spoke = [turn for turn, how in self.outcomes.items() if how in ("answered", "truncated")]
        self.points = {point.id: point.text for turn in self.spoke for point in self.calls[turn].points}

    def exchanges(self, turn: str) -> list[list[Call]]:
        """Each way in which the turn may have ended, latest first: a call, and then its repairs."""
        return self._exchanges.get(turn, [])

    @property
    def judging(self) -> list[Call]:
        """The calls that the synthesis may come from, latest first. There are none where nobody judged."""
        if self.synthesis and not self.synthesis.labels:
            return []
        return [call for exchange in self.exchanges("synthesis") for call in reversed(exchange)]

    def cited(self, claim: Claim) -> list[str]:
        """The turns that a claim cites, in the order of the page."""
        turns = {turn_of(point) for point in claim.points}
        return [turn for turn in self.spoke if turn in turns]

    def named(self, turns: Iterable[str]) -> str:
        """The speakers of these turns, as in `Vera and Maren`."""
        return listing(self.names.get(seat, seat) for seat in seats_of(turns))

    def models(self, turns: Iterable[str]) -> set[str]:
        calls = (self.calls[turn] for turn in turns)
        return {
            one_line(call.served or call.requested.partition("/")[2]) for call in calls if call.step != PERSON
        }

    def fault(self, place: str, check: str, message: str) -> Fault:
        return Fault(self.front.path, place, check, message)

    def _call_behind(self, section: Section) -> Call:
        """Of several attempts' calls, prefer one with the section's points, and then one to the speaker's model."""
        calls = [exchange[-1] for exchange in self.exchanges(section.turn)]
        if len(calls) == 1:
            return calls[0]
        shown = [trimmed(block.text) for block in section.blocks if block.kind == "point"]
        alike = [call for call in calls if [trimmed(point.text) for point in call.points] == shown] or calls
        models = [who.requested for who in self.front.participants if who.seat == seat_of(section.turn)]
        for call in alike:
            if models and call.requested == models[0]:
                return call
        return alike[0]


def linked_runs(sections: Sequence[Section]) -> list[str]:
    """The runs whose receipts the page's last line links to."""
    return _LINK.findall(_closing(sections))


def _closing(sections: Sequence[Section]) -> str:
    """The page's last line, which gives the cost and links to the receipts."""
    if not sections or not sections[-1].blocks:
        return ""
    return sections[-1].blocks[-1].text


def seat_of(turn: str) -> str:
    """`vera` for `vera-2`."""
    return turn.rpartition("-")[0]


def seats_of(turns: Iterable[str]) -> list[str]:
    """Each seat once, in the order of its first turn."""
    return list(dict.fromkeys(map(seat_of, turns)))


def turn_of(point: str) -> str:
    """`vera-2` for `vera-2-5`."""
    return point.rpartition("-")[0]


def _exchanges(attempts: Sequence[Attempt]) -> dict[str, list[list[Call]]]:
    """By turn, the exchanges that a page may rest on, latest first. An exchange is a call and its repairs.

    Within an attempt only the last try counts. If the last attempt did not ask for a turn, it may have reused
    the reply from any earlier one.
    """
    found: dict[str, list[list[Call]]] = {}
    for attempt in attempts:
        made: dict[str, list[Call]] = {}
        for call in attempt.calls:
            if call.step == "repair":
                before = made.get(call.turn) or found.get(call.turn, [[]])[0]
                made[call.turn] = [*before, call]
            else:
                made[call.turn] = [call]
        for turn, calls in made.items():
            earlier = [] if attempt is attempts[-1] else found.get(turn, [])
            answered = [exchange for exchange in earlier if exchange[0].reply is not None]
            found[turn] = [calls, *answered]
    return found


def _synthesis(stored: Mapping[str, Any]) -> Synthesis:
    def claim(stored: Mapping[str, Any]) -> Claim:
        return Claim(stored["text"], tuple(stored["points"]), stored.get("kind", ""))

    return Synthesis(
        position=claim(stored["position"]),
        reasons=stored["reasons"],
        agreements=tuple(map(claim, stored["agreements"])),
        tensions=tuple(map(claim, stored["tensions"])),
        dissent=tuple(map(claim, stored["dissent"])),
        needs_human=stored["needs_human"],
        dropped=stored["dropped"],
        labels=stored["labels"],
        sequel=build(NextSteps, stored.get("sequel", {})),
        claims={name: tuple(map(claim, claims)) for name, claims in stored.get("claims", {}).items()},
        words=stored.get("words", {}),
        supersedes=tuple(stored.get("supersedes", ())),
        amends=tuple(stored.get("amends", ())),
        relies_on=tuple(stored.get("relies_on", ())),
        overturns=tuple(stored.get("overturns", ())),
        changes=stored.get("changes", ""),
        would_change=stored.get("would_change", ""),
        challenges=tuple(build(Challenge, challenge) for challenge in stored.get("challenges", ())),
        draft=drafts.stored_in(stored),
        contradicts=tuple(stored.get("contradicts", ())),
        predictions=stored_predictions(stored.get("predictions", ())),
        not_predicted=tuple(stored.get("not_predicted", ())),
        topic=stored.get("topic", ""),
        first=_synthesis(stored["first"]) if stored.get("first") else None,
    )
