"""The way from a decision that is not in force to the one that stands in its place today."""

from collections import defaultdict
from typing import NamedTuple

from kess.site.volumes import digest
from kess.views.standing import Standing
from kess.views.summaries import Summary

# A page names what stands in its place only from so many steps away. Those further back link to a page that
# forwards, so that a question's thousandth answer does not rewrite the pages of the others.
_NAMED_STEPS = 3


class Way(NamedTuple):
    """`forwarder` is the path of the page that leads to `decision`, or empty if the link is direct."""

    decision: Summary
    forwarder: str = ""


def ways(standing: Standing) -> dict[str, Way]:
    """By the path of each decision in whose place another stands."""
    succession = standing.succession
    replaced = defaultdict(list)
    for path, later in succession.later.items():
        replaced[later.path].append(path)
    found = {}
    for last in replaced:
        if last not in succession.later and last not in succession.lapsed:
            found.update(_ways_to(standing.by_path[last], replaced))
    for path, state in (succession.sidelined | succession.lapsed).items():
        if state != "aside" and path not in succession.later:
            for decision in _instead_of(standing, standing.by_path[path])[:1]:
                found[path] = Way(decision)
    return found


def _ways_to(decision: Summary, replaced: dict[str, list[str]]) -> dict[str, Way]:
    steps = [(decision.path, 0)]
    for path, distance in steps:
        steps += [(earlier, distance + 1) for earlier in replaced.get(path, ())]
    # A forwarder is named after the start of a chain, which no later decision moves.
    forwarders: dict[str, str] = {}
    found, direct = {}, Way(decision)
    for path, distance in reversed(steps[1:]):
        if distance <= _NAMED_STEPS:
            found[path] = direct
            continue
        forwarders[path] = forwarders[replaced[path][0]] if path in replaced else f"today/{digest(path)}.html"
        found[path] = Way(decision, forwarders[path])
    return found


def _instead_of(standing: Standing, summary: Summary) -> list[Summary]:
    """For one that no decision put out of force, though a later one may say that it takes its place."""
    found = standing.succession.in_place_of(summary)
    for relation, other in standing.succession.relations.get(summary.path, ()):
        if relation == "superseded_by":
            found += standing.succession.in_place_of(other)
    return [decision for decision in found if standing.state(decision) == "current"]
