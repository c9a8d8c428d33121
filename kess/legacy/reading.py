"""Cutting an older document into its title, its answers and its other sections."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kess.legacy import adr, header, options, outline
from kess.legacy.header import Speaker
from kess.legacy.outline import Line, bare
from kess.legacy.synthesis import is_synthesis, minuted, position
from kess.markdown import Block, Section
from kess.text import stem

_ROUND = r"(?:round|turn) \d+"
# A name as a heading has it: alone, or as in `Round 2: Ana`, `Answer from Ana` or `Ana (again)`.
_NAME = re.compile(
    rf"(?:{_ROUND} ?[-—–:,] ?|\d+[.)] |(?:answer|response|reply) (?:from|by) )?(.+?)"
    rf"(?:['’]s (?:answer|response|reply))?(?:,? (?:{_ROUND}|again)\b| ?[—–:(]| --? |$)",
    re.I,
)
# A label that opens a line, as in `**Ana:**`. The second group is its words.
_SAYS = re.compile(r"(\*\*|__|)([^\s*_:>-][^*:\n]{0,80})(?::\1|\1:|\1(?<=\*\*)$)(?: +|$)")
_ITALIC = re.compile(r"\*[^*]+\*\s*|_[^_]+_\s*")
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
    claims: adr.Claims | None = None


@dataclass
class _Part:
    """The lines that become one section. `level` is that of the headings that end it, and 0 in a transcript."""

    heading: str
    level: int
    speaker: Speaker | None = None
    is_synthesis: bool = False
    lines: list[Line] = field(default_factory=list)

    @property
    def is_transcript_turn(self) -> bool:
        return self.level == 0


def read(text: str, name: str) -> Reading:
    front, body = outline.split_front_matter(text)
    keys = [Line(row) for row in front.split("\n")]
    lines = outline.scan(body)
    head = [*keys, Line("---"), *_head(lines)]
    listed, orchestrator = header.speakers(head)
    names = _names(listed)
    title = _take_title(lines, keys, names, name)
    sections, speakers = _sections(_cut(lines, names, orchestrator))
    if front:
        sections[0] = Section("", (Block("prose", _as_code(keys)), *sections[0].blocks))
    stance = position(sections, (speaker.name for speaker in speakers))
    claims = None
    if not speakers:
        record = adr.read(keys, lines, name)
        # Under conversations/, plain minutes may have any name.
        if adr.is_no_decision(name, title) and (record or not name.startswith("conversations/")):
            stance = None
        elif record:
            claims, stance = record[0], record[1] or stance
            head += adr.date_fields(lines)
    if stance:
        stance = options.with_options(stance, sections)
    return Reading(title, header.date(head, name, title), speakers, orchestrator, stance, sections, claims)


def read_whole(text: str, name: str) -> tuple[str, str, str]:
    """The title, the date and the body, in one piece."""
    front, body = outline.split_front_matter(text)
    keys = [Line(row) for row in front.split("\n")]
    lines = outline.scan(body)
    title = _take_title(lines, keys, {}, name)
    date = header.date([*keys, *lines], name, title)
    code = f"{_as_code(keys)}\n\n" if front else ""
    return title, date, f"{code}{outline.joined(header.set_apart(lines))}\n"


def question(sections: Sequence[Section]) -> str:
    """What the opening gives under a label such as "Question", if anything."""
    lines = outline.scan("\n\n".join(block.text for block in sections[0].blocks))
    for index, line in enumerate(lines):
        says = _SAYS.match(line.text)
        if not (says and _QUESTION.match(says[2])):
            continue
        if inline := line.text[says.end() :].strip():
            return inline
        below = outline.paragraphs(lines[index + 1 :])
        return re.sub(r"(?m)^> ?", "", below[0]) if below else ""
    return ""


def _as_code(lines: Sequence[Line]) -> str:
    """Indented, so that nothing in them can be taken for Markdown."""
    return "\n".join(f"    {line.text}" for line in lines)


def _take_title(lines: list[Line], keys: Sequence[Line], names: Mapping[str, Speaker], file: str) -> str:
    """The title's heading, which is taken out of `lines`, or else the front matter's title or the file's name."""
    at = _title_at(lines, names)
    if at is not None:
        return lines.pop(at).heading
    return header.field(keys, "title").strip("\"'") or stem(file).rpartition("/")[2]


def _cut(lines: Sequence[Line], names: Mapping[str, Speaker], orchestrator: Speaker | None) -> list[_Part]:
    """The parts by headings, or as a transcript where no heading names a speaker."""
    parts = _parts(lines, names, orchestrator)
    if not any(part.speaker for part in parts):
        turns: list[_Part] = []
        for part in parts:
            turns += _transcript(part, names, orchestrator)
        # One name before a colon is likelier a task on a list than a conversation.
        if len({turn.speaker for turn in turns if turn.speaker}) > 1:
            parts = turns
    if not any(part.is_synthesis for part in parts):
        parts = list(_with_minutes(parts))
    if footer := _take_footer(parts[-1]):
        parts.append(footer)
    return parts


