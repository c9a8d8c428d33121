"""Two conversations, part by part. It shows what differs, and leaves it to the reader whether they agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kess.markdown import Section
from kess.record import disagreements
from kess.record.conversation import Conversation, Document, Participant
from kess.record.questions import asked, question_key
from kess.text import dollars, listing

# The part and the label of a row.
Place = tuple[str, str]


@dataclass(frozen=True)
class Row:
    """`part` is `Result`, `Set-up` or a speaker's heading. A side that lacks the row has an empty text."""

    part: str
    label: str
    first: str
    second: str
    same: bool


@dataclass(frozen=True)
class Comparison:
    first: Conversation
    second: Conversation
    same_question: bool
    rows: tuple[Row, ...]


def compare(first: Document, second: Document) -> Comparison:
    ours, theirs = dict(_rows(first)), dict(_rows(second))
    _pair_strangers(ours, theirs)
    parts = list(dict.fromkeys(part for part, _ in (*ours, *theirs)))
    rows = (
        Row(*place, one, other, one == other)
        for place in sorted(ours | theirs, key=lambda place: parts.index(place[0]))
        for one, other in [(ours.get(place, ""), theirs.get(place, ""))]
        if one or other
    )
    same = question_key(first) == question_key(second) or second.conversation.replays == first.conversation.id
    return Comparison(first.conversation, second.conversation, same, tuple(rows))


def _rows(document: Document) -> Iterator[tuple[Place, str]]:
    front, sections = document.conversation, document.sections
    found = [each for _, each in disagreements.recorded(front, sections)]
    disputes = (
        f"{listing(each.speakers) or 'Unnamed'} ({each.type}{', resolved' * bool(each.resolved)}): {each.claim}"
        for each in found
    )
    result = {
        "Position": front.position or "None.",
        "Verdict": front.verdict or "",
        "Corrections": "\n\n".join(each.text for each in front.corrections),
        "Disagreements": "\n\n".join(disputes) or "None recorded.",
    }
    setup = {
        "Question": asked(document),
        "Protocol": front.protocol or "",
        "Status": front.status + ", left to a person" * front.needs_human,
        "Judge": _model(front, front.orchestrator),
        "Charter": front.charter or "",
        "Cost": dollars(front.cost_usd) if front.protocol else "",
    }
    yield from ((("Result", label), text) for label, text in result.items())
    yield from ((("Set-up", label), text) for label, text in setup.items())
    seats = {each.seat: each for each in front.participants}
    for section in (each for each in sections if each.turn):
        who = seats.get(section.turn.rpartition("-")[0])
        # The mark keeps a speaker's heading from passing for a part.
        part = f"{section.heading} "
        yield (part, "Model"), _model(front, who)
        yield (part, "Framing"), "\n\n".join(_texts(section, "quote"))
        yield (part, "Answer"), "\n\n".join(_texts(section, "point")) or "Absent."


def _pair_strangers(ours: dict[Place, str], theirs: dict[Place, str]) -> None:
    """Speakers whom only one side has are set beside each other in order, under both names."""

    def only(side: dict[Place, str], other: dict[Place, str]) -> list[str]:
        return [part for part, label in side if label == "Answer" and (part, label) not in other]

    for one, another in zip(only(ours, theirs), only(theirs, ours), strict=False):
        for side, name in ((ours, one), (theirs, another)):
            for place in [place for place in side if place[0] == name]:
                side[f"{one}| {another}", place[1]] = side.pop(place)


def _model(front: Conversation, who: Participant | None) -> str:
    if who is None:
        return ""
    if front.status == "unverifiable":
        return who.requested and f"{who.requested} (claimed)"
    return f"{who.served} (not {who.requested})" if who.substituted else who.served or who.requested


def _texts(section: Section, kind: str) -> Sequence[str]:
    return [block.text for block in section.blocks if block.kind == kind]
