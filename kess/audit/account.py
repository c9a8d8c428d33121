"""A conversation beside what its receipts say of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kess.audit import replies
from kess.audit.fault import Fault
from kess.audit.outlines import outline_of
from kess.markdown import Section
from kess.record.conversation import Conversation
from kess.record.minutes import Claim, Synthesis
from kess.record.receipts import RUN, Attempt, Call
from kess.text import listing, one_line

RECORDED = ("recorded", "partial")
# The step of a comment in a discussion, which no model wrote.
PERSON = "person"

_LINK = re.compile(rf"\.({RUN})\.jsonl\)")


class Account:
    """`calls` has the call behind each turn's section, and `points` the text of each of their points."""

    def __init__(self, front: Conversation, sections: Sequence[Section], attempts: Sequence[Attempt]) -> None:
        self.front, self.sections = front, sections
        self.closing = _closing(sections)
        self.linked = linked(sections)
        self.runs = {attempt.run: attempt for attempt in attempts}
        # Another clone may have failed at the same plan meanwhile, unknown to the one that wrote the page.
        self.attempts = [self.runs[run] for run in self.linked if run in self.runs] or list(attempts)
        self.last = self.attempts[-1]
        self.plan, self.result = self.last.plan, self.last.result
        self.outline = outline_of(self.plan.protocol)
        self.synthesis = _synthesis(self.result) if self.result and self.result.synthesis else None
        self.names = {each.seat: one_line(each.name) for each in front.participants}
        self.turns = [section for section in sections if section.turn]
        self._exchanges = _exchanges(self.attempts)
        self.calls = {each.turn: self._behind(each) for each in self.turns if self.exchanges(each.turn)}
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
        turns = {point.rpartition("-")[0] for point in claim.points}
        return [turn for turn in self.spoke if turn in turns]

    def named(self, turns: Iterable[str]) -> str:
        return listing(self.names.get(seat, seat) for seat in dict.fromkeys(map(seat_of, turns)))

    def models(self, turns: Iterable[str]) -> set[str]:
        calls = (self.calls[turn] for turn in turns)
        return {
            one_line(call.served or call.requested.partition("/")[2]) for call in calls if call.step != PERSON
        }

    def fault(self, place: str, check: str, message: str) -> Fault:
        return Fault(self.front.path, place, check, message)

    def _behind(self, section: Section) -> Call:
        calls = [exchange[-1] for exchange in self.exchanges(section.turn)]
        if len(calls) == 1:
            return calls[0]
        shown = [block.text for block in section.blocks if block.kind == "point"]
        seats = [each for each in self.front.participants if each.seat == seat_of(section.turn)]
        alike = [call for call in calls if [point.text for point in call.points] == shown] or calls
        return next((call for call in alike if seats and call.requested == seats[0].requested), alike[0])


def linked(sections: Sequence[Section]) -> list[str]:
    """The runs whose receipts the page's last line links to."""
    return _LINK.findall(_closing(sections))


def _closing(sections: Sequence[Section]) -> str:
    return "".join(block.text for section in sections[-1:] for block in section.blocks[-1:])


def seat_of(turn: str) -> str:
    return turn.rpartition("-")[0]


def _exchanges(attempts: Sequence[Attempt]) -> dict[str, list[list[Call]]]:
    """An attempt's last try at a turn stands. The last attempt may reuse that of any earlier one."""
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
            earlier = () if attempt is attempts[-1] else found.get(turn, ())
            found[turn] = [calls, *(each for each in earlier if each[0].reply is not None)]
    return found


def _synthesis(result: Any) -> Synthesis:
    def claim(stored: Mapping[str, Any]) -> Claim:
        return Claim(stored["text"], tuple(stored["points"]), stored.get("kind", ""))

    stored = result.synthesis
    return Synthesis(
        position=claim(stored["position"]),
        reasons=stored["reasons"],
        agreements=tuple(map(claim, stored["agreements"])),
        tensions=tuple(map(claim, stored["tensions"])),
        dissent=tuple(map(claim, stored["dissent"])),
        needs_human=stored["needs_human"],
        dropped=stored["dropped"],
        labels=stored["labels"],
        sequel=result.sequel,
        claims={name: tuple(map(claim, each)) for name, each in stored.get("claims", {}).items()},
        words=stored.get("words", {}),
    )
