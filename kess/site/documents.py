"""The page of one conversation, and of one proposal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape
from itertools import chain, groupby, repeat, takewhile
from typing import Any

from markupsafe import Markup

from kess import audit
from kess.deliberation import briefing, protocols
from kess.markdown import Block, Section
from kess.record import conversation, disagreements, mentions, proposals
from kess.record.conversation import Conversation, Document
from kess.record.disagreements import Disagreement
from kess.record.proposals import Proposal
from kess.record.receipts import Attempt, Call
from kess.site import diagram, diffs, pictures, search, templating, today
from kess.site.body import Body
from kess.site.links import Links, as_url, page_of, way_up
from kess.site.volumes import digest
from kess.site.withholding import Withheld
from kess.text import listing, one_line, printable, stem
from kess.views import notices, predictions, summaries
from kess.views.changes import Changes
from kess.views.comparison import Comparison, compare
from kess.views.fates import Fate
from kess.views.standing import Standing
from kess.views.summaries import Proposed, Summary

Values = dict[str, Any]
# How many links of each kind a conversation's page lists.
_LINKS = 10
# By the judge's turns, the labels of their prompts.
_JUDGED = {
    "synthesis": "The judge’s exact prompt",
    "amendment": "The judge’s exact prompt for the challenges",
}


@dataclass(frozen=True)
class Part:
    """A section as the template gets it. `extra` follows its text."""

    anchor: str
    heading: str
    html: Markup
    turn: str = ""
    extra: Markup = Markup()  # noqa: RUF009


class Documents:
    def __init__(
        self, standing: Standing, links: Links, filed: Mapping[str, str], shows_attachments: bool
    ) -> None:
        """`filed` has by path the name of the topic under which a decision was filed."""
        self._filed, self.ways = filed, today.ways(standing)
        self._shows_attachments = shows_attachments
        self._standing, self._links = standing, links
        self._proposals = {proposed.path: proposed for proposed in standing.proposals}

    def keys(self) -> dict[str, str]:
        """By a conversation's path, a text that changes whenever its page would. Most depend on no other document."""
        standing = self._standing
        keys = {summary.path: summary.stamp for summary in standing.summaries}
        for summary in standing.summaries:
            if summary.links:
                keys[summary.path] += " ".join(map(self._links.state, summary.links))
            if summary.repeats:
                keys[summary.path] += self._links.state(conversation.file_of(summary.repeats))
            if summary.question in standing.revisits and summary.path not in standing.later:
                keys[summary.path] += standing.revisits[summary.question]
            if thread := standing.noted.get(summary.path):
                keys[summary.path] += digest(printable(f"{thread.done_at} {thread.done_note}"))
        for name, others in (("beside", self.originals), ("after", standing.earlier)):
            for path, other in others.items():
                keys[path] += f" {name} {other.path} {other.date}"
        for path, state in (standing.succession.sidelined | standing.succession.lapsed).items():
            keys[path] += f" {state}"
        for path, relations in standing.succession.relations.items():
            related = (
                f"{relation} {other.stamp} {standing.state(other)} {standing.is_successor_labelled(other)}"
                for relation, other in relations
            )
            keys[path] += digest(*related)
        for path, settled in standing.settled.items():
            keys[path] += "".join(f" {number} {by.path} {by.date}" for number, by in settled.items())
        for path, name in self._filed.items():
            keys[path] += name
        for path, (decision, forwarder) in self.ways.items():
            keys[path] += forwarder or f" {decision.path} {decision.stamp}"
        return keys

    @cached_property
    def originals(self) -> dict[str, Summary]:
        """By path, what a conversation is set beside: the one that it replays, or else the one that it supersedes."""
        every = self._standing.summaries
        found = dict(self._standing.earlier)
        replays = {summary.path: summary.replays for summary in every if summary.replays}
        by_id = {stem(summary.path): summary for summary in every} if replays else {}
        for path, replayed in replays.items():
            found.pop(path, None)
            if replayed in by_id:
                found[path] = by_id[replayed]
        return found

    def comparison(self, first: Summary, second: Summary, notes: list[str]) -> Values:
        documents = (Document(front, self._sections(front)) for front in (first.front(), second.front()))
        return {"comparison": compare(*documents)}

    def _sections(self, front: Conversation) -> list[Section]:
        standing = self._standing
        return standing.contents.just_read.get(front.path) or conversation.sections(standing.folder, front)

    def conversation(self, summary: Summary, notes: list[str]) -> tuple[Values, list[Section]]:
        standing, front = self._standing, summary.front()
        sections = self._sections(front)
        files = summaries.receipts_of(standing.contents, front.id)
        stored = audit.Receipts.read(standing.folder, files)
        calls, faults = _calls(stored.attempts), audit.faults(front, sections, stored)
        if faults:
            notes.append(f"{faults[0].file}, {faults[0].place}: {faults[0].message}")
        predicted = list(predictions.in_memo(sections)) if front.predictions else []
        sections = list(notices.brought_up_to_date(standing, Document(front, sections)).sections)
        typed = front.status == "unverifiable"
        resolve = partial(self._links.resolve, front.path, files, notes)
        body = Body(sections, resolve, typed=typed, mentions=mentions.by_turn(front, stored.attempts))
        for anchor, line in predicted:
            body.mark(line, anchor, "")
        if front.path in standing.noted:
            body.mark(notices.note_in(sections), search.DONE, "")
        recorded = list(standing.recorded(summary)) if summary.sides else []
        # An older document's have no block of their own.
        blocks = () if typed else (block for block, _ in disagreements.recorded(front, sections))
        unmarked = []
        for disagreement, block in zip(recorded, chain(blocks, repeat(None)), strict=False):
            if block:
                body.mark(block, disagreement.anchor, _state(disagreement, way_up(front.path)))
            else:
                unmarked.append(disagreement)
        withheld = self._withheld(stored.attempts)
        parts = list(_parts(front, sections, body, calls, withheld))
        names = {who.seat: who.name for who in (*front.participants, front.orchestrator) if who}
        order = {part.turn: number for number, part in enumerate(parts) if part.turn}
        proposal = self._proposals.get(proposals.file_of(front.id))
        links = standing.links(summary, _LINKS)
        values = {
            "front": front,
            "fate": standing.fate(summary),
            "links": links,
            "more_links": len(standing.succession.relations.get(front.path, ())) - len(links),
            "faults": faults,
            "groups": _grouped(parts, front.protocol),
            "parts": parts,
            "minor": _minor(parts),
            "judge_prompts": _judge_prompts(calls, sections, withheld),
            "earlier": standing.earlier.get(front.path),
            "compared": comparison_of(front.path) if front.path in self.originals else None,
            "later": standing.later.get(front.path),
            "successor_labelled": standing.is_successor_labelled(summary),
            "today": self.ways.get(front.path),
            "filed": self._filed.get(front.path),
            "revisit": standing.revisits.get(summary.question),
            "unmarked": unmarked,
            "proposal": proposal if proposal and proposal.path in summary.links else None,
            "briefing": withheld.from_prompt(_briefing(stored.attempts)),
            "diagram": Markup(diagram.draw(calls, names, order)),
            "markdown": self._links.source(front.path, front.path),
            "receipts": [self._links.source(front.path, name) for name in files],
        }
        return values, sections

    def _withheld(self, attempts: Sequence[Attempt]) -> Withheld:
        attached = [file for attempt in attempts for file in attempt.plan.attachments]
        recalled = [item for attempt in attempts for item in attempt.plan.recalled]
        retracted = [item for item in recalled if item.path in self._retracted]
        return Withheld(() if self._shows_attachments else attached, retracted)

    @cached_property
    def _retracted(self) -> set[str]:
        every = self._standing.contents.conversations
        return {summary.path for summary in every if summary.status == "retracted"}

    def proposal_key(self, proposed: Proposed) -> str:
        key = " ".join((proposed.stamp, *map(self._links.state, proposed.links)))
        if self._links.shelved:
            key += f" {proposed.proposal().revises in self._links.shelved}"
        return key

    def proposal(self, proposed: Proposed, notes: list[str]) -> tuple[Values, list[Section]]:
        document = proposals.read(self._standing.folder, proposed.path)
        proposal, sections = document.proposal, document.sections
        resolve = partial(self._links.resolve, proposal.path, (), notes)
        body = Body(sections, resolve, typed=not proposal.conversation)
        path = conversation.file_of(proposal.conversation or "")
        source = self._standing.by_path.get(path) if path in proposed.links else None
        ruling = source.front().ruling if source else None
        values = {
            "proposal": proposal,
            "document": document,
            "parts": [proposal_part(proposal, section, body) for section in sections],
            "has_document": proposal.revises in self._links.shelved,
            # An acceptance and its terms are in the proposal's own text.
            "fate": Fate(ruling=ruling if ruling and ruling.reason != proposal.reason else None),
            "corrections": source.front().corrections if source else (),
            "markdown": self._links.source(proposal.path, proposal.path),
        }
        return values, sections


