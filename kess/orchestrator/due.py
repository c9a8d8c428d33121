"""The predictions whose day has come, found without reading the record at every tick."""

from datetime import datetime

from kess.config import FILE, Config
from kess.record import cache
from kess.record.cache import values
from kess.record.folder import Folder
from kess.record.waiting import Waiting, stamped
from kess.text import one_line
from kess.views import predictions
from kess.views.standing import Standing


def waiting(folder: Folder, config: Config, now: datetime) -> list[Waiting]:
    """One that two clones have settled differently waits whatever its date."""

    def work_out() -> list[tuple[str, dict[str, str | None]]]:
        found = predictions.unsettled(Standing(folder, config))
        return [("" if item.outcome == "disputed" else item.due, vars(_as_waiting(item))) for item in found]

    # Kess and git replace these files and never edit them, so each change shows in a folder's own stats.
    months = [f"conversations/{month}" for month in sorted(folder.names("conversations"))]
    homes = [FILE, *months, *(f"{month}/corrections" for month in months)]
    unsettled, today = cache.remembered(folder, values.UNSETTLED, homes, work_out), f"{now:%Y-%m-%d}"
    return [Waiting(**item) for day, item in unsettled if day <= today]


def _as_waiting(predicted: predictions.Predicted) -> Waiting:
    since, detail = f"{predicted.due}T00:00:00Z", f"To check: {predicted.check}"
    if predicted.outcome == "disputed":
        since, detail = (
            predicted.settled[-1].date,
            f"Two clones settled it differently. Settle it again. {detail}",
        )
    return Waiting("prediction", predicted.id, one_line(predicted.statement, 200), stamped(since), detail)
