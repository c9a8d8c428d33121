"""What an older document says of itself: its date, who took part, on which model, and what each was asked."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kess import dates
from kess.legacy.outline import ITEM, SHORT, Line, bare
from kess.text import one_line, slug

_FIELD = re.compile(
    r" {0,3}(?:[-*+] +)?[*_]{0,2}(\w[\w -]{0,60}?)[*_]{0,2} ?(?:[:：]| =)(?:[*_]{1,2}(?=\s|$)|\*\*)?"
)
_PARTICIPANTS = re.compile(r"participants?|attendees|present|speakers|agents|panel", re.I)
_ORCHESTRATOR = re.compile(
    r"(facilitated|orchestrated|moderated|chaired) by|(facilit|orchestr|moder)ator", re.I
)
_ASKED = re.compile(r"\b(?:asked|framing|prompt)[*_]{0,2}:(?:[*_]{1,2}(?=\s))?", re.I)
_DASH = re.compile(r"[—–|]| --? |: ")
_MODEL = re.compile(
    r".*\b(claude|opus|sonnet|haiku|(chat)?gpt|gemini|gemma|qwen|llama|mi[sx]tral|deepseek|grok|phi)(?![a-z])"
    r"|[\w.-]+/[\w.:-]+$|(?!(round|turn|part)\b)[a-z][\w.]*([- ](?-i:[A-Z])\w*)?[-: ]?\d[\w.:-]*($| [\d(]| (?-i:[A-Z]))",
    re.I,
)
_DAY = re.compile(r"\d{4}([-_./])\d\d\1\d\d")

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Speaker:
    """`model` is as claimed. It and `framing` are empty where the document states none."""

    seat: str
    name: str
    model: str = ""
    framing: str = ""


def field(lines: Sequence[Line], label: str) -> str:
    """What follows the first such label."""
    for name, value in map(_field, lines):
        if value and re.fullmatch(label, name, re.I):
            return value
    return ""


def set_apart(lines: Sequence[Line]) -> list[Line]:
    """With a hard break between lines such as `Date:` and `Participants:`, which Markdown would run together."""
    kept = list(lines)
    among_fields = False
    for index, line in enumerate(lines):
        label = "" if line.level or ITEM.match(line.text) else _field(line)[0]
        if label and label.count(" ") <= 3:
            above = lines[index - 1]
            if among_fields and not above.text.endswith(("  ", "\\")):
                kept[index - 1] = above._replace(text=f"{above.text}  ")
            among_fields = True
        elif line.is_blank or line.fenced or line.level or line.is_rule:
            among_fields = False
    return kept


def participants_at(lines: Sequence[Line]) -> int | None:
    """The index of the line that opens the list of participants, as a heading, a label or a word by itself."""
    for index, line in enumerate(lines):
        label = bare(line.heading).rstrip(":") or _field(line)[0] or _short_text(line)
        if _PARTICIPANTS.fullmatch(label):
            return index
    return None


def speakers(lines: Sequence[Line]) -> tuple[list[Speaker], Speaker | None]:
    """Those who are listed, and the orchestrator, each with a seat of their own."""
    chair = field(lines, _ORCHESTRATOR.pattern)
    listed: dict[str, Speaker] = {}
    start = participants_at(lines)
    entries = () if start is None else _entries(lines[start:])
    for entry in entries:
        if not chair and _ORCHESTRATOR.search(_ASKED.split(entry[:SHORT])[0]):
            chair = entry
            continue
        speaker = _speaker(entry)
        if speaker.name:
            listed.setdefault(speaker.name.casefold(), speaker)
    orchestrator = _speaker(chair)
    if orchestrator.name:
        listed.setdefault(orchestrator.name.casefold(), orchestrator)
    taken: Counter[str] = Counter()
    for key, speaker in listed.items():
        taken[speaker.seat] += 1
        if taken[speaker.seat] > 1:
            # No slug has two hyphens in a row, so this is nobody else's.
            listed[key] = replace(speaker, seat=f"{speaker.seat}--s{taken[speaker.seat]}")
    if not orchestrator.name:
        return list(listed.values()), None
    seated = listed[orchestrator.name.casefold()]
    return list(listed.values()), replace(seated, model=orchestrator.model or seated.model)


def model_in(text: str) -> str:
    """The part of a description that names a model, as against a role."""
    for part in re.split("[,;]", text[:SHORT]):
        if _MODEL.match(part.strip()):
            return part.strip()
    return ""


def date(lines: Sequence[Line], name: str, title: str) -> str:
    """A day, or a time where one is given. Empty if neither a Date line, the name nor the title has one."""
    typed = bare(field(lines, "date")).strip("\"'")
    # A meeting's hours would pass for an offset from UTC.
    typed = re.sub(r" \d\d?:\d\d ?[-–] ?\d\d?:\d\d$", "", typed)
    try:
        return _stamp(typed)
    except ValueError as error:
        fault = str(error)
    without_remark = re.sub(r"(?<=\d{4})\b,? .*| \(.*", "", typed)
    candidates = [without_remark]
    for text in (typed, name, title):
        candidates += [found[0].replace("_", "-") for found in _DAY.finditer(text)]
    day = ""
    for candidate in candidates:
        with suppress(ValueError):
            day = _stamp(candidate)
            break
    if "ambiguous" in fault or (not day and re.search(r"\d", typed)):
        log.warning("%s: its date %s.", name, fault)
    return day


def _stamp(typed: str) -> str:
    return dates.stamp(dates.parse(typed)).removesuffix("T00:00:00Z")


def _field(line: Line) -> tuple[str, str]:
    """The label and the value of a line such as `**Date:** 1 May`. Both are empty for any other line."""
    found = _FIELD.match(line.text.replace("\xa0", " "))
    if line.fenced or not found:
        return "", ""
    return found[1].strip(), line.text[found.end() :].strip()


def _short_text(line: Line) -> str:
    return "" if line.fenced or len(line.text) > 20 else bare(line.text)


def _entries(lines: Sequence[Line]) -> Iterator[str]:
    """One text for each participant, from the label's own line or else from the lines below it."""
    _, inline = _field(lines[0])
    items, rows = ([], [inline]) if inline else _below_label(lines[1:])
    yield from map(" ".join, items)
    for text in rows:
        if _ASKED.search(text):
            yield text
            continue
        # Split at commas and at `and`, but not inside brackets.
        for part in re.findall(r"(?:\([^()]*+\)|[^,;、，])++", text.strip("[]")):
            yield from re.split(r" (?:and|&) (?![^(]{0,80}\))", part)


