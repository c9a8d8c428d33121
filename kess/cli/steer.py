"""`thread`: the agenda from the command line."""

from typing import Any

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.orchestrator import steer
from kess.record.agenda import CLOSED, PRIORITIES, Agenda
from kess.record.folder import Folder
from kess.text import counted, one_line


@click.group()
def thread() -> None:
    """Add, list and drop the questions on the agenda."""


@thread.command()
@click.argument("title")
@click.option("--notes", default="", help="Context for the agents.")
@click.option(
    "--priority", type=click.Choice(PRIORITIES, case_sensitive=False), default="normal", show_default=True
)
@click.option("--protocol", metavar="NAME", help="How to deliberate on it.")
@click.option("--not-before", metavar="DATE", help="Leave it until this date (UTC).")
@click.option("--id", "thread_id", metavar="ID", help="Its id.  [default: from the title]")
@in_record
def add(folder: Folder, title: str, as_json: bool, **details: Any) -> None:
    """Put a question on the agenda, and print its id.

    Example: kess thread add "Should we add a second vendor?" --priority high
    """
    added = steer.add_thread(folder, title, **details)
    return output.data(added) if as_json else output.say(added.id)


@thread.command("list")
@click.option("--all", "everything", is_flag=True, help="Also show threads that are done or dropped.")
@in_record
def list_(folder: Folder, everything: bool, as_json: bool) -> None:
    """List the open threads. With --json, every thread.

    Example: kess thread list --all
    """
    threads = list(Agenda.read(folder).threads.values())
    for doubt in filter(None, (each.doubt() for each in threads)):
        output.tell(f"warning: {doubt}")
    if as_json:
        return output.data(threads)
    shown = [each for each in threads if everything or each.status not in CLOSED]
    rows = []
    for each in shown:
        owner = f" (for {each.owner})" if each.owner != "kess" else ""
        start = f" (from {each.not_before})" if each.not_before and each.status == "pending" else ""
        rows.append(
            tuple(
                map(
                    one_line, (each.id, each.status, each.priority, one_line(each.title, 200) + owner + start)
                )
            )
        )
    output.columns(rows)
    if hidden := len(threads) - len(shown):
        output.tell(f"{counted(hidden, 'closed thread')} not shown; add --all.")
    return None if threads else output.tell('No threads. Add one with `kess thread add "A question?"`.')


@thread.command()
@click.argument("thread_id", metavar="ID")
@click.option("--reason", default="", help="Why, for the record.")
@in_record
def drop(folder: Folder, thread_id: str, reason: str, as_json: bool) -> None:
    """Close a thread without deliberating on it.

    Example: kess thread drop vendor-diversity --reason "Decided elsewhere"
    """
    dropped = steer.drop_thread(folder, thread_id, reason)
    return output.data(dropped) if as_json else output.say(f"Dropped {dropped.id}.")
