"""Results go to stdout and everything else to stderr, as text that a terminal will not obey."""

import io
import json
import logging
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

import click

from kess.markdown import Block, Section, plain
from kess.orchestrator.outcome import Estimate, Outcome
from kess.record.conversation import Document
from kess.text import dollars, listing, printable, sentence


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tell(prefix + record.getMessage())


def prepare() -> None:
    """Make the standard streams UTF-8, and send kess's log to stderr."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        # Under LANG=C or a Windows code page, the default would be a crash or question marks.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log = logging.getLogger("kess")
    log.setLevel(logging.INFO)
    log.addHandler(_Stderr())
    log.propagate = False


def may_style() -> bool:
    """Whether bold and dim may be used, on a stream that is a terminal."""
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def as_typed(argument: str) -> str:
    """The argument as it was typed. Under an ASCII locale Python leaves UTF-8 undecoded, as only a path needs it."""
    if sys.getfilesystemencoding() == "ascii" and not os.path.exists(argument):  # noqa: PTH110
        return os.fsencode(argument).decode("utf-8", "replace")
    return argument


def say(text: str = "") -> None:
    """Print a result, on stdout."""
    click.echo(printable(text))


def tell(text: str) -> None:
    """Print anything that is not a result, on stderr."""
    # A live display replaces sys.stderr, and click.echo would write past it. One write keeps two threads' lines apart.
    print(f"{printable(text)}\n", end="", file=sys.stderr, flush=True)


def data(value: object) -> None:
    """Print a result as one line of JSON."""
    click.echo(json.dumps(value, default=_fields))


def result(value: object, text: str, as_json: bool) -> None:
    """Print the value for a program, or the text for a person."""
    if as_json:
        data(value)
    else:
        say(text)


def _fields(value: Any) -> dict[str, object]:
    """A dataclass as a dict, one level deep. The deep copy of `asdict` takes seconds for a long list."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def columns(rows: Sequence[tuple[str, ...]]) -> None:
    for line in aligned(rows):
        say(line)


def aligned(rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def labelled(values: dict[str, str]) -> None:
    """Print each value beside its label, leaving out those that are empty."""
    columns([(label, value) for label, value in values.items() if value])


def wrapped(line: str, *, margin: int = 0, hanging: str = "") -> list[str]:
    """The line in pieces that fit a terminal beside `margin` columns. For a pipe it stays whole."""
    if not sys.stdout.isatty():
        return [line]
    width = max(20, min(shutil.get_terminal_size().columns, 100)) - margin
    return textwrap.wrap(
        line, width, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )


def reason(outcome: Outcome) -> None:
    say(f"{outcome.outcome.capitalize()}: {sentence(outcome.why or '')}")


def error(outcome: Outcome, *, with_cost: bool = False) -> None:
    if outcome.error:
        spent = f" This run spent {dollars(outcome.cost_usd - outcome.unsure_usd)}." if with_cost else ""
        if outcome.unsure_usd:
            spent += f" Calls that failed may have been billed up to {dollars(outcome.unsure_usd)} more."
        tell(f"kess: {outcome.outcome}: {outcome.error}{spent}")


def ceiling(plan: Estimate, proviso: str = "") -> None:
    say(f"\nThe caps allow this run {dollars(plan.allowed_usd)}. {_outlook(plan)}")
    say(
        f"If every call reached its token limit, they would come to {dollars(plan.max_usd)}, "
        f"before retries and repairs{proviso}."
    )


def _outlook(plan: Estimate) -> str:
    if plan.outlook == "finishes":
        return "They let it start, and it can finish even at its worst."
    dearest = max(plan.calls, key=lambda call: call.needs_usd)
    if plan.outlook == "may-finish":
        spare = dollars(plan.allowed_usd - dearest.needs_usd)
        return (
            f"They let it start, and it can finish.\nOnly what a call really costs is counted. Past about {spare} the run "
            "may stop, still within the cap, and the next one goes on from there."
        )
    verdict = (
        "They do not let it start" if plan.outlook == "cannot-start" else "They let it start, but not finish"
    )
    return (
        f"{verdict}: a call to {dearest.seat} needs room for {dollars(dearest.needs_usd)}.\n"
        "Raise the caps under [budget] in kess.toml, or lower the seats' max_tokens."
    )


def sections(chosen: Sequence[Section]) -> None:
    """Print sections. Everyone's words stand behind a bar, so that none can pass for a heading or for another's."""
    for section in chosen:
        if section.heading:
            click.secho(printable(section.heading), bold=True, underline=True)
        for block in section.blocks:
            _block(block)
            say()


def _block(block: Block) -> None:
    if block.kind == "prose":
        _indented(plain(block.text), "")
        return
    if block.point:
        source = f"{block.label} ({block.point})" if block.label else block.point
        click.secho(f"  {source}", dim=True)
    _indented(block.text, "  | ")


def _indented(text: str, indent: str) -> None:
    for line in text.split("\n"):
        for piece in wrapped(line, margin=len(indent)) or [""]:
            say(f"{indent}{piece}".rstrip())


def diff(text: str) -> None:
    """Print a unified diff, in colour on a terminal."""
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in printable(text).split("\n"):
        click.secho(line, fg=colours.get(line[:1]))


def document(whole: Document) -> None:
    """Print a conversation, with what people added to it at the top."""
    front = whole.conversation
    click.secho(printable(front.title), bold=True)
    say(f"{front.path}\n")
    for notice in (*front.corrections, *front.resolutions):
        kind = f"Resolution of {listing(notice.resolves)}" if notice.resolves else "Correction"
        heading = f"{kind}, added by a person on {notice.date[:10]}"
        sections([Section(heading, (Block("quote", notice.text),))])
    sections(whole.sections)
