"""The predictions whose day has come, found without reading the record at every tick."""

from contextlib import suppress
from datetime import datetime

from kess.config import FILE, Config
from kess.errors import KessError
from kess.record import cache, conversation
from kess.record.folder import Folder
from kess.record.waiting import Waiting, stamped
from kess.text import one_line
from kess.views import predictions
from kess.views.standing import Standing


def waiting(folder: Folder, config: Config, now: datetime) -> list[Waiting]:
    """One that two clones have settled differently waits whatever its date."""

    def work_out() -> list[tuple[str, str, str]]:
        # The cache holds nobody's words, since a retraction leaves it alone.
        found = predictions.unsettled(Standing(folder, config))
        return [(item.path, item.id, "" if item.outcome == "disputed" else item.due) for item in found]

    # Kess and git replace these files and never edit them, so each change shows in a folder's own stats.
    months = [f"conversations/{month}" for month in sorted(folder.names("conversations"))]
    homes = [FILE, *months, *(f"{month}/corrections" for month in months)]
    today, due = f"{now:%Y-%m-%d}", {}
    for path, name, day in cache.remembered(folder, "predictions", homes, work_out):
        if day <= today:
            due[name] = path
    items = []
    for path in dict.fromkeys(due.values()):
        with suppress(KessError):
            made = predictions.of(conversation.read(folder, path).conversation, config.id)
            items += [_as_waiting(predicted) for predicted in made if predicted.id in due]
    return items


def _as_waiting(predicted: predictions.Predicted) -> Waiting:
    since, detail = f"{predicted.due}T00:00:00Z", f"To check: {predicted.check}"
    if predicted.outcome == "disputed":
        since, detail = (
            predicted.settled[-1].date,
            f"Two clones settled it differently. Settle it again. {detail}",
        )
    return Waiting("prediction", predicted.id, one_line(predicted.statement, 200), stamped(since), detail)
