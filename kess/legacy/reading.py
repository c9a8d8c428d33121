"""Cutting an older document into its title, its answers and its other sections."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kess.legacy import header, outline
from kess.legacy.header import Speaker
from kess.legacy.outline import Line, bare
from kess.legacy.synthesis import is_synthesis, minuted, position
from kess.markdown import Block, Section
from kess.text import stem

_ROUND = r"(?:round|turn) \d+"
_NAME = re.compile(
    rf"(?:{_ROUND} ?[-—–:,] ?|\d+[.)] |(?:answer|response|reply) (?:from|by) )?(.+?)"
    rf"(?:['’]s (?:answer|response|reply))?(?:,? (?:{_ROUND}|again)\b| ?[—–:(]| --? |$)",
    re.I,
)
_SAYS = re.compile(r"(\*\*|__|)([^\s*_:>-][^*:\n]{0,80})(?::\1|\1:|\1(?<=\*\*)$)(?: +|$)")
_QUESTION = re.compile(r"(?!(open|next|further|other) )(\w+ )?question\b", re.I)


@dataclass(frozen=True)
class Reading:
    """`speakers` are those who answered, in the order in which they first did."""

    title: str
    date: str
    speakers: tuple[Speaker, ...]
    orchestrator: Speaker | None
    position: str | None
    sections: list[Section]


@dataclass
class _Part:
    """`level` is that of the headings that end it, and 0 for a turn of a transcript."""

    heading: str
    level: int
    speaker: Speaker | None = None
    is_synthesis: bool = False
    lines: list[Line] = field(default_factory=list)


def read(text: str, name: str) -> Reading:
    front, body = outline.split_front_matter(text)
    lines = outline.scan(body)
    head = [*map(Line, front.split("\n")), Line("---"), *_head(lines)]
    listed, orchestrator = header.speakers(head)
    names = _names(listed)
    at = _title_at(lines, names)
    title = header.field(head[: front.count("\n") + 1], "title").strip("\"'") or stem(name)
    if at is not None:
        title = lines.pop(at).heading
    parts = _parts(lines, names, orchestrator)
    if not any(part.speaker for part in parts):
        turns = [turn for part in parts for turn in _transcript(part, names, orchestrator)]
        # One name before a colon is likelier a task on a list than a conversation.
        if len({turn.speaker for turn in turns if turn.speaker}) > 1:
            parts = turns
    if not any(part.is_synthesis for part in parts):
        parts = list(_with_minutes(parts))
    spoke: dict[str, Speaker] = {}
    rounds: Counter[str] = Counter()
    sections = []
    for part in (*parts, *_footer(parts[-1])):
        kept = outline.trimmed(part.lines)
        if part.speaker and kept:
            seat = spoke.setdefault(part.speaker.seat, part.speaker).seat
            rounds[seat] += 1
            framing = part.speaker.framing if rounds[seat] == 1 else ""
            sections.append(_answer(part.heading, f"{seat}-{rounds[seat]}", framing, kept))
        elif kept or part.heading or not sections:
            prose = Block("prose", outline.joined(header.set_apart(kept)))
            sections.append(Section(part.heading, (prose,) if kept else ()))
    if front:
        # Indented, so that nothing in it can be taken for Markdown.
        code = Block("prose", "\n".join(f"    {row}" for row in front.split("\n")))
        sections[0] = Section("", (code, *sections[0].blocks))
    stance = position(sections, (speaker.name for speaker in spoke.values()))
    return Reading(title, header.date(head, name, title), (*spoke.values(),), orchestrator, stance, sections)


def read_whole(text: str, name: str) -> tuple[str, str, str]:
    """The title, the date and the body, in one piece."""
    front, body = outline.split_front_matter(text)
    lines = outline.scan(body)
    keys = [*map(Line, front.split("\n"))]
    at = _title_at(lines, {})
    title = header.field(keys, "title").strip("\"'") or stem(name) if at is None else lines.pop(at).heading
    code = "".join(f"    {line.text}\n" for line in keys) + "\n" if front else ""
    return (
        title,
        header.date([*keys, *lines], name, title),
        code + outline.joined(header.set_apart(lines)) + "\n",
    )


def question(sections: Sequence[Section]) -> str:
    """What the opening gives under a label such as "Question", if anything."""
    lines = outline.scan("\n\n".join(block.text for block in sections[0].blocks))
    for index, line in enumerate(lines):
        if (says := _SAYS.match(line.text)) and _QUESTION.match(says[2]):
            below = outline.paragraphs(lines[index + 1 :])[:1]
            return line.text[says.end() :].strip() or re.sub(r"(?m)^> ?", "", "".join(below))
    return ""


def _head(lines: Sequence[Line]) -> Sequence[Line]:
    """Up to the first heading after the participants, or after the opening where there are none."""
    opening = next((index for index, line in enumerate(lines) if line.level), 0)
    start = max(header.participants_at(lines) or 0, opening if lines[opening].level == 1 else 0)
    end = next((index for index in range(start + 1, len(lines)) if lines[index].level), len(lines))
    return lines[:end]


def _names(speakers: Sequence[Speaker]) -> dict[str, Speaker]:
    """Each by their name, and by its first or last word where nobody shares that."""
    split = ((_folded(each.name).split(), each) for each in speakers)
    words = [(word, each) for parts, each in split for word in {parts[0], parts[-1]}]
    uses = Counter(word for word, _ in words)
    whole = {spelling(each.name): each for spelling in (_folded, str.casefold) for each in speakers}
    return {word: each for word, each in words if uses[word] == 1} | whole


def _folded(name: str) -> str:
    """Without case and the accents that are left out in haste."""
    return re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", name.casefold()))


def _named(heading: str, names: Mapping[str, Speaker]) -> Speaker | None:
    found = _NAME.match(words := bare(heading))
    speaker = names.get(found[1].casefold()) or names.get(_folded(found[1])) if found else None
    if speaker and not speaker.model and (aside := re.search(r"\((.*)\)", words)):
        return replace(speaker, model=header.model_in(aside[1]))
    return speaker


def _title_at(lines: Sequence[Line], names: Mapping[str, Speaker]) -> int | None:
    """The first heading, if it is of the first level or is underlined at the very top."""
    for index, line in enumerate(lines):
        if line.level:
            is_top = "\n" in line.text and not outline.trimmed(lines[:index])
            # Above the participants, even a heading that opens with a speaker's name is the title.
            speaks = _named(line.heading, names) and header.participants_at(lines[index:]) is None
            return index if (line.level == 1 or is_top) and not speaks else None
    return None


def _parts(lines: Sequence[Line], names: Mapping[str, Speaker], orchestrator: Speaker | None) -> list[_Part]:
    """Speakers' headings are all of one level, so a deeper one inside an answer starts nothing."""

    def speaker_of(line: Line) -> Speaker | None:
        speaker = _named(line.heading, names)
        if speaker and is_synthesis(line.heading):
            presides = orchestrator and orchestrator.seat == speaker.seat
            return None if presides or "synthesis" in line.heading.lower() else speaker
        return speaker

    speakers = {index: each for index, line in enumerate(lines) if line.level and (each := speaker_of(line))}
    level = min((lines[index].level for index in speakers), default=2)
    parts = [_Part("", 2)]
    for index, line in enumerate(lines):
        last = parts[-1]
        speaker = speakers.get(index) if line.level == level else None
        judges = bool(line.level) and not speaker and is_synthesis(line.heading)
        is_owned = last.speaker or last.is_synthesis
        if line.level and (line.level <= last.level or (not is_owned and (speaker or judges))):
            ends_at = line.level if speaker or judges else max(line.level, 2)
            parts.append(_Part(line.heading, ends_at, speaker, judges))
        else:
            last.lines.append(line)
    return parts


