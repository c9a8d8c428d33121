"""What changed within each of many pairs of conversations, and how often by model and by protocol."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from kess import audit
from kess.record import conversation
from kess.record.conversation import Conversation, Participant
from kess.record.questions import same_words
from kess.text import counted, one_line
from kess.views import grounds
from kess.views.pairing import LeftOut, Matched, Pairing, Source
from kess.views.summaries import Summary

Stance = Literal["backs", "dissents", "neither", "absent"]
Rows = list[tuple[str, ...]]

_MEASURES = ("Position's wording", "Verdict", "Who dissents", "Stances")
_UNKNOWN = "-"
_NOTES = (
    "No model was called. Positions and verdicts are compared by wording alone: a position that says the same in "
    "other words counts as changed. Read a pair before you conclude that the collective changed its mind.",
    "A seat backs the position, dissents or does neither by which of its points the synthesis cites, so stances are "
    "model-labelled. Each is towards its own conversation's position. A dash means that there is no data on one side.",
)


@dataclass(frozen=True)
class Seated:
    """`stance` is None where it is not data, as in an older document or without a synthesis."""

    seat: str
    name: str
    model: str | None
    stance: Stance | None


@dataclass(frozen=True)
class Side:
    """`position` is the collective's own, even where a person has `ruled` since."""

    conversation: str
    date: str
    protocol: str | None
    judge: str | None
    position: str | None
    verdict: str | None
    ruled: bool
    aside: bool
    dissenters: tuple[str, ...] | None
    seats: tuple[Seated, ...]


@dataclass(frozen=True)
class Changed:
    """Each is None where a side has nothing to compare. `stances` has the seats that spoke on both sides."""

    position: bool | None
    verdict: bool | None
    dissent: bool | None
    stances: dict[str, bool]


@dataclass(frozen=True)
class Pair:
    question: str
    matched: Matched
    same_answers: bool
    first: Side
    second: Side
    changed: Changed

    def seats(self) -> Iterator[tuple[str, Seated | None, Seated | None]]:
        """Each seat of either side, with how it sat on both."""
        first = {seated.seat: seated for seated in self.first.seats}
        second = {seated.seat: seated for seated in self.second.seats}
        for seat in first | second:
            yield seat, first.get(seat), second.get(seat)


@dataclass(frozen=True)
class Count:
    changed: int
    compared: int

    def __str__(self) -> str:
        return f"{self.changed} of {self.compared}" if self.compared else _UNKNOWN


@dataclass(frozen=True)
class Group:
    """The pairs that went from the model or protocol `first` to `second`."""

    first: str | None
    second: str | None
    pairs: int
    position: Count
    verdict: Count
    dissent: Count
    stances: Count


@dataclass(frozen=True)
class Changes:
    """`other` is the record that each pair's first side is from. It is None where replays are compared."""

    other: str | None
    pairs: tuple[Pair, ...]
    by_protocol: tuple[Group, ...]
    by_judge: tuple[Group, ...]
    by_model: tuple[Group, ...]
    left_out: LeftOut
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        if self.other is None:
            return "Replays beside their originals"
        return f"This record beside {one_line(self.other)}"

    @property
    def sides(self) -> tuple[str, str]:
        return ("Original", "Replay") if self.other is None else ("Theirs", "Ours")

    @property
    def summary(self) -> str:
        if self.pairs:
            return f"{counted(len(self.pairs), 'pair')}. Each count is how many changed, of those that could be compared."
        return "There is nothing to compare. `kess replay ID` asks a question again."

    def tables(self) -> Iterator[tuple[str, Rows]]:
        """Each heading, and its rows of text under a first row that names the columns."""
        groupings = {
            "By protocol": self.by_protocol,
            "By the judge's model": self.by_judge,
            "By an agent's model": self.by_model,
        }
        for heading, groups in groupings.items():
            rows: Rows = [(*self.sides, "Pairs", *_MEASURES)]
            for group in groups:
                names = (one_line(name or "(none)", 60) for name in (group.first, group.second))
                counts = (group.pairs, group.position, group.verdict, group.dissent, group.stances)
                rows.append((*names, *map(str, counts)))
            if groups:
                yield heading, rows

    def pair_table(self) -> Rows:
        words = {True: "changed", False: "same", None: _UNKNOWN}
        rows: Rows = [(*self.sides, *_MEASURES)]
        for pair in self.pairs:
            changed = pair.changed
            names = one_line(pair.first.conversation), one_line(pair.second.conversation)
            said = words[changed.position], words[changed.verdict], words[changed.dissent]
            rows.append((*names, *said, str(_count(changed.stances.values()))))
        return rows


def between(first: Source, second: Source, pairing: Pairing, other: str | None) -> Changes:
    pairs = []
    for one, another, matched in pairing.pairs:
        sides = _side(first, one), _side(second, another)
        fronts = one.front(), another.front()
        same_answers = _answered_in(fronts[0]) == _answered_in(fronts[1]) and matched != "wording"
        pairs.append(Pair(fronts[1].title, matched, same_answers, *sides, _changed(*sides)))
    return Changes(
        other=other,
        pairs=tuple(pairs),
        by_protocol=_grouped((pair.first.protocol, pair.second.protocol, pair, None) for pair in pairs),
        by_judge=_grouped((pair.first.judge, pair.second.judge, pair, None) for pair in pairs),
        by_model=_grouped(_by_seat(pairs)),
        left_out=pairing.left_out,
        notes=tuple(_notes(pairs, pairing.left_out)),
    )


