"""Finding the current positions, and telling each in a bounded number of lines."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from kess.record import conversation
from kess.record.conversation import Conversation
from kess.record.disagreements import Disagreement
from kess.record.folder import Folder
from kess.text import counted, listing, one_line, stem
from kess.views.search import index
from kess.views.standing import Position, Standing
from kess.views.summaries import Summary

# Of a position's corrections, disagreements and history, and of a disagreement's quotes.
MAX_EACH = 3
QUOTE = "  | "
CLOSEST = "Nothing holds every word. These come closest."
_ALL = "`kess positions --json` has them all."


@dataclass(frozen=True)
class Matches:
    """`found` hold the positions, best or else newest first. `passing` counts those left out as weaker."""

    found: list[Summary]
    partly: bool = False
    passing: int = 0

    @property
    def aside(self) -> str:
        if not self.passing:
            return ""
        others = counted(self.passing, "other position")
        return f"Not shown: {others} with a weaker match. `kess search` finds every mention."


def matching(standing: Standing, query: str) -> Matches:
    """Where some match in their question or their position, those that match only elsewhere are counted."""
    if not query.strip():
        return Matches(standing.current())
    (paths, partly), about = index.consult(
        standing.folder, lambda found: (found.conversations(query), found.about(query))
    )
    every = _holders(standing, paths)
    best = _holders(standing, (path for path in paths if path in about)) or every
    return Matches(best, bool(best) and partly, len(every) - len(best))


def meant(folder: Folder, wanted: str) -> tuple[str, str]:
    """The file that fits an id, or the current one of several on one question with a sentence that says so."""
    if len(fitting := conversation.fitting(conversation.files(folder), wanted)) > 1:
        standing = Standing.of(folder)
        asked = {each.question if (each := standing.by_path.get(path)) else path for path in fitting}
        if len(asked) == 1 and (line := standing.lines.get(asked.pop())) and line[-1].path in fitting:
            said = f"{wanted} fits {len(fitting)} conversations on one question. This is the current one"
            return line[-1].path, one_line(f"{said}, {stem(line[-1].path)}.")
    return conversation.find(folder, wanted), ""


def resolved(standing: Standing, summary: Summary) -> list[Disagreement]:
    """The disagreements on a conversation's question that no longer stand, newest first."""
    line = (
        each for each in standing.lines[summary.question][::-1] if standing.disputes(each) < len(each.sides)
    )
    return [found for each in line for found in standing.recorded(each) if found.resolved]


def none_found(query: str) -> str:
    if not query.strip():
        return "This record holds no position yet."
    return (
        f'No conversation that took a position matches "{one_line(query, 100)}". Try other words, or search.'
    )


def marks(position: Position) -> list[str]:
    """What a reader must know before relying on it."""
    true = {
        "disputed": bool(position.disagreements),
        "corrected": bool(position.corrections),
        "left to a person": position.needs_human,
        "partial": position.status == "partial",
        "unverifiable": position.status == "unverifiable",
    }
    return [mark for mark in true if true[mark]]


def cautions(standing: Standing, front: Conversation) -> list[str]:
    """Whether a conversation is corrected, objected to or superseded, as sentences."""
    found = []
    if corrections := front.corrections:
        found.append(f"Corrected by a person on {corrections[-1].date[:10]}.")
    if summary := standing.by_path.get(front.path):
        objections = (each for each in standing.disagreements([summary]) if each.type == "objection")
        found += [f"{kind_of(each)}: {each.anchor}." for each in objections]
    if front.path in standing.later:
        current = standing.lines[standing.by_path[front.path].question][-1]
        found.append(f"Superseded by {one_line(current.front().id)}.")
    return found


def told(standing: Standing, summary: Summary) -> Iterator[str]:
    """Each line but the first, the question, is indented, so that no text can pass for another position."""
    position = standing.position(summary)
    yield one_line(position.question, 300) or "(no title)"
    yield f"  Position: {one_line(position.position, 1000)}"
    if position.verdict:
        yield f"  Verdict: {one_line(position.verdict, 100)}"
    flags = f" [{', '.join(found)}]" if (found := marks(position)) else ""
    yield f"  From: {one_line(position.conversation)}, {day(position.date)}{flags}"
    for correction in position.corrections[::-1][:MAX_EACH]:
        yield f"  Corrected by a person on {day(correction.date)}:"
        yield QUOTE + one_line(correction.text, 500)
    yield from _more(position.corrections, "earlier correction", _see(position.conversation))
    yield from _standing(position)
    yield from _resolved(resolved(standing, summary), position.path)
    for earlier in position.history[:MAX_EACH]:
        yield f"  Superseded: {one_line(earlier.position, 200)} ({one_line(earlier.conversation)}, {day(earlier.date)})"
    yield from _more(position.history, "earlier position", _ALL)
    if position.revisit:
        yield f"  Revisit: {position.revisit}"


