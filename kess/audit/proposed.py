"""A proposal is what its conversation's receipts give, under the decision that its front matter states."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

from kess import markdown
from kess.audit import heads
from kess.audit.account import Account
from kess.audit.fault import Fault, unreadable
from kess.audit.present import Record
from kess.audit.reader import Mismatch, Reader, quoted, require, same
from kess.errors import KessError
from kess.markdown import Section
from kess.record import conversation, drafts, front_matter, proposals, runlog
from kess.record.conversation import Conversation
from kess.record.minutes import Draft
from kess.record.proposals import Document, Proposal
from kess.record.receipts import Attempt
from kess.text import one_line, printable, stem

_TERMS = "**On these terms**, in place of those below:"


@dataclass(frozen=True)
class _Decided:
    """`terms` are those of `accept --as`, and `body` is what stands below the decision."""

    terms: str | None
    body: str


def of_file(record: Record, name: str) -> Iterator[Fault]:
    """The faults that need no receipts to be found."""
    text = ""
    try:
        text = record.folder.read(name, proposals.MAX_BYTES) or ""
        document = proposals.parse(text, name)
    except KessError as error:
        # What a person wrote may be in any encoding.
        if front_matter.is_kess(printable(text)):
            yield unreadable(name, error)
        return
    proposal = document.proposal
    if document.tombstone:
        if stem(name) not in record.retractions:
            yield Fault(name, "retracted", "retraction", "Its conversation is not retracted.")
    elif proposal.conversation and proposal.record:
        if proposal.conversation != proposal.id:
            yield Fault(
                name, "conversation", "proposal", "A conversation's proposal has that conversation's id."
            )
        elif _below_decision(document) is None:
            message = "Its status, date of decision and reason are not as a command leaves them."
            yield Fault(name, "status", "proposal", message)


def of_conversation(
    record: Record, page: conversation.Document, attempts: Sequence[Attempt]
) -> Iterator[Fault]:
    """Where a conversation's proposal, or its lack of one, disagrees with the receipts."""
    front, folder = page.conversation, record.folder
    name = proposals.file_of(front.id)
    try:
        text = folder.read(name, proposals.MAX_BYTES)
        document = None if text is None else proposals.parse(text, name)
    except KessError as error:
        yield unreadable(name, error)
        return
    if page.retraction:
        if document and document.proposal.conversation and not is_tombstone(name, text or ""):
            message = f"Its conversation is retracted, and it is no tombstone. Run `kess retract {front.id}`."
            yield Fault(name, "line 1", "retraction", message)
        return
    may_propose = any(attempt.result and attempt.result.next_steps.proposal for attempt in attempts)
    if not (attempts and (document or may_propose)):
        return
    found = list(_differences(record, Account(front, page.sections, attempts), document, text or ""))
    # A person may take a retracted conversation's words out of it.
    if found and not record.allows_edit(name):
        yield from found


def _differences(record: Record, account: Account, document: Document | None, text: str) -> Iterator[Fault]:
    name, stored = proposals.file_of(account.front.id), account.synthesis
    if not (stored and stored.sequel.proposal) or stored.sequel.repeats:
        if document and document.proposal.conversation:
            yield Fault(name, "line 1", "proposal", "The receipts give its conversation no proposal.")
    elif document is None:
        # A run that was killed has yet to write it. It does so before the log entry.
        if record.folder.exists(runlog.file_of(account.last.run)):
            yield Fault(name, "line 1", "proposal", "It is missing, and its conversation made it.")
    elif not document.tombstone:
        yield from heads.faults(name, text, document.proposal.title)
        yield from _front_matter(account, document.proposal)
        yield from _body(record, account, document)


def _front_matter(account: Account, proposal: Proposal) -> Iterator[Fault]:
    result, draft = account.result, account.synthesis.draft if account.synthesis else None
    stored = {
        "title": one_line(result.next_steps.proposal) if result else None,
        "date": result.time if result else None,
        "record": account.plan.record,
        "conversation": account.front.id,
        "revises": draft.path if draft and draft.changes else None,
    }
    for key, value in stored.items():
        if getattr(proposal, key) != value:
            message = f"It is {quoted(getattr(proposal, key))}; the receipts say {quoted(value)}."
            yield Fault(proposal.path, key, "proposal", message)


