"""Conversation files: front matter and sections, written once and read back."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from kess import config, legacy, markdown
from kess.errors import KessError
from kess.legacy.adr import Claims
from kess.legacy.header import Speaker
from kess.legacy.reading import Reading
from kess.markdown import Section
from kess.record import corrections, folders, front_matter, receipts
from kess.record.corrections import Annotation, Correction, Notice, Ruling, Settled
from kess.record.folder import Folder
from kess.record.front_matter import is_markdown
from kess.record.minutes import Prediction, anchor_of, stored_predictions
from kess.record.shapes import known
from kess.text import did_you_mean, listing, printable, stem

MAX_BYTES = 100_000_000
LINKS = ("supersedes", "amends", "relies_on")
# Written only where they have a value.
_OPTIONAL = (
    *("orchestrator", "replays", "synthesis_only", "ticket", "discussion"),
    *(
        "attachments",
        "after",
        "aside",
        *LINKS,
        "overturns",
        "repeats",
        "unheard",
        "revises",
        "predictions",
        "topic",
    ),
)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Participant:
    """`substituted` is true when the server reported another model than the one requested."""

    seat: str
    name: str
    requested: str
    served: str | None
    outcome: str
    substituted: bool = False


@dataclass(frozen=True)
class Attached:
    """All that a conversation shows of an attachment."""

    name: str
    sha256: str


@dataclass(frozen=True)
class Stated:
    """A disagreement as the front matter holds it. An objection rests on no points."""

    type: str
    claim: str
    seats: tuple[str, ...]
    points: tuple[str, ...] = ()


@dataclass(frozen=True)
class Conversation:
    """A conversation's front matter, and what people added to it, oldest first.

    For a document that kess did not write, `status` is `unverifiable`. Once a person has given a ruling,
    `position` is its text, and what the collective concluded is `advice`.
    """

    id: str
    path: str
    title: str
    date: str = ""
    protocol: str | None = None
    thread: str | None = None
    status: str = "unverifiable"
    needs_human: bool = False
    position: str | None = None
    verdict: str | None = None
    participants: tuple[Participant, ...] = ()
    orchestrator: Participant | None = None
    charter: str | None = None
    replays: str | None = None
    synthesis_only: bool = False
    ticket: str | None = None
    discussion: str | None = None
    cost_usd: float = 0.0
    corrections: tuple[Correction, ...] = ()
    resolutions: tuple[Correction, ...] = ()
    attachments: tuple[Attached, ...] = ()
    after: str | None = None
    aside: bool = False
    # The paths of earlier decisions, as the judge linked them.
    supersedes: tuple[str, ...] = ()
    amends: tuple[str, ...] = ()
    relies_on: tuple[str, ...] = ()
    # The paths of the rulings that stood in its way when it was written.
    overturns: tuple[str, ...] = ()
    # The id of the open proposal to which it pointed, in place of one of its own.
    repeats: str | None = None
    rulings: tuple[Ruling, ...] = ()
    advice: str | None = None
    # None in a document without a memo, whose prose alone states them.
    disagreements: tuple[Stated, ...] | None = None
    # The seats of which the synthesis cites nothing.
    unheard: tuple[str, ...] = ()
    # The path of the standing document that it was to draft anew.
    revises: str | None = None
    predictions: tuple[Prediction, ...] = ()
    outcomes: tuple[Settled, ...] = ()
    # As its judge filed it, and the latest of its annotations.
    topic: str | None = None
    annotation: Annotation | None = None

    @property
    def ruling(self) -> Ruling | None:
        """The one that holds."""
        return self.rulings[-1] if self.rulings else None


@dataclass(frozen=True)
class Retraction:
    """`quoted_in` names the other files that held the conversation's words when it was retracted."""

    reason: str | None = None
    quoted_in: tuple[str, ...] = ()


@dataclass(frozen=True)
class Document:
    """`retraction` is set in a tombstone, and only there, and `claims` in an architecture decision record."""

    conversation: Conversation
    sections: list[Section]
    retraction: Retraction | None = None
    claims: Claims | None = None


def file_of(conversation: str) -> str:
    return f"conversations/{conversation[:7]}/{conversation}.md"


