"""The options for one question's files, earlier conversation and seats, and the warning of unread input."""

import os
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from kess.cli import completion, output

if sys.platform != "win32":
    import fcntl
    import termios

files = click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH",
    type=click.Path(readable=False, allow_dash=True),
    help="Give every seat this text or PDF whole. With -, stdin. Repeatable.",
)
after = click.option(
    "--after",
    metavar="ID",
    shell_complete=completion.conversations,
    help="Follow up that conversation, with its attachments.",
)
revise = click.option(
    "--revise",
    metavar="PATH",
    type=click.Path(readable=False),
    help="Draft a change to this standing document, or a new one, as a proposal.",
)


def agents(metavar: str, meaning: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("--agents", multiple=True, metavar=metavar, help=meaning)


def warn_of_unread_stdin(paths: Sequence[str]) -> None:
    """Stdin is not read, since a shell's loop may be reading its own lines from it."""
    if not {"-", "/dev/stdin"} & set(paths) and _stdin_has_data():
        output.tell("warning: stdin holds data, and no seat is given it. To attach it, add --file -")


def _stdin_has_data() -> bool:
    with suppress(OSError):
        status = os.fstat(0)
        if stat.S_ISREG(status.st_mode):
            return status.st_size > os.lseek(0, 0, os.SEEK_CUR)
        if os.isatty(0):
            return False
        if sys.platform == "win32":
            return status.st_size > 0
        return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False
