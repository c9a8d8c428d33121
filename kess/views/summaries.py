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
from kess.errors import KessError
from kess.markdown import Section, unescape
from kess.record import conversation, corrections, disagreements, proposals, receipts
from kess.record.cache import marks, tables
from kess.record.conversation import Conversation, Participant
from kess.record.corrections import Correction
from kess.record.disagreements import Disagreement, Quote, Resolution
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.record.questions import question_key
from kess.record.shapes import field_names
from kess.text import stem

# Wider than Markdown's own rules. A target that is no link only makes a page be built again.
_TARGET = re.compile(r"\](?:\(|:)\s*(?:<([^<>\n#]{1,1000})|((?:[^\s()#]|\([^\s()]{0,99}\)){1,1000}))")

_PLAYED = re.compile(r"^.* \(([^()]+)\)$")

log = logging.getLogger("kess")


class Summary(NamedTuple):
    """Of a conversation. It is a tuple because ten thousand are made at every commit."""

    path: str
    # Changes with the document, its receipts and its corrections.
    stamp: str
    date: str
    status: str
    cost_usd: float
    question: str
    decided: bool
    # For each disagreement: its seats, "" if no conversation can resolve it, or None if a person has.
    sides: Sequence[str | None]
    # The seats that were heard, and took part in no disagreement.
    content: Sequence[str]
    # JSON, the same text wherever the same seats fared the same: rows of Sitter.
    roster: str
    # The record's other files to which it links.
    links: Sequence[str]
    replays: str | None
    # Its front matter and its disagreements, marshalled, since a build shows only a few of them.
    detail: bytes

    def front(self) -> Conversation:
        return _front(self.detail)

    def disagreements(self) -> Iterator[Disagreement]:
        for values in marshal.loads(self.detail)[1]:
            each = dict(zip(field_names(Disagreement), values, strict=True))
            each["quotes"] = tuple(starmap(Quote, each["quotes"]))
            each["resolved"] = each["resolved"] and Resolution(*each["resolved"])
            yield Disagreement(**each)


class Sitter(NamedTuple):
    """One seat in one conversation. `requested` is the model claimed, where it is `claimed`."""

    # Of the agent, where the seat is a role.
    name: str
    requested: str
    served: str | None
    judged: bool
    claimed: bool
    outcome: str
    substituted: bool
    dissented: bool


class Proposed(NamedTuple):
    path: str
    stamp: str
    date: str
    # `retracted` for a tombstone.
    status: str
    links: Sequence[str]
    detail: str

    def proposal(self) -> Proposal:
        return Proposal(**json.loads(self.detail))


Listed = Summary | Proposed


@dataclass(frozen=True)
class Contents:
    """Oldest first, tombstones too. `receipts` has the files of each plan, with or without a conversation."""

    conversations: list[Summary]
    proposals: list[Proposed]
    receipts: Mapping[str, list[str]]
    corrections: Mapping[str, list[str]]


def read(folder: Folder) -> Contents:
    """One bad document is reported and skipped."""
    beside, corrected, documents = _stamped(marks.by_path(folder, "conversations"))
    try:
        found = marks.by_path(folder, proposals.HOME)
    except KessError as error:
        log.warning("Skipped: %s", error)
        found = {}
    proposed = {name: str(stamp) for name, stamp in found.items() if proposals.is_document(name)}
    kept, changes = tables.load(folder, tables.SUMMARIES), dict[str, tables.Row | None]()

    def rows(files: Mapping[str, str], summarise: Callable[[str, str], tables.Row]) -> list[tables.Row]:
        every = []
        for name, stamp in files.items():
            if (row := kept.pop(name, None)) is None or row[1] != stamp:
                try:
                    changes[name] = row = tuple(summarise(name, stamp))
                except KessError as error:
                    log.warning("Skipped: %s", error)
                    changes.update({name: None} if row else {})
                    continue
            every.append(row)
        # By date and then by path, in two passes, since comparing pairs takes far longer.
        return sorted(sorted(every, key=itemgetter(0)), key=itemgetter(2))

    def summary(name: str, stamp: str) -> Summary:
        return _summary(conversation.read(folder, name, corrected.get(name, ())), stamp)

    def proposal(name: str, stamp: str) -> Proposed:
        return _proposed(proposals.read(folder, name), stamp)

    every = list(map(Summary._make, rows(documents, summary)))
    listed = list(map(Proposed._make, rows(proposed, proposal)))
    tables.save(folder, tables.SUMMARIES, dict.fromkeys(kept) | changes)
    if any(row and row[3] == "retracted" for row in changes.values()) and folder.exists(config.FILE):
        from kess.views.search import index

        # The retraction may have come from another clone.
        with suppress(KessError, OSError):
            index.discard(folder)
    return Contents(every, listed, beside, corrected)


