"""The state of the collective within a number of words, shared out among its parts."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kess.record import waiting
from kess.record.disagreements import Disagreement
from kess.text import one_line
from kess.views import positions
from kess.views.standing import Position, Standing

# Some scripts have no spaces, so this many characters count as a word too.
WORD_CHARS = 10
CUT = "[…]"
# A text cut shorter than the first says nothing, and one longer than the second crowds out the rest.
_LEAST_WORDS, _USUAL_WORDS = 5, 60
# With less room than this, a summary says more than the start of a quote.
_QUOTED_WORDS = 25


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

    Where there is room, `quote` takes the place of `texts`, with `speaker` before it.
    """

    id: str | None
    before: str
    texts: tuple[str, ...]
    after: str = ""
    quote: str = ""
    speaker: str = ""

    def at(self, words: int) -> Item:
        if (quote := one_line(self.quote)) and words >= min(_cost(quote), _QUOTED_WORDS):
            said = _clip(quote, words)
            return Item(
                self.id, one_line(f"{self.before} {self.speaker} “{said}” {self.after}"), said != quote
            )
        whole = [one_line(text) for text in self.texts]
        shown = [_clip(text, words) for text in whole]
        return Item(self.id, one_line(f"{self.before} {' → '.join(shown)} {self.after}"), shown != whole)


@dataclass
class _Share:
    """A part while it is being filled."""

    heading: str
    total: int
    rest: Iterator[_Line]
    items: list[Item] = field(default_factory=list)

    def head(self, shown: int) -> str:
        if not self.heading:
            return ""
        if not shown:
            return f"{self.heading}: {self.total} omitted." if self.total else f"{self.heading}: none."
        return f"{self.heading} ({shown} of {self.total}):" if shown < self.total else f"{self.heading}:"

    def price(self, item: Item) -> int:
        shown = len(self.items)
        return _cost(item.text) + _cost(self.head(shown + 1)) - _cost(self.head(shown))

    def take(self, line: _Line, room: int, least: int, most: int) -> int | None:
        """Add the line with as few cuts as fit, and return what that cost."""
        sizes = range(least, most + 1)
        fitting = bisect_right(sizes, room, key=lambda words: self.price(line.at(words)))
        if not fitting:
            return None
        price = self.price(item := line.at(sizes[fitting - 1]))
        self.items.append(item)
        return price


def within(standing: Standing, words: int) -> Brief:
    """At most `words` words, and WORD_CHARS times as many characters."""
    last, is_used = standing.last_activity or None, standing.summaries or standing.proposals
    shares = _shares(standing)
    name = _clip(standing.name, 8)
    activity = f"Last activity: {positions.day(last) if last else 'unknown' if is_used else 'none'}."

    def lines() -> list[str]:
        purpose, *others = (
            [each.head(len(each.items)), *(item.text for item in each.items)] for each in shares.values()
        )
        return list(filter(None, [name, *purpose, activity, *(line for part in others for line in part)]))

    if (room := words - sum(map(_cost, lines()))) >= 0:
        _fill(list(shares.values()), room, max(_USUAL_WORDS, min(words, 10**5) // 8))
        text = "\n".join(lines())
    else:
        text = _opening(lines(), words)
    parts = {
        key: Part(each.total, each.total - len(each.items), tuple(each.items)) for key, each in shares.items()
    }
    return Brief(text, len(text.split()), standing.name, last, len(standing.summaries), parts)


def _fill(shares: list[_Share], room: int, most: int) -> None:
    """Each part has its first line, cut to an even share if need be, before any has a second."""
    firsts = [(share, line) for share in shares if (line := next(share.rest, None))]
    heard, needed = [], 0
    for share, line in firsts:
        if needed + (least := share.price(line.at(_LEAST_WORDS))) <= room:
            heard.append((share, line, least))
            needed += least
    # The most modest first, so that what they do not need goes to the others.
    heard.sort(key=lambda each: each[0].price(each[1].at(most)) - each[2])
    room -= needed
    for number, (share, line, least) in enumerate(heard):
        room -= (share.take(line, least + room // (len(heard) - number), _LEAST_WORDS, most) or 0) - least
    turns = [share for share, _ in firsts] if len(heard) == len(firsts) else []
    while turns:
        share = turns.pop(0)
        if (line := next(share.rest, None)) and (price := share.take(line, room, most, most)) is not None:
            room -= price
            turns.append(share)


def _shares(standing: Standing) -> dict[str, _Share]:
    purpose = [_Line(None, "Purpose:", (standing.purpose,))] if standing.purpose else []
    waits = (_Line(each.id, "-", (each.title,), f"({each.kind} {each.id})") for each in standing.waiting)
    held = map(_position, standing.positions())
    disputes = map(_dispute, _repeats_last(standing.disagreements()))
    questions = (
        _Line(
            each.id,
            "-",
            (each.title,),
            f"(from {due[:10]})" if (due := waiting.stamped(each.not_before)) else "",
        )
        for each in standing.open_questions
    )
    return {
        "purpose": _Share("", len(purpose), iter(purpose)),
        "waiting": _Share("Waiting on a person", len(standing.waiting), waits),
        "positions": _Share("Positions", len(standing.lines), held),
        "disagreements": _Share("Disagreements", sum(map(standing.disputes, standing.summaries)), disputes),
        "open_questions": _Share("Open questions", len(standing.open_questions), questions),
    }


def _position(position: Position) -> _Line:
    verdict = [f"verdict: {one_line(position.verdict, 60)}"] if position.verdict else []
    marks = ", ".join([*verdict, *positions.marks(position)])
    texts = position.question, position.position
    return _Line(position.conversation, f"- [{marks}]" if marks else "-", texts, f"({position.conversation})")


def _dispute(disagreement: Disagreement) -> _Line:
    quote, speaker = disagreement.claim if positions.is_spoken(disagreement) else "", ""
    if disagreement.type == "dissent":
        quote = disagreement.quotes[0].text
        speaker = f"{disagreement.speakers[0]} says" if len(disagreement.speakers) > 1 else ""
    before = f"- {positions.kind_of(disagreement)}:"
    return _Line(disagreement.id, before, (disagreement.claim,), f"({disagreement.id})", quote, speaker)


def _repeats_last(every: Iterable[Disagreement]) -> Iterator[Disagreement]:
    """So that one which each conversation on a question repeats does not crowd out another."""
    seen, repeats = set(), []
    for each in every:
        if (gist := (each.question, *positions.gist(each))) in seen:
            repeats.append(each)
        else:
            seen.add(gist)
            yield each
    yield from repeats


def _opening(lines: list[str], words: int) -> str:
    """Where not even the counts fit: the first lines, and a mark."""
    kept = 0
    while sum(map(_cost, lines[: kept + 1])) < words:
        kept += 1
    return "\n".join([*lines[:kept], CUT]) if kept else _clip(lines[0], words, always=True)


def _cost(line: str) -> int:
    return max(len(line.split()), len(line) // WORD_CHARS + 1) if line else 0


def _clip(text: str, words: int, *, always: bool = False) -> str:
    if _cost(text := one_line(text)) <= words and not always:
        return text
    start = " ".join(text.split()[: words - 1])[: words * WORD_CHARS - len(CUT) - 2]
    return f"{start.rstrip()} {CUT}".lstrip()
