"""How the text of a reply reaches someone who is watching, before the reply is whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# It is no argument of `complete`, since plugins implement that too.
_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


@contextmanager
def into(pieces: list[str] | None) -> Iterator[None]:
    """Have the calls made within add their text to `pieces` as it comes. With None, nobody hears them."""
    token = _heard.set(pieces)
    try:
        yield
    finally:
        _heard.reset(token)


def is_wanted() -> bool:
    return _heard.get() is not None


def hear(text: str | None) -> None:
    """For an adapter: this is the next piece of the reply's text, and none of its reasoning."""
    pieces = _heard.get()
    if text and pieces is not None:
        pieces.append(text)
