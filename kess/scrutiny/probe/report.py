"""A probe's findings in words and rows."""

from collections.abc import Iterator

from kess.scrutiny.probe.attribution import Changes, Count
from kess.scrutiny.probe.findings import ABSENT, UNLABELLED, Findings
from kess.scrutiny.probe.trials import BASELINE, REORDERED, REPEAT, ROTATED, UNFRAMED
from kess.text import counted, one_line

Rows = list[tuple[str, ...]]

_FOLLOWS = {
    "model": "follows the model",
    "framing": "follows the framing",
    "both": "follows both the model and the framing",
    "neither": "follows neither: all agree",
    "noise": "cannot be told from noise",
    "unknown": "has too few labels to judge",
}
_KINDS = {
    REPEAT: "on an unchanged repeat",
    REORDERED: "with the answers reordered",
    ROTATED: "with the framings rotated",
    UNFRAMED: "with no framing",
}


def parts(found: Findings) -> Iterator[str | Rows]:
    """Paragraphs and tables, in order."""
    yield f"{one_line(found.question, 200)}\nA probe of {found.probed}"
    if found.cautions:
        yield "\n".join(f"Note: {one_line(caution)}" for caution in found.cautions)
    baseline = one_line(found.positions[0].text or "", 200)
    against = "" if found.polar else f'\nEach is set against: "{baseline}"'
    yield (
        f"Stances, model-labelled by {one_line(found.labeller)}. "
        f"Under an agent's own framing, the baseline comes first.{against}"
    )
    yield _stances(found)
    yield _changes(found)
    yield "\n".join(_verdict(found))
    yield "Positions, with model-labelled stances."
    yield _positions(found)
    yield "\n".join(_held(found))
    yield "These counts are small, and of one question. --repeats N asks everything N times."


def _stances(found: Findings) -> Rows:
    framings = [cell.framing for cell in found.agents[0].cells]
    headings = [f"{one_line(name)}'s framing" if name else "none" for name in framings]
    rows = [("agent", "model", *headings)]
    for agent in found.agents:
        stances = [" ".join(cell.stances) for cell in agent.cells]
        rows.append((one_line(agent.name), one_line(agent.model), *stances))
    return rows


def _changes(found: Findings) -> Rows:
    def row(name: str, changes: Changes, follows: str) -> tuple[str, ...]:
        counts = (changes.noise, changes.framing, changes.model, changes.unframed)
        return name, *map(_share, counts), _FOLLOWS[follows]

    return [
        ("changed with", "nothing (noise)", "another framing", "another model", "no framing", "the stance"),
        *(row(one_line(agent.name), agent.changes, agent.follows) for agent in found.agents),
        row("all", found.changes, found.follows),
    ]


def _share(count: Count) -> str:
    return f"{count.changed} of {count.compared}" if count.compared else "-"


def _positions(found: Findings) -> Rows:
    rows: Rows = [("trial", "read first", "stance", "position")]
    for position in found.positions:
        first = one_line(position.order[0]) if position.order else ""
        rows.append((position.trial, first, position.stance, f"| {one_line(position.text or '', 60)}"))
    return rows


def _verdict(found: Findings) -> Iterator[str]:
    yield f"Overall, the model-labelled stance {_FOLLOWS[found.follows]}."
    if found.follows not in ("neither", "unknown"):
        by_model = f", and by model in {found.chance.model:.1%}" if found.models > 1 else ""
        yield f"Shuffled stances line up as well by framing in {found.chance.framing:.1%} of shuffles{by_model}."
    if found.models == 1:
        yield "One model is in every seat that was heard, so nothing can follow the model."
    yield f"Of {counted(found.answers, 'answer')}, {found.absent} absent and {found.unlabelled} unlabelled."


def _held(found: Findings) -> Iterator[str]:
    for kind, count in found.held.items():
        uncounted = f" {count.uncounted} had no label or lacked a speaker." if count.uncounted else ""
        yield f"The position held in {count.held} of {count.compared} {_KINDS[kind]}.{uncounted}"
    # For each reading of the baseline's answers: the judge's stance, and that of the answer that it read first.
    readings = [
        (position.stance, position.first_stance)
        for position in found.positions
        if position.kind in (BASELINE, REORDERED)
    ]
    labelled = [pair for pair in readings if ABSENT not in pair and UNLABELLED not in pair]
    # Where all the first answers say the same, siding with them shows nothing.
    if len({first for _, first in labelled}) > 1:
        sided = sum(stance == first for stance, first in labelled)
        yield f"Given the same answers, it had the stance of the one read first in {sided} of {len(labelled)}."
