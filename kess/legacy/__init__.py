"""Documents that kess did not write: the UDAU collective's shape, decision records, and notes as people type them."""

from kess.legacy.options import context, without_options
from kess.legacy.reading import question, read, read_whole
from kess.legacy.splits import disagreements, named_in
from kess.legacy.synthesis import is_synthesis

__all__ = [
    "context",
    "disagreements",
    "is_synthesis",
    "named_in",
    "question",
    "read",
    "read_whole",
    "without_options",
]
