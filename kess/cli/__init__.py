"""The command line: parse, call one function, print."""

import gc
import signal
import sys
from pathlib import Path
from typing import Literal

import click

from kess.cli import output
from kess.cli.menu import Menu
from kess.cli.options import FOLDER
from kess.errors import KessError, Undelivered, file_faults
from kess.orchestrator.health import Blocked, Health
from kess.orchestrator.outcome import Outcome
from kess.version import __version__


@click.group(cls=Menu, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("-C", "directory", metavar="DIR", type=FOLDER, default=".", help="Find the record from DIR.")
@click.version_option(__version__, message="kess %(version)s")
@click.pass_context
def kess(context: click.Context, directory: Path) -> None:
    """A standing collective of language models whose only memory is a git repository.

    Example: kess init my-collective
    """
    context.obj = directory


def main() -> None:
    # Most of what a command allocates is imported code, which lives until it exits. So the garbage collector
    # is made to run seldom, and the freeze spares it a last pass at exit.
    gc.set_threshold(100_000)
    try:
        _run()
    finally:
        gc.freeze()


def _run() -> None:
    output.prepare()
    # A scheduler's SIGTERM ends a run as Ctrl-C does, also where a shell had Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    arguments = [output.as_typed(argument) for argument in sys.argv[1:]]
    health = None
    try:
        with file_faults():
            # With None, click uses colour where the stream is a terminal.
            colour = None if output.may_style() else False
            sys.exit(kess.main(arguments, prog_name="kess", standalone_mode=False, color=colour))
    except click.Abort:
        cause = "Interrupted. Every reply so far is on disk, and `kess run` goes on from there."
        output.tell(cause)
        _print_json_error(arguments, "failed", cause)
        sys.exit(130)
    except click.ClickException as error:
        error.show()
        cause = error.format_message()
        if "unexpected extra argument" in cause:
            output.tell(_where_text_goes(error))
    except Undelivered as error:
        output.tell(f"kess: {error}")
        _print_json_error(arguments, "undelivered", str(error))
        sys.exit(5)
    except KessError as error:
        output.tell(f"kess: {error}")
        cause = str(error)
        health = error.health if isinstance(error, Blocked) else None
    _print_json_error(arguments, "invalid", cause, health)
    sys.exit(2)


def _where_text_goes(error: click.ClickException) -> str:
    context = error.ctx if isinstance(error, click.UsageError) else None
    spellings = [word for parameter in context.command.params for word in parameter.opts] if context else []
    if "--reason" in spellings and "reason" not in spellings:
        return 'Give a reason as --reason "Why", in quotes.'
    return 'Put a text of several words in quotes, as in: kess ask "Should we move?"'


def _print_json_error(
    arguments: list[str],
    outcome: Literal["failed", "undelivered", "invalid"],
    cause: str,
    health: Health | None = None,
) -> None:
    if "--json" in arguments:
        output.data(Outcome(outcome, error=cause, health=health))