def proposal_part(proposal: Proposal, section: Section, body: Body) -> Part:
    anchor = body.anchor(section.heading)
    if not (proposal.revises and section.heading == proposals.DRAFT):
        return Part(anchor, section.heading, Markup(body.of(section)))
    pieces = []
    for block in section.blocks:
        pieces.append(diffs.drawn(block.text) or body.of(replace(section, blocks=(block,))))
    return Part(anchor, section.heading, Markup("".join(pieces)))


def _briefing(attempts: Sequence[Attempt]) -> str:
    """What opened every prompt, as far as the attachments. Empty for a conversation that had no briefing."""
    plans = [attempt.plan for attempt in attempts if not attempt.is_rejection]
    if not (plans and plans[-1].today):
        return ""
    return printable(briefing.text_of(replace(plans[-1], attachments=())))


def _calls(attempts: Sequence[Attempt]) -> dict[str, Call]:
    """The last call of each turn, except that a repair or a failed retry does not displace a reply."""
    found: dict[str, Call] = {}
    for call in (call for attempt in attempts for call in attempt.calls):
        is_repair_or_failure = call.step == "repair" or call.reply is None
        if call.step != "roll-call" and not (is_repair_or_failure and call.turn in found):
            found[call.turn] = call
    return found


def comparison_of(path: str) -> str:
    return f"compare/{page_of(path).removeprefix('conversations/')}"


