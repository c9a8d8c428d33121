"""Who saw what: a diagram of the turns, drawn from what each call declared in the receipts."""

from collections.abc import Mapping
from functools import lru_cache
from html import escape
from typing import NamedTuple

from kess.record.receipts import Call
from kess.text import one_line

_WIDTH, _HEIGHT, _ACROSS, _DOWN = 104, 36, 116, 58


class _Node(NamedTuple):
    turn: str
    name: str
    step: str
    sees: tuple[str, ...]
    has_section: bool


def draw(calls: Mapping[str, Call], names: Mapping[str, str], order: Mapping[str, int]) -> str:
    """`calls` has the last of each turn, `names` each seat's, and `order` the place of turns on the page."""

    def place(turn: str) -> tuple[int, str]:
        """A framing stands above the answer that saw it."""
        answer = f"{turn.rpartition('-')[0]}-1"
        return order.get(turn, order.get(answer, len(order))), turn

    nodes = []
    for turn in sorted(calls, key=place):
        call = calls[turn]
        # Of `Critic (Vera)`, a box has room for the role.
        name = names.get(call.seat, call.seat).partition(" (")[0]
        sees = tuple(sorted(seen for seen in call.sees if seen in calls))
        nodes.append(_Node(turn, name, _step(turn, call), sees, has_section=turn in order))
    return _svg(tuple(nodes)) if nodes else ""


def _step(turn: str, call: Call) -> str:
    if turn == "synthesis":
        return turn
    return "absent" if call.reply is None else call.step


def _rows(nodes: tuple[_Node, ...]) -> list[list[_Node]]:
    """Each turn stands in a row below all that it saw."""
    depth = dict.fromkeys((node.turn for node in nodes), 0)
    # A bounded number of passes, since receipts that were tampered with may go round in a circle.
    for _ in nodes:
        before = dict(depth)
        for node in nodes:
            depth[node.turn] = min(len(nodes), max((depth[seen] + 1 for seen in node.sees), default=0))
        if depth == before:
            break
    levels = sorted(set(depth.values()))
    return [[node for node in nodes if depth[node.turn] == level] for level in levels]


@lru_cache(64)
def _svg(nodes: tuple[_Node, ...]) -> str:
    rows = _rows(nodes)
    width = max(map(len, rows)) * _ACROSS
    at: dict[str, tuple[int, int]] = {}

    def below_what_it_saw(node: _Node) -> float:
        """The order in a row in which few lines cross."""
        places = [at[seen][0] for seen in node.sees if seen in at]
        return sum(places) / len(places) if places else width // 2

    for number, row in enumerate(rows):
        for column, node in enumerate(sorted(row, key=below_what_it_saw)):
            at[node.turn] = width // 2 + (2 * column - len(row) + 1) * _ACROSS // 2, number * _DOWN + 1
    lines, boxes = [], []
    for node in nodes:
        x, y = at[node.turn]
        above = [at[seen][0] for seen in node.sees if at[seen][1] == y - _DOWN]
        lines += [f"M{start} {y - _DOWN + _HEIGHT}L{x} {y}" for start in above]
        more = f" +{len(node.sees) - len(above)}" if len(node.sees) > len(above) else ""
        boxes.append(
            f'<g class="{"said" if node.has_section else "aide"}">'
            f'<rect x="{x - _WIDTH // 2}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="3"/>'
            f'<text x="{x}" y="{y + 15}">{escape(one_line(node.name, 16))}</text>'
            f'<text x="{x}" y="{y + 29}" class="step">{escape(one_line(node.step, 14))}{more}</text></g>'
        )
    told = "; ".join(f"{node.turn} saw {', '.join(node.sees) or 'no other turn'}" for node in nodes)
    height = (len(rows) - 1) * _DOWN + _HEIGHT + 2
    return (
        f'<svg class="sight" role="img" aria-label="{escape(one_line(told, 2000))}" width="{width}" '
        f'viewBox="0 0 {width} {height}"><path d="{"".join(lines)}"/>{"".join(boxes)}</svg>'
    )
