"""The options that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from kess.record.folder import Folder


class _Folder(click.Path):
    """The shell offers only folders for it, but unlike `file_okay=False` it does not refuse a file."""

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        return click.Path(file_okay=False).shell_complete(ctx, param, incomplete)


# These check nothing, since each command has better words for what is wrong. They tell the shell what to offer.
FILE = click.Path(path_type=Path, readable=False)
FOLDER = _Folder(path_type=Path, readable=False)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
dry_run = click.option("--dry-run", is_flag=True, help="Show the plan and its cost, and make no call.")
local = click.option("--local", is_flag=True, help="Seat the embedded model everywhere. Needs no key.")
directory = click.option("-C", "directory", metavar="DIR", type=FOLDER, help="Find the record from DIR.")


def start(given: Path | None) -> Path:
    """The folder from which to look for the record. -C may stand before the command, after it, or both."""
    first: Path = click.get_current_context().obj
    return first / given if given else first


def in_record(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command -C and --json, and the record's folder as its first argument."""

    @directory
    @as_json
    @wraps(command)
    def with_folder(directory: Path | None, **values: Any) -> int | None:
        folder = Folder.find(start(directory))
        paths = [value for value in values.values() if isinstance(value, Path)]
        folder.refuse_links(*paths)
        return command(folder, **values)

    return with_folder
