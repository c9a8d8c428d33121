"""Each protocol's own picture, drawn from the table or the lines that its conversation holds."""

import re
from collections.abc import Container, Sequence
from html import escape

from kess.markdown import Section, unescape
from kess.record.conversation import Conversation, Participant

_ROW = re.compile(r"<tr>(.*?)</tr>", re.DOTALL)
_CELL = re.compile(r"<(t[dh])>(.*?)</\1>", re.DOTALL)
_SCORE = re.compile(r"([1-5]\.\d\d?)( contested)?")
_SHARE = re.compile(r"<td>(\d{1,3})%</td>")
_CHANGED = re.compile(r"Round (\d+): (.*?) changed position\.")


def ruled_out(html: str) -> list[str]:
    """The candidates that a matrix rules out, each as the HTML of its name."""
    rows = [_CELL.findall(row) for row in _ROW.findall(html)]
    return [cells[0][1] for cells in rows if cells and cells[-1] == ("td", "ruled out")]


def scores(html: str, out: Container[str], *, in_columns: bool) -> str:
    """The higher a score, the deeper its cell. The scores of a candidate that is `out` are struck through instead."""
    heads = [text for tag, text in _CELL.findall(html) if tag == "th"]

    def row(found: re.Match[str]) -> str:
        cells = _CELL.findall(found[1])
        drawn = []
        for place, (head, (tag, text)) in enumerate(zip(heads, cells, strict=False)):
            is_out = (head if in_columns else cells[0][1]) in out
            score = _SCORE.fullmatch(text) if place and tag == "td" else None
            if score:
                shade = "ruled-out" if is_out else f"s{round(float(score[1]))}"
                contested = " <em>contested</em>" if score[2] else ""
                drawn.append(f'<td class="score {shade}">{score[1]}{contested}</td>')
            elif is_out and text in out:
                drawn.append(f'<{tag}>{text} <span class="tag open">ruled out</span></{tag}>')
            else:
                drawn.append(f"<{tag}>{text}</{tag}>")
        return f"<tr>{''.join(drawn)}</tr>" if len(cells) == len(heads) else found[0]

    return _ROW.sub(row, html)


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
