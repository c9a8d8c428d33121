"""`kess status`: what an operator who has been away needs to know."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import chain

from kess import dates
from kess.errors import KessError
from kess.orchestrator import checkup, ledger, queue
from kess.orchestrator.health import Health
from kess.orchestrator.situation import Situation
from kess.record import cache, conversation, proposals, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.pauses import Pause
from kess.record.waiting import Waiting
from kess.text import counted, one_line
from kess.views import glances, summaries
from kess.views.standing import Standing
from kess.views.succession import State

_ID = re.compile(receipts.ID)
_STANDING = ("complete", "partial")
# Fewer conversations are read sooner than the cache of summaries is opened.
_MANY = 100
# Each seat's name and model, and what went wrong with it.
_Flaws = Iterable[tuple[str, str, str]]


@dataclass(frozen=True)
class Failure:
    time: str
    about: str
    error: str


@dataclass(frozen=True)
class Absence:
    """`what` is a seat's outcome, or the model that was served in place of the one requested."""

    name: str
    requested: str
    what: str
    times: int


@dataclass(frozen=True)
class Cap:
    """For `per_run_usd`, `spent_usd` is the dearest attempt of the period.

    `unsure_usd` is what failed calls may have been billed. It counts against the cap too.
    """

    name: str
    spent_usd: float
    cap_usd: float
    unsure_usd: float = 0.0


@dataclass(frozen=True)
class Decided(Conversation):
    """A conversation, what has become of it, and what a person said of its proposal."""

    state: State = "current"
    marks: tuple[str, ...] = ()
    superseded_by: str | None = None
    decision: str | None = None


@dataclass(frozen=True)
class Status:
    """`decided` counts the decisions of the period, also where only the newest are listed."""

    name: str
    since: str
    paused: Pause | None
    waiting: list[Waiting]
    decided: int
    decisions: list[Decided]
    failures: list[Failure]
    absences: list[Absence]
    spend: list[Cap]
    next: str
    health: Health


@dataclass(frozen=True)
class _Period:
    """It names conversations and log entries, and holds none of their words, which a retraction must remove."""

    decided: int
    newest: list[str]
    failed: list[str]
    absences: list[tuple[str, str, str, int]]
    dearest: float


def status(situation: Situation, since: datetime, most: int | None = None) -> Status:
    """With `most`, only so many of the decisions are read, and the time hardly grows with the record."""
    folder, config = situation.folder, situation.config
    period = _period(folder, config.id, since, most)
    failures = []
    for name in period.failed:
        if entry := runlog.read(folder, name):
            about = entry.thread or entry.conversation or entry.why
            failures.append(Failure(entry.time, about, entry.error or "It was interrupted."))
    spend = ledger.spend(folder, config.id, situation.now)
    return Status(
        name=config.name,
        since=dates.stamp(since),
        paused=situation.pause,
        waiting=situation.waiting,
        decided=period.decided,
        decisions=_decisions(folder, _fronts(folder, [conversation.file_of(name) for name in period.newest])),
        failures=failures,
        absences=[Absence(*row) for row in period.absences],
        spend=[
            Cap("per_run_usd", period.dearest, config.caps.per_run_usd),
            _cap("per_day_usd", spend.day, spend.unsure_day, config.caps.per_day_usd),
            _cap("per_month_usd", spend.month, spend.unsure_month, config.caps.per_month_usd),
        ],
        next=_next(situation),
        health=checkup.last_known(folder),
    )


def without_config(folder: Folder, since: datetime, most: int | None = None) -> Status:
    """Of a record that has no kess.toml, and so no runs and no caps. Nothing is written, not even a cache."""
    standing, start = Standing(folder, None), dates.stamp(since).removesuffix("T00:00:00Z")
    recent = [summary for summary in reversed(standing.summaries) if summary.date >= start]
    fronts = [summary.front() for summary in recent if summary.decided and not summary.aside]
    return Status(
        name=standing.name,
        since=dates.stamp(since),
        paused=None,
        waiting=standing.waiting,
        decided=len(fronts),
        decisions=_decisions(folder, fronts[:most]),
        failures=[],
        absences=[],
        spend=[],
        next="Nothing runs here, since there is no kess.toml. `kess init` adds one.",
        health=checkup.last_known(folder),
    )


def _cap(name: str, counted_usd: float, unsure_usd: float, cap_usd: float) -> Cap:
    return Cap(name, round(counted_usd - unsure_usd, 6), cap_usd, round(unsure_usd, 6))


