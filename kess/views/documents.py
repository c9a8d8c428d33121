"""The standing documents: which files `[documents] paths` names, and which a draft may change."""

import logging
import os
import posixpath
from pathlib import Path

from kess.config import FILE, Config
from kess.errors import KessError
from kess.git import Repository, tracked
from kess.record.drafts import MAX_DOCUMENT_BYTES
from kess.record.folder import Folder
from kess.record.front_matter import is_markdown
from kess.text import OWN_FOLDERS, did_you_mean, one_line, refuse_conflict

log = logging.getLogger("kess")


def listed(folder: Folder, config: Config) -> list[str]:
    if not config.documents:
        return []
    # Git is not asked about the record's own folders, which may hold thousands of files.
    places = [name for name in folder.names("") if name not in (*OWN_FOLDERS, config.site_folder, ".git")]
    return [name for name in tracked.markdown(folder.root, places) if not bar(config, name)]


def read(folder: Folder, name: str) -> str:
    """With LF line ends, and any control characters as they are. Raises KessError."""
    text = folder.read(name, MAX_DOCUMENT_BYTES) or ""
    refuse_conflict(text, name)
    return text


def read_all(folder: Folder, config: Config) -> dict[str, str]:
    """By path. One bad document is reported and skipped."""
    texts = {}
    for name in listed(folder, config):
        try:
            texts[name] = read(folder, name)
        except KessError as error:
            log.warning("Skipped: %s", error)
    return texts


def from_root(folder: Folder, typed: str) -> str:
    """A typed path is from the current folder if that is in the record, unless only the root has such a file."""
    here = Path(os.path.normpath(Path.cwd() / typed))
    is_at_root = not here.exists() and (folder.root / typed).exists()
    if typed.strip() and here.is_relative_to(folder.root) and not is_at_root:
        return here.relative_to(folder.root).as_posix()
    return typed


def revisable(folder: Folder, config: Config, typed: str, *, may_be_untracked: bool = False) -> str:
    """The path as git has it, of a listed document or of a new one. Raises KessError for any other."""
    name = posixpath.normpath(typed.strip().replace("\\", "/"))
    known = listed(folder, config)
    if name in known:
        return name
    reason = bar(config, name) or _bar_on_disk(folder, name, known)
    if not reason and folder.exists(name) and not (may_be_untracked and folder.path(name).is_file()):
        reason = "git does not track it as a file. Commit it first"
    if reason:
        hint = did_you_mean(name, known, 0.8)
        raise KessError(f"{one_line(typed, 200) or 'An empty path'} cannot be revised: {reason}.{hint}")
    return name


def bar(config: Config, name: str) -> str:
    """Why no file of this name is a standing document, or nothing. Many file systems pass over case."""
    parts = name.casefold().split("/")
    if parts[0] in ("", "..") or ":" in name:
        return "it is outside the record"
    if not is_markdown(name):
        return "it is not a Markdown file"
    # Windows drops a dot or a space at the end of a name.
    if any(part.startswith(".") or part.endswith((".", " ")) for part in parts):
        return "it is hidden or in a hidden folder, as git's files and workflows are"
    for home in (*OWN_FOLDERS, config.site_folder):
        if name.casefold().startswith(f"{home.casefold()}/"):
            return f"{home}/ is kess's own"
    for home in config.folders:
        if name.casefold().startswith(f"{home.casefold()}/"):
            return f"{home}/ holds decisions, which are never rewritten"
    if not any(tracked.matches(name, pattern) for pattern in config.documents):
        return f'it is not listed. Add "{one_line(name, 200)}" to `paths`, under [documents] in {FILE}'
    return ""


def _bar_on_disk(folder: Folder, name: str, known: list[str]) -> str:
    """Why a name that is listed, and is not among the `known` documents, cannot be a new one."""
    path = folder.path(name)
    if not tracked.is_open(folder.root, name):
        return "it is closed to the agents"
    for above in path.parents[: name.count("/")]:
        if above.is_file() or (above / ".git").exists():
            return f"{above.name} is no folder of this repository"
    # This command takes no pattern, and so refuses to be told that its paths are literal.
    if Repository(folder.root).ask("--no-literal-pathspecs", "check-ignore", "--no-index", "--", f"./{name}"):
        return "git ignores it"
    if name.casefold() in map(str.casefold, known):
        return "another document has that name, in another case"
    return ""
