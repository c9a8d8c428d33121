"""Which decisions are in force: who supersedes whom, and whose ruling stands in the way."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from kess.record.conversation import LINKS
from kess.record.questions import same_words
from kess.text import stem
from kess.views.summaries import Summary

# `advisory` would displace a person's ruling, and `foreign` a position of this record's own. Only a decision
# record's own status makes it `proposed` or `deprecated`.
State = Literal[
    "current", "superseded", "rejected", "aside", "advisory", "foreign", "undecided", "proposed", "deprecated"
]
# A link's kind, and the path to which it leads.
Tie = tuple[str, str]
# What each relation is called from its other end.
_INVERSE = {
    "supersedes": "superseded_by",
    "amends": "amended_by",
    "relies_on": "relied_on_by",
    "would_supersede": "would_be_superseded_by",
    "would_amend": "would_be_amended_by",
    "yields_to": "prevails_over",
    "agrees_with": "agrees_with",
}
# A decision that never came into force has changed nothing.
_UNREALISED = {"supersedes": "would_supersede", "amends": "would_amend"}
# The state that a decision record's own status gives it, unless a person has ruled on it.
_NEVER_IN_FORCE: dict[str, State] = {"proposed": "proposed", "rejected": "rejected"}
_LAPSED: dict[str, State] = {"deprecated": "deprecated", "superseded": "superseded"}


class Succession:
    """The decisions, taken oldest first. A link counts only if it leads to an earlier one, so none can loop.

    `accepted` has the time at which a person accepted each conversation's proposal, by the conversation's path.
    `record` is this record's id, if it has one.
    """

    def __init__(
        self, summaries: Iterable[Summary], accepted: Mapping[str, str], rejected: Container[str], record: str
    ) -> None:
        self._accepted, self._rejected, self._record = accepted, rejected, record
        self._met: dict[str, Summary] = {}
        # By question: the conversations that have held its position, oldest first, and the last one to hold it.
        self.lines: dict[str, list[Summary]] = {}
        self._holders: dict[str, Summary] = {}
        # The rest is by a conversation's path. These two are for the decisions that never came into force.
        self.sidelined: dict[str, State] = {}
        self.obstacles: dict[str, list[Summary]] = {}
        # What superseded it, and what came before it on its question.
        self.later: dict[str, Summary] = {}
        self.earlier: dict[str, Summary] = {}
        # Its links, and those that lead to it, each with its kind and the conversation at its other end.
        self.outgoing: dict[str, list[tuple[str, Summary]]] = defaultdict(list)
        self.incoming: dict[str, list[tuple[str, Summary]]] = defaultdict(list)
        # The decision records that were in force, and say that they are no longer.
        self.lapsed: dict[str, State] = {}
        for summary in summaries:
            if summary.decided:
                self._take(summary)
                self._met[summary.path] = summary
        for summary in self._met.values():
            if summary.own_status in _LAPSED and not summary.ruled:
                self.lapsed[summary.path] = _LAPSED[summary.own_status]
        for line in self.lines.values():
            for before, after in pairwise(line):
                self.earlier[after.path] = before

    def state(self, summary: Summary) -> State:
        if summary.aside:
            return "aside"
        if not summary.decided:
            return "undecided"
        if summary.path in self.later:
            return "superseded"
        return self.sidelined.get(summary.path) or self.lapsed.get(summary.path, "current")

    def ruled(self, summary: Summary) -> str:
        """When a person last ruled on it, by accepting it or with a position of their own. Empty if none has."""
        return max(summary.ruled, self._accepted.get(summary.path, ""))

    def is_foreign(self, summary: Summary) -> bool:
        """Whether another record held it, such as a fork's parent, and nobody here has made it their own."""
        return bool(self._record and summary.record) and not self._is_own(summary)

    def successor(self, summary: Summary) -> Summary:
        """The decision that stands in its place, however many came between. Itself, if none is known."""
        while summary.path in self.later:
            summary = self.later[summary.path]
        return summary

    def holder(self, question: str) -> Summary | None:
        """The decision in force on a question. It is on another, if a link has superseded this one's."""
        last = self._holders.get(question)
        held = self.successor(last) if last else None
        return None if held and held.path in self.lapsed else held

    @cached_property
    def relations(self) -> dict[str, list[tuple[str, Summary]]]:
        """By path, every relation from both its ends: what it is called there, and the decision at the other."""
        # One for each pair. What took effect overrides what the judge wrote, and that a mere obstacle.
        pairs = {}
        for path, obstacles in self.obstacles.items():
            for obstacle in obstacles:
                agrees = same_words(self._met[path].front().position, obstacle.front().position)
                pairs[path, obstacle.path] = "agrees_with" if agrees else "yields_to"
        for path, links in self.outgoing.items():
            for kind, target in reversed(links):
                pairs[path, target.path] = _UNREALISED.get(kind, kind) if path in self.sidelined else kind
        for path, later in self.later.items():
            pairs.pop((path, later.path), None)
            pairs[later.path, path] = "supersedes"
        found = defaultdict(list)
        for (source, end), relation in pairs.items():
            found[source].append((relation, self._met[end]))
            found[end].append((_INVERSE[relation], self._met[source]))
        places = {path: place for place, path in enumerate(self._met)}
        for relations in found.values():
            relations.sort(key=lambda related: (related[0], -places[related[1].path]))
        return dict(found)

    def in_place_of(self, summary: Summary) -> list[Summary]:
        """The decisions in force to which a reader of this one must turn: itself, if it is one of them."""
        if self.state(summary) in ("current", "superseded"):
            successor = self.successor(summary)
            return [] if successor.path in self.lapsed else [successor]
        if summary.path in self.obstacles:
            return list(map(self.successor, self.obstacles[summary.path]))
        holder = self.holder(summary.question)
        return [holder] if holder else []

    def rulings_against(self, question: str, ties: Sequence[Tie]) -> list[Summary]:
        """The ruled decisions in force that a new decision on this question, with these links, would change."""
        return [target for target in self._affected(question, ties) if self.ruled(target)]

    def _take(self, summary: Summary) -> None:
        for kind, target in self._linked(summary.ties):
            self.outgoing[summary.path].append((kind, target))
            self.incoming[target.path].append((kind, summary))
        if summary.aside:
            self.sidelined[summary.path] = "aside"
        elif summary.path in self._rejected and not summary.ruled:
            self.sidelined[summary.path] = "rejected"
        elif summary.own_status in _NEVER_IN_FORCE and not summary.ruled:
            self.sidelined[summary.path] = _NEVER_IN_FORCE[summary.own_status]
        elif not summary.ties and summary.question not in self._holders:
            self._seat(summary)
        else:
            self._contend(summary)

    def _contend(self, summary: Summary) -> None:
        affected = self._affected(summary.question, summary.ties)
        if self.is_foreign(summary) and (own := list(filter(self._is_own, affected))):
            self.sidelined[summary.path], self.obstacles[summary.path] = "foreign", own
            return
        rulings = [target for target in affected if self._binds(target, summary)]
        if rulings and not self.ruled(summary):
            self.sidelined[summary.path], self.obstacles[summary.path] = "advisory", rulings
            return
        # Of two rulings, the later is the person's last word, whichever conversation came first.
        prevailing = [target for target in rulings if self.ruled(target) > self.ruled(summary)]
        for target in affected:
            if self._replaces(summary, target) and target not in prevailing:
                self.later[target.path] = summary
        self._seat(summary)
        for target in prevailing:
            if self._replaces(summary, target):
                self.later[summary.path] = target
            if target.question == summary.question:
                self._holders[summary.question] = target

    def _replaces(self, summary: Summary, target: Summary) -> bool:
        """Whether a decision that comes into force supersedes one that it affects."""
        if target.question == summary.question or ("supersedes", target.path) in summary.ties:
            return True
        # One that had taken over its question gives way only where a person has chosen between the two.
        return ("amends", target.path) not in summary.ties and self._binds(target, summary)

    def _seat(self, summary: Summary) -> None:
        self.lines.setdefault(summary.question, []).append(summary)
        self._holders[summary.question] = summary

    def _linked(self, ties: Sequence[Tie]) -> list[tuple[str, Summary]]:
        return [(kind, self._met[path]) for kind, path in ties if kind in LINKS and path in self._met]

    def _affected(self, question: str, ties: Sequence[Tie]) -> list[Summary]:
        """The decisions in force that a new one would supersede or amend."""
        found = {}
        # To go back to a question that another decision has taken over is to reopen that one, unless it says not.
        holder = self.holder(question)
        if holder and (holder.question == question or ("relies_on", holder.path) not in ties):
            found[holder.path] = holder
        for kind, target in self._linked(ties):
            # What would have ended a ruling must not slip into force because another decision has ended it first.
            if kind == "supersedes" and ("overturns", target.path) in ties:
                target = self.successor(target)
            if kind != "relies_on" and self.state(target) == "current":
                found[target.path] = target
        return list(found.values())

    def _binds(self, target: Summary, summary: Summary) -> bool:
        """A parent's ruling binds a fork only where the fork knew of it, so that no sync displaces its position."""
        if not self.ruled(target):
            return False
        if self.is_foreign(target) and self._is_own(summary):
            return ("overturns", target.path) in summary.ties
        return True

    def _is_own(self, summary: Summary) -> bool:
        return bool(self._record) and self._record in (summary.record, summary.ruled_in)


def with_shared_questions(summaries: Sequence[Summary]) -> list[Summary]:
    """The same, with each replay or revisit on the question of its original, whatever else it was given."""
    if not any(summary.replays for summary in summaries):
        return list(summaries)
    questions: dict[str | None, str] = {}
    found = []
    for summary in summaries:
        question = questions.get(summary.replays, summary.question)
        questions[stem(summary.path)] = question
        found.append(summary if question == summary.question else summary._replace(question=question))
    return found
