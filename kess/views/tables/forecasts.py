"""The table `predictions`: one row for each seat's probability, with the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

from kess.record import conversation
from kess.views import grounds, predictions
from kess.views.standing import Standing


@dataclass(frozen=True)
class Row:
    conversation: str
    prediction: str
    seat: str
    turn: str | None
    agent: str
    model: str
    judge: bool
    probability: int
    statement: str
    due: str
    check: str
    needs: str
    outcome: str
    elsewhere: str
    note: str | None


def rows(standing: Standing) -> Iterator[Row]:
    for summary in standing.summaries:
        if not summary.predicts:
            continue
        front = summary.front()
        turns = grounds.last_turns(conversation.sections(standing.folder, front))
        for predicted in predictions.of(front, standing.record):
            for said in predicted.forecasts:
                yield Row(
                    conversation=front.id,
                    prediction=predicted.anchor,
                    seat=said.seat,
                    turn=turns.get(said.seat),
                    agent=said.name,
                    model=said.model,
                    judge=said.judge,
                    probability=said.probability,
                    statement=predicted.statement,
                    due=predicted.due,
                    check=predicted.check,
                    needs=predicted.needs,
                    outcome=predicted.outcome,
                    elsewhere=predicted.elsewhere,
                    note="\n\n".join(predictions.notes_on(predicted, standing.record)) or None,
                )