def _transcript(part: _Part, names: Mapping[str, Speaker], orchestrator: Speaker | None) -> Iterator[_Part]:
    """Turns that open with `**Name:**`. Each lasts until the next one, a rule or a heading."""
    last = replace(part, lines=[])
    for line in part.lines:
        says = None if line.fenced or last.is_synthesis else _SAYS.match(line.text)
        # The header's own `Orchestrator:` line is no speech.
        if says and (speaker := _named(says[2], names)):
            presides = bool(orchestrator and orchestrator.seat == speaker.seat)
            if not (presides and not last.heading and last.level):
                yield last
                last = _Part(says[2].strip(), 0, None if presides else speaker)
                line = Line(line.text[says.end() :])
        elif says and not last.level and says[2].strip().lower() == "synthesis":
            yield last
            last, line = _Part(says[2].strip(), 2, None, True), Line(line.text[says.end() :])
        elif not last.level and (line.is_rule or line.level):
            yield last
            last = _Part("", 2)
        last.lines.append(line)
    yield last


def _with_minutes(parts: Sequence[_Part]) -> Iterator[_Part]:
    """Lines such as `Decision:` are the meeting's, and not the words of whoever spoke before them."""
    answers = [part for part in parts if part.speaker]
    deciding = [part for part in answers if "decision" in map(minuted, part.lines)]
    # Under headings the label may be a speaker's own, unless it closes the last of several answers and no other.
    closing = answers[-1] if len(answers) > 1 and deciding == answers[-1:] else None
    for part in parts:
        is_open = part is closing or (part.speaker and not part.level)
        labelled = (index for index, line in enumerate(part.lines) if index and minuted(line))
        if is_open and (at := next(labelled, 0)) and outline.trimmed(part.lines[:at]):
            yield replace(part, lines=part.lines[:at])
            yield _Part("", 2, lines=part.lines[at:])
        else:
            yield part


def _footer(last: _Part) -> Iterator[_Part]:
    """A note in italics below the last rule is the record's, so it is taken out of the last answer."""
    rules = [index for index, line in enumerate(last.lines) if line.is_rule]
    note = last.lines[rules[-1] + 1 :] if rules and last.speaker else []
    if note and all(line.is_blank or re.fullmatch(r"\*[^*]+\*\s*|_[^_]+_\s*", line.text) for line in note):
        del last.lines[rules[-1] :]
        yield _Part("", 2, lines=note)


def _answer(heading: str, turn: str, framing: str, lines: Sequence[Line]) -> Section:
    asked = (Block("prose", "**Framing**"), Block("quote", framing)) if framing else ()
    points = (Block("point", text, f"{turn}-{n}") for n, text in enumerate(outline.paragraphs(lines), 1))
    return Section(heading, (*asked, Block("prose", "**Answer**"), *points), turn)
