"""The challenge: each agent passes or says what is wrong with the synthesis, and the judge amends it or holds."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kess.config import Seat
from kess.deliberation import blind, drafting, forms, predicting, reply
from kess.deliberation.sieve import Sieve
from kess.deliberation.table import Shape, Table, require_reached
from kess.record.minutes import CHALLENGES, PASS, Challenge, Claim, Plan, Prediction, Synthesis, Turn
from kess.text import one_line, printable

STEP, AMENDMENT = "challenge", "amendment"
# How many of its own points a challenger can have the judge read again.
MOST_POINTS = 2


@dataclass(frozen=True)
class Judged:
    """A synthesis before its challenge: the judge's turn, the answers as it read them, and how its replies are read."""

    judge: Turn
    synthesis: Synthesis
    answers: Sequence[Turn]
    shape: Shape
    sieve: Callable[[Mapping[str, Any], bool], Sieve]
    predictions: Sequence[Prediction]


async def hold(table: Table, judged: Judged) -> Synthesis:
    """The synthesis as it stands afterwards, with each challenge and its answer, and every seat's probabilities."""
    plan = table.plan
    speakers = [turn.seat for turn in blind.labels(judged.answers).values()]
    challengers = [seat for seat in speakers if _may_challenge(plan, seat)]
    turns = await table.together(_ask(table, judged, seat) for seat in challengers)
    table.aides += [turn for turn in turns if turn.spoke]
    challenges = {turn.seat.id: _challenge_in(turn, judged) for turn in turns}
    raised = [turn for turn in turns if challenges[turn.seat.id].kind in CHALLENGES]
    predictions = predicting.with_forecasts(judged.predictions, turns)
    if not raised:
        return replace(judged.synthesis, challenges=tuple(challenges.values()), predictions=predictions)

    verdict = await _put_to_judge(table, judged, raised)
    require_reached([verdict], "answer the challenges")
    if verdict.spoke:
        table.aides.append(verdict)
    data = verdict.data or {"answers": {}}
    amended = _amended(judged, data)
    for turn in raised:
        if answer := data["answers"].get(_speaker(judged, turn)):
            reason = blind.reveal(one_line(answer["reason"]), judged.answers)
            # One that is upheld in words alone has changed nothing, and so still stands.
            upheld = answer["upheld"] and amended is not None
            challenges[turn.seat.id] = replace(challenges[turn.seat.id], upheld=upheld, answer=reason)
    standing = replace(amended, first=judged.synthesis) if amended else judged.synthesis
    return replace(standing, challenges=tuple(challenges.values()), predictions=predictions)


def steps(plan: Plan, before: Sequence[tuple[str, Seat]]) -> list[tuple[str, Seat]]:
    """What the right of reply adds at most to a protocol's steps, for a dry run."""
    if not (plan.right_of_reply and any(step == "synthesis" for step, _ in before)):
        return []
    speakers = [seat for seat in dict.fromkeys(seat for _, seat in before) if seat != plan.orchestrator]
    if not plan.challengers:
        return [(reply.STEP, seat) for seat in speakers]
    challenges = [(STEP, seat) for seat in speakers if _may_challenge(plan, seat)]
    return [*challenges, (AMENDMENT, plan.orchestrator)]


def _may_challenge(plan: Plan, seat: Seat) -> bool:
    return plan.right_of_reply and not seat.is_person and (seat.agent or seat.id) in plan.challengers


async def _ask(table: Table, judged: Judged, seat: Seat) -> Turn:
    blinder = blind.Blinder(table.plan, judged.answers)
    aliases = {point: alias for alias, point in blind.aliases(judged.answers).items()}
    own = [turn for turn in judged.answers if turn.seat.id == seat.id]
    numbered = [replace(turn, text=blinder.numbered(turn, aliases)) for turn in own]
    own_aliases = {point.id: aliases[point.id] for turn in own for point in turn.points}
    memo = replace(judged.judge, text=_as_read(table.plan, judged, own_aliases))
    predicted = predicting.labels(judged.predictions)
    return await table.ask(
        seat,
        STEP,
        turn=f"{seat.id}-{STEP}",
        sees=[*numbered, memo],
        shape=Shape(forms.challenge(strict=False), forms.challenge(True, predicted), _challenge_faults),
        you=blind.by_seat(judged.answers)[seat.id],
        predictions=predicted,
        revises=table.plan.revises,
    )


