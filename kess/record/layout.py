"""How the minutes of a deliberation are set out as a conversation."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from kess.markdown import Block, Section, escape
from kess.record import closing, conversation, memo
from kess.record.conversation import Attached, Conversation, Document, Participant, Stated
from kess.record.disagreements import seat_of
from kess.record.minutes import Finding, Framing, Kept, Minutes, Plan, Recalled, Synthesis, Turn
from kess.record.receipts import Attempt
from kess.record.speakers import Speakers, attribution, labelled, last_by_seat, model_of, prose
from kess.text import counted, dollars, listing, stem, word_ends

# With more decisions than this, the briefing links to the others by their labels alone.
_MOST_TITLES = 4
# A title longer than this takes no more of the memo's room.
_TITLE_WORDS = 40
_LABELS = {
    "answered": "**Answer**",
    "truncated": "**Answer**, truncated at the token limit",
    "refused": "**Refused**",
}


def lay_out(
    plan: Plan, minutes: Minutes, attempts: Sequence[Attempt], date: str, original: str = ""
) -> Document:
    """`original` is the path of the conversation that this one replays."""
    speakers = Speakers(minutes.turns)
    front = _front_matter(plan, minutes, attempts, date)
    notices = [*_replay(plan, original), *_elsewhere(plan, minutes), *_notices(minutes)]
    sections = [Section("", tuple(map(prose, notices)))]
    cut: list[str] = []
    if minutes.synthesis:
        above = min(len(word_ends(front.title)), _TITLE_WORDS) + memo.words_in(sections)
        opening = memo.Memo(plan, minutes, minutes.synthesis, above)
        sections += opening.sections
        cut = opening.cut
    if plan.notes or plan.answers or plan.question != front.title:
        sections.append(Section("Question", tuple(_question(plan))))
    for finding in minutes.findings:
        if blocks := tuple(_finding(finding, speakers)):
            sections.append(Section(finding.heading, blocks))
    for turn in minutes.turns:
        heading = f"{turn.seat.name}, {minutes.stage} {turn.round}" if speakers.has_rounds else turn.seat.name
        sections.append(Section(heading, tuple(_turn(turn, minutes.framings.get(turn.id))), turn.id))
    if blocks := tuple(_briefing(plan, minutes.synthesis)):
        sections.append(Section("Briefing", blocks))
    sections.append(Section("Synthesis", (*closing.blocks(minutes, cut), _cost(front, attempts))))
    return Document(front, sections)


def _front_matter(plan: Plan, minutes: Minutes, attempts: Sequence[Attempt], date: str) -> Conversation:
    synthesis, speakers = minutes.synthesis, Speakers(minutes.turns)
    return Conversation(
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
        attachments=tuple(Attached(file.name, file.sha256) for file in plan.attachments),
        after=plan.after or None,
        aside=plan.aside,
        revises=plan.revises or None,
        topic=(synthesis.topic or None) if synthesis else None,
        predictions=synthesis.predictions if synthesis else (),
        supersedes=synthesis.supersedes if synthesis else (),
        amends=synthesis.amends if synthesis else (),
        relies_on=synthesis.relies_on if synthesis else (),
        overturns=synthesis.overturns if synthesis else (),
        repeats=(synthesis.sequel.repeats or None) if synthesis else None,
        disagreements=tuple(_disagreements(minutes)),
        unheard=tuple(turn.seat.id for turn in speakers.unheard(synthesis)) if synthesis else (),
    )


def _disagreements(minutes: Minutes) -> Iterator[Stated]:
    synthesis = minutes.synthesis
    if synthesis is None:
        return
    for claim in (*synthesis.dissent, *synthesis.tensions):
        seats = tuple(dict.fromkeys(map(seat_of, claim.points)))
        yield Stated(claim.kind or "dissent", claim.text, seats, claim.points)
    for challenge in synthesis.challenges:
        if challenge.is_objection:
            yield Stated("objection", challenge.text, (challenge.seat,))
    for reply in minutes.replies:
        if reply.fair is False:
            yield Stated("objection", reply.comment or "It gave no reason.", (reply.turn.seat.id,))


def _replay(plan: Plan, original: str) -> Iterator[str]:
    if plan.aside:
        yield "**An experiment.** It is not the collective's position."
    if not plan.replays:
        return
    link = f"[{escape(plan.replays)}](../../{quote(original, errors='replace')})"
    if plan.synthesis_only:
        yield f"**The answers are those of** {link}. Only the synthesis is new."
    else:
        yield f"**A replay of** {link}. Nobody saw it, or what followed from it."


def _elsewhere(plan: Plan, minutes: Minutes) -> Iterator[str]:
    def link(words: str, url: str) -> str:
        return f"[{escape(words)}]({quote(url, safe=':/?&=#%+@', errors='replace')})"

    if plan.ticket_url:
        yield f"**From the ticket** {link(plan.ticket, plan.ticket_url)}."
    if minutes.discussion:
        yield f"**Held in the open**, in {link('a discussion', minutes.discussion)}."


def _notices(minutes: Minutes) -> Iterator[str]:
    spoke = [turn for turn in minutes.turns if turn.spoke and not turn.seat.is_person]
    judge = minutes.judge if minutes.synthesis else None
    models = {model_of(turn) for turn in spoke}
    if len(models) == 1:
        judged = ", which also wrote the synthesis" if judge and model_of(judge) in models else ""
        yield (
            f"**All voices here are one model**, {escape(model_of(spoke[0]))}{judged}. "
            "Where they agree, that is one model agreeing with itself."
        )
    for turn in last_by_seat(turn for turn in minutes.turns if not turn.spoke):
        how = "refused" if turn.outcome == "refused" else "is absent"
        if turn.round > 1 and any(other.seat == turn.seat for other in spoke):
            how += " for a later turn"
        yield f"**{escape(turn.seat.name)} {how}.**"
    for name, requested, served in _substitutions(minutes):
        yield f"**A different model answered for {escape(name)}:** {escape(served)}, not {escape(requested)}."
    if judge and judge.seat.brief:
        yield "**A small model judged.** It chose one answer as the position, and did not weigh the rest."
    objectors = [stated.seats[0] for stated in _disagreements(minutes) if stated.type == "objection"]
    if objectors:
        names = listing(map(Speakers(minutes.turns).name, objectors))
        verb = "objects" if len(objectors) == 1 else "object"
        place = (
            "the [right of reply](#right-of-reply)" if minutes.replies else "[the challenges](#challenges)"
        )
        yield f"**{names} {verb} to the synthesis.** See {place}."
    if minutes.synthesis is None:
        yield "**There is no synthesis.** The answers stand by themselves."


def _substitutions(minutes: Minutes) -> list[tuple[str, str, str]]:
    """Name, model requested and model served, wherever they differ, in turns without a section too."""
    turns = [*minutes.turns, *minutes.aides, minutes.judge]
    turns += [framing.turn for framing in minutes.framings.values()]
    turns += [reply.turn for reply in minutes.replies]
    return sorted(
        {(turn.seat.name, turn.seat.model, model_of(turn)) for turn in turns if turn and turn.substituted}
    )


def _question(plan: Plan) -> Iterator[Block]:
    yield Block("quote", plan.question)
    if plan.notes:
        yield prose("**Notes**")
        yield Block("quote", plan.notes)
    for answer in plan.answers:
        asked = f", to: {escape(answer.asked)}" if answer.asked else ""
        yield prose(f"**A person's answer**, on {escape(answer.date[:10])}{asked}")
        yield Block("quote", answer.text)


def _briefing(plan: Plan, synthesis: Synthesis | None) -> Iterator[Block]:
    """What every seat was told, by name. The words are in the receipts."""
    if plan.today:
        charter = f" and the charter, `{plan.charter}`" if plan.charter_text else ""
        yield prose(f"Every seat was given the date, {escape(plan.today)}{charter}.")
    if plan.after:
        followed = [recalled for recalled in plan.recalled if stem(recalled.path) == plan.after]
        named = memo.link(followed[0].title, followed[0].path) if followed else escape(plan.after)
        yield prose(f"**Follows up:** {named}")
    for file in plan.attachments:
        yield labelled("Attached", f"{file.name}, SHA-256 {file.sha256[:12]}")
    if plan.documents:
        yield labelled("Documents", "; ".join(map(_extent, plan.documents)))
    yield from _recalled(plan, synthesis)
    if plan.left_out:
        yield prose(escape(plan.left_out))
    readable = [escape(source) for source in plan.sources]
    if plan.research:
        readable.append("the web")
    if readable:
        yield prose(f"The agents could read {listing(readable)}. Each tool call is in the receipts.")


def _extent(kept: Kept) -> str:
    if len(kept.sections) == kept.total:
        return kept.path if kept.total else f"{kept.path}, which is new"
    return f"{kept.path}, {len(kept.sections):,} of its {kept.total:,} sections"


def _recalled(plan: Plan, synthesis: Synthesis | None) -> Iterator[Block]:
    relied_on = synthesis.relies_on if synthesis else ()
    relied = [recalled for recalled in plan.recalled if recalled.path in relied_on]
    others = [recalled for recalled in plan.recalled if recalled not in relied]

    def named(recalled: Recalled, with_title: bool) -> str:
        title = recalled.title if with_title or not recalled.label else ""
        return memo.link(f"{recalled.label} {title}".strip() or "a fact", recalled.path)

    if relied:
        yield prose("**Relies on:** " + "; ".join(named(recalled, True) for recalled in relied))
    if others:
        links = dict.fromkeys(named(recalled, len(others) <= _MOST_TITLES) for recalled in others)
        yield prose(f"**{'Also recalled' if relied else 'Recalled'}:** " + "; ".join(links))


def _finding(finding: Finding, speakers: Speakers) -> Iterator[Block]:
    yield from (prose(escape(line)) for line in finding.lines)
    if finding.rows:
        head, *rows = ("| " + " | ".join(map(escape, row)) + " |" for row in finding.rows)
        rule = "|---" * len(finding.rows[0]) + "|"
        yield prose("\n".join([head, rule, *rows]))
    for claim in finding.claims:
        yield labelled(speakers.cited(claim), claim.text)


def _turn(turn: Turn, framing: Framing | None) -> Iterator[Block]:
    yield prose(attribution(turn))
    if framing:
        yield prose(_framing_label(framing))
        yield Block("quote", framing.text)
    if turn.outcome == "failed":
        yield prose(f"**Absent.** {escape(turn.cause)}")
        return
    yield prose(_LABELS[turn.outcome])
    yield from (Block("point", point.text, point.id) for point in turn.points)
    yield from (prose(f"*{escape(remark)}*") for remark in turn.remarks)


def _framing_label(framing: Framing) -> str:
    if not framing.turn:
        return "**Framing** (stored, from the earlier conversation)"
    if framing.replaced:
        return f"**Framing** (the agent's lens, because {escape(framing.replaced)})"
    return "**Framing**"


def _cost(front: Conversation, attempts: Sequence[Attempt]) -> Block:
    links = listing(f"[{attempt.run}](receipts/{front.id}.{attempt.run}.jsonl)" for attempt in attempts)
    reserved = sum(len(attempt.reserves) for attempt in attempts)
    copied = sum(1 for attempt in attempts for call in attempt.calls if call.kept_from)
    calls = counted(reserved - copied, "call")
    return prose(f"Cost: {escape(dollars(front.cost_usd))} for {calls}. Receipts: {links}.")


def _participants(turns: Sequence[Turn]) -> tuple[Participant, ...]:
    """One for each seat, from its worst turn: a substitution, or else one that was not answered."""
    by_seat: dict[str, list[Turn]] = {}
    for turn in turns:
        by_seat.setdefault(turn.seat.id, []).append(turn)
    worst = [
        max(own, key=lambda turn: (turn.substituted, turn.outcome != "answered")) for own in by_seat.values()
    ]
    return tuple(map(_participant, worst))


def _participant(turn: Turn) -> Participant:
    seat = turn.seat
    return Participant(seat.id, seat.name, seat.model, turn.served, turn.outcome, turn.substituted)
