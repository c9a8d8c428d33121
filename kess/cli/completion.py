"""`completion`, and what the shell is offered for an id or a protocol."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from kess.errors import KessError
from kess.record.folder import Folder
from kess.text import stem

Completer = Callable[[click.Context, click.Parameter, str], list[str]]
_MOST = 200


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and ids in a shell.

    Example: kess completion bash >> ~/.bashrc
    """
    from click.shell_completion import shell_complete

    shell_complete(
        click.get_current_context().find_root().command, {}, "kess", "_KESS_COMPLETE", f"{shell}_source"
    )


def _from_record(names: Callable[[Folder], Iterable[str]]) -> Completer:
    def complete(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        import logging

        # A warning would land in the middle of the line that is being typed.
        logging.disable()
        start = Path(*filter(None, (each.params.get("directory") for each in (context.find_root(), context))))
        try:
            found = [name for name in names(Folder.find(start)) if name.startswith(typed)]
        except (KessError, OSError):
            return []
        # The shell puts a word on the command line unquoted, and a record may be a stranger's.
        return [name for name in found if all(each.isalnum() or each in "-_." for each in name)][-_MOST:]

    return complete


@_from_record
def conversations(folder: Folder) -> Iterable[str]:
    from kess.record import conversation

    return map(stem, conversation.files(folder))


@_from_record
def threads(folder: Folder) -> Iterable[str]:
    from kess.record.agenda import CLOSED, Agenda

    return (each.id for each in Agenda.read(folder).threads.values() if each.status not in CLOSED)


@_from_record
def proposals(folder: Folder) -> Iterable[str]:
    from kess.record.proposals import read_all

    return (each.id for each in read_all(folder) if each.status == "open")


def protocols(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from kess.deliberation.protocols import PROTOCOLS, installed

    return [name for name in (*PROTOCOLS, *installed.names()) if name.startswith(typed)]
