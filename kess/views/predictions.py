"""Each prediction of the record, with how a person settled it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kess.errors import KessError
from kess.markdown import Block, Section, escape
from kess.record import conversation
from kess.record.conversation import Conversation
from kess.record.corrections import Settled, State, holding, state_of
from kess.record.folder import Folder
from kess.record.memo import PREDICTIONS
from kess.record.minutes import anchor_of
from kess.text import listing, one_line
from kess.views.standing import Standing
from kess.views.summaries import Summary

_WORDS = {"yes": "came true", "no": "did not come true", "void": "is void"}


@dataclass(frozen=True)
class Said:
    """One seat's probability, in per cent. `model` is the one that was served."""

    seat: str
    name: str
    model: str
    judge: bool
    probability: int


@dataclass(frozen=True)
class Predicted:
    """`id` is the conversation's, then `#` and the anchor. The decision `needs` the outcome `yes` or `no`.

    `outcome` is as this record has settled it, and `elsewhere` as others have, such as a fork's parent.
    `settled` has every time that anyone did, oldest first.
    """

    id: str
    conversation: str
    path: str
    question: str
    date: str
    statement: str
    due: str
    check: str
    needs: str
    forecasts: tuple[Said, ...]
    outcome: State
    elsewhere: State
    settled: tuple[Settled, ...]

    @property
    def anchor(self) -> str:
        return self.id.rpartition("#")[2]

    @property
    def known(self) -> State:
        """This record's outcome, or else another's."""
        return self.elsewhere if self.outcome == "open" else self.outcome

    def goes_against(self, outcome: State) -> bool:
        return outcome in ("yes", "no") and outcome != self.needs


def every(standing: Standing, among: Sequence[Summary] | None = None) -> list[Predicted]:
    """Those of these conversations, or of all. Oldest first."""
    found = []
    for summary in standing.summaries if among is None else among:
        if summary.predicts:
            found += of(summary.front(), standing.record)
    return found


def unsettled(standing: Standing, among: Iterable[Predicted] | None = None) -> list[Predicted]:
    """Those that this record's operator is to settle, by their dates. A fork is not asked about its parent's."""
    found = []
    for predicted in every(standing) if among is None else among:
        is_foreign = standing.succession.is_foreign(standing.by_path[predicted.path])
        is_asked = predicted.outcome == "open" and not is_foreign
        if is_asked or predicted.outcome == "disputed":
            found.append(predicted)
    return sorted(found, key=lambda predicted: predicted.due)


def of(front: Conversation, record: str | None) -> list[Predicted]:
    """`record` is this record's id. Without one, every outcome counts as its own."""
    judge = front.orchestrator.seat if front.orchestrator else None
    names = {who.seat: who.name for who in (*front.participants, front.orchestrator) if who}
    found = []
    for number, prediction in enumerate(front.predictions, 1):
        settled = [outcome for outcome in front.outcomes if outcome.prediction == anchor_of(number)]
        own = [outcome for outcome in settled if record in (None, outcome.record)]
        forecasts = []
        for forecast in prediction.forecasts:
            name = names.get(forecast.seat, forecast.seat)
            forecasts.append(
                Said(forecast.seat, name, forecast.model, forecast.seat == judge, forecast.probability)
            )
        found.append(
            Predicted(
                id=f"{front.id}#{anchor_of(number)}",
                conversation=front.id,
                path=front.path,
                question=front.title,
                date=front.date,
                statement=prediction.statement,
                due=prediction.due,
                check=prediction.check,
                needs=prediction.needs,
                forecasts=tuple(forecasts),
                outcome=state_of(own),
                elsewhere=state_of([outcome for outcome in settled if outcome not in own]),
                settled=tuple(settled),
            )
        )
    return found


def find(folder: Folder, wanted: str, record: str) -> Predicted:
    """`wanted` may leave out the anchor if the conversation has one prediction. Raises KessError."""
    name, anchor = conversation.split(folder, wanted)
    try:
        document = conversation.read(folder, conversation.find(folder, name))
    except KessError as error:
        raise KessError(f"{error} `kess track` lists the predictions.") from None
    front = document.conversation
    if document.retraction:
        raise KessError(f"{front.id} is retracted, and its predictions with it.")
    made = of(front, record)
    if not made:
        raise KessError(f"{front.id} makes no prediction. `kess track` lists those that there are.")
    fitting = [predicted for predicted in made if anchor in ("", predicted.anchor, predicted.anchor[-1])]
    if len(fitting) != 1:
        choices = (f"{predicted.id} ({one_line(predicted.statement, 60)})" for predicted in made)
        raise KessError(f"Name one of its predictions: {listing(choices, 'or')}.")
    return fitting[0]


def in_words(predicted: Predicted) -> str:
    """What became of it, for a reader or a briefing. Empty while it is open."""
    state = predicted.known
    if state == "open":
        return ""
    if state == "disputed":
        return "People have settled it differently."
    where = " in another record" if predicted.outcome == "open" else ""
    bearing = ""
    if state != "void":
        bearing = (
            ", which goes against the decision"
            if predicted.goes_against(state)
            else ", as the decision needed"
        )
    return f"A person found{where} that it {_WORDS[state]}{bearing}."


def notes_on(predicted: Predicted, record: str | None) -> list[str]:
    """What people wrote with the outcome that is `known`."""
    is_own = predicted.outcome != "open"
    settled = [outcome for outcome in predicted.settled if (record in (None, outcome.record)) == is_own]
    return [outcome.note for outcome in holding(settled) if outcome.note]


def blocks(predicted: Predicted, record: str | None) -> Iterator[Block]:
    """What became of it, and each time that it was settled, with the person's note."""
    if said := in_words(predicted):
        yield Block("prose", f"**{said}**")
    stands = holding(predicted.settled)
    for outcome in predicted.settled:
        where = "" if record in (None, outcome.record) else " in another record"
        since = "" if outcome in stands else ", and settled again since"
        yield Block("prose", f"*Settled as {outcome.outcome}{where} on {escape(outcome.date[:10])}{since}.*")
        if outcome.note:
            yield Block("quote", outcome.note)


def in_full(predicted: Predicted, record: str | None) -> Section:
    odds = ", ".join(f"{said.name} {said.probability}%" for said in predicted.forecasts)
    lines = (
        predicted.statement,
        f"{odds}. The decision needs a {predicted.needs}.",
        f"To check: {predicted.check}",
    )
    said = [Block("prose", escape(line)) for line in lines]
    return Section(f"Prediction, due {predicted.due}", (*said, *blocks(predicted, record)))


def in_memo(sections: Iterable[Section]) -> Iterator[tuple[str, Block]]:
    """Each prediction's anchor and its line, in a conversation as it is stored."""
    for section in sections:
        if section.heading == PREDICTIONS and not section.turn:
            for number, block in enumerate(section.blocks, 1):
                yield anchor_of(number), block
