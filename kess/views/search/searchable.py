"""Which files are searched, and what of each."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal
from zlib import crc32

from kess import markdown
from kess.errors import KessError
from kess.markdown import Block, Section
from kess.record import agenda, conversation, corrections, facts, folders, proposals
from kess.record.agenda import Thread
from kess.record.cache import marks
from kess.record.folder import Folder
from kess.record.front_matter import SUFFIXES
from kess.text import one_line, printable
from kess.views import writings
from kess.views.search import passages
from kess.views.search.passages import Passage

log = logging.getLogger("kess")

Kind = Literal["decision", "document", "proposal", "fact", "writing"]

# The headings of the sections whose prose is all written by kess.
_BOILERPLATE_SECTIONS = ("", "Question", "Debate", "Tally", "Matrix", "Agreement map")
# The lines of prose that kess writes elsewhere. A group holds the words in them that are a model's.
# The first alternative that fits is taken.
_BOILERPLATE_LINE = re.compile(
    # Lines with nothing of a model's.
    r"(?:\*\*(?:Unheard|Dropped as unsupported):|### |Cost: \\\$.* Receipts: |The program checked that each "
    r"|The synthesis (?:records no dissent|names none for )|None is recorded\.$|None: two runs |Nobody judged\. "
    r"|By .*, who read the answers without names |It stopped after round |These are .*, model-labelled\.$"
    r"|Round \d+: it could not be judged"
    r"|\*\*(?:.*:|.* (?:amends|objection)\.|Notes|This decision is left to a person\.)\*\*$).*"
    # A claim in bold, perhaps with who holds it.
    r"|\*\*(.*)\*\*(?: \*(?:Held by|A tension of) .*\*)?"
    # The title of a proposal, as a link.
    r"|\*\*Proposal.*?:\*\* \[(.*)\]\(.*\)"
    # A label in bold, and a text after it.
    r"|\*\*(?:.*?:|This decision is left to a person\.)\*\* (.*?)(?: \(The last critique, which .*\))?"
    # A remark in italics.
    r"|\*.*"
    # The topic of a debate, or what happened in a round.
    r"|(?:The topic:|Round \d+: .*? changed position\.) ?(.*)"
)


@dataclass(frozen=True)
class Entry:
    """A decision is a conversation with a position, which is its `text`. Any other is a document.

    A writing is a standing document or a note.
    """

    path: str
    kind: Kind
    title: str
    date: str
    text: str


@dataclass(frozen=True)
class Item:
    """An entry with all that is indexed for it.

    `conversation` is a path, and `status` is that of a proposal.
    """

    entry: Entry
    body: tuple[Passage, ...] = ()
    conversation: str | None = None
    corrected: bool = False
    status: str | None = None


def survey(folder: Folder) -> dict[str, dict[str, int]]:
    """By folder and name, a mark for each file that could bear on a search: a number that changes when it does."""
    found = marks.below(folder, "conversations", SUFFIXES)
    for home in (proposals.HOME, facts.HOME):
        try:
            found |= marks.below(folder, home, SUFFIXES)
        except KessError as error:
            log.warning("Not searched: %s", error)
    for path, mark in (folders.marked(folder) | marks.of(folder, "", [agenda.FILE])).items():
        home, _, name = path.rpartition("/")
        found.setdefault(home, {})[name] = mark
    return found


def files(
    folder: Folder, surveyed: Mapping[str, Mapping[str, int]], noted: Sequence[Thread]
) -> dict[str, int]:
    """By path, the mark of each file to search. That of a conversation also changes with its corrections and notes."""
    by_path = {}
    for home, by_name in surveyed.items():
        for name, mark in by_name.items():
            by_path[f"{home}/{name}"] = mark
    paths = conversation.files(folder)
    # A folder that the survey had to leave out would only fail again.
    if any(home.startswith(proposals.HOME) for home in surveyed):
        paths += proposals.files(folder)
    if any(home.startswith(facts.HOME) for home in surveyed):
        paths += facts.files(folder)
    if noted:
        paths.append(agenda.FILE)
    found = {path: by_path[path] for path in paths if path in by_path}
    for thread in noted:
        path = conversation.file_of(thread.conversation)
        if found.get(path, marks.UNSETTLED) != marks.UNSETTLED:
            found[path] = hash((found[path], crc32(thread.done_note.encode(errors="replace"))))
    corrected = corrections.by_conversation(path for path in by_path if "/corrections/" in path)
    for path, notices in corrected.items():
        if path in found:
            together = (found[path], *sorted(by_path[notice] for notice in notices))
            found[path] = marks.UNSETTLED if marks.UNSETTLED in together else hash(together)
    return found


def read(folder: Folder, name: str, noted: Sequence[Thread] = ()) -> list[Item]:
    """The note of a thread in `noted` is found with its conversation, or in the agenda if it had none."""
    if name == agenda.FILE:
        return [_thread(thread) for thread in noted if not thread.conversation]
    if name.startswith(f"{facts.HOME}/"):
        return [Item(Entry(name, "fact", fact.heading, "", fact.text)) for fact in facts.read(folder, name)]
    if name.startswith(f"{proposals.HOME}/"):
        return _proposal(folder, name)
    notes = [thread.done_note for thread in noted if conversation.file_of(thread.conversation) == name]
    return _conversation(folder, name, notes)


def read_writing(folder: Folder, name: str) -> list[Item]:
    """Each passage has the anchor of its section, and a section's first passage is its heading."""
    writing, body = writings.read(folder, name), []
    for part in writing.parts:
        body.append(Passage(one_line(part.section.heading), part.anchor))
        for block in part.section.blocks:
            body += passages.of(replace(block, point=part.anchor))
    found = read(folder, name) if name.startswith(f"{facts.HOME}/") and name.lower().endswith(".md") else []
    return [*found, Item(Entry(name, "writing", writing.title, "", ""), tuple(body))]


