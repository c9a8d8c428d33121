"""Which documents wait for an annotation, how they fall into batches, and what each batch's prompt shows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from kess.config import FILE, Seat
from kess.deliberation.table import Shape, max_tokens
from kess.errors import KessError
from kess.evidence.masking import masked
from kess.orchestrator.fitting import BYTES_PER_TOKEN
from kess.record import annotations, corrections
from kess.record.conversation import LINKS
from kess.text import one_line
from kess.views import references, topics
from kess.views.search import index
from kess.views.standing import Standing
from kess.views.summaries import Summary

# What a reply needs for one document, with room to think.
TOKENS_EACH = 320
# Of kess's own instructions and the schema.
INSTRUCTION_BYTES = 5000
# For each document, so many of search's results are shown with their decision, and so many come first by title.
_DETAILED, _FOUND = 3, 12
# A topic that fits on one page has about so many decisions.
_IN_A_TOPIC = 15
_LABEL_BYTES = len("D10000 | \n")


@dataclass(frozen=True)
class Bounds:
    """How many documents a batch has at most, and in bytes: the text of one, of all, and the two lists."""

    count: int = 50
    document: int = 6000
    documents: int = 34_000
    earlier: int = 42_000
    topics: int = 5000

    @property
    def prompt(self) -> int:
        return INSTRUCTION_BYTES + self.documents + self.earlier + self.topics


SMALL = Bounds(count=1, document=2000, documents=3000, earlier=0, topics=500)


def bounds_for(seat: Seat, window: int) -> Bounds:
    """Raises KessError if the seat's window or its limit on a reply is too small for any batch."""
    full, room = Bounds(), (window - max_tokens(seat)) * BYTES_PER_TOKEN
    count = min(full.count, max_tokens(seat) // TOKENS_EACH)
    if room < SMALL.prompt or not count:
        raise KessError(
            f"{seat.model} cannot annotate with a window of {window:,} tokens and replies of {max_tokens(seat):,}, "
            f"so no call was made. Seat a larger orchestrator in {FILE}, or change its window or max_tokens."
        )
    share = min(1, (room - INSTRUCTION_BYTES) / (full.prompt - INSTRUCTION_BYTES))
    if seat.brief or share * full.documents < 2 * full.document:
        return SMALL
    return Bounds(
        count, full.document, *(int(share * size) for size in (full.documents, full.earlier, full.topics))
    )


@dataclass(frozen=True)
class Asked:
    """A document of a batch. `line` is what the prompt has of it, after its label."""

    path: str
    digest: str
    line: str


@dataclass(frozen=True)
class Batch:
    """`settings` are for its plan, `values` for its prompt, and `shape` for its reply."""

    settings: Mapping[str, Any]
    values: Mapping[str, Any]
    shape: Shape


def waiting(standing: Standing) -> list[Summary]:
    """Oldest first: each older document, and each decision of kess's with no topic, that has no annotation today."""
    found = []
    for summary in references.in_order(standing.summaries):
        is_unfiled = summary.decided and not (summary.topic or summary.aside)
        if summary.status == "unverifiable" or is_unfiled:
            annotation = summary.front().annotation
            if annotation is None or annotation.outdated:
                found.append(summary)
    return found


def divided(standing: Standing, documents: Iterable[Summary], bounds: Bounds) -> list[list[Asked]]:
    batches: list[list[Asked]] = []
    room = 0
    for summary in documents:
        asked = _asked(standing, summary, bounds)
        if size(asked.line) > room or len(batches[-1]) == bounds.count:
            batches.append([])
            room = bounds.documents
        batches[-1].append(asked)
        room -= size(asked.line)
    return batches


def size(line: str) -> int:
    return len(line.encode()) + _LABEL_BYTES


def _asked(standing: Standing, summary: Summary, bounds: Bounds) -> Asked:
    text = annotations.text_of(standing.folder, summary.path)
    if summary.status == "unverifiable":
        shown = _ends(masked(text).strip(), bounds.document)
    else:
        shown = f"topic only | {_ends(masked(summary.front().position or ''), 600)}"
    return Asked(summary.path, corrections.digest_of(text), f"{_title(standing, summary)} | {shown}")


def _ends(text: str, most: int) -> str:
    """As a JSON string of at most so many bytes. A decision is usually near the start or the end."""
    kept, shown = most, text
    while len((written := json.dumps(shown, ensure_ascii=False)).encode()) > most:
        kept = kept * 9 // 10
        if kept < len(text):
            shown = f"{text[: kept * 2 // 3]} [cut] {text[-(kept // 3) :]}"
    return written


def _title(standing: Standing, summary: Summary) -> str:
    state = standing.state(summary)
    title = one_line(masked(summary.front().title), 160)
    # What a model supposed must not come back to it as a fact.
    mark = "" if state in ("current", "undecided") or standing.is_labelled(summary) else f" [{state}]"
    return f"{one_line(summary.date[:10]) or 'undated'} | {title}{mark}"


def composed(standing: Standing, asked: Sequence[Asked], bounds: Bounds) -> Batch:
    places = {summary.path: place for place, summary in enumerate(references.in_order(standing.summaries))}
    lines = {document.path: document.line for document in asked}
    rankings = _rankings(standing, list(lines), places)
    every_topic = topics.every(standing)
    last = max(places[path] for path in lines)
    linkable = [
        path
        for path, place in places.items()
        if place < last and path not in lines and _is_decision(standing.by_path[path])
    ]
    earlier = _earlier(standing, linkable, rankings, every_topic, bounds.earlier)
    shown = sorted([*earlier, *lines], key=places.__getitem__)
    labels = annotations.labels_of(shown)
    sizes = {topic.name: len(topic.members) for topic in every_topic}
    named = [
        f"{name} | {sizes[name]}" for name in topics.to_choose_from(standing, _best(rankings, _DETAILED))
    ]
    while len("\n".join(named).encode()) > bounds.topics:
        named.remove(min(named, key=lambda line: int(line.rpartition(" ")[2])))
    values = {
        "documents": "\n".join(f"{labels[path]} | {lines[path]}" for path in shown if path in lines),
        "earlier": "\n".join(f"{labels[path]} | {earlier[path]}" for path in shown if path in earlier),
        "earlier_left_out": len(linkable) - len(earlier),
        "topics": "\n".join(named),
        "topics_left_out": len(every_topic) - len(named),
        "total": len(places),
        "aim": min(topics.MOST_NAMED, max(3, len(places) // _IN_A_TOPIC)),
        "links": bounds.earlier > 0,
    }
    settings = {"shown": shown, "asked": {document.path: document.digest for document in asked}}
    return Batch(settings, values, _shape([labels[path] for path in lines], bounds.earlier > 0))


def _is_decision(summary: Summary) -> bool:
    return summary.decided and not summary.aside


def _rankings(standing: Standing, paths: Sequence[str], places: Mapping[str, int]) -> list[list[str]]:
    """For each of these documents, the earlier decisions outside the batch that share most words with it."""

    def look_up(opened: index.Index) -> list[list[str]]:
        rankings = []
        for path in paths:
            front = standing.by_path[path].front()
            near = opened.decisions_near(f"{front.title}\n{front.position or ''}")
            before = [other for other in near if other in places and places[other] < places[path]]
            rankings.append([other for other in before if other not in paths][:_FOUND])
        return rankings

    return index.consult(standing.folder, look_up)


def _best(rankings: Sequence[Sequence[str]], depth: int) -> list[str]:
    """Every document's best first, then every one's second, and so on."""
    ranks = zip_longest(*(ranking[:depth] for ranking in rankings))
    return list(dict.fromkeys(filter(None, chain.from_iterable(ranks))))


def _earlier(
    standing: Standing,
    linkable: Sequence[str],
    rankings: Sequence[Sequence[str]],
    every_topic: Sequence[topics.Topic],
    room: int,
) -> dict[str, str]:
    """By path, a line for each that fits: what search found, the rest of its topics, and then the latest."""
    filed = {member.path: topic.name for topic in every_topic for member in topic.members}
    closest = set(_best(rankings, _DETAILED))
    likely = {filed[path] for path in _best(rankings, 1) if path in filed}
    of_likely_topics = [path for path in reversed(linkable) if filed.get(path) in likely]
    allowed, room_for_detail = set(linkable), room * 2 // 5
    lines: dict[str, str] = {}
    for path in dict.fromkeys([*_best(rankings, _FOUND), *of_likely_topics, *reversed(linkable)]):
        if path not in allowed:
            continue
        summary = standing.by_path[path]
        line = _title(standing, summary)
        if path in closest and room_for_detail > 0:
            line = " | ".join([line, filed.get(path, "no topic"), _gist(summary)])
            room_for_detail -= size(line)
        room -= size(line)
        if room < 0:
            break
        lines[path] = line
    return lines


def _gist(summary: Summary) -> str:
    front = summary.front()
    sentence = front.annotation.decision if front.annotation and not front.ruling else ""
    return one_line(masked(sentence or front.position or ""), 200)


def _shape(labels: Sequence[str], with_links: bool) -> Shape:
    """Only the list is required of a reply, so that one bad item does not lose the others."""
    text = {"type": "string"}
    fields: dict[str, Any] = {"id": {"enum": list(labels)}, "passage": text, "decision": text, "topic": text}
    if with_links:
        fields |= {relation: {"type": "array", "items": text} for relation in LINKS}
    item = {"type": "object", "properties": fields, "required": list(fields)}

    def listing_of(items: Mapping[str, Any]) -> dict[str, Any]:
        documents = {"type": "array", "minItems": 1, **items}
        return {"type": "object", "properties": {"documents": documents}, "required": ["documents"]}

    return Shape(listing_of({}), listing_of({"items": item, "maxItems": len(labels)}))
