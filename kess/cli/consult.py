"""`positions`, `brief` and `cite`."""

from dataclasses import asdict

import click

from kess.cli import completion, output
from kess.cli.options import in_record
from kess.markdown import Block, Section
from kess.record.folder import Folder
from kess.text import counted, one_line
from kess.views import citation, topics
from kess.views.brief import within
from kess.views.positions import CLOSEST, QUOTE, Matches, describe, matching, none_found, resolved
from kess.views.standing import Standing

_POSITIONS_SHOWN = 5


@click.command()
@click.argument("words", metavar="[QUERY]...", nargs=-1)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Show N.  [default: {_POSITIONS_SHOWN}; with --json, all]",
)
@click.option("--topic", "wanted", metavar="NAME", help="Only this topic. A part of its name will do.")
@in_record
def positions(
    folder: Folder, words: tuple[str, ...], limit: int | None, wanted: str | None, as_json: bool
) -> None:
    """Print the current position on each question, with its dissent and its history.

    With QUERY, only the questions that match, best first.

    Example: kess positions second vendor
    """
    standing, query = Standing.of(folder), " ".join(words)
    topic = None if wanted is None else topics.find(standing, wanted)
    matches = matching(standing, query, topic)
    names = topics.by_decision([topic] if topic else topics.every(standing))
    if as_json:
        _positions_as_json(standing, matches, names, limit)
    elif matches.found:
        _positions_as_text(standing, matches, names, limit or _POSITIONS_SHOWN)
    else:
        output.say(none_found(query, topic))


def _positions_as_json(
    standing: Standing, matches: Matches, names: dict[str, str], limit: int | None
) -> None:
    if matches.partial:
        output.tell(f"{CLOSEST}\n")
    if matches.footnote:
        output.tell(matches.footnote)
    rows = []
    for summary in matches.found[:limit]:
        row = asdict(standing.position(summary)) | asdict(standing.fate(summary))
        row["topic"] = names.get(summary.path)
        rows.append(row | {"links": standing.links(summary), "resolved": resolved(standing, summary)})
    output.data(rows)


def _positions_as_text(standing: Standing, matches: Matches, names: dict[str, str], limit: int) -> None:
    if matches.partial:
        output.say(f"{CLOSEST}\n")
    for summary in matches.found[:limit]:
        question, *lines = describe(standing, summary, names.get(summary.path, ""))
        click.secho(question, bold=True)
        for line in lines:
            # A quote keeps its bar on every line.
            hanging = QUOTE if line.startswith(QUOTE) else "    "
            output.say("\n".join(output.wrapped(line, hanging=hanging)))
        output.say()
    total = len(matches.found)
    if total > limit:
        more = counted(total - limit, "more position")
        output.say(f"And {more}. --limit {total} shows all, and a QUERY narrows them.")
    if matches.footnote:
        output.say(matches.footnote)


@click.command()
@click.option(
    "--words", type=click.IntRange(1), default=300, metavar="N", help="At most N words.  [default: 300]"
)
@in_record
def brief(folder: Folder, words: int, as_json: bool) -> None:
    """Print the state of the collective within a number of words. No model is called.

    Example: kess brief --words 150
    """
    made = within(Standing.of(folder), words)
    output.result(made, made.text, as_json)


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
    made = citation.cite(folder, wanted, forge)
    for warning in made.warnings:
        output.tell(f"warning: {warning}")
    if as_json:
        output.data(made)
        return
    click.secho(one_line(made.title, 300), bold=True)
    output.say("\n".join([made.url or made.command, *made.cautions, ""]))
    if point := made.point:
        quoted = Block("citation", point.text, point.id, one_line(point.speaker))
        output.sections([Section("", (quoted,))])
    output.say(made.bibtex)
