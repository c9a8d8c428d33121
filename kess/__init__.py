"""A standing collective of language models whose only memory is a git repository.

What `__all__` lists is public, and nothing else.
"""

from kess.api import Record, open
from kess.errors import KessError
from kess.orchestrator.outcome import Outcome
from kess.record.conversation import Conversation
from kess.version import __version__

__all__ = ["Conversation", "KessError", "Outcome", "Record", "__version__", "open"]
