"""The memo with which a conversation opens: the decision, why, the strongest dissent, and what follows."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from kess import markdown
from kess.markdown import Block, Section, escape
from kess.record.minutes import Minutes, Plan, Synthesis
from kess.record.speakers import Speakers, labelled, prose
from kess.text import counted, listing, one_line, word_ends

MOST_WORDS = 300
CHANGES, WOULD_CHANGE, PREDICTIONS = "What it changes", "What would change it", "Predictions"
HEADINGS = ("Position", "Dissent", CHANGES, WOULD_CHANGE, PREDICTIONS)
# However much else the memo must say, no text is cut shorter than this.
_FEWEST_WORDS = 12
# How many earlier decisions one line names.
_MOST_LINKS = 3


class Memo:
    """`sections` have at most MOST_WORDS with the words `above` them. `cut` has each text that was shortened, whole."""

    def __init__(self, plan: Plan, minutes: Minutes, synthesis: Synthesis, above: int) -> None:
        self._plan, self._minutes, self._synthesis = plan, minutes, synthesis
        self._speakers = Speakers(minutes.turns)
        self._limit = MOST_WORDS
        self.cut: list[str] = []
        self.sections = self._set_out()
        while above + words_in(self.sections) > MOST_WORDS and self._limit > _FEWEST_WORDS:
            self._limit = max(_FEWEST_WORDS, int(self._limit * 0.95))
            self.sections = self._set_out()

    def _set_out(self) -> list[Section]:
        self.cut = []
        parts = (
            self._position(),
            self._dissent(),
            self._changes(),
            self._would_change(),
            self._predictions(),
        )
        sections = [Section(heading, tuple(blocks)) for heading, blocks in zip(HEADINGS, parts, strict=True)]
        return [section for section in sections if section.blocks]

    def _fitted(self, text: str) -> str:
        ends = word_ends(text)
        if len(ends) <= self._limit:
            return text
        self.cut.append(text)
        return text[: ends[self._limit - 1]] + "…"

    def _position(self) -> Iterator[Block]:
        synthesis = self._synthesis
        yield prose(escape(self._fitted(synthesis.position.text)))
        if self._minutes.verdict:
            yield labelled("Verdict", self._minutes.verdict)
        if synthesis.reasons:
            yield labelled("Why", self._fitted(synthesis.reasons))
        holders = self._speakers.cited(synthesis.position)
        grounds = f"Rests on {holders}." if holders else "Worked out by the program."
        amended = " Amended after [a challenge](#challenges)." if synthesis.first else ""
        yield prose(f"*{grounds}{amended}*")
        if synthesis.needs_human:
            asked = escape(self._fitted(synthesis.sequel.for_person))
            yield prose(f"**This decision is left to a person.** {asked}".strip())

    def _dissent(self) -> Iterator[Block]:
        synthesis, speakers = self._synthesis, self._speakers
        if synthesis.dissent:
            strongest = synthesis.dissent[0]
            yield labelled(speakers.cited(strongest), self._fitted(strongest.text))
        else:
            yield prose("*None is recorded.*")
        counts = {"more dissent": len(synthesis.dissent[1:]), "tension": len(synthesis.tensions)}
        if more := [counted(count, noun) for noun, count in counts.items() if count]:
            yield prose(f"*The synthesis has [{listing(more)}](#synthesis).*")
        if unheard := speakers.unheard(synthesis):
            links = listing(f"[{escape(turn.seat.name)}](#{turn.points[0].id})" for turn in unheard)
            yield prose(f"**Unheard:** the synthesis cites nothing by {links}.")
        if synthesis.dropped:
            claims = counted(synthesis.dropped, "claim")
            yield prose(f"**Dropped as unsupported:** {claims}, kept in the receipts.")

    def _changes(self) -> Iterator[Block]:
        synthesis, steps = self._synthesis, self._synthesis.sequel
        if synthesis.changes:
            yield prose(escape(self._fitted(synthesis.changes)))
        # An experiment changes nothing, and nor does advice while a ruling stands against it.
        takes_effect = not (self._plan.aside or synthesis.overturns)
        verbs = ("Supersedes", "Amends") if takes_effect else ("Would supersede", "Would amend")
        for verb, paths in zip(verbs, (synthesis.supersedes, synthesis.amends), strict=True):
            if unruled := [path for path in paths if path not in synthesis.overturns]:
                yield prose(f"*{verb}: {self._links(unruled)}*")
        if synthesis.overturns:
            ruled = self._links(synthesis.overturns)
            yield prose(f"*A person's decision on {ruled} stands unless the proposal is accepted.*")
        if synthesis.contradicts:
            yield prose(f"*It contradicts {escape(listing(synthesis.contradicts))}.*")
        yield from self._lack_of_draft()
        if steps.proposal:
            label = "Proposal, already open" if steps.repeats else "Proposal"
            target = f"../../proposals/{quote(steps.repeats or self._plan.conversation)}.md"
            yield prose(f"**{label}:** [{escape(steps.proposal)}]({target})")

    def _lack_of_draft(self) -> Iterator[Block]:
        draft, path = self._synthesis.draft, escape(self._plan.revises)
        if draft and draft.dropped:
            changes = counted(draft.dropped, "change")
            yield prose(
                f"**The draft of {path} lacks {changes}** that could not be used, kept in the receipts."
            )
        elif path and not (draft and draft.changes):
            yield prose(f"**No change to {path} is drafted.**")

    def _would_change(self) -> Iterator[Block]:
        if self._synthesis.would_change:
            yield prose(escape(self._fitted(self._synthesis.would_change)))
        if days := self._synthesis.sequel.revisit_days:
            yield prose(f"*Revisit after {counted(days, 'day')} or more.*")

    def _predictions(self) -> Iterator[Block]:
        """How to check each is under Synthesis."""
        judge = self._plan.orchestrator
        for prediction in self._synthesis.predictions:
            said = []
            for forecast in prediction.forecasts:
                name = escape(judge.name) if forecast.seat == judge.id else self._speakers.name(forecast.seat)
                said.append(f"{name} {forecast.probability}%")
            yield prose(
                f"**Due {prediction.due}:** {escape(self._fitted(prediction.statement))} *{', '.join(said)}.*"
            )

    def _links(self, paths: Sequence[str]) -> str:
        titles = {recalled.path: recalled.title for recalled in self._plan.recalled}
        links = [link(titles.get(path, "the same question"), path) for path in paths[:_MOST_LINKS]]
        if rest := len(paths[_MOST_LINKS:]):
            links.append(f"[{rest} more](#briefing)")
        return listing(links)


def link(title: str, path: str) -> str:
    """From a conversation to another of the record's files."""
    return f"[{escape(one_line(title, 60))}](../../{quote(path, errors='replace')})"


def words_in(sections: Sequence[Section]) -> int:
    """How many words a reader sees."""
    texts = [section.heading for section in sections]
    texts += [markdown.plain(block.text) for block in markdown.blocks_of(sections)]
    return sum(len(word_ends(text)) for text in texts)
