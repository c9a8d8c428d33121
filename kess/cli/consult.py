"""`positions`, `brief` and `cite`."""

from dataclasses import asdict

import click

from kess.cli import completion, output
from kess.cli.options import in_record
from kess.markdown import Block, Section
from kess.record.folder import Folder
from kess.text import counted, one_line

_POSITIONS_SHOWN = 5


@click.command()
@click.argument("words", metavar="[QUERY]...", nargs=-1)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Show N.  [default: {_POSITIONS_SHOWN}; with --json, all]",
)
@in_record
def positions(folder: Folder, words: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """Print the current position on each question, with its dissent and its history.

    With QUERY, only the questions that match, best first.

    Example: kess positions second vendor
    """
    from kess.views.positions import CLOSEST, describe, matching, none_found, resolved
    from kess.views.standing import Standing

    standing, query = Standing.of(folder), " ".join(words)
    matches = matching(standing, query)
    found, remark = matches.found, output.tell if as_json else output.say
    if matches.partial:
        remark(f"{CLOSEST}\n")
    if as_json:
        if matches.footnote:
            remark(matches.footnote)
        return output.data(
            [
                {**asdict(standing.position(each)), "resolved": resolved(standing, each)}
                for each in found[:limit]
            ]
        )
    shown = found[: limit or _POSITIONS_SHOWN]
    for each in shown:
        question, *lines = describe(standing, each)
        click.secho(question, bold=True)
        for line in lines:
            output.say(_wrapped(line))
        output.say()
    if more := len(found) - len(shown):
        output.say(
            f"And {counted(more, 'more position')}. --limit {len(found)} shows all, and a QUERY narrows them."
        )
    if matches.footnote:
        remark(matches.footnote)
    return None if found else output.say(none_found(query))


@click.command()
@click.option(
    "--words", type=click.IntRange(1), default=300, metavar="N", help="At most N words.  [default: 300]"
)
@in_record
def brief(folder: Folder, words: int, as_json: bool) -> None:
    """Print the state of the collective within a number of words. No model is called.

    Example: kess brief --words 150
    """
    from kess.views.brief import within
    from kess.views.standing import Standing

    made = within(Standing.of(folder), words)
    return output.data(made) if as_json else output.say(made.text)


@click.command()
@click.argument("wanted", metavar="ID[#POINT]", shell_complete=completion.conversations)
@click.option(
    "--forge",
    metavar="KIND",
    help="Where the remote's address does not tell: github, gitlab, gitea, bitbucket or azure.",
)
@in_record
def cite(folder: Folder, wanted: str, forge: str | None, as_json: bool) -> None:
    """Print a link pinned to a commit, and BibTeX, for a conversation or one point of it.

    Example: kess cite vendor-diversity#vera-1-2
    """
    from kess.views import citation

    made = citation.cite(folder, wanted, forge)
    for warning in made.warnings:
        output.tell(f"warning: {warning}")
    if as_json:
        return output.data(made)
    click.secho(one_line(made.title, 300), bold=True)
    output.say("\n".join([made.url or made.command, *made.cautions, ""]))
    if point := made.point:
        output.sections([Section("", (Block("citation", point.text, point.id, one_line(point.speaker)),))])
    return output.say(made.bibtex)


def _wrapped(line: str) -> str:
    """A quote keeps its bar on every line."""
    from kess.views.positions import QUOTE

    return "\n".join(output.wrapped(line, hanging=QUOTE if line.startswith(QUOTE) else "    "))
