"""Which files are searched, and what of each."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from kess import markdown
from kess.errors import KessError
from kess.markdown import Block, Section
from kess.record import conversation, corrections, facts, proposals, questions
from kess.record.cache import marks
from kess.record.folder import Folder
from kess.record.front_matter import SUFFIXES
from kess.text import printable
from kess.views.search import passages
from kess.views.search.passages import Passage

log = logging.getLogger("kess")

Kind = Literal["decision", "document", "proposal", "fact"]

# Sections in which the prose is all the program's.
_PROGRAMS = ("", "Question", "Debate", "Tally", "Matrix", "Agreement map")
# The lines of kess's own prose, each with a group for any words that are a model's. The first that fits holds.
_LINE = re.compile(
    r"(?:\*\*(?:Unheard|Dropped as unsupported):|### |Cost: \\\$.* Receipts: |The program checked that each "
    r"|The synthesis (?:records no dissent|names none for )|None is recorded\.$|None: two runs |Nobody judged\. "
    r"|By .*, who read the answers without names |It stopped after round |These are .*, model-labelled\.$"
    r"|Round \d+: it could not be judged|\*\*(?:Notes|This decision is left to a person\.)\*\*$).*"
    r"|\*\*(.*)\*\*(?: \*(?:Held by|A tension of) .*\*)?"
    r"|\*\*Proposal.*?:\*\* \[(.*)\]\(.*\)"
    r"|\*\*(?:.*?:|This decision is left to a person\.)\*\* (.*?)(?: \(The last critique, which .*\))?"
    r"|\*.*"
    r"|(?:The topic:|Round \d+: .*? changed position\.) ?(.*)"
)


@dataclass(frozen=True)
class Entry:
    """A decision is a conversation with a position, which is its `text`. Any other is a document."""

    path: str
    kind: Kind
    title: str
    date: str
    text: str


@dataclass(frozen=True)
class Item:
    """`conversation` is a path, `question` the key of what it has `posed`, and `status` that of a proposal."""

    entry: Entry
    body: tuple[Passage, ...] = ()
    conversation: str | None = None
    question: str | None = None
    corrected: bool = False
    status: str | None = None
    posed: str = ""


def survey(folder: Folder) -> dict[str, dict[str, int]]:
    """The marks of all that could bear on a search, by folder and name."""
    found = marks.below(folder, "conversations", SUFFIXES)
    for home in (proposals.HOME, facts.HOME):
        try:
            found |= marks.below(folder, home, SUFFIXES)
        except KessError as error:
            log.warning("Not searched: %s", error)
    return found


def files(folder: Folder, surveyed: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    """The mark of each file to search. That of a conversation also changes with its corrections."""
    every = {f"{home}/{name}": mark for home, names in surveyed.items() for name, mark in names.items()}
    names = conversation.files(folder)
    for home, listed in ((proposals.HOME, proposals.files), (facts.HOME, facts.files)):
        if any(each.startswith(home) for each in surveyed):
            names += listed(folder)
    found = {name: every[name] for name in names if name in every}
    for name, notices in corrections.by_conversation(
        each for each in every if "/corrections/" in each
    ).items():
        if name in found:
            together = (found[name], *sorted(every[each] for each in notices))
            found[name] = marks.UNSETTLED if marks.UNSETTLED in together else hash(together)
    return found


def read(folder: Folder, name: str) -> list[Item]:
    if name.startswith(f"{facts.HOME}/"):
        return [Item(Entry(name, "fact", each.heading, "", each.text)) for each in facts.read(folder, name)]
    return _proposal(folder, name) if name.startswith(f"{proposals.HOME}/") else _conversation(folder, name)


def passages_of(sections: Iterable[Section], *, typed: bool) -> Iterator[Passage]:
    """What people and models wrote in a conversation or a proposal, without what kess says in each of them.

    `typed` is true for a document that kess did not write.
    """
    blocks = (block for each in sections for block in _worded(each, typed=typed))
    return (passage for block in blocks if block.kind != "citation" for passage in passages.of(block))


def _worded(section: Section, *, typed: bool) -> Iterator[Block]:
    if typed:
        yield Block("prose", markdown.escape(section.heading))
    # What a conversation recalled is another's text, which must go when that one is retracted.
    elif (section.heading == "Sources" and not section.turn) or any(
        each.text.startswith("From the conversation: [") for each in section.blocks if each.kind == "prose"
    ):
        return
    for block in section.blocks:
        if block.kind != "prose" or (typed and not section.turn):
            yield block
        elif section.turn or section.heading in _PROGRAMS:
            continue
        elif section.heading == "Frame":
            yield Block("prose", block.text.partition(": ")[2])
        elif line := _LINE.fullmatch(block.text):
            yield Block("prose", "".join(line.groups("")))
        else:
            yield block


def _conversation(folder: Folder, name: str) -> list[Item]:
    document = conversation.read(folder, name)
    if document.retraction:
        return []
    front = document.conversation
    added = Section("", tuple(Block("quote", each.text) for each in (*front.corrections, *front.resolutions)))
    body = tuple(passages_of((added, *document.sections), typed=front.status == "unverifiable"))
    kind: Kind = "decision" if front.position else "document"
    entry = Entry(name, kind, printable(front.title), front.date, front.position or "")
    key, posed = questions.question_key(document), questions.posed(document)
    return [Item(entry, body, name, key, bool(front.corrections), posed=posed)]


def _proposal(folder: Folder, name: str) -> list[Item]:
    document = proposals.read(folder, name)
    if document.tombstone:
        return []
    front = document.proposal
    body = tuple(passages_of(document.sections, typed=not front.conversation))
    entry = Entry(name, "proposal", printable(front.title), front.date, "")
    source = conversation.file_of(front.conversation) if front.conversation else None
    return [Item(entry, body, source, status=front.status)]
