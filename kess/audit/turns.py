"""Each turn's section is its reply in the receipts, under its speaker, and no turn is added or left out."""

import re
from collections.abc import Iterator

from kess.audit import replies
from kess.audit.account import PERSON, Account, seat_of
from kess.audit.fault import Fault
from kess.audit.reader import Mismatch, Reader, attributes, quoted, read, require, was_cut
from kess.audit.replies import SPEECH, letters
from kess.markdown import Section
from kess.record.receipts import Call
from kess.text import one_line

_MARKS = {"failed": "absent", "refused": "refused", "truncated": "truncated"}


def faults(account: Account) -> Iterator[Fault]:
    shown, before = {section.turn for section in account.turns}, set[str]()
    for section in account.turns:
        turn, call = section.turn, account.calls.get(section.turn)
        if call is None or not SPEECH.fullmatch(turn):
            yield account.fault(turn, "answer", "The receipts have no such turn.")
        elif turn in before:
            yield account.fault(turn, "answer", "This turn stands twice.")
        else:
            yield from of_section(account, section, call)
            if later := [each for each in call.sees if each in shown and each not in before]:
                yield account.fault(turn, "answer", f"It stands before {later[0]}, which it had read.")
        before.add(turn)
    for turn in sorted(_taken(account) - shown):
        yield account.fault(turn, "answer", "This turn was taken, and is left out.")


def holds(section: Section, call: Call) -> bool:
    """Whether a call has a section's points, and a reply that is made of nothing else."""
    shown = [(block.point, block.text) for block in section.blocks if block.kind == "point"]
    same = shown == [(point.id, point.text) for point in call.points]
    return same and replies.outcome(call) != "failed" and _is_whole(call)


def of_section(account: Account, section: Section, call: Call) -> Iterator[Fault]:
    seat, _, number = section.turn.rpartition("-")
    name, heading = account.names.get(seat, ""), section.heading
    after = heading.removeprefix(name)
    headed = heading == name or (heading.startswith(f"{name}, ") and after.split()[2:] == [number])
    if not (headed and call.seat == seat and _is_seated(account, name, call)):
        message = f"It stands under {quoted(heading)}, but is by the seat {call.seat}, on {call.requested}."
        yield account.fault(section.turn, "speaker", message)
    yield from read(account, section, "answer", lambda reader: _read(reader, account, call))


def _read(reader: Reader, account: Account, call: Call) -> None:
    plan, outcome = account.plan, account.outcomes[call.turn]
    line = reader.line("the model's name")
    by_person = call.step == PERSON
    require(
        "No model" in line if by_person else attributes(line, call, outcome == "failed"), line, "the model"
    )
    if account.outline.has_framings and not by_person:
        reader.line("the framing's label", opens="**")
        reader.quote("the framing", *_framings(account, call))
    line = reader.line("the outcome", one_line(call.error or ""), opens="**")
    label = line.partition(".")[0].lower()
    marked = next((how for how, word in _MARKS.items() if word in label), "answered")
    require(marked == outcome and (outcome != "answered" or line.count(" ") < 2), line, "the outcome")
    if outcome == "failed":
        return
    for point in call.points:
        block = reader.take("point", "this point", point.id)
        if block.point != point.id:
            raise Mismatch(f"Point {block.point} stands in its place.", point.id)
        if block.text != point.text:
            raise Mismatch(f"It differs from the reply, {_difference(block.text, point.text)}.", point.id)
    if not _is_whole(call):
        raise Mismatch(f"Its points are not the words of the reply in call {call.number}.")
    # No receipt holds a remark, but it shows whether there was cause for one.
    tools = plan.sources or plan.research or call.request.get("tools")
    if tools or by_person or account.outline.has_remarks or was_cut(call):
        reader.remarks()


def _is_whole(call: Call) -> bool:
    said, points = replies.words(call), "\n".join([point.text for point in call.points])
    return said.replace("\n\n", "\n") == points or said.split() == points.split()


def _difference(shown: str, stored: str) -> str:
    at = next((n for n, pair in enumerate(zip(shown, stored, strict=False)) if pair[0] != pair[1]), None)
    start = stored.rfind(" ", 0, min(len(shown), len(stored)) if at is None else at) + 1
    return f"which has {quoted(stored[start:])} for {quoted(shown[start:])}"


def _framings(account: Account, call: Call) -> list[str]:
    if (turn := f"{call.seat}-framing") in call.sees:
        return [replies.words(exchange[-1]) for exchange in account.exchanges(turn)]
    lenses = [seat.lens for seat in account.plan.agents if seat.id == call.seat]
    return [stored] if (stored := account.plan.framings.get(call.seat)) else lenses


def _is_seated(account: Account, name: str, call: Call) -> bool:
    """A role is named as `Critic (Vera)`, and its receipts give the role and the model."""
    plan = account.plan
    if call.step == PERSON:
        return call.requested == f"person/{name}"
    # A kept call may be from an attempt under an earlier roster.
    agents = [seat for seat in plan.agents if seat.model == call.requested or call.kept_from]
    if not account.outline.has_roles:
        own = [seat for seat in plan.agents if seat.id == call.seat]
        if not own:
            return not account.outline.built_in
        return own[0] in agents and one_line(own[0].name) == name
    players = (f" ({one_line(seat.name)})" for seat in agents)
    roles = [letters(name.removesuffix(each)) for each in players if name.endswith(each)]
    if expert := re.fullmatch(r"expert(\d+)", call.seat):
        return any(each.startswith(role) for role in roles for each in _experts(account, int(expert[1])))
    part = call.seat.rstrip("0123456789")
    return any(role.startswith(letters(part)) and role.endswith(call.seat[len(part) :]) for role in roles)


def _experts(account: Account, number: int) -> Iterator[str]:
    calls = (call for exchange in account.exchanges("frame") for call in exchange)
    given = account.plan.settings.get("frame")
    for frame in [given] if given else (each for call in calls for each in replies.objects(call)):
        if isinstance(experts := frame.get("experts"), list):
            yield from (letters(one_line(each)) for each in replies.strings(experts[number - 1 : number]))


def _taken(account: Account) -> set[str]:
    """An earlier attempt's turn counts only if the page builds on it, since the roster may have changed."""
    turns = {call.turn for call in account.last.calls}
    turns.update(seen for call in (*account.last.calls, *account.calls.values()) for seen in call.sees)
    if synthesis := account.synthesis:
        turns.update(synthesis.labels.values(), map(seat_of, synthesis.position.points))
    if account.outline.built_in and not account.outline.has_roles:
        turns.update(f"{seat.id}-1" for seat in account.plan.agents)
    return set(filter(SPEECH.fullmatch, turns))
