"""What an older synthesis says in its own words: its position, and the disagreements that it lists."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from kess.legacy import outline
from kess.legacy.outline import ITEM, SHORT, Line, bare
from kess.markdown import Section
from kess.text import one_line

POSITION_CHARS = 500

_HEADING = re.compile(
    r"(\d+\.? )?((the|our|final|\S+['’]s) )*(synthesis|decisions?|verdict)( (by|of|and) .+)?"
    r"|(?!(on|about|against) )\S+ synthesis",
    re.I,
)
# A label at the start of a line, in bold or plain.
_BOLD = re.compile(r"(\*\*|__)(.+?)(?::\1|\1:|(?<![.!])\1$)")
_PLAIN = re.compile(r"([^\W\d_][^:.!?*]*):(?: |$)")
# The labels of a disagreement.
_DISPUTE = re.compile(
    r"(?!no\b).*(\b(diverg|disagree|dissent|tensions?\b|differ(s|ed|ences?)?\b|split\b)"
    r"|(n['’]t|\bnot) (\w+ )?(agree|converge))",
    re.I,
)
# The labels of a position, best first.
_STANCES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"((the|our|my|final|orchestrator['’]s) )*(decision|decided|position|verdict|resolution)( ?[(—–].*)?$",
        r"((the|our|my|final|honest) )*(conclusion|synthesis|recommendation|bottom line)s?$|what .*recommend",
        r"what (this|it)( \w+)? (means|makes clear)",
        r"(what|where) .*\b(agree|converge)|(agreements?|consensus)$",
    )
]
# The labels that minutes use where they have no heading for a synthesis.
_DECISION = re.compile(r"((the|our|final) )*(decision|decided|resolution)", re.I)
_DISSENT = re.compile(r"dissent|disagreements?", re.I)
# The ways of saying that there was no disagreement.
_NONE = re.compile(
    r"\W*(n/a|nowhere|none \w+|(no ?one|nobody) (disagree|dissent|object)e?d"
    r"|(there (is|are|was|were) )?(none|nothing|no( \w+)? (disagreement|dissent|objection|tension|difference)s?)"
    r"( (is|are|was|were|has|have|been|to|at all|so far|this time|today|of note|arose|emerged|remain(s|ed)?"
    r"|raised|record(ed)?|noted?|voiced|expressed|report(ed)?|stated|found|identified))*)?\W*",
    re.I,
)
# An opening such as "All three agents answered".
_HEAD_COUNT = re.compile(
    r"(all )?(both|two|three|four|five|six|\d+) (agents|responses|answers|voices|models)\b[^:]{0,120}$", re.I
)


@dataclass
class Passage:
    """A paragraph or a list item, with the label that it stands under."""

    label: str
    is_item: bool
    rows: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return outline.plain(" ".join(self.rows))


@lru_cache(1000)
def is_synthesis(heading: str) -> bool:
    return any(_HEADING.fullmatch(part.strip()) for part in re.split(r"[—–:(),]| --? ", bare(heading)))


def minuted(line: Line) -> str:
    """`decision` or `dissent` for a line that opens with such a label, or nothing."""
    if line.fenced or line.level:
        return ""
    label, _ = _labelled(line.text.rstrip(), opens_paragraph=True)
    if _DECISION.fullmatch(label):
        return "decision"
    return "dissent" if _DISSENT.fullmatch(label) else ""


def disputed(sections: Sequence[Section]) -> list[Passage]:
    """What the synthesis lists under a label such as "Where they diverge"."""
    listed = [passage for passage in chain(*_syntheses(sections)) if _DISPUTE.match(passage.label)]
    return [passage for passage in listed if not _NONE.fullmatch(passage.text[:SHORT])]


def position(sections: Sequence[Section], names: Iterable[str]) -> str | None:
    """The first passage under the best label, or else the first that says something."""
    # The last synthesis is the one that stands.
    latest_first = reversed(list(_syntheses(sections)))
    passages = [passage for passage in chain(*latest_first) if not _DISPUTE.match(passage.label)]
    for passage in _best_first(passages, names):
        if text := passage.text:
            return _excerpt(text)
    return None


def gist(lines: Sequence[Line]) -> str:
    """The opening of a section, running on through its lists and paragraphs as far as a position may."""
    text, previous = "", ""
    for paragraph in outline.paragraphs([line for line in lines if not line.fenced]):
        for line in outline.scan(paragraph):
            words = line.heading or line.text.strip().lstrip("> ")
            if line.is_rule or not words or words.startswith("|"):
                continue
            item = ITEM.match(words)
            is_new = bool(item or line.level) or previous != paragraph
            is_unfinished = re.search(r"[\w)`]\**$", text[-5:]) and not text.endswith("because")
            text += ("; " if is_new and is_unfinished else " ") + words[item.end() if item else 0 :]
            previous = "" if line.level else paragraph
            if len(text) > POSITION_CHARS * 10:
                return _excerpt(outline.plain(text))
    return _excerpt(outline.plain(text))


def _best_first(passages: Sequence[Passage], names: Iterable[str]) -> Iterator[Passage]:
    """The passages that could be the position: the labelled ones, then those that say something, then all."""
    for stance in _STANCES:
        yield from (passage for passage in passages if stance.match(passage.label))
    telling = passages
    if passages and _HEAD_COUNT.match(passages[0].text):
        # A count of the voices is followed by a recap of each, and one voice is not the position.
        speakers = {name.partition(" ")[0] for name in names}
        telling = [passage for passage in passages[1:] if _first_word(passage) not in speakers]
    yield from (passage for passage in telling if not _is_aside(passage))
    yield from passages


def _syntheses(sections: Sequence[Section]) -> Iterator[list[Passage]]:
    """The passages of each section that is a synthesis, or that follows one under a known label."""
    if not any(is_synthesis(section.heading) for section in sections if not section.turn):
        yield _minutes(sections)
        return
    inside = False
    for section in sections:
        opens = is_synthesis(section.heading)
        label = "" if opens else bare(section.heading)
        inside = not section.turn and (opens or (inside and _is_known(label)))
        if inside:
            yield _passages(_lines(section), label)


def _minutes(sections: Sequence[Section]) -> list[Passage]:
    """Outside the answers, a labelled decision and any dissent from it stand in for a synthesis."""
    found = []
    for section in sections:
        if section.turn:
            continue
        for passage in _passages(_lines(section), bare(section.heading)):
            if _DECISION.fullmatch(passage.label) or _DISSENT.fullmatch(passage.label):
                found.append(passage)
    has_decision = any(_DECISION.fullmatch(passage.label) for passage in found)
    return found if has_decision else []


def _lines(section: Section) -> list[Line]:
    return outline.scan("\n\n".join(block.text for block in section.blocks if block.kind == "prose"))


def _passages(lines: Sequence[Line], label: str) -> list[Passage]:
    """Each with its label. One on a line of its own holds until the next, or to the end of its list."""
    found: list[Passage] = []
    # What stands under the label so far: nothing, `paragraphs`, `items`, `labels`, or only its own `line`.
    under = ""
    # Whether a paragraph has just ended, and whether only blank lines have come since the last passage.
    ended, adjoins = True, False
    for line in lines:
        text = line.text.strip().lstrip("> ")
        if line.is_rule or line.level:
            label, under, ended = bare(line.heading).rstrip(":"), "", True
            continue
        if line.fenced or not text or text.startswith(("|", "```")):
            ended = True
            if text:
                adjoins = False
            continue
        item = ITEM.match(text)
        indented = line.text.startswith(("  ", "\t"))
        own, rest = ("", text) if item or indented else _labelled(text, ended)
        # A line such as "Three points:", right below a label, introduces what follows and is no new label.
        introduces = label and not under and not rest and text.endswith(":") and text[0] not in "*_"
        if own and not introduces and (_is_known(own) or not rest):
            label = own
            if not rest:
                under, ended = "", True
                continue
            under, text = "line", rest
        elif adjoins and under and (indented or (not ended and not own and _runs_on(found[-1], bool(item)))):
            found[-1].rows.append(text)
            ended = False
            continue
        else:
            kind = _kind(bool(item), bool(own and rest))
            list_is_over = under in ("items", "line") and not item
            if list_is_over or (kind == "labels" and under == "paragraphs"):
                label, under = "", ""
            under = under or kind
        words = text[item.end() :] if item else text
        found.append(Passage(label, bool(item), [words]))
        ended, adjoins = False, True
    return found


def _runs_on(passage: Passage, next_is_item: bool) -> bool:
    """Whether the line right below a passage belongs to it. An item does only after a paragraph with a colon."""
    if not next_is_item:
        return True
    return not passage.is_item and passage.rows[0].endswith(":")


def _kind(is_item: bool, is_labelled: bool) -> str:
    if is_item:
        return "items"
    return "labels" if is_labelled else "paragraphs"


def _labelled(text: str, opens_paragraph: bool) -> tuple[str, str]:
    """The label that a line opens with, if any, and the rest of it."""
    if found := _BOLD.match(text[:SHORT]):
        rest = text[found.end() :].strip()
        return bare(found[2]), rest
    if found := _PLAIN.match(text[:SHORT]):
        label, rest = bare(found[1]), text[found.end() :].strip()
        is_short = label.count(" ") < 2 or label.startswith(("What ", "Where "))
        if (is_short and _is_known(label)) or (opens_paragraph and not rest):
            return label, rest
    return "", text


def _is_known(label: str) -> bool:
    return any(pattern.match(label) for pattern in (_DISPUTE, *_STANCES))


def _first_word(passage: Passage) -> str:
    return re.split(r"\W", bare(passage.rows[0]))[0]


def _is_aside(passage: Passage) -> bool:
    """A subtitle or a note in italics."""
    return bool(re.fullmatch(r"\*[^*]+\*|_[^_]+_", passage.rows[0]))


def _excerpt(text: str) -> str:
    """Whole sentences, so that a cut does not change what is said."""
    if len(text) <= POSITION_CHARS:
        return text
    ends = [found.end() for found in re.finditer(r"[.!?][\"”)]?(?= [A-Z])|。", text[:POSITION_CHARS])]
    return text[: ends[-1]] if ends else one_line(text, POSITION_CHARS)
