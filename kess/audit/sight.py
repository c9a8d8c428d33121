"""No request holds a turn that it did not declare, and no independent turn saw a peer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from operator import itemgetter

from kess.audit import replies
from kess.audit.fault import Fault, in_call
from kess.audit.outlines import outline_of
from kess.audit.reader import quoted
from kess.record.receipts import Attempt, Call

# A shorter sentence is anybody's. Of a longer one, this much is compared.
SHORTEST, LONGEST = 24, 80
# A consortium's frame reaches every later prompt as values, and not through `sees`.
_COMMON = "frame"
_INDEPENDENT = re.compile(r"(?P<seat>.+)-1(?:-scores)?|.+-framing")
_MARKER = "0123456789.)-*+•# "
_END = itemgetter(slice(1 - SHORTEST, None))


def faults(attempts: Sequence[Attempt]) -> Iterator[Fault]:
    # A study's trials have plans of their own, which its receipts do not hold.
    made = [(attempt, call) for attempt in attempts for call in attempt.calls if not call.trial]
    turns = {call.turn for _, call in made}
    for attempt, call in made:
        alone = outline_of(attempt.plan.protocol).built_in and _INDEPENDENT.fullmatch(call.turn)
        own = (f"{alone['seat']}-framing", f"{alone['seat']}-1") if alone and alone["seat"] else ()
        for seen in call.sees:
            if seen not in turns:
                yield in_call(attempt, call, "receipts", f"{call.turn} saw {seen}, which has no receipt.")
            elif alone and seen not in (*own, _COMMON):
                yield in_call(
                    attempt, call, "independence", f"{call.turn} is to be independent, and saw {seen}."
                )
    yield from _Search(made).faults()


class _Search:
    """Requests are blinded and cut, so it looks for single sentences, and for the opening of each point."""

    def __init__(self, made: Sequence[tuple[Attempt, Call]]) -> None:
        self._made = made
        self._asked = [_asked(call) for _, call in made]
        self._said: dict[str, list[str]] = defaultdict(list)
        # By the place of a call: its words, their traces, and the openings of its points.
        self._sources: dict[int, tuple[str, set[str], list[str]]] = {}
        for place, (_, call) in enumerate(made):
            text = replies.words(call)
            if not call.points and (data := replies.objects(call)):
                self._said[call.turn].append(text)
                text = "\n".join(replies.strings(data))
            self._said[call.turn].append(text)
            if call.turn != _COMMON:
                openings = (point.text[:LONGEST].lstrip(_MARKER).partition("\n")[0] for point in call.points)
                self._sources[place] = (
                    text,
                    _traces(text),
                    [each for each in openings if len(each) >= SHORTEST],
                )

    def faults(self) -> Iterator[Fault]:
        reported = set()
        for place, (attempt, call) in enumerate(self._made):
            for phrase, source in self._suspects(place):
                pair = call.turn, self._made[source][1].turn
                if pair not in reported and not self._is_honest(phrase, place, source):
                    reported.add(pair)
                    message = f"The request of {pair[0]} holds {pair[1]}, which it did not declare: {quoted(phrase)}."
                    yield in_call(attempt, call, "independence", message)

    def _suspects(self, place: int) -> Iterator[tuple[str, int]]:
        call, asked = self._made[place][1], self._asked[place]
        declared, traces = {call.turn, *call.sees}, _traces(asked)
        for source, (text, its_traces, openings) in self._sources.items():
            if self._made[source][1].turn in declared:
                continue
            for opening in filter(asked.__contains__, openings):
                yield opening, source
            if not traces.isdisjoint(its_traces):
                endings = {each[-SHORTEST:] for each in _sentences(asked)}
                alike = (each for each in _sentences(text) if each[-SHORTEST:] in endings)
                phrases = (each[-LONGEST:].lstrip(_MARKER) for each in alike)
                yield from ((each, source) for each in phrases if len(each) >= SHORTEST and each in asked)

    def _is_honest(self, phrase: str, place: int, source: int) -> bool:
        """Whether the words can have come from anywhere but the turn that also said them."""
        (attempt, call), other = self._made[place], self._made[source][1]
        turns = {call.turn, *call.sees, _COMMON}
        # A small judge's position is a speaker's own sentence.
        if "synthesis" in call.sees and attempt.plan.orchestrator.brief:
            turns.update(seen for _, each in self._made if each.turn == "synthesis" for seen in each.sees)
        if any(phrase in text for turn in turns for text in self._said.get(turn, ())):
            return True
        # What the other was itself given, it only repeats.
        if any(phrase in text for text in replies.strings([other.request, asdict(attempt.plan)])):
            return True
        # Words in every request of a step that came first are its prompt's, or the charter's.
        alike = (self._asked[n] for n, (_, each) in enumerate(self._made) if each.step == call.step)
        return place < source and call.step != other.step and all(phrase in each for each in alike)


def _asked(call: Call) -> str:
    """A tool's results are no part of it: a file may hold any words."""
    return "\n".join([call.request["system"], *(each["content"] for each in call.request["messages"])])


def _traces(text: str) -> set[str]:
    """Texts that share a sentence share one of these, which are far quicker to find than sentences."""
    return set(map(_END, text.replace("\n", ".").replace("?", ".").replace("。", ".").split("."))) - {""}


def _sentences(text: str) -> list[str]:
    lines = text.replace(". ", ".\n").replace("? ", "?\n").replace("。", "。\n").split("\n")
    return [line for line in lines if len(line) >= SHORTEST]
