"""The record as flat tables that join on ids. Each has a `Row`, and `rows`, which reads one conversation at a time."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kess.record.shapes import field_names
from kess.text import one_line, stem
from kess.views.standing import Standing
from kess.views.tables import answers, calls, claims, conversations, decisions, forecasts, points

log = logging.getLogger("kess")


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: Callable[[Standing], Iterator[Any]]


TABLES = {
    "answers": Table(field_names(answers.Row), answers.rows),
    "conversations": Table(field_names(conversations.Row), conversations.rows),
    "points": Table(field_names(points.Row), points.rows),
    "claims": Table(field_names(claims.Row), claims.rows),
    "decisions": Table(field_names(decisions.Row), decisions.rows),
    "predictions": Table(field_names(forecasts.Row), forecasts.rows),
    "calls": Table(field_names(calls.Row), calls.rows),
}


def warn_of_shared_ids(standing: Standing) -> None:
    """Older documents in different folders may have one name, and a join would then mix their rows."""
    counts = Counter(stem(summary.path) for summary in standing.summaries)
    for name, count in counts.items():
        if count > 1:
            log.warning(
                "%d documents have the id %s. Rename them before you join on it.", count, one_line(name)
            )
