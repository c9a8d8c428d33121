"""Where the collective stands: positions, disagreements and open questions, derived from the files alone."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kess import config, markdown
from kess.config import Config
from kess.errors import KessError
from kess.record import cache, waiting
from kess.record.agenda import PRIORITIES, Thread
from kess.record.conversation import file_of
from kess.record.corrections import Correction
from kess.record.disagreements import Disagreement, Resolution
from kess.record.folder import CHARTER, MAX_CHARTER_BYTES, Folder
from kess.record.questions import key_of
from kess.record.waiting import Waiting
from kess.text import one_line, printable, stem
from kess.views import summaries
from kess.views.summaries import Listed, Summary

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Earlier:
    conversation: str
    path: str
    date: str
    position: str


@dataclass(frozen=True)
class Position:
    """The current one on a question. `history` is newest first, and `disagreements` are those that stand."""

    question: str
    position: str
    verdict: str | None
    conversation: str
    path: str
    date: str
    status: str
    needs_human: bool
    revisit: str | None
    corrections: tuple[Correction, ...]
    disagreements: tuple[Disagreement, ...]
    history: tuple[Earlier, ...]


class Standing:
    """`summaries` is oldest first, without the retracted. The rest is worked out when it is asked for."""

    def __init__(self, folder: Folder, settings: Config | None) -> None:
        self.folder, self.config = folder, settings
        self.name = settings.name if settings else one_line(folder.root.name)
        self.contents = summaries.read(folder)
        self.summaries = [each for each in self.contents.conversations if each.status != "retracted"]
        self.proposals = [each for each in self.contents.proposals if each.status != "retracted"]
        # The conversations that took a position on each question.
        self.lines: dict[str, list[Summary]] = {}
        for each in self.summaries:
            if each.decided:
                self.lines.setdefault(each.question, []).append(each)
        # By a conversation's path: the next on its question, the one before, and who resolved what in it.
        self.later: dict[str, Summary] = {}
        self.earlier: dict[str, Summary] = {}
        self.settled: dict[str, dict[int, Summary]] = {}
        for line in self.lines.values():
            if len(line) > 1:
                self._follow(line)

    @classmethod
    def of(cls, folder: Folder) -> "Standing":
        return cls(folder, cache.config(folder) if folder.exists(config.FILE) else None)

    def _follow(self, line: list[Summary]) -> None:
        """A later conversation resolves a disagreement if it heard all its parties, and none is at odds in it."""
        standing: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for before, each in zip([None, *line], line, strict=False):
            if before:
                self.later[before.path], self.earlier[each.path] = each, before
            for side in [side for side in standing if set(side.split()).issubset(each.content)]:
                for path, number in standing.pop(side):
                    self.settled.setdefault(path, {})[number] = each
            for number, seats in enumerate(each.sides):
                if seats:
                    standing[seats].append((each.path, number))

    def current(self) -> list[Summary]:
        """The conversation that holds the position on each question, newest first."""
        return [each for each in reversed(self.summaries) if each.decided and each.path not in self.later]

    def positions(self) -> Iterator[Position]:
        """Newest first."""
        return map(self.position, self.current())

    def position(self, summary: Summary, history: int | None = None) -> Position:
        """With `history`, only so many earlier conversations are looked at."""
        front = summary.front()
        before = self.lines[summary.question][-2::-1][:history]
        return Position(
            question=front.title,
            position=front.position or "",
            verdict=front.verdict,
            conversation=front.id,
            path=front.path,
            date=front.date,
            status=front.status,
            needs_human=front.needs_human,
            revisit=self.revisits.get(summary.question),
            corrections=front.corrections,
            disagreements=tuple(self.disagreements([summary, *before])),
            history=tuple(
                Earlier(each.id, each.path, each.date, each.position or "")
                for each in map(Summary.front, before)
            ),
        )

    def disagreements(self, among: Iterable[Summary] | None = None) -> Iterator[Disagreement]:
        """Those that stand, newest first."""
        for summary in reversed(self.summaries) if among is None else among:
            if self.disputes(summary):
                yield from (each for each in self.recorded(summary) if not each.resolved)

    def recorded(self, summary: Summary) -> Iterator[Disagreement]:
        """All of a conversation's, resolved or not."""
        settled = self.settled.get(summary.path, {})
        for number, each in enumerate(summary.disagreements()):
            by = settled.get(number)
            yield replace(each, resolved=Resolution(by.date, by.path)) if by else each

    def disputes(self, summary: Summary) -> int:
        """How many of a conversation's disagreements stand."""
        return len(summary.sides) - summary.sides.count(None) - len(self.settled.get(summary.path, ()))

    @property
    def last_activity(self) -> str:
        """When the latest conversation or proposal was written, or nothing."""
        latest: list[Listed] = [*self.contents.conversations[-1:], *self.proposals[-1:]]
        return max((each.date for each in latest), default="")

    @cached_property
    def by_path(self) -> dict[str, Summary]:
        return {each.path: each for each in self.summaries}

    @cached_property
    def purpose(self) -> str:
        """The first sentence of the charter, or else of the README."""
        for name in (CHARTER, "README.md"):
            try:
                text = printable(self.folder.read(name, MAX_CHARTER_BYTES) or "")
            except KessError:
                continue
            prose = re.sub(r"(?m)^(#.*|.*\n[=-]{3,} *|\[?!\[.*|<.*)$", "", text)
            for paragraph in re.split(r"\n\s*\n", prose)[:20]:
                if line := one_line(markdown.plain(paragraph[:2000])):
                    return one_line(re.split(r"(?<=\w{3}[.!?]) (?=[^a-z])|(?<=。)", line)[0], 240)
        return ""

    @cached_property
    def threads(self) -> list[Thread]:
        """The open ones. An agenda that cannot be read is reported, and stops no reader."""
        try:
            return waiting.open_threads(self.folder)
        except KessError as error:
            log.warning("The open questions are left out. %s", error)
            return []

    @cached_property
    def waiting(self) -> list[Waiting]:
        """What only a person can move, oldest first."""
        every = (each.proposal() for each in self.proposals if each.status == "open")
        undecided = (each for each in every if not self.config or each.record in (None, self.config.id))
        return waiting.on_a_person(self.threads, undecided, self._orchestrator)

    def page_about(self, item: Waiting) -> str | None:
        """The document that a person should read before moving this."""
        if item.kind == "proposal":
            return next(each.path for each in reversed(self.proposals) if stem(each.path) == item.id)
        thread = next(each for each in self.threads if each.id == item.id)
        return path if (path := file_of(thread.conversation)) in self.by_path else None

    @cached_property
    def open_questions(self) -> list[Thread]:
        """Those that Kess will take up: first the ones with no date to wait for, by priority."""
        theirs = {each.id for each in self.waiting if each.kind == "thread"}
        ranks = {name: rank for rank, name in enumerate(PRIORITIES)}
        return sorted(
            (each for each in self.threads if each.id not in theirs),
            key=lambda each: (waiting.stamped(each.not_before) or "", ranks.get(each.priority, 1)),
        )

    @cached_property
    def revisits(self) -> dict[str, str]:
        """By question, the day from which the agenda brings it back."""
        dated = ((each, waiting.stamped(each.not_before)) for each in reversed(self.open_questions))
        return {key_of(each.title): day[:10] for each, day in dated if day}

    @property
    def _orchestrator(self) -> str:
        return self.config.orchestrator.name if self.config else "Kess"
