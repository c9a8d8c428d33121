"""What the pages on agents and on spend count up."""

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
from kess.views.summaries import Member, Summary, members_of


@dataclass
class Tenure:
    """One model in one seat. `counts` has each outcome, and `sat`, `substituted` and `dissented`."""

    model: str
    claimed: bool
    first: str
    last: str
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, member: Member, days: list[str]) -> None:
        """Count a conversation on each of these days, oldest first, in which the seat fared so."""
        self.first = min(self.first, days[0])
        self.last = max(self.last, days[-1])
        self.counts["sat"] += len(days)
        self.counts[member.outcome] += len(days)
        if member.substituted:
            self.counts["substituted"] += len(days)
        if member.dissented:
            self.counts["dissented"] += len(days)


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
    rosters = [(members_of(roster), days) for roster, days in dates.items()]
    # A seat that was absent counts under the model that has answered to the same request.
    usual = {}
    for members, _ in rosters:
        for member in members:
            if member.served and not member.substituted:
                usual[member.requested] = member.served
    found: dict[tuple[str, bool], Chair] = {}
    for members, days in rosters:
        for member in members:
            model = member.served or usual.get(member.requested) or member.requested
            chair = found.setdefault((member.name, member.judged), Chair(member.name, member.judged))
            new = Tenure(model, member.claimed, days[0], days[-1])
            chair.tenures.setdefault((model, member.claimed), new).add(member, days)
    return sorted(found.values(), key=lambda chair: chair.judges)


def spend(standing: Standing) -> dict[str, Period]:
    """By day, oldest first. A run with no conversation is taken from the log, and so only once it has ended."""
    days: dict[str, Period] = defaultdict(Period)
    without_conversation = dict(standing.contents.receipts)
    for summary in standing.contents.conversations:
        without_conversation.pop(stem(summary.path), None)
        if summary.status != "unverifiable":
            day = days[_day_held(summary)]
            day.conversations += 1
            day.on_conversations += summary.cost_usd
    for name in sorted(chain(*without_conversation.values())):
        if receipt := receipts.NAME.fullmatch(name):
            with suppress(KessError, TypeError):
                entry = runlog.read(standing.folder, runlog.file_of(receipt["run"]))
                if entry and 0 <= entry.cost_usd < inf:
                    days[entry.time[:10]].other += entry.cost_usd
    return dict(sorted(days.items()))


def _day_held(summary: Summary) -> str:
    if summary.status != "retracted":
        return summary.date[:10]
    # A tombstone has the date of its retraction, and only its id has the day of the conversation.
    in_id = re.match(r"\d{4}-\d\d-\d\d", stem(summary.path))
    return in_id[0] if in_id else summary.date[:10]


def by_month(days: dict[str, Period]) -> dict[str, Period]:
    months: dict[str, Period] = defaultdict(Period)
    for day, period in days.items():
        month = months[day[:7]]
        month.conversations += period.conversations
        month.on_conversations += period.on_conversations
        month.other += period.other
    return dict(months)
