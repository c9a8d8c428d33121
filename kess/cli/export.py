"""`export`."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.record.folder import Folder
from kess.text import counted, printable

# Excel holds no more in one cell.
CELL_CHARS = 32_767
# Spreadsheets in East Asian locales take the full-width signs too.
_FORMULA = r" *[\t\r]|[\s\ufeff\u200b]*[-=+@－＝＋＠]"


@click.command()
@click.option(
    "--format", "form", type=click.Choice(["jsonl", "csv"], False), default="jsonl", show_default=True
)
@in_record
def export(folder: Folder, form: str, as_json: bool) -> None:
    """Print one row for each answer, oldest first. Writes nothing in the record.

    Example: kess export --format csv > answers.csv
    """
    from kess.views import answers

    if as_json and form == "csv":
        raise click.UsageError("--json means --format jsonl. Leave it out to get CSV.")
    rows = map(vars, answers.rows(folder))
    columns = [each.name for each in fields(answers.Row)]
    try:
        # As bytes, since Windows would otherwise change the line ends inside a cell.
        for line in _csv(columns, rows) if form == "csv" else (f"{json.dumps(row)}\n" for row in rows):
            sys.stdout.buffer.write(line.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python flushes once more on leaving, and that must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    # Without the mark, Excel reads UTF-8 as its own code page.
    yield f"\ufeff{','.join(columns)}\r\n"
    long = 0
    for row in rows:
        cells = [_cell(row[column]) for column in columns]
        long += sum(isinstance(cell, str) and len(cell) > CELL_CHARS for cell in cells)
        line = io.StringIO()
        # All text is quoted, since some spreadsheets also split at a semicolon or a tab.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        yield line.getvalue()
    if long:
        output.tell(
            f"warning: {counted(long, 'cell')} of over {CELL_CHARS:,} characters, which Excel cannot hold. "
            "Read the file with another program, or use --format jsonl."
        )


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return "'" * bool(re.match(_FORMULA, value)) + printable(value)
    return value
