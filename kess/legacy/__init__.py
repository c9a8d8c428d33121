"""Documents that kess did not write: the UDAU collective's shape, and notes as people type them."""

from kess.legacy.reading import question, read, read_whole
from kess.legacy.synthesis import disagreements, is_synthesis

__all__ = ["disagreements", "is_synthesis", "question", "read", "read_whole"]
