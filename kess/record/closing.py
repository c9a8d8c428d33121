"""The section after the answers: who judged, what the memo had no room for, and the challenges."""

from collections.abc import Iterator, Sequence

from kess.markdown import Block, escape
from kess.record.minutes import PASS, Challenge, Minutes, Reply, Synthesis, Turn
from kess.record.speakers import Speakers, attribution, labelled, model_of, prose
from kess.text import counted, listing

_GROUNDS = {
    "error": "finds an error",
    "conflict": "finds a conflict with the briefing",
    "misreading": "is misread",
}


def blocks(minutes: Minutes, cut: Sequence[str]) -> Iterator[Block]:
    """`cut` has the texts that the memo shortened."""
    synthesis, judge, speakers = minutes.synthesis, minutes.judge, Speakers(minutes.turns)
    if judge is None:
        yield prose("Nobody judged. The position follows from the turns above by the protocol's own rule.")
    elif synthesis is None:
        yield prose(f"None: two runs gave no usable synthesis. {escape(judge.cause)}")
    else:
        yield from _byline(synthesis, judge, speakers)
    if synthesis is None:
        return
    yield from _headed("The memo in full", [prose(escape(text)) for text in cut])
    further = [labelled(speakers.cited(claim), claim.text) for claim in synthesis.dissent[1:]]
    yield from _headed("More dissent", further)
    yield from _headed("Agreements", list(_agreements(synthesis, speakers)))
    yield from _headed("Tensions", list(_tensions(synthesis, speakers)))
    yield from _headed("How to settle the predictions", list(_checks(synthesis, speakers)))
    if judge:
        yield from _headed("Challenges", list(_challenges(synthesis, judge, speakers)))
    yield from _headed("Right of reply", list(_replies(minutes.replies)))
    yield from _headed("Suggested questions", [prose(escape(text)) for text in synthesis.sequel.follow_ups])


def _headed(heading: str, below: Sequence[Block]) -> Iterator[Block]:
    if below:
        yield prose(f"### {heading}")
        yield from below


def _byline(synthesis: Synthesis, judge: Turn, speakers: Speakers) -> Iterator[Block]:
    names = {turn.id: escape(turn.seat.name) for turn in speakers.turns}
    order = ", ".join(f"{label} was {names[turn]}" for label, turn in synthesis.labels.items())
    yield prose(
        f"By {escape(judge.seat.name)}, who read the answers without names ({order}). {attribution(judge)}"
    )
    yield from (prose(f"*{escape(remark)}*") for remark in judge.remarks)


def _agreements(synthesis: Synthesis, speakers: Speakers) -> Iterator[Block]:
    for claim in synthesis.agreements:
        models = {model_of(turn) for turn in speakers.holders(claim) if not turn.seat.is_person}
        reasons = "the same reasons" if claim.kind == "same" else "different reasons"
        label = f"{speakers.cited(claim)} ({counted(len(models), 'model')}), for {reasons}"
        yield labelled(label, claim.text)


def _tensions(synthesis: Synthesis, speakers: Speakers) -> Iterator[Block]:
    for claim in synthesis.tensions:
        yield labelled(f"{speakers.cited(claim)}, a matter of {claim.kind}", claim.text)


def _checks(synthesis: Synthesis, speakers: Speakers) -> Iterator[Block]:
    for number, prediction in enumerate(synthesis.predictions, 1):
        yield labelled(
            f"Prediction {number}, of which the decision needs a {prediction.needs}", prediction.check
        )
        gave = {forecast.seat for forecast in prediction.forecasts}
        if silent := [speakers.name(asked.seat) for asked in synthesis.challenges if asked.seat not in gave]:
            yield prose(f"*{listing(silent)} gave no probability from 0 to 100.*")
    for fault in synthesis.not_predicted:
        yield labelled("Left out, and kept in the receipts", fault)


def _challenges(synthesis: Synthesis, judge: Turn, speakers: Speakers) -> Iterator[Block]:
    for challenge in synthesis.challenges:
        name = speakers.name(challenge.seat)
        if challenge.kind == PASS:
            yield prose(f"*{name} passes.*")
        elif not challenge.kind:
            yield labelled(f"{name} gave no reply", challenge.text)
        else:
            yield prose(f"**{name} {_GROUNDS[challenge.kind]}:**")
            yield Block("quote", challenge.text)
            yield _answer(challenge, escape(judge.seat.name))
    if first := synthesis.first:
        yield from _first_version(first, synthesis)


def _answer(challenge: Challenge, judge: str) -> Block:
    if challenge.upheld:
        label = f"{judge} amends"
    elif challenge.answer:
        label = f"{judge} holds, so it stands as an objection"
    else:
        label = f"{judge} gave no reason, and it stands as an objection"
    return prose(f"**{label}:** {escape(challenge.answer)}" if challenge.answer else f"**{label}.**")


def _first_version(first: Synthesis, final: Synthesis) -> Iterator[Block]:
    if first.position.text != final.position.text:
        yield labelled("The position before", first.position.text)
    else:
        yield prose("*The position's words did not change. The receipts have both versions whole.*")


def _replies(replies: Sequence[Reply]) -> Iterator[Block]:
    for reply in replies:
        name, turn = escape(reply.turn.seat.name), reply.turn
        if reply.fair is None:
            yield prose(f"**{name}: the reply is missing.** {escape(turn.cause)}")
            continue
        verdict = "is fairly represented" if reply.fair else "objects"
        yield prose(f"**{name} {verdict}.** {attribution(turn)}")
        if reply.comment:
            yield Block("quote", reply.comment)