def _below_label(lines: Sequence[Line]) -> tuple[list[list[str]], list[str]]:
    """The lines of each item of a list or row of a table, or else the plain lines, as far as they go."""
    items: list[list[str]] = []
    rows: list[str] = []
    after_blank = False
    for line in lines:
        text = line.text.strip()
        if line.level or line.is_rule or line.fenced:
            break
        if not text:
            after_blank = True
            continue
        item = ITEM.match(text)
        starts_anew = after_blank or _field(line)[0]
        if item or text.startswith("|"):
            if rows:
                break
            items.append([text[item.end() if item else 1 :]])
        elif not items:
            if rows and starts_anew:
                break
            rows.append(text)
        elif line.text[0] in " \t" or not starts_anew:
            items[-1].append(text)
        else:
            break
        after_blank = False
    return items, rows


def _speaker(entry: str) -> Speaker:
    """From `Name — model — asked: framing`, or `Name (model, role)`; only the name need be there."""
    who, *asked = _ASKED.split(entry, 1)
    first, *rest = (part.strip() for part in _DASH.split(bare(who)))
    name, _, aside = first.partition("(")
    name = one_line(name).strip(" \"'.,")
    models = [model_in(text) for text in (aside.rpartition(")")[0], *rest)]
    # What stands alone between the name and `asked:` is the model, whatever it looks like.
    if asked and len(rest) == 2 and not rest[1]:
        models.append(rest[0])
    model = next((model for model in models if model), "")
    framing = _without_italics("".join(asked).strip())
    # A number after a hyphen would make one seat's turn look like another's point.
    seat = re.sub(r"-(?=\d+\b)", "", slug(name)) or "speaker"
    return Speaker(seat, name, model, framing)


def _without_italics(text: str) -> str:
    for mark in "*_":
        is_bold = text.startswith(mark * 2) or text.endswith(mark * 2)
        if text.startswith(mark) and text.endswith(mark) and not is_bold:
            return text[1:-1]
    return text
