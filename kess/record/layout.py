"""How the minutes of a deliberation are set out as a conversation."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from urllib.parse import quote

from kess.markdown import Block, Section, escape
from kess.record import conversation
from kess.record.conversation import Conversation, Document, Participant
from kess.record.minutes import Claim, Finding, Framing, Minutes, NextSteps, Plan, Reply, Synthesis, Turn
from kess.record.receipts import Attempt
from kess.text import counted, dollars, listing, one_line

# Dissent is quoted whole. Elsewhere a quote is this long at most, and links to the rest.
EXCERPT_CHARS = 320


def lay_out(
    plan: Plan, minutes: Minutes, attempts: Sequence[Attempt], date: str, original: str = ""
) -> Document:
    """`original` is the path of the conversation that this one replays."""
    synthesis = minutes.synthesis
    front = Conversation(
        id=plan.conversation,
        path=conversation.file_of(plan.conversation),
        title=plan.question.partition("\n")[0].strip(),
        date=date,
        protocol=plan.protocol,
        thread=plan.thread,
        status="complete" if minutes.whole else "partial",
        needs_human=synthesis is not None and synthesis.needs_human,
        position=synthesis.position.text if synthesis else None,
        verdict=minutes.verdict,
        participants=_participants(minutes.turns),
        orchestrator=_participant(minutes.judge) if minutes.judge else None,
        charter=plan.charter,
        replays=plan.replays,
        synthesis_only=plan.synthesis_only,
        ticket=plan.ticket_url or None,
        discussion=minutes.discussion,
        cost_usd=round(sum(attempt.cost_usd for attempt in attempts), 6),
    )
    sections = [
        Section(
            "",
            tuple(
                _prose(notice)
                for notice in chain(_replay(plan, original), _elsewhere(plan, minutes), _notices(minutes))
            ),
        )
    ]
    if plan.notes or plan.answers or plan.question != front.title:
        sections.append(Section("Question", tuple(_question(plan))))
    cites = _Citations(minutes.turns)
    if synthesis:
        sections.append(Section("Position", tuple(_position(synthesis, cites, minutes.verdict))))
        sections.append(Section("Dissent", tuple(_dissent(synthesis, cites))))
    sections += [
        Section(each.heading, blocks) for each in minutes.findings if (blocks := tuple(_finding(each, cites)))
    ]
    for turn in minutes.turns:
        heading = f"{turn.seat.name}, {minutes.stage} {turn.round}" if cites.has_rounds else turn.seat.name
        sections.append(Section(heading, tuple(_turn(turn, minutes.framings.get(turn.id))), turn.id))
    if plan.recalled or plan.sources or plan.research:
        sections.append(Section("Sources", tuple(_sources(plan))))
    judge = minutes.judge
    closing = _no_synthesis(judge)
    if synthesis and judge:
        closing = chain(_synthesis(synthesis, judge, cites, front.id), _replies(minutes.replies))
    sections.append(Section("Synthesis", (*closing, _account(front, attempts))))
    return Document(front, sections)


class _Citations:
    """Who holds a claim is computed from the points that it cites, and the quotes are copied from them."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = [turn for turn in turns if turn.spoke]
        self.has_rounds = any(turn.round > 1 for turn in turns)
        self._points = {point.id: (turn, point) for turn in self.turns for point in turn.points}

    def holders(self, *claims: Claim) -> list[Turn]:
        """One turn of each speaker who is cited."""
        cited = {self._points[point][0].id for claim in claims for point in claim.points}
        return list({turn.seat.id: turn for turn in self.turns if turn.id in cited}.values())

    def quotes(self, claim: Claim, limit: int | None = EXCERPT_CHARS) -> Iterator[Block]:
        for turn, point in (self._points[point] for point in claim.points):
            number = f"{turn.round}." * self.has_rounds + point.id.rpartition("-")[2]
            text, label = point.text, f"{turn.seat.name}, point {number}"
            if limit and len(text) > limit:
                text, label = (
                    (text[:limit].rsplit(" ", 1)[0].rstrip() or text[:limit]) + " …",
                    f"{label}, in part",
                )
            yield Block("citation", text, point.id, label)


