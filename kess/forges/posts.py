"""Posting a text once: marked, so that a retry finds it, and split where it is too long."""

import re
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256

from kess.forges.forge import Comment

# In plain sight, since Jira has no hidden text and Azure drops HTML comments.
_MARK = re.compile(r"\bkess-[0-9a-f]{16}-\d+\b")
_FENCE = re.compile(r"(> )? {0,3}(`{3,60}+(?!.*`)|~{3,60}+(?!~))")
_QUOTE = re.compile(r"> {5}|> |")
# For the mark, and for the fence that is closed and opened again.
_SPARE = 200


def mark(key: str, part: int = 1) -> str:
    return f"kess-{sha256(key.encode(errors='replace')).hexdigest()[:16]}-{part}"


def marked(text: str, key: str, part: int = 1) -> str:
    return f"{text}\n\n`{mark(key, part)}`"


def is_marked(text: str) -> bool:
    """Whether kess posted this text."""
    return bool(_marks_at_end(text))


def once(
    key: str, lead: str, text: str, limit: int, there: Iterable[Comment], post: Callable[[str], str]
) -> str:
    """Post the parts that are not `there` yet, each under `lead`, and return the address of the first."""
    urls = {}
    for comment in there:
        for found in _marks_at_end(comment.text):
            urls[found] = comment.url
    parts = list(split(text, limit - _size(lead) - _SPARE))
    for number, part in enumerate(parts, 1):
        if mark(key, number) not in urls:
            count = f" ({number} of {len(parts)})" if len(parts) > 1 else ""
            urls[mark(key, number)] = post(marked(f"{lead}{count}\n\n{part}", key, number))
    return urls[mark(key)]


def split(text: str, limit: int) -> Iterator[str]:
    """Parts of about `limit` bytes, cut at line ends where possible. A cut fence is closed and opened again."""
    part: list[str] = []
    size = 0
    fence = ""
    for whole in text.split("\n"):
        first = limit
        if _size(whole) > limit and size < limit // 2:
            # A line that must be broken anyway begins in this part, or a heading would be posted alone.
            first = limit - size
        for line in _pieces(whole, first, limit):
            if part and size + _size(line) > limit:
                yield _closed(part, fence)
                part = [fence] if fence else []
                size = 0
            part.append(line)
            size += _size(line) + 1
            fence = _fence_after(line, fence)
    yield _closed(part, fence)


def _marks_at_end(text: str) -> list[str]:
    """Only the end counts, since a person who quotes a post of kess's goes on below it."""
    return _MARK.findall(text.rstrip()[-40:])


def _closed(lines: list[str], fence: str) -> str:
    return "\n".join([*lines, fence] if fence else lines)


def _fence_after(line: str, fence: str) -> str:
    """The line that would close the fence that is open after this one, if any is."""
    if fence.startswith(">") and not line.startswith(">"):
        fence = ""
    found = _FENCE.match(line)
    if not found:
        return fence
    here = (found[1] or "") + found[2]
    if not fence:
        return here
    closes = here.startswith(fence) and found[0] == line.rstrip()
    return "" if closes else fence


def _pieces(line: str, first: int, limit: int) -> Iterator[str]:
    """A line in pieces of at most `limit` bytes, and `first` for the first, cut at a space where one is near."""
    # The rest of a quoted line stays quoted, and the zero-width space keeps it from reading as a line's start.
    again = _QUOTE.findall(line[:6])[0] + "\u200b"
    lead, start, room = "", 0, first
    while True:
        # One character may take four bytes.
        room = max(room, 4)
        head = line[start : start + room].encode(errors="replace")[:room].decode(errors="ignore")
        if start + len(head) == len(line):
            yield lead + head
            return
        space = head.rfind(" ")
        cut = space if space > len(head) // 2 else len(head)
        yield lead + head[:cut]
        lead = again
        start += cut
        room = limit - _size(lead)


def _size(text: str) -> int:
    """In bytes, which is safe whether a service counts characters, UTF-16 units or bytes."""
    return len(text.encode(errors="replace"))
