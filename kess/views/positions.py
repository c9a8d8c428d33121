"""Finding the current positions, and describing each in a bounded number of lines."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from kess.record import conversation
from kess.record.conversation import Conversation
from kess.record.disagreements import Disagreement
from kess.record.folder import Folder
from kess.text import counted, listing, one_line, stem
from kess.views import references
from kess.views.fates import LABELLED, Fate, Link, annotation_lines, decision_on
from kess.views.search import index
from kess.views.search.index import Index
from kess.views.standing import Position, Standing
from kess.views.summaries import Summary
from kess.views.topics import Topic, in_force

# The most that are shown of a position's corrections, disagreements and history, and of a disagreement's quotes.
MAX_SHOWN = 3
QUOTE = "  | "
CLOSEST = "Nothing holds every word. These come closest."
_ALL = "`kess positions --json` has them all."


@dataclass(frozen=True)
class Matches:
    """`found` are the conversations that hold the positions, best first, or newest first without a query.

    `partial` is true when nothing holds every word. `weaker` counts the positions that are left out.
    """

    found: list[Summary]
    partial: bool = False
    weaker: int = 0

    @property
    def footnote(self) -> str:
        if not self.weaker:
            return ""
        others = counted(self.weaker, "other position")
        return f"Not shown: {others} with a weaker match. `kess search` finds every mention."


def matching(standing: Standing, query: str, topic: Topic | None = None) -> Matches:
    """The positions that match. A match in a question or a position hides those that are only in an answer."""
    if not query.strip():
        return Matches(in_force(standing, topic) if topic else standing.current())

    def look_up(opened: Index) -> tuple[list[str], bool, set[str]]:
        paths, partial = opened.conversations(query)
        return paths, partial, opened.decisions_about(query)

    paths, partial, on_topic = index.consult(standing.folder, look_up)
    every = _current_for(standing, paths, topic)
    best = _current_for(standing, [path for path in paths if path in on_topic], topic) or every
    return Matches(best, partial=bool(best) and partial, weaker=len(every) - len(best))


def find_conversation(folder: Folder, wanted: str) -> tuple[str, str]:
    """The path of the conversation that an id or a part of one names, and a note for the reader, often empty.

    If it fits several on one question, that is the current one, and the note says so.
    """
    fitting = conversation.fitting(conversation.files(folder), wanted)
    if len(fitting) > 1 and (current := _current_among(Standing.for_reading(folder), fitting)):
        note = f"{wanted} fits {len(fitting)} conversations on one question. This is the current one"
        return current, one_line(f"{note}, {stem(current)}.")
    return conversation.find(folder, wanted), ""


def _current_among(standing: Standing, paths: Sequence[str]) -> str | None:
    """The one that holds the current position, if they are all on one question."""
    if any(path not in standing.by_path for path in paths):
        return None
    questions = {standing.by_path[path].question for path in paths}
    if len(questions) > 1:
        return None
    question = questions.pop()
    candidates = [standing.succession.holder(question), *standing.lines.get(question, ())[-1:]]
    return next((held.path for held in candidates if held and held.path in paths), None)


def resolved(standing: Standing, summary: Summary) -> list[Disagreement]:
    """The disagreements on a conversation's question that no longer stand, newest first."""
    found: list[Disagreement] = []
    for decided in reversed(standing.lines.get(summary.question, ())):
        if standing.disputes(decided) < len(decided.sides):
            found += [disagreement for disagreement in standing.recorded(decided) if disagreement.resolved]
    return found


def none_found(query: str, topic: Topic | None = None) -> str:
    if topic:
        matches = f' that matches "{one_line(query, 100)}"' if query.strip() else ""
        return f"The topic {topic.name} has no position in force{matches}."
    if not query.strip():
        return "This record holds no position yet."
    words = one_line(query, 100)
    return (
        f'No conversation that took a position still in force matches "{words}". Try other words, or search.'
    )


def flags(position: Position, fate: Fate) -> list[str]:
    """What a reader must know before relying on a position."""
    conditions = {
        "disputed": bool(position.disagreements),
        "corrected": bool(position.corrections),
        "left to a person": position.needs_human and not fate.is_settled,
        "partial": position.status == "partial",
        "unverifiable": position.status == "unverifiable",
    }
    return fate.marks + [flag for flag, applies in conditions.items() if applies]