def files(folder: Folder) -> list[str]:
    """The path of every conversation, retracted ones included, since only their text tells them apart."""
    return [*filter(is_document, folder.walk("conversations")), *folders.files(folder)]


def is_elsewhere(name: str) -> bool:
    """Whether a conversation's file is in one of `[record] folders`, where kess writes nothing."""
    return not name.startswith("conversations/")


def split(folder: Folder, wanted: str) -> tuple[str, str]:
    """ID[#ANCHOR] as its two halves. A file that a person named may have a # in its name."""
    name, mark, anchor = wanted.rpartition("#")
    if not mark or fitting(files(folder), wanted):
        return wanted, ""
    if not name:
        raise KessError(f"{wanted} names no conversation. Put its id before the #.")
    if not anchor:
        raise KessError(f"{wanted} has nothing after its #. Name an anchor there, or leave the # out.")
    return name, anchor


def fitting(names: list[str], wanted: str) -> list[str]:
    """The files whose id is `wanted`, or else those that have it in their path."""
    whole = [name for name in names if wanted in (stem(name), name)]
    whole = whole or [name for name in names if is_elsewhere(name) and stem(name).endswith(f"/{wanted}")]
    return whole or [name for name in names if wanted and wanted in name]


def find(folder: Folder, wanted: str) -> str:
    return only(files(folder), wanted)


def only(names: list[str], wanted: str) -> str:
    """The only file that fits."""
    found = fitting(names, wanted)
    if len(found) > 1:
        raise KessError(f"{wanted} fits {listing(map(stem, found[-5:]))}. Give more of the id.")
    if not found:
        raise KessError(f"There is no conversation {wanted}.{did_you_mean(wanted, map(stem, names))}")
    return found[0]


def write(document: Document) -> str:
    front = asdict(document.conversation)
    for key in ("path", "corrections", "resolutions", "rulings", "advice", "outcomes", "annotation"):
        del front[key]
    for key in ("participants", "attachments", *LINKS, "overturns", "unheard", "predictions"):
        front[key] = list(front[key])
    stated = front.pop("disagreements")
    if stated is not None:
        front["disagreements"] = list(stated)
    for key in _OPTIONAL:
        if not front[key]:
            del front[key]
    for participant in (*front["participants"], front.get("orchestrator")):
        if participant and not participant["substituted"]:
            del participant["substituted"]
    return front_matter.write(front, document.conversation.title, markdown.write(document.sections))


def is_refuted(front: Conversation, record: str | None) -> bool:
    """Whether a prediction of its has gone against it, as this record has settled that."""
    own = [outcome for outcome in front.outcomes if record in (None, outcome.record)]
    for number, prediction in enumerate(front.predictions, 1):
        state = corrections.state_of([outcome for outcome in own if outcome.prediction == anchor_of(number)])
        if state in ("yes", "no") and state != prediction.needs:
            return True
    return False


def as_written(front: Conversation) -> Conversation:
    """With the collective's own position, whatever a person has ruled since."""
    return replace(front, position=front.advice, advice=None, rulings=()) if front.rulings else front


def newest_first(folder: Folder) -> list[Conversation]:
    """The front matter of all that `read_all` gives. Of two in one second, the run that began later comes first."""
    runs = receipts.last_runs(folder.walk("conversations"))
    fronts = [document.conversation for document in read_all(folder)]
    return sorted(fronts, key=lambda front: (front.date, runs.get(front.id, ""), front.path), reverse=True)


def read_all(folder: Folder) -> Iterator[Document]:
    """All but the retracted. One bad document is reported and skipped."""
    names = folder.walk("conversations")
    corrected = corrections.by_conversation(names)
    for name in (*filter(is_document, names), *folders.files(folder)):
        try:
            document = read(folder, name, corrected.get(name, ()))
        except KessError as error:
            log.warning("Skipped: %s", error)
            continue
        if not document.retraction:
            yield document


def sections(folder: Folder, front: Conversation) -> list[Section]:
    """The sections of a conversation, without parsing its front matter again, which is the slower half."""
    if front.status == "unverifiable":
        return legacy.read(printable(folder.read(front.path, MAX_BYTES) or ""), front.path).sections
    return markdown.read(front_matter.body(printable(folder.read(front.path, MAX_BYTES) or "")))