def _body(record: Record, account: Account, document: Document) -> Iterator[Fault]:
    name, front, stored = document.proposal.path, account.front, account.synthesis
    decided = _below_decision(document)
    if decided is None or stored is None:
        return
    if decided.terms is not None and not _is_ruled(record, front, decided.terms):
        yield Fault(name, "terms", "proposal", "No ruling on its conversation gives these terms.")
    sections = markdown.read(decided.body)
    # No receipt holds the section on the rulings that it would change.
    draft = stored.draft if stored.draft and stored.draft.changes else None
    if len(sections) != 3 + bool(stored.overturns) + bool(draft) or sections[0].blocks:
        yield Fault(name, "line 1", "proposal", "Its sections are not those that the receipts give.")
        return
    place = "Action"
    try:
        reader = _reader(sections[1], place)
        reader.quote("the action", stored.sequel.action)
        reader.end()
        place = "Position"
        reader = _reader(sections[2], place)
        reader.exactly("the position", stored.position.text)
        reader.line("the link to the conversation", closes=f"[{one_line(front.title)}](../{front.path})")
        if stored.position.text:
            reader.line("the link to the dissent", f"(../{front.path}#dissent)")
        reader.end()
        if draft:
            place = proposals.DRAFT
            _read_draft(_reader(sections[-1], place), draft)
    except Mismatch as found:
        yield Fault(name, place, "proposal", str(found))


def _read_draft(reader: Reader, draft: Draft) -> None:
    for change, hunk in zip(draft.changes, drafts.hunks(draft), strict=True):
        reader.line("the reason for a change", one_line(change.heading), closes=one_line(change.reason))
        cited = [f"/{quote(path, errors='replace')})" for path in change.decisions]
        reader.line("the grounds of a change", *cited, *(f"#{point})" for point in change.points))
        reader.quote("the diff", drafts.fenced(hunk))
    reader.end()


def _reader(section: Section, heading: str) -> Reader:
    require(section.heading == heading, section.heading, "the heading")
    return Reader(section.blocks)


def _is_ruled(record: Record, front: Conversation, terms: str) -> bool:
    rulings = conversation.read(record.folder, front.path).conversation.rulings
    return any(same(terms, ruling.text) for ruling in rulings)


def is_tombstone(name: str, text: str) -> bool:
    document = _parsed(name, text)
    if document is None:
        return False
    kinds = [[block.kind for block in section.blocks] for section in markdown.read(document.body)]
    is_withdrawn = document.tombstone and document.proposal.status == "withdrawn"
    return is_withdrawn and kinds in ([["prose"]], [["prose", "quote"]])


def _below_decision(document: Document) -> _Decided | None:
    """None unless the text opens with the decision that the front matter states. An open proposal has none."""
    proposal = document.proposal
    if proposal.status == "open":
        return None if proposal.decided or proposal.reason else _Decided(None, document.body)
    if not proposal.decided:
        return None
    label = f"**{proposal.status.capitalize()}** by a person on {proposal.decided[:10]}"
    if not proposal.reason:
        # Only a withdrawal needs none.
        opening, _, rest = document.body.partition("\n\n")
        is_sound = proposal.status == "withdrawn" and opening.rstrip() == f"{label}."
        return _Decided(None, rest) if is_sound else None
    reason, rest = _quote_under(f"{label}:", document.body)
    if reason is None or not same(reason, proposal.reason):
        return None
    return _Decided(*_quote_under(_TERMS, rest))


def _quote_under(label: str, body: str) -> tuple[str | None, str]:
    """The quotation under the label with which the body opens, and the rest. Else None, and the whole body."""
    opening, _, after = body.partition("\n\n")
    quotation, _, rest = after.partition("\n\n")
    blocks = markdown.blocks_of(markdown.read(quotation))
    if opening == label and [block.kind for block in blocks] == ["quote"]:
        return blocks[0].text, rest
    return None, body


def is_fixed(name: str, text: str | None) -> bool:
    """Whether kess wrote it, or has recorded a decision on it. Without the text, only the receipts can tell."""
    document = _parsed(name, text or "")
    if document is None:
        return False
    proposal = document.proposal
    if proposal.conversation and proposal.record:
        return True
    return proposal.status != "open" and _below_decision(document) is not None


def was_decided(name: str, old: str, new: str) -> bool:
    """Whether the new text is the old, open proposal with a decision above it."""
    before, after = _parsed(name, old), _parsed(name, new)
    if not (before and after and before.proposal.status == "open" and after.proposal.status != "open"):
        return False
    decided = _below_decision(after)
    undecided = replace(
        after.proposal, status="open", decided=None, reason=None, accepted_by=None, reworded=False
    )
    is_same = decided is not None and decided.body == before.body and undecided == before.proposal
    return is_same and not any(heads.faults(name, new, after.proposal.title))


def is_reworded_by_its_author(name: str, old: str, new: str) -> bool:
    """Whether a person's own proposal differs only below the decision on it."""
    before, after = _parsed(name, old), _parsed(name, new)
    if not (before and after) or before.proposal.conversation:
        return False
    is_same = replace(after.proposal, title=before.proposal.title) == before.proposal
    return is_same and _below_decision(after) is not None


def _parsed(name: str, text: str) -> Document | None:
    """None unless it has kess's front matter."""
    with suppress(KessError):
        if front_matter.is_kess(text):
            return proposals.parse(text, name)
    return None
