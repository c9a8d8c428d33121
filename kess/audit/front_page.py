"""The front matter, the notices, the question and the sources agree with the receipts."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from kess.aliases import same_model
from kess.audit import objections, replies
from kess.audit.account import Account, seat_of, seats_of
from kess.audit.fault import Fault
from kess.audit.reader import Reader, quoted, read
from kess.record import conversation
from kess.record.conversation import LINKS, Attached, Participant
from kess.record.minutes import DISCUSSION
from kess.record.receipts import Call
from kess.text import one_line, printable


def faults(account: Account) -> Iterator[Fault]:
    front, plan = account.front, account.plan
    home = conversation.file_of(plan.conversation)
    if front.path != home:
        yield account.fault("id", "front-matter", f"Its receipts are those of {home}.")
    for key, stored in _stored(account).items():
        stated = getattr(front, key)
        expected = printable(stored) if isinstance(stored, str) else stored
        if stated != expected:
            message = f"It is {quoted(stated)}; the receipts say {quoted(stored)}."
            yield account.fault(key, "front-matter", message)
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
    for section in account.sections:
        if section.heading in steps and not section.turn:
            check = "question" if section.heading else "notice"
            yield from read(account, section, check, partial(steps[section.heading], account))
    if not _question_was_asked(account):
        yield account.fault("title", "question", "No request in the receipts asks this question.")


def _question_was_asked(account: Account) -> bool:
    requests = [call.request for call in account.calls.values()]
    texts = [message["content"] for request in requests for message in request["messages"][:1]]
    texts += [request["system"] for request in requests]
    question = account.plan.question.strip()
    # A record's own prompt may change its case.
    if any(question in text for text in texts) or question.upper() in "".join(texts).upper():
        return True
    # A plugin's prompt may leave it out.
    return not texts or not account.outline.built_in


def _stored(account: Account) -> dict[str, object]:
    """The front matter as the receipts give it."""
    plan, result, synthesis = account.plan, account.result, account.synthesis
    return {
        "title": plan.question.partition("\n")[0].strip(),
        "date": result.time if result else None,
        "protocol": plan.protocol,
        "thread": plan.thread,
        "status": "complete" if result and result.outcome == "recorded" else "partial",
        "needs_human": bool(synthesis and synthesis.needs_human),
        "position": synthesis.position.text if synthesis else None,
        "charter": plan.charter,
        "replays": plan.replays,
        "synthesis_only": plan.synthesis_only,
        "ticket": plan.ticket_url or None,
        "attachments": tuple(Attached(file.name, file.sha256) for file in plan.attachments),
        "after": plan.after or None,
        "aside": plan.aside,
        "topic": (synthesis.topic or None) if synthesis else None,
        "predictions": synthesis.predictions if synthesis else (),
        "revises": plan.revises or None,
        **{link: getattr(synthesis, link, ()) for link in (*LINKS, "overturns")},
    }


def _verdict_holds(account: Account) -> bool:
    verdict, synthesis = account.front.verdict, account.synthesis
    if not account.outline.built_in:
        return True
    if not account.outline.computes_verdict:
        stored = synthesis.words.get("verdict") if synthesis else None
        return verdict == stored
    if account.result and account.result.verdict is not None:
        return (verdict or "") == account.result.verdict
    if synthesis is None:
        return True
    # Receipts without that key have the matrix's winner as the end of the proposal's title.
    if proposal := synthesis.sequel.proposal:
        return proposal.endswith(f" {verdict}")
    return verdict is None


def _participants(account: Account) -> Iterator[Fault]:
    front, outcomes = account.front, account.outcomes
    seats = seats_of(section.turn for section in account.turns)
    if [who.seat for who in front.participants] != seats:
        yield account.fault("participants", "front-matter", f"The turns are by {', '.join(seats)}.")
    for who in front.participants:
        calls = [call for turn, call in account.calls.items() if seat_of(turn) == who.seat]
        # The front matter shows a seat's worst turn: a substitution, or else one that was not answered.
        flawed = [call for call in calls if outcomes[call.turn] != "answered"]
        if flawed and not who.substituted:
            calls = flawed
        if calls and not any(
            _same_models(who, call) and who.outcome == outcomes[call.turn] for call in calls
        ):
            call = calls[0]
            stored = f"{call.requested}, served by {call.served or 'none'}, {outcomes[call.turn]}"
            yield account.fault("participants", "front-matter", f"The receipts have {who.seat} as {stored}.")
    is_whole = account.synthesis and all(outcome == "answered" for outcome in outcomes.values())
    if front.status == "complete" and not is_whole:
        yield account.fault("status", "front-matter", "A turn or the synthesis is not whole in the receipts.")


def _same_models(who: Participant, call: Call) -> bool:
    """Whether a participant names the models that a call requested and was served. One that failed may name no server."""
    same_server = who.served == call.served or (who.served is None and who.outcome == "failed")
    return same_server and who.requested == call.requested and (_is_substituted(call) or not who.substituted)


def _is_substituted(call: Call) -> bool:
    return call.served is not None and not same_model(call.requested, call.served)


def _judge_holds(account: Account) -> bool:
    who, seat, calls = account.front.orchestrator, account.plan.orchestrator, account.judging
    if not who and not calls:
        return True
    if not who or not calls:
        # A plugin may name any turn as its judge's, or none.
        return not account.outline.built_in
    if (who.seat, who.name) != (seat.id, seat.name):
        return False
    return any(
        _same_models(who, call) and (who.outcome == replies.outcome(call) or not account.synthesis)
        for call in calls
    )


def _notices(account: Account, reader: Reader) -> None:
    plan, names = account.plan, account.names
    if plan.aside:
        reader.line("the notice of an experiment", opens="**")
    if plan.replays:
        reader.line("the notice of a replay", one_line(plan.replays), opens="**")
    if plan.ticket_url:
        link = f"[{one_line(plan.ticket)}]({_url(plan.ticket_url)})"
        reader.line("the link to the ticket", link, opens="**")
    if discussion := account.front.discussion:
        reader.line("the link to the discussion", f"]({_url(discussion)})", opens="**")
    models = account.models(account.spoke)
    if len(models) == 1:
        reader.line("the notice that all voices are one model", *models, opens="**")
    for seat in seats_of(turn for turn in account.calls if turn not in account.spoke):
        reader.line(f"the notice that {seat} is absent", opens=f"**{names.get(seat, '')}")
    # These notices are only passed over, since `lines` reports each substitution as a fault of its own.
    substitutes = {
        call.served for attempt in account.attempts for call in attempt.calls if _is_substituted(call)
    }
    while any(reader.holds(one_line(model or "")) for model in substitutes):
        reader.line("the notice of a substitution")
    if account.synthesis and account.judging and plan.orchestrator.brief:
        reader.line("the notice that a small model judged", opens="**")
    challenges = account.synthesis.challenges if account.synthesis else ()
    objectors = objections.seats(account) + [
        challenge.seat for challenge in challenges if challenge.is_objection
    ]
    if objectors:
        reader.line("the notice of an objection", *(names.get(seat, seat) for seat in objectors), opens="**")
    if not account.synthesis:
        reader.line("the notice that there is no synthesis", opens="**")


def _url(address: str) -> str:
    return quote(address, safe=":/?&=#%+@", errors="replace")


def _question(account: Account, reader: Reader) -> None:
    plan = account.plan
    # The first records gave the notes alone, where the title was the whole question.
    if plan.notes and plan.question == account.front.title and len(reader) == 1:
        reader.quote("the notes", plan.notes)
        return
    reader.quote("the question", plan.question)
    if plan.notes:
        reader.line("the label of the notes", opens="**", closes="**")
        reader.quote("the notes", plan.notes)
    for answer in plan.answers:
        reader.line("the label of a person's answer", answer.date[:10], closes=one_line(answer.asked))
        reader.quote("a person's answer", answer.text)


def _sources(account: Account, reader: Reader) -> None:
    for recalled in account.plan.recalled:
        reader.line("the source of what was recalled", f"[{one_line(recalled.title)}]")
        reader.quote("what was recalled", recalled.text)
    if account.plan.sources or account.plan.research:
        reader.line("what the agents could read", *map(one_line, account.plan.sources))
