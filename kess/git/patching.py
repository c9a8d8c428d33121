"""A document with a draft applied. Every line that the draft does not change keeps its bytes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from kess.errors import KessError
from kess.git.repository import GitError, Repository
from kess.record import sections
from kess.record.minutes import Change, Draft
from kess.record.sections import Section, rows, without_gap
from kess.text import decode, encoding_of, one_line, trimmed

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")


class Clash(KessError):
    """The document has changed where the draft changes it."""


@dataclass(frozen=True)
class _Edit:
    """`text` takes the place of the lines from `start` up to `end`, which count from 1."""

    start: int
    end: int
    text: str


def patched(git: Repository, data: bytes | None, draft: Draft) -> bytes:
    """`data` is None where there is no such file. What it already holds of the draft is left alone. Raises Clash."""
    if data is None and draft.base:
        raise Clash(f"{draft.path} is gone.")
    text = decode(data or b"", draft.path)
    present = sections.split(text)
    is_unchanged = sections.digest(text) == draft.base or not (text or draft.base)
    edits = []
    for change in draft.changes:
        if is_unchanged:
            edits.append(_as_drafted(text, change, draft.path))
        elif not _holds(present, change):
            edits.append(_merged(git, present, change, draft))
    return _edited(data or b"", edits, draft.path)


def holds(data: bytes | None, draft: Draft) -> bool:
    """Whether a document has every change of the draft."""
    present = sections.split(decode(data or b"", draft.path))
    return all(_holds(present, change) for change in draft.changes)


def _as_drafted(text: str, change: Change, path: str) -> _Edit:
    old, lines = rows(change.before), rows(text)
    start = change.line - 1
    if not (0 <= start <= len(lines) and lines[start : start + len(old)] == old):
        raise Clash(f"{path} does not have the lines that the draft replaces.")
    return _Edit(change.line, change.line + len(old), change.after)


def _holds(present: Sequence[Section], change: Change) -> bool:
    if not change.after:
        removed = set(filter(str.strip, rows(change.before)))
        return not any(2 * len(removed & set(rows(section.text))) >= len(removed) for section in present)
    wanted = sections.split(change.after.lstrip("\n"))
    texts = {trimmed(section.text) for section in present}
    if all(trimmed(section.text) in texts for section in wanted):
        return True
    # The parts of a long section end elsewhere once one of them has changed.
    parts = [section.text for section in present if section.heading == change.heading]
    whole = "\n" + trimmed("".join(parts)) + "\n"
    before, after = (f"\n{trimmed(text).strip()}\n" for text in (change.before, change.after))
    return len(parts) > 1 and after in whole and (before in after or before not in whole)


def _merged(git: Repository, present: Sequence[Section], change: Change, draft: Draft) -> _Edit:
    if not draft.base:
        raise Clash(f"{draft.path} was new, and someone has written it since.")
    if not change.before:
        return _inserted(present, change, draft.path)
    section = _nearest(present, change.heading, change.before, change.line)
    if section is None:
        raise Clash(f"{draft.path} no longer has {_named(change.heading)}.")
    before = without_gap(change.before)
    words: str | None = None
    if section.words == before:
        words = without_gap(change.after)
    elif change.after:
        words = _three_way(git, before, section.words, without_gap(change.after))
    if words is None:
        raise Clash(f"In {draft.path}, {_named(change.heading)} has changed where the draft changes it.")
    gap = section.text[len(section.words) :] if words else ""
    return _Edit(section.line, section.end, words + gap)


def _inserted(present: Sequence[Section], change: Change, path: str) -> _Edit:
    if any(section.heading == change.heading for section in present):
        raise Clash(f"{path} has changed, and has {_named(change.heading)}, which the draft would add.")
    words = without_gap(change.after).lstrip("\n")
    if change.line == 1:
        return _Edit(1, 1, f"{words}\n")
    above = _nearest(present, change.follows, "", change.line - 1)
    if above is None:
        raise Clash(f"{path} no longer has {_named(change.follows)}, after which the draft adds one.")
    opening = "\n" if above.words == above.text else ""
    closing = "" if above is present[-1] else "\n"
    return _Edit(above.end, above.end, opening + words + closing)


def _nearest(present: Sequence[Section], heading: str, text: str, line: int) -> Section | None:
    """Of the sections under this heading, the one most like the text, and then the one closest to the line."""
    lines = set(rows(text))

    def likeness(section: Section) -> tuple[int, int]:
        distance = max(section.line - line, line + 1 - section.end, 0)
        return len(lines & set(rows(section.text))), -distance

    return max((section for section in present if section.heading == heading), key=likeness, default=None)


def _three_way(git: Repository, base: str, theirs: str, drafted: str) -> str | None:
    """None if the two have changed the same lines, or lines that touch."""
    with TemporaryDirectory(prefix="kess-") as home:
        files = [Path(home, name) for name in ("theirs", "base", "drafted")]
        for file, text in zip(files, (theirs, base, drafted), strict=True):
            file.write_bytes(text.encode())
        try:
            return git.output("merge-file", "--stdout", *map(str, files)).decode()
        except GitError:
            return None


def _edited(data: bytes, edits: Sequence[_Edit], path: str) -> bytes:
    """It keeps the file's encoding, its byte order mark, its line ends, and a last line that has none."""
    encoding = encoding_of(data)
    whole = data.decode(encoding)
    body = whole.lstrip("\ufeff")
    line_end = "\r\n" if 2 * body.count("\r\n") > body.count("\n") else "\n"
    if "\r" in body and "\n" not in body:
        line_end = "\r"
    is_open_ended = bool(body) and not body.endswith(("\r", "\n"))
    old = _LINE.findall(body + line_end if is_open_ended else body)

    new: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start <= done:
            raise Clash(f"Two changes of the draft fall on the same lines of {path}.")
        new += old[done : edit.start - 1]
        kept = {line.rstrip("\r\n"): line for line in old[edit.start - 1 : edit.end - 1]}
        new += [kept.get(line, line + line_end) for line in rows(edit.text)]
        done = edit.end - 1
    new += old[done:]
    if is_open_ended and new:
        new[-1] = new[-1].rstrip("\r\n")
    return (whole[: len(whole) - len(body)] + "".join(new)).encode(encoding)


def _named(heading: str) -> str:
    return f"the section “{one_line(heading, 80)}”" if heading else "the opening"
