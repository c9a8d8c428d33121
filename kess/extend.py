"""All that a plugin may import. `docs/extending.md` says which members of each are promised."""

from kess.deliberation.protocols import Protocol
from kess.deliberation.synthesis import synthesise
from kess.deliberation.table import Table
from kess.models.call import CallError, Model, Reply, Request, Usage
from kess.record.minutes import Minutes, Plan

__all__ = [
    "CallError",
    "Minutes",
    "Model",
    "Plan",
    "Protocol",
    "Reply",
    "Request",
    "Table",
    "Usage",
    "synthesise",
]
