"""One BibTeX entry, in which any text stays text."""

import re
from collections.abc import Mapping

from kess.text import one_line

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# BibTeX counts a brace even after a backslash, so braces are spelt out.
_NAMED = {
    "\\": "textbackslash",
    "{": "textbraceleft",
    "}": "textbraceright",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    '"': "textquotedbl",
    "`": "textasciigrave",
}
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_"} | {char: f"\\{name}{{}}" for char, name in _NAMED.items()}
)


def escape(text: str) -> str:
    # TeX would set the two hyphens of --force as one dash.
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))


def entry(key: str, author: str, title: str, date: str, url: str | None, rest: Mapping[str, str]) -> str:
    """A `@misc` entry. The key and the URL are written as they are, so they must need no escape."""
    # A second pair of braces keeps the author's name in one piece, and the title's capitals.
    fields = {
        "author": _braced(_braced(escape(author))),
        "title": _braced(_braced(_unaccented(escape(title)))),
    }
    if day := re.match(r"(\d{4})-(0[1-9]|1[0-2])", date):
        fields["year"] = _braced(day[1])
        fields["month"] = _MONTHS[int(day[2]) - 1]
    if url:
        fields["url"] = _braced(url)
    for name, text in rest.items():
        if text:
            fields[name] = _braced(escape(text))
    lines = [f"  {name} = {value}," for name, value in fields.items()]
    return "\n".join([f"@misc{{{key},", *lines, "}"])


def _braced(text: str) -> str:
    return "{" + text + "}"


def _unaccented(text: str) -> str:
    """BibTeX takes a group that opens with a backslash for one accented letter, and changes its case."""
    return "{}" + text if text.startswith("\\") else text