def _stamped(present: Mapping[str, int]) -> tuple[dict[str, list[str]], dict[str, list[str]], dict[str, str]]:
    """From the marks of conversations/: the receipts by plan, and each document's corrections and stamp."""
    beside, marked, others = defaultdict[str, list[str]](list), defaultdict[str, str](str), []
    for name, mark in present.items():
        if name.endswith(".jsonl"):
            plan = name.rpartition("/")[2].partition(".")[0]
            beside[plan].append(name)
            marked[plan] += f" {mark}"
        else:
            others.append(name)
    documents = filter(conversation.is_document, others)
    stamps = {name: f"{present[name]}{marked.get(stem(name), '')}" for name in documents}
    corrected = corrections.by_conversation(sorted(name for name in others if "/corrections/" in name))
    for name in corrected.keys() & stamps.keys():
        stamps[name] += "".join(f" {present[each]}" for each in corrected[name])
    return beside, corrected, stamps


def receipts_of(contents: Contents, plan: str) -> list[str]:
    return sorted(filter(receipts.NAME.fullmatch, contents.receipts.get(plan, ())))


@lru_cache(2000)
def _front(detail: bytes) -> Conversation:
    """Several lists show the same conversation."""
    front = dict(zip(field_names(Conversation), marshal.loads(detail)[0], strict=True))
    judge = front["orchestrator"]
    front["participants"] = tuple(starmap(Participant, front["participants"]))
    front["orchestrator"] = judge and Participant(*judge)
    for key in ("corrections", "resolutions"):
        front[key] = tuple(starmap(Correction, front[key]))
    return Conversation(**front)


def _plain(value: Any) -> Any:
    """`dataclasses.astuple`, without the copying that makes it slow."""
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    return _plain(tuple(vars(value).values())) if hasattr(value, "__dataclass_fields__") else value


def _summary(document: conversation.Document, stamp: str) -> Summary:
    # The protocols bring asyncio and Jinja, over 0.1 s, and most commands find every summary in the cache.
    from kess.deliberation import protocols

    front, sections = document.conversation, document.sections
    found = [each for _, each in disagreements.recorded(front, sections)]
    parties = {seat for each in found for seat in each.seats}
    dissenters = {seat for each in found if each.type == "dissent" for seat in each.seats}
    passed_over = parties | disagreements.unheard(sections)
    claimed = front.status == "unverifiable"
    has_roles = protocols.traits_of(front.protocol).has_roles
    roster = [
        Sitter(
            _PLAYED.sub(r"\1", each.name) if has_roles else each.name,
            each.requested,
            each.served,
            each is front.orchestrator,
            claimed,
            each.outcome,
            each.substituted,
            each.seat in dissenters,
        )
        for each in filter(None, (*front.participants, front.orchestrator))
    ]
    # Another judge of the same answers shows no change of mind.
    asked = () if claimed or front.synthesis_only else front.participants
    heard = (each.seat for each in asked if each.outcome == "answered")
    return Summary(
        path=front.path,
        stamp=stamp,
        date=front.date,
        status=front.status,
        cost_usd=front.cost_usd,
        question=question_key(document),
        decided=bool(front.position),
        sides=[
            None if each.resolved else " ".join(each.seats) * (each.type != "objection") for each in found
        ],
        content=[seat for seat in heard if seat not in passed_over],
        roster=json.dumps(roster),
        links=_links(front.path, sections, own=not claimed),
        replays=front.replays,
        detail=marshal.dumps(_plain((front, found))),
    )


def _proposed(document: proposals.Document, stamp: str) -> Proposed:
    proposal = document.proposal
    status = "retracted" if document.tombstone else proposal.status
    links = _links(proposal.path, document.sections, own=bool(proposal.conversation))
    return Proposed(proposal.path, stamp, proposal.date, status, links, json.dumps(vars(proposal)))


def _links(path: str, sections: Iterable[Section], *, own: bool) -> tuple[str, ...]:
    """In what kess wrote, only its `own` prose has links that lead anywhere in the record."""
    texts = (block.text for each in sections for block in each.blocks if block.kind == "prose" or not own)
    targets = {found[1] or found[2] for text in texts if "]" in text for found in _TARGET.finditer(text)}
    targets |= {html.unescape(unescape(each)) for each in targets}
    local = (each for each in targets if ":" not in each and not (own and each.startswith("receipts/")))
    return tuple(sorted({leads_to(path, each) for each in local}))


def leads_to(document: str, target: str) -> str:
    """The path from the record's root of a link's target."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(document), unquote(target))).lstrip("/")
