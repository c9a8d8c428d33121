"""The index from which the orchestrator chooses: one line for each decision, as far as the bound goes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from kess.orchestrator.briefing.bounds import INDEX_CHARS
from kess.orchestrator.briefing.entries import day
from kess.orchestrator.briefing.wording import Wording
from kess.text import listing
from kess.views.fates import LABELLED
from kess.views.standing import Standing
from kess.views.summaries import Summary

QUESTION_CHARS = 160
# Room that is to spare goes to the positions. Fewer characters than the least would say nothing.
LEAST_GIST, MOST_GIST = 40, 240
_ARROW = " => "


@dataclass(frozen=True)
class Index:
    """`paths` has each decision's path by its label in `text`."""

    text: str
    paths: Mapping[str, str]


def of(standing: Standing, decisions: Sequence[Summary], found: Sequence[Summary], wording: Wording) -> Index:
    """`decisions` is all of them, oldest first. If not all fit, the best `found` and the newest take turns."""
    lines: dict[str, str] = {}
    room = INDEX_CHARS
    label_chars = len(f"D{len(decisions)} \n")
    for summary in in_turns(found, reversed(decisions)):
        if summary.path not in lines:
            line = _line(standing, summary, wording)
            if label_chars + len(line) > room:
                break
            lines[summary.path] = line
            room -= label_chars + len(line)

    gist_chars = min(MOST_GIST, room // len(lines) - len(_ARROW))
    listed = [summary for summary in decisions if summary.path in lines]
    rows, paths = [], {}
    for number, summary in enumerate(listed, 1):
        row = f"D{number} {lines[summary.path]}"
        if gist_chars >= LEAST_GIST:
            front = summary.front()
            row += _ARROW + wording.line(front.position or "", gist_chars, front)
        rows.append(row)
        paths[f"D{number}"] = summary.path
    return Index("\n".join(rows), paths)


def in_turns(first: Iterable[Summary], second: Iterable[Summary]) -> Iterable[Summary]:
    return filter(None, chain.from_iterable(zip_longest(first, second)))


def _line(standing: Standing, summary: Summary, wording: Wording) -> str:
    front, state = summary.front(), standing.state(summary)
    line = f"{day(front.date)} "
    if state != "current":
        line += f"[{state}, {LABELLED}] " if standing.is_labelled(summary) else f"[{state}] "
    elif summary.ruled:
        line += "[a person's ruling] "
    elif standing.is_ruled(summary):
        line += "[accepted by a person] "
    line += wording.line(front.title, QUESTION_CHARS, front)
    if front.attachments:
        names = listing(file.name for file in front.attachments)
        line += f" ({wording.line(names, QUESTION_CHARS // 2, front)})"
    return line
