"""Taking the reasoning trace out of a reply. A tag that is only mentioned, in a sentence or in code, stays."""

import json
import re
from contextlib import suppress

_NAME = "(?:think|thinking|thought)"
_TAG = re.compile(f"<(/?){_NAME}>", re.IGNORECASE)
_OPENING = re.compile(rf"\s*<{_NAME}>", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t>]*(`{3,}(?=[^`\n]*$)|~{3,})", re.MULTILINE)
# After a tag: the sentence that it stands in goes on, or ends.
_GOES_ON = re.compile(r""" +[a-zß-ÿа-я\u0590-\u06ff]|[,;:)'’”，。、；）」]|[.?!"`](?!\w|`)""")
# Before a tag: the start of a line, or the end of a sentence.
_BREAK = re.compile(r"(?:\n[ \t]*|[.!?] ?)\Z")
# Some models end a trace straight after its last word, and answer on the next line.
_LAST_WORD = re.compile(r"[A-Za-z0-9)。！？]</\w+>[ \t]*\n")


def without_traces(reply: str) -> str:
    said = _after_opening_trace(reply) if _OPENING.match(reply) else _after_unopened_trace(reply)
    # A model may think twice before it answers.
    said = _after_opening_trace(said)
    return said if _is_json(said) else _without_later_traces(said)


def before_open_trace(said: str) -> str:
    """Of a reply that is still being written, what precedes an opening tag that may yet prove to start a trace."""
    opening = None
    for tag in _tags_outside_fences(said):
        if tag[1]:
            opening = None
        elif not opening and (tag.start() == 0 or _follows_break(tag)):
            opening = tag
    return said[: opening.start()] if opening else said


def without_any_tag(reply: str) -> str:
    """The first reading, which took every tag outside backticks for the edge of a trace. Stored calls rely on it."""
    if _is_json(reply):
        return reply
    kept: list[str] = []
    position, inside = 0, False
    for tag in _TAG.finditer(reply):
        if reply.endswith("`", 0, tag.start()) and reply.startswith("`", tag.end()):
            continue
        closes = bool(tag[1])
        after_trace = inside or (closes and position == 0)
        if not after_trace:
            kept.append(reply[position : tag.start()])
        position, inside = tag.end(), not closes
    if not inside:
        kept.append(reply[position:])
    return "".join(kept)


def _after_unopened_trace(reply: str) -> str:
    """Some templates open the trace in the prompt, so that the reply only closes it."""
    if _is_json(reply):
        return reply
    was_opened = False
    for tag in _tags_outside_fences(reply):
        if not tag[1]:
            if _ends_line(tag) or _follows_break(tag):
                return reply
            was_opened = True
        elif _has_own_line(tag) or (not was_opened and _ends_thought(tag)):
            return reply[tag.end() :]
    return reply


def _after_opening_trace(reply: str) -> str:
    """What follows a trace with which the reply opens. If that was cut off, nothing does."""
    opening = _OPENING.match(reply)
    if not opening:
        return reply
    may_be_mention = _GOES_ON.match(reply, opening.end())
    first_closing = None
    for tag in _TAG.finditer(reply, opening.end()):
        if tag[1] and (_ends_thought(tag) or not (may_be_mention or _is_set_apart(tag))):
            return reply[tag.end() :]
        if tag[1]:
            first_closing = first_closing or tag
    if first_closing and not (may_be_mention and _goes_on(first_closing)):
        return reply[first_closing.end() :]
    return reply if may_be_mention else ""


def _without_later_traces(reply: str) -> str:
    """Further on, a trace is a pair of tags that stands between two sentences."""
    kept, position, opening = [], 0, None
    for tag in _tags_outside_fences(reply):
        if not tag[1]:
            opening = tag if _follows_break(tag) and not _goes_on(tag) else None
        elif opening:
            if not _goes_on(tag):
                kept.append(reply[position : opening.start()])
                position = tag.end()
            opening = None
    return "".join([*kept, reply[position:]])


def _tags_outside_fences(reply: str) -> list[re.Match[str]]:
    tags: list[re.Match[str]] = []
    position, opening = 0, None
    for fence in _FENCE.finditer(reply):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]):
            tags += _TAG.finditer(reply, position, opening.start())
            position, opening = fence.end(), None
    return [*tags, *_TAG.finditer(reply, position)]


def _ends_thought(tag: re.Match[str]) -> bool:
    if tag.start() == 0 or _follows_break(tag):
        return not _goes_on(tag)
    return bool(_LAST_WORD.match(tag.string, tag.start() - 1))


def _is_set_apart(tag: re.Match[str]) -> bool:
    """Whether it stands as a word of its own, after a space or a quotation mark."""
    return tag.string[tag.start() - 1] in " `\"'“‘(" and _goes_on(tag)


def _goes_on(tag: re.Match[str]) -> bool:
    return bool(_GOES_ON.match(tag.string, tag.end()))


def _follows_break(tag: re.Match[str]) -> bool:
    return bool(_BREAK.search(tag.string, max(0, tag.start() - 4), tag.start()))


def _ends_line(tag: re.Match[str]) -> bool:
    return tag.string.startswith(("\n", "\r"), tag.end())


def _has_own_line(tag: re.Match[str]) -> bool:
    return tag.string.endswith("\n", 0, tag.start()) and _ends_line(tag)


def _is_json(reply: str) -> bool:
    """Inside one whole JSON object, a tag is only quoted."""
    if reply.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            json.loads(reply, strict=False)
            return True
    return False
