"""Where the site lies in this clone, and where it lay before `[site] folder` was changed."""

import os
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath

from kess import config as settings
from kess import site_folder
from kess.config import Config
from kess.errors import KessError
from kess.git import Repository, blobs, tracked
from kess.record.folder import MAX_CONFIG_BYTES, PUBLISHED, SCRATCH, STALE_SITE, Folder
from kess.record.front_matter import is_markdown

# Each folder that the site is known to have had, one a line. The first is that of the last build.
_KNOWN = f"{SCRATCH}/site-folders"


def require_usable(folder: Folder, config: Config) -> None:
    """Raise KessError for what is wrong with the site's folder, and only the files can show."""
    home = config.site_folder
    if home == site_folder.DEFAULT:
        folder.path(home)
    else:
        _require_own(folder, home)
    if config.documents and tracked.in_repository(folder.root):
        for name in sorted(tracked.listed(folder.root, "--cached", "--", home)):
            if is_markdown(name) and any(tracked.matches(name, pattern) for pattern in config.documents):
                raise site_folder.refusal(home, f"holds {name}, one of the [documents]")


def former(folder: Folder, config: Config) -> list[str]:
    """The other folders in which pages of this record's site may be left."""
    home, known = config.site_folder, []
    with suppress(KessError):
        known = (folder.read(_KNOWN, MAX_CONFIG_BYTES) or "").splitlines()
    # A merge may bring the pages of a clone or a parent that keeps them elsewhere.
    if known[:1] != [home] or folder.exists(f"{SCRATCH}/{STALE_SITE}"):
        known = list(dict.fromkeys([home, site_folder.DEFAULT, *known, *_in_history(folder)]))
        with suppress(OSError):
            folder.write(_KNOWN, "".join(f"{name}\n" for name in known if name.isprintable()))
    return [name for name in known if name != home and _could_be_left(folder, name)]


def _require_own(folder: Folder, home: str) -> None:
    """The way to it has only folders, and none of them is another repository or record."""
    place = folder.root
    for part in home.split("/"):
        place /= part
        name = place.relative_to(folder.root).as_posix()
        if len(part.encode()) > 255:
            raise site_folder.refusal(home, "is too long for a folder's name")
        if os.path.islink(place):  # noqa: PTH114
            raise site_folder.refusal(home, f"leads through the link {name}")
        if folder.exists(name) and not place.is_dir():
            raise site_folder.refusal(home, f"leads through the file {name}")
        if os.path.lexists(place / ".git") or os.path.lexists(place / settings.FILE):
            raise site_folder.refusal(home, f"is in {name}, a repository or a record of its own")


def _could_be_left(folder: Folder, name: str) -> bool:
    """The history and .kess/ may be a stranger's, so a former folder is held to the rules of a present one."""
    try:
        site_folder.require_sound(name)
        _require_own(folder, name)
        # What `site build --out` has since put there is meant to stay.
        return name == PurePosixPath(name).as_posix() and not folder.exists(f"{name}/{PUBLISHED}")
    except KessError:
        return False


def _in_history(folder: Folder) -> list[str]:
    """Each value that the key has in a commit."""
    if not tracked.in_repository(folder.root):
        return []
    git = Repository(folder.root)
    commits = git.ask("rev-list", "--full-history", "HEAD", "--", settings.FILE) or ""
    names = []
    for data in blobs.read(git, [f"{commit}:./{settings.FILE}" for commit in commits.split()]).values():
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            typed = tomllib.loads(data[:MAX_CONFIG_BYTES].decode("utf-8-sig"))["site"]["folder"]
            names.append(PurePosixPath(typed.strip()).as_posix())
    return names
