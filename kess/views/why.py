"""Where each section of a standing document comes from: an accepted draft and its decisions, or a person's commit.

A line is the collective's if an accepted draft brought those very words to that place. A squash or a rebase keeps that.
"""

import ast
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from kess import dates
from kess.errors import KessError
from kess.git import Repository
from kess.git.added import is_shallow
from kess.markdown import blocks_of
from kess.record import conversation, drafts, proposals, receipts, sections
from kess.record.disagreements import seat_of
from kess.record.minutes import Change
from kess.record.proposals import Proposal
from kess.record.sections import Section, rows
from kess.text import one_line, stem
from kess.views import documents
from kess.views.standing import Standing

_BLAMED = re.compile(r"([0-9a-f]{40,64}) \d+ (\d+)")


@dataclass(frozen=True)
class Argument:
    """A point, with its anchor in its conversation."""

    speaker: str
    point: str
    text: str


@dataclass(frozen=True)
class Dissent:
    speakers: tuple[str, ...]
    claim: str
    anchor: str


@dataclass(frozen=True)
class Ground:
    """A decision behind a change. `state` may also be `retracted`. With `ruling`, the position is a person's."""

    conversation: str
    path: str
    state: str
    title: str = ""
    date: str = ""
    position: str = ""
    ruling: bool = False
    arguments: tuple[Argument, ...] = ()
    dissent: tuple[Dissent, ...] = ()


@dataclass(frozen=True)
class Revision:
    """An accepted change. `drafted` is the conversation that wrote it, and `decisions` are the earlier ones it cites."""

    proposal: str
    reason: str
    accepted: str
    accepted_by: str | None
    acceptance: str
    drafted: Ground
    decisions: tuple[Ground, ...]


@dataclass(frozen=True)
class Written:
    """The latest commit of the other lines, which is None if they are not committed yet.

    `retracted` names the conversation whose draft that commit applied, and is None where a person wrote them.
    `or_earlier` means that a shallow clone's history ends there.
    """

    commit: str | None
    author: str = ""
    date: str = ""
    retracted: str | None = None
    or_earlier: bool = False


@dataclass(frozen=True)
class Origin:
    """One section, from `line` to `last_line`. `revisions` are the latest first, and `written` covers its other lines."""

    heading: str
    line: int
    last_line: int
    revisions: tuple[Revision, ...]
    written: Written | None


@dataclass(frozen=True)
class _Accepted:
    proposal: Proposal
    change: Change
    lines: frozenset[str]
    # Those of them that the section did not have before.
    new_lines: frozenset[str]
    headings: frozenset[str]


def origins(standing: Standing, name: str, line: int | None = None) -> list[Origin]:
    """One for each of `sections.split`, or for that one line alone. Raises KessError."""
    history = _History(standing, name)
    present = history.present
    if line is None:
        return [history.origin(section, range(section.line, section.end)) for section in present]
    for section in present:
        if section.line <= line < section.end:
            is_blank = not rows(section.text)[line - section.line].strip()
            return [
                history.origin(
                    section, range(section.line, section.end) if is_blank else range(line, line + 1)
                )
            ]
    raise KessError(f"{name} has {present[-1].end - 1 if present else 0:,} lines, and no line {line}.")


def took_words_of(standing: Standing, name: str, paths: Iterable[str]) -> list[str]:
    """Those documents that still hold a line which this conversation drafted, or which a draft took from it."""
    found = []
    for path in paths:
        with suppress(KessError):
            if _History(standing, path).has_lines_of(name):
                found.append(path)
    return found


def latest(root: Path, candidates: Collection[Written]) -> Written | None:
    """What is not committed is the latest. Of commits in one second, it is the one that descends from the others."""
    last = max((written.date or "~" for written in candidates), default="")
    tied = {written.commit or "": written for written in candidates if (written.date or "~") == last}
    if len(tied) > 1 and "" not in tied:
        return tied[_tip(root, tuple(sorted(tied)))]
    return tied[min(tied)] if tied else None


@lru_cache(1000)
def _tip(root: Path, commits: tuple[str, ...]) -> str:
    tips = Repository(root).ask("merge-base", "--independent", *commits)
    return max(tips.split() if tips else commits)