def read(folder: Folder, name: str, correction_files: Iterable[str] | None = None) -> Document:
    """A conversation, or its tombstone. Giving `correction_files` spares the search for them."""
    if correction_files is None:
        correction_files = corrections.files_of(folder, name)
    text = printable(folder.read(name, MAX_BYTES) or "")
    # A team's file is never taken for kess's own, whatever its front matter says.
    parsed = None if is_elsewhere(name) else front_matter.read(text, "conversation", name)
    added = list(corrections.read_all(folder, correction_files).values())
    if parsed is None:
        reading = legacy.read(text, name)
        if is_elsewhere(name) and not reading.date:
            reading = replace(reading, date=folders.day_added(folder, name))
        added = [_as_of_today(notice, text, reading) for notice in added]
        older = _with_notices(folder, _older(reading, name), added)
        return Document(older, reading.sections, claims=reading.claims)
    front, body = parsed
    retraction = None
    if front["status"] == "retracted":
        retraction = Retraction(known(Retraction, front).get("reason"), tuple(front.get("quoted_in", ())))
    judge = front.get("orchestrator")
    typed: dict[str, Any] = {
        "id": stem(name),
        "path": name,
        "participants": tuple(map(_participant, front.get("participants", ()))),
        "orchestrator": judge and _participant(judge),
        "attachments": tuple(Attached(**known(Attached, file)) for file in front.get("attachments", ())),
    }
    typed |= {link: tuple(map(printable, front.get(link, ()))) for link in (*LINKS, "overturns")}
    typed["unheard"] = tuple(front.get("unheard", ()))
    typed["predictions"] = stored_predictions(front.get("predictions", ()))
    if "disagreements" in front:
        typed["disagreements"] = tuple(map(_stated, front["disagreements"]))
    stated = Conversation(**known(Conversation, front) | typed)
    conversation = _with_notices(folder, stated, [] if retraction else added)
    return Document(conversation, markdown.read(body), retraction)


def _as_of_today(notice: Notice, text: str, reading: Reading) -> Notice:
    if isinstance(notice, Annotation):
        return corrections.as_of_today(notice, text, reading.position)
    return notice


def _stated(values: Mapping[str, Any]) -> Stated:
    seats, points = tuple(values["seats"]), tuple(values["points"])
    return Stated(values["type"], printable(values["claim"]), seats, points)


def _participant(values: Mapping[str, Any]) -> Participant:
    return Participant(**known(Participant, values))


def _with_notices(folder: Folder, front: Conversation, added: list[Notice]) -> Conversation:
    notices = [notice for notice in added if isinstance(notice, Correction)]
    annotations = [notice for notice in added if isinstance(notice, Annotation)]
    rulings = [notice for notice in added if isinstance(notice, Ruling)]
    if annotations and annotations[-1].gives_position:
        front = replace(front, position=annotations[-1].passage)
    # In a fork, its own ruling holds against its parent's, however late that one came.
    if len({ruling.record for ruling in rulings}) > 1 and folder.exists(config.FILE):
        own = folder.config().id
        rulings.sort(key=lambda ruling: ruling.record == own)
    return replace(
        front,
        corrections=tuple(notice for notice in notices if not notice.resolves),
        resolutions=tuple(notice for notice in notices if notice.resolves),
        rulings=tuple(rulings),
        annotation=annotations[-1] if annotations else None,
        outcomes=tuple(notice for notice in added if isinstance(notice, Settled)),
        position=rulings[-1].text if rulings else front.position,
        advice=front.position if rulings else None,
    )


def _older(reading: Reading, name: str) -> Conversation:
    judge = reading.orchestrator
    return Conversation(
        stem(name),
        name,
        reading.title,
        reading.date,
        position=reading.position,
        participants=tuple(map(_as_participant, reading.speakers)),
        orchestrator=_as_participant(judge) if judge else None,
    )


def _as_participant(speaker: Speaker) -> Participant:
    return Participant(speaker.seat, speaker.name, speaker.model, None, "answered")


def is_document(name: str) -> bool:
    """Whether a file below conversations/ is a conversation, by its name."""
    is_correction = "/corrections/" in name and corrections.NAME.fullmatch(name)
    return is_markdown(name) and not is_correction
