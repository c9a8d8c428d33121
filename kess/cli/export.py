"""`export`."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.record.folder import Folder
from kess.text import counted, printable
from kess.views.standing import Standing
from kess.views.tables import TABLES, warn_of_shared_ids

# Excel holds no more in one cell.
CELL_CHARS = 32_767
# The start of a cell that a spreadsheet would run as a formula. In East Asia the full-width signs count too.
_FORMULA = r" *[\t\r]|[\s\ufeff\u200b]*[-=+@－＝＋＠]"


@click.command()
@click.option(
    "--table",
    type=click.Choice(list(TABLES), case_sensitive=False),
    default="answers",
    show_default=True,
    help="The tables join on ids.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    show_default=True,
)
@in_record
def export(folder: Folder, table: str, form: str, as_json: bool) -> None:
    """Print the answers, or another table, oldest first. Writes nothing in the record.

    Example: kess export --format csv > answers.csv
    """
    if as_json and form == "csv":
        raise click.UsageError("--json means --format jsonl. Leave it out to get CSV.")
    standing = Standing.for_reading(folder)
    if table != "answers":
        warn_of_shared_ids(standing)
    rows = map(vars, TABLES[table].rows(standing))
    lines = _csv(TABLES[table].columns, rows) if form == "csv" else _json_lines(rows)
    try:
        # As bytes, since Windows would otherwise change the line ends inside a cell.
        for line in lines:
            sys.stdout.buffer.write(line.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python flushes once more on leaving, and that must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _json_lines(rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    for row in rows:
        yield f"{json.dumps(row)}\n"


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    # Without the byte order mark, Excel reads UTF-8 as its own code page.
    yield f"\ufeff{','.join(columns)}\r\n"
    too_long = 0
    for row in rows:
        cells = [_cell(row[column]) for column in columns]
        too_long += sum(isinstance(cell, str) and len(cell) > CELL_CHARS for cell in cells)
        line = io.StringIO()
        # All text is quoted, since some spreadsheets also split at a semicolon or a tab.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        yield line.getvalue()
    if too_long:
        output.tell(
            f"warning: {counted(too_long, 'cell')} of over {CELL_CHARS:,} characters, which Excel cannot hold. "
            "Read the file with another program, or use --format jsonl."
        )


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        guard = "'" if re.match(_FORMULA, value) else ""
        return guard + printable(value)
    return value
