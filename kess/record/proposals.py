"""Proposals: what a conversation asks a person to decide, and what they decided."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Literal
from urllib.parse import quote

from kess import legacy, markdown
from kess.errors import KessError
from kess.markdown import Block, Section, escape
from kess.record import conversation, drafts, front_matter, receipts, shapes
from kess.record.conversation import Conversation
from kess.record.disagreements import number_of, seat_of
from kess.record.folder import Folder
from kess.record.front_matter import SUFFIXES
from kess.record.minutes import Draft, Recalled
from kess.text import did_you_mean, listing, one_line, printable, stem

Status = Literal["open", "accepted", "rejected", "withdrawn"]

HOME = "proposals"
# The heading under which a proposal shows its draft.
DRAFT = "Draft"
MAX_BYTES = 10_000_000
_STATUS_LINE = re.compile(r"^(?:[-*] )?[*_]*Status[*_]*:[*_ ]*(.*)$", re.MULTILINE | re.IGNORECASE)
# The first word of a status line in the older shape. Any other leaves the proposal open.
_CLOSING_WORDS: dict[Status, str] = {
    "accepted": "accepted|approved|ratified|adopted|implemented|done|completed?|finished|merged|shipped",
    "rejected": "rejected|declined",
    "withdrawn": "withdrawn|superseded|abandoned|closed|obsolete|deprecated|cancell?ed",
}

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Proposal:
    """`record` and `conversation` are None for a proposal that kess did not write."""

    id: str
    path: str
    title: str
    status: Status
    date: str
    record: str | None = None
    conversation: str | None = None
    decided: str | None = None
    reason: str | None = None
    # The path of the document that its draft changes. The rest is set once that is accepted.
    revises: str | None = None
    accepted_by: str | None = None
    # Whether its pull request was merged with other words than those drafted.
    reworded: bool = False


@dataclass(frozen=True)
class Document:
    """`body` is the Markdown below the title. A tombstone is what a retraction leaves of a proposal."""

    proposal: Proposal
    body: str
    tombstone: bool = False

    @property
    def sections(self) -> list[Section]:
        if self.proposal.conversation:
            return markdown.read(self.body)
        # A person's Markdown may have blank lines inside a list or a fence, so it stays in one piece.
        return [Section("", (Block("prose", self.body),))]


def file_of(proposal: str) -> str:
    return f"{HOME}/{proposal}.md"


def files(folder: Folder) -> list[str]:
    return list(filter(is_document, folder.walk(HOME)))


def is_document(name: str) -> bool:
    file = name.lower().rpartition("/")[2]
    return file.endswith(SUFFIXES) and not file.startswith("readme.")


def find(folder: Folder, wanted: str) -> str:
    """The file whose id is `wanted`, or the only one that has it in its id."""
    ids = {name: stem(name) for name in files(folder)}
    found = [name for name in ids if wanted in (name, ids[name])]
    if not found:
        found = [name for name in ids if wanted and wanted in ids[name]]
    if len(found) > 1:
        raise KessError(f"{wanted} fits {listing(ids[name] for name in found[-5:])}. Give more of the id.")
    if not found:
        hint = did_you_mean(wanted, ids.values()) or " `kess proposal list` shows the ids."
        raise KessError(f"There is no proposal {wanted}.{hint}")
    return found[0]


def read_all(folder: Folder, *, tombstones: bool = False) -> list[Proposal]:
    """Oldest first. One bad file is reported and skipped."""
    return [document.proposal for document in documents(folder) if tombstones or not document.tombstone]


def undecided(folder: Folder, record_id: str) -> list[Proposal]:
    """What waits on this record's operator: a fork is not held up by its parent's proposals."""
    own = [proposal for proposal in read_all(folder) if proposal.record in (None, record_id)]
    return [proposal for proposal in own if proposal.status == "open"]


def documents(folder: Folder) -> list[Document]:
    """Oldest first, tombstones too."""
    found = []
    for name in files(folder):
        try:
            found.append(read(folder, name))
        except KessError as error:
            log.warning("Skipped: %s", error)
    return sorted(found, key=lambda document: (document.proposal.date, document.proposal.path))


def read(folder: Folder, name: str) -> Document:
    return parse(folder.read(name, MAX_BYTES) or "", name)


def parse(text: str, name: str) -> Document:
    text = printable(text)
    parsed = front_matter.read(text, "proposal", name)
    if parsed is None:
        return _read_plain(text, name)
    values, body = parsed
    stated = shapes.known(Proposal, values)
    stated.update(id=stem(name), path=name)
    proposal = Proposal(**stated)
    return Document(proposal, body.lstrip("\n"), values.get("retracted", False))


def write(
    folder: Folder,
    *,
    title: str,
    action: str,
    front: Conversation,
    record: str,
    draft: Draft | None = None,
    recalled: Sequence[Recalled] = (),
) -> str:
    """Write a conversation's proposal, unless it has one, and return its path. A draft cites from `recalled`."""
    name = file_of(front.id)
    if folder.exists(name):
        return name
    source = f"From the conversation: [{escape(front.title)}](../{front.path})"
    grounds = [source]
    if front.position:
        grounds = [escape(front.position), source, pointer_to_dissent(front.path)]
    sections = [
        Section("Action", (Block("quote", printable(action).strip()),)),
        Section("Position", tuple(Block("prose", text) for text in grounds)),
    ]
    if front.overturns:
        sections.append(Section("What accepting would change", tuple(_at_stake(folder, front))))
    title = one_line(title) or front.title
    proposal = Proposal(front.id, name, title, "open", front.date, record, front.id)
    if draft and draft.changes:
        sections.append(Section(DRAFT, tuple(_drafted(draft, front, recalled))))
        proposal = replace(proposal, revises=draft.path)
    save(folder, Document(proposal, markdown.write(sections)))
    return name


