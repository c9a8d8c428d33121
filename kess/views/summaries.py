"""What lists need to know of each document, so that none of them has to read the whole record."""

import html
import json
import logging
import marshal
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

from kess import config
from kess.deliberation import protocols
from kess.errors import KessError
from kess.legacy.adr import Claims
from kess.markdown import Section, unescape
from kess.record import conversation, corrections, disagreements, folders, proposals, receipts, topics
from kess.record.cache import marks, seal, tables
from kess.record.cache.values import UNSETTLED, forget
from kess.record.conversation import LINKS, Attached, Conversation, Participant, Stated
from kess.record.corrections import Annotation, Correction, Ruling, Settled
from kess.record.disagreements import Disagreement, Quote, Resolution
from kess.record.folder import Folder
from kess.record.minutes import Forecast, Plan, Prediction, Synthesis
from kess.record.proposals import Proposal
from kess.record.questions import key_of, narrowed, question_key, revision_of
from kess.record.shapes import field_names
from kess.text import listing, one_line, printable, stem

# Wider than Markdown's own rules. A target that is no link only makes a page be built again.
_TARGET = re.compile(r"\](?:\(|:)\s*(?:<([^<>\n#]{1,1000})|((?:[^\s()#]|\([^\s()]{0,99}\)){1,1000}))")

# A role with the agent who played it, such as `Critic (Vera)`.
_PLAYED = re.compile(r"^.* \(([^()]+)\)$")

# How many conversations' sections are kept after reading them, which bounds the memory of a first build.
_MOST_KEPT = 2000

log = logging.getLogger("kess")


class Summary(NamedTuple):
    """What lists show of one conversation. It is a tuple because ten thousand are made at every commit."""

    path: str
    # Changes with the document, its receipts and its corrections.
    stamp: str
    date: str
    status: str
    # The id of its last run, which orders two of one second.
    run: str
    cost_usd: float
    # The key that it shares with other conversations on the same question.
    question: str
    # The key of its title alone, and in a line what else came with the question.
    wording: str
    given: str
    decided: bool
    aside: bool
    # The id of the record that held it, where its receipts say.
    record: str
    # When a person gave the ruling that holds, and the id of the record in which they did. Empty if none has.
    ruled: str
    ruled_in: str
    # Each of its links to a decision, and each ruling that it `overturns`: that word, and a path.
    ties: Sequence[tuple[str, str]]
    # What an architecture decision record says of itself, as in `Claims`.
    own_status: str
    references: Sequence[tuple[str, str, str]]
    repeats: str | None
    # For each disagreement: its seats, or "" if only a person can resolve it, or None if a person has.
    sides: Sequence[str | None]
    # The seats that were heard, and took part in no disagreement.
    content: Sequence[str]
    # Rows of Member as JSON, so that conversations in which the same seats fared alike can be grouped by it.
    roster: str
    # The record's other files to which it links.
    links: Sequence[str]
    replays: str | None
    revises: str | None
    predicts: bool
    # The topic that it was filed under, by its judge or an annotation, and the links that an annotation gives it.
    topic: str
    labelled: Sequence[tuple[str, str]]
    # Its front matter and its disagreements, marshalled, since a build shows only a few of them.
    detail: bytes

    def front(self) -> Conversation:
        return _front(self.detail)

    def disagreements(self) -> Iterator[Disagreement]:
        _, rows = marshal.loads(self.detail)
        for row in rows:
            values = dict(zip(field_names(Disagreement), row, strict=True))
            values["quotes"] = tuple(starmap(Quote, values["quotes"]))
            if values["resolved"]:
                values["resolved"] = Resolution(*values["resolved"])
            yield Disagreement(**values)


class Member(NamedTuple):
    """One seat in one conversation. `claimed` means that no receipt backs the `requested` model."""

    # Where the seat is a role, the name of the agent who played it.
    name: str
    requested: str
    served: str | None
    judged: bool
    claimed: bool
    outcome: str
    substituted: bool
    dissented: bool


class Proposed(NamedTuple):
    """What lists show of one proposal. `detail` is its front matter as JSON."""

    path: str
    stamp: str
    date: str
    # `retracted` for a tombstone.
    status: str
    run: str
    links: Sequence[str]
    detail: str

    def proposal(self) -> Proposal:
        return Proposal(**json.loads(self.detail))


Listed = Summary | Proposed
# The places of the fields with which both begin, for rows from the cache, which are plain tuples.
_PATH, _STAMP, _DATE, _STATUS, _RUN = range(5)


@dataclass(frozen=True)
class Contents:
    """Oldest first, tombstones too. `receipts` has the files of each plan, with or without a conversation."""

    conversations: list[Summary]
    proposals: list[Proposed]
    receipts: Mapping[str, list[str]]
    corrections: Mapping[str, list[str]]
    # By path, the sections of conversations that had no summary yet, so that a build need not read them twice.
    just_read: Mapping[str, list[Section]]


