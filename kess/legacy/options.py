"""What an older document sets out before it decides: its context, and the options that its position refers to."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from kess.legacy import outline
from kess.legacy.outline import ITEM, bare
from kess.legacy.synthesis import is_synthesis
from kess.markdown import Section
from kess.text import one_line

OPTION_CHARS = 200
MOST_OPTIONS = 6

_CONTEXT = re.compile(
    r"(\d+\.? )?(\w+ ){0,2}(context|background|problem|situation|options?|alternatives|drivers|constraints)\b",
    re.I,
)
_OUTCOME = re.compile(r"(decision )?outcome", re.I)
_MARK = r"\((?P<enclosed>[a-z]|\d\d?)\)"
_OPTION = r"\b(?:option|alternative) \(?(?P<named>[a-z]|\d\d?)\b\)?"
_MENTION = re.compile(rf"(?<!\w){_MARK}|{_OPTION}", re.I)
# As in "options A and B".
_SEVERAL = re.compile(r"\boptions ((?:\b(?:[a-z]|\d\d?)\b(?:,? and |,? or |, )?){2,9})", re.I)
# Where a position lists parts of its own, as in "We will (a) pack and (b) leave".
_OWN_LIST = re.compile(
    r"(:|\b(will|shall|must|should|to|because|if|that|by|we|both|either)) \([a1]\) (?!and |or )", re.I
)
_OPENING = re.compile(rf"(?:{_MARK}|{_OPTION}|(?P<listed>[a-z]|\d\d?)[.)](?= ))[ :.—–-]*", re.I)


def context(sections: Sequence[Section]) -> str:
    """As Markdown. Nothing from the first answer or the decision onwards is in it, as that could give them away."""
    parts = []
    for section in _before_answers(sections):
        text = _text(section)
        if text and _CONTEXT.match(bare(section.heading)):
            parts.append(f"{section.heading}:\n\n{text}")
        elif not section.heading:
            parts += _labelled_context(text)
    return "\n\n".join(parts)


def with_options(position: str, sections: Sequence[Section]) -> str:
    """A position such as "Pass on (a)", followed in square brackets by what the document says (a) is."""
    wanted = _mentioned(position)
    if not wanted:
        return position
    defined: dict[str, str] = {}
    for label, text in _options(sections):
        defined.setdefault(label.lower(), text)
    shown = []
    for label in wanted:
        text = defined.get(label.lower(), "").rstrip(" .,;")
        if text and text[:20].casefold() not in position.casefold():
            shown.append(f"({label}) {one_line(text, OPTION_CHARS)}")
    return f"{position} [Options: {'; '.join(shown[:MOST_OPTIONS])}]" if shown else position


def without_options(position: str) -> str:
    """The document's own words."""
    return position.partition(" [Options: (")[0]


def _mentioned(position: str) -> list[str]:
    has_own_list = _OWN_LIST.search(position)
    labels = [
        found["named"] or ("" if has_own_list else found["enclosed"]) for found in _MENTION.finditer(position)
    ]
    for several in _SEVERAL.finditer(position):
        labels += re.findall(r"\b(?:[A-Za-z]|\d\d?)\b", several[1])
    return list(dict.fromkeys(filter(None, labels)))


def _options(sections: Sequence[Section]) -> Iterator[tuple[str, str]]:
    """Each label with its text, from all that is neither an answer nor the decision."""
    for section in sections:
        if section.turn or _decides(section):
            continue
        # A plain numbered list is one of options only where something says so.
        lists_options = False
        for text in (section.heading, *_entries(_text(section))):
            opening = _OPENING.match(text)
            if not opening:
                lists_options |= bool(re.search(r"\b(options|alternatives)\b", text, re.I))
            elif opening["named"] or (opening["listed"] and (lists_options or opening["listed"].isalpha())):
                yield opening["named"] or opening["listed"], text[opening.end() :]
                continue
            if _OPENING.match(text) or re.search(r"(?<!\w)\([aA1]\) .*\([bB2]\) ", text[:2000]):
                yield from _enclosed(text)


def _enclosed(text: str) -> Iterator[tuple[str, str]]:
    """From `(a) one, or (b) another`. A label that is out of turn is only a mention."""
    marks: list[re.Match[str]] = []
    for found in re.finditer(rf"(?<!\w){_MARK}[ :.—–-]*", text, re.I):
        if not marks or ord(found[1][-1]) == ord(marks[-1][1][-1]) + 1:
            marks.append(found)
    ends = [following.start() for _, following in pairwise(marks)] + [len(text)]
    for mark, end in zip(marks, ends, strict=False):
        yield mark[1], re.sub(r"(^|[,;]? )(and|or) $", "", text[mark.end() : end])


def _entries(text: str) -> Iterator[str]:
    """As plain text: each heading, item and paragraph, and each line that opens with a label."""
    entries: list[list[str]] = [[]]
    for line in outline.scan(text):
        words = "" if line.fenced else line.heading or line.text.strip().lstrip("> ")
        item = ITEM.match(words)
        if item and not words[0].isdigit():
            words = words[item.end() :]
        if item or line.level or not words or _OPENING.match(bare(words)):
            entries.append([])
        entries[-1].append(words)
        if line.level:
            entries.append([])
    return (outline.plain(" ".join(rows)) for rows in entries if any(rows))


def _labelled_context(opening: str) -> list[str]:
    """What the opening has under a label such as `**Context:**`, up to the next label of another kind."""
    kept, inside = [], False
    for row in opening.split("\n"):
        label, colon, _ = bare(row).partition(":")
        if colon and label.count(" ") < 3 and label[:1].isalpha() and not _OPENING.match(label):
            inside = bool(_CONTEXT.fullmatch(label))
        if inside:
            kept.append(row)
    return [outline.joined(outline.trimmed(outline.scan("\n".join(kept))))] if kept else []


def _before_answers(sections: Sequence[Section]) -> Iterator[Section]:
    return takewhile(lambda section: not (section.turn or _decides(section)), sections)


def _decides(section: Section) -> bool:
    return is_synthesis(section.heading) or bool(_OUTCOME.fullmatch(bare(section.heading)))


def _text(section: Section) -> str:
    return "\n\n".join(block.text for block in section.blocks)