def _sections(parts: Sequence[_Part]) -> tuple[list[Section], tuple[Speaker, ...]]:
    """The sections, and those who answered, in the order in which they first did."""
    spoke: dict[str, Speaker] = {}
    rounds: Counter[str] = Counter()
    sections = []
    for part in parts:
        kept = outline.trimmed(part.lines)
        if part.speaker and kept:
            seat = part.speaker.seat
            spoke.setdefault(seat, part.speaker)
            rounds[seat] += 1
            framing = part.speaker.framing if rounds[seat] == 1 else ""
            sections.append(_answer(part.heading, f"{seat}-{rounds[seat]}", framing, kept))
        elif kept:
            prose = Block("prose", outline.joined(header.set_apart(kept)))
            sections.append(Section(part.heading, (prose,)))
        elif part.heading or not sections:
            sections.append(Section(part.heading, ()))
    return sections, tuple(spoke.values())


def _head(lines: Sequence[Line]) -> Sequence[Line]:
    """Up to the first heading after the participants, or after the opening where there are none."""
    headings = [index for index, line in enumerate(lines) if line.level]
    start = header.participants_at(lines) or 0
    if headings and lines[headings[0]].level == 1:
        start = max(start, headings[0])
    later = [index for index in headings if index > start]
    return lines[: later[0] if later else len(lines)]


def _names(speakers: Sequence[Speaker]) -> dict[str, Speaker]:
    """Each speaker by their name, and by its first or last word where nobody shares that."""
    by_word: dict[str, list[Speaker]] = defaultdict(list)
    for speaker in speakers:
        words = _folded(speaker.name).split()
        for word in {words[0], words[-1]}:
            by_word[word].append(speaker)
    names = {word: bearers[0] for word, bearers in by_word.items() if len(bearers) == 1}
    names |= {_folded(speaker.name): speaker for speaker in speakers}
    names |= {speaker.name.casefold(): speaker for speaker in speakers}
    return names


def _folded(name: str) -> str:
    """Without case and the accents that are left out in haste."""
    return re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", name.casefold()))


def _named(heading: str, names: Mapping[str, Speaker]) -> Speaker | None:
    """The speaker that a heading names, with the model from its brackets if the header gave none."""
    words = bare(heading)
    found = _NAME.match(words)
    if not found:
        return None
    speaker = names.get(found[1].casefold()) or names.get(_folded(found[1]))
    aside = re.search(r"\((.*)\)", words)
    if speaker and not speaker.model and aside:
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

    speakers = {index: speaker_of(line) for index, line in enumerate(lines) if line.level}
    level = min((lines[index].level for index, speaker in speakers.items() if speaker), default=2)
    parts = [_Part("", 2)]
    for index, line in enumerate(lines):
        last = parts[-1]
        speaker = speakers.get(index) if line.level == level else None
        opens_synthesis = bool(line.level) and not speaker and is_synthesis(line.heading)
        opens_speech = speaker or opens_synthesis
        in_speech = last.speaker or last.is_synthesis
        if line.level and (line.level <= last.level or (opens_speech and not in_speech)):
            ends_at = line.level if opens_speech else max(line.level, 2)
            parts.append(_Part(line.heading, ends_at, speaker, opens_synthesis))
        else:
            last.lines.append(line)
    return parts


def _transcript(part: _Part, names: Mapping[str, Speaker], orchestrator: Speaker | None) -> Iterator[_Part]:
    """Turns that open with `**Name:**`. Each lasts until the next one, a rule or a heading."""
    last = replace(part, lines=[])
    for line in part.lines:
        says = None if line.fenced or last.is_synthesis else _SAYS.match(line.text)
        speaker = _named(says[2], names) if says else None
        if says and speaker:
            presides = bool(orchestrator and orchestrator.seat == speaker.seat)
            in_header = not (last.heading or last.is_transcript_turn)
            # The header's own `Orchestrator:` line is no speech.
            if not (presides and in_header):
                yield last
                last = _Part(says[2].strip(), 0, None if presides else speaker)
                line = Line(line.text[says.end() :])
        elif says and last.is_transcript_turn and says[2].strip().lower() == "synthesis":
            yield last
            last = _Part(says[2].strip(), 2, is_synthesis=True)
            line = Line(line.text[says.end() :])
        elif last.is_transcript_turn and (line.is_rule or line.level):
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
        may_hold_minutes = part is closing or (part.speaker and part.is_transcript_turn)
        at = _minutes_at(part.lines) if may_hold_minutes else None
        if at and outline.trimmed(part.lines[:at]):
            yield replace(part, lines=part.lines[:at])
            yield _Part("", 2, lines=part.lines[at:])
        else:
            yield part


def _minutes_at(lines: Sequence[Line]) -> int | None:
    """The index of the first line, but for the opening one, that has a label such as `Decision:`."""
    return next((index for index in range(1, len(lines)) if minuted(lines[index])), None)


def _take_footer(last: _Part) -> _Part | None:
    """A note in italics below the last rule is the record's, so it is taken out of the last answer."""
    rules = [index for index, line in enumerate(last.lines) if line.is_rule]
    if not (rules and last.speaker):
        return None
    note = last.lines[rules[-1] + 1 :]
    if not (note and all(line.is_blank or _ITALIC.fullmatch(line.text) for line in note)):
        return None
    del last.lines[rules[-1] :]
    return _Part("", 2, lines=note)


def _answer(heading: str, turn: str, framing: str, lines: Sequence[Line]) -> Section:
    blocks = []
    if framing:
        blocks += [Block("prose", "**Framing**"), Block("quote", framing)]
    blocks.append(Block("prose", "**Answer**"))
    for number, text in enumerate(outline.paragraphs(lines), 1):
        blocks.append(Block("point", text, f"{turn}-{number}"))
    return Section(heading, tuple(blocks), turn)
