"""`compare`."""

import shutil
from itertools import groupby, zip_longest
from pathlib import Path

import click
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from kess.cli import completion, output
from kess.cli.options import FILE, in_record
from kess.errors import KessError
from kess.record import pages
from kess.record.folder import Folder
from kess.scrutiny.compare import all_compared, compared
from kess.site.documents import standalone, standalone_changes
from kess.text import one_line, printable
from kess.views.changes import Changes
from kess.views.comparison import Comparison


@click.command()
@click.argument("first", metavar="[A]", required=False, shell_complete=completion.conversations)
@click.argument("second", metavar="[B]", required=False, shell_complete=completion.conversations)
@click.option("--all", "every", is_flag=True, help="Count what changed over the whole record.")
@click.option("--html", type=FILE, metavar="FILE", help="Write it as a page that stands alone.")
@in_record
def compare(
    folder: Folder, first: str | None, second: str | None, every: bool, html: Path | None, as_json: bool
) -> None:
    """Set two conversations side by side, or a replay beside its original.

    Each is an id, DIR:ID in another record, REMOTE:ID as last fetched, or the path of its file.

    With --all, every replay is compared with its original. With --all REMOTE or --all DIR, every question that
    the two records share is compared. No model is called.

    Example: kess compare upstream:vendor-diversity 3fa9
    """
    found = _found(folder, first, second, every)
    if html:
        if html.exists() and not pages.is_generated(Folder(html.parent), html.name):
            raise KessError(f"{html} was not written by kess. Name another file.")
        page = standalone_changes(found) if isinstance(found, Changes) else standalone(found)
        html.write_text(page, encoding="utf-8", errors="replace", newline="\n")
    if as_json:
        output.data(found)
    elif html:
        output.say(f"Wrote {html}")
    elif isinstance(found, Changes):
        _show_changes(found)
    else:
        _show(found)


def _found(folder: Folder, first: str | None, second: str | None, every: bool) -> Changes | Comparison:
    if every and second is not None:
        raise click.UsageError("--all takes one REMOTE or DIR at most, and no conversation.")
    if every:
        return all_compared(folder, first)
    if first is None:
        raise click.UsageError("Missing argument 'A'. Name a conversation, or give --all.")
    return compared(folder, first, second)


def _show_changes(changes: Changes) -> None:
    click.secho(changes.title, bold=True)
    output.say(changes.summary)
    for heading, rows in changes.tables():
        click.secho(f"\n{heading}", bold=True, underline=True)
        output.columns(rows)
    if changes.pairs:
        click.secho("\nPair by pair", bold=True, underline=True)
        output.columns(changes.pair_table())
    for note in changes.notes:
        output.say("\n".join(["", *output.wrapped(note)]))


def _show(comparison: Comparison) -> None:
    columns = min(shutil.get_terminal_size((120, 0)).columns, 200)
    # The two bars and their spaces take seven columns.
    width = max(20, (columns - 7) // 2)
    _side_by_side(comparison.first.id, comparison.second.id, width)
    if not comparison.same_question:
        output.say("\nThese are on different questions.")
    for part, rows in groupby(comparison.rows, lambda row: row.part):
        click.secho(f"\n{one_line(part)}", bold=True, underline=True)
        for row in rows:
            if row.same:
                click.secho(f"{row.label}, the same in both", bold=True)
                for line in _wrapped(row.first, 2 * width + 3):
                    output.say(f"  | {line}".rstrip())
            else:
                click.secho(row.label, bold=True)
                _side_by_side(row.first, row.second, width)


def _side_by_side(first: str, second: str, width: int) -> None:
    """Each text stands behind a bar, so that none can pass for a label."""
    for left, right in zip_longest(_wrapped(first, width), _wrapped(second, width), fillvalue=""):
        padding = " " * (width - cell_len(left))
        output.say(f"  | {left}{padding} | {right}".rstrip())


def _wrapped(text: str, width: int) -> list[str]:
    """Wrapped by rich, since textwrap does not know that some characters take two columns."""
    lines = Text(printable(text)).wrap(Console(), width, overflow="fold")
    return [line.plain.rstrip() for line in lines]
