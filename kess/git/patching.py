"""A document with a draft applied. Every line that the draft does not change keeps its bytes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from kess.errors import KessError
from kess.git import blobs, merge
from kess.git.repository import Repository
from kess.record import proposals, receipts, sections
from kess.record.folder import Folder
from kess.record.minutes import Change
from kess.record.proposals import Proposal
from kess.record.sections import rows
from kess.text import decode, encoding_of, one_line, trimmed

_LINE_END = re.compile(r"\r\n?|\n")
_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
# Whatever the person's settings, only the lines that differ.
_BARE_DIFF = (
    "--no-index",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--text",
    "--inter-hunk-context=0",
)
# How far back in a document's history its base is looked for.
_MOST_VERSIONS = 200


class Clash(KessError):
    """The document has changed where the draft changes it."""


class Patch:
    """A proposal's draft, to be merged as git merges a branch: from the text that it was made for. Raises KessError."""

    def __init__(self, folder: Folder, git: Repository, proposal: Proposal) -> None:
        self._folder, self._git, self._name = folder, git, proposal.id
        self.draft = proposals.draft_of(folder, proposal)
        self.path = self.draft.path

    def applied(self, data: bytes | None) -> bytes:
        """`data` is None where there is no such file. What it already holds of the draft is left alone. Raises Clash."""
        if data is None and self.draft.base:
            raise Clash(f"{self.path} is gone.")
        text = decode(data or b"", self.path)
        new = self._drafted(text, self.draft.changes) if self._is_base(text) else self._merged(text)
        return _saved_like(self._git, data or b"", text, new)

    def is_in(self, data: bytes | None) -> bool:
        """Whether a document has every change of the draft, whatever spaces a hook has stripped."""
        text = trimmed(decode(data or b"", self.path))
        if self.base is None:
            return all(trimmed(change.after).strip() in text for change in self.draft.changes)
        drafted = self._drafted(self.base, self.draft.changes)
        return _three_way(self._git, trimmed(self.base), text, trimmed(drafted)) == _ended(text)

    @cached_property
    def base(self) -> str | None:
        """The text that the draft was made for. None if neither the receipts nor this clone's history has it whole."""
        return next(filter(self._is_base, self._versions()), None)

    def _is_base(self, text: str) -> bool:
        return sections.digest(text) == self.draft.base or not (text or self.draft.base)

    def _versions(self) -> Iterator[str]:
        for attempt in receipts.attempts_at(self._folder, self._name):
            if shown := attempt.plan.revised:
                text = "".join(section.exact or section.text for section in shown.sections)
                # JSON can hold half a character, which no file did.
                yield text.encode(errors="replace").decode()
        commits = self._git.ask("rev-list", "--full-history", f"-{_MOST_VERSIONS}", "HEAD", "--", self.path)
        for commit in (commits or "").split():
            with suppress(KessError):
                yield decode(blobs.at(self._git, commit, self.path) or b"", self.path)

    def _drafted(self, base: str, changes: Sequence[Change]) -> str:
        lines, done = rows(base), 0
        new: list[str] = []
        for change in changes:
            old, start = rows(change.before), change.line - 1
            if not (done <= start <= len(lines) and lines[start : start + len(old)] == old):
                raise Clash(f"{self.path} does not have the lines that the draft replaces.")
            new += lines[done:start] + rows(change.after)
            done = start + len(old)
        return "".join(f"{line}\n" for line in new + lines[done:])

    def _merged(self, text: str) -> str:
        base = self.base
        if base is None:
            raise Clash(
                f"{self.path} has changed, and this clone lacks the text that the draft was made for. "
                "If it is shallow, `git fetch --unshallow` may bring that."
            )

        def merged(*changes: Change) -> str | None:
            return _three_way(self._git, base, text, self._drafted(base, changes))

        whole = merged(*self.draft.changes)
        if whole == _ended(text):
            return whole
        if not base:
            raise Clash(f"{self.path} was new, and someone has written it since.")
        gained = _headings(text) - _headings(base)
        for change in self.draft.changes:
            if not change.before and change.heading in gained and merged(change) != _ended(text):
                raise Clash(
                    f"{self.path} has changed, and has {_named(change.heading)}, which the draft would add."
                )
        if whole is not None:
            return whole
        places = (_place(change) for change in self.draft.changes if merged(change) is None)
        raise Clash(f"In {self.path}, {next(places, 'the text')} has changed where the draft changes it.")


def _headings(text: str) -> Counter[str]:
    return Counter(section.heading for section in sections.split(text) if section.level)


def _ended(text: str) -> str:
    return text.removesuffix("\n") + "\n" if text else ""


@contextmanager
def _as_files(*texts: str) -> Iterator[list[str]]:
    with TemporaryDirectory(prefix="kess-") as home:
        files = [Path(home, str(number)) for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(_ended(text).encode())
        yield list(map(str, files))


def _three_way(git: Repository, base: str, theirs: str, drafted: str) -> str | None:
    """None if the two have changed the same lines, or lines that touch."""
    merged = merge.by_line(git, *(_ended(text).encode() for text in (base, theirs, drafted)))
    return None if merged is None else merged.decode()


def _saved_like(git: Repository, data: bytes, old: str, new: str) -> bytes:
    """The `new` text with the encoding, the marks and the line ends of `data`, which holds the `old`."""
    encoding = encoding_of(data)
    whole = data.decode(encoding)
    body = whole.lstrip("\ufeff")
    ends = _LINE_END.findall(body)
    usual = max(("\n", "\r\n", "\r"), key=ends.count)
    is_open_ended = bool(old) and not old.endswith("\n")
    ends += [usual] * is_open_ended
    if len(set(ends)) > 1:
        for start, removed, added in reversed(_differences(git, old, new)):
            own = ends[start : start + removed]
            ends[start : start + removed] = (own + [usual] * added)[:added]
    else:
        ends = [usual] * len(rows(new))
    if is_open_ended and ends:
        ends[-1] = ""
    lines = [line + end for line, end in zip(rows(new), ends, strict=True)]
    closing = "\x1a" if body.endswith("\x1a") else ""
    return "".join([whole[: len(whole) - len(body)], *lines, closing]).encode(encoding)


def _differences(git: Repository, old: str, new: str) -> list[tuple[int, int, int]]:
    """For each: how many old lines stand before it, how many go, and how many come. `difflib` can take quadratic time."""
    with _as_files(old, new, "") as (*files, out):
        # It exits with 1 if they differ.
        git.ask("diff", *_BARE_DIFF, "-U0", f"--output={out}", *files)
        hunks = _HUNK.findall(Path(out).read_bytes())
    found = []
    for line, gone, _, come in hunks:
        removed = int(gone or 1)
        found.append((int(line) - bool(removed), removed, int(come or 1)))
    return found


def _place(change: Change) -> str:
    return _named(change.heading) if change.before else f"the end of {_named(change.follows)}"


def _named(heading: str) -> str:
    return f"the section “{one_line(heading, 80)}”" if heading else "the opening"
