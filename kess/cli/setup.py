"""`init` and `doctor`."""

from pathlib import Path

import click

from kess.cli import options, output, welcome
from kess.orchestrator.doctor import examine
from kess.orchestrator.person import fork as forking
from kess.orchestrator.person import founding, rosters
from kess.record.folder import Folder
from kess.scrutiny import trying
from kess.text import counted


@click.command()
@click.argument("target", metavar="[DIR]", type=options.FOLDER, default=".")
@click.option("--name", help="The collective's name.  [default: the folder's]")
@click.option(
    "--roster",
    type=click.Choice(list(rosters.ROSTERS), case_sensitive=False),
    help="Seat models that need only this.  [default: Anthropic's, and one on Ollama]",
)
@click.option("--model", metavar="MODEL", help="Seat this model everywhere, such as ollama/qwen3.5.")
@click.option("--fork", is_flag=True, help="Make a clone of a record a collective of its own.")
@options.directory
@options.as_json
def init(
    target: Path,
    name: str | None,
    roster: str | None,
    model: str | None,
    fork: bool,
    directory: Path | None,
    as_json: bool,
) -> None:
    """Make DIR a record. Nothing that is there is overwritten.

    Where there are notes already, it says what it found, what waits on a person, and what to add to kess.toml.

    Example: kess init my-collective --roster ollama
    """
    if roster and model is not None:
        raise click.UsageError("--roster and --model each fill every seat. Give only one of them.")
    if fork and (roster or model is not None):
        flag = "--roster" if roster else "--model"
        raise click.UsageError(f"A fork keeps its parent's roster. Leave out {flag}, and edit kess.toml.")
    place = options.start(directory) / target
    if fork:
        _fork(Folder.find(place), name, as_json)
    elif as_json:
        output.data(founding.found(place, name, model, roster))
    else:
        welcome.say(founding.found(place, name, model, roster))


def _fork(folder: Folder, name: str | None, as_json: bool) -> None:
    forked = forking.fork(folder, name)
    if as_json:
        output.data(forked)
        return
    output.say(f"{forked.name} is now a collective of its own, forked from {forked.parent.name}. Next:")
    steps = [("  edit CHARTER.md and kess.toml", "they are yours now, and no sync changes them")]
    if forked.waiting:
        free = f"frees a thread of the parent's; {counted(len(forked.waiting), 'thread')} waiting"
        steps.append(("  kess thread answer ID TEXT", free))
    if forked.remote:
        steps.append((f"  kess sync {forked.remote}", "brings in the parent's new work, and pushes nothing"))
    output.columns(steps)
    output.say(
        "To share it, add a remote of its own, push there once by hand, and name it under [sync] in kess.toml."
    )


@click.command()
@click.option("--local", is_flag=True, help="Check the embedded model instead of the roster.")
@click.option("--call", is_flag=True, help="Also send each seat tiny requests, which count against the caps.")
@options.in_record
def doctor(folder: Folder, local: bool, call: bool, as_json: bool) -> int:
    """Check git, the files, the keys and each model. Exits 2 on a fault.

    It costs nothing without --call.

    Example: kess doctor --call
    """
    checks = examine(folder, local)
    spent = {}
    if call:
        tried = trying.try_seats(folder, local)
        checks += tried.checks
        spent["cost_usd"] = tried.cost_usd
    healthy = all(check.ok for check in checks)
    if as_json:
        output.data({"ok": healthy, "checks": checks, **spent})
    else:
        output.columns([("ok" if check.ok else "FAULT", check.name, check.detail) for check in checks])
    return 0 if healthy else 2
