"""Keeping site/ in step with the record, and building the same site elsewhere."""

from pathlib import Path

from kess.config import Config
from kess.git import Repository
from kess.record import pages
from kess.record.cache import marks
from kess.record.folder import SITE, Folder
from kess.site.build import Site
from kess.views.standing import Standing


def rebuild_site(folder: Folder, config: Config) -> pages.Written:
    return pages.write(folder, Site(Standing(folder, config)).pages())


def publish_site(folder: Folder, out: Path, url: str = "") -> pages.Written:
    return pages.publish(folder, out, Site(Standing.of(folder), published=True, url=url).pages())


def sources(folder: Folder) -> list[dict[str, int]]:
    """A value that changes whenever a file does that the site is built from."""
    top = marks.of(folder, "", (name for name in folder.names("") if "." in name[1:]), own=True)
    return [top, *(marks.by_path(folder, home) for home in ("conversations", "proposals", "state"))]


def site_changes(folder: Folder, git: Repository, config: Config) -> list[str]:
    """Rebuild the site, and name the pages of kess's own that are to be committed."""
    rebuild_site(folder, config)
    changes = git.changes([SITE])
    gone = [name for name, change in changes.items() if change == "gone"]
    return [*_once_generated(git, gone), *(name for name in changes if pages.is_generated(folder, name))]


def _once_generated(git: Repository, gone: list[str]) -> list[str]:
    """Those of the deleted files that kess generated, which only the last commit can tell."""
    if not gone:
        return []
    places = gone if len(gone) < 200 else [SITE]
    marked = git.ask("grep", "-lzF", "-e", pages.MARK, "HEAD", "--", *places)
    names = set((marked or "").split("\0"))
    return [name for name in gone if f"HEAD:{name}" in names]
