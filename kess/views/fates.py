"""What has become of a decision since it was written, and how every view words that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kess.markdown import Block, Section, escape
from kess.record.corrections import Annotation, Ruling
from kess.record.proposals import Proposal
from kess.text import one_line
from kess.views.succession import State

# For each state that is out of force: its mark in a list, and the sentence above its memo.
_OUT_OF_FORCE = {
    "superseded": ("superseded", "Superseded: this is no longer in force."),
    "rejected": ("rejected", "Rejected by a person: this is not in force."),
    "proposed": ("proposed", "Only proposed: this is not in force."),
    "deprecated": ("deprecated", "Deprecated: this is no longer in force."),
    "aside": ("aside", "An experiment: this is never the position."),
    "advisory": ("advice only", "Advice only: what a person decided stands in its place."),
    "foreign": ("not in force here", "Not in force here: this record has a position of its own."),
}
OUT_OF_FORCE_MARKS = frozenset(mark for mark, _ in _OUT_OF_FORCE.values())
LABELLED = "model-labelled"


@dataclass(frozen=True)
class Link:
    """A `relation` such as `amends` or `amended_by`, and the decision at its other end.

    It is `labelled` if it rests on an annotation alone, and `state_labelled` if the other's being superseded does.
    """

    relation: str
    conversation: str
    path: str
    title: str
    date: str
    position: str
    state: State
    origin: str | None
    labelled: bool = False
    state_labelled: bool = False

    @property
    def label(self) -> str:
        return self.relation.replace("_", " ").capitalize()

    @property
    def marks(self) -> list[str]:
        """What the relation does not say of the other end."""
        goes_without_saying = (self.relation, self.state) == ("supersedes", "superseded")
        state: State = "current" if goes_without_saying else self.state
        labelled = self.labelled or (self.state_labelled and not goes_without_saying)
        return Fate(state, self.origin, labelled=labelled).marks


@dataclass(frozen=True)
class Fate:
    """`origin` says whose it is, unless it is this record's own. `advice` is what the `ruling` replaced.

    `proposal` is left out once a ruling has taken the place of a person's decision on it.
    It is `labelled` if only an annotation, its own or another's, makes it superseded, amended or a decision at all.
    """

    state: State = "current"
    origin: str | None = None
    ruling: Ruling | None = None
    advice: str | None = None
    proposal: Proposal | None = None
    amended: bool = False
    annotation: Annotation | None = None
    labelled: bool = False
    # Whether a prediction has gone against it.
    refuted: bool = False

    @property
    def decided(self) -> Proposal | None:
        """Its proposal, if a person has accepted or rejected it."""
        if self.proposal and self.proposal.status in ("accepted", "rejected"):
            return self.proposal
        return None

    @property
    def is_settled(self) -> bool:
        """Whether a person has spoken, so that it is no longer left to one."""
        return bool(self.ruling or self.decided)

    @property
    def marks(self) -> list[str]:
        marks = []
        if self.state in _OUT_OF_FORCE:
            marks.append(_OUT_OF_FORCE[self.state][0])
        if self.origin:
            marks.append(self.origin)
        if self.ruling:
            marks.append("a person's ruling")
        elif self.decided and self.decided.status == "accepted":
            marks.append("accepted")
        if self.amended:
            marks.append("amended")
        if self.refuted:
            marks.append("a prediction failed")
        if self.labelled:
            marks.append(LABELLED)
        return marks

    @property
    def warning(self) -> str:
        """Why it is not in force. Empty if it is."""
        if self.labelled and self.state == "superseded":
            return f"Superseded ({LABELLED}): by a model's reading, this is no longer in force."
        return _OUT_OF_FORCE[self.state][1] if self.state in _OUT_OF_FORCE else ""

    @property
    def whose(self) -> str:
        return f"This conversation is {self.origin}." if self.origin else ""

    @property
    def words(self) -> str:
        """What a person said in deciding its proposal. They may change the terms, so they go with the position."""
        return words_on(self.decided) if self.decided else ""

    def heading(self, stored: str) -> str:
        """A section's heading as it must read today."""
        if stored != "Position":
            return stored
        if self.ruling:
            return "The collective's advice"
        return "What it concluded" if self.warning else stored

    def over(self, sections: Sequence[Section]) -> list[Section]:
        """A conversation's sections, under what a reader must know first."""
        relabelled = [
            section if section.turn else replace(section, heading=self.heading(section.heading))
            for section in sections
        ]
        return [*self._notices(), *relabelled]

    def _notices(self) -> Iterator[Section]:
        if said := f"{self.warning} {self.whose}".strip():
            yield Section("", (Block("prose", f"**{said}**"),))
        if ruling := self.ruling:
            blocks = Block("quote", ruling.text), Block("prose", "The reason:"), Block("quote", ruling.reason)
            yield Section(f"A person's ruling of {one_line(ruling.date[:10])}", blocks)
        if proposal := self.decided:
            yield Section(decision_on(proposal), (Block("quote", proposal.reason or "No reason is given."),))
        if self.annotation:
            lines = [Block("prose", escape(line)) for line in annotation_lines(self.annotation)]
            yield Section("Annotation", tuple(lines))


def annotation_lines(annotation: Annotation, limit: int | None = None) -> list[str]:
    """Each opens with a label of kess's, so that the model's words cannot pass for the document's."""
    said = annotation.decision or f"filed under {annotation.topic}."
    lines = [f"Model-labelled by {one_line(annotation.model, 80)}: {one_line(said, limit)}"]
    if annotation.passage:
        lines.append(f"It rests on: “{one_line(annotation.passage, limit)}”")
    if annotation.outdated:
        lines.append("The document has changed since. `kess annotate` reads it again.")
    return lines


def decision_on(proposal: Proposal) -> str:
    day = one_line((proposal.decided or proposal.date)[:10])
    return f"Proposal {proposal.status} by a person on {day}"


def words_on(proposal: Proposal) -> str:
    # Beside a ruling, "rejected it" would seem to mean the ruling.
    what = "it" if proposal.status == "accepted" else "its proposal"
    return f"A person {proposal.status} {what}: “{one_line(proposal.reason or '')}”"


def with_links(sections: Sequence[Section], links: Sequence[Link]) -> list[Section]:
    """A conversation's sections, with its links before the first answer."""
    blocks = []
    for link in links:
        marks = f" [{', '.join(link.marks)}]" if link.marks else ""
        line = f"{link.label} {one_line(link.conversation)}{marks}: {one_line(link.position, 200)}"
        blocks.append(Block("prose", escape(line)))
    if not blocks:
        return list(sections)
    place = next((number for number, section in enumerate(sections) if section.turn), 0)
    return [*sections[:place], Section("Related decisions", tuple(blocks)), *sections[place:]]
