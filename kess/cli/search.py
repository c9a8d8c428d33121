"""`search`."""

import sys

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.record.folder import Folder
from kess.text import one_line, printable
from kess.views import fates
from kess.views.search import SearchResult
from kess.views.search import search as find


# With -h as an option, a query such as -march would be read as a call for help.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="The most to show.")
@in_record
def search(folder: Folder, query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find the conversations, proposals and documents that hold every word, or else the most of them, best first.

    Words in double quotes must stand together. Nothing else in a query is an operator.

    Example: kess search reading room at night
    """
    asked = " ".join(query)
    found = find(folder, asked, limit)
    if as_json:
        output.data(found)
        return
    if not found:
        output.say(f"Nothing found for: {one_line(asked, 200)}")
    elif found[0].partial:
        output.say("Nothing holds every word. These come closest.\n")
    for number, result in enumerate(found):
        if number:
            output.say()
        _show(result)


def _show(result: SearchResult) -> None:
    notes = f"[proposal, {result.proposal}] " if result.proposal else ""
    if result.section is not None:
        notes = "[document] "
    for mark in result.marks:
        # A proposal's status has said it.
        if mark != result.proposal:
            notes += f"[{mark}] "
    if result.corrected:
        notes += "[corrected] "
    click.secho(one_line(f"{result.date[:10]} {notes}{result.title}", 200), bold=True)
    if result.section and result.section != result.title:
        output.say(f"  Section: {one_line(result.section, 200)}")
    if result.position:
        label = "Position then" if result.superseded_by or result.corrected else "Position"
        if not result.superseded_by and fates.OUT_OF_FORCE_MARKS.intersection(result.marks):
            label = "What it concluded"
        output.say(f"  {label}: {one_line(result.position, 300)}")
    for line in fates.annotation_lines(result.annotation, 300) if result.annotation else ():
        output.say(f"  {line}")
    if result.decision:
        output.say(f"  {one_line(result.decision, 300)}")
    if result.superseded_by:
        mark = f", {fates.LABELLED}" if result.successor_labelled else ""
        output.say(f"  The current position{mark}: kess show {one_line(result.superseded_by)}")
    if result.corrected:
        output.say(f"  The correction: kess show {one_line(result.conversation or '')}")
    click.echo(f"  | {_highlighted(result)}")
    anchor = f"#{result.point}" if result.point else ""
    click.secho(f"  {one_line(result.path)}{anchor}", dim=True)


def _highlighted(result: SearchResult) -> str:
    text = printable(result.snippet)
    styled = sys.stdout.isatty() and output.may_style()
    for start, end in reversed(result.matches):
        match = text[start:end]
        match = click.style(match, bold=True, underline=True) if styled else f"«{match}»"
        text = text[:start] + match + text[end:]
    return text
