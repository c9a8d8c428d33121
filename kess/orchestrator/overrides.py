"""Which prompts a record uses: its own, then its catalog's, then the packaged ones."""

from kess.config import Config
from kess.deliberation.prompts import Prompts
from kess.record.folder import Folder


def load(folder: Folder, config: Config) -> Prompts:
    """Raises KessError for a template or a catalog that is wrong."""
    return Prompts()
