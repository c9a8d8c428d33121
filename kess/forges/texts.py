"""What kess posts. Every word of a model's or a ticket's passes through `inert` or `quoted`."""

from collections.abc import Iterator, Sequence

from kess import markdown
from kess.forges.inert import inert, quoted
from kess.record import disagreements, memo
from kess.record.conversation import Document, Participant, as_written
from kess.record.minutes import Plan
from kess.text import counted, dollars, listing, one_line

# The length of each part of a short verdict, which then fits a pull request's body on every forge.
_SHORT_CHARS = 700


def line(text: str, limit: int | None = None) -> str:
    return markdown.escape(inert(one_line(text, limit)))


def title(question: str) -> str:
    return inert(one_line(question.partition("\n")[0], 180))


def speaker(model: str) -> str:
    name = inert(one_line(model, 200)).translate(str.maketrans("[]*`<", "()___"))
    return f"**[{name} agent]**"


def verdict(document: Document, *, short: bool = False) -> str:
    """The position, the dissent in the dissenters' words, and what a reader must know before relying on them."""
    return "\n\n".join(_verdict(document, short))


def _verdict(document: Document, short: bool) -> Iterator[str]:
    front = as_written(document.conversation)
    limit = _SHORT_CHARS if short else None
    yield f"**Verdict:** {line(front.verdict, limit)}" if front.verdict else "**Verdict**"
    yield quoted(one_line(front.position, limit)) if front.position else "None: there is no synthesis."
    if front.needs_human:
        yield "**This decision is left to a person.**"
    yield from _dissent(document, short)
    heard = front.participants[:6] if short else front.participants
    yield f"Heard: {listing(_seat(participant) for participant in heard)}. This was written by language models."


def _dissent(document: Document, short: bool) -> Iterator[str]:
    recorded = [found for _, found in disagreements.recorded(document.conversation, document.sections)]
    against = [found for found in recorded if found.type in ("dissent", "objection")]
    shown = against[:2] if short else against
    for dissent in shown:
        who = line(listing(dissent.speakers), 100)
        claim = line(dissent.claim, _SHORT_CHARS // 2 if short else None)
        yield f"**{dissent.type.capitalize()}**, by {who}: {claim}"
        if not short:
            yield from (quoted(quote.text) for quote in dissent.quotes)
    if len(against) > len(shown):
        yield f"And {len(against) - len(shown)} more, in the conversation."
    if not against:
        yield "**Dissent:** none is recorded."
    if tensions := len(recorded) - len(against):
        yield f"The conversation also records {counted(tensions, 'tension')}."


def _seat(participant: Participant) -> str:
    facts = [line(participant.served or participant.requested, 60)]
    if participant.outcome == "failed":
        facts.append("absent")
    elif participant.outcome != "answered":
        facts.append(participant.outcome)
    if participant.substituted:
        facts.append("not the model requested")
    return f"{line(participant.name, 60)} ({', '.join(facts)})"


def account(document: Document, tokens: tuple[int, int], link: str | None) -> str:
    front = document.conversation
    where = f"[{front.id}]({link})" if link else f"`{front.path}`"
    return f"Cost: {dollars(front.cost_usd)}, for {tokens[0]:,} tokens in and {tokens[1]:,} out. Conversation: {where}"


def pull_body(document: Document, cost: str, others: Sequence[str], limit: int) -> str:
    """What is too long for the forge is shortened, and stands whole in the pull request's file."""
    links = []
    if revises := document.conversation.revises:
        links.append(
            f"Merging accepts any change to {line(revises)}. The proposal's file has the grounds of each."
        )
    if document.conversation.ticket:
        links.append(f"Ticket: {document.conversation.ticket}")
    if others:
        links.append("The same decision elsewhere:\n" + "\n".join(f"- {url}" for url in others))
    ending = "\n\n".join([cost, *links])
    for short in (False, True):
        body = f"{verdict(document, short=short)}\n\n{ending}"
        if len(body.encode()) <= limit:
            return body
    return ending[:limit]


def decision_record(document: Document, cost: str) -> str:
    """The file for a repository that does not hold the record."""
    front = document.conversation
    ticket = f"\n\nTicket: {front.ticket}" if front.ticket else ""
    return f"# {line(front.title)}\n\n{front.date[:10]}{ticket}\n\n{verdict(document)}\n\n{cost}\n"


def problem(plan: Plan, waits: bool) -> str:
    """The opening post of a discussion. `waits` says that people's comments join between rounds."""
    parts = [quoted(plan.question)]
    if plan.notes:
        parts += ["**Notes**", quoted(plan.notes)]
    if plan.ticket_url:
        parts.append(f"Ticket: {plan.ticket_url}")
    parts.append("**Prior decisions**" if plan.recalled else "**Prior decisions:** none was recalled.")
    parts += [quoted(f"{decision.title} {decision.text}") for decision in plan.recalled]
    method = f"Language models will answer below, by the {line(plan.protocol)} protocol."
    if waits:
        method += " Between rounds, comments from people with write access join as turns of their own."
    return "\n\n".join([*parts, method])


def turn(name: str, number: int, points: Sequence[str]) -> str:
    return f"{line(name)}, turn {number}:\n\n" + quoted("\n\n".join(points))


def synthesis(document: Document) -> str:
    """The memo, and the synthesis's own section."""
    paragraphs = []
    for section in document.sections:
        if section.heading not in (*memo.HEADINGS, "Synthesis") or section.turn:
            continue
        paragraphs.append(f"{section.heading}:")
        for block in section.blocks:
            if block.kind == "prose":
                paragraphs.append(markdown.plain(block.text))
            elif block.kind != "citation":
                paragraphs.append(block.text)
    # The last is the cost and the links to the receipts.
    return quoted("\n\n".join(paragraphs[:-1]))
