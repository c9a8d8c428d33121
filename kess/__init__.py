"""A standing collective of language models whose only memory is a git repository.

What `__all__` lists is public, and nothing else.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from kess.errors import KessError
from kess.version import __version__

__all__ = ["Conversation", "KessError", "Outcome", "Record", "SearchResult", "__version__", "extend", "open"]

if TYPE_CHECKING:
    from kess import extend
    from kess.api import Record, open
    from kess.orchestrator.outcome import Outcome
    from kess.record.conversation import Conversation
    from kess.views.search import SearchResult
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and most need little of it.
        if name == "extend":
            return import_module("kess.extend")
        if name in __all__:
            return getattr(import_module("kess.api"), name)
        raise AttributeError(f"module 'kess' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
