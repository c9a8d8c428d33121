"""`thread`, `pause` and `unpause`."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

import click

from kess import dates
from kess.cli import attaching, completion, output
from kess.cli.options import in_record
from kess.cli.protocol_option import protocol_option
from kess.errors import KessError
from kess.orchestrator import queue
from kess.orchestrator.person import steer
from kess.record.agenda import CLOSED, PRIORITIES, Agenda, Thread
from kess.record.folder import Folder
from kess.text import counted, one_line
from kess.views import documents


def _as_data(thread: Thread) -> dict[str, Any]:
    """A thread for --json: null for what is absent, and dates in one spelling."""
    values = {key: None if value == "" else value for key, value in asdict(thread).items()}
    del values["context_is_list"], values["other_keys"]
    for key in ("created", "not_before"):
        # A date that cannot be read stays as it was typed.
        with suppress(KessError):
            time = thread.time(key)
            values[key] = dates.stamp(time).removesuffix("T00:00:00Z") if time else None
    return values


def _as_row(thread: Thread) -> tuple[str, ...]:
    title = one_line(thread.title, 200)
    if thread.owner != "kess":
        title += f" (for {thread.owner})"
    if thread.not_before and thread.status == "pending":
        title += f" (from {thread.not_before})"
    if thread.work and thread.status == "waiting":
        title += f" ({one_line(thread.waiting_for, 400)})"
    return tuple(one_line(cell) for cell in (thread.id, thread.status, thread.priority, title))


@click.group()
def thread() -> None:
    """Add, list, answer, finish and drop the threads on the agenda.

    Example: kess thread add "Should we add a second vendor?"
    """


@thread.command()
@click.argument("title")
@click.option("--notes", default="", help="Context for the agents.")
@click.option(
    "--priority", type=click.Choice(PRIORITIES, case_sensitive=False), default="normal", show_default=True
)
@protocol_option("How to deliberate on it.")
@click.option("--not-before", metavar="DATE", help="Leave it until this date (UTC).")
@click.option("--id", "thread_id", metavar="ID", help="Its id.  [default: from the title]")
@click.option(
    "--work/--no-work",
    default=None,
    help="Whether it stays open after its deliberation, until `thread done`.  [default: the judge says]",
)
@attaching.files
@attaching.after
@attaching.revise
@attaching.agents("A,B", "Seat only these agents of the roster.")
@click.option(
    "--context",
    multiple=True,
    metavar="DIR",
    help="Let the agents read this folder of the record. Repeatable.",
)
@in_record
def add(folder: Folder, title: str, as_json: bool, **details: Any) -> None:
    """Put a question on the agenda, and print its id.

    Example: kess thread add "Should we add a second vendor?" --priority high
    """
    attaching.warn_of_unread_stdin(details["files"])
    if details["revise"]:
        details["revise"] = documents.from_root(folder, details["revise"])
    added = steer.add_thread(folder, title, **details)
    if as_json:
        output.data(_as_data(added))
    else:
        output.say(added.id)


@thread.command("list")
@click.option("--all", "everything", is_flag=True, help="Also show threads that are done or dropped.")
@in_record
def list_(folder: Folder, everything: bool, as_json: bool) -> None:
    """List the open threads. With --json, every thread.

    Example: kess thread list --all
    """
    threads = list(Agenda.read(folder).threads.values())
    for thread in threads:
        if doubt := thread.doubt():
            output.tell(f"warning: {doubt}")
    # A date that a run would refuse is refused here too.
    for thread in queue.due(threads, "kess", dates.now()):
        thread.require_dates()
    if as_json:
        output.data([_as_data(thread) for thread in threads])
        return
    rows = [_as_row(thread) for thread in threads if everything or thread.status not in CLOSED]
    output.columns(rows)
    if hidden := len(threads) - len(rows):
        output.tell(f"{counted(hidden, 'closed thread')} not shown; add --all.")
    if not threads:
        output.tell('No threads. Add one with `kess thread add "A question?"`.')


@thread.command()
@click.argument("thread_id", metavar="ID", shell_complete=completion.threads)
@click.option("--reason", default="", help="Why, for the record.")
@in_record
def drop(folder: Folder, thread_id: str, reason: str, as_json: bool) -> None:
    """Close a thread without deliberating on it, or give up delivering its result.

    Example: kess thread drop vendor-diversity --reason "Decided elsewhere"
    """
    dropped = steer.drop_thread(folder, thread_id, reason)
    if as_json:
        output.data(_as_data(dropped))
    elif steer.undelivered(folder, dropped.id):
        output.say(f"Dropped {dropped.id}. The next run gives up its delivery.")
    else:
        output.say(f"Dropped {dropped.id}.")


@thread.command()
@click.argument("thread_id", metavar="ID", shell_complete=completion.threads)
@click.argument("text")
@in_record
def answer(folder: Folder, thread_id: str, text: str, as_json: bool) -> None:
    """Reply to a thread that waits on you. It is then due, and the agents see the reply.

    Example: kess thread answer vendor-diversity "The budget allows $200 a month."
    """
    answered = steer.answer_thread(folder, thread_id, text)
    if as_json:
        output.data(_as_data(answered))
    else:
        output.say(f"Answered {answered.id}. It is pending.")


@thread.command()
@click.argument("thread_id", metavar="ID", shell_complete=completion.threads)
@click.argument("note", default="")
@in_record
def done(folder: Folder, thread_id: str, note: str, as_json: bool) -> None:
    """Close a thread whose work is done. The agents read your note in later briefings.

    Example: kess thread done search-tool "Shipped in 1.4, without stemming."
    """
    finished = steer.finish_thread(folder, thread_id, note)
    output.result(_as_data(finished), f"Closed {finished.id} as done.", as_json)


@click.command()
@click.argument("reason", default="")
@in_record
def pause(folder: Folder, reason: str, as_json: bool) -> None:
    """Stop every clone from calling a model, until `unpause`.

    Example: kess pause "Away until June"
    """
    changed = steer.set_paused(folder, True, reason)
    output.result({"paused": True, "changed": changed}, "Paused." if changed else "Already paused.", as_json)


@click.command()
@in_record
def unpause(folder: Folder, as_json: bool) -> None:
    """Lift the pause.

    Example: kess unpause
    """
    changed = steer.set_paused(folder, False, "")
    output.result({"paused": False, "changed": changed}, "Unpaused." if changed else "Not paused.", as_json)