def read(folder: Folder) -> Contents:
    """One bad document is reported and skipped."""
    present = marks.by_path(folder, "conversations") | folders.marked(folder)
    receipt_files, correction_files, conversation_stamps = _stamped(present)
    try:
        found = marks.by_path(folder, proposals.HOME)
    except KessError as error:
        log.warning("Skipped: %s", error)
        found = {}
    proposal_stamps = {name: str(mark) for name, mark in found.items() if proposals.is_document(name)}
    # Rows are taken out as their files are met, so those that are left are of files that are gone.
    cached = tables.load(folder, tables.SUMMARIES)
    changes: dict[str, tables.Row | None] = {}
    just_read: dict[str, list[Section]] = {}

    def rows(stamps: Mapping[str, str], summarise: Callable[[str, str], Listed]) -> list[tables.Row]:
        current = []
        for name, stamp in stamps.items():
            row = cached.pop(name, None)
            if row is None or row[_STAMP] != stamp:
                try:
                    changes[name] = row = tuple(summarise(name, stamp))
                except KessError as error:
                    log.warning("Skipped: %s", error)
                    if row:
                        changes[name] = None
                    continue
            current.append(row)
        # By date, run and path, in three passes, since comparing triples takes far longer.
        for field in (_PATH, _RUN, _DATE):
            current.sort(key=itemgetter(field))
        return current

    def last_run(name: str) -> str:
        return receipts.last_runs(receipt_files.get(stem(name), ())).get(stem(name), "")

    def summary(name: str, stamp: str) -> Summary:
        document = conversation.read(folder, name, correction_files.get(name, ()))
        if len(just_read) < _MOST_KEPT:
            just_read[name] = document.sections
        plan = receipts.first_plan(folder, sorted(receipt_files.get(stem(name), ())))
        return _summary(document, stamp, last_run(name), plan)

    def proposal(name: str, stamp: str) -> Proposed:
        return _proposed(proposals.read(folder, name), stamp, last_run(name))

    summaries = list(map(Summary._make, rows(conversation_stamps, summary)))
    proposed = list(map(Proposed._make, rows(proposal_stamps, proposal)))
    tables.save(folder, tables.SUMMARIES, dict.fromkeys(cached) | changes)
    # A retraction that came from another clone has left its words in this one's search index and other caches.
    has_new_tombstone = any(row and row[_STATUS] == "retracted" for row in changes.values())
    if has_new_tombstone and folder.exists(config.FILE):
        with suppress(KessError, OSError):
            seal.discard(folder, tables.INDEX)
            forget(folder, UNSETTLED)
    return Contents(summaries, proposed, receipt_files, correction_files, just_read)


def _stamped(present: Mapping[str, int]) -> tuple[dict[str, list[str]], dict[str, list[str]], dict[str, str]]:
    """From the marks of the files: the receipts by plan, and each document's corrections and stamp."""
    receipt_files: dict[str, list[str]] = defaultdict(list)
    receipt_marks: dict[str, str] = defaultdict(str)
    others = []
    for name, mark in present.items():
        if name.endswith(".jsonl"):
            plan = name.rpartition("/")[2].partition(".")[0]
            receipt_files[plan].append(name)
            receipt_marks[plan] += f" {mark}"
        else:
            others.append(name)
    documents = filter(conversation.is_document, others)
    stamps = {name: f"{present[name]}{receipt_marks.get(stem(name), '')}" for name in documents}
    correction_files = corrections.by_conversation(sorted(name for name in others if "/corrections/" in name))
    for name in correction_files.keys() & stamps.keys():
        stamps[name] += "".join(f" {present[correction]}" for correction in correction_files[name])
    return receipt_files, correction_files, stamps


def receipts_of(contents: Contents, plan: str) -> list[str]:
    return sorted(filter(receipts.NAME.fullmatch, contents.receipts.get(plan, ())))


@lru_cache(2000)
def members_of(roster: str) -> tuple[Member, ...]:
    """The participants and then the judge. Cached, since most conversations share a few rosters."""
    return tuple(map(Member._make, json.loads(roster)))


@lru_cache(2000)
def _front(detail: bytes) -> Conversation:
    """Cached, since several lists show the same conversation."""
    row, _ = marshal.loads(detail)
    front = dict(zip(field_names(Conversation), row, strict=True))
    front["participants"] = tuple(starmap(Participant, front["participants"]))
    if front["orchestrator"]:
        front["orchestrator"] = Participant(*front["orchestrator"])
    if front["disagreements"]:
        front["disagreements"] = tuple(starmap(Stated, front["disagreements"]))
    front["attachments"] = tuple(starmap(Attached, front["attachments"]))
    for key in ("corrections", "resolutions"):
        front[key] = tuple(starmap(Correction, front[key]))
    front["rulings"] = tuple(starmap(Ruling, front["rulings"]))
    if front["annotation"]:
        front["annotation"] = Annotation(*front["annotation"])
    front["outcomes"] = tuple(starmap(Settled, front["outcomes"]))
    front["predictions"] = tuple(
        Prediction(statement, due, check, needs, tuple(starmap(Forecast, forecasts)))
        for statement, due, check, needs, forecasts in front["predictions"]
    )
    return Conversation(**front)