def _period(folder: Folder, record: str, since: datetime, most: int | None) -> _Period:
    logs = runlog.files_since(folder, since)

    def work_out() -> _Period:
        written, failed, dearest = _runs(folder, record, logs)
        flaws, asides = _flaws(folder, written)
        decided = [name for name in flaws if name not in asides]
        counts = Counter((name, model, what) for name, model, what in chain.from_iterable(flaws.values()))
        absences = [(*flaw, times) for flaw, times in counts.most_common()]
        return _Period(len(decided), decided[:most], failed, absences, dearest)

    if most is None:
        return work_out()
    # Kess and git replace these files and never edit them, so each change shows in a folder's own stats.
    homes = [*logs, *(f"conversations/{name}" for name in sorted(folder.names("conversations")))]
    given = (record, most, [len(names) for names in logs.values()])
    return _Period(**cache.remembered(folder, "period", homes, lambda: asdict(work_out()), given))


def _runs(folder: Folder, record: str, logs: Mapping[str, list[str]]) -> tuple[list[str], list[str], float]:
    """The conversations written and the entries of failures, newest first, and the cost of the dearest run."""

    def gist(name: str) -> tuple[str | None, str | None, bool, float]:
        entry = runlog.read(folder, name)
        if entry is None:
            return None, None, False, 0
        wrote = entry.conversation if entry.outcome in ("recorded", "partial") else None
        broke = entry.outcome == "interrupted" or bool(entry.error and entry.outcome != "partial")
        return entry.record, wrote, broke, entry.cost_usd

    written, failed, dearest = [], [], 0.0
    for home, runs in cache.of_each(folder, "runs", logs, gist).items():
        for name, (whose, wrote, broke, cost) in runs.items():
            if whose != record:
                continue
            if wrote:
                written.append(wrote)
            if broke:
                failed.append(f"{home}/{name}")
            if cost > dearest:
                dearest = cost
    return written[::-1], failed[::-1], dearest


def _flaws(folder: Folder, ids: list[str]) -> tuple[dict[str, _Flaws], set[str]]:
    """What went wrong with the seats of each of these that still stands, in their order, and the experiments."""

    def work_out(name: str) -> tuple[_Flaws, bool] | None:
        front = _front(folder, name)
        return (list(_seat_flaws(front)), front.aside) if front else None

    files = defaultdict(list)
    for name in filter(_ID.fullmatch, ids):
        files[f"conversations/{name[:7]}"].append(f"{name}.md")
    found: dict[str, tuple[_Flaws, bool]] = {}
    for month in cache.of_each(folder, "flaws", files, work_out).values():
        found |= {file.removesuffix(".md"): row for file, row in month.items() if row is not None}
    asides = {name for name, (_, aside) in found.items() if aside}
    return {name: found[name][0] for name in ids if name in found}, asides


def _decisions(folder: Folder, fronts: list[Conversation]) -> list[Decided]:
    if not fronts:
        return []
    homes, given = glances.signs_of_change(folder)
    found = glances.at(
        folder, [front.path for front in fronts], "status-glances", [proposals.HOME, *homes], given
    )
    decisions = []
    for front in fronts:
        glance = found[front.path]
        decisions.append(
            Decided(
                **vars(front),
                state=glance.state,
                marks=tuple(glance.marks),
                superseded_by=glance.superseded_by,
                decision=glance.words(folder),
            )
        )
    return decisions


def _fronts(folder: Folder, names: list[str]) -> list[Conversation]:
    """Summaries are far quicker than documents, but come only for the whole record."""
    if len(names) < _MANY or len(names) < sum(len(folder.names(home)) for home in ledger.months(folder)) / 4:
        fronts = [_front(folder, name) for name in names]
        return [front for front in fronts if front]
    standing = [summary for summary in summaries.read(folder).conversations if summary.status in _STANDING]
    by_path = {summary.path: summary for summary in standing}
    return [by_path[name].front() for name in names if name in by_path]


def _front(folder: Folder, name: str) -> Conversation | None:
    try:
        front = conversation.read(folder, name).conversation
    except KessError:
        return None
    return front if front.status in _STANDING else None


def _seat_flaws(front: Conversation) -> Iterator[tuple[str, str, str]]:
    for seat in filter(None, (*front.participants, front.orchestrator)):
        if seat.outcome != "answered":
            yield seat.name, seat.requested, "absent" if seat.outcome == "failed" else seat.outcome
        if seat.substituted:
            yield seat.name, seat.requested, f"served by {seat.served}"


def _next(situation: Situation) -> str:
    if situation.pause:
        return "Nothing, until `kess unpause`."
    if work := situation.next_work:
        retry = situation.retry_at()
        when = f"After {dates.stamp(retry)}: " if retry else ""
        if not situation.queue:
            return f"{when}A look for a question; {situation.allowance} left this week."
        more = f" (and {len(situation.queue) - 1} more due)" if len(situation.queue) > 1 else ""
        return f"{when}{one_line(work.question, 200)}{more}"
    said = "Nothing is due."
    starts = [
        queue.time_of(thread, "not_before") for thread in situation.threads if thread.status == "pending"
    ]
    if later := [start for start in starts if start and start > situation.now]:
        said += f" {counted(len(later), 'thread')} later, from {min(later):%Y-%m-%d}."
    return f"{said} {situation.silence}".strip()
