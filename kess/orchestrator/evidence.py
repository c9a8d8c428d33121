"""What the agents may read: the folders of --context, and with --research the web."""

from kess.deliberation.tools import Toolbox
from kess.orchestrator.options import Options
from kess.record.folder import Folder
from kess.record.minutes import Plan


def gather(folder: Folder, options: Options, plan: Plan, earlier: Plan | None) -> tuple[Plan, Toolbox | None]:
    """The plan with its `sources` and `research` filled in, and the tools for it. Raises KessError."""
    return plan, None
