"""From the judge's changes to a draft. The model words whole sections; the program places them, and checks their grounds."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kess.legacy.outline import split_front_matter
from kess.record import drafts, sections
from kess.record.minutes import Change, Draft, Excerpt, Kept
from kess.record.sections import rows, without_gap
from kess.text import MASK, one_line, printable

# The prompt that follows that of the synthesis.
PROMPT = "draft"
REPLACE, INSERT, DELETE = "replace", "insert after", "delete"
# In place of a section's label, for what is to stand first.
START = "START"


class _Unusable(Exception):
    """Why one change cannot be used."""


def label(section: Excerpt) -> str:
    return f"S{section.number}"


def masked_diff(draft: Draft, document: Kept) -> str:
    """The diff for a model, in which each line is as the briefing has it."""
    shown: dict[str, str] = {}
    for section in document.sections:
        shown.update(zip(rows(section.exact), rows(section.text), strict=False))

    def masked(text: str) -> str:
        return "".join(shown.get(line, line) + "\n" for line in rows(text))

    changes = [
        replace(change, heading="", before=masked(change.before), after=masked(change.after))
        for change in draft.changes
    ]
    return drafts.diff(replace(draft, changes=tuple(changes)))


class Drafter:
    """`decisions` and `points` have the path or the id behind each label that the judge may cite."""

    def __init__(
        self,
        document: Kept,
        decisions: Mapping[str, str],
        points: Mapping[str, str],
        words: Callable[[str], str],
    ) -> None:
        self._document, self._decisions, self._points, self._words = document, decisions, points, words
        self._sections = {label(section): section for section in document.sections}
        self._changed: set[int] = set()
        self._followed: set[int] = set()
        self.faults: list[str] = []

    def draft(self, items: Sequence[Mapping[str, Any]]) -> Draft:
        changes, dropped = [], 0
        for item in items:
            try:
                change = self._change(item)
            except _Unusable as fault:
                self.faults.append(f"In draft, the change at {one_line(item['section'], 20)} {fault}.")
                dropped += 1
                continue
            if change.before != change.after:
                changes.append(change)
        changes.sort(key=lambda change: (change.line, bool(change.before)))
        return Draft(self._document.path, self._document.digest, tuple(changes), dropped)

    def _change(self, item: Mapping[str, Any]) -> Change:
        name, action = _bare(item["section"]), item["action"]
        section = self._sections.get(name)
        if not self._document.total:
            # An empty document has only one place.
            action = INSERT
        elif section is None and (name, action) != (START, INSERT):
            raise _Unusable("names no section that is shown")
        decisions = _cited(item["decisions"], self._decisions)
        points = _cited(item["points"], self._points)
        if not (decisions or points):
            raise _Unusable("must cite a decision or a point that exists")
        text = self._unmasked(without_gap(printable(item["text"]).lstrip("\n")), section)
        if not text and action != DELETE:
            raise _Unusable("has no text")

        levels = [part.level for part in sections.split(text) if part.level]
        if any(level <= levels[0] for level in levels[1:]):
            # It earns the repair, and can still be used.
            self.faults.append(
                f"In draft, the change at {name} holds several sections. Give each its own change."
            )

        grounds = Change("", 1, "", "", self._words(item["reason"]), decisions, points)
        if action == INSERT or section is None:
            return self._insertion(section, text, grounds)
        if section.number in self._changed:
            raise _Unusable("is the second for that section. Give each section once")
        self._changed.add(section.number)
        before = section.exact or section.text
        after = "" if action == DELETE else _in_place_of(section, text)
        return replace(grounds, heading=section.heading, line=section.line, before=before, after=after)

    def _insertion(self, above: Excerpt | None, text: str, grounds: Change) -> Change:
        first = sections.split(text)[0]
        if self._document.total and not first.level:
            raise _Unusable("must open with a heading. To add to a section, replace it")
        if above:
            above = self._last_below(above, first.level)
        elif (opening := self._sections.get("S1")) and split_front_matter(opening.text)[0]:
            # Front matter is only that while it stands first.
            above = opening
        number = above.number if above else 0
        is_last = number == self._document.total
        has_gap = above is None or above.text != without_gap(above.text)
        if number in self._followed:
            has_gap = not is_last
        self._followed.add(number)
        return replace(
            grounds,
            heading=first.heading,
            line=above.line + len(rows(above.text)) if above else 1,
            after=("" if has_gap else "\n") + text + ("" if is_last else "\n"),
            follows=above.heading if above else "",
        )

    def _last_below(self, section: Excerpt, level: int) -> Excerpt:
        """A new section comes after the subsections that it would otherwise take for its own."""
        while True:
            following = self._sections.get(f"S{section.number + 1}")
            if following is None or 0 < following.level <= level:
                return section
            section = following

    def _unmasked(self, text: str, section: Excerpt | None) -> str:
        """A line that the judge only copied gets back what masking hid, and the spaces at its end."""
        own = _originals([section] if section else [])
        every = _originals(self._document.sections)
        counts = Counter(line.rstrip() for line in rows(text))
        lines = []
        for line in rows(text):
            shown = line.rstrip()
            originals = own.get(shown) or every.get(shown, [])
            if len(originals) == counts[shown]:
                # Lines that look alike are taken in their order.
                line = originals.pop(0)
            elif len(set(originals)) == 1:
                line = originals[0]
            elif MASK in line and originals:
                raise _Unusable(f"keeps only some of the like lines that hold {MASK}. Copy them all")
            elif MASK in line:
                raise _Unusable(f"rewrites a line that holds {MASK}. Copy that line as it is")
            counts[shown] -= 1
            lines.append(f"{line}\n")
        return "".join(lines)


def _originals(excerpts: Sequence[Excerpt]) -> dict[str, list[str]]:
    """The lines with words as the file has them, by how they were shown."""
    found: dict[str, list[str]] = {}
    for section in excerpts:
        for shown, line in zip(rows(section.text), rows(section.exact or section.text), strict=False):
            if shown.strip():
                found.setdefault(shown.rstrip(), []).append(line)
    return found


def _in_place_of(section: Excerpt, text: str) -> str:
    """With the section's heading, if the judge left that out, and with the blank lines that end it."""
    old = section.exact or section.text
    if section.level and not sections.split(text)[0].level:
        lines = rows(old)
        heading = lines[:1] if lines[0].lstrip().startswith("#") else lines[:2]
        text = "\n".join([*heading, "", text])
    return text + old[len(without_gap(old)) :]


def _cited(labels: Sequence[str], known: Mapping[str, str]) -> tuple[str, ...]:
    names = dict.fromkeys(map(_bare, labels))
    return tuple(known[name] for name in names if name in known)


def _bare(cited: str) -> str:
    return cited.strip("[] ").upper()
