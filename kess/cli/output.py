"""Results go to stdout and everything else to stderr, as text that a terminal will not obey."""

import io
import json
import logging
import os
import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from kess.markdown import Block, Section
from kess.record.conversation import Document
from kess.text import dollars, listing, printable

if TYPE_CHECKING:
    from kess.orchestrator.outcome import Estimate, Outcome


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def prepare() -> None:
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
    """Under an ASCII locale, Python hands over UTF-8 arguments undecoded."""
    if sys.getfilesystemencoding() == "ascii" and not os.path.exists(argument):  # noqa: PTH110
        return os.fsencode(argument).decode("utf-8", "replace")
    return argument


def say(text: str = "") -> None:
    click.echo(printable(text))


def tell(text: str) -> None:
    # Not click.echo, which would go round a live display's hold on stderr.
    print(printable(text), file=sys.stderr, flush=True)


def data(value: object) -> None:
    click.echo(json.dumps(value, default=_fields))


def _fields(value: Any) -> dict[str, object]:
    """`dataclasses.asdict` would copy all that lies below, which takes seconds for a long list."""
    return {each.name: getattr(value, each.name) for each in fields(value)}


def columns(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def wrapped(line: str, *, margin: int = 0, hanging: str = "") -> list[str]:
    """The line in pieces that fit a terminal beside `margin` columns. For a pipe it stays whole."""
    if not sys.stdout.isatty():
        return [line]
    import shutil
    import textwrap

    width = max(20, min(shutil.get_terminal_size().columns, 100)) - margin
    return textwrap.wrap(
        line, width, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )


def reason(outcome: "Outcome") -> None:
    say(f"{outcome.outcome.capitalize()}: {(outcome.why or '').rstrip('.')}.")


def error(outcome: "Outcome", *, with_cost: bool = False) -> None:
    if outcome.error:
        spent = f" This run spent {dollars(outcome.cost_usd)}." if with_cost else ""
        tell(f"kess: {outcome.outcome}: {outcome.error}{spent}")


def ceiling(plan: "Estimate", proviso: str = "") -> None:
    say(
        f"\nUp to {dollars(plan.max_usd)} if every call reaches its token limit, before retries and repairs{proviso}. "
        f"The caps allow this run {dollars(plan.allowed_usd)}."
    )


def sections(chosen: list[Section]) -> None:
    """Everyone's words stand behind a bar, so that none can pass for a heading or for another's."""
    from kess.markdown import plain

    def lines(text: str, indent: str = "") -> None:
        for line in text.split("\n"):
            for piece in wrapped(line, margin=len(indent)) or [""]:
                say(f"{indent}{piece}".rstrip())

    for section in chosen:
        if section.heading:
            click.secho(printable(section.heading), bold=True, underline=True)
        for block in section.blocks:
            if block.kind == "prose":
                lines(plain(block.text))
            else:
                if block.point:
                    click.secho(
                        f"  {block.label} ({block.point})" if block.label else f"  {block.point}", dim=True
                    )
                lines(block.text, "  | ")
            say()


def document(whole: Document) -> None:
    click.secho(printable(whole.conversation.title), bold=True)
    say(f"{whole.conversation.path}\n")
    notices = []
    for each in (*whole.conversation.corrections, *whole.conversation.resolutions):
        kind = f"Resolution of {listing(each.resolves)}" if each.resolves else "Correction"
        notices.append(
            Section(f"{kind}, added by a person on {each.date[:10]}", (Block("quote", each.text),))
        )
    sections([*notices, *whole.sections])
