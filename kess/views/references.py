"""The links that decision records state in their own words, as links of the record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import dirname

from kess.legacy.relations import number_of
from kess.views.summaries import Summary

# A link that is stated from its other end, as the record stores it.
_REVERSED = {"superseded_by": "supersedes", "amended_by": "amends"}


def linked(summaries: list[Summary]) -> list[Summary]:
    """The same, each with the ties that it or another states. One that names no single document is dropped."""
    if not any(summary.references for summary in summaries):
        return summaries
    ties: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for source, relation, _, others in links_in(summaries):
        if len(others) != 1 or others == [source]:
            continue
        if relation in _REVERSED:
            ties[others[0]][_REVERSED[relation], source] = None
        else:
            ties[source][relation, others[0]] = None
    return [
        summary._replace(ties=list(ties[summary.path])) if summary.path in ties else summary
        for summary in summaries
    ]


def with_labelled(summaries: list[Summary], accepted: Iterable[str] = ()) -> list[Summary]:
    """With the links of annotations, which add to what a document states itself and never displace a person's ruling."""
    if not any(summary.labelled for summary in summaries):
        return summaries
    ruled = {summary.path for summary in summaries if summary.ruled}.union(accepted)
    found = []
    for summary in summaries:
        stated = {path for _, path in summary.ties}
        added = [
            (relation, path)
            for relation, path in summary.labelled
            if path not in (summary.path, *stated) and (relation == "relies_on" or path not in ruled)
        ]
        found.append(
            summary._replace(ties=[*summary.ties, *added], labelled=added) if summary.labelled else summary
        )
    return found


def links_in(summaries: Sequence[Summary]) -> Iterator[tuple[str, str, str, list[str]]]:
    """Each link: the path that states it, its relation, the path or number that it names, and all that this may mean."""
    older = {summary.path for summary in summaries if summary.status == "unverifiable" and summary.decided}
    by_number = defaultdict(list)
    for path in sorted(older):
        by_number[number_of(path)].append(path)
    for summary in summaries:
        for relation, path, number in summary.references:
            others = [path] if path in older else _nearest(summary.path, by_number[number] if number else ())
            yield summary.path, relation, path or number, others


def is_labelled(one: Summary, other: Summary) -> bool:
    """Whether the link between two rests on an annotation alone. On one question, the later supersedes anyway."""
    if one.question == other.question:
        return False
    return any(path in (one.path, other.path) for _, path in (*one.labelled, *other.labelled))


def in_order(summaries: Sequence[Summary]) -> Sequence[Summary]:
    """Each after those to which it links. A record's date may be missing, or be that of its last edit."""
    if not any(summary.references for summary in summaries):
        return summaries
    waiting = {summary.path: summary for summary in summaries}
    ordered = []
    for summary in summaries:
        chain = [waiting.pop(summary.path)] if summary.path in waiting else []
        while chain:
            if earlier := _first_waiting(chain[-1], waiting):
                chain.append(waiting.pop(earlier))
            else:
                ordered.append(chain.pop())
    return ordered


def _first_waiting(summary: Summary, waiting: Mapping[str, Summary]) -> str | None:
    if summary.status != "unverifiable":
        return None
    return next((path for _, path in summary.ties if path in waiting), None)


def _nearest(source: str, candidates: Sequence[str]) -> list[str]:
    """Numbers start again in each folder, so the one in the source's own is meant, or else one close to it."""
    home = dirname(source)
    beside = [path for path in candidates if dirname(path) == home]
    # Some teams have a folder for each topic, or for each record.
    around = {home, dirname(home)} - {""}
    close = [path for path in candidates if around & {dirname(path), dirname(dirname(path))}]
    return beside or close