def _replay(plan: Plan, original: str) -> Iterator[str]:
    if plan.replays:
        link = f"[{escape(plan.replays)}](../../{quote(original, errors='replace')})"
        yield (
            f"**The answers are those of** {link}. Only the synthesis is new."
            if plan.synthesis_only
            else f"**A replay of** {link}. Nobody saw its answers, and nothing was recalled."
        )


def _elsewhere(plan: Plan, minutes: Minutes) -> Iterator[str]:
    def link(words: str, url: str) -> str:
        return f"[{escape(words)}]({quote(url, safe=':/?&=#%+@', errors='replace')})"

    if plan.ticket_url:
        yield f"**From the ticket** {link(plan.ticket, plan.ticket_url)}."
    if minutes.discussion:
        yield f"**Held in the open**, in {link('a discussion', minutes.discussion)}."


def _notices(minutes: Minutes) -> Iterator[str]:
    spoke = [turn for turn in minutes.turns if turn.spoke and not turn.seat.is_person]
    if len(models := {_model(turn) for turn in spoke}) == 1:
        judged = (
            ", which also wrote the synthesis"
            if minutes.synthesis and minutes.judge and _model(minutes.judge) in models
            else ""
        )
        yield (
            f"**All voices here are one model**, {escape(_model(spoke[0]))}{judged}. "
            "Where they agree, that is one model agreeing with itself."
        )
    for turn in {turn.seat.id: turn for turn in minutes.turns if not turn.spoke}.values():
        later = (
            " for a later turn" if turn.round > 1 and any(each.seat == turn.seat for each in spoke) else ""
        )
        yield f"**{escape(turn.seat.name)} {'refused' if turn.outcome == 'refused' else 'is absent'}{later}.**"
    framers = [framing.turn for framing in minutes.framings.values()]
    swaps = {
        (t.seat.name, t.seat.model, _model(t))
        for t in (*minutes.turns, *framers, *minutes.aides, minutes.judge, *(r.turn for r in minutes.replies))
        if t and t.substituted
    }
    for name, requested, served in sorted(swaps):
        yield f"**A different model answered for {escape(name)}:** {escape(served)}, not {escape(requested)}."
    if minutes.synthesis and minutes.judge and minutes.judge.seat.brief:
        yield "**A small model judged.** It chose one answer as the position, and did not weigh the rest."
    if objectors := [each.turn for each in minutes.replies if each.fair is False]:
        verb = "objects" if len(objectors) == 1 else "object"
        yield f"**{_names(objectors)} {verb} to the synthesis.** See the [right of reply](#right-of-reply)."
    if minutes.synthesis is None:
        yield "**There is no synthesis.** The answers stand by themselves."


def _question(plan: Plan) -> Iterator[Block]:
    yield Block("quote", plan.question)
    if plan.notes:
        yield from (_prose("**Notes**"), Block("quote", plan.notes))
    for answer in plan.answers:
        asked = f", to: {escape(answer.asked)}" if answer.asked else ""
        yield from (
            _prose(f"**A person's answer**, on {escape(answer.date[:10])}{asked}"),
            Block("quote", answer.text),
        )


def _sources(plan: Plan) -> Iterator[Block]:
    for each in plan.recalled:
        yield _prose(f"Recalled from [{escape(each.title)}](../../{quote(each.path)}):")
        yield Block("quote", each.text)
    if readable := [*map(escape, plan.sources), *["the web"] * plan.research]:
        yield _prose(f"The agents could read {listing(readable)}. Each tool call is in the receipts.")


