"""`kess verify`: a record against its schemas, its receipts and its history. It writes nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kess import audit, config
from kess.audit import history, logs
from kess.audit.fault import Fault, unreadable
from kess.audit.files import Receipts
from kess.errors import KessError
from kess.markdown import unescape
from kess.record import conversation, corrections, front_matter, proposals, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.text import one_line, printable, stem

_ID = re.compile(r"""^id: *['"]?(.*?)['"]? *$""", re.MULTILINE)
_TITLE = re.compile(r"\n---\n+(?:# (.*))?")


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
    past = history.read(folder)
    names = folder.walk("conversations")
    pages = _by_plan(names, conversation.is_document)
    receipt_files = _by_plan(names, receipts.NAME.fullmatch)
    correction_files = corrections.by_conversation(names)
    plans = {*pages, *receipt_files, *map(_plan_of, past.files)}
    if wanted:
        plans = _chosen(wanted, plans, [*names, *past.files])

    # By the id of the plan that they concern, or under None.
    found: dict[str | None, list[Fault]] = defaultdict(list)
    statuses: dict[str, str] = {}
    for plan in sorted(plans):
        stored = Receipts.read(folder, receipt_files.get(plan, ()))
        for page in pages.get(plan, ()):
            statuses[page], faults = _of_page(folder, page, stored)
            found[plan] += faults
            for correction in correction_files.get(page, ()):
                found[plan] += _if_unreadable(correction, partial(corrections.read, folder, correction))
        if plan not in pages:
            found[plan] += stored.faults or audit.faults_in_receipts(stored.attempts)
        if not stored.faults:
            for attempt in stored.attempts:
                in_log = logs.faults(folder, attempt, has_page=plan in pages)
                found[plan] += audit.guarded(receipts.file_of(plan, attempt.run), in_log)

    for entry in _entries_without_receipts(folder, receipt_files.values()):
        for concerns, fault in logs.without_receipts(folder, entry, pages):
            if not wanted or concerns in plans:
                found[concerns].append(fault)

    retracted = {stem(page) for page, status in statuses.items() if status == "retracted"}
    committed = {name: versions for name, versions in past.files.items() if _plan_of(name) in plans}
    for fault in history.faults(folder, committed, retracted):
        found[_plan_of(fault.file)].append(fault)
    if not wanted:
        found[None] += _of_config_and_proposals(folder)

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


def _of_page(folder: Folder, name: str, stored: Receipts) -> tuple[str, list[Fault]]:
    """What the page counts as if nothing is wrong with it, and its faults."""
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
    return status, [*_of_head(folder, front), *faults]


def _is_by_kess(folder: Folder, name: str) -> bool:
    try:
        data = folder.read_bytes(name, conversation.MAX_BYTES) or b""
    except KessError:
        return False
    return front_matter.is_kess(printable(data.decode("utf-8-sig", "replace")))


def _of_head(folder: Folder, front: Conversation) -> Iterator[Fault]:
    """Check the `id` key and the top heading, which kess itself never reads but a forge shows."""
    text = folder.read(front.path, conversation.MAX_BYTES) or ""
    stated, title = _ID.search(text), _TITLE.search(text)
    # A tombstone may stand for a file that a person named, and YAML may have escaped that name.
    if front.status != "retracted" and not (stated and stated[1] == front.id):
        yield Fault(front.path, "id", "front-matter", "It is not the name of the file.")
    heading = title[1] if title and title[1] else ""
    if unescape(heading) != one_line(front.title):
        yield Fault(front.path, "title", "question", "The heading is not the title in the front matter.")


def _of_config_and_proposals(folder: Folder) -> Iterator[Fault]:
    if folder.exists(config.FILE):
        yield from _if_unreadable(config.FILE, folder.config)
    for name in filter(proposals.is_document, folder.walk(proposals.HOME)):
        if _is_by_kess(folder, name):
            yield from _if_unreadable(name, partial(proposals.read, folder, name))


def _if_unreadable(name: str, read: Callable[[], object]) -> Iterator[Fault]:
    try:
        read()
    except KessError as error:
        yield unreadable(name, error)