def pointer_to_dissent(path: str) -> str:
    return f"Read [its dissent](../{path}#dissent) before you decide."


def _drafted(draft: Draft, front: Conversation, recalled: Sequence[Recalled]) -> Iterator[Block]:
    """For each change: why, on what grounds, and its diff."""
    titles = {decision.path: decision.title for decision in recalled}
    names = {who.seat: who.name for who in front.participants}
    for change, hunk in zip(draft.changes, drafts.hunks(draft), strict=True):
        grounds = []
        for path in change.decisions:
            grounds.append(f"[{escape(one_line(titles[path], 120))}](../{quote(path, errors='replace')})")
        for point in change.points:
            speaker = f"{escape(names.get(seat_of(point), ''))} ¶{number_of(point, False)}"
            grounds.append(f"[{speaker}](../{front.path}#{point})")
        yield Block(
            "prose", f"**{escape(change.heading) or 'The opening'}:** {escape(change.reason)}".strip()
        )
        yield Block("prose", f"Rests on: {'; '.join(grounds)}")
        yield Block("quote", drafts.fenced(hunk))


def draft_of(folder: Folder, proposal: Proposal) -> Draft:
    """The draft of a proposal that `revises` a document, from its conversation's receipts. Raises KessError."""
    for attempt in reversed(receipts.attempts_at(folder, proposal.id)):
        result = attempt.result
        if result and result.time == proposal.date:
            with suppress(KeyError, TypeError):
                draft = drafts.stored_in(result.synthesis or {})
                if draft and draft.path == proposal.revises:
                    return draft
    raise KessError(f"The receipts of {proposal.id} do not hold its draft. Restore them from git.")


def _at_stake(folder: Folder, front: Conversation) -> Iterator[Block]:
    """Each decision of a person's that stands in the proposal's way, in its words of today."""
    for path in front.overturns:
        held = None
        # One that is gone or unreadable is still named.
        with suppress(KessError):
            held = conversation.read(folder, path).conversation
        what = "A person's ruling" if held and held.ruling else "What a person accepted"
        link = f"[{escape(stem(path))}](../{quote(path, errors='replace')})"
        effect = "amends" if path in front.amends else "ends"
        yield Block("prose", f"**{what}**, on {link}. Accepting this {effect} it. Until then, it stands.")
        if held and held.position:
            yield Block("quote", held.position)
    if not {*front.supersedes, *front.amends}.intersection(front.overturns):
        yield Block(
            "prose",
            "The two may mean the same, which kess cannot tell. Accepting then changes only the words.",
        )


def decided(
    document: Document, status: Status, reason: str | None, date: str, position: str | None = None
) -> Document:
    """The same proposal, with the decision above its text, and any position that the person gave with it."""
    proposal = replace(document.proposal, status=status, decided=date, reason=reason)
    body, word = document.body.lstrip("\n"), status.capitalize()
    if not proposal.conversation:
        body = _STATUS_LINE.sub(f"**Status:** {word} — {date[:10]}  ", body, count=1)
    label = f"**{word}** by a person on {date[:10]}"
    blocks = (
        [Block("prose", f"{label}:"), Block("quote", reason)] if reason else [Block("prose", f"{label}.")]
    )
    if position:
        blocks += [Block("prose", "**On these terms**, in place of those below:"), Block("quote", position)]
    return Document(proposal, f"{markdown.write([Section('', tuple(blocks))])}\n{body}")


def save(folder: Folder, document: Document) -> None:
    values = asdict(document.proposal) | {"id": printable(document.proposal.id)}
    name = values.pop("path")
    for key in ("revises", "accepted_by", "reworded"):
        if not values[key]:
            del values[key]
    if document.tombstone:
        values["retracted"] = True
    folder.write(name, front_matter.write(values, document.proposal.title, document.body))


def _read_plain(text: str, name: str) -> Document:
    """A proposal that kess did not write."""
    title, date, body = legacy.read_whole(text, name)
    found = _STATUS_LINE.search(text)
    line = found[1] if found else ""
    status = _status_in(line)
    day = re.search(r"\d{4}-\d\d-\d\d", line) if status != "open" else None
    decided = day[0] if day else None
    proposal = Proposal(stem(name), name, title, status, date or decided or "", decided=decided)
    return Document(proposal, body)


def _status_in(line: str) -> Status:
    for status, words in _CLOSING_WORDS.items():
        if re.match(rf"(?i)\W*({words})\b", line):
            return status
    return "open"
