"""Checking that each `file:line` of an answer exists. Whether the line bears out the claim is not checked."""

import re

from kess.evidence.files import Files
from kess.models.call import ToolError
from kess.text import counted, one_line

MAX_REMARKS = 20

_URL = re.compile(r"://\S+")
_CITATION = re.compile(r"(?<![\w./@+-])([\w./@+-]{1,300}):L?(\d{1,9})(?:[-\u2013]L?(\d{1,9}))?(?!\d)")
_FILE = re.compile(r".*\.[A-Za-z][A-Za-z0-9]{0,9}")
_HOST = re.compile(r"[^/]*\.(com|org|net|io|dev|edu|gov|local|internal|test|example)", re.I)


def false_citations(files: Files, answer: str) -> tuple[str, ...]:
    remarks: dict[str, str] = {}
    for cited in _CITATION.finditer(text := _URL.sub("", answer)):
        path, lines = cited[1].removeprefix("./"), [int(each) for each in cited.groups()[1:] if each]
        names = _meant(files, path, text[max(0, cited.start() - 300) : cited.end(1)])
        if cited[0] not in remarks and (fault := _fault(files, path, names, lines)):
            remarks[cited[0]] = f"The citation {one_line(cited[0], 120)} {fault}."
    more = len(remarks) - MAX_REMARKS
    return (*list(remarks.values())[:MAX_REMARKS], *[f"{more} more citations do not hold."] * (more > 0))


def _meant(files: Files, path: str, before: str) -> list[str]:
    """A citation may leave out folders or put the source's name in front, and a name may hold spaces."""
    top, _, rest = path.partition("/")
    for name in (path, rest if files.folders == [top] else ""):
        if name in files.paths:
            return [name]
    return [
        name
        for name in files.paths
        if name.endswith(f"/{path}")
        or (name.endswith(path) and not path.isdigit() and _has_gap(name, path, before))
    ]


def _has_gap(name: str, path: str, before: str) -> bool:
    whole = name[name.rfind("/", 0, len(name) - len(path)) + 1 :]
    return before.endswith(whole)


def _fault(files: Files, path: str, names: list[str], lines: list[int]) -> str:
    if not names:
        is_file = _FILE.fullmatch(path) and not _HOST.fullmatch(path)
        return "is false: the agents were given no such file" if is_file else ""
    try:
        length = max(map(files.length, names))
    except ToolError:
        return "could not be checked: the file cannot be read as text"
    return (
        ""
        if min(lines) >= 1 and max(lines) <= length
        else f"is false: the file has {counted(length, 'line')}"
    )
