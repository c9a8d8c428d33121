"""Each protocol's own picture, drawn from the table or the lines that its conversation holds."""

import re
from collections.abc import Sequence
from html import escape

from kess.markdown import Section, unescape
from kess.record.conversation import Conversation, Participant

_SCORE = re.compile(r"<td>([1-5]\.\d\d?)( contested)?</td>")
_SHARE = re.compile(r"<td>(\d{1,3})%</td>")
_CHANGED = re.compile(r"Round (\d+): (.*?) changed position\.")


def matrix(html: str) -> str:
    """The higher a score, the deeper its cell."""

    def cell(found: re.Match[str]) -> str:
        score = found[1]
        contested = " <em>contested</em>" if found[2] else ""
        return f'<td class="score s{round(float(score))}">{score}{contested}</td>'

    return _SCORE.sub(cell, html)


def tally(html: str) -> str:
    return _SHARE.sub(lambda found: f'<td class="share">{bar(int(found[1]) / 100)} {found[1]}%</td>', html)


def bar(share: float) -> str:
    return f'<svg class="bar" aria-hidden="true"><rect height="100%" width="{min(share, 1):.1%}"/></svg>'


def rounds(front: Conversation, finding: Section, sections: Sequence[Section]) -> str:
    """Each speaker across the rounds, and where the orchestrator read a change of position."""
    # By the number of a round, the names of those who changed.
    changed = {}
    for block in finding.blocks:
        if found := _CHANGED.match(unescape(block.text)):
            changed[found[1]] = _between_commas(found[2])
    turns = [section for section in sections if section.turn]
    spoke = {section.turn: any(block.kind == "point" for block in section.blocks) for section in turns}
    numbers = list(dict.fromkeys(turn.rpartition("-")[2] for turn in spoke))

    def cell(who: Participant, number: str) -> str:
        turn = f"{who.seat}-{number}"
        if not spoke.get(turn):
            return "<td>absent</td>"
        if number in changed:
            word = "changed" if _between_commas(who.name) in changed[number] else "held"
        else:
            word = "opened" if number == "1" else "spoke"
        return f'<td class="{word}"><a href="#{escape(turn)}">{word}</a></td>'

    def row(who: Participant) -> str:
        cells = "".join(cell(who, number) for number in numbers)
        return f'<tr><th scope="row">{escape(who.name)}</th>{cells}</tr>'

    head = "".join(f"<th>Round {escape(number)}</th>" for number in numbers)
    rows = "".join(map(row, front.participants))
    return (
        f'<div class="scroll" tabindex="0"><table class="rounds"><thead><tr><th>Speaker</th>{head}</tr></thead>'
        f"<tbody>{rows}</tbody></table></div>\n"
    )


def _between_commas(names: str) -> str:
    """`, Vera, Maren, ` for `Vera and Maren`, so that only a whole name is found in a list."""
    return f", {names.replace(' and ', ', ')}, "


# By the heading of a section, what adds the picture to its table.
OF_TABLE = {"Matrix": matrix, "Agreement map": matrix, "Tally": tally}
