"""How decisions led to each other: the chains of those that supersede and amend, and what stands at the end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kess.views import references
from kess.views.standing import Standing
from kess.views.summaries import Summary

_CHANGES = ("supersedes", "amends")
_CHANGED = {"superseded_by": "supersedes", "amended_by": "amends"}


@dataclass(frozen=True)
class Change:
    """`later` supersedes or amends `earlier`."""

    later: Summary
    relation: str
    earlier: Summary

    @property
    def is_labelled(self) -> bool:
        """Whether nothing but an annotation says so."""
        return references.is_labelled(self.later, self.earlier)


@dataclass(frozen=True)
class Chain:
    """Decisions that changes join. Each comes after all that it changes."""

    decisions: list[Summary]
    changes: list[Change]


def changes_of(standing: Standing, summary: Summary) -> Iterator[Change]:
    """What it changed, and what changed it."""
    for relation, other in standing.succession.relations.get(summary.path, ()):
        if relation in _CHANGES:
            yield Change(summary, relation, other)
        elif relation in _CHANGED:
            yield Change(other, _CHANGED[relation], summary)


def through(standing: Standing, members: Iterable[Summary]) -> list[Chain]:
    """The chains that these are in, as far as one step beyond them. The one that moved last comes first."""
    changes = {}
    for member in members:
        for change in changes_of(standing, member):
            changes[change.later.path, change.earlier.path] = change
    touching = defaultdict(list)
    for ends, change in changes.items():
        for path in ends:
            touching[path].append(change)
    chains = []
    while touching:
        joined, waiting = {}, [next(iter(touching))]
        while waiting:
            for change in touching.pop(waiting.pop(), ()):
                joined[change.later.path, change.earlier.path] = change
                waiting += [change.later.path, change.earlier.path]
        found = list(joined.values())
        chains.append(Chain(_in_order(found), found))
    return sorted(chains, key=lambda chain: _age(chain.decisions[-1]), reverse=True)


def _in_order(changes: list[Change]) -> list[Summary]:
    """By date, except that a document's date may be missing, or be that of its last edit."""
    decisions, changed = {}, defaultdict(list)
    for change in changes:
        decisions.update({change.later.path: change.later, change.earlier.path: change.earlier})
        changed[change.later.path].append(change.earlier.path)
    ordered = []
    for summary in sorted(decisions.values(), key=_age):
        stack = [decisions.pop(summary.path)] if summary.path in decisions else []
        while stack:
            earlier = next((path for path in changed[stack[-1].path] if path in decisions), None)
            if earlier:
                stack.append(decisions.pop(earlier))
            else:
                ordered.append(stack.pop())
    return ordered


def _age(summary: Summary) -> tuple[str, str, str]:
    return summary.date, summary.run, summary.path
