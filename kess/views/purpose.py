"""What a record is for, in one sentence."""

import re

from kess import markdown
from kess.errors import KessError
from kess.record.folder import CHARTER, MAX_CHARTER_BYTES, Folder
from kess.text import one_line, printable

# A heading of either kind, an image or a badge, or HTML.
_NOT_PROSE = re.compile(r"^(#.*|.*\n[=-]{3,} *|\[?!\[.*|<.*)$", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=\w{3}[.!?]) (?=[^a-z])|(?<=。)")


def purpose_of(folder: Folder) -> str:
    """The first sentence of the charter, or else of the README."""
    for name in (CHARTER, "README.md"):
        try:
            text = printable(folder.read(name, MAX_CHARTER_BYTES) or "")
        except KessError:
            continue
        prose = _NOT_PROSE.sub("", text)
        for paragraph in re.split(r"\n\s*\n", prose)[:20]:
            if line := one_line(markdown.plain(paragraph[:2000])):
                return one_line(_SENTENCE_END.split(line)[0], 240)
    return ""
