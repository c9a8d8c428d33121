"""What `[site] folder` may be, as far as the config alone can tell."""

import re
import unicodedata
from collections.abc import Iterable

from kess.errors import KessError
from kess.text import OWN_FOLDERS, one_line

DEFAULT = "site"

_CLOSED = (".git", ".github", ".kess")
_READ = (*OWN_FOLDERS, "CHARTER.md", "kess.toml")
# By these, Windows reaches a folder under another name: `a\.git`, `.git::$INDEX_ALLOCATION`, `GIT~1` and `.git.`.
_OTHER_SPELLING = re.compile(r"[\\:]|~\d|[. ](/|$)")


def require_sound(name: str, folders: Iterable[str] = (), documents: Iterable[str] = ()) -> None:
    """`folders` and `documents` are what `[record]` and `[documents]` name."""
    parts = _parts(name)
    if name == ".":
        raise refusal(name, "is the record itself")
    if name.startswith(("/", "~")) or ".." in parts:
        raise refusal(name, "may lie outside the record")
    # macOS passes over some characters that cannot be printed, and so takes `.g\u200cit` for `.git`.
    if _OTHER_SPELLING.search(name) or not name.isprintable():
        raise refusal(name, "some systems would take for another folder")
    for closed in _CLOSED:
        if closed in parts:
            raise refusal(name, f"is in {closed}")
    for read in (*_READ, *folders, *documents):
        shared = list(zip(parts, _parts(read), strict=False))
        if shared and all(ours == theirs for ours, theirs in shared):
            raise refusal(name, f"overlaps {one_line(read, 100)}, and kess reads that")


def refusal(name: str, why: str) -> KessError:
    return KessError(
        f'kess.toml: [site] folder is "{one_line(name, 100)}", which {why}. '
        'Name a folder for the site alone, such as folder = "kess-site".'
    )


def _parts(path: str) -> list[str]:
    """As a file system would compare them that ignores case and how accents are composed."""
    return unicodedata.normalize("NFKC", path).upper().casefold().split("/")