def standalone(comparison: Comparison) -> str:
    """A comparison as one file, which needs no site."""
    template = templating.environment("", "").get_template("standalone.html")
    title = f"Compared: {one_line(comparison.second.title, 100)}"
    return template.render(title=title, body="compared.html", comparison=comparison, root=None)


def standalone_changes(changes: Changes) -> str:
    """All the comparisons of a record as one file."""
    template = templating.environment("", "").get_template("standalone.html")
    return template.render(title=changes.title, body="changes.html", changes=changes)


def _parts(
    front: Conversation,
    sections: Sequence[Section],
    body: Body,
    calls: Mapping[str, Call],
    withheld: Withheld,
) -> Iterator[Part]:
    claimed = {who.seat: who.requested for who in front.participants if front.status == "unverifiable"}
    names = _headings(sections)
    ruled_out: list[str] = []
    for section in sections:
        # The title has said it.
        if section.heading == "Question" and section.blocks[:1] == (Block("quote", front.title),):
            section = replace(section, blocks=section.blocks[1:])
        html, extra = body.of(section), ""
        model = claimed.get(section.turn.rpartition("-")[0])
        if section.turn and model is not None:
            said = f"Model claimed, not verified: {escape(model)}." if model else "No model is named."
            html = f"<p>{said}</p>\n{html}"
        elif call := calls.get(section.turn):
            extra = _prompt(call, names, withheld, "The exact prompt")
        elif section.heading == protocols.traits_of(front.protocol).changes_heading:
            html = pictures.rounds(front, section, sections) + html
        elif front.protocol and section.heading in ("Matrix", "Agreement map") and not section.turn:
            ruled_out += pictures.ruled_out(html)
            html = pictures.scores(html, ruled_out, in_columns=section.heading != "Matrix")
        elif front.protocol and section.heading == "Tally" and not section.turn:
            html = pictures.tally(html)
        if html or section.heading:
            anchor = section.turn
            if section.heading and not anchor:
                anchor = body.anchor(section.heading)
            yield Part(anchor, section.heading, Markup(html), section.turn, Markup(extra))


def _grouped(parts: Sequence[Part], protocol: str | None) -> list[tuple[bool, list[Part]]]:
    """The turns of one round stand side by side. Where the speakers take turns, each has a row."""
    takes_turns = protocols.traits_of(protocol).stage == "turn"

    def row(part: Part) -> str:
        return part.turn if takes_turns else part.turn.rpartition("-")[2]

    return [(bool(key), list(group)) for key, group in groupby(parts, row)]


def _minor(parts: Sequence[Part]) -> set[str]:
    """What a phone's contents leave out: the memo, which stands right below them, and the later rounds."""
    if not any(part.turn for part in parts):
        return set()
    memo = takewhile(lambda part: not part.turn, parts)
    later = [part for part in parts if part.turn and not part.turn.endswith("-1")]
    return {part.anchor for part in (*memo, *later)} - {"synthesis"}


def _headings(sections: Sequence[Section]) -> dict[str, str]:
    return {section.turn: section.heading for section in sections if section.turn}


def _judge_prompts(calls: Mapping[str, Call], sections: Sequence[Section], withheld: Withheld) -> Markup:
    names = _headings(sections)
    shown = [_prompt(calls[turn], names, withheld, label) for turn, label in _JUDGED.items() if turn in calls]
    return Markup("".join(shown))


def _prompt(call: Call, names: Mapping[str, str], withheld: Withheld, label: str) -> str:
    try:
        system, first = call.request["system"], call.request["messages"][0]["content"]
        texts = "".join(
            f'<p class="meta">{role}</p><pre dir="auto">{escape(printable(withheld.from_prompt(text)))}</pre>'
            for role, text in (("System", system), ("User", first))
            if text
        )
    except (LookupError, TypeError, AttributeError):
        return ""
    peers = listing(f'<a href="#{seen}">{escape(names[seen])}</a>' for seen in call.sees if seen in names)
    tools = " Its tool calls follow in the receipts." if len(call.request["messages"]) > 1 else ""
    return (
        f'<details><summary>{label}</summary><p class="meta">It saw {peers or "no other answer"}.{tools}</p>'
        f"{texts}</details>\n"
    )


def _state(disagreement: Disagreement, root: str) -> str:
    link = f'<a href="#{disagreement.anchor}">#{disagreement.anchor}</a>'
    resolved = disagreement.resolved
    if not resolved:
        return f'<p class="meta"><span class="tag open">standing</span> {link}</p>'
    if resolved.path:
        by = f'<a href="{root}{as_url(page_of(resolved.path))}">a later conversation</a>'
    else:
        by = '<a href="#corrections">a person</a>'
    return f'<p class="meta"><span class="tag">resolved</span> by {by} on {escape(resolved.date[:10])} · {link}</p>'
