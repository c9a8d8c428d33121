"""`watch` and `schedule`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

import click

from kess import dates
from kess.cli import output
from kess.cli.options import in_record, local
from kess.cli.progress import Display
from kess.cli.run import report
from kess.orchestrator import tick
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.schedule import unit
from kess.orchestrator.schedule.units import Timetable
from kess.orchestrator.watch import watch as watch_agenda
from kess.record.folder import Folder


def _interval(context: click.Context, parameter: click.Parameter, typed: str | None) -> timedelta | None:
    if typed is None:
        return None
    try:
        every = dates.span(typed)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    if not every:
        raise click.BadParameter(f'"{typed}" is no time at all.')
    return every


_max = click.option(
    "--max", metavar="N", type=click.IntRange(min=1), default=1, help="Take up to N threads in a tick."
)


@click.command()
@click.option(
    "--every",
    metavar="TIME",
    default="30m",
    show_default=True,
    callback=_interval,
    help="Time between ticks.",
)
@_max
@local
@in_record
def watch(folder: Folder, every: timedelta, as_json: bool, **options: Any) -> None:
    """Run a tick now, on an interval, and whenever you edit the agenda, until Ctrl-C.

    Example: kess watch --every 1h
    """

    def one_tick(finished: Callable[[Outcome], None]) -> None:
        # In a log, the progress of each try at a dead provider would bury the one report of it.
        if not sys.stderr.isatty():
            tick.run(folder, Options(finished=finished, **options))
            return
        with Display() as display:

            def below_the_display(outcome: Outcome) -> None:
                display.end()
                finished(outcome)

            tick.run(folder, Options(listener=display, words=False, finished=below_the_display, **options))

    def show(outcome: Outcome) -> None:
        report(folder, outcome, as_json)

    # Ctrl-C is the normal way to end, even before the first tick or a second time while tidying up.
    with suppress(KeyboardInterrupt):
        output.tell(f"Watching the agenda of {folder.root}. Ctrl-C ends it.")
        watch_agenda(folder, every, one_tick, show)


@click.command()
@click.argument("scheduler", type=click.Choice(["cron", "systemd", "launchd", "github"]))
@click.option(
    "--every",
    metavar="TIME",
    callback=_interval,
    help="Time between ticks. By default 30m, and on GitHub 1h.",
)
@_max
@local
@click.option(
    "--workers", metavar="N", type=click.IntRange(1, 256), default=1, help="GitHub: run N jobs at once."
)
@click.option("--source", metavar="URL", help="GitHub: install kess from this URL.")
@in_record
def schedule(
    folder: Folder, scheduler: str, every: timedelta | None, as_json: bool, **timetable: Any
) -> None:
    """Print a unit that has a scheduler run the ticks, and how to install it.

    Example: kess schedule systemd --every 1h
    """
    # Twice an hour may take more minutes than GitHub's free plan has.
    usual = timedelta(minutes=60 if scheduler == "github" else 30)
    made = unit(scheduler, folder, Timetable(every or usual, **timetable))
    if as_json:
        output.data(made)
        return
    output.say(made.text().removesuffix("\n"))
    for number, step in enumerate(made.steps, 1):
        output.tell(f"{number}. " + step.replace("\n", "\n     "))
