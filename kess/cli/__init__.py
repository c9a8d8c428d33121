"""The command line: parse, call one function, print."""

import sys
from pathlib import Path

import click

from kess.cli import output, read, run, setup, steer
from kess.errors import KessError, Undelivered, file_faults
from kess.orchestrator.outcome import Outcome
from kess.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("-C", "directory", metavar="DIR", type=Path, default=".", help="Find the record from DIR.")
@click.version_option(__version__, message="kess %(version)s")
@click.pass_context
def kess(context: click.Context, directory: Path) -> None:
    """A standing collective of language models whose only memory is a git repository."""
    context.obj = directory


for command in (setup.init, setup.doctor, run.ask, run.run, steer.thread, read.show, read.site):
    kess.add_command(command)


def main() -> None:
    output.prepare()
    arguments = [output.as_typed(argument) for argument in sys.argv[1:]]
    try:
        with file_faults():
            sys.exit(kess.main(arguments, prog_name="kess", standalone_mode=False))
    except click.Abort:
        cause = "Interrupted. Every reply so far is on disk, and `kess run` goes on from there."
        output.tell(cause)
        if "--json" in arguments:
            output.data(Outcome("failed", error=cause))
        sys.exit(130)
    except click.ClickException as error:
        error.show()
        cause = error.format_message()
    except Undelivered as error:
        output.tell(f"kess: {error}")
        if "--json" in arguments:
            output.data(Outcome("undelivered", error=str(error)))
        sys.exit(5)
    except KessError as error:
        output.tell(f"kess: {error}")
        cause = str(error)
    if "--json" in arguments:
        output.data(Outcome("invalid", error=cause))
    sys.exit(2)
