"""`init` and `doctor`."""

from pathlib import Path

import click

from kess.cli import options, output
from kess.record.folder import Folder


@click.command()
@click.argument("target", metavar="[DIR]", type=Path, default=".")
@click.option("--name", help="The collective's name.  [default: the folder's]")
@options.directory
@options.as_json
def init(target: Path, name: str | None, directory: Path | None, as_json: bool) -> None:
    """Make DIR a record. Nothing that is there is overwritten.

    Example: kess init my-collective
    """
    from kess.orchestrator.founding import found

    founded = found(options.start(directory) / target, name)
    if as_json:
        return output.data(founded)
    output.columns(
        [*(("created", each) for each in founded.created), *(("kept", each) for each in founded.kept)]
    )
    return output.say(
        f"\nThe record is {founded.root}. There, say what it is for in CHARTER.md, then:\n"
        '  kess doctor\n  kess thread add "A question worth asking?"\n  kess run    (or, with no key: kess run --local)'
    )


@click.command()
@click.option("--local", is_flag=True, help="Check the embedded model instead of the roster.")
@options.in_record
def doctor(folder: Folder, local: bool, as_json: bool) -> int:
    """Check git, the files, the keys and each model, at no cost. Exits 2 on a fault.

    Example: kess doctor --local
    """
    from kess.orchestrator.doctor import examine

    checks = examine(folder, local)
    healthy = all(check.ok for check in checks)
    if as_json:
        output.data({"ok": healthy, "checks": checks})
    else:
        output.columns([("ok" if check.ok else "FAULT", check.name, check.detail) for check in checks])
    return 0 if healthy else 2
