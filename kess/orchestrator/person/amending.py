"""What a person does to a conversation afterwards: correct it, resolve its disagreements, or retract it."""

import logging
from dataclasses import dataclass

from kess import dates
from kess.errors import KessError
from kess.models.providers import refuse_key
from kess.orchestrator.person.acting import Act, acting
from kess.record import (
    agenda,
    annotations,
    conversation,
    corrections,
    disagreements,
    proposals,
    quotations,
    receipts,
    tombstone,
)
from kess.record.agenda import Agenda
from kess.record.cache import tables, values
from kess.record.conversation import Conversation, Document, Retraction
from kess.record.corrections import Correction
from kess.record.folder import Folder
from kess.record.quotations import Traces
from kess.text import counted, listing, one_line, printable, stem
from kess.views import documents, why
from kess.views.search import index, mem0_store
from kess.views.standing import Standing

MAX_TEXT_CHARS = 100_000

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Corrected:
    conversation: str
    path: str
    date: str
    text: str
    resolves: tuple[str, ...]
    commit: str | None


@dataclass(frozen=True)
class Retracted:
    """`quoted_by` (conversations), `threads`, `files` and `documents` keep their text. `commit` is None if all was done."""

    conversation: str
    path: str
    date: str
    reason: str | None
    cost_usd: float
    proposal: str | None
    quoted_by: tuple[str, ...]
    threads: tuple[str, ...]
    files: tuple[str, ...]
    commit: str | None
    documents: tuple[str, ...] = ()


def fit_to_commit(text: str, place: str) -> str:
    """A person's text as it will be stored. Raises KessError if it is empty or huge, or holds a key."""
    if len(text) > MAX_TEXT_CHARS:
        raise KessError(
            f"{place} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Shorten it."
        )
    refuse_key(text, place)
    if not text.strip():
        raise KessError(f"{place} is empty. Write a sentence for those who read the record.")
    return printable(text).strip()


def correct(folder: Folder, wanted: str, text: str) -> Corrected:
    text = fit_to_commit(text, "The correction")
    with acting(folder) as act:
        return _add(act, unretracted(folder, wanted, "correct").conversation, text, ())


def resolve(folder: Folder, wanted: str, text: str) -> Corrected:
    """`wanted` is a conversation, for all its disagreements, or has one's anchor after a `#`."""
    text = fit_to_commit(text, "The resolution")
    with acting(folder) as act:
        name, anchor = conversation.split(folder, wanted)
        document = unretracted(folder, name, "resolve")
        front = document.conversation
        every = [found for _, found in disagreements.recorded(front, document.sections)]
        chosen = [found for found in every if not anchor or anchor in found.anchors]
        if not chosen:
            recorded = listing(found.anchor for found in every) or "none"
            raise KessError(f"{front.id} has no {anchor or 'disagreement'}. It records {recorded}.")
        # The same words again finish a resolution whose commit failed.
        unresolved = [found for found in chosen if not found.resolved or found.resolved.text == text]
        anchors = tuple(name for found in unresolved for name in found.anchors)
        if not anchors:
            raise KessError(f"A person has already resolved that in {front.id}, and that stands.")
        return _add(act, front, text, anchors)


def unretracted(folder: Folder, wanted: str, verb: str) -> Document:
    document = conversation.read(folder, conversation.find(folder, wanted))
    if document.retraction:
        raise KessError(f"{document.conversation.id} is retracted, so there is nothing to {verb}.")
    return document


def _add(act: Act, front: Conversation, text: str, resolves: tuple[str, ...]) -> Corrected:
    earlier = corrections.read_all(act.folder, corrections.files_of(act.folder, front.path))
    same = [name for name, notice in earlier.items() if notice == Correction(notice.date, text, resolves)]
    # The same words again finish a correction whose commit failed.
    if same:
        name = same[0]
        date = earlier[name].date
        if not act.git.changes([name]):
            kind = "resolution" if resolves else "correction"
            raise KessError(f"{front.id} already has that {kind}, of {date[:10]}.")
    else:
        now = dates.now()
        name, date = corrections.write(act.folder, front.path, text, now, resolves), dates.stamp(now)
    subject = f"{'Resolve a disagreement in' if resolves else 'Correct'} {one_line(front.id, 70)}"
    commit = act.commit([name], f"{subject}\n\n{one_line(text, 400)}", site=True)
    return Corrected(front.id, name, date, text, resolves, commit)


def retract(folder: Folder, wanted: str, reason: str | None) -> Retracted:
    """Every step may be done twice, so the same command finishes a retraction that was killed."""
    reason = None if reason is None else fit_to_commit(reason, "The reason")
    with acting(folder) as act:
        document = _named_in_full(folder, wanted)
        front = document.conversation
        attempts = receipts.attempts_at(folder, front.id)
        traces = Traces.of(document, {file.text for attempt in attempts for file in attempt.plan.attachments})
        proposal = tombstone.proposal_of(folder, front.id)
        copies = tombstone.copies_of(folder, front)
        beside = [*tombstone.log_entries(folder, front.id), *copies]
        if proposal:
            beside.append(proposal.proposal.path)

        def is_own(name: str) -> bool:
            return name in beside or tombstone.belongs_to(front, name)

        batches = _take_out_of_batches(act, front)
        found = tuple(name for name in quotations.files_with(folder, traces) if not is_own(name))
        retraction = document.retraction or Retraction(reason, found)
        date = front.date if document.retraction else dates.stamp(dates.now())
        follow_ups = _drop_follow_ups(act, front)
        threads = _threads_with(folder, traces)
        standing_documents = _documents_with(act, traces)
        bury(folder, front, retraction, date)
        changed = list(filter(is_own, act.git.changes(["conversations", proposals.HOME, "state/log"])))
        changed += act.git.changes(batches) if batches else ()
        changed += act.git.changes([agenda.FILE]) if follow_ups else ()
        # Also those that a retraction deleted before it was killed.
        changed += [name for name, how in act.git.changes([agenda.COPIES]).items() if how == "gone"]
        commit = act.commit(changed, f"Retract {one_line(front.id, 70)}", site=True) if changed else None
        _tell_of_attachments(folder, front, copies)
        holders = {*found, *retraction.quoted_in}
        quoting = holders.intersection(conversation.files(folder))
    return Retracted(
        conversation=front.id,
        path=front.path,
        date=date,
        reason=retraction.reason,
        cost_usd=front.cost_usd,
        proposal=proposal.proposal.id if proposal else None,
        quoted_by=tuple(sorted(map(stem, quoting))),
        threads=threads,
        files=tuple(sorted(holders - quoting)),
        commit=commit,
        documents=standing_documents,
    )


