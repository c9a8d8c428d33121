"""The folders that `[record] folders` names, whose Markdown is read where it lies, as older documents."""

import logging
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PureWindowsPath

from kess import config
from kess.errors import KessError
from kess.git import Repository, added, tracked
from kess.record import cache
from kess.record.cache import marks
from kess.record.folder import MAX_CONFIG_BYTES, Folder
from kess.text import OWN_FOLDERS, one_line

log = logging.getLogger("kess")


def files(folder: Folder) -> list[str]:
    """Git is asked only where the config names a folder. One that cannot be used is reported and passed over."""
    homes, site = _named(folder)
    if not homes:
        return []
    try:
        allowed = tracked.markdown(folder.root, homes)
    except KessError as error:
        _warn_once(f"[record] folders are passed over. {error}")
        return []
    for home in homes:
        if not any(name.startswith(f"{home}/") for name in allowed):
            _pass_over(home, "holds no Markdown that git tracks. Check the name, and `git add` its files.")
    below = tuple(f"{home}/" for home in homes)
    return [name for name in allowed if name.startswith(below) and not _is_within(name, site)]


def marked(folder: Folder) -> dict[str, int]:
    """The mark of each of `files`. It also changes with the day that git gives the file."""
    names = files(folder)
    if not names:
        return {}
    days, found = _days(folder), {}
    for name, mark in marks.of(folder, "", names).items():
        day = int(days.get(name, "0").replace("-", ""))
        found[name] = time.time_ns() if mark == marks.UNSETTLED else hash((mark, day))
    return found


def day_added(folder: Folder, name: str) -> str:
    """Empty if no commit holds the file yet, or if this clone lacks the one that added it."""
    day = _days(folder).get(name, "")
    if not day and added.is_shallow(Repository(folder.root)):
        _warn_once("Some documents are undated, as this clone is shallow. Run `git fetch --unshallow`.")
    return day


def _days(folder: Folder) -> dict[str, str]:
    git, (homes, _) = Repository(folder.root), _named(folder)
    history = added.history_key(git)
    if not (homes and history):
        return {}
    return dict(cache.remembered(folder, "added", (), lambda: added.days(git, homes), (history, homes)))


def _named(folder: Folder) -> tuple[Sequence[str], str]:
    """The folders that may be read, and the site's."""
    try:
        typed, site = config.folders_and_site(folder.read(config.FILE, MAX_CONFIG_BYTES) or "")
    except KessError:
        # Whoever needs the config reports its fault, and some readers work without one.
        return (), ""
    usable = []
    for home in typed:
        if fault := _fault(folder, home, site):
            _pass_over(home, fault)
        else:
            usable.append(home)
    return usable, site


def _fault(folder: Folder, home: str, site: str) -> str:
    if home == ".":
        return "is the whole record. Name the folder that holds the notes."
    # Windows reads both kinds of slash, and drives too.
    path = PureWindowsPath(home)
    if path.anchor or home.startswith("~") or ".." in path.parts:
        return "is not a path down from the record's root. Write one such as docs/decisions."
    if tracked.CLOSED.search(home):
        return "is closed to the agents. Name another folder."
    if any(_is_within(home, own) for own in (*OWN_FOLDERS, site)):
        return "belongs to the record itself. Take it off the list."
    try:
        folder.path(home)
    except KessError as error:
        return f"cannot be read: {error}"
    return ""


def _is_within(name: str, home: str) -> bool:
    return f"{name}/".casefold().startswith(f"{home}/".casefold())


def _pass_over(home: str, why: str) -> None:
    _warn_once(f'{config.FILE}: "{one_line(home, 200)}" in [record] folders is passed over, as it {why}')


@lru_cache(1000)
def _warn_once(message: str) -> None:
    """One command lists the folders several times."""
    log.warning("%s", message)
