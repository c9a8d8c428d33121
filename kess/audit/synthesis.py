"""The page has the stored synthesis and nothing else: its claims, who holds them, and their quotes."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from kess.audit import objections
from kess.audit.account import Account, seat_of
from kess.audit.fault import Fault
from kess.audit.reader import Mismatch, Reader, attributes, quoted, read, require, was_cut
from kess.markdown import Block, Section
from kess.record.minutes import Claim, Synthesis
from kess.text import one_line

_FIXED = ("", "Question", "Position", "Dissent", "Sources", "Synthesis")


def faults(account: Account) -> Iterator[Fault]:
    own = [section for section in account.sections if not section.turn]
    findings = [section for section in own if section.heading not in _FIXED]
    yield from _outline(account, findings)
    steps = {"Position": _position, "Dissent": _dissent} if (synthesis := account.synthesis) else {}
    for section in own:
        for block in section.blocks:
            if block.kind == "citation" and (flaw := _misquoted(account, block, section.heading)):
                yield account.fault(block.point, "quote", f"Its quote under {section.heading} {flaw}.")
        if section.heading == "Synthesis":
            yield from read(account, section, "synthesis", partial(_closing, account))
        elif synthesis and section.heading in steps:
            yield from read(
                account, section, "synthesis", partial(steps[section.heading], account, synthesis)
            )
    if account.outline.built_in and findings:
        whole = Section(findings[0].heading, tuple(block for each in findings for block in each.blocks))
        yield from read(account, whole, "synthesis", partial(_findings, account))


def _outline(account: Account, findings: Sequence[Section]) -> Iterator[Fault]:
    plan, synthesis, count = account.plan, account.synthesis, len(findings)
    if account.outline.built_in:
        claims = [bool(each) for each in synthesis.claims.values()] if synthesis else []
        # The topic shares a section with the first list of claims.
        if synthesis and synthesis.words.get("topic"):
            claims[:1] = [True]
        voted = account.outline.votes_on_proposals and plan.settings.get("proposers", 1) > 1
        count = account.outline.workings + sum(claims) + voted
    asks = plan.notes or plan.answers or plan.question != account.front.title
    due = ["", *["Question"] * bool(asks), *["Position", "Dissent"] * bool(synthesis)]
    due += [
        *(each.heading for each in findings[:count]),
        *["the protocol's workings"] * (count - len(findings)),
    ]
    due += [each.turn for each in account.turns]
    due += [*["Sources"] * bool(plan.recalled or plan.sources or plan.research), "Synthesis"]
    shown = [each.turn or each.heading for each in account.sections]
    for wanted, found in zip([*due, None], [*shown, None], strict=False):
        if wanted == found:
            continue
        if wanted is not None and wanted not in shown:
            yield account.fault(found or wanted, "synthesis", f"A section is missing: {wanted}.")
        else:
            yield account.fault(found or "opening", "synthesis", "The receipts give no such section here.")
        return


def _misquoted(account: Account, block: Block, heading: str) -> str:
    if (point := account.points.get(block.point)) is None:
        return "cites no point that anyone made"
    turn, _, number = block.point.rpartition("-")
    name = account.named([turn])
    if not block.label.startswith(f"{name}, "):
        return f"is labelled {quoted(block.label)}, and the point is by {name}"
    if re.findall(r"\d+", block.label[len(name) :]) not in ([number], [turn.rpartition("-")[2], number]):
        return f"is labelled {quoted(block.label)}, which is another point"
    part = block.text.removesuffix(" …")
    if block.text == point or (
        part and part != block.text and point.startswith(part) and heading != "Dissent"
    ):
        return ""
    return f"is not what the point says: {quoted(block.text)}"


def _citations(reader: Reader, claim: Claim) -> None:
    for point in claim.points:
        if (found := reader.take("citation", f"the quote of {point}").point) != point:
            raise Mismatch(f"{quoted(claim.text)} cites {point}, and not {found}.")


def _position(account: Account, synthesis: Synthesis, reader: Reader) -> None:
    reader.exactly("the position", synthesis.position.text)
    if verdict := account.front.verdict:
        reader.line("the verdict", closes=f"** {one_line(verdict)}")
    holders = account.named(account.cited(synthesis.position))
    reader.line("who holds the position", closes=f" by {holders}.*" if holders else "")
    if synthesis.needs_human:
        asked = one_line(synthesis.sequel.for_person)
        reader.line("what a person must decide", closes=f"** {asked}".strip())


def _dissent(account: Account, synthesis: Synthesis, reader: Reader) -> None:
    for claim in synthesis.dissent:
        holders = account.named(account.cited(claim))
        reader.exactly(f"the dissent of {holders}", f"**{holders}:** {claim.text}")
        _citations(reader, claim)
    if not synthesis.dissent:
        line = reader.line("the note that there is no dissent")
        require(not line.startswith("*"), line, "the dissent")
    lists = (synthesis.agreements, synthesis.tensions, synthesis.dissent, *synthesis.claims.values())
    claims = (synthesis.position, *(claim for each in lists for claim in each))
    heard = {point.rsplit("-", 2)[0] for claim in claims for point in claim.points}
    unheard = [turn for turn in account.spoke if seat_of(turn) not in heard]
    if unheard and synthesis.labels:
        reader.line("who is unheard", *(f"[{account.named([turn])}]" for turn in unheard))
    if synthesis.dropped:
        reader.line("the count of dropped claims", f" {synthesis.dropped} ")


def _findings(account: Account, reader: Reader) -> None:
    """Tallies and matrices are the program's own sums, which no receipt holds. The claims among them are stored."""
    for claims in account.synthesis.claims.values() if account.synthesis else ():
        for claim in claims:
            while reader.at("prose") and not reader.at("prose", "**"):
                reader.take("prose", "")
            reader.exactly("a claim", f"**{one_line(claim.text)}**")
            _citations(reader, claim)
    while reader.at("prose") and not reader.at("prose", "**"):
        reader.take("prose", "")