def _answered_in(front: Conversation) -> str | None:
    return front.replays if front.synthesis_only else front.id


def _side(source: Source, summary: Summary) -> Side:
    front = conversation.as_written(summary.front())
    dissenters = backers = None
    if front.position and front.status != "unverifiable":
        dissents = [found for found in summary.disagreements() if found.type == "dissent"]
        dissenters = tuple(sorted({seat for dissent in dissents for seat in dissent.seats}))
        backers = _backers(source, front)
    seats = []
    for who in front.participants:
        seats.append(Seated(who.seat, who.name, _model(front, who), _stance(who, dissenters or (), backers)))
    return Side(
        conversation=front.id,
        date=front.date,
        protocol=front.protocol,
        judge=_model(front, front.orchestrator),
        position=front.position,
        verdict=front.verdict,
        ruled=bool(summary.ruled),
        aside=front.aside,
        dissenters=dissenters,
        seats=tuple(seats),
    )


def _backers(source: Source, front: Conversation) -> set[str] | None:
    """The seats whose points the position cites. None if the receipts do not say."""
    sections = conversation.sections(source.folder, front)
    claims = audit.claims(front, sections, grounds.attempts_at(source.folder, source.contents, front))
    if not claims:
        return None
    cited = claims["position"][0].points
    return {point.seat for point in grounds.points_in(sections) if point.id in cited}


def _stance(who: Participant, dissenters: Sequence[str], backers: set[str] | None) -> Stance | None:
    if who.seat in dissenters:
        return "dissents"
    if backers and who.seat in backers:
        return "backs"
    if who.outcome not in ("answered", "truncated"):
        return "absent"
    return None if backers is None else "neither"


def _model(front: Conversation, who: Participant | None) -> str | None:
    if who is None or not (who.served or who.requested):
        return None
    if front.status == "unverifiable":
        return f"{who.requested} (claimed)"
    return who.served or who.requested


def _changed(first: Side, second: Side) -> Changed:
    dissent = None
    if first.dissenters is not None and second.dissenters is not None:
        dissent = first.dissenters != second.dissenters
    before, after = _stances(first), _stances(second)
    stances = {seat: stance != after[seat] for seat, stance in before.items() if seat in after}
    return Changed(
        _reworded(first.position, second.position), _reworded(first.verdict, second.verdict), dissent, stances
    )


def _stances(side: Side) -> dict[str, Stance | None]:
    return {seated.seat: seated.stance for seated in side.seats if seated.stance not in (None, "absent")}


def _reworded(first: str | None, second: str | None) -> bool | None:
    return not same_words(first, second) if first and second else None


# The two names of a group, a pair that belongs to it, and the one seat whose stance counts there, or None for all.
_Member = tuple[str | None, str | None, Pair, str | None]


def _by_seat(pairs: Iterable[Pair]) -> Iterator[_Member]:
    for pair in pairs:
        # Another judge of the same answers says nothing of the models that gave them.
        if pair.same_answers:
            continue
        for seat, first, second in pair.seats():
            yield first.model if first else None, second.model if second else None, pair, seat


def _grouped(members: Iterable[_Member]) -> tuple[Group, ...]:
    """The largest first. A pair counts once in a group, however many of its seats the model had."""
    changes: dict[tuple[str | None, str | None], dict[int, Changed]] = defaultdict(dict)
    stances: dict[tuple[str | None, str | None], list[bool]] = defaultdict(list)
    for first, second, pair, seat in members:
        changes[first, second][id(pair)] = pair.changed
        stances[first, second] += [
            moved for who, moved in pair.changed.stances.items() if seat in (None, who)
        ]
    groups = []
    for names, found in changes.items():
        position = _count(changed.position for changed in found.values())
        verdict = _count(changed.verdict for changed in found.values())
        dissent = _count(changed.dissent for changed in found.values())
        groups.append(Group(*names, len(found), position, verdict, dissent, _count(stances[names])))
    return tuple(sorted(groups, key=lambda group: (-group.pairs, group.first or "", group.second or "")))


def _count(changes: Iterable[bool | None]) -> Count:
    known = [changed for changed in changes if changed is not None]
    return Count(sum(known), len(known))


def _notes(pairs: Sequence[Pair], left_out: LeftOut) -> Iterator[str]:
    if pairs:
        yield from _NOTES
    if by_wording := sum(pair.matched == "wording" for pair in pairs):
        yield f"Matched by the wording of the question alone, with no shared history: {counted(by_wording, 'pair')}."
    if rejudged := sum(pair.same_answers for pair in pairs):
        yield f"The same answers judged anew, and so not counted by an agent's model: {counted(rejudged, 'pair')}."
    if left_out.no_original:
        yield f"Left out: {counted(left_out.no_original, 'replay')} whose original is retracted or missing."
    if left_out.shared:
        yield f"Left out: {counted(left_out.shared, 'question')} on which both records have the same conversations."
    if left_out.other_notes:
        yield f"Left out: {counted(left_out.other_notes, 'question')} that both ask, but with other notes or files."
