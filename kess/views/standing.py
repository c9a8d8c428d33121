"""Where the collective stands: positions, disagreements and open questions, derived from the files alone."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kess import config
from kess.config import Config
from kess.errors import KessError
from kess.record import proposals, waiting
from kess.record.agenda import PRIORITIES, Thread
from kess.record.conversation import file_of, is_refuted
from kess.record.corrections import Correction, Ruling
from kess.record.disagreements import Disagreement, Resolution
from kess.record.folder import Folder
from kess.record.minutes import Plan
from kess.record.proposals import Proposal
from kess.record.questions import key_of, narrowed, revision_of
from kess.record.waiting import Waiting
from kess.text import one_line, stem
from kess.views import references, summaries
from kess.views.fates import Fate, Link
from kess.views.purpose import purpose_of
from kess.views.succession import State, Succession, with_shared_questions
from kess.views.summaries import Listed, Proposed, Summary

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Earlier:
    conversation: str
    path: str
    date: str
    position: str


@dataclass(frozen=True)
class Position:
    """The current position on a question. `history` is newest first, and `disagreements` are the unresolved."""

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

    def __init__(
        self,
        folder: Folder,
        settings: Config | None,
        only: Callable[[list[Summary]], list[Summary]] | None = None,
    ) -> None:
        """`only` picks conversations, and all is then worked out as if the record had no others."""
        self.folder = folder
        self.config = settings
        # The record's id. Without one, every outcome counts as its own.
        self.record = settings.id if settings else None
        self.name = settings.name if settings else one_line(folder.root.name)
        self.contents = summaries.read(folder)
        kept = [listed for listed in self.contents.conversations if listed.status != "retracted"]
        self.summaries = references.linked(with_shared_questions(kept))
        if only:
            self.summaries = only(self.summaries)
        self.proposals = [listed for listed in self.contents.proposals if listed.status != "retracted"]
        accepted, rejected = self._verdicts()
        self.summaries = references.with_labelled(self.summaries, accepted)
        self.succession = Succession(
            references.in_order(self.summaries), accepted, rejected, settings.id if settings else ""
        )
        self.lines = self.succession.lines
        self.later, self.earlier = self.succession.later, self.succession.earlier
        # What `is_successor_labelled` has found, so that a long chain is walked once.
        self._by_label: dict[str, bool] = {}
        # By a conversation's path and the number of a disagreement in it: the conversation that resolved it.
        self.settled: dict[str, dict[int, Summary]] = {}
        for line in self.lines.values():
            if len(line) > 1:
                self._settle(line)

    @classmethod
    def of(cls, folder: Folder) -> "Standing":
        return cls(folder, folder.config() if folder.exists(config.FILE) else None)

    @classmethod
    def for_reading(cls, folder: Folder) -> "Standing":
        """As `of`, for a command that a broken kess.toml must not stop."""
        try:
            settings = folder.config() if folder.exists(config.FILE) else None
        except KessError as error:
            log.warning("A parent's positions are not told from this record's own. %s", error)
            settings = None
        return cls(folder, settings)

    def _verdicts(self) -> tuple[dict[str, str], set[str]]:
        """By the paths of conversations: when a person accepted each one's proposal, and which they rejected."""
        accepted, rejected = {}, set()
        for listed in self.proposals:
            if listed.status not in ("accepted", "rejected"):
                continue
            proposal = listed.proposal()
            if proposal.conversation != proposal.id:
                continue
            if proposal.status == "accepted":
                accepted[file_of(proposal.id)] = proposal.decided or proposal.date
            else:
                rejected.add(file_of(proposal.id))
        for summary in self.summaries:
            if summary.repeats and file_of(summary.repeats) in rejected:
                rejected.add(summary.path)
        return accepted, rejected

    def state(self, summary: Summary) -> State:
        """Only a `current` decision is in force. An `undecided` conversation took no position."""
        return self.succession.state(summary)

    def is_ruled(self, summary: Summary) -> bool:
        """Whether a person accepted its proposal, or gave a position of their own."""
        return bool(self.succession.ruled(summary))

    def amenders(self, summary: Summary) -> list[Summary]:
        """The decisions in force that amend it, oldest first."""
        links = self.succession.incoming.get(summary.path, ())
        return [other for kind, other in links if kind == "amends" and self.state(other) == "current"]

    def lapsed_grounds(self, summary: Summary) -> list[Summary]:
        """The decisions that it relies on, and that have been rejected, or superseded by another than itself."""
        lapsed = []
        for kind, other in self.succession.outgoing.get(summary.path, ()):
            is_gone = self.state(other) in ("superseded", "rejected", "deprecated")
            if kind == "relies_on" and is_gone and self.later.get(other.path) is not summary:
                lapsed.append(other)
        return lapsed

    def fate(self, summary: Summary) -> Fate:
        ruling = advice = None
        if summary.ruled:
            ruling, advice = summary.front().ruling, summary.front().advice
        proposal = self.proposal_of(summary)
        if proposal and ruling and _is_replaced(proposal, ruling):
            proposal = None
        origin, is_amended = self.origin(summary) or None, bool(self.amenders(summary))
        annotation = summary.front().annotation if summary.topic else None
        labelled = self.is_labelled(summary)
        refuted = summary.predicts and is_refuted(summary.front(), self.record)
        return Fate(
            self.state(summary), origin, ruling, advice, proposal, is_amended, annotation, labelled, refuted
        )

    def is_labelled(self, summary: Summary) -> bool:
        """Whether only an annotation makes it superseded, or amended, or a decision at all."""
        if later := self.later.get(summary.path):
            return summary.own_status != "superseded" and references.is_labelled(later, summary)
        if self.state(summary) != "current":
            return False
        amenders = self.amenders(summary)
        if amenders and all(references.is_labelled(other, summary) for other in amenders):
            return True
        annotation = summary.front().annotation if summary.topic and not summary.ruled else None
        return bool(annotation and annotation.gives_position)

    def is_successor_labelled(self, summary: Summary) -> bool:
        """Whether a step on the way to the decision in its place rests on an annotation alone."""
        chain = []
        while summary.path in self.later and summary.path not in self._by_label:
            chain.append(summary)
            summary = self.later[summary.path]
        found = self._by_label.get(summary.path, False)
        for step in reversed(chain):
            found = found or references.is_labelled(self.later[step.path], step)
            self._by_label[step.path] = found
        return found

    def fate_at(self, path: str) -> tuple[Fate, list[Link]]:
        """With its links. A tombstone, or a document that could not be read, decides nothing."""
        summary = self.by_path.get(path)
        return (self.fate(summary), self.links(summary)) if summary else (Fate("undecided"), [])

    def links(self, summary: Summary, most: int | None = None) -> list[Link]:
        """Its relations to other decisions, from whichever end. `most` keeps so many of each kind, the newest."""
        links, counts = [], Counter[str]()
        for relation, other in self.succession.relations.get(summary.path, ()):
            counts[relation] += 1
            if most is None or counts[relation] <= most:
                front = other.front()
                about = front.id, front.path, front.title, front.date, front.position or ""
                state, origin = self.state(other), self.origin(other) or None
                is_doubtful = state == "superseded" and self.is_labelled(other)
                labelled = references.is_labelled(summary, other)
                links.append(Link(relation, *about, state, origin, labelled, is_doubtful))
        return links

    def proposal_of(self, summary: Summary) -> Proposal | None:
        """Its proposal, or the one that it repeats, with what a person decided and why."""
        name = summary.repeats or stem(summary.path)
        listed = self._proposals_by_path.get(proposals.file_of(name))
        proposal = listed.proposal() if listed else None
        if not (proposal and proposal.conversation == name):
            return None
        # Terms of the person's own are stored as a ruling on the conversation that first made the proposal.
        first = self.by_path.get(file_of(name)) if summary.repeats else None
        ruling = first.front().ruling if first and first.ruled else None
        if ruling and proposal.status == "accepted" and _is_replaced(proposal, ruling):
            return replace(proposal, reason=f"{ruling.text}\n\n{ruling.reason}")
        return proposal

    def origin(self, summary: Summary) -> str:
        """`the parent's` or `another record's`, or nothing for this record's own."""
        if not (self.config and self.succession.is_foreign(summary)):
            return ""
        return "the parent's" if summary.record == self.config.parent_id else "another record's"

    @cached_property
    def _proposals_by_path(self) -> dict[str, Proposed]:
        return {listed.path: listed for listed in self.proposals}

    def _settle(self, line: list[Summary]) -> None:
        """A later conversation resolves a disagreement if it heard all its parties, and none is at odds in it."""
        # By the seats that are party to them: the path and the number of each disagreement.
        unresolved: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for summary in line:
            reconciled = [seats for seats in unresolved if set(seats.split()).issubset(summary.content)]
            for parties in reconciled:
                for path, number in unresolved.pop(parties):
                    self.settled.setdefault(path, {})[number] = summary
            for number, seats in enumerate(summary.sides):
                if seats:
                    unresolved[seats].append((summary.path, number))

    def current(self) -> list[Summary]:
        """The conversation that holds the position on each question, newest first."""
        newest_first = reversed(self.summaries)
        return [summary for summary in newest_first if self.state(summary) == "current"]

    def foremost(self) -> list[Summary]:
        """`current` for a list that is cut short: what was last decided or ruled on comes first.

        Of those with one wording, the last that a person ruled on leads, so that no other is taken for the answer.
        """
        latest = sorted(
            self.current(), key=lambda held: max(held.date, self.succession.ruled(held)), reverse=True
        )
        ruled = {summary.wording: summary for summary in reversed(latest) if self.is_ruled(summary)}
        found: dict[str, Summary] = {}
        for summary in latest:
            leader = ruled.get(summary.wording, summary)
            found.setdefault(leader.path, leader)
            found.setdefault(summary.path, summary)
        return list(found.values())

    def sets_apart(self, summary: Summary) -> str:
        """What came with its question, if another decision in force has the same title."""
        return summary.given if summary.given and self._wordings[summary.wording] > 1 else ""

    @cached_property
    def _wordings(self) -> Counter[str]:
        return Counter(summary.wording for summary in self.current())

    def position(self, summary: Summary, history: int | None = None) -> Position:
        """The position that a current conversation holds. `history` limits how many earlier ones are read."""
        front = summary.front()
        before = self.history(summary)[:history]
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
            history=tuple(map(_earlier, before)),
        )

    def history(self, summary: Summary) -> list[Summary]:
        """The positions on its question that are superseded, newest first."""
        line = self.lines.get(summary.question, ())
        return [other for other in reversed(line) if other.path in self.later and other is not summary]

    def disagreements(self, among: Iterable[Summary] | None = None) -> Iterator[Disagreement]:
        """The unresolved disagreements of these conversations, or of all, newest first."""
        if among is None:
            among = reversed(self.summaries)
        for summary in among:
            if not self.disputes(summary):
                continue
            for disagreement in self.recorded(summary):
                if not disagreement.resolved:
                    yield disagreement

    def recorded(self, summary: Summary) -> Iterator[Disagreement]:
        """All of a conversation's disagreements, resolved or not."""
        settled = self.settled.get(summary.path, {})
        for number, disagreement in enumerate(summary.disagreements()):
            if resolver := settled.get(number):
                yield replace(disagreement, resolved=Resolution(resolver.date, resolver.path))
            else:
                yield disagreement

    def dissent(self, summary: Summary) -> list[Disagreement]:
        """Those of them that are against its position."""
        return [
            found for found in self.recorded(summary) if found.type in ("dissent", "objection", "unstated")
        ]

    def disputes(self, summary: Summary) -> int:
        """How many of a conversation's disagreements are unresolved. Those of an experiment do not count."""
        if summary.aside:
            return 0
        by_a_person = summary.sides.count(None)
        by_a_conversation = len(self.settled.get(summary.path, ()))
        return len(summary.sides) - by_a_person - by_a_conversation

    @property
    def last_activity(self) -> str:
        """When the latest conversation or proposal was written, or nothing."""
        latest: list[Listed] = [*self.contents.conversations[-1:], *self.proposals[-1:]]
        return max((listed.date for listed in latest), default="")

    @cached_property
    def by_path(self) -> dict[str, Summary]:
        return {summary.path: summary for summary in self.summaries}

    @cached_property
    def purpose(self) -> str:
        return purpose_of(self.folder)

    @cached_property
    def threads(self) -> list[Thread]:
        """The open threads. An agenda that cannot be read is reported, and stops no reader."""
        try:
            return waiting.open_threads(self.folder)
        except KessError as error:
            log.warning("The open questions are left out. %s", error)
            return []

    @cached_property
    def noted(self) -> dict[str, Thread]:
        """By the path of its conversation, each thread that a person closed with a note."""
        return {file_of(thread.conversation): thread for thread in waiting.noted_threads(self.folder)}

    @cached_property
    def done_threads(self) -> list[Thread]:
        """The threads that a person closed with a note and that had no conversation, newest first."""
        done = [thread for thread in waiting.noted_threads(self.folder) if not thread.conversation]
        return sorted(done, key=lambda thread: thread.done_at, reverse=True)

    @cached_property
    def waiting(self) -> list[Waiting]:
        """The threads and proposals that wait on a person, newest first."""
        undecided = [listed.proposal() for listed in self.proposals if listed.status == "open"]
        if not self.config:
            return waiting.on_a_person(self.threads, undecided, "Kess")
        # A fork also holds its parent's proposals, which are not its own to decide.
        own = [proposal for proposal in undecided if proposal.record in (None, self.config.id)]
        return waiting.on_a_person(self.threads, own, self.config.orchestrator.name)

    def page_about(self, item: Waiting) -> str | None:
        """The path of the document that a person should read before acting on this."""
        if item.kind == "proposal":
            return next(listed.path for listed in reversed(self.proposals) if stem(listed.path) == item.id)
        thread = next(thread for thread in self.threads if thread.id == item.id)
        path = file_of(thread.conversation)
        return path if path in self.by_path else None

    @cached_property
    def open_questions(self) -> list[Thread]:
        """The threads that Kess will take up: first the ones with no date to wait for, by priority."""
        for_a_person = {item.id for item in self.waiting if item.kind == "thread"}
        ranks = {name: rank for rank, name in enumerate(PRIORITIES)}

        def order(thread: Thread) -> tuple[str, int]:
            return waiting.stamped(thread.not_before) or "", ranks.get(thread.priority, 1)

        return sorted((thread for thread in self.threads if thread.id not in for_a_person), key=order)

    @cached_property
    def revisits(self) -> dict[str, str]:
        """By question, the first day from which the agenda brings it back."""
        days = {}
        for thread in reversed(self.open_questions):
            if due := waiting.stamped(thread.not_before):
                days[self.question_of(thread)] = due[:10]
        return days

    def question_asked(self, plan: Plan) -> str:
        """The key of the question that a plan asks. A replay's is that of its original."""
        for summary in self.summaries if plan.replays else ():
            if stem(summary.path) == plan.replays:
                return summary.question
        hashes = [file.sha256 for file in plan.attachments] + revision_of(plan)
        return narrowed(key_of(plan.question), plan.notes, hashes, plan.after, plan.ticket_url)

    def question_of(self, thread: Thread) -> str:
        """The key of the question that a thread asks."""
        is_revisit = thread.raised_by == "revisit"
        if summary := self.by_path.get(file_of(thread.source if is_revisit else thread.conversation)):
            return summary.question
        return narrowed(key_of(thread.title), thread.notes, ticket=thread.ticket_url)


def _is_replaced(proposal: Proposal, ruling: Ruling) -> bool:
    """Whether a ruling has taken the place of what a person said in deciding the proposal."""
    if proposal.status == "rejected":
        return (proposal.decided or "") < ruling.date
    if proposal.status != "accepted":
        return False
    return proposal.reason == ruling.reason or (proposal.decided or "") <= ruling.date


def _earlier(summary: Summary) -> Earlier:
    front = summary.front()
    return Earlier(front.id, front.path, front.date, front.position or "")
