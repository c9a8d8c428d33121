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
    "the question and the tied answers. Intervals come from a paired bootstrap over the questions, and make no "
    "allowance for the number of comparisons."
)


def require_free(path: Path) -> None:
    """Raise KessError now for what would keep the report from being written."""
    fix = "Give another path with --report."
    if not path.name or path.suffix.lower() == ".svg":
        raise KessError(f"{path} cannot be the report, which is a Markdown file. {fix}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise KessError(f"{path.parent} is not a folder that kess can write in. {fix}")
    for each in (path, path.with_suffix(".svg")):
        if each.is_symlink() or (each.exists() and not _is_own(each)):
            raise KessError(f"{each} is there already, and is no report of kess eval. {fix}")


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
    ungradable: Grid = [
        (row.id, arm.name, mark.cause)
        for arm in arms
        for row, mark in zip(rows, arm.marks, strict=True)
        if mark.answer is None
    ]
    differing: Grid = [
        (each.id, each.model, "right" if each.stored else "wrong", each.answer or "none", each.expected)
        for each in regraded
    ]
    questions: Grid = [
        (row.id, one_line(row.question, 120), row.key.right, *(_cell(arm.marks[n], row) for arm in arms))
        for n, row in enumerate(rows)
    ]
    parts = [
        _MARK,
        f"# Evaluation on {_text(name)}",
        f"![Each arm's accuracy, as in the table below]({quote(os.fsencode(picture.name))})",
        _table(summary.accuracy(found)),
        *map(_text, [*summary.sentences(arms, found), " ".join(seated), _METHOD]),
        f"## Differences\n\n{_table(summary.differences(found))}",
        _section("Answers that could not be graded", ("Row", "Arm", "Cause"), ungradable),
        _section(
            "Stored grades that differ", ("Row", "Model", "Stored as", "Answered", "Expected"), differing
        ),
        _section("Each question", ("Row", "Question", "Expected", *(arm.name for arm in arms)), questions),
    ]
    picture.write_bytes(f"{_MARK}\n{plot.draw(arms, found)}".encode())
    path.write_bytes(("\n\n".join(filter(None, parts)) + "\n").encode())


def _is_own(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()


def _cell(mark: Mark, row: Row) -> str:
    return f"{'✓' if mark.answer == row.key.right else '✗'} {one_line(mark.answer or '', 40)}"


def _section(heading: str, head: tuple[str, ...], grid: Grid) -> str:
    return f"## {heading}\n\n{_table([head, *grid])}" if grid else ""


def _table(grid: Grid) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    head, *body = (line(map(_text, cells)) for cells in grid)
    return "\n".join([head, line(["---"] * len(grid[0])), *body])


def _text(text: str) -> str:
    # A figure with its sign is safe in a cell, and reads better in the source without a backslash.
    return text if re.fullmatch(r"[-+][\d.]+( to [-+][\d.]+)?", text) else markdown.escape(text)