class _History:
    def __init__(self, standing: Standing, name: str) -> None:
        self._standing = standing
        self.present = sections.split(documents.read(standing.folder, name))
        self._headings = Counter(section.heading for section in self.present if section.level)
        self._git = Repository(standing.folder.root)
        self._grounds: dict[tuple[str, Sequence[str] | None], Ground] = {}
        self._accepted: list[_Accepted] = []
        self._retracted: set[str] = set()
        self._blame, names = _blame(self._git, name)
        own = []
        for listed in standing.contents.proposals:
            proposal = listed.proposal()
            if proposal.revises not in names:
                continue
            own.append(proposal.path)
            if listed.status == "retracted":
                self._retracted.add(proposal.id)
            elif proposal.status == "accepted" or self._came_by_pull(proposal):
                self._accepted += self._changes_of(proposal)
        self._accepted.sort(key=lambda accepted: accepted.proposal.decided or "~", reverse=True)
        self._proposed_in = _commits_of(self._git, own)

    def origin(self, section: Section, numbers: range) -> Origin:
        lines, found, others = rows(section.text), [], []
        for number in numbers:
            words = lines[number - section.line].rstrip()
            if not words:
                continue
            if accepted := self._brought(words, section.heading, number):
                found.append(accepted)
            else:
                others.append(number)
        if len(numbers) > 1:
            found += self._shortened(section)
        revisions = [self._revision(accepted) for accepted in self._accepted if accepted in found]
        return Origin(section.heading, numbers[0], numbers[-1], tuple(revisions), self._written(others))

    def has_lines_of(self, name: str) -> bool:
        for section in self.present:
            origin = self.origin(section, range(section.line, section.end))
            for revision in origin.revisions:
                if name in (ground.conversation for ground in (revision.drafted, *revision.decisions)):
                    return True
        return any(name in self._retracted_in(written) for written in self._blame.values())

    def _came_by_pull(self, proposal: Proposal) -> bool:
        """A merged draft is still open until the next run takes it in."""
        attempts = receipts.attempts_at(self._standing.folder, proposal.id)
        return proposal.status == "open" and bool(attempts and attempts[-1].plan.base)

    def _changes_of(self, proposal: Proposal) -> list[_Accepted]:
        found = []
        for change in proposals.draft_of(self._standing.folder, proposal).changes:
            headings = {change.heading, *(section.heading for section in sections.split(change.after))}
            lines = frozenset(line.rstrip() for line in drafts.added_lines(change))
            new_lines = lines.difference(line.rstrip() for line in rows(change.before))
            found.append(_Accepted(proposal, change, lines, new_lines, frozenset(headings)))
        return found

    def _brought(self, words: str, heading: str, number: int) -> _Accepted | None:
        """Under a heading that is repeated, or that a person has renamed, the line's commit tells."""
        commit = self._blame[number].commit if number in self._blame else None
        for accepted in self._accepted:
            is_its_commit = accepted.proposal.id in self._proposed_in.get(commit or "", ())
            is_its_place = heading in accepted.headings and self._headings[heading] < 2
            if (is_its_commit and words in accepted.lines) or (is_its_place and words in accepted.new_lines):
                return accepted
        return None

    def _shortened(self, section: Section) -> list[_Accepted]:
        """The changes that only took lines out of this section."""
        left = [accepted for accepted in self._accepted if not accepted.lines]
        return [accepted for accepted in left if sections.without_gap(accepted.change.after) == section.words]

    def _written(self, numbers: Iterable[int]) -> Written | None:
        commits = {self._blame.get(number, Written(None)) for number in numbers}
        for written in commits:
            if retracted := self._retracted_in(written):
                return Written(written.commit, "", written.date, retracted[0])
        return latest(self._standing.folder.root, commits)

    def _retracted_in(self, written: Written) -> list[str]:
        if written.or_earlier:
            return []
        return sorted(self._retracted.intersection(self._proposed_in.get(written.commit or "", ())))

    def _revision(self, accepted: _Accepted) -> Revision:
        proposal, change = accepted.proposal, accepted.change
        return Revision(
            proposal=proposal.id,
            reason=one_line(change.reason),
            accepted=proposal.decided or "",
            accepted_by=proposal.accepted_by,
            acceptance=proposal.reason or "Its pull request was merged.",
            drafted=self._ground(conversation.file_of(proposal.id), change.points),
            decisions=tuple(self._ground(path, None) for path in change.decisions),
        )

    def _ground(self, path: str, points: Sequence[str] | None) -> Ground:
        """With the arguments in `points`, or else with those of its position."""
        if (path, points) not in self._grounds:
            self._grounds[path, points] = _ground(self._standing, path, points)
        return self._grounds[path, points]


