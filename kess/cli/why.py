"""`why`."""

import re
import shlex
from collections.abc import Callable, Iterator

import click

from kess.cli import output
from kess.cli.options import in_record
from kess.config import Config
from kess.errors import KessError
from kess.record.folder import Folder
from kess.text import did_you_mean, listing, one_line, sentence
from kess.views import documents
from kess.views.standing import Standing
from kess.views.why import Dissent, Ground, Origin, Revision, Written, origins

_PLACE = re.compile(r"(.+):(\d{1,9})")
_POINT_CHARS = 240
_STATES = {"superseded": "since superseded", "rejected": "since rejected", "advisory": "advice only"}


@click.command()
@click.argument("place", metavar="PATH[:LINE]", type=click.Path(readable=False))
@in_record
def why(folder: Folder, place: str, as_json: bool) -> None:
    """Show the decision behind each section of a standing document, or behind one line, with the arguments quoted.

    Example: kess why POLICY.md:12
    """
    found = _PLACE.fullmatch(place)
    name, line = documents.from_root(folder, found[1] if found else place), int(found[2]) if found else None
    config = folder.config()
    known = documents.listed(folder, config)
    standing = Standing(folder, config)
    if name not in known:
        hint = _hint(standing, config, name, known)
        raise KessError(f"{one_line(name, 200)} is no standing document of this record.{hint}")
    every = origins(standing, name, line)
    if as_json:
        output.data(every)
        return
    for origin in every:
        span = str(origin.line) if origin.line == origin.last_line else f"{origin.line}-{origin.last_line}"
        click.secho(one_line(f"{name}:{span}  {origin.heading}"), bold=True)
        for indent, text in _lines(origin, in_full=line is not None):
            for piece in output.wrapped(one_line(text), margin=2 * indent, hanging="  "):
                output.say("  " * indent + piece)
        output.say()


def _hint(standing: Standing, config: Config, name: str, known: list[str]) -> str:
    if summary := standing.by_path.get(name):
        command = shlex.join(["kess", "show", one_line(summary.front().id)])
        return f" It is read as a decision or a conversation, which `{command}` prints with its links."
    for listed in standing.proposals:
        proposal = listed.proposal()
        if proposal.status == "open" and proposal.revises == name and not standing.folder.exists(name):
            return f" Its draft still waits on a person: `kess proposal show {one_line(proposal.id)}`."
    if hint := did_you_mean(name, known):
        return hint
    if reason := documents.bar(config, name):
        return f" That is because {reason}."
    return " It is listed, and git tracks no such file. Check the name, or commit it."


def _lines(origin: Origin, *, in_full: bool) -> Iterator[tuple[int, str]]:
    """Each with its depth."""
    for revision in origin.revisions:
        yield from _revision(revision, _voices if in_full else _names)
    if origin.written:
        yield 1, _written(origin.written, "the rest" if origin.revisions else "this")


def _revision(
    revision: Revision, voices: Callable[[Ground, str], Iterator[tuple[int, str]]]
) -> Iterator[tuple[int, str]]:
    yield 1, f"Drafted on {revision.drafted.date[:10]}: {sentence(revision.reason)} ({revision.proposal})"
    yield from voices(revision.drafted, "Dissent from the revision as a whole")
    for decision in revision.decisions:
        if decision.state == "retracted":
            yield 1, f"It rested on {decision.conversation}, which is retracted or gone."
            continue
        what = "A person's ruling" if decision.ruling else "Decided"
        state = "" if decision.state == "current" else f", {_STATES.get(decision.state, 'not in force')}"
        yield 1, f"{what} on {decision.date[:10]}{state}: {decision.position} ({decision.conversation})"
        yield from voices(decision, "Dissent")
    when = f" on {revision.accepted[:10]}" if revision.accepted else ""
    yield 1, f"Accepted by {revision.accepted_by or 'a person'}{when}: {revision.acceptance}"


def _voices(ground: Ground, label: str) -> Iterator[tuple[int, str]]:
    """Each speaker's first cited point, and all dissent."""
    firsts = {argument.speaker: argument.text for argument in reversed(ground.arguments)}
    for speaker, text in reversed(firsts.items()):
        yield 2, f"{speaker} argued: {one_line(text, _POINT_CHARS)}"
    for dissent in ground.dissent:
        yield 2, _dissent(ground, label, dissent, 2 * _POINT_CHARS)
    if not (ground.dissent or ground.ruling):
        yield 2, "No dissent is recorded."


def _names(ground: Ground, label: str) -> Iterator[tuple[int, str]]:
    """In one line: who argued, and the strongest dissent."""
    speakers = listing(dict.fromkeys(argument.speaker for argument in ground.arguments))
    said = [f"Argued by {speakers}."] if speakers else []
    if ground.dissent:
        said.append(_dissent(ground, label, ground.dissent[0], _POINT_CHARS // 2))
    if more := len(ground.dissent[1:]):
        said.append(f"(and {more} more)")
    if said:
        yield 2, " ".join(said)


def _dissent(ground: Ground, label: str, dissent: Dissent, limit: int) -> str:
    label = "Dissent from the advice" if ground.ruling else label
    by = f", by {listing(dissent.speakers)}" if dissent.speakers else ""
    return f"{label}{by}: {one_line(dissent.claim, limit)}"


def _written(written: Written, what: str) -> str:
    if written.commit is None:
        return f"A person wrote {what}, and has not committed it yet."
    commit = f"commit {written.commit[:10]} of {written.date[:10]}"
    if written.retracted:
        return f"It has words from a draft that is retracted ({written.retracted}), applied in {commit}."
    if written.or_earlier:
        return f"A person wrote {what}, in {commit} or before. This clone is shallow: `git fetch --unshallow` tells."
    return f"A person wrote {what}: {written.author}, in {commit}."
