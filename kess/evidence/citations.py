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
    """A remark for each citation of a file or a line that does not exist."""
    text = _URL.sub("", answer)
    remarks: dict[str, str] = {}
    for cited in _CITATION.finditer(text):
        if cited[0] in remarks:
            continue
        path = cited[1].removeprefix("./")
        lines = [int(number) for number in (cited[2], cited[3]) if number]
        up_to_path = text[max(0, cited.start() - 300) : cited.end(1)]
        if fault := _fault(files, path, _meant(files, path, up_to_path), lines):
            remarks[cited[0]] = f"The citation {one_line(cited[0], 120)} {fault}."
    shown = list(remarks.values())[:MAX_REMARKS]
    if len(remarks) > MAX_REMARKS:
        shown.append(f"{len(remarks) - MAX_REMARKS} more citations do not hold.")
    return tuple(shown)


def _meant(files: Files, path: str, up_to_path: str) -> list[str]:
    """The files that a cited path may mean. It may leave out folders, or put the source's name in front."""
    if path in files.paths:
        return [path]
    top, _, rest = path.partition("/")
    if files.folders == [top] and rest in files.paths:
        return [rest]
    return [name for name in files.paths if name.endswith(f"/{path}") or _is_cut_from(name, path, up_to_path)]


def _is_cut_from(name: str, path: str, up_to_path: str) -> bool:
    """Whether the answer has more of this name before `path`, which is found only from its last space on."""
    if not name.endswith(path) or path.isdigit():
        return False
    last_slash = name.rfind("/", 0, len(name) - len(path))
    return up_to_path.endswith(name[last_slash + 1 :])


def _fault(files: Files, path: str, names: list[str], lines: list[int]) -> str:
    """What is wrong with a citation, as the end of a sentence, or empty if nothing is."""
    if not names:
        is_file = _FILE.fullmatch(path) and not _HOST.fullmatch(path)
        return "is false: the agents were given no such file" if is_file else ""
    try:
        length = max(files.length(name) for name in names)
    except ToolError:
        return "could not be checked: the file cannot be read as text"
    if min(lines) < 1 or max(lines) > length:
        return f"is false: the file has {counted(length, 'line')}"
    return ""