def _closing(account: Account, reader: Reader) -> None:
    if (synthesis := account.synthesis) and account.judging:
        _byline(account, synthesis, reader)
        reader.line("the heading of the reasons", opens="### ")
        reader.exactly("the judge's reasoning", synthesis.reasons)
        _citations(reader, synthesis.position)
        _claims(account, synthesis.agreements, "an agreement", reader)
        _claims(account, synthesis.tensions, "a tension", reader)
        _sequel(synthesis, reader)
        objections.read(account, reader)
        reader.line("the heading of what was checked", opens="### ")
        reader.line("what was checked")
    else:
        reader.line("the note that there is no synthesis")
    reader.line("the cost and the receipts", closes=".jsonl).")


def _byline(account: Account, synthesis: Synthesis, reader: Reader) -> None:
    line = reader.line("the judge's name", f" {one_line(account.plan.orchestrator.name)},")
    rest = line
    for label, turn in synthesis.labels.items():
        _, found, rest = rest.partition(f"{label} was {account.named([turn])}")
        require(found, line, f"who wore the label {label}")
    calls = [call for call in account.judging if attributes(rest, call)]
    require(calls, rest.lstrip("). "), "the judge's model")
    if any(map(was_cut, calls)):
        reader.remarks()


def _claims(account: Account, claims: Sequence[Claim], what: str, reader: Reader) -> None:
    if claims:
        reader.line(f"the heading of {what}", opens="### ")
    for claim in claims:
        stated, turns = f"**{one_line(claim.text)}** *", account.cited(claim)
        rest = reader.line(what, opens=stated, closes=".*")[len(stated) : -1]
        holders = account.named(turns)
        if claim.kind in ("same", "different"):
            # The last cited turn of each speaker gives its model.
            models = len(account.models({seat_of(turn): turn for turn in turns}.values()))
            sound = f" {claim.kind} " in rest.partition(f" by {holders} ({models} ")[2]
        else:
            sound = rest.endswith(f" {claim.kind}, between {holders}.")
        require(sound, rest, f"who holds {quoted(claim.text)}, and how,")
        _citations(reader, claim)


def _sequel(synthesis: Synthesis, reader: Reader) -> None:
    sequel = synthesis.sequel
    if sequel.proposal or sequel.follow_ups or sequel.revisit_days:
        reader.line("the heading of what should follow", opens="### ")
    if sequel.proposal:
        reader.line("the proposal", f"** [{one_line(sequel.proposal)}](")
    for question in sequel.follow_ups:
        reader.line("a suggested question", closes=f"** {one_line(question)}")
    if sequel.revisit_days:
        reader.line("when to revisit", f" {sequel.revisit_days} ")