def _ground(standing: Standing, path: str, points: Sequence[str] | None) -> Ground:
    summary = standing.by_path.get(path)
    if summary is None:
        return Ground(stem(path), path, "retracted")
    front = summary.front()
    if points is None:
        # A ruling rests on the person's word, and not on the points of the advice that it replaced.
        points = () if front.ruling else _points_of_position(standing, front.id)
    names = {who.seat: who.name for who in front.participants}
    texts = {}
    for block in blocks_of(conversation.sections(standing.folder, front)):
        if block.kind == "point":
            texts[block.point] = block.text
    arguments = [
        Argument(names.get(seat_of(point), ""), point, texts[point]) for point in points if point in texts
    ]
    dissent = [Dissent(found.speakers, found.claim, found.anchor) for found in standing.dissent(summary)]
    return Ground(
        conversation=front.id,
        path=path,
        state=standing.state(summary),
        title=front.title,
        date=front.ruling.date if front.ruling else front.date,
        position=front.position or "",
        ruling=bool(front.ruling),
        arguments=tuple(arguments),
        dissent=tuple(dissent),
    )


def _points_of_position(standing: Standing, name: str) -> tuple[str, ...]:
    for attempt in reversed(receipts.attempts_at(standing.folder, name)):
        if attempt.result and attempt.result.synthesis:
            with suppress(KeyError, TypeError):
                return tuple(map(str, attempt.result.synthesis["position"]["points"]))
    return ()


def _blame(git: Repository, name: str) -> tuple[dict[int, Written], set[str]]:
    """By its number, the commit of each line that has one. And the names that the file had in those commits."""
    options = ("--porcelain", "--root", "-w", "--no-textconv", "--ignore-revs-file=")
    out = git.ask("-c", "core.quotePath=true", "blame", *options, "--", name)
    first_commits = (git.ask("rev-list", "--max-parents=0", "HEAD") or "").split() if is_shallow(git) else []
    commits: dict[int, str] = {}
    facts: dict[str, dict[str, str]] = {}
    commit = ""
    for row in (out or "").split("\n"):
        if found := _BLAMED.match(row):
            commit = commits[int(found[2])] = found[1]
        elif not row.startswith("\t"):
            key, _, value = row.partition(" ")
            facts.setdefault(commit, {})[key] = value
    written = {}
    for commit, stated in facts.items():
        if commit.strip("0"):
            author = one_line(stated.get("author", ""), 100)
            written[commit] = Written(
                commit, author, _date(stated.get("author-time", "")), None, commit in first_commits
            )
    names = {_unquoted(stated["filename"]) for stated in facts.values() if "filename" in stated}
    by_line = {number: written[commit] for number, commit in commits.items() if commit in written}
    return by_line, {name, *(earlier.removeprefix(git.prefix) for earlier in names)}


def _unquoted(name: str) -> str:
    """Git writes an unusual name as Python writes bytes."""
    return os.fsdecode(ast.literal_eval(f"b{name}")) if name.startswith('"') else name


def _date(seconds: str) -> str:
    with suppress(ValueError, OverflowError, OSError):
        return dates.stamp(datetime.fromtimestamp(int(seconds), UTC))
    return ""


def _commits_of(git: Repository, paths: Sequence[str]) -> dict[str, list[str]]:
    """By commit, the ids of those of these proposals that it wrote or decided."""
    if not paths:
        return {}
    form = ("-z", "--relative", "--no-show-signature", "--no-renames", "--format=%x00%H", "--name-only")
    log = git.ask("log", *form, "--", *paths)
    entries = (entry.strip("\0").split("\0") for entry in (log or "").split("\0\0"))
    return {commit: [stem(name.strip()) for name in names] for commit, *names in entries}
