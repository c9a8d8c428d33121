"""What a briefing says of each decision: enough to be understood alone, and whose word it is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kess.legacy import adr
from kess.orchestrator.briefing import progress
from kess.orchestrator.briefing.bounds import CUT, Bounds
from kess.orchestrator.briefing.wording import Wording, linkable
from kess.record import conversation, drafts, proposals, receipts
from kess.record.agenda import Thread
from kess.record.conversation import Conversation
from kess.record.minutes import Recalled
from kess.text import listing, one_line
from kess.views import predictions, references, summaries
from kess.views.fates import LABELLED
from kess.views.standing import Standing
from kess.views.summaries import Summary

_STATES = {
    "current": "Current",
    "superseded": "Superseded, no longer in force",
    "rejected": "Rejected by a person, not in force",
    "proposed": "Only proposed, not in force",
    "deprecated": "Deprecated, no longer in force",
    "advisory": "Only advice, not in force, since a person's decision stands against it",
    "foreign": "Another collective's, not in force here",
    "aside": "An experiment and no decision, never in force",
    "undecided": "No position was taken",
}
_OUTCOMES = {"open": "Its proposal waits for a person", "withdrawn": "Its proposal was withdrawn"}
# How many of the decisions that amend one are named, and of those on which it can no longer rely.
AMENDERS = 3


class Entries:
    """Each line of an entry opens with a label of kess's, so that no model's words can pass for a person's."""

    def __init__(
        self,
        standing: Standing,
        wording: Wording,
        bounds: Bounds,
        followed: Summary | None,
        threads: Sequence[Thread],
    ) -> None:
        self._standing, self._wording, self._bounds, self._followed = standing, wording, bounds, followed
        self._threads = {thread.conversation: thread for thread in threads}
        self._written: dict[str, tuple[str, list[str]]] = {}

    def numbered(self, decisions: Sequence[Summary], closest: Sequence[Summary]) -> list[Recalled]:
        """The room that they leave goes to the grounds of decision records, those of `closest` first."""
        labels = {summary.path: f"D{number}" for number, summary in enumerate(decisions, 1)}
        entries = {summary.path: self._entry(summary, labels) for summary in decisions}
        sizes = [self.size(summary) for summary in decisions if summary is not self._followed]
        room = self._bounds.decisions - sum(sizes)
        in_turn = {summary.path: summary for summary in (*closest, *reversed(decisions))}
        for path, summary in in_turn.items():
            for line in self._grounds(summary) if path in entries else ():
                if len(line) <= room:
                    entries[path] = replace(entries[path], text=entries[path].text + line)
                    room -= len(line)
        return list(entries.values())

    def _grounds(self, summary: Summary) -> Iterator[str]:
        front = summary.front()
        if summary.status != "unverifiable" or front.participants:
            return
        text = self._standing.folder.read(summary.path, conversation.MAX_BYTES) or ""
        for name, words in adr.grounds(text).items():
            if line := self._wording.line(words, self._bounds.passage, front):
                yield f"\nIts {name}: {line}"

    def size(self, summary: Summary) -> int:
        """Its characters in a prompt, at most."""
        entry = self._entry(summary, {summary.path: "D100"})
        return len(f"[{entry.label}] {entry.title}\n{entry.text}\n\n")

    def _entry(self, summary: Summary, labels: Mapping[str, str]) -> Recalled:
        if summary.path not in self._written:
            self._written[summary.path] = self._write(summary)
        title, lines = self._written[summary.path]
        text = "\n".join([self._state(summary, labels), *lines])
        return Recalled(linkable(summary.path), title, text, labels[summary.path])

    def _state(self, summary: Summary, labels: Mapping[str, str]) -> str:
        """Other decisions are named and never quoted, so that a retracted one leaves no words in this one."""
        standing, front = self._standing, summary.front()

        def named(other: Summary) -> str:
            return labels.get(other.path) or f"a decision of {day(other.date)}"

        def linked(other: Summary) -> str:
            return _marked(named(other), references.is_labelled(summary, other))

        state = _marked(_STATES[standing.state(summary)], standing.is_labelled(summary))
        said = [f"Date: {day(front.date)}", state]
        if summary.path in standing.later:
            successor = named(standing.succession.successor(summary))
            said.append(f"Replaced by {_marked(successor, standing.is_successor_labelled(summary))}")
        if amenders := standing.amenders(summary):
            said.append(f"Amended by {listing(map(linked, amenders[-AMENDERS:]))}")
        if lapsed := standing.lapsed_grounds(summary):
            said.append(f"Relies on what is no longer in force: {listing(map(linked, lapsed[:AMENDERS]))}")
        for relation, path in summary.labelled[:AMENDERS]:
            if other := standing.by_path.get(path):
                said.append(f"{relation.replace('_', ' ').capitalize()} {_marked(named(other), True)}")
        after = front.after or ""
        if followed := standing.by_path.get(conversation.file_of(after)) or standing.by_path.get(
            f"{after}.md"
        ):
            said.append(f"Follows up {named(followed)}")
        if origin := standing.origin(summary):
            said.append(f"It is {origin}")
        if standing.disputes(summary):
            said.append("With dissent")
        if front.status == "partial":
            said.append("Not every voice was heard")
        if front.needs_human and not standing.is_ruled(summary):
            said.append("Left to a person")
        return ". ".join(said) + "."

    def _write(self, summary: Summary) -> tuple[str, list[str]]:
        front, bounds = summary.front(), self._bounds
        is_followed = summary is self._followed
        question_chars = bounds.followed_up if is_followed else bounds.question
        passages = [(label, text) for label, text in self._outcome(summary, front) if text]
        # However much people have added to a decision, it must fit in a briefing.
        share = bounds.decisions // 2 // max(len(passages), 1)
        passage_chars = bounds.followed_up if is_followed else min(bounds.passage, share)
        files = summaries.receipts_of(self._standing.contents, front.id)
        asked = receipts.first_plan(self._standing.folder, files)
        question = asked.question if asked else front.title
        title = self._wording.line(question, bounds.question, front)

        # Each has a label, a text and the most of that text. One with no text is left out.
        fields = []
        if is_followed and title.endswith(CUT):
            title = title.removesuffix(CUT) + "…"
            fields.append(("The whole question", question, question_chars))
        fields.append(("Notes", asked.notes if asked else "", question_chars))
        fields.append(("Attached", listing(file.name for file in front.attachments), question_chars))
        fields += [(label, text, passage_chars) for label, text in passages]
        if is_followed:
            claims = [found.claim for found in self._standing.recorded(summary) if not found.resolved]
            fields.append(("Dissent and open disagreements", " | ".join(claims), passage_chars))
            fields.append(("Its draft", self._diff(summary), bounds.revised // 2))
        fields.append(("Discussed at", front.discussion or "", question_chars))
        lines = [f"{label}: {self._wording.line(text, most, front)}" for label, text, most in fields if text]
        return title, lines

    def _diff(self, summary: Summary) -> str:
        """A draft that was not applied is what a follow-up is to draft again."""
        proposal = self._standing.fate(summary).proposal
        if not (proposal and proposal.revises) or proposal.status == "accepted":
            return ""
        diff = drafts.diff(proposals.draft_of(self._standing.folder, proposal))
        return diff.replace("\n", " ⏎ ")

    def _outcome(self, summary: Summary, front: Conversation) -> Iterator[tuple[str, str]]:
        """The position, and all that people have said of it."""
        state = self._standing.state(summary)
        binding = ", which binds" if state == "current" else ""
        if front.ruling:
            yield f"A person's ruling of {day(front.ruling.date)}{binding}", front.ruling.text
            yield "The person's reason", front.ruling.reason
            yield "The collective's advice, which the ruling replaced", front.advice or ""
        elif state == "current":
            yield "Position", front.position or ""
        else:
            yield "Rejected advice" if state == "rejected" else "What it concluded", front.position or ""
        if front.annotation:
            yield f"In one sentence ({LABELLED}, not its own words)", front.annotation.decision

        if proposal := self._standing.fate(summary).proposal:
            if proposal.status == "accepted":
                yield f"A person accepted its proposal{binding}", proposal.title
                yield "The person's reason (any terms in it prevail)", proposal.reason or ""
            elif proposal.status == "rejected":
                yield "A person rejected its proposal", proposal.title
                yield "The person's reason", proposal.reason or ""
            else:
                yield _OUTCOMES[proposal.status], proposal.title
        if front.id in self._threads:
            yield from progress.of_decision(self._threads[front.id])
        for predicted in predictions.of(front, self._standing.record):
            yield f"It predicted, for {predicted.due}", predicted.statement
            yield "Outcome", predictions.in_words(predicted)
            yield (
                "The person's note on it",
                " | ".join(predictions.notes_on(predicted, self._standing.record)),
            )
        latest_first = [notice.text for notice in reversed(front.corrections)]
        yield "A person's correction, which prevails", " Before that: ".join(latest_first)
        yield (
            "A person settled its dissent",
            " | ".join(notice.text for notice in reversed(front.resolutions)),
        )


def _marked(text: str, is_labelled: bool) -> str:
    return f"{text} ({LABELLED})" if is_labelled else text


def day(date: str) -> str:
    return one_line(date[:10]) or "unknown"
