"""Other people's words, made to do nothing on a forge. A zero-width space breaks each trigger, unseen."""

import re

from kess.markdown import loses_words, to_html
from kess.text import printable

_SPACE = "\u200b"
# The space goes after each match, and so ends it. Code is no exception, since bots read the raw text.
_TRIGGERS = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # Mentions, tags and hidden comments.
        r"[@<](?=[^\s\u200b])",
        # #12, AB#12 and a smart commit's #close; !12 and images.
        r"#(?=[^\s#\u200b])|!(?=[\w\[*~`])",
        # Entities and escapes could spell any of the others. &12 is a GitLab epic.
        r"&(?=[#\d]|\w++;)|\\(?=[!-/:-@\[-`{-~]|\Z)",
        # KEY-1 and GH-12, with or without emphasis in them, and the marks of posts.py.
        r"(?:[A-Z][\d_*~`]*+|g[_*~`]*+h[_*~`]*+)-(?=[_*~`]*+\d)|kess-(?=[0-9a-f]{16})",
        # An issue's address is a reference to it. Other addresses still work.
        r"(?i)/(?=(?:issues|pulls?|pullrequest|merge_requests|_?work_?items|discussions|epics|commits?)/)",
        # Links and their definitions hide an address or a title.
        r"\](?=[(:])",
        # Jira's mentions, GitLab's [[_TOC_]], and the many ways to skip a build.
        r"(?i)\[(?=~|\[_|(?:[a-z]++[ _-]++)?skip|no[ _-]ci)|no_(?=ci)",
        # A speaker's line.
        r"\*(?=\[)",
        # Quick actions and Prow's commands.
        r"^(?:[^\w\n]|_)*/(?=[^\W_])",
        # A commit's trailers, such as Co-authored-by.
        r"^[^\w\n]*+[A-Za-z0-9]++-(?=[\w-]*+[ \t]*+:)|BREAKING(?= CHANGE)",
    )
)
# What reads as a speaker's name, and fences that a forge draws or applies.
_IMPOSING = re.compile(r"(?i)\[[^\[\]]*agent|(?:```|~~~) *+(?:mermaid|plantuml|suggestion)")


def inert(text: str) -> str:
    """One line, or plain text, that mentions nobody, refers to no issue and gives no command."""
    text = printable(text).replace("\u2028", " ").replace("\u2029", " ")
    for trigger in _TRIGGERS:
        text = trigger.sub(rf"\g<0>{_SPACE}", text)
    return text


def quoted(text: str) -> str:
    """A block quote, to be followed by a blank line. Markdown that would mislead is shown as code."""
    text = inert(text).strip("\n")
    quote = _prefixed("> ", text)
    unadorned = re.sub(f"[*_{_SPACE}]", "", text)
    if _IMPOSING.search(unadorned) or loses_words(text, to_html(quote)):
        return _prefixed(">     ", text)
    return quote


def _prefixed(lead: str, text: str) -> str:
    return "\n".join(lead + line if line else ">" for line in text.split("\n"))