def _take_out_of_batches(act: Act, front: Conversation) -> list[str]:
    """Take its words out of the receipts of `kess annotate`, and name the files that showed it."""
    names = annotations.batches(act.folder)
    # A run may still be writing those that no commit has.
    changes = act.git.changes(["conversations"]) if names else {}
    committed = [name for name in names if changes.get(name) != "new"]
    cleared = [name for name in committed if annotations.take_out(act.folder, name, front.path)]
    if cleared:
        log.info(
            "Its words are taken out of %s of `kess annotate`. Its path stays there, and so do the name of its "
            "topic and what was said of other documents.",
            counted(len(cleared), "call"),
        )
    return cleared


def _documents_with(act: Act, traces: Traces) -> tuple[str, ...]:
    """The standing documents that took its draft, or that name or quote it."""
    texts = documents.read_all(act.folder, act.config)
    found = why.took_words_of(Standing(act.folder, act.config), traces.id, texts) if texts else []
    for name, text in texts.items():
        if traces.named_in(text) or traces.quoted_in(text):
            found.append(name)
    return tuple(sorted(set(found)))


def bury(folder: Folder, front: Conversation, retraction: Retraction, date: str) -> None:
    """Put tombstones in place of a conversation's files, and take its words out of every cache."""
    tombstone.bury(folder, front, retraction, date)
    # After the tombstone, or a search in between would put the words back.
    index.discard(folder)
    tables.discard(folder)
    values.forget(folder, values.UNSETTLED)
    mem0_store.forget(folder, front.path)


def _tell_of_attachments(folder: Folder, front: Conversation, copies: list[str]) -> None:
    """A follow-up or a replay has the whole text in its own receipts, and no conversation is rewritten."""
    if copies:
        log.info(
            "Deleted %s. Thread %s cannot run again without its files.",
            listing(copies),
            one_line(front.thread or ""),
        )
    if not front.attachments:
        return
    others = [document.conversation for document in conversation.read_all(folder)]
    kept = []
    for file in front.attachments:
        holders = [
            other.id for other in others if any(held.sha256 == file.sha256 for held in other.attachments)
        ]
        if holders:
            kept.append(f"The text of {file.name} is still attached to {listing(holders)}.")
    if kept:
        log.warning("%s Retract each too.", " ".join(kept))


def _named_in_full(folder: Folder, wanted: str) -> Document:
    name = conversation.find(folder, wanted)
    if conversation.is_elsewhere(name):
        raise KessError(
            f"{name} is in one of [record] folders, where kess changes nothing. "
            "To take it out of force, set its status to deprecated. To remove it, use `git rm`."
        )
    if wanted not in (stem(name), name):
        raise KessError(f"Retracting destroys, so it takes the whole id. Did you mean {stem(name)}?")
    return conversation.read(folder, name)


def _drop_follow_ups(act: Act, front: Conversation) -> list[str]:
    """The threads that its outcomes raised. They cannot run without it, and their titles repeat its question."""
    try:
        current = Agenda.read(act.folder)
    except KessError:
        # The search of the agenda reports it.
        return []
    ours = current.raised_by_outcomes(front.id)
    for thread in ours:
        current.update(thread.id, {"title": "A follow-up to a decision that is retracted"})
        if thread.status not in agenda.CLOSED:
            current.update(thread.id, {"status": "dropped", "reason": "Its decision is retracted."})
    if ours:
        current.write(act.folder)
    return [thread.id for thread in ours]


def _threads_with(folder: Folder, traces: Traces) -> tuple[str, ...]:
    try:
        threads = Agenda.read(folder).threads.values()
    except KessError as error:
        # A retraction can be urgent, and must not wait on the agenda.
        log.warning("The agenda was not searched. %s", error)
        return ()
    found = []
    for thread in threads:
        answers = (text for answer in thread.answers for text in (answer.asked, answer.text))
        text = "\n".join((thread.title, thread.notes, thread.waiting_for, thread.done_note, *answers))
        follows_it = stem(thread.after) == traces.id and thread.raised_by != agenda.OUTCOME
        if follows_it and thread.status not in agenda.CLOSED:
            log.warning(
                'Thread %s follows it up, and stops every run until you drop it or remove its "after".',
                thread.id,
            )
        if (
            follows_it
            or traces.id in (thread.conversation, thread.source)
            or traces.named_in(text)
            or traces.quoted_in(text)
        ):
            found.append(thread.id)
    return tuple(found)
