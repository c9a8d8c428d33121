"""`kess status`: what an operator who has been away needs to know."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from kess.errors import KessError
from kess.orchestrator import pick
from kess.orchestrator.situation import MAX_UNDECIDED, Situation, Waiting
from kess.record import conversation, dates, ledger, runlog
from kess.record.conversation import Conversation
from kess.record.pauses import Pause
from kess.text import counted, one_line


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
    """For `per_run_usd`, `spent_usd` is the dearest attempt of the period."""

    name: str
    spent_usd: float
    cap_usd: float


@dataclass(frozen=True)
class Status:
    name: str
    since: str
    paused: Pause | None
    waiting: list[Waiting]
    decisions: list[Conversation]
    failures: list[Failure]
    absences: list[Absence]
    spend: list[Cap]
    next: str


def status(situation: Situation, since: datetime) -> Status:
    folder, config = situation.folder, situation.config
    entries = runlog.since(folder, config.id, since)[::-1]
    decisions = list(_decisions(situation, entries))
    spend = ledger.spend(folder, config.id, situation.now)
    return Status(
        name=config.name,
        since=dates.stamp(since),
        paused=situation.pause,
        waiting=situation.waiting,
        decisions=decisions,
        failures=[
            Failure(
                entry.time,
                entry.thread or entry.conversation or entry.why,
                entry.error or "It was interrupted.",
            )
            for entry in entries
            if entry.outcome == "interrupted" or (entry.error and entry.outcome != "partial")
        ],
        absences=_absences(decisions),
        spend=[
            Cap(
                "per_run_usd", max((entry.cost_usd for entry in entries), default=0), config.caps.per_run_usd
            ),
            Cap("per_day_usd", round(spend.day, 6), config.caps.per_day_usd),
            Cap("per_month_usd", round(spend.month, 6), config.caps.per_month_usd),
        ],
        next=_next(situation),
    )


def _decisions(situation: Situation, entries: list[runlog.Entry]) -> Iterator[Conversation]:
    for entry in entries:
        if entry.conversation and entry.outcome in ("recorded", "partial"):
            try:
                front = conversation.read(
                    situation.folder, conversation.file_of(entry.conversation)
                ).conversation
            except KessError:
                continue
            if front.status in ("complete", "partial"):
                yield front


def _absences(decisions: list[Conversation]) -> list[Absence]:
    counts: Counter[tuple[str, str, str]] = Counter()
    for front in decisions:
        for seat in filter(None, (*front.participants, front.orchestrator)):
            if seat.outcome != "answered":
                counts[seat.name, seat.requested, "absent" if seat.outcome == "failed" else seat.outcome] += 1
            if seat.substituted:
                counts[seat.name, seat.requested, f"served by {seat.served}"] += 1
    return [Absence(*key, times) for key, times in counts.most_common()]


def _next(situation: Situation) -> str:
    if situation.pause:
        return "Nothing, until `kess unpause`."
    if work := next(iter(situation.queue), None) or situation.look:
        retry = work.outage and pick.retry_at(work.outage, situation.folder.last_tried())
        when = f"After {dates.stamp(retry)}: " if retry and retry > situation.now else ""
        if not situation.queue:
            return f"{when}A look for a question; {situation.allowance} left this week."
        more = f" (and {len(situation.queue) - 1} more due)" if len(situation.queue) > 1 else ""
        return f"{when}{one_line(work.question, 200)}{more}"
    held = (
        f" Kess raises nothing while {MAX_UNDECIDED} proposals are undecided." if situation.held_back else ""
    )
    pending = (each.time("not_before") for each in situation.threads if each.status == "pending")
    if later := sorted(time for time in pending if time and time > situation.now):
        return f"Nothing is due. {counted(len(later), 'thread')} later, from {later[0]:%Y-%m-%d}.{held}"
    return f"Nothing is due.{held}"