def _as_read(plan: Plan, judged: Judged, own: Mapping[str, str]) -> str:
    """The position, and each claim that cites one of the points in `own`. Nobody is named, and nobody quoted."""
    synthesis = judged.sieve(judged.judge.data or {}, False).synthesis() or judged.synthesis
    labels = {recalled.path: recalled.label for recalled in plan.recalled}

    def citing(claim: Claim) -> str:
        cited = [own[point] for point in claim.points if point in own]
        return f" (cites {', '.join(cited)})" if cited else ""

    parts = [
        (f"Position{citing(synthesis.position)}", synthesis.position.text),
        ("Why", synthesis.reasons),
        ("What it changes", synthesis.changes),
        ("Supersedes", ", ".join(labels[path] for path in synthesis.supersedes)),
        ("Amends", ", ".join(labels[path] for path in synthesis.amends)),
        ("Proposal", one_line(synthesis.sequel.action)),
        ("What would change it", synthesis.would_change),
    ]
    lists = {"Dissent": synthesis.dissent, "Agreement": synthesis.agreements, "Tension": synthesis.tensions}
    lists |= {name.replace("_", " ").capitalize(): claims for name, claims in synthesis.claims.items()}
    for name, claims in lists.items():
        parts += [(f"{name}{citing(claim)}", claim.text) for claim in claims if citing(claim)]
    if not any(map(citing, synthesis.dissent)):
        parts.append(("Dissent", "none of yours is recorded."))
    # Without the judge's probability, which would anchor the agent's.
    for label, prediction in zip(predicting.labels(judged.predictions), judged.predictions, strict=True):
        parts.append(
            (f"Prediction {label}, due {prediction.due}", f"{prediction.statement} Check: {prediction.check}")
        )
    if plan.revised and synthesis.draft:
        diff = drafting.masked_diff(synthesis.draft, plan.revised)
        parts.append(("Draft", f"\n{diff}" if synthesis.draft.changes else "it changes nothing."))
    return "\n".join(f"{name}: {text}" for name, text in parts if text)


def _challenge_faults(data: Mapping[str, Any]) -> list[str]:
    if data["kind"] != PASS and not printable(data.get("challenge", "")).strip():
        return ['Say in "challenge" what is wrong, or pass.']
    return []


def _challenge_in(turn: Turn, judged: Judged) -> Challenge:
    if turn.data is None:
        return Challenge(turn.seat.id, "", turn.cause)
    if turn.data["kind"] == PASS:
        return Challenge(turn.seat.id, PASS)
    if _challenge_faults(turn.data):
        return Challenge(turn.seat.id, "", "It did not pass, and did not say what is wrong.")
    words = blind.reveal(printable(turn.data["challenge"]).strip(), judged.answers)
    return Challenge(turn.seat.id, turn.data["kind"], words)


def _speaker(judged: Judged, turn: Turn) -> str:
    return f"Speaker {blind.by_seat(judged.answers)[turn.seat.id]}"


async def _put_to_judge(table: Table, judged: Judged, raised: Sequence[Turn]) -> Turn:
    """The judge reads its own reply, and each challenge with the points that it names, under the labels of before."""
    blinder = blind.Blinder(table.plan, [*judged.answers, *raised])
    aliases = {point: alias for alias, point in blind.aliases(judged.answers).items()}
    seen = [
        replace(judged.judge, text=json.dumps(judged.judge.data, ensure_ascii=False, separators=(",", ":")))
    ]
    for turn in raised:
        data, unnamed = turn.data or {}, replace(turn.seat, name=_speaker(judged, turn))
        words = blinder.hide(printable(data.get("challenge", "")))
        seen.append(replace(turn, seat=unnamed, text=f"({data['kind']}) {words}"))
        named = [alias.strip("[] ").upper() for alias in data.get("points", ())][:MOST_POINTS]
        for answer in judged.answers:
            points = tuple(point for point in answer.points if aliases.get(point.id) in named)
            if points and answer.seat.id == turn.seat.id:
                text = blinder.numbered(replace(answer, points=points), aliases)
                seen.append(replace(answer, seat=unnamed, text=text))

    speakers = [_speaker(judged, turn) for turn in raised]
    shape = Shape(
        forms.amendment(speakers, dict(judged.shape.schema), strict=False),
        forms.amendment(speakers, dict(judged.shape.guide), strict=True),
        lambda data: _amendment_faults(judged, data),
    )
    return await table.ask(judged.judge.seat, AMENDMENT, turn=AMENDMENT, sees=seen, shape=shape)


def _upholds_any(data: Mapping[str, Any]) -> bool:
    return any(
        isinstance(answer, dict) and answer.get("upheld") is True for answer in data["answers"].values()
    )


def _amended(judged: Judged, data: Mapping[str, Any]) -> Synthesis | None:
    """None unless a challenge is upheld, and a usable synthesis differs from the first."""
    if not (_upholds_any(data) and data.get("amended")):
        return None
    amended = judged.sieve(data["amended"], True).synthesis()
    return amended if amended != judged.synthesis else None


def _amendment_faults(judged: Judged, data: Mapping[str, Any]) -> list[str]:
    if not _upholds_any(data):
        return []
    faults = judged.sieve(data["amended"], True).faults if data.get("amended") else []
    if not faults and _amended(judged, data) is None:
        return ['A challenge is upheld, and "amended" changes nothing.']
    return faults