def passages_of(sections: Iterable[Section], *, typed: bool) -> Iterator[Passage]:
    """What people and models wrote in a conversation or a proposal, without what kess says in each of them.

    `typed` is true for a document that kess did not write.
    """
    for section in sections:
        for block in _without_boilerplate(section, typed=typed):
            if block.kind != "citation":
                yield from passages.of(block)


def _without_boilerplate(section: Section, *, typed: bool) -> Iterator[Block]:
    if typed:
        yield Block("prose", markdown.escape(section.heading))
    elif _is_borrowed(section):
        return
    for block in section.blocks:
        if block.kind != "prose" or (typed and not section.turn):
            yield block
        elif section.turn or section.heading in _BOILERPLATE_SECTIONS:
            continue
        elif section.heading == "Frame":
            yield Block("prose", block.text.partition(": ")[2])
        elif line := _BOILERPLATE_LINE.fullmatch(block.text):
            yield Block("prose", "".join(line.groups("")))
        else:
            yield block


def _is_borrowed(section: Section) -> bool:
    """Whether its text is from elsewhere. Such text must not be found here once its own conversation is retracted."""
    if section.heading in ("Sources", "Briefing") and not section.turn:
        return True
    prose = [block.text for block in section.blocks if block.kind == "prose"]
    return any(text.startswith("From the conversation: [") for text in prose)


def _thread(thread: Thread) -> Item:
    entry = Entry(agenda.FILE, "document", printable(thread.title), one_line(thread.done_at), "")
    return Item(entry, tuple(passages.of(Block("quote", printable(thread.done_note)))))


def _conversation(folder: Folder, name: str, notes: Sequence[str]) -> list[Item]:
    document = conversation.read(folder, name)
    if document.retraction:
        return []
    front = document.conversation
    notices = (*front.corrections, *front.resolutions)
    texts = [notice.text for notice in notices] + [ruling.reason for ruling in front.rulings]
    texts += [outcome.note for outcome in front.outcomes if outcome.note]
    texts += [file.name for file in front.attachments] + list(map(printable, notes))
    if front.annotation and front.annotation.decision:
        texts.append(f"Model-labelled: {front.annotation.decision}")
    added = Section("", tuple(Block("quote", text) for text in texts))
    body = tuple(passages_of((added, *document.sections), typed=front.status == "unverifiable"))
    kind: Kind = "decision" if front.position else "document"
    entry = Entry(name, kind, printable(front.title), front.date, front.position or "")
    return [Item(entry, body, name, bool(front.corrections))]


def _proposal(folder: Folder, name: str) -> list[Item]:
    document = proposals.read(folder, name)
    if document.tombstone:
        return []
    front = document.proposal
    body = tuple(passages_of(document.sections, typed=not front.conversation))
    entry = Entry(name, "proposal", printable(front.title), front.date, "")
    source = conversation.file_of(front.conversation) if front.conversation else None
    return [Item(entry, body, source, status=front.status)]
