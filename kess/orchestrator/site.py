"""Keeping site/ in step with the record."""

from kess.config import Config
from kess.record import pages
from kess.record.folder import Folder
from kess.record.git import Repository
from kess.site import build

_MIRRORED = (f"{pages.SITE}/conversations/", f"{pages.SITE}/proposals/")


def rebuild_site(folder: Folder, config: Config | None) -> pages.Written:
    return pages.write(folder, build.pages(folder, config.name if config else folder.root.name))


def site_changes(folder: Folder, git: Repository, config: Config) -> list[str]:
    """Rebuild the site, and name the pages of kess's own that are to be committed."""
    removed = rebuild_site(folder, config).removed
    changes = git.changes([pages.SITE])
    return [name for name, change in changes.items() if name in removed or _is_page(folder, name, change)]


def _is_page(folder: Folder, name: str, change: str) -> bool:
    if change == "gone":
        return name.startswith(_MIRRORED) and name.endswith(".html")
    return pages.is_generated(folder, name)
