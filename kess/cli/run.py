"""`ask`, `run` and `replay`."""

import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from kess import site_folder
from kess.cli import attaching, completion, output
from kess.cli.options import FILE, dry_run, in_record, local
from kess.cli.progress import Display
from kess.cli.protocol_option import protocol_option
from kess.markdown import Block, Section
from kess.orchestrator import asking, tick
from kess.orchestrator.options import WAYS, Options
from kess.orchestrator.outcome import Estimate, Outcome
from kess.record import conversation, disagreements, memo
from kess.record.folder import Folder
from kess.text import counted, decode, dollars, listing, one_line
from kess.views import documents, notices
from kess.views.standing import Standing

# The headings of the sections that are printed when a conversation ends.
_SHOWN = ("", *memo.HEADINGS, "Rounds", "Matrix", "Tally", "Next steps")
_MAX_STDIN_BYTES = 2_000_000
# The exit codes of success and of a partial result.
_NOT_FAILED = (0, 3)


def _deliberating(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `ask` and `run` share. The help lists them in the reverse of this order."""
    for option in (
        dry_run,
        click.option(
            "--wait", metavar="SPAN", help="In a discussion, wait so long for people between rounds."
        ),
        click.option(
            "--repo",
            "repositories",
            multiple=True,
            metavar="REPO",
            help="Open a pull request there too. Repeatable.",
        ),
        click.option(
            "--deliver",
            type=click.Choice(WAYS),
            multiple=True,
            is_flag=False,
            flag_value="comment",
            help="Take the result to a forge. Alone, as a comment on the ticket. Repeatable.",
        ),
        click.option("--fresh", is_flag=True, help="Leave earlier decisions and facts out of the briefing."),
        click.option("--research", is_flag=True, help="Let the agents search and read the web."),
        click.option(
            "--context", multiple=True, metavar="DIR|URL", help="Let the agents read this. Repeatable."
        ),
        local,
        protocol_option("How to deliberate.  [default: independent]"),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("question", required=False)
@click.option(
    "--ticket", metavar="REF", help="Take the question from a ticket: its URL, github:owner/repo#87, or 87."
)
@click.option("--notes", default="", help="Context for the agents.")
@click.option("--frame", type=FILE, metavar="FILE", help="A decision frame, for the consortium protocol.")
@attaching.files
@attaching.after
@attaching.revise
@attaching.agents("A,B=MODEL", "Seat only these agents, each with its own model or with MODEL.")
@_deliberating
@in_record
def ask(
    folder: Folder, question: str | None, ticket: str | None, notes: str, as_json: bool, **options: Any
) -> int:
    """Deliberate on QUESTION now. With -, read it from stdin.

    Example: kess ask "Should we add a second vendor?" --local
    """
    if question is None and ticket is None:
        raise click.UsageError("Give a QUESTION, or --ticket REF.")
    if question == "-" and "-" in options["files"]:
        raise click.UsageError("Stdin can hold the question or a file, and not both.")
    if question != "-":
        attaching.warn_of_unread_stdin(options["files"])
    else:
        typed = sys.stdin.buffer.read(_MAX_STDIN_BYTES)
        if len(typed) == _MAX_STDIN_BYTES:
            raise click.UsageError("The question on stdin is far past the limit of 100,000 characters.")
        question = decode(typed, "stdin")
    if options["revise"]:
        options["revise"] = documents.from_root(folder, options["revise"])
    with Display(words=not as_json) as display:
        how = Options(listener=display, words=display.shows_words, **options)
        outcome = asking.ask(folder, question or "", notes, how, ticket)
    return report(folder, outcome, as_json)


@click.command()
@click.option(
    "--max", type=click.IntRange(1), default=1, metavar="N", help="Take up to N threads, several at once."
)
@click.option("--now", is_flag=True, help="Try at once, even while backing off from an outage.")
@_deliberating
@in_record
def run(folder: Folder, as_json: bool, **options: Any) -> int:
    """Do one tick: finish what was left, then deliberate, remind, look for a question, or do nothing.

    Example: kess run --max 5
    """
    with Display(words=not as_json) as display:

        def finished(outcome: Outcome) -> None:
            display.end()
            report(folder, outcome, as_json)

        how = Options(listener=display, words=display.shows_words, finished=finished, **options)
        outcomes = tick.run(folder, how)
    codes = [outcome.exit_code for outcome in outcomes]
    failures = [code for code in codes if code not in _NOT_FAILED]
    return failures[0] if failures else max(codes)


@click.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.conversations)
@click.option("--synthesis-only", is_flag=True, help="Keep the answers, and only judge them anew.")
@click.option(
    "--judge", metavar="MODEL", help="With --synthesis-only: who judges.  [default: the orchestrator]"
)
@click.option("--aside", is_flag=True, help="An experiment: record it, but never as the position.")
@attaching.agents("A,B=MODEL", "Seat only these agents.  [default: as before]")
@protocol_option("How to deliberate.  [default: as before]")
@local
@dry_run
@in_record
def replay(folder: Folder, wanted: str, as_json: bool, **options: Any) -> int:
    """Ask a conversation's question again, blind to its answers, with its framings and today's roster.

    Example: kess replay vendor-diversity --synthesis-only --judge ollama/qwen3.5
    """
    with Display(words=not as_json) as display:
        how = Options(listener=display, words=display.shows_words, **options)
        outcome = asking.replay(folder, wanted, how)
    return report(folder, outcome, as_json)


def report(folder: Folder, outcome: Outcome, as_json: bool) -> int:
    """Print an outcome, and return its exit code."""
    if as_json:
        output.data(outcome)
    elif outcome.plan:
        _estimate(outcome.plan)
        output.tell(f"No call was made. Why this: {outcome.why}.")
    elif outcome.path and not folder.exists(outcome.path):
        _on_a_branch(outcome)
    elif outcome.path:
        _in_the_record(folder, outcome, outcome.path)
    elif not outcome.error:
        output.reason(outcome)
    output.error(outcome, with_cost=bool(outcome.cost_usd and not outcome.path))
    return outcome.exit_code


def _on_a_branch(outcome: Outcome) -> None:
    """A conversation that waits in a pull request has no file here to print."""
    output.labelled(
        {
            "Position": one_line(outcome.position or ""),
            "Cost": dollars(outcome.cost_usd),
            "Branch": f"kess/{outcome.conversation}",
            "Pull request": outcome.url or "",
        }
    )
    if not (outcome.position or outcome.cost_usd or outcome.error):
        output.tell(f"No model was asked: {outcome.why}.")


def _in_the_record(folder: Folder, outcome: Outcome, path: str) -> None:
    standing = Standing.for_reading(folder)
    document = notices.brought_up_to_date(standing, conversation.read(folder, path))
    front = document.conversation
    click.secho(f"{one_line(front.title, 200)}\n", bold=True)
    fate, _ = standing.fate_at(path)
    output.sections(fate.over([section for section in document.sections if section.heading in _SHOWN]))
    for _, disagreement in disagreements.recorded(front, document.sections):
        if disagreement.type == "objection" and not disagreement.resolved:
            heading = f"{listing(disagreement.speakers)} objects"
            output.sections([Section(heading, (Block("quote", disagreement.claim),))])
    if not (outcome.commit or outcome.error):
        output.tell(f"No model was asked: {outcome.why}.")
    site = standing.config.site_folder if standing.config else site_folder.DEFAULT
    details = {
        "Cost": dollars(outcome.cost_usd - outcome.unsure_usd),
        "Record": _from_here(folder, path),
        "Page": _from_here(folder, f"{site}/{path.removesuffix('.md')}.html"),
        "Commit": (outcome.commit or "")[:10],
        "Posted": outcome.url or "",
    }
    if front.replays:
        details["Compare"] = f"kess compare {front.replays} {outcome.conversation}"
    proposal = f"proposals/{outcome.conversation}.md"
    if folder.exists(proposal):
        details["Proposal"] = _from_here(folder, proposal)
        if front.revises:
            details["Diff"] = f"kess proposal show {outcome.conversation}"
    output.columns(
        [*((label, text) for label, text in details.items() if text), *_agenda(standing, front.id)]
    )
    output.say()


def _agenda(standing: Standing, name: str) -> Iterator[tuple[str, str]]:
    """What this conversation has left open."""
    for thread in standing.threads:
        named = shlex.quote(one_line(thread.id))
        if thread.conversation == name and thread.work and thread.status == "waiting":
            yield "Still open", f"as work for a person. When it is done: kess thread done {named} [NOTE]"
        elif thread.source == name:
            when = f", from {one_line(thread.not_before[:10])}" if thread.not_before else ""
            yield "New thread", f"{one_line(thread.title, 200)} ({named}{when})"


def _from_here(folder: Folder, name: str) -> str:
    """A path to one of the record's files that works from the current folder."""
    return name if Path.cwd().resolve() == folder.root else str(folder.root / name)


def _estimate(plan: Estimate) -> None:
    output.say(
        f"{one_line(plan.question, 200)}\nProtocol {plan.protocol}, {counted(len(plan.calls), 'call')}:\n"
    )
    output.columns(
        [(f"  {call.step}", call.seat, call.model, f"up to {dollars(call.max_usd)}") for call in plan.calls]
    )
    output.ceiling(plan)
