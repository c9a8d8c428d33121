"""`status`."""

import shutil
import sys
from collections.abc import Sequence
from datetime import datetime

import click

from kess import dates
from kess.cli import output
from kess.cli.options import in_record
from kess.orchestrator import status as report
from kess.orchestrator.situation import Situation
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.text import dollars, one_line

_DECISIONS = 3
_MOVES = {"thread": "`kess thread answer`", "proposal": "`kess proposal accept|reject`"}
_SPEND = {"per_day_usd": "a day", "per_month_usd": "a month", "per_run_usd": "a run"}


def _start(_context: click.Context, _option: click.Parameter, typed: str) -> datetime:
    try:
        return dates.parse(typed) if len(typed) > 7 else dates.now() - dates.span(typed)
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
    now = dates.now()
    found = report.status(Situation(folder, folder.config(), now), since, None if as_json else _DECISIONS)
    if as_json:
        return output.data(found)
    paused = f". PAUSED since {found.paused.time[:10]}. {found.paused.reason}" if found.paused else ""
    _line(f"{found.name}, since {found.since[:10]}{paused}")
    waiting = []
    for item in found.waiting:
        age = f"{dates.age(dates.parse(item.since), now)} " if item.since else ""
        name = "" if item.kind == "outage" else f" {item.id}"
        waiting.append((f"{age}{item.kind}{name}: {item.title}", item.detail))
    kinds = {item.kind for item in found.waiting}
    _part("Waiting on you", waiting, 3, ", ".join(hint for kind, hint in _MOVES.items() if kind in kinds))
    decided = [
        (f"{each.date[5:10]} {each.id[-4:]} {each.title}", f"{_marks(each)}{each.position or 'No position.'}")
        for each in found.decisions
    ]
    _part("Decided", decided, _DECISIONS, "`kess show ID`", found.decided)
    _part("Failures", [(f"{each.time[5:10]} {each.about}: {each.error}", "") for each in found.failures], 2)
    seats = [(f"{each.name} ({each.requested}): {each.what}, {each.times}×", "") for each in found.absences]
    _part("Absent or substituted", seats, 2)
    caps = {cap.name: f"{dollars(cap.spent_usd)} of {dollars(cap.cap_usd)}" for cap in found.spend}
    _line("Spend: " + "; ".join(f"{caps[name]} {words}" for name, words in _SPEND.items()), whole=True)
    return _line(f"Next: {found.next}")


def _marks(front: Conversation) -> str:
    return "[corrected] " * bool(front.corrections) + "[left to a person] " * front.needs_human


def _part(heading: str, rows: Sequence[tuple[str, str]], most: int, hint: str = "", total: int = 0) -> None:
    total = total or len(rows)
    count = f"{most} of {total}" if total > most else total or "none"
    click.secho(f"{heading}: {count}", bold=True, nl=False)
    click.secho(f"   {hint}" if rows and hint else "", dim=True)
    for row, detail in rows[:most]:
        _line(row, "  ")
        if detail:
            _line(detail, "      ")


def _line(text: str, indent: str = "", *, whole: bool = False) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() and not whole else 200
    output.say(indent + one_line(text, width - len(indent)))
