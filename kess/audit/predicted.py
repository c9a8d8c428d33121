"""Each prediction is the judge's, each probability its seat's, and each outcome is of a prediction that was made."""

from collections.abc import Iterator, Mapping
from typing import Any

from kess.audit import challenges, replies
from kess.audit.account import Account
from kess.audit.fault import Fault
from kess.audit.reader import quoted
from kess.record import corrections
from kess.record.conversation import Conversation
from kess.record.corrections import Settled
from kess.record.folder import Folder
from kess.record.minutes import Forecast, Prediction, Synthesis, anchor_of
from kess.record.receipts import Call
from kess.text import one_line


def flaws(
    account: Account, synthesis: Synthesis, call: Call, data: Mapping[str, Any], says: challenges.Says
) -> Iterator[str]:
    """How the stored predictions differ from the judge's first reply, and from the agents' challenges."""
    given = data.get("predictions") or []
    items = given if isinstance(given, list) else [given]
    if account.plan.predicts and len(items) > len(synthesis.predictions) and not synthesis.not_predicted:
        yield "it leaves out a prediction"
    for number, prediction in enumerate(synthesis.predictions, 1):
        judged, *others = prediction.forecasts
        is_judges = (judged.seat, judged.model) == (account.plan.orchestrator.id, _model(call))
        if not (
            is_judges and any(_gives(item, prediction, says) for item in items if isinstance(item, dict))
        ):
            yield f"the judge did not predict {quoted(prediction.statement)} so"
        stored = {forecast.seat: forecast for forecast in others}
        asked = [challenge.seat for challenge in synthesis.challenges if challenge.kind]
        for seat in dict.fromkeys([*asked, *stored]):
            if stored.get(seat) not in _forecasts(account, seat, f"P{number}") or len(stored) < len(others):
                yield f"the probability of {seat} differs"


def _gives(item: Mapping[str, Any], prediction: Prediction, says: challenges.Says) -> bool:
    facts = (str(item.get("due")).strip(), str(item.get("needs")).strip().lower(), item.get("probability"))
    if facts != (prediction.due, prediction.needs, prediction.forecasts[0].probability):
        return False
    return says(item.get("statement"), prediction.statement) and says(item.get("check"), prediction.check)


def _forecasts(account: Account, seat: str, label: str) -> list[Forecast | None]:
    """What each reply that this seat's challenge may rest on gives. None stands for no usable probability."""
    found: list[Forecast | None] = []
    for exchange in account.exchanges(f"{seat}-challenge"):
        for call in filter(replies.spoke, exchange):
            for data in replies.objects(call):
                given = data.get("probabilities")
                value = given.get(label) if isinstance(given, dict) else None
                is_usable = type(value) in (int, float) and value in range(101)
                found.append(Forecast(seat, _model(call), int(value or 0)) if is_usable else None)
    return found


def _model(call: Call) -> str:
    return one_line(call.served or call.requested.partition("/")[2])


def of_outcome(folder: Folder, name: str, settled: Settled, front: Conversation) -> Iterator[Fault]:
    if settled.prediction not in map(anchor_of, range(1, len(front.predictions) + 1)):
        yield Fault(name, "prediction", "outcome", f"{front.id} has no {settled.prediction}.")
    present = " ".join(corrections.files_of(folder, front.path))
    for run in settled.replaces:
        if f".{run}.md" not in present:
            yield Fault(name, "replaces", "outcome", f"The outcome that it replaces, {run}, is missing.")
