"""Memory: the decisions and facts that a briefing takes from the record."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kess.config import Config
from kess.errors import KessError
from kess.evidence.masking import masked
from kess.orchestrator.briefing import facts, index, progress
from kess.orchestrator.briefing.bounds import CUT, FULL, bounds_of
from kess.orchestrator.briefing.entries import Entries
from kess.orchestrator.briefing.horizon import Horizon
from kess.orchestrator.briefing.selection import Selection
from kess.orchestrator.briefing.wording import Wording
from kess.record import conversation
from kess.record.agenda import Thread
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.minutes import Plan, Recalled
from kess.text import counted, one_line, stem
from kess.views import topics
from kess.views.search import index as search
from kess.views.search import terms
from kess.views.search.mem0_store import Store, Unavailable
from kess.views.standing import Standing
from kess.views.summaries import Summary

# The orchestrator picks at most this many decisions, and search adds its best few whatever it picks.
MOST_PICKS, BEST_FEW = 12, 4

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Choice:
    """What the orchestrator is to choose from. `briefed` gives the plan as it is with the paths that were chosen."""

    index: index.Index
    briefed: Callable[[Sequence[str]], Plan]


def recall(folder: Folder, config: Config, plan: Plan, *, fresh: bool = False) -> tuple[Plan, Choice | None]:
    """The plan with its decisions and facts. Where there is a choice to make, those are the ones that search finds."""
    if fresh or config.memory == "off":
        plan = leaving_out(plan, "Earlier decisions are left out.")
        return _Memory(folder, config, plan).briefed([]), None

    store = Store.of(folder, config.id) if config.memory == "mem0" else None
    memory = _Memory(folder, config, plan)
    memory.add_facts()
    selection = memory.selection
    current = selection.all_current()
    if current is not None:
        found = memory.search(None) if selection.decisions else []
        return memory.briefed(selection.and_also(current, found), "not in force", found), None

    found = memory.search(store)
    searched = memory.briefed(
        selection.best(found[: selection.bounds.found]), "that search ranked lower", found
    )
    if selection.bounds is not FULL:
        return searched, None
    listed = index.of(memory.standing, selection.decisions, found, memory.wording)

    def with_chosen(paths: Sequence[str]) -> Plan:
        picks = [memory.standing.by_path[path] for path in paths]
        wanted = list(index.in_turns(found[:BEST_FEW], picks))
        why = "judged to bear less on this question"
        if len(listed.paths) < len(selection.decisions):
            why += f", from a shortlist of {len(listed.paths):,}"
        return memory.briefed(selection.best(wanted), why, wanted)

    return searched, Choice(listed, with_chosen)


def leaving_out(plan: Plan, sentence: str) -> Plan:
    return replace(plan, left_out=f"{plan.left_out} {sentence}".strip())


class _Memory:
    """The record as one plan may see it."""

    def __init__(self, folder: Folder, config: Config, plan: Plan) -> None:
        self._folder, self._plan = folder, plan
        self._horizon = Horizon.of(folder, plan.replays) if plan.replays else None
        self.standing = Standing(folder, config, self._horizon.conversations if self._horizon else None)
        self.wording = Wording(plan)
        self._facts: list[Recalled] = []
        self._noted: list[Thread] = []
        self._followed = None
        decisions = []
        for summary in self.standing.summaries:
            if plan.after and stem(summary.path) == plan.after:
                self._followed = summary
            elif summary.decided and not summary.aside:
                decisions.append(summary)
        bounds = bounds_of(plan)
        question = self.standing.question_asked(plan)
        self._threads = progress.threads(folder, self.standing)
        if self._horizon:
            self._threads = self._horizon.threads(self._threads, self.standing.contents.conversations)
        entries = Entries(self.standing, self.wording, bounds, self._followed, self._threads)
        self.selection = Selection(self.standing, decisions, question, entries, bounds)

    def add_facts(self) -> None:
        self._noted = progress.noted(self._threads, self._plan.question)
        try:
            related = search.consult(self._folder, lambda found: facts.related(found, self._plan.question))
        except KessError as error:
            log.warning("No facts are recalled. %s", error)
            return
        self._facts = facts.recalled(self._folder, related, self.wording, self.selection.bounds)
        if self._horizon:
            self._facts = self._horizon.facts(self._facts)

    def search(self, store: Store | None) -> list[Summary]:
        """The decisions that share words or meaning with what is asked, best first, and each question once."""
        plan = self._plan
        texts = [plan.question, self._followed.front().title if self._followed else "", plan.notes]
        texts += [file.text[: terms.MAX_CHARS] for file in plan.attachments]
        texts += [section.text for section in plan.revised.sections] if plan.revised else []
        paths = _alike(store, plan.question) if store else []
        try:
            paths += search.consult(self._folder, lambda found: found.decisions_near("\n".join(texts)))
        except KessError as error:
            log.warning("No decisions are found by their words. %s", error)
        decisions = {summary.path: summary for summary in self.selection.decisions}
        best: dict[str, Summary] = {}
        for summary in filter(None, map(decisions.get, paths)):
            # Of a question that was asked several times, the latest position is the one to read.
            line = self.standing.lines.get(summary.question)
            best.setdefault(summary.question, decisions.get(line[-1].path, summary) if line else summary)
        return list(best.values())

    def briefed(self, decisions: Sequence[Summary], why_not: str = "", found: Sequence[Summary] = ()) -> Plan:
        """The plan with these decisions. `why_not` describes the others, if they are to be counted."""
        followed = [self._followed] if self._followed else []
        closest = list(followed)
        for summary in found:
            closest += [self.standing.succession.successor(summary), summary]
        entries = self.selection.entries.numbered([*decisions, *followed], closest)
        bounds = self.selection.bounds
        # A note whose decision is briefed stands with that.
        briefed = {stem(entry.path) for entry in entries}
        apart = [thread for thread in self._noted if thread.conversation not in briefed]
        notes = [progress.recalled(thread, self.wording, bounds) for thread in apart[: bounds.facts]]
        recalled = (*entries, *self._facts, *notes)
        plan = replace(self._plan, recalled=recalled)
        if plan.files:
            plan = replace(
                plan, topics=topics.to_choose_from(self.standing, (entry.path for entry in entries))
            )
        if unread := len(apart) - len(notes):
            plan = leaving_out(plan, f"Left out: {counted(unread, 'note')} on finished work.")
        others = len(self.selection.decisions) - len(decisions)
        if others and why_not:
            plan = leaving_out(plan, f"Left out: {counted(others, 'decision')} {why_not}.")
        if self._horizon and why_not:
            plan = leaving_out(plan, "What was decided since this question was first asked is left out.")
        if any(CUT in item.title + item.text for item in recalled):
            plan = leaving_out(plan, f"Where a text ends in{CUT}, the record has more.")
        return plan


def briefed_as(folder: Folder, plan: Plan, earlier: Plan) -> Plan:
    """The plan with an earlier one's briefing, less what has been retracted since."""
    return replace(
        plan,
        today=earlier.today,
        charter=earlier.charter,
        charter_text=earlier.charter_text,
        recalled=unretracted(folder, earlier.recalled),
        left_out=earlier.left_out,
        documents=earlier.documents,
        topics=earlier.topics,
        track_record=earlier.track_record,
    )


def unretracted(folder: Folder, recalled: Sequence[Recalled]) -> tuple[Recalled, ...]:
    """Without the conversations that have been retracted since, or can no longer be read."""

    def stands(path: str) -> bool:
        if not path.startswith("conversations/"):
            return True
        try:
            return not conversation.read(folder, path).retraction
        except KessError:
            return False

    return tuple(item for item in recalled if stands(item.path))


def remember(folder: Folder, config: Config, front: Conversation) -> None:
    """Add a committed conversation to mem0, if that is in use. Never raises."""
    if config.memory != "mem0" or not front.position:
        return
    try:
        texts = {
            entry.path: one_line(masked(f"{entry.title} {entry.text}"), terms.MAX_CHARS)
            for entry in search.consult(folder, search.Index.decisions)
        }
        Store.of(folder, config.id).mirror(texts)
    except (KessError, OSError, Unavailable) as error:
        log.warning("The conversation is committed, and a later run adds it to mem0. %s", error)


def _alike(store: Store, question: str) -> list[str]:
    try:
        return store.search(one_line(question, terms.MAX_CHARS), FULL.found)
    except Unavailable as error:
        log.warning("Recalling from the record's own index alone. %s", error)
        return []
