"""What kess posts. Every word of a model's or a ticket's passes through `inert` or `quoted`."""

from collections.abc import Iterator, Sequence

from kess import markdown
from kess.forges.inert import inert, quoted
from kess.record import disagreements
from kess.record.conversation import Document
from kess.record.minutes import Plan
from kess.text import counted, dollars, listing, one_line

# Of the verdict, what a description has room for on every forge.
_SHORT_CHARS = 700


def line(text: str, limit: int | None = None) -> str:
    return markdown.escape(inert(one_line(text, limit)))


def title(question: str) -> str:
    return inert(one_line(question.partition("\n")[0], 180))


def speaker(model: str) -> str:
    return f"**[{inert(one_line(model, 200)).translate(str.maketrans('[]*`<', '()___'))} agent]**"


def verdict(document: Document, *, short: bool = False) -> str:
    """The position, the dissent in the dissenters' words, and what a reader must know before relying on them."""
    return "\n\n".join(_verdict(document, _SHORT_CHARS if short else None))


def _verdict(document: Document, limit: int | None) -> Iterator[str]:
    front = document.conversation
    yield f"**Verdict:** {line(front.verdict, limit)}" if front.verdict else "**Verdict**"
    yield quoted(one_line(front.position, limit)) if front.position else "None: there is no synthesis."
    if front.needs_human:
        yield "**This decision is left to a person.**"
    found = [each for _, each in disagreements.recorded(front, document.sections)]
    against = [each for each in found if each.type in ("dissent", "objection")]
    for each in against[: 2 if limit else None]:
        who, claim = line(listing(each.speakers), 100), line(each.claim, limit and limit // 2)
        yield f"**{each.type.capitalize()}**, by {who}: {claim}"
        yield from (quoted(quote.text) for quote in each.quotes if not limit)
    if limit and len(against) > 2:
        yield f"And {len(against) - 2} more, in the conversation."
    if not against:
        yield "**Dissent:** none is recorded."
    if tensions := len(found) - len(against):
        yield f"The conversation also records {counted(tensions, 'tension')}."
    seats = (
        f"{line(each.name, 60)} ({line(each.served or each.requested, 60)}"
        f"{'' if each.outcome == 'answered' else ', absent' if each.outcome == 'failed' else f', {each.outcome}'}"
        f"{', not the model requested' * each.substituted})"
        for each in front.participants[: 6 if limit else None]
    )
    yield f"Heard: {listing(seats)}. This was written by language models."


def account(document: Document, tokens: tuple[int, int], link: str | None) -> str:
    front = document.conversation
    where = f"[{front.id}]({link})" if link else f"`{front.path}`"
    return f"Cost: {dollars(front.cost_usd)}, for {tokens[0]:,} tokens in and {tokens[1]:,} out. Conversation: {where}"


def pull_body(document: Document, cost: str, others: Sequence[str], limit: int) -> str:
    """What is too long for the forge is shortened, and stands whole in the pull request's file."""
    links = [f"Ticket: {url}" for url in [document.conversation.ticket] if url]
    links += ["The same decision elsewhere:\n" + "\n".join(f"- {url}" for url in others)] if others else []
    bodies = ["\n\n".join([verdict(document, short=short), cost, *links]) for short in (False, True)]
    bodies.append("\n\n".join([cost, *links]))
    return next((each for each in bodies if len(each.encode()) <= limit), bodies[-1][:limit])


def decision_record(document: Document, cost: str) -> str:
    """The file for a repository that does not hold the record."""
    front = document.conversation
    ticket = f"\n\nTicket: {front.ticket}" if front.ticket else ""
    return f"# {line(front.title)}\n\n{front.date[:10]}{ticket}\n\n{verdict(document)}\n\n{cost}\n"


def problem(plan: Plan, waits: bool) -> str:
    parts = [quoted(plan.question)]
    parts += ["**Notes**", quoted(plan.notes)] if plan.notes else []
    parts += [f"Ticket: {plan.ticket_url}"] if plan.ticket_url else []
    parts.append("**Prior decisions**" if plan.recalled else "**Prior decisions:** none was recalled.")
    parts += [quoted(f"{each.title} {each.text}") for each in plan.recalled]
    joining = " Between rounds, comments from people with write access join as turns of their own." * waits
    parts.append(f"Language models will answer below, by the {line(plan.protocol)} protocol.{joining}")
    return "\n\n".join(parts)


def turn(name: str, number: int, points: Sequence[str]) -> str:
    return f"{line(name)}, turn {number}:\n\n" + quoted("\n\n".join(points))


def synthesis(document: Document) -> str:
    """The claims of the synthesis's own section, without the quotes, which stand above."""
    blocks = (
        block
        for each in document.sections
        if each.heading == "Synthesis" and not each.turn
        for block in each.blocks
    )
    prose = [
        markdown.plain(each.text) if each.kind == "prose" else each.text
        for each in blocks
        if each.kind != "citation"
    ]
    return quoted("\n\n".join(prose[:-1]))
