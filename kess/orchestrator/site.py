"""Keeping the site in step with the record, and building the same site elsewhere."""

import os
from pathlib import Path

from kess.config import Config
from kess.git import Repository, tracked
from kess.orchestrator import site_place
from kess.record import folders, pages
from kess.record.cache import marks
from kess.record.folder import Folder
from kess.site.build import Site
from kess.views import writings
from kess.views.standing import Standing


def rebuild_site(folder: Folder, config: Config) -> pages.Written:
    site_place.require_usable(folder, config)
    site = Site(Standing(folder, config))
    former = site_place.former(folder, config)
    return pages.write(folder, config.site_folder, site.pages(), former, config.folders)


def publish_site(folder: Folder, out: Path, url: str = "") -> pages.Written:
    standing = Standing.of(folder)
    taken = [standing.config.site_folder, *standing.config.folders] if standing.config else []
    return pages.publish(folder, out, Site(standing, published=True, url=url).pages(), taken)


def sources(folder: Folder) -> list[object]:
    """A value that changes whenever a file does that the site is built from, or the history that it cites."""
    top = marks.of(folder, "", (name for name in folder.names("") if "." in name[1:]), own=True)
    own = [marks.by_path(folder, home) for home in ("conversations", "proposals", "state")]
    head = Repository(folder.root).head() if tracked.in_repository(folder.root) else None
    return [top, own, folders.marked(folder), writings.marked(folder), head]


def site_changes(folder: Folder, git: Repository, config: Config) -> list[str]:
    """Rebuild the site, and name the pages of kess's own that are to be committed."""
    rebuild_site(folder, config)
    changes = git.changes([config.site_folder])
    gone = [name for name, change in changes.items() if change == "gone"]
    places = gone if len(gone) < 200 else [config.site_folder]
    deleted = deleted_pages(folder, git, [*places, *site_place.former(folder, config)])
    return [*deleted, *(name for name in changes if pages.is_generated(folder, name))]


def deleted_pages(folder: Folder, git: Repository, places: list[str]) -> list[str]:
    """The files there that are gone and that kess generated, which only the last commit can tell."""
    if not places:
        return []
    found = git.ask("grep", "-lzF", "-e", pages.MARK, "HEAD", "--", *places) or ""
    marked = [name.removeprefix("HEAD:") for name in found.split("\0") if pages.could_be_page(name)]
    return [name for name in marked if not os.path.lexists(folder.root / name)]
