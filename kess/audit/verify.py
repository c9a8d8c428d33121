"""`kess verify`: a record against its schemas, its receipts and its history. It writes nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kess import audit, config
from kess.audit import annotated, applied, copies, heads, history, logs, predicted, proposed
from kess.audit.fault import Fault, unreadable
from kess.audit.files import Receipts
from kess.audit.present import Record
from kess.errors import KessError
from kess.record import conversation, corrections, folders, front_matter, proposals, receipts, runlog
from kess.record.folder import Folder
from kess.text import printable, stem


@dataclass(frozen=True)
class Checked:
    """`result` is `verified`, `faulty`, `retracted` or `unverifiable`."""

    id: str
    path: str
    result: str


@dataclass(frozen=True)
class Report:
    ok: bool
    history: str
    conversations: list[Checked]
    faults: list[Fault]


def verify(folder: Folder, wanted: Sequence[str] = ()) -> Report:
    """With `wanted`, only these conversations and what belongs to them."""
    past, record = history.read(folder), Record(folder)
    names = [*folder.walk("conversations"), *folders.files(folder)]
    pages = _by_plan(names, conversation.is_document)
    receipt_files = _by_plan(names, receipts.NAME.fullmatch)
    correction_files = corrections.by_conversation(names)
    ever = [*names, *(name for name in past.files if name.startswith("conversations/"))]
    plans = {*_by_plan(ever, conversation.is_document), *_by_plan(ever, receipts.NAME.fullmatch)}
    if wanted:
        plans = _chosen(wanted, plans, ever)

    # By the id of the plan that they concern, or under None.
    found: dict[str | None, list[Fault]] = defaultdict(list)
    statuses: dict[str, str] = {}
    owners = _owners(ever)
    for plan in sorted(plans):
        stored = Receipts.read(folder, receipt_files.get(plan, ()))
        for page in pages.get(plan, ()):
            statuses[page], faults = _of_page(record, page, stored)
            found[plan] += faults
            for correction in correction_files.get(page, ()):
                found[plan] += _of_correction(record, correction, page)
        if plan not in pages:
            found[plan] += stored.faults or audit.faults_in_receipts(stored.attempts)
        if not stored.faults:
            for attempt in stored.attempts:
                file = receipts.file_of(plan, attempt.run)
                in_log = logs.faults(record, attempt, has_page=plan in pages, is_old=past.begins_with(file))
                found[plan] += audit.guarded(file, in_log)
                found[plan] += audit.guarded(file, copies.faults(record, attempt.plan))
                owners |= dict.fromkeys(copies.read_by(attempt.plan), plan)

    for entry in _entries_without_receipts(folder, receipt_files.values()):
        for concerns, fault in logs.without_receipts(folder, entry, pages):
            if not wanted or concerns in plans:
                found[concerns].append(fault)

    committed = {name: past.files[name] for name in past.files if not wanted or owners.get(name) in plans}
    for fault in history.faults(record, replace(past, files=committed)):
        found[owners.get(fault.file)].append(fault)
    for name in proposals.files(folder):
        if not wanted or owners.get(name) in plans:
            found[owners.get(name)] += proposed.of_file(record, name)
            found[owners.get(name)] += applied.faults(folder, past, name)
    if not wanted and folder.exists(config.FILE):
        found[None] += _if_unreadable(config.FILE, folder.config)

    checked = [
        Checked(stem(page), page, "faulty" if found[stem(page)] else status)
        for page, status in statuses.items()
    ]
    distinct = dict.fromkeys(fault for faults in found.values() for fault in faults)
    return Report(not distinct, past.extent, checked, sorted(distinct, key=lambda fault: fault.file))


def _chosen(wanted: Sequence[str], plans: Collection[str], names: Iterable[str]) -> set[str]:
    """The plans that a person asked for. One whose page is gone, or was never written, can be asked for too."""
    pages = _by_plan(names, conversation.is_document)
    paths = []
    for plan in sorted(plans):
        paths += pages.get(plan) or [conversation.file_of(plan)]
    return {stem(conversation.only(paths, name)) for name in wanted}


def _entries_without_receipts(folder: Folder, receipt_files: Iterable[list[str]]) -> list[str]:
    with_receipts = {runlog.file_for(name) for names in receipt_files for name in names}
    entries = filter(runlog.NAME.fullmatch, folder.walk(runlog.HOME))
    return [entry for entry in entries if entry not in with_receipts]


def _owners(names: Sequence[str]) -> dict[str, str]:
    """By file, the plan that it belongs to. `names` are the files below conversations/."""
    owners = {}
    for name in names:
        if receipts.NAME.fullmatch(name):
            owners[name] = owners[runlog.file_for(name)] = _plan_of(name)
        elif conversation.is_document(name):
            owners[name] = owners[proposals.file_of(stem(name))] = stem(name)
    for page, files in corrections.by_conversation(names).items():
        owners |= dict.fromkeys(files, stem(page))
    return owners


def _plan_of(name: str) -> str:
    """The id of the plan that a page or a file of receipts belongs to."""
    if receipt := receipts.NAME.fullmatch(name):
        return receipt["id"]
    return stem(name)


def _by_plan(names: Iterable[str], is_wanted: Callable[[str], object]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in dict.fromkeys(filter(is_wanted, names)):
        found[_plan_of(name)].append(name)
    return dict(found)


def _of_page(record: Record, name: str, stored: Receipts) -> tuple[str, list[Fault]]:
    """What the page counts as if nothing is wrong with it, and its faults."""
    folder = record.folder
    try:
        document = conversation.read(folder, name, ())
    except KessError as error:
        # An older document may be in any encoding.
        if not (stored.attempts or stored.faults or _is_by_kess(folder, name)):
            return "unverifiable", []
        return "unverifiable", [unreadable(name, error, "front matter"), *stored.faults]
    front = document.conversation
    faults = audit.faults(front, document.sections, stored)
    if front.status == "unverifiable":
        return front.status, faults
    status = "retracted" if document.retraction else "verified"
    text = folder.read(name, conversation.MAX_BYTES) or ""
    # A tombstone may stand for a file that a person named, and YAML may have escaped that name.
    faults = [*heads.faults(name, text, front.title, has_plain_id=not document.retraction), *faults]
    if not stored.faults:
        faults += audit.guarded(name, proposed.of_conversation(record, document, stored.attempts))
    return status, faults


def _of_correction(record: Record, name: str, page: str) -> list[Fault]:
    folder = record.folder
    try:
        notice = corrections.read(folder, name)
    except KessError as error:
        return [unreadable(name, error)]
    if isinstance(notice, corrections.Annotation):
        return audit.guarded(name, annotated.faults(record, name, notice, page))
    # A page that cannot be read has its own fault.
    with suppress(KessError):
        if isinstance(notice, corrections.Settled):
            return list(
                predicted.of_outcome(folder, name, notice, conversation.read(folder, page, ()).conversation)
            )
    return []


def _is_by_kess(folder: Folder, name: str) -> bool:
    if conversation.is_elsewhere(name):
        return False
    try:
        data = folder.read_bytes(name, conversation.MAX_BYTES) or b""
    except KessError:
        return False
    return front_matter.is_kess(printable(data.decode("utf-8-sig", "replace")))


def _if_unreadable(name: str, read: Callable[[], object]) -> Iterator[Fault]:
    try:
        read()
    except KessError as error:
        yield unreadable(name, error)
