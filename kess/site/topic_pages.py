"""The page of each topic, and what the home page and the search say of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

from kess.record.agenda import Thread
from kess.record.conversation import file_of
from kess.record.topics import key_of
from kess.record.waiting import Waiting
from kess.site import rails, search
from kess.site.links import topic_at
from kess.site.volumes import digest
from kess.text import counted, listing
from kess.views import chains, predictions, topics
from kess.views.standing import Standing
from kess.views.summaries import Summary
from kess.views.topics import Topic

# A topic's oldest decisions go to parts of this size, while as many are left for its own page.
PART = 100
# The most that a page lists of a topic's disagreements, and of each kind of thing that waits.
MOST_OPEN = 20
# How many topics the home page describes, and by how many of their decisions. It only names the others.
DESCRIBED, EXAMPLES = 60, 3
# With more topics than this, each is narrower, and gets one example fewer.
MANY = 40


@dataclass(frozen=True)
class Part:
    """The decisions on one page of a topic, oldest first."""

    path: str
    members: Sequence[Summary]


@dataclass(frozen=True)
class Card:
    """A topic in a list. `examples` are some of its decisions, to show what it is about."""

    name: str
    path: str
    in_force: int
    disputes: int
    waiting: int
    examples: Sequence[Summary]


class TopicPages:
    """A decision's page gives the name under which it was filed, so that renaming a topic rewrites none of them."""

    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._topics = topics.every(standing)
        self.filed = {path: name for topic in self._topics for path, name in topic.filed.items()}
        self._names = topics.by_decision(self._topics)

    def pages(self, keys: Mapping[str, str]) -> Iterator[tuple[str, str, partial[dict[str, Any]]]]:
        """Each page's path, its key and what gives its values. `keys` has those of the conversations."""
        for topic in self._topics:
            front, *older = _parts(topic)
            part_keys = [self._key(topic, part, keys) for part in (front, *older)]
            waiting = repr((self._waiting[topic.name], self._questions[topic.name], _former_names(topic)))
            yield front.path, digest(waiting, *part_keys), partial(self._front, topic, front, older)
            for part, key in zip(older, part_keys[1:], strict=True):
                yield part.path, key, partial(self._values, topic, part)

    def forwarders(self) -> Iterator[tuple[str, str, str]]:
        """For each former name: its path, and the path and the name of the topic today."""
        for topic in self._topics:
            for name in _former_names(topic):
                yield topic_at(name), topic_at(topic.name), topic.name

    @cached_property
    def cards(self) -> list[Card]:
        """In the order of their names."""
        standing, cards = self._standing, []
        for number, topic in enumerate(self._topics):
            current = topics.in_force(standing, topic)
            examples = self._examples(current or topic.members[::-1]) if number < DESCRIBED else []
            counts = len(current), sum(map(standing.disputes, topic.members)), len(self._waiting[topic.name])
            cards.append(Card(topic.name, topic_at(topic.name), *counts, examples))
        return sorted(cards, key=lambda card: key_of(card.name))

    def count_unfiled(self) -> int:
        """An older document counts though no decision was found in it, since an annotation may give it one."""
        count = 0
        for summary in self._standing.summaries:
            if not (summary.topic or summary.aside or summary.path in self.filed):
                count += summary.decided or summary.status == "unverifiable"
        return count

    def entries(self) -> Iterator[search.Entry]:
        for topic in sorted(self._topics, key=lambda topic: topic.name):
            about = f"A topic of {counted(len(topic.members), 'decision')}."
            if former := _former_names(topic):
                about += f" Also filed as {listing(former)}."
            yield search.Entry(topic_at(topic.name), topic.name, "", about, "topic")

    def _examples(self, decisions: Sequence[Summary]) -> list[Summary]:
        """From the newest, first those that have a history: a subject that was decided twice matters."""
        relations = self._standing.succession.relations

        def is_alone(summary: Summary) -> bool:
            return not any(relation == "supersedes" for relation, _ in relations.get(summary.path, ()))

        return sorted(decisions[:PART], key=is_alone)[: EXAMPLES - (len(self._topics) > MANY)]

    def _key(self, topic: Topic, part: Part, keys: Mapping[str, str]) -> str:
        standing, relations = self._standing, self._standing.succession.relations
        texts = [topic.name]
        for member in part.members:
            texts.append(member.path + keys[member.path] + standing.sets_apart(member))
            for _, other in relations.get(member.path, ()):
                texts.append(other.path + self._elsewhere(topic, other))
        return digest(*texts)

    def _elsewhere(self, topic: Topic, summary: Summary) -> str:
        """The name under which a decision of another topic was filed."""
        return "" if summary.path in topic.filed else self.filed.get(summary.path, "")

    def _values(self, topic: Topic, part: Part, notes: list[str]) -> dict[str, Any]:
        standing = self._standing
        drawn = chains.through(standing, part.members)
        in_chains = {row.decision.path for chain in drawn for row in rails.rows(chain)}
        current, others = [], []
        for member in reversed(part.members):
            if standing.state(member) == "current":
                current.append(member)
            elif member.path not in in_chains:
                others.append(member)
        return {
            "standing": standing,
            "topic": topic,
            "part": part,
            "is_front": False,
            "current": current,
            "others": others,
            "chains": [(chain, rails.rows(chain)) for chain in drawn],
            "changes_of": partial(chains.changes_of, standing),
            "elsewhere": partial(self._elsewhere, topic),
            "sentence_of": topics.sentence_of,
            "anchor_of": lambda summary: f"d-{digest(summary.path)[:8]}",
        }

    def _front(self, topic: Topic, part: Part, older: Sequence[Part], notes: list[str]) -> dict[str, Any]:
        standing = self._standing
        in_force = {summary.path for summary in topics.in_force(standing, topic)}
        return self._values(topic, part, notes) | {
            "is_front": True,
            "most": MOST_OPEN,
            "former": _former_names(topic),
            "in_force": len(in_force),
            "older": [(old, sum(member.path in in_force for member in old.members)) for old in older],
            "disputes": sum(map(standing.disputes, topic.members)),
            "disagreements": list(islice(standing.disagreements(reversed(topic.members)), MOST_OPEN)),
            "waiting": self._waiting[topic.name],
            "questions": self._questions[topic.name],
            "predictions": predictions.unsettled(standing, predictions.every(standing, topic.members)),
        }

    @cached_property
    def _waiting(self) -> dict[str, list[Waiting]]:
        """By the name of a topic, the threads and proposals that came of its decisions and wait on a person."""
        threads = {thread.id: thread for thread in self._standing.threads}
        found = defaultdict(list)
        for item in self._standing.waiting:
            if item.kind == "thread":
                found[self._topic_of(threads[item.id])].append(item)
            else:
                found[self._names.get(file_of(item.id), "")].append(item)
        return found

    @cached_property
    def _questions(self) -> dict[str, list[Thread]]:
        found = defaultdict(list)
        for thread in self._standing.open_questions:
            found[self._topic_of(thread)].append(thread)
        return found

    def _topic_of(self, thread: Thread) -> str:
        """That of its own conversation, or else of the one from which it came."""
        for conversation in (thread.conversation, thread.source.partition("#")[0], thread.after):
            if conversation and file_of(conversation) in self._names:
                return self._names[file_of(conversation)]
        return ""


def _parts(topic: Topic) -> list[Part]:
    """The newest first. They are cut from the oldest end, so that a new decision changes only the first."""
    home, full = topic_at(topic.name), max(len(topic.members) // PART - 1, 0)
    parts = [Part(home, topic.members[full * PART :])]
    for number in range(full, 0, -1):
        path = f"{home.removesuffix('.html')}-{number}.html"
        parts.append(Part(path, topic.members[(number - 1) * PART : number * PART]))
    return parts


def _former_names(topic: Topic) -> list[str]:
    by_address = {topic_at(name): name for name in dict.fromkeys(topic.filed.values())}
    by_address.pop(topic_at(topic.name), None)
    return sorted(by_address.values())
