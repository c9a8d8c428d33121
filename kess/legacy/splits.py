"""The disagreements that an older synthesis lists. One that gives each side a line of its own is still one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from kess.legacy import outline
from kess.legacy.outline import ITEM
from kess.legacy.synthesis import Passage, disputed
from kess.markdown import Section

_WORD = re.compile(r"\w+")
# What follows the names in a passage that is a whole disagreement, as in "Vera and Pip differ on cost".
_AT_ODDS = re.compile(r"(differ|disagree|diverge)[ds]?|split", re.I)


@dataclass
class Split:
    """`passages` counts the paragraphs and items that it is made of, and `sides` has those who open one."""

    lines: list[str] = field(default_factory=list)
    passages: int = 0
    sides: set[str] = field(default_factory=set)

    @property
    def claim(self) -> str:
        """A line for each side or item. Each ends in a sign, so that they stay apart when put on one line."""
        *above, last = self.lines
        return "\n".join([*(f"{line};" if line[-1].isalnum() else line for line in above), last])


def disagreements(sections: Sequence[Section], names: Iterable[str] = ()) -> list[Split]:
    """What the synthesis lists under a label such as "Where they diverge". `names` are the speakers'."""
    called = _by_word(names)
    found: list[Split] = []
    opening: Passage | None = None
    for passage in disputed(sections):
        lines = _lines(passage)
        if not lines:
            continue
        sides = _sides(lines[0], called)
        if not (opening and _goes_on(found[-1], opening, passage, sides)):
            found.append(Split())
            opening = passage
        found[-1].lines += lines
        found[-1].passages += 1
        found[-1].sides |= sides
    return found


def named_in(claim: str, names: Sequence[str]) -> list[str]:
    """Those of these speakers whom a claim names."""
    called = _by_word(names)
    named = {called[word] for word in _WORD.findall(claim) if word in called}
    return [name for name in names if name in named]


def _by_word(names: Iterable[str]) -> dict[str, str]:
    """Each name by those of its words that no other name has."""
    words = {name: set(_WORD.findall(name)) for name in names}
    counts = Counter(word for own in words.values() for word in own)
    return {word: name for name, own in words.items() for word in own if counts[word] == 1}


def _lines(passage: Passage) -> list[str]:
    """As plain text, with a line for each item of a list inside it."""
    first, *rest = passage.rows
    lines = [first]
    for row in rest:
        if item := ITEM.match(row):
            lines.append(row[item.end() :])
        else:
            lines[-1] += f" {row}"
    return list(filter(None, map(outline.plain, lines)))


def _sides(line: str, called: dict[str, str]) -> set[str]:
    """The speakers whose view a line gives, which are those with whose names it opens."""
    sides = set()
    for word in _WORD.findall(line[: outline.SHORT]):
        if word in called:
            sides.add(called[word])
        elif _AT_ODDS.fullmatch(word) and len(sides) > 1:
            return set()
        elif word != "and":
            break
    return sides


def _goes_on(split: Split, opening: Passage, passage: Passage, sides: set[str]) -> bool:
    """Whether a passage is an item that the split's opening introduces, or a side that the split lacks."""
    if passage.label != opening.label:
        return False
    introduces = passage.is_item and not opening.is_item
    if introduces and split.lines[0].endswith(":"):
        return True
    return bool(sides and (split.sides or introduces)) and sides.isdisjoint(split.sides)