def cautions(standing: Standing, front: Conversation) -> list[str]:
    """Whether a conversation is corrected, objected to, ruled on, amended or out of force, as sentences."""
    found = []
    if corrections := front.corrections:
        found.append(f"Corrected by a person on {corrections[-1].date[:10]}.")
    summary = standing.by_path.get(front.path)
    if summary is None:
        return found
    for disagreement in standing.disagreements([summary]):
        if disagreement.type == "objection":
            found.append(f"{kind_of(disagreement)}: {disagreement.anchor}.")
    fate = standing.fate(summary)
    if summary.path in standing.later:
        mark = f" ({LABELLED})" if standing.is_successor_labelled(summary) else ""
        found.append(f"Superseded by {one_line(stem(standing.succession.successor(summary).path))}{mark}.")
    elif fate.warning:
        found.append(fate.warning)
    if fate.whose:
        found.append(fate.whose)
    if fate.ruling:
        found.append(f"A person's ruling of {day(fate.ruling.date)} replaces its position.")
    if fate.decided:
        found.append(f"{decision_on(fate.decided)}: “{one_line(fate.decided.reason or '', 300)}”")
    if amenders := standing.amenders(summary)[-MAX_SHOWN:]:
        names = [
            f"{stem(other.path)} ({LABELLED})" if references.is_labelled(other, summary) else stem(other.path)
            for other in amenders
        ]
        found.append(f"Amended by {one_line(listing(names))}.")
    return found


def describe(standing: Standing, summary: Summary, topic: str = "") -> Iterator[str]:
    """A position as lines. All but the question are indented, so that no text can pass for another position."""
    position, fate = standing.position(summary), standing.fate(summary)
    yield one_line(position.question, 300) or "(no title)"
    if given := standing.sets_apart(summary):
        yield f"  {given}"
    if fate.warning:
        yield f"  {fate.warning}"
    yield from _position_lines(position, fate)
    source = f"  From: {one_line(position.conversation)}, {day(position.date)}"
    warnings = ", ".join(flags(position, fate))
    yield f"{source} [{warnings}]" if warnings else source
    if topic:
        yield f"  Topic: {topic}"
    for correction in position.corrections[::-1][:MAX_SHOWN]:
        yield f"  Corrected by a person on {day(correction.date)}:"
        yield QUOTE + one_line(correction.text, 500)
    yield from _more(position.corrections, "earlier correction", _see(position.conversation))
    yield from _link_lines(links_beside(standing, summary), position.conversation)
    yield from _unresolved_lines(position)
    yield from _resolved_lines(resolved(standing, summary), position.path)
    for earlier in position.history[:MAX_SHOWN]:
        yield f"  Superseded: {one_line(earlier.position, 200)} ({one_line(earlier.conversation)}, {day(earlier.date)})"
    yield from _more(position.history, "earlier position", _ALL)
    if position.revisit:
        yield f"  Revisit: {position.revisit}"


def links_beside(standing: Standing, summary: Summary, most: int | None = None) -> list[Link]:
    """The links that a list shows with a position: none to its own history, and none from what came to nothing."""
    history = {earlier.path for earlier in standing.history(summary)}
    shown = []
    for link in standing.links(summary, most):
        is_history = link.relation == "supersedes" and link.path in history
        came_to_nothing = link.state in ("aside", "rejected") and link.relation != "relies_on"
        if not (is_history or came_to_nothing):
            shown.append(link)
    return shown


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
    """A key that is equal for a disagreement and its repeat in a later conversation on the question."""
    return disagreement.type, one_line(disagreement.claim).casefold(), *sorted(disagreement.seats)


def with_repeats(disagreements: Iterable[Disagreement]) -> list[list[Disagreement]]:
    """Each disagreement, followed by those that say the same."""
    by_gist: dict[tuple[str, ...], list[Disagreement]] = {}
    for disagreement in disagreements:
        by_gist.setdefault(gist(disagreement), []).append(disagreement)
    return list(by_gist.values())


def day(date: str) -> str:
    return one_line(date[:10]) or "undated"


def _current_for(standing: Standing, paths: Iterable[str], topic: Topic | None) -> list[Summary]:
    """The decisions in force that are among these conversations, or stand in their place."""
    current = {}
    for summary in filter(None, map(standing.by_path.get, paths)):
        for held in standing.succession.in_place_of(summary):
            if topic is None or held.path in topic.filed:
                current[held.path] = held
    return list(current.values())


