"""The links that decision records state in their own words, as links of the record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from posixpath import dirname

from kess.legacy.relations import number_of
from kess.views.summaries import Summary

# A link that is stated from its other end, as the record stores it.
_REVERSED = {"superseded_by": "supersedes", "amended_by": "amends"}


def linked(summaries: list[Summary]) -> list[Summary]:
    """The same, each with the ties that it or another states. One that names no single document is dropped."""
    stating = [summary for summary in summaries if summary.references]
    if not stating:
        return summaries
    older = {summary.path for summary in summaries if summary.status == "unverifiable" and summary.decided}
    by_number = defaultdict(list)
    for path in older:
        by_number[number_of(path)].append(path)
    ties: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for summary in stating:
        for relation, path, number in summary.references:
            other = path if path in older else _nearest(summary.path, by_number[number] if number else ())
            if not other or other == summary.path:
                continue
            if relation in _REVERSED:
                ties[other][_REVERSED[relation], summary.path] = None
            else:
                ties[summary.path][relation, other] = None
    return [
        summary._replace(ties=list(ties[summary.path])) if summary.path in ties else summary
        for summary in summaries
    ]


def with_labelled(summaries: list[Summary]) -> list[Summary]:
    """With the links of annotations, which add to what a document states itself and never displace a person's ruling."""
    if not any(summary.labelled for summary in summaries):
        return summaries
    ruled = {summary.path for summary in summaries if summary.ruled}
    found = []
    for summary in summaries:
        stated = {path for _, path in summary.ties}
        added = [
            (relation, path)
            for relation, path in summary.labelled
            if path not in stated and (relation == "relies_on" or path not in ruled)
        ]
        found.append(
            summary._replace(ties=[*summary.ties, *added], labelled=added) if summary.labelled else summary
        )
    return found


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


def _nearest(source: str, candidates: Sequence[str]) -> str | None:
    """Numbers start again in each folder, so the one in the source's own is meant, or else one close to it."""
    home = dirname(source)
    beside = [path for path in candidates if dirname(path) == home]
    # Some teams have a folder for each topic, or for each record.
    around = {home, dirname(home)} - {""}
    close = [path for path in candidates if around & {dirname(path), dirname(dirname(path))}]
    found = beside or close
    return found[0] if len(found) == 1 else None
