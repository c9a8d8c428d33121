"""`status`."""

import shutil
import sys
from collections.abc import Sequence
from datetime import datetime

import click

from kess import config, dates
from kess.cli import output
from kess.cli.options import in_record
from kess.errors import KessError
from kess.orchestrator import checkup
from kess.orchestrator import status as report
from kess.orchestrator.health import Blocked
from kess.orchestrator.situation import Situation
from kess.record.folder import Folder
from kess.record.waiting import Waiting
from kess.text import dollars, one_line, printable

_DECISIONS = _WAITING = 3
_HINTS = {
    "prediction": "`kess track settle`",
    "thread": "`kess thread answer|done`",
    "proposal": "`kess proposal accept|reject`",
}
_SPEND = {"per_day_usd": "a day", "per_month_usd": "a month", "per_run_usd": "a run"}


def _start(_context: click.Context, _option: click.Parameter, typed: str) -> datetime:
    try:
        if len(typed) > 7:  # Too long for a span, so a date.
            return dates.parse(typed)
        return dates.now() - dates.span(typed)
    except ValueError as error:
        raise click.BadParameter(f"{error}. Both 14d and 2026-12-01 will do.") from None


@click.command()
@click.option(
    "--since", default="14d", show_default=True, metavar="SPAN|DATE", callback=_start, help="How far back."
)
@in_record
def status(folder: Folder, since: datetime, as_json: bool) -> None:
    """Show on one screen what waits on you, what was decided, and what it cost. --json has all of it.

    Example: kess status --since 30d
    """
    now, most = dates.now(), None if as_json else _DECISIONS
    try:
        if folder.exists(config.FILE):
            found = report.status(Situation(folder, folder.config(), now), since, most)
        else:
            found = report.without_config(folder, since, most)
    except KessError as error:
        known = checkup.last_known(folder)
        if not known.is_blocked:
            raise
        if not as_json:
            output.say(known.words())
        raise Blocked(str(error), known) from None
    if as_json:
        output.data(found)
        return
    click.secho(printable(found.health.words()), bold=found.health.is_blocked)
    for warning in found.health.warnings[:2]:
        _line(f"Warning: {warning}", whole=True)
    paused = f". PAUSED since {found.paused.time[:10]}. {found.paused.reason}" if found.paused else ""
    _line(f"{found.name}, since {found.since[:10]}{paused}")

    kinds = {item.kind for item in found.waiting}
    hints = ", ".join(hint for kind, hint in _HINTS.items() if kind in kinds)
    rows = [_waiting(item, now) for item in _of_every_kind(found.waiting)]
    _part("Waiting on you", rows, most=_WAITING, hint=hints, total=len(found.waiting))

    decisions = [_decision(front) for front in found.decisions]
    _part("Decided", decisions, most=_DECISIONS, hint="`kess show ID`", total=found.decided)

    failures = [(f"{failure.time[5:10]} {failure.about}: {failure.error}", "") for failure in found.failures]
    _part("Failures", failures, most=2)

    seats = [(f"{seat.name} ({seat.requested}): {seat.what}, {seat.times}×", "") for seat in found.absences]
    _part("Absent or substituted", seats, most=2)

    if found.spend:
        _spend(found.spend)
    # A question may be cut, but not the command that gets Kess going again.
    _line(f"Next: {found.next}", whole=found.next.startswith("Nothing"))


def _spend(spend: Sequence[report.Cap]) -> None:
    caps = {cap.name: f"{dollars(cap.spent_usd)} of {dollars(cap.cap_usd)}" for cap in spend}
    _line("Spend: " + "; ".join(f"{caps[name]} {words}" for name, words in _SPEND.items()), whole=True)
    if unsure := max(cap.unsure_usd for cap in spend):
        _line(
            f"Failed calls may have been billed up to {dollars(unsure)} more this month. The caps count that."
        )


def _of_every_kind(items: Sequence[Waiting]) -> list[Waiting]:
    """The few that are shown, in their order. The first of each kind has a place, so that proposals hide no thread."""
    firsts: dict[str, int] = {}
    for place, item in enumerate(items):
        firsts.setdefault(item.kind, place)
    places = list(dict.fromkeys([*firsts.values(), *range(len(items))]))
    return [items[place] for place in sorted(places[:_WAITING])]


def _waiting(item: Waiting, now: datetime) -> tuple[str, str]:
    age = f"{dates.age(dates.parse(item.since), now)} " if item.since else ""
    name = "" if item.kind == "outage" else f" {item.id}"
    return f"{age}{item.kind}{name}: {item.title}", item.detail


def _decision(front: report.Decided) -> tuple[str, ...]:
    marks = list(front.marks)
    if front.corrections:
        marks.append("corrected")
    if front.needs_human and not (front.ruling or front.decision):
        marks.append("left to a person")
    position = "".join(f"[{mark}] " for mark in marks) + (front.position or "No position.")
    advice = f"The collective's advice: {front.advice}" if front.advice else ""
    return f"{front.date[5:10]} {front.id[-4:]} {front.title}", position, front.decision or advice


def _part(heading: str, rows: Sequence[tuple[str, ...]], most: int, hint: str = "", total: int = 0) -> None:
    """Print a heading with a count, and the first `most` rows. Each row is a line and its details."""
    total = total or len(rows)
    if total > most:
        count = f"{total} ({most} shown)"
    elif total:
        count = str(total)
    else:
        count = "none"
    click.secho(f"{heading}: {count}", bold=True, nl=False)
    click.secho(f"   {hint}" if rows and hint else "", dim=True)
    for row, *details in rows[:most]:
        _line(row, "  ")
        for detail in filter(None, details):
            _line(detail, "      ")


def _line(text: str, indent: str = "", *, whole: bool = False) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    if whole:
        width = 300
    output.say(indent + one_line(text, width - len(indent)))
