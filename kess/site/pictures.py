"""Each protocol's own picture, drawn from the table or the lines that its conversation holds."""

import re
from collections.abc import Sequence
from html import escape

from kess.markdown import Section, unescape
from kess.record.conversation import Conversation

_SCORE = re.compile(r"<td>([1-5]\.\d\d?)( contested)?</td>")
_SHARE = re.compile(r"<td>(\d{1,3})%</td>")
_CHANGED = re.compile(r"Round (\d+): (.*?) changed position\.")


def matrix(html: str) -> str:
    """The higher a score, the deeper its cell."""
    return _SCORE.sub(
        lambda found: (
            f'<td class="score s{round(float(found[1]))}">{found[1]}'
            f"{' <em>contested</em>' if found[2] else ''}</td>"
        ),
        html,
    )


def tally(html: str) -> str:
    return _SHARE.sub(lambda found: f'<td class="share">{bar(int(found[1]) / 100)} {found[1]}%</td>', html)


def bar(share: float) -> str:
    return f'<svg class="bar" aria-hidden="true"><rect height="100%" width="{min(share, 1):.1%}"/></svg>'


def rounds(front: Conversation, finding: Section, sections: Sequence[Section]) -> str:
    """Each speaker across the rounds, and where the orchestrator read a change of position."""
    lines = (_CHANGED.match(unescape(block.text)) for block in finding.blocks)
    changed = {found[1]: f", {found[2].replace(' and ', ', ')}, " for found in lines if found}
    turns = {each.turn: any(block.kind == "point" for block in each.blocks) for each in sections if each.turn}
    numbers = list(dict.fromkeys(turn.rpartition("-")[2] for turn in turns))

    def cell(seat: str, name: str, number: str) -> str:
        if not turns.get(turn := f"{seat}-{number}"):
            return "<td>absent</td>"
        moved = f", {name.replace(' and ', ', ')}, " in changed.get(number, "")
        word = "changed" if moved else "held" if number in changed else "opened" if number == "1" else "spoke"
        return f'<td class="{word}"><a href="#{escape(turn)}">{word}</a></td>'

    head = "".join(f"<th>Round {escape(number)}</th>" for number in numbers)
    rows = "".join(
        f'<tr><th scope="row">{escape(each.name)}</th>{"".join(cell(each.seat, each.name, n) for n in numbers)}</tr>'
        for each in front.participants
    )
    return (
        f'<div class="scroll" tabindex="0"><table class="rounds"><thead><tr><th>Speaker</th>{head}</tr></thead>'
        f"<tbody>{rows}</tbody></table></div>\n"
    )


OF_TABLE = {"Matrix": matrix, "Agreement map": matrix, "Tally": tally}