def _sequel(sequel: NextSteps, conversation_id: str) -> Iterator[Block]:
    if sequel.proposal or sequel.follow_ups or sequel.revisit_days:
        yield _prose("### What should follow")
    if sequel.proposal:
        link = f"[{escape(sequel.proposal)}](../../proposals/{quote(sequel.repeats or conversation_id)}.md)"
        yield _prose(f"**Proposal{', already open' * bool(sequel.repeats)}:** {link}")
    for question in sequel.follow_ups:
        yield _prose(f"**Suggested question:** {escape(question)}")
    if sequel.revisit_days:
        yield _prose(f"**Revisit** after {counted(sequel.revisit_days, 'day')} or more.")


def _finding(finding: Finding, cites: _Citations) -> Iterator[Block]:
    yield from (_prose(escape(line)) for line in finding.lines)
    if finding.rows:
        head, *rows = ("| " + " | ".join(map(escape, row)) + " |" for row in finding.rows)
        yield _prose("\n".join([head, "|---" * len(finding.rows[0]) + "|", *rows]))
    for claim in finding.claims:
        yield _prose(f"**{escape(claim.text)}**")
        yield from cites.quotes(claim)


def _position(synthesis: Synthesis, cites: _Citations, verdict: str | None) -> Iterator[Block]:
    yield _prose(escape(synthesis.position.text))
    if verdict:
        yield _prose(f"**Verdict:** {escape(verdict)}")
    holders = _names(cites.holders(synthesis.position))
    yield _prose(f"*Rests on points by {holders}.*" if holders else "*Worked out by the program.*")
    if synthesis.needs_human:
        yield _prose(f"**This decision is left to a person.** {escape(synthesis.sequel.for_person)}".strip())


def _dissent(synthesis: Synthesis, cites: _Citations) -> Iterator[Block]:
    for claim in synthesis.dissent:
        yield _prose(f"**{_names(cites.holders(claim))}:** {escape(claim.text)}")
        yield from cites.quotes(claim, None)
    if not synthesis.dissent:
        tensions = f", and {counted(len(synthesis.tensions), 'tension')}" if synthesis.tensions else ""
        yield _prose(
            f"The synthesis records no dissent{tensions}." if synthesis.labels else "None is recorded."
        )
    claims = (synthesis.agreements, synthesis.tensions, synthesis.dissent, *synthesis.claims.values())
    heard = {
        turn.seat.id
        for turn in cites.holders(synthesis.position, *(claim for each in claims for claim in each))
    }
    unheard = {turn.seat.id: turn for turn in cites.turns if turn.seat.id not in heard}.values()
    # Without labels nobody judged, and so nobody was passed over.
    if unheard and synthesis.labels:
        links = listing(f"[{escape(turn.seat.name)}](#{turn.points[0].id})" for turn in unheard)
        yield _prose(f"**Unheard:** the synthesis cites nothing by {links}.")
    if synthesis.dropped:
        yield _prose(
            f"**Dropped as unsupported:** {counted(synthesis.dropped, 'claim')}, kept in the receipts."
        )


def _turn(turn: Turn, framing: Framing | None) -> Iterator[Block]:
    yield _prose(_attribution(turn))
    if framing:
        why = f" (the agent's lens, because {escape(framing.replaced)})" if framing.replaced else ""
        yield _prose(f"**Framing**{why if framing.turn else ' (stored, from the earlier conversation)'}")
        yield Block("quote", framing.text)
    if turn.outcome == "failed":
        yield _prose(f"**Absent.** {escape(turn.cause)}")
        return
    truncated = "**Answer**, truncated at the token limit"
    yield _prose({"answered": "**Answer**", "truncated": truncated, "refused": "**Refused**"}[turn.outcome])
    yield from (Block("point", point.text, point.id) for point in turn.points)
    yield from (_prose(f"*{escape(remark)}*") for remark in turn.remarks)


