"""`kess verify`: a record against its schemas, its receipts and its history. It writes nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kess import audit, config
from kess.audit import Fault, Receipts, history, logs, unreadable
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
    past, names = history.read(folder), folder.walk("conversations")
    pages, files = _by_plan(names, conversation.is_document), _by_plan(names, receipts.NAME.fullmatch)
    added, plans = corrections.by_conversation(names), {*pages, *files, *map(_plan_of, past.files)}
    if wanted:
        known = _by_plan([*names, *past.files], conversation.is_document)
        paths = [path for plan in sorted(plans) for path in known.get(plan) or [conversation.file_of(plan)]]
        plans = {stem(conversation.only(paths, each)) for each in wanted}

    found: dict[str | None, list[Fault]] = defaultdict(list)
    statuses: dict[str, str] = {}
    for plan in sorted(plans):
        stored = Receipts.read(folder, files.get(plan, ()))
        for name in pages.get(plan, ()):
            statuses[name], faults = _of_page(folder, name, stored)
            found[plan] += faults
            for each in added.get(name, ()):
                found[plan] += _reads(each, partial(corrections.read, folder, each))
        if plan not in pages:
            found[plan] += stored.faults or audit.faults_in_receipts(stored.attempts)
        for attempt in () if stored.faults else stored.attempts:
            logged_truly = partial(logs.faults, folder, attempt, has_page=plan in pages)
            found[plan] += audit.guarded(receipts.file_of(plan, attempt.run), logged_truly)

    logged = {runlog.file_for(name) for each in files.values() for name in each}
    for name in filter(runlog.NAME.fullmatch, folder.walk(runlog.HOME)):
        for concerns, fault in () if name in logged else logs.without_receipts(folder, name, pages):
            if not wanted or concerns in plans:
                found[concerns].append(fault)
    retracted = {stem(name) for name, status in statuses.items() if status == "retracted"}
    committed = {name: each for name, each in past.files.items() if _plan_of(name) in plans}
    for fault in history.faults(folder, committed, retracted):
        found[_plan_of(fault.file)].append(fault)
    if not wanted:
        found[None] += _of_the_rest(folder)

    checked = [
        Checked(stem(name), name, "faulty" if found[stem(name)] else status)
        for name, status in statuses.items()
    ]
    every = sorted(dict.fromkeys(each for faults in found.values() for each in faults), key=lambda f: f.file)
    return Report(not every, past.extent, checked, every)


def _plan_of(name: str) -> str:
    return found["id"] if (found := receipts.NAME.fullmatch(name)) else stem(name)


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
        is_older = not (stored.attempts or stored.faults or _looks_written(folder, name))
        return "unverifiable", [] if is_older else [unreadable(name, error, "front matter"), *stored.faults]
    front = document.conversation
    faults = audit.faults(front, document.sections, stored)
    if front.status == "unverifiable":
        return front.status, faults
    return "retracted" if document.retraction else "verified", [*_of_head(folder, front), *faults]


def _looks_written(folder: Folder, name: str) -> bool:
    try:
        data = folder.read_bytes(name, conversation.MAX_BYTES) or b""
    except KessError:
        return False
    return front_matter.is_kess(printable(data.decode("utf-8-sig", "replace")))


def _of_head(folder: Folder, front: Conversation) -> Iterator[Fault]:
    """Kess takes the id from the file's name and the title from the front matter, but a forge shows these."""
    text = folder.read(front.path, conversation.MAX_BYTES) or ""
    stated, title = _ID.search(text), _TITLE.search(text)
    # A tombstone may stand for a file that a person named, and YAML may have escaped that name.
    if front.status != "retracted" and not (stated and stated[1] == front.id):
        yield Fault(front.path, "id", "front-matter", "It is not the name of the file.")
    if unescape((title and title[1]) or "") != one_line(front.title):
        yield Fault(front.path, "title", "question", "The heading is not the title in the front matter.")


def _of_the_rest(folder: Folder) -> Iterator[Fault]:
    if folder.exists(config.FILE):
        yield from _reads(config.FILE, folder.config)
    for name in filter(proposals.is_document, folder.walk(proposals.HOME)):
        if _looks_written(folder, name):
            yield from _reads(name, partial(proposals.read, folder, name))


def _reads(name: str, read: Callable[[], object]) -> Iterator[Fault]:
    try:
        read()
    except KessError as error:
        yield unreadable(name, error)
