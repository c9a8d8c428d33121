"""`export`."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.record.folder import Folder
from kess.text import counted, printable
from kess.views import answers

# Excel holds no more in one cell.
CELL_CHARS = 32_767
# The start of a cell that a spreadsheet would run as a formula. In East Asia the full-width signs count too.
_FORMULA = r" *[\t\r]|[\s\ufeff\u200b]*[-=+@－＝＋＠]"


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    show_default=True,
)
@in_record
def export(folder: Folder, form: str, as_json: bool) -> None:
    """Print one row for each answer, oldest first. Writes nothing in the record.

    Example: kess export --format csv > answers.csv
    """
    if as_json and form == "csv":
        raise click.UsageError("--json means --format jsonl. Leave it out to get CSV.")
    rows = map(vars, answers.rows(folder))
    lines = _csv(rows) if form == "csv" else _json_lines(rows)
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


def _csv(rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    columns = [field.name for field in fields(answers.Row)]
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
