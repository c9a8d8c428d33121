"""A draft of a change to a document: as the receipts keep it, and its diff."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from kess.record.minutes import Change, Draft
from kess.record.sections import rows
from kess.record.shapes import build
from kess.text import one_line, printable

MAX_DOCUMENT_BYTES = 2_000_000
# How many unchanged lines a diff shows around a change.
_CONTEXT = 3


def stored_in(synthesis: Mapping[str, Any]) -> Draft | None:
    """Raises KeyError or TypeError for what kess did not write."""
    stored = synthesis.get("draft")
    if not stored:
        return None
    changes = []
    for change in stored["changes"]:
        cited = {key: tuple(change[key]) for key in ("decisions", "points")}
        changes.append(build(Change, change, **cited))
    # Its diff could not show these truly.
    if any(re.search("[\r\ud800-\udfff]", change.before + change.after) for change in changes):
        raise TypeError("changes")
    return build(Draft, stored, changes=tuple(changes))


def diff(draft: Draft) -> str:
    """All of it as a unified diff, with control characters as visible signs."""
    old = f"a/{draft.path}" if draft.base else "/dev/null"
    return "\n".join([printable(f"--- {old}\n+++ b/{draft.path}"), *hunks(draft)])


def hunks(draft: Draft) -> list[str]:
    """For each change, its part of the diff."""
    found = []
    # How many lines the changes before this one have added.
    growth = 0
    for change in draft.changes:
        found.append(printable("\n".join(_hunks(change, growth))))
        growth += len(rows(change.after)) - len(rows(change.before))
    return found


def fenced(hunk: str) -> str:
    """As a block of code that a forge colours."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", hunk)))
    return f"{fence}diff\n{hunk}\n{fence}"


def added_lines(change: Change) -> list[str]:
    """The lines with words that its diff adds."""
    return [line[1:] for line in _hunks(change, 0) if line.startswith("+") and line[1:].strip()]


def _hunks(change: Change, growth: int) -> Iterator[str]:
    old, new = rows(change.before), rows(change.after)
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        old_span = _span(change.line + group[0][1], group[-1][2] - group[0][1])
        new_span = _span(change.line + growth + group[0][3], group[-1][4] - group[0][3])
        yield f"@@ -{old_span} +{new_span} @@ {one_line(change.heading, 80)}".rstrip()
        for kind, old_start, old_end, new_start, new_end in group:
            mark = " " if kind == "equal" else "-"
            yield from (mark + line for line in old[old_start:old_end])
            if kind != "equal":
                yield from (f"+{line}" for line in new[new_start:new_end])


def _span(start: int, count: int) -> str:
    """An empty span is named by the line before it."""
    return f"{start if count else start - 1},{count}"
