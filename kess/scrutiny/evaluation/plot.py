"""Accuracy as dots with intervals, in an SVG that follows the reader's light or dark scheme."""

from collections.abc import Sequence
from html import escape

from kess.scrutiny.evaluation.findings import Findings
from kess.scrutiny.evaluation.marks import Arm
from kess.text import counted, one_line

# In pixels: the length of the axis, the height of a row, the first row's place, and the width of a letter.
_AXIS, _ROW, _TOP, _LETTER = 400, 28, 56, 8
# The plot has a background of its own, since a page's scheme need not be the reader's.
_STYLE = (
    "svg{--ground:#fff;--ink:#1f2328;--grid:#d8dde3;--plain:#59636e;--own:#0b62c4}"
    "@media(prefers-color-scheme:dark)"
    "{svg{--ground:#0d1117;--ink:#e6edf3;--grid:#30363d;--plain:#9ba5b0;--own:#58a6ff}}"
    "rect{fill:var(--ground)}text{fill:var(--ink);font:13px sans-serif}line{stroke:var(--grid)}"
    "g{color:var(--plain)}g.protocol{color:var(--own)}g.protocol text{font-weight:bold}"
    "g line{stroke:currentColor;stroke-width:2}circle{fill:currentColor}"
)


def draw(arms: Sequence[Arm], found: Findings) -> str:
    names = [one_line(arm.name, 40) for arm in arms]
    left = 28 + _LETTER * max(map(len, names))
    bottom = _TOP + _ROW * len(arms) - _ROW // 2
    width, height = left + _AXIS + 76, bottom + 34
    title = f"Accuracy on {counted(found.questions, 'question')}, with 95% intervals"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><title>{title}</title><style>{_STYLE}</style>',
        f'<rect width="{width}" height="{height}"/><text x="{left}" y="26">{title}</text>',
    ]
    for percent in range(0, 101, 25):
        x = left + _AXIS * percent // 100
        parts.append(
            f'<line x1="{x}" x2="{x}" y1="{_TOP - _ROW // 2}" y2="{bottom}"/>'
            f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{percent}%</text>'
        )
    for place, (arm, name) in enumerate(zip(arms, names, strict=True)):
        y, accuracy = _TOP + _ROW * place, found.accuracy[arm.name]
        low, high, dot = (round(left + _AXIS * share, 1) for share in (*found.intervals[arm.name], accuracy))
        parts.append(
            f'<g class="{arm.kind}"><text x="{left - 14}" y="{y + 4}" text-anchor="end">{escape(name)}</text>'
            f'<line x1="{low}" x2="{high}" y1="{y}" y2="{y}"/><circle cx="{dot}" cy="{y}" r="5"/>'
            f'<text x="{width - 12}" y="{y + 4}" text-anchor="end">{accuracy:.1%}</text></g>'
        )
    return "\n".join([*parts, "</svg>\n"])
