"""The front matter, the notices, the question and the sources agree with the receipts."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from kess.aliases import same_model
from kess.audit import objections, replies
from kess.audit.account import Account, seat_of
from kess.audit.fault import Fault
from kess.audit.reader import Reader, quoted, read
from kess.record import conversation
from kess.record.conversation import Participant
from kess.record.minutes import DISCUSSION
from kess.record.receipts import Call
from kess.text import one_line, printable


def faults(account: Account) -> Iterator[Fault]:
    front, plan = account.front, account.plan
    if front.path != (home := conversation.file_of(plan.conversation)):
        yield account.fault("id", "front-matter", f"Its receipts are those of {home}.")
    for key, stored in _stored(account).items():
        if (stated := getattr(front, key)) != (printable(stored) if isinstance(stored, str) else stored):
            yield account.fault(
                key, "front-matter", f"It is {quoted(stated)}; the receipts say {quoted(stored)}."
            )
    if not _verdict_holds(account):
        yield account.fault("verdict", "front-matter", f"The receipts do not give {quoted(front.verdict)}.")
    if bool(front.discussion) != (DISCUSSION in plan.deliver):
        held = "no discussion" if front.discussion else "a discussion"
        yield account.fault("discussion", "front-matter", f"The receipts say that it was held in {held}.")
    yield from _participants(account)
    if not _judge_holds(account):
        yield account.fault(
            "orchestrator", "front-matter", "The receipts name another judge, model or outcome."
        )
    steps = {"": _notices, "Question": _question, "Sources": _sources}
    for section in (each for each in account.sections if each.heading in steps and not each.turn):
        check = "question" if section.heading else "notice"
        yield from read(account, section, check, partial(steps[section.heading], account))
    asked = (each["content"] for call in account.calls.values() for each in call.request["messages"][:1])
    systems = (call.request["system"] for call in account.calls.values())
    texts, question = [*asked, *systems], plan.question.strip()
    # A record's own prompt may change its case, and a plugin's may leave it out.
    is_asked = any(question in each for each in texts) or question.upper() in "".join(texts).upper()
    if texts and account.outline.built_in and not is_asked:
        yield account.fault("title", "question", "No request in the receipts asks this question.")


def _stored(account: Account) -> dict[str, object]:
    plan, result, synthesis = account.plan, account.result, account.synthesis
    return {
        "title": plan.question.partition("\n")[0].strip(),
        "date": result and result.time,
        "protocol": plan.protocol,
        "thread": plan.thread,
        "status": "complete" if result and result.outcome == "recorded" else "partial",
        "needs_human": bool(synthesis and synthesis.needs_human),
        "position": synthesis and synthesis.position.text,
        "charter": plan.charter,
        "replays": plan.replays,
        "synthesis_only": plan.synthesis_only,
        "ticket": plan.ticket_url or None,
    }


def _verdict_holds(account: Account) -> bool:
    verdict, synthesis, outline = account.front.verdict, account.synthesis, account.outline
    if not outline.computes_verdict:
        return not outline.built_in or verdict == (synthesis.words.get("verdict") if synthesis else None)
    # The matrix's winner is stored only as the end of the proposal's title.
    chosen = synthesis and synthesis.sequel.proposal
    return synthesis is None or (chosen.endswith(f" {verdict}") if chosen else verdict is None)


def _participants(account: Account) -> Iterator[Fault]:
    front, seats = account.front, list(dict.fromkeys(seat_of(each.turn) for each in account.turns))
    if [each.seat for each in front.participants] != seats:
        yield account.fault("participants", "front-matter", f"The turns are by {', '.join(seats)}.")
    for who in front.participants:
        own = [call for turn, call in account.calls.items() if seat_of(turn) == who.seat]
        flawed = [call for call in own if account.outcomes[call.turn] != "answered"]
        calls = own if who.substituted else flawed or own
        if own and not any(_is(who, call) and who.outcome == account.outcomes[call.turn] for call in calls):
            call = calls[0]
            stored = f"{call.requested}, served by {call.served or 'none'}, {account.outcomes[call.turn]}"
            yield account.fault("participants", "front-matter", f"The receipts have {who.seat} as {stored}.")
    if front.status == "complete" and not (
        account.synthesis and {*account.outcomes.values()} <= {"answered"}
    ):
        yield account.fault("status", "front-matter", "A turn or the synthesis is not whole in the receipts.")


def _is(who: Participant, call: Call) -> bool:
    served = who.served == call.served or (who.served is None and who.outcome == "failed")
    return served and who.requested == call.requested and (_is_swapped(call) or not who.substituted)


def _is_swapped(call: Call) -> bool:
    return call.served is not None and not same_model(call.requested, call.served)


def _judge_holds(account: Account) -> bool:
    who, seat, calls = account.front.orchestrator, account.plan.orchestrator, account.judging
    if not (who and calls):
        return not (who or calls) or not account.outline.built_in
    return (who.seat, who.name) == (seat.id, seat.name) and any(
        _is(who, call) and (who.outcome == replies.outcome(call) or not account.synthesis) for call in calls
    )


def _notices(account: Account, reader: Reader) -> None:
    plan, names = account.plan, account.names
    if plan.replays:
        reader.line("the notice of a replay", one_line(plan.replays), opens="**")
    if plan.ticket_url:
        reader.line(
            "the link to the ticket", f"[{one_line(plan.ticket)}]({_url(plan.ticket_url)})", opens="**"
        )
    if discussion := account.front.discussion:
        reader.line("the link to the discussion", f"]({_url(discussion)})", opens="**")
    if len(models := account.models(account.spoke)) == 1:
        reader.line("the notice that all voices are one model", *models, opens="**")
    for seat in dict.fromkeys(seat_of(turn) for turn in account.calls if turn not in account.spoke):
        reader.line(f"the notice that {seat} is absent", opens=f"**{names.get(seat, '')}")
    # Each substitution is a fault of its own.
    swapped = {call.served for each in account.attempts for call in each.calls if _is_swapped(call)}
    while any(reader.holds(one_line(each or "")) for each in swapped):
        reader.line("the notice of a substitution")
    if account.synthesis and account.judging and plan.orchestrator.brief:
        reader.line("the notice that a small model judged", opens="**")
    if objectors := objections.objectors(account):
        reader.line("the notice of an objection", *objectors, opens="**")
    if not account.synthesis:
        reader.line("the notice that there is no synthesis", opens="**")


def _url(address: str) -> str:
    return quote(address, safe=":/?&=#%+@", errors="replace")


def _question(account: Account, reader: Reader) -> None:
    plan = account.plan
    # The first records gave the notes alone, where the title was the whole question.
    if plan.notes and plan.question == account.front.title and len(reader) == 1:
        return reader.quote("the notes", plan.notes)
    reader.quote("the question", plan.question)
    if plan.notes:
        reader.line("the label of the notes", opens="**", closes="**")
        reader.quote("the notes", plan.notes)
    for answer in plan.answers:
        reader.line("the label of a person's answer", answer.date[:10], closes=one_line(answer.asked))
        reader.quote("a person's answer", answer.text)
    return None


def _sources(account: Account, reader: Reader) -> None:
    for each in account.plan.recalled:
        reader.line("the source of what was recalled", f"[{one_line(each.title)}]")
        reader.quote("what was recalled", each.text)
    if account.plan.sources or account.plan.research:
        reader.line("what the agents could read", *map(one_line, account.plan.sources))
