"""The state of the collective within a number of words, shared out among its parts."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kess.record import waiting
from kess.record.agenda import Thread
from kess.record.disagreements import Disagreement
from kess.text import one_line
from kess.views import positions, topics
from kess.views.standing import Standing
from kess.views.summaries import Summary

# Some scripts have no spaces, so this many characters count as a word too.
WORD_CHARS = 10
CUT = "[…]"
# A text cut shorter than this says nothing.
_LEAST_WORDS = 5
# A text longer than this crowds out the others, unless the brief is a long one.
_USUAL_WORDS = 60
# With less room than this, a summary says more than the start of a quote.
_QUOTED_WORDS = 25
# A topic's line is short, so it takes this many turns for each of another part's.
_TOPIC_TURNS = 8


@dataclass(frozen=True)
class Item:
    """`text` is its line of the brief."""

    id: str | None
    text: str
    cut: bool


@dataclass(frozen=True)
class Part:
    total: int
    left_out: int
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Brief:
    text: str
    words: int
    name: str
    last_activity: str | None
    conversations: int
    parts: dict[str, Part]


@dataclass(frozen=True)
class _Line:
    """Only `texts` can be cut. What stands before and after them is shown whole, or the line is left out.

    Where there is room, `quote` takes the place of `texts`.
    """

    id: str | None
    before: str
    texts: tuple[str, ...]
    after: str = ""
    quote: str = ""

    def cut_to(self, words: int) -> Item:
        """The line with each of its texts cut to so many words."""
        quote = one_line(self.quote)
        if quote and words >= min(_cost(quote), _QUOTED_WORDS):
            clipped = _clip(quote, words)
            middle, is_cut = f"“{clipped}”", clipped != quote
        else:
            whole = [one_line(text) for text in self.texts]
            shown = [_clip(text, words) for text in whole]
            middle, is_cut = " → ".join(shown), shown != whole
        return Item(self.id, one_line(f"{self.before} {middle} {self.after}"), is_cut)


@dataclass
class _Draft:
    """A part while it is being filled. `rest` yields the lines that have not been tried yet."""

    heading: str
    total: int
    rest: Iterator[_Line]
    turns: int = 1
    items: list[Item] = field(default_factory=list)

    def head(self, shown: int) -> str:
        """The heading as it reads when so many lines are shown."""
        if not self.heading:
            return ""
        if not shown:
            return f"{self.heading}: {self.total} omitted." if self.total else f"{self.heading}: none."
        return f"{self.heading} ({shown} of {self.total}):" if shown < self.total else f"{self.heading}:"

    def lines(self) -> list[str]:
        return [self.head(len(self.items)), *(item.text for item in self.items)]

    def price(self, line: _Line, words: int) -> int:
        """How many words the part would grow by, its heading included, with the line cut to `words`."""
        shown = len(self.items)
        return _cost(line.cut_to(words).text) + _cost(self.head(shown + 1)) - _cost(self.head(shown))

    def add(self, line: _Line, room: int, least: int, most: int) -> int | None:
        """Add the line, cut as little as `room` allows, and return its price. None if it does not fit."""
        sizes = range(least, most + 1)
        fitting = bisect_right(sizes, room, key=lambda words: self.price(line, words))
        if not fitting:
            return None
        size = sizes[fitting - 1]
        price = self.price(line, size)
        self.items.append(line.cut_to(size))
        return price


def within(standing: Standing, words: int) -> Brief:
    """A brief of at most `words` words, and WORD_CHARS times as many characters."""
    drafts = _drafts(standing)
    headings = _lines(standing, drafts)
    room = words - sum(map(_cost, headings))
    if room >= 0:
        most = max(_USUAL_WORDS, min(words, 10**5) // 8)
        _fill(list(drafts.values()), room, most)
        text = "\n".join(_lines(standing, drafts))
    else:
        text = _opening(headings, words)
    parts = {
        key: Part(draft.total, draft.total - len(draft.items), tuple(draft.items))
        for key, draft in drafts.items()
    }
    last_activity = standing.last_activity or None
    return Brief(text, len(text.split()), standing.name, last_activity, len(standing.summaries), parts)


def _lines(standing: Standing, drafts: dict[str, _Draft]) -> list[str]:
    purpose, *others = drafts.values()
    lines = [_clip(standing.name, 8), *purpose.lines(), f"Last activity: {_last_activity(standing)}."]
    for draft in others:
        lines += draft.lines()
    return [line for line in lines if line]


def _last_activity(standing: Standing) -> str:
    if standing.last_activity:
        return positions.day(standing.last_activity)
    return "unknown" if standing.summaries or standing.proposals else "none"


def _fill(drafts: list[_Draft], room: int, most: int) -> None:
    """Every part gets its first line before any gets a second. Then they take turns, until no line fits."""
    firsts = []
    for draft in drafts:
        if line := next(draft.rest, None):
            firsts.append((draft, line))
    room = _add_first_lines(firsts, room, most)
    if not all(draft.items for draft, _ in firsts):
        return
    turns = deque(draft for draft, _ in firsts for _ in range(draft.turns))
    while turns:
        draft = turns.popleft()
        line = next(draft.rest, None)
        if line is None:
            continue
        price = draft.add(line, room, most, most)
        if price is not None:
            room -= price
            turns.append(draft)


def _add_first_lines(firsts: list[tuple[_Draft, _Line]], room: int, most: int) -> int:
    """Set aside the least that each line needs, share out the rest evenly, and return the room that is left."""
    fitting = []
    for draft, line in firsts:
        least = draft.price(line, _LEAST_WORDS)
        if least <= room:
            room -= least
            wanted = draft.price(line, most) - least
            fitting.append((wanted, least, draft, line))
    # Those that want the least go first, so that what they do not use goes to the others.
    fitting.sort(key=lambda entry: entry[0])
    for number, (_, least, draft, line) in enumerate(fitting):
        share = room // (len(fitting) - number)
        price = draft.add(line, least + share, _LEAST_WORDS, most) or 0
        room -= price - least
    return room


def _drafts(standing: Standing) -> dict[str, _Draft]:
    purpose = [_Line(None, "Purpose:", (standing.purpose,))] if standing.purpose else []
    waits = (_Line(item.id, "-", (item.title,), f"({item.kind} {item.id})") for item in standing.waiting)
    current = standing.foremost()
    held = (_position(standing, summary) for summary in current)
    disputes = map(_dispute, _repeats_last(standing.disagreements()))
    questions = map(_question, standing.open_questions)
    drafts = {
        "purpose": _Draft("", len(purpose), iter(purpose)),
        "waiting": _Draft("Waiting on a person", len(standing.waiting), waits),
        "topics": _topics(standing),
        "positions": _Draft("Positions", len(current), held),
        "disagreements": _Draft("Disagreements", sum(map(standing.disputes, standing.summaries)), disputes),
        "open_questions": _Draft("Open questions", len(standing.open_questions), questions),
    }
    if not drafts["topics"].total:
        del drafts["topics"]
    return drafts


def _topics(standing: Standing) -> _Draft:
    """Those with the most in force come first."""
    counts = {topic.name: len(topics.in_force(standing, topic)) for topic in topics.every(standing)}
    names = sorted(counts, key=lambda name: -counts[name])
    lines = (_Line(name, "-", (name,), f"({counts[name]})") for name in names)
    return _Draft("Topics, with how many positions", len(names), lines, _TOPIC_TURNS)


def _question(thread: Thread) -> _Line:
    due = waiting.stamped(thread.not_before)
    return _Line(thread.id, "-", (thread.title,), f"(from {due[:10]})" if due else "")


def _position(standing: Standing, summary: Summary) -> _Line:
    position, fate = standing.position(summary), standing.fate(summary)
    flags = positions.flags(position, fate)
    if position.verdict and not fate.ruling:
        flags.insert(0, f"verdict: {one_line(position.verdict, 60)}")
    before = f"- [{', '.join(flags)}]" if flags else "-"
    texts = [position.question, position.position]
    if given := standing.sets_apart(summary):
        texts.insert(1, given)
    if fate.decided:
        texts.append(f"proposal {fate.decided.status}: {fate.decided.reason or ''}")
    return _Line(position.conversation, before, tuple(texts), f"({position.conversation})")


def _dispute(disagreement: Disagreement) -> _Line:
    quote = disagreement.claim if positions.is_spoken(disagreement) else ""
    before = f"- {positions.kind_of(disagreement)}:"
    return _Line(disagreement.id, before, (disagreement.claim,), f"({disagreement.id})", quote)


def _repeats_last(disagreements: Iterable[Disagreement]) -> Iterator[Disagreement]:
    """Repeats go to the end, so that a disagreement that comes up again and again crowds out no other."""
    seen, repeats = set(), []
    for disagreement in disagreements:
        gist = (disagreement.question, *positions.gist(disagreement))
        if gist in seen:
            repeats.append(disagreement)
        else:
            seen.add(gist)
            yield disagreement
    yield from repeats


def _opening(lines: list[str], words: int) -> str:
    """For a brief too short even for its headings: as many of them as fit, then CUT."""
    kept = 0
    while sum(map(_cost, lines[: kept + 1])) < words:
        kept += 1
    return "\n".join([*lines[:kept], CUT]) if kept else _cut(one_line(lines[0]), words)


def _cost(line: str) -> int:
    """How many words a line counts as."""
    return max(len(line.split()), len(line) // WORD_CHARS + 1) if line else 0


def _clip(text: str, words: int) -> str:
    line = one_line(text)
    return line if _cost(line) <= words else _cut(line, words)


def _cut(line: str, words: int) -> str:
    """The start of the line and CUT, which together count as no more than `words`."""
    first_words = " ".join(line.split()[: words - 1])
    start = first_words[: words * WORD_CHARS - len(CUT) - 2]
    return f"{start.rstrip()} {CUT}".lstrip()