def _plain(value: Any) -> Any:
    """`dataclasses.astuple`, without the copying that makes it slow."""
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    if hasattr(value, "__dataclass_fields__"):
        return tuple(map(_plain, vars(value).values()))
    return value


def _summary(document: conversation.Document, stamp: str, run: str, plan: Plan | None) -> Summary:
    front, sections = document.conversation, document.sections
    found = [disagreement for _, disagreement in disagreements.recorded(front, sections)]
    parties = {seat for disagreement in found for seat in disagreement.seats}
    passed_over = parties | disagreements.unheard(front, sections)
    by_kess = front.status != "unverifiable"
    heard = []
    # Another judge of the same answers shows no change of mind.
    if by_kess and not front.synthesis_only:
        heard = [who.seat for who in front.participants if who.outcome == "answered"]
    hashes = [file.sha256 for file in front.attachments] + revision_of(plan)
    notes = printable(plan.notes) if plan else ""
    ruling, claims = front.ruling, document.claims or Claims()
    return Summary(
        path=front.path,
        stamp=stamp,
        date=front.date,
        status=front.status,
        run=run,
        cost_usd=front.cost_usd,
        question=narrowed(question_key(document), notes, hashes, front.after, front.ticket),
        wording=key_of(front.title),
        given=_given(front, notes),
        decided=bool(front.position),
        aside=front.aside,
        record=plan.record if plan else "",
        ruled=ruling.date if ruling else "",
        ruled_in=(ruling.record or "") if ruling else "",
        ties=ties_of(front),
        own_status=claims.status,
        references=claims.links,
        repeats=front.repeats,
        sides=[_sides(disagreement) for disagreement in found],
        content=[seat for seat in heard if seat not in passed_over],
        roster=json.dumps(_roster(front, found)),
        links=links_in(front.path, sections, by_kess=by_kess),
        replays=front.replays,
        revises=front.revises,
        predicts=bool(front.predictions),
        topic=topics.tidied(front.topic or (front.annotation.topic if front.annotation else "")),
        labelled=front.annotation.links if front.annotation and not by_kess else (),
        detail=marshal.dumps(_plain((front, found))),
    )


def _given(front: Conversation, notes: str) -> str:
    parts = {
        "Ticket": front.ticket,
        "Attached": listing(f"{file.name} ({file.sha256[:8]})" for file in front.attachments),
        "Follows up": front.after,
        "Revises": f"{front.revises}, as of {front.date[:10]}" if front.revises else "",
        "Notes": "" if front.ticket else notes,
    }
    return "; ".join(f"{label}: {one_line(text, 300)}" for label, text in parts.items() if text)


def ties_of(source: Conversation | Synthesis) -> list[tuple[str, str]]:
    """A link that is given twice counts once."""
    ties = [(kind, path) for kind in (*LINKS, "overturns") for path in getattr(source, kind)]
    return list(dict.fromkeys(ties))


def _sides(disagreement: Disagreement) -> str | None:
    if disagreement.resolved:
        return None
    return "" if disagreement.type == "objection" else " ".join(disagreement.seats)


def _roster(front: Conversation, found: Iterable[Disagreement]) -> list[Member]:
    has_roles = protocols.traits_of(front.protocol).has_roles
    dissenters = {
        seat for disagreement in found if disagreement.type == "dissent" for seat in disagreement.seats
    }
    return [
        Member(
            name=_PLAYED.sub(r"\1", who.name) if has_roles else who.name,
            requested=who.requested,
            served=who.served,
            judged=who is front.orchestrator,
            claimed=front.status == "unverifiable",
            outcome=who.outcome,
            substituted=who.substituted,
            dissented=who.seat in dissenters,
        )
        for who in (*front.participants, front.orchestrator)
        if who
    ]


def _proposed(document: proposals.Document, stamp: str, run: str) -> Proposed:
    proposal = document.proposal
    status = "retracted" if document.tombstone else proposal.status
    links = links_in(proposal.path, document.sections, by_kess=bool(proposal.conversation))
    return Proposed(proposal.path, stamp, proposal.date, status, run, links, json.dumps(vars(proposal)))


def links_in(path: str, sections: Iterable[Section], *, by_kess: bool) -> tuple[str, ...]:
    """The files that a document may link to, but for its own receipts."""
    targets: set[str] = set()
    for section in sections:
        for block in section.blocks:
            # In what kess wrote, a link in someone's quoted words leads nowhere.
            if "]" in block.text and (block.kind == "prose" or not by_kess):
                targets.update(found[1] or found[2] for found in _TARGET.finditer(block.text))
    targets |= {html.unescape(unescape(target)) for target in targets}
    local = [target for target in targets if ":" not in target]
    if by_kess:
        local = [target for target in local if not target.startswith("receipts/")]
    return tuple(sorted({leads_to(path, target) for target in local}))


def leads_to(document: str, target: str) -> str:
    """The path from the record's root of a link's target."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(document), unquote(target))).lstrip("/")