def _position_lines(position: Position, fate: Fate) -> Iterator[str]:
    label = "What it concluded" if fate.warning else "Position"
    yield f"  {label}: {one_line(position.position, 1000)}"
    if fate.annotation and fate.annotation.passage:
        yield from (f"  {line}" for line in annotation_lines(fate.annotation, 500))
    if fate.ruling:
        yield f"  Ruled by a person on {day(fate.ruling.date)}:"
        yield QUOTE + one_line(fate.ruling.reason, 500)
    if fate.decided:
        yield f"  {decision_on(fate.decided)}:"
        yield QUOTE + one_line(fate.decided.reason or "", 500)
    if fate.advice:
        yield f"  The collective's advice: {one_line(fate.advice, 500)}"
    if position.verdict:
        label = "The collective's verdict" if fate.ruling else "Verdict"
        yield f"  {label}: {one_line(position.verdict, 100)}"


def _link_lines(links: Sequence[Link], own: str) -> Iterator[str]:
    for _, group in groupby(links, lambda link: link.relation):
        alike = list(group)
        for link in alike[:MAX_SHOWN]:
            source = ", ".join([one_line(link.conversation), day(link.date), *link.marks])
            yield f"  {link.label}: {one_line(link.position, 200)} ({source})"
        yield from _more(alike, "more such link", _see(own))


def _unresolved_lines(position: Position) -> Iterator[str]:
    """Dissent and objections come before tensions, and a disagreement that was repeated is shown once."""
    groups = with_repeats(sorted(position.disagreements, key=_is_tension))
    for newest, *repeats in groups[:MAX_SHOWN]:
        yield from _disagreement_lines(newest, repeats, position.path)
    hidden_in = {group[0].conversation for group in groups[MAX_SHOWN:]}
    yield from _more(groups, "more disagreement", _see(*hidden_in) if len(hidden_in) == 1 else _ALL)


def _is_tension(disagreement: Disagreement) -> bool:
    return disagreement.type not in ("dissent", "objection")


def _disagreement_lines(
    disagreement: Disagreement, repeats: Sequence[Disagreement], current: str
) -> Iterator[str]:
    where = _where(disagreement, current)
    if repeats:
        where += f"; also {_where(repeats[0], current)}"
    if len(repeats) > 1:
        where += f" and {len(repeats) - 1} more"
    if is_spoken(disagreement):
        yield f"  {kind_of(disagreement)} ({where}):"
        yield QUOTE + one_line(disagreement.claim, 400)
        return
    yield f"  {kind_of(disagreement)}: {one_line(disagreement.claim, 300)} ({where})"
    if disagreement.type == "dissent":
        for quote in disagreement.quotes[:MAX_SHOWN]:
            yield f"{QUOTE}{one_line(quote.text, 400)} ({_where(disagreement, current, quote.point)})"
        yield from _more(disagreement.quotes, "more quote", _see(disagreement.id))


def _resolved_lines(disagreements: Sequence[Disagreement], current: str) -> Iterator[str]:
    """A person's reason is given once, however many disagreements it resolved."""
    for resolution, group in groupby(disagreements[:MAX_SHOWN], lambda disagreement: disagreement.resolved):
        if not resolution:
            continue
        resolver = one_line(stem(resolution.path)) or "a person"
        for disagreement in group:
            what = f"{kind_of(disagreement)}: {one_line(disagreement.claim, 200)}"
            yield f"  Resolved by {resolver} on {day(resolution.date)}: {what} ({_where(disagreement, current)})"
        if resolution.text:
            yield f"{QUOTE}{one_line(resolution.text, 400)} (the person's reason)"
    yield from _more(disagreements, "more resolved disagreement", _ALL)


def _where(disagreement: Disagreement, current: str, point: str = "") -> str:
    """ID#ANCHOR, without the id if the conversation is the one at the path `current`."""
    source = "" if disagreement.path == current else one_line(disagreement.conversation)
    return f"{source}#{point or disagreement.anchor}"


def _see(wanted: str) -> str:
    return f"See `kess show {shlex.quote(one_line(wanted))}`."


def _more(every: Sequence[object], noun: str, how: str) -> Iterator[str]:
    """A line that counts what MAX_SHOWN left out, and says `how` to see it."""
    if len(every) > MAX_SHOWN:
        yield f"  And {counted(len(every) - MAX_SHOWN, noun)}. {how}"