def kind_of(disagreement: Disagreement) -> str:
    parties = one_line(listing(disagreement.speakers), 200)
    if disagreement.type == "dissent":
        return f"Dissent by {parties}"
    if disagreement.type == "objection":
        return f"Objection to the synthesis by {parties}"
    return f"Tension of {disagreement.type} between {parties}" if parties else "Disagreement"


def is_spoken(disagreement: Disagreement) -> bool:
    """Whether its claim is an agent's own words, and not the synthesis's or kess's."""
    return disagreement.type == "objection" and disagreement.claim != "It gave no reason."


def gist(disagreement: Disagreement) -> tuple[str, ...]:
    """The same for a disagreement that a later conversation on the question repeats."""
    return disagreement.type, one_line(disagreement.claim).casefold(), *sorted(disagreement.seats)


def day(date: str) -> str:
    return one_line(date[:10]) or "undated"


def _holders(standing: Standing, paths: Iterable[str]) -> list[Summary]:
    """For each question of these conversations, the one that holds its current position."""
    sources = map(standing.by_path.get, paths)
    questions = dict.fromkeys(each.question for each in sources if each and each.question in standing.lines)
    return [standing.lines[each][-1] for each in questions]


def _standing(position: Position) -> Iterator[str]:
    alike: dict[tuple[str, ...], list[Disagreement]] = {}
    for each in sorted(position.disagreements, key=lambda each: each.type not in ("dissent", "objection")):
        alike.setdefault(gist(each), []).append(each)
    groups = list(alike.values())
    for newest, *repeats in groups[:MAX_EACH]:
        yield from _disagreement(newest, repeats, position.path)
    holders = {group[0].conversation for group in groups[MAX_EACH:]}
    yield from _more(groups, "more disagreement", _see(*holders) if len(holders) == 1 else _ALL)


def _disagreement(disagreement: Disagreement, repeats: Sequence[Disagreement], current: str) -> Iterator[str]:
    where = _where(disagreement, current)
    if repeats:
        where += f"; also {_where(repeats[0], current)}" + f" and {len(repeats) - 1} more" * (
            len(repeats) > 1
        )
    if is_spoken(disagreement):
        yield f"  {kind_of(disagreement)} ({where}):"
        yield QUOTE + one_line(disagreement.claim, 400)
        return
    yield f"  {kind_of(disagreement)}: {one_line(disagreement.claim, 300)} ({where})"
    if disagreement.type == "dissent":
        for quote in disagreement.quotes[:MAX_EACH]:
            yield f"{QUOTE}{one_line(quote.text, 400)} ({_where(disagreement, current, quote.point)})"
        yield from _more(disagreement.quotes, "more quote", _see(disagreement.id))


def _resolved(every: Sequence[Disagreement], current: str) -> Iterator[str]:
    """A person's reason is given once, however many disagreements it resolved."""
    for resolution, group in groupby(every[:MAX_EACH], lambda each: each.resolved):
        if resolution:
            by = f"{one_line(stem(resolution.path)) or 'a person'} on {day(resolution.date)}"
            for each in group:
                yield f"  Resolved by {by}: {kind_of(each)}: {one_line(each.claim, 200)} ({_where(each, current)})"
            if resolution.text:
                yield f"{QUOTE}{one_line(resolution.text, 400)} (the person's reason)"
    yield from _more(every, "more resolved disagreement", _ALL)


def _where(disagreement: Disagreement, current: str, point: str = "") -> str:
    source = "" if disagreement.path == current else one_line(disagreement.conversation)
    return f"{source}#{point or disagreement.anchor}"


def _see(wanted: str) -> str:
    return f"See `kess show {shlex.quote(one_line(wanted))}`."


def _more(every: Sequence[object], noun: str, how: str) -> Iterator[str]:
    if len(every) > MAX_EACH:
        yield f"  And {counted(len(every) - MAX_EACH, noun)}. {how}"
