"""`--protocol`. It is apart from the other options, since the commands that only read need no protocol loaded."""

from collections.abc import Callable
from typing import Any

import click

from kess.deliberation.protocols import PROTOCOLS, installed


def protocol_option(help: str, *, multiple: bool = False) -> Callable[..., Any]:
    return click.option("--protocol", metavar="NAME", help=help, multiple=multiple, shell_complete=_complete)


def _complete(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in (*PROTOCOLS, *installed.names()) if name.startswith(typed)]