def _synthesis(synthesis: Synthesis, judge: Turn, cites: _Citations, conversation_id: str) -> Iterator[Block]:
    names = {turn.id: escape(turn.seat.name) for turn in cites.turns}
    order = ", ".join(f"{label} was {names[turn]}" for label, turn in synthesis.labels.items())
    yield _prose(
        f"By {escape(judge.seat.name)}, who read the answers without names ({order}). {_attribution(judge)}"
    )
    yield from (_prose(f"*{escape(remark)}*") for remark in judge.remarks)
    yield _prose("### Why this position")
    if synthesis.reasons:
        yield _prose(escape(synthesis.reasons))
    yield from cites.quotes(synthesis.position)
    if synthesis.agreements:
        yield _prose("### Agreements")
    for claim in synthesis.agreements:
        holders = cites.holders(claim)
        models = counted(len({_model(turn) for turn in holders if not turn.seat.is_person}), "distinct model")
        reasons = "for the same reasons" if claim.kind == "same" else "for different reasons"
        yield _prose(f"**{escape(claim.text)}** *Held by {_names(holders)} ({models}), {reasons}.*")
        yield from cites.quotes(claim)
    if synthesis.tensions:
        yield _prose("### Tensions")
    for claim in synthesis.tensions:
        yield _prose(
            f"**{escape(claim.text)}** *A tension of {claim.kind}, between {_names(cites.holders(claim))}.*"
        )
        yield from cites.quotes(claim)
    yield from _sequel(synthesis.sequel, conversation_id)


def _replies(replies: Sequence[Reply]) -> Iterator[Block]:
    if replies:
        yield _prose("### Right of reply")
    for reply in replies:
        name, turn = escape(reply.turn.seat.name), reply.turn
        if reply.fair is None:
            yield _prose(f"**{name}: the reply is missing.** {escape(turn.cause)}")
        else:
            yield _prose(
                f"**{name} {'is fairly represented' if reply.fair else 'objects'}.** {_attribution(turn)}"
            )
            yield from [Block("quote", reply.comment)] if reply.comment else ()
    asked = "Each agent was asked" if replies else "The agents were not asked"
    yield _prose("### What was checked")
    yield _prose(
        "The program checked that each cited point exists, and copied the quotes. It did not check that a "
        f"quote supports its claim. {asked} whether {'it is' if replies else 'they are'} fairly represented."
    )


def _no_synthesis(judge: Turn | None) -> Iterator[Block]:
    if judge is None:
        yield _prose("Nobody judged. The position follows from the turns above by the protocol's own rule.")
    else:
        yield _prose(f"None: two runs gave no usable synthesis. {escape(judge.cause)}")


def _account(front: Conversation, attempts: Sequence[Attempt]) -> Block:
    links = listing(f"[{each.run}](receipts/{front.id}.{each.run}.jsonl)" for each in attempts)
    made = sum(len(each.reserves) - sum(bool(call.kept_from) for call in each.calls) for each in attempts)
    calls = counted(made, "call")
    return _prose(f"Cost: {escape(dollars(front.cost_usd))} for {calls}. Receipts: {links}.")


def _attribution(turn: Turn) -> str:
    if turn.seat.is_person:
        return "No model: a comment in the discussion."
    requested = f"Requested {escape(turn.seat.model)}"
    if turn.served:
        return f"{requested}; served by {escape(turn.served)}{', **a different model**' * turn.substituted}."
    return f"{requested}." if turn.fault else f"{requested}; the server did not say which model answered."


def _participants(turns: Sequence[Turn]) -> tuple[Participant, ...]:
    """One for each seat, from the turn that a reader would most want to be warned of."""
    by_seat = (
        [each for each in turns if each.seat.id == seat]
        for seat in dict.fromkeys(turn.seat.id for turn in turns)
    )
    return tuple(
        _participant(max(each, key=lambda turn: (turn.substituted, turn.outcome != "answered")))
        for each in by_seat
    )


def _participant(turn: Turn) -> Participant:
    seat = turn.seat
    return Participant(seat.id, seat.name, seat.model, turn.served, turn.outcome, turn.substituted)


def _model(turn: Turn) -> str:
    return one_line(turn.served or turn.seat.model.partition("/")[2])


def _names(turns: Iterable[Turn]) -> str:
    return listing(escape(turn.seat.name) for turn in turns)


def _prose(text: str) -> Block:
    return Block("prose", text)
