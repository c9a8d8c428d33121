"""A draft's diff as HTML, in which signs, and not colour alone, tell added lines from removed ones."""

import re
from html import escape

_FENCED = re.compile(r"(`{3,})diff\n(.*)\n\1", re.DOTALL)
_HUNK = re.compile(r"@@ -\d+,\d+ \+(\d+),\d+ @@.*")
# For each sign: its element, the sign as it is shown, and what a screen reader says in its place.
_CHANGED = {"+": ("ins", "+", "Added"), "-": ("del", "−", "Removed")}


def drawn(text: str) -> str | None:
    """None for a text that is no fenced diff."""
    fenced = _FENCED.fullmatch(text)
    if not fenced:
        return None
    lines = "".join(map(_line, fenced[2].split("\n")))
    return f'<div class="diff">\n{lines}</div>\n'


def _line(row: str) -> str:
    if hunk := _HUNK.fullmatch(row):
        return f'<p class="meta">At line {hunk[1]}</p>\n'
    if row[:1] not in _CHANGED:
        return f'<p><span dir="auto">{escape(row.removeprefix(" "))}</span></p>\n'
    tag, sign, word = _CHANGED[row[0]]
    return (
        f'<p class="{word.lower()}"><b role="img" aria-label="{word}">{sign}</b>'
        f'<{tag} dir="auto">{escape(row[1:])}</{tag}></p>\n'
    )
