"""The record by topic: which decisions are filed together."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kess.errors import KessError
from kess.record import topics
from kess.text import did_you_mean, listing, one_line, stem
from kess.views.standing import Standing
from kess.views.summaries import Summary

# How many topics a prompt names.
MOST_NAMED = 100

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Topic:
    """`members` are its decisions, in force or not, oldest first.

    `filed` has by path the name under which each was filed, which a person may have changed since.
    """

    name: str
    members: tuple[Summary, ...]
    filed: Mapping[str, str]


@dataclass(frozen=True)
class Sentence:
    """What a decision says. It `is_labelled` if these are an annotation's words."""

    text: str
    is_labelled: bool


def every(standing: Standing) -> list[Topic]:
    """The one with the latest decision first. A decision that nobody has filed is in none."""
    try:
        moved = topics.read(standing.folder)
    except KessError as error:
        log.warning("The topics keep their first names. %s", error)
        moved = {}
    # By each spelling that a decision has, the key of its topic. A topic is called as its first decision spells it.
    keys: dict[str, str] = {}
    names: dict[str, str] = {}
    members: dict[str, list[Summary]] = {}
    filed_as: dict[str, dict[str, str]] = defaultdict(dict)
    for summary in standing.summaries:
        filed = moved.get(stem(summary.path), summary.topic) if moved else summary.topic
        if not (filed and summary.decided) or summary.aside:
            continue
        if filed not in keys:
            name = topics.current(filed, moved)
            keys[filed] = topics.key_of(name)
            names.setdefault(keys[filed], name)
        key = keys[filed]
        members[key] = members.pop(key, [])
        members[key].append(summary)
        filed_as[key][summary.path] = filed
    return [Topic(names[key], tuple(members[key]), filed_as[key]) for key in reversed(members)]


def by_decision(known: Iterable[Topic]) -> dict[str, str]:
    """By a decision's path, the name of its topic."""
    return {path: topic.name for topic in known for path in topic.filed}


def in_force(standing: Standing, topic: Topic) -> list[Summary]:
    """Newest first."""
    return [member for member in reversed(topic.members) if standing.state(member) == "current"]


def sentence_of(summary: Summary) -> Sentence:
    """A ruling, or else a judge's position. An older document has only an excerpt, so its annotation goes first."""
    front = summary.front()
    labelled = front.annotation.decision if front.annotation else ""
    if labelled and front.status == "unverifiable" and not front.ruling:
        return Sentence(labelled, is_labelled=True)
    return Sentence(front.position or "", is_labelled=False)


def find(standing: Standing, wanted: str) -> Topic:
    """The topic that has this name or had it, or the only one with it in its name. Raises KessError."""
    known = every(standing)
    key = topics.key_of(topics.current(wanted, topics.read(standing.folder)))
    found = [topic for topic in known if topics.key_of(topic.name) == key]
    found = found or [topic for topic in known if key and key in topics.key_of(topic.name)]
    if len(found) > 1:
        raise KessError(
            f"{one_line(wanted, 80)} fits {listing(topic.name for topic in found[:8])}. Give more of the name."
        )
    if not found:
        names = [topic.name for topic in known]
        others = (
            f" The latest are {listing(names[:8])}." if names else " `kess annotate` files older decisions."
        )
        raise KessError(f"There is no topic {one_line(wanted, 80)}.{did_you_mean(wanted, names) or others}")
    return found[0]


def to_choose_from(standing: Standing, near: Iterable[str] = ()) -> tuple[str, ...]:
    """The names for a prompt, in order: those of the decisions at the paths `near`, and then the latest."""
    paths = set(near)

    def is_far(topic: Topic) -> bool:
        return not any(member.path in paths for member in topic.members)

    return tuple(sorted(topic.name for topic in sorted(every(standing), key=is_far)[:MOST_NAMED]))
