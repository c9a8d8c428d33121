"""No request holds a turn that it did not declare, and no independent turn saw a peer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from operator import itemgetter
from typing import NamedTuple

from kess.audit import replies
from kess.audit.fault import Fault, in_call
from kess.audit.outlines import outline_of
from kess.audit.reader import quoted
from kess.record.receipts import Attempt, Call

# A shorter sentence is anybody's. Of a longer one, this much is compared.
SHORTEST, LONGEST = 24, 80
# A consortium's frame reaches every later prompt as values, and not through `sees`.
_COMMON = "frame"
# A seat's first turn, the scores that go with it, and a framing.
_INDEPENDENT = re.compile(r"(?P<seat>.+)-1(?:-scores)?|.+-framing")
# What opens a heading or an item of a list, and may be stripped from a point before it is shown.
_MARKER = "0123456789.)-*+•# "
_ENDING = itemgetter(slice(1 - SHORTEST, None))


def faults(attempts: Sequence[Attempt]) -> Iterator[Fault]:
    # A study's trials have plans of their own, which its receipts do not hold.
    made = [(attempt, call) for attempt in attempts for call in attempt.calls if not call.trial]
    turns = {call.turn for _, call in made}
    for attempt, call in made:
        allowed = _may_see(attempt, call)
        for seen in call.sees:
            if seen not in turns:
                yield in_call(attempt, call, "receipts", f"{call.turn} saw {seen}, which has no receipt.")
            elif allowed is not None and seen not in allowed:
                yield in_call(
                    attempt, call, "independence", f"{call.turn} is to be independent, and saw {seen}."
                )
    yield from _Search(made).faults()


def _may_see(attempt: Attempt, call: Call) -> tuple[str, ...] | None:
    """All that an independent turn may see, or None if the turn need not be independent."""
    if not outline_of(attempt.plan.protocol).built_in:
        return None
    independent = _INDEPENDENT.fullmatch(call.turn)
    if not independent:
        return None
    if seat := independent["seat"]:
        return _COMMON, f"{seat}-framing", f"{seat}-1"
    return (_COMMON,)


class _Source(NamedTuple):
    """A reply, in the forms in which it is looked for."""

    text: str
    traces: set[str]
    openings: list[str]


class _Search:
    """Looks through each request for the words of replies that it did not declare.

    Requests are blinded and cut, so it looks for single sentences, and for the opening of each point. A call is
    known by its place in `made`.
    """

    def __init__(self, made: Sequence[tuple[Attempt, Call]]) -> None:
        self._made = made
        self._calls = [call for _, call in made]
        self._asked = [_asked(call) for call in self._calls]
        self._said: dict[str, list[str]] = defaultdict(list)
        self._sources: dict[int, _Source] = {}
        for place, call in enumerate(self._calls):
            text = replies.words(call)
            if not call.points and (data := replies.objects(call)):
                self._said[call.turn].append(text)
                text = "\n".join(replies.strings(data))
            self._said[call.turn].append(text)
            if call.turn != _COMMON:
                self._sources[place] = _Source(text, _traces(text), _openings(call))

    def faults(self) -> Iterator[Fault]:
        reported = set()
        for place, (attempt, call) in enumerate(self._made):
            for phrase, source in self._suspects(place):
                other = self._calls[source].turn
                if (call.turn, other) not in reported and not self._is_honest(phrase, place, source):
                    reported.add((call.turn, other))
                    message = f"The request of {call.turn} holds {other}, which it did not declare: {quoted(phrase)}."
                    yield in_call(attempt, call, "independence", message)

    def _suspects(self, place: int) -> Iterator[tuple[str, int]]:
        """Each phrase that a request shares with an undeclared reply, and the place of that reply."""
        call, asked = self._calls[place], self._asked[place]
        declared, traces = {call.turn, *call.sees}, _traces(asked)
        for source, reply in self._sources.items():
            if self._calls[source].turn in declared:
                continue
            for opening in reply.openings:
                if opening in asked:
                    yield opening, source
            if not traces.isdisjoint(reply.traces):
                for phrase in _shared_sentences(reply.text, asked):
                    yield phrase, source

    def _is_honest(self, phrase: str, place: int, source: int) -> bool:
        """Whether the words can have come from anywhere but the turn that also said them."""
        attempt, call = self._made[place]
        other = self._calls[source]
        turns = {call.turn, *call.sees, _COMMON}
        # A small judge's position is a speaker's own sentence.
        if "synthesis" in call.sees and attempt.plan.orchestrator.brief:
            for judging in self._calls:
                if judging.turn == "synthesis":
                    turns.update(judging.sees)
        if any(phrase in text for turn in turns for text in self._said.get(turn, ())):
            return True
        # What the other was itself given, it only repeats.
        if any(phrase in text for text in replies.strings([other.request, asdict(attempt.plan)])):
            return True
        # Words in every request of a step that came first are its prompt's, or the charter's.
        if place >= source or call.step == other.step:
            return False
        requests = zip(self._calls, self._asked, strict=True)
        return all(phrase in asked for peer, asked in requests if peer.step == call.step)


def _asked(call: Call) -> str:
    """The text of a request, without the results of tools, since a file may hold any words."""
    return "\n".join([call.request["system"], *(message["content"] for message in call.request["messages"])])


def _openings(call: Call) -> list[str]:
    """The start of each point's first line, where that is long enough to be the speaker's own."""
    openings = (point.text[:LONGEST].lstrip(_MARKER).partition("\n")[0] for point in call.points)
    return [opening for opening in openings if len(opening) >= SHORTEST]


def _traces(text: str) -> set[str]:
    """The characters before each stop. Texts that share a sentence share one, and these are far quicker to find."""
    pieces = text.replace("\n", ".").replace("?", ".").replace("。", ".").split(".")
    return set(map(_ENDING, pieces)) - {""}


def _shared_sentences(reply: str, request: str) -> Iterator[str]:
    """The end of each sentence of the reply that also ends a sentence of the request."""
    endings = {sentence[-SHORTEST:] for sentence in _sentences(request)}
    for sentence in _sentences(reply):
        if sentence[-SHORTEST:] in endings:
            phrase = sentence[-LONGEST:].lstrip(_MARKER)
            if len(phrase) >= SHORTEST and phrase in request:
                yield phrase


def _sentences(text: str) -> list[str]:
    lines = text.replace(". ", ".\n").replace("? ", "?\n").replace("。", "。\n").split("\n")
    return [line for line in lines if len(line) >= SHORTEST]
