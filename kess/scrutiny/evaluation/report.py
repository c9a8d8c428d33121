"""The report: Markdown with a plot beside it. It replaces only files that an earlier report left."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from kess import markdown
from kess.errors import KessError
from kess.scrutiny.evaluation import plot, summary
from kess.scrutiny.evaluation.findings import Findings
from kess.scrutiny.evaluation.marks import Arm, Mark
from kess.scrutiny.evaluation.recorded import Regraded
from kess.scrutiny.evaluation.rows import Row
from kess.scrutiny.evaluation.summary import Grid
from kess.text import one_line

_MARK = "<!-- Written by kess eval, which may replace it. -->"
_METHOD = (
    "An answer that cannot be graded counts as wrong, and casts no vote. A tied vote goes by a lot drawn from "
    "the question and the tied answers. The learned arm picks among the agents' answers by the outcomes of "
    "earlier questions, and shows nothing about a judge or about probabilities. Intervals come from a paired "
    "bootstrap over the questions, and make no allowance for the number of comparisons or for their order."
)


def require_free(path: Path) -> None:
    """Raise KessError now for what would keep the report from being written."""
    fix = "Give another path with --report."
    if not path.name or path.suffix.lower() == ".svg":
        raise KessError(f"{path} cannot be the report, which is a Markdown file. {fix}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise KessError(f"{path.parent} is not a folder that kess can write in. {fix}")
    for file in (path, path.with_suffix(".svg")):
        if file.is_symlink() or (file.exists() and not _is_own(file)):
            raise KessError(f"{file} is there already, and is no report of kess eval. {fix}")


def write(
    path: Path,
    name: str,
    arms: Sequence[Arm],
    rows: Sequence[Row],
    found: Findings,
    regraded: Sequence[Regraded],
) -> None:
    require_free(path)
    picture = path.with_suffix(".svg")
    seated = [f"{arm.name} is {arm.of}." for arm in arms if arm.kind == "agent" and arm.of]
    parts = [
        _MARK,
        f"# Evaluation on {_text(name)}",
        _text(found.roster),
        f"![Each arm's accuracy, as in the table below]({quote(os.fsencode(picture.name))})",
        _table(summary.accuracy(found)),
        *map(_text, [*summary.sentences(arms, found), " ".join(seated), _METHOD]),
        f"## Differences\n\n{_table(summary.differences(found))}",
        "## Patterns of agreement",
        _text(summary.patterns_caption(arms)),
        _table(summary.patterns(arms, found.patterns)),
        _section("Answers that could not be graded", _ungradable(arms, rows)),
        _section("Stored grades that differ", _differing(regraded)),
        _section("Each question", _questions(arms, rows)),
    ]
    picture.write_bytes(f"{_MARK}\n{plot.draw(arms, found)}".encode())
    text = "\n\n".join(part for part in parts if part)
    path.write_bytes(f"{text}\n".encode())


def _ungradable(arms: Sequence[Arm], rows: Sequence[Row]) -> Grid:
    grid: Grid = [("Row", "Arm", "Cause")]
    for arm in arms:
        for row, mark in zip(rows, arm.marks, strict=True):
            if mark.answer is None:
                grid.append((row.id, arm.name, mark.cause))
    return grid


def _differing(regraded: Sequence[Regraded]) -> Grid:
    grid: Grid = [("Row", "Model", "Stored as", "Answered", "Expected")]
    for row in regraded:
        grid.append(
            (row.id, row.model, "right" if row.stored else "wrong", row.answer or "none", row.expected)
        )
    return grid


def _questions(arms: Sequence[Arm], rows: Sequence[Row]) -> Grid:
    grid: Grid = [("Row", "Question", "Expected", *(arm.name for arm in arms))]
    for place, row in enumerate(rows):
        cells = [_cell(arm.marks[place], row) for arm in arms]
        grid.append((row.id, one_line(row.question, 120), row.key.right, *cells))
    return grid


def _is_own(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()


def _cell(mark: Mark, row: Row) -> str:
    return f"{'✓' if mark.answer == row.key.right else '✗'} {one_line(mark.answer or '', 40)}"


def _section(heading: str, grid: Grid) -> str:
    """A table under a heading, or nothing if it has only its heading row."""
    return f"## {heading}\n\n{_table(grid)}" if len(grid) > 1 else ""


def _table(grid: Grid) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    head, *body = (line(map(_text, cells)) for cells in grid)
    return "\n".join([head, line(["---"] * len(grid[0])), *body])


def _text(text: str) -> str:
    # A figure with its sign is safe in a cell, and reads better in the source without a backslash.
    return text if re.fullmatch(r"[-+][\d.]+( to [-+][\d.]+)?", text) else markdown.escape(text)
