"""`completion`, and what the shell is offered for an id."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import shell_complete

from kess.errors import KessError
from kess.record import conversation
from kess.record.agenda import CLOSED, Agenda
from kess.record.folder import Folder
from kess.record.proposals import read_all as read_proposals
from kess.text import stem

Completer = Callable[[click.Context, click.Parameter, str], list[str]]
_MOST = 200


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and ids in a shell.

    Example: kess completion bash >> ~/.bashrc
    """
    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "kess", "_KESS_COMPLETE", f"{shell}_source")


def _from_record(names: Callable[[Folder], Iterable[str]]) -> Completer:
    """Turn a function that lists names in a record into a completer for click."""

    def complete(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        # A warning would land in the middle of the line that is being typed.
        logging.disable()
        # -C may stand before the command, after it, or both.
        before = context.find_root().params.get("directory") or "."
        after = context.params.get("directory") or "."
        try:
            folder = Folder.find(Path(before, after))
            found = [name for name in names(folder) if name.startswith(typed) and _is_safe(name)]
        except (KessError, OSError):
            return []
        return found[-_MOST:]

    return complete


def _is_safe(name: str) -> bool:
    """The shell puts a word on the command line unquoted, and a record may be a stranger's."""
    return all(char.isalnum() or char in "-_." for char in name)


@_from_record
def conversations(folder: Folder) -> Iterable[str]:
    return map(stem, conversation.files(folder))


@_from_record
def threads(folder: Folder) -> Iterable[str]:
    return [thread.id for thread in Agenda.read(folder).threads.values() if thread.status not in CLOSED]


@_from_record
def proposals(folder: Folder) -> Iterable[str]:
    return [proposal.id for proposal in read_proposals(folder) if proposal.status == "open"]
