"""What the pages on agents and on spend count up."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from math import inf

from kess.errors import KessError
from kess.record import receipts, runlog
from kess.text import stem
from kess.views.standing import Standing
from kess.views.summaries import Sitter


@dataclass
class Tenure:
    """One model in one seat. `counts` has each outcome, and `sat`, `substituted` and `dissented`."""

    model: str
    claimed: bool
    first: str
    last: str
    counts: Counter[str] = field(default_factory=Counter)


@dataclass
class Chair:
    name: str
    judges: bool
    tenures: dict[tuple[str, bool], Tenure] = field(default_factory=dict)


@dataclass
class Period:
    conversations: int = 0
    on_conversations: float = 0.0
    other: float = 0.0

    @property
    def total(self) -> float:
        return self.on_conversations + self.other


def chairs(standing: Standing) -> list[Chair]:
    """Each agent with all the roles that it played, in the order in which they first sat."""
    dates: dict[str, list[str]] = defaultdict(list)
    for summary in standing.summaries:
        dates[summary.roster].append(summary.date[:10])
    found: dict[tuple[str, bool], Chair] = {}
    rosters = [(list(map(Sitter._make, json.loads(roster))), days) for roster, days in dates.items()]
    # A seat that was absent counts under the model that has answered to the same request.
    usual = {
        each.requested: each.served
        for sitters, _ in rosters
        for each in sitters
        if each.served and not each.substituted
    }
    for sitters, days in rosters:
        for each in sitters:
            model = each.served or usual.get(each.requested) or each.requested
            chair = found.setdefault((each.name, each.judged), Chair(each.name, each.judged))
            new = Tenure(model, each.claimed, days[0], days[-1])
            tenure = chair.tenures.setdefault((model, each.claimed), new)
            tenure.first, tenure.last = min(tenure.first, days[0]), max(tenure.last, days[-1])
            for what in ("sat", each.outcome, "substituted" * each.substituted, "dissented" * each.dissented):
                tenure.counts[what] += len(days)
    return sorted(found.values(), key=lambda chair: chair.judges)


def spend(standing: Standing) -> dict[str, Period]:
    """By day, oldest first. What has no conversation is taken from the log, and so only once it has ended."""
    days: dict[str, Period] = defaultdict(Period)
    plans = dict(standing.contents.receipts)
    for summary in standing.contents.conversations:
        plans.pop(stem(summary.path), None)
        if summary.status != "unverifiable":
            # A tombstone has the date of its retraction.
            begun = (
                re.match(r"\d{4}-\d\d-\d\d", stem(summary.path)) if summary.status == "retracted" else None
            )
            day = days[begun[0] if begun else summary.date[:10]]
            day.conversations += 1
            day.on_conversations += summary.cost_usd
    for found in filter(None, map(receipts.NAME.fullmatch, sorted(chain(*plans.values())))):
        with suppress(KessError, TypeError):
            entry = runlog.read(standing.folder, runlog.file_of(found["run"]))
            if entry and 0 <= entry.cost_usd < inf:
                days[entry.time[:10]].other += entry.cost_usd
    return dict(sorted(days.items()))


def by_month(days: dict[str, Period]) -> dict[str, Period]:
    months: dict[str, Period] = defaultdict(Period)
    for day, period in days.items():
        month = months[day[:7]]
        month.conversations += period.conversations
        month.on_conversations += period.on_conversations
        month.other += period.other
    return dict(months)
