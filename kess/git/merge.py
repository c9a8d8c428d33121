"""A merge commit made in an index of its own, so that neither a conflict nor a kill leaves half of one."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from kess import config
from kess.errors import KessError
from kess.git import blobs
from kess.git.repository import GitError, Repository
from kess.record import agenda, agenda_merge, corrections, pages
from kess.record.agenda_merge import Foreign
from kess.record.folder import CHARTER
from kess.text import decode, listing

# A collective's config, charter and prompts are never taken from another collective.
_OWN = (config.FILE, CHARTER.lower(), "prompts")
# The line by which a retracted conversation, proposal or receipts file is known. Quoted text cannot hold it.
_TOMBSTONE = re.compile(
    rb'^(status: retracted|retracted: true|\{"kind": "result", "outcome": "retracted".*)\r?$', re.M
)
_FILE_MODES = ("100644", "100755")


@dataclass(frozen=True)
class _Blob:
    mode: str
    id: str


class _Sides(NamedTuple):
    """A file in the common ancestor, here and on the remote. None where it is absent."""

    base: _Blob | None
    ours: _Blob | None
    theirs: _Blob | None


class Conflict(KessError):
    """Only a person can join the two sides."""


def merged_tree(git: Repository, base: str, ours: str, theirs: str, foreign: Foreign | None) -> str:
    """The id of the merged tree, whose site is one side's and has to be rebuilt. Raises Conflict."""
    top, prefix = git.top, git.prefix
    with tempfile.TemporaryDirectory(prefix="kess-") as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        top.run("read-tree", "-m", "-i", "--aggressive", base, ours, theirs, env=index)
        unsettled = _unmerged(top.run("ls-files", "--unmerged", "-z", env=index))
        settled: dict[str, _Blob | None] = {}
        if foreign:
            for path, (mine, other) in differences(top, ours, theirs).items():
                if _stays_ours(path, prefix, unsettled):
                    settled[path] = mine
                elif path == prefix + agenda.FILE:
                    unsettled[path] = _Sides(_blob_at(top, base, path), mine, other)
        settled |= _retractions(git, ours, theirs, unsettled)
        unsettled = {path: sides for path, sides in unsettled.items() if path not in settled}
        settled |= _joined(git, unsettled, foreign)
        if conflicts := [path.removeprefix(prefix) for path in unsettled if path not in settled]:
            raise Conflict(f"Both sides changed {named(conflicts)}.")
        top.run("update-index", "-z", "--index-info", stdin=_index_lines(settled, len(ours)), env=index)
        return top.run("write-tree", env=index)


def _stays_ours(path: str, prefix: str, unsettled: Mapping[str, _Sides]) -> bool:
    """Whether a merge with another collective leaves this file as it is here."""
    if not path.startswith(prefix):
        return False
    # In lower case, as some file systems would take it.
    name = path.lower().removeprefix(prefix.lower())
    return name.partition("/")[0] in _OWN or (name.startswith("proposals/") and path in unsettled)


def _joined(
    git: Repository, unsettled: Mapping[str, _Sides], foreign: Foreign | None
) -> dict[str, _Blob | None]:
    """One version of each file that both sides changed, leaving out those that only a person can join."""
    top, prefix = git.top, git.prefix
    texts = _read(top, chain(*unsettled.values()))
    settled: dict[str, _Blob | None] = {}
    for path, sides in unsettled.items():
        if any(blob and blob.mode not in _FILE_MODES for blob in sides):
            continue
        old, here, there = (texts[blob.id] if blob else b"" for blob in sides)
        if path == prefix + agenda.FILE:
            settled[path] = _store(top, "100644", _agenda(old, here, there, foreign))
        elif path.startswith(prefix) and _generated(path, (sides.ours, sides.theirs), texts):
            settled[path] = sides.ours
        elif sides.ours and sides.theirs:
            text = by_line(top, old, here, there)
            if text is not None:
                we_kept_mode = sides.base and sides.base.mode == sides.ours.mode
                settled[path] = _store(top, sides.theirs.mode if we_kept_mode else sides.ours.mode, text)
    return settled


def _retractions(
    git: Repository, ours: str, theirs: str, unsettled: Mapping[str, _Sides]
) -> dict[str, _Blob | None]:
    """A tombstone wins over whatever the other side did meanwhile, and takes late corrections with it."""
    top, prefix = git.top, git.prefix
    changed = differences(top, ours, theirs)
    notices = corrections.by_conversation(
        path.removeprefix(prefix) for path in changed if path.startswith(prefix)
    )
    homes = (f"{prefix}conversations/", f"{prefix}proposals/")
    disputed = [path for path in unsettled if path.startswith(homes)]
    corrected = [prefix + name for name in notices]
    watched = {path: changed.get(path, ()) for path in disputed + corrected}
    texts = _read(top, chain(*watched.values()))
    settled: dict[str, _Blob | None] = {}
    for path, sides in watched.items():
        tombstones = [blob for blob in sides if blob and _TOMBSTONE.search(texts.get(blob.id, b""))]
        if tombstones:
            settled[path] = tombstones[-1]
            for correction in notices.get(path.removeprefix(prefix), ()):
                settled[prefix + correction] = None
    return settled


def commit(git: Repository, tree: str, parents: Iterable[str], message: str, author: str) -> str:
    # Unlike `git commit`, commit-tree does not look at this setting.
    signed = ["-S"] if git.ask("config", "--type=bool", "commit.gpgsign") == "true" else []
    links = []
    for parent in parents:
        links += ["-p", parent]
    return git.run("commit-tree", *signed, *links, "-m", message, tree, env=git.identity(author))


def differences(top: Repository, one: str, other: str) -> dict[str, tuple[_Blob | None, _Blob | None]]:
    """Each file that differs between two trees, by its path from the repository's top."""
    words = top.run("diff-tree", "-r", "-z", "--no-renames", one, other).split("\0")
    found = {}
    for facts, path in zip(words[::2], words[1::2], strict=False):
        first_mode, second_mode, first, second, _ = facts.removeprefix(":").split()
        found[path] = _blob(first_mode, first), _blob(second_mode, second)
    return found


def named(paths: list[str]) -> str:
    """The paths as a phrase of ten items at most."""
    if len(paths) > 10:
        paths = [*paths[:9], f"{len(paths) - 9} more files"]
    return listing(paths)


def _blob(mode: str, blob_id: str) -> _Blob | None:
    return _Blob(mode, blob_id) if int(mode) else None


def _blob_at(top: Repository, tree: str, path: str) -> _Blob | None:
    facts = top.run("ls-tree", tree, "--", path).split()
    return _Blob(facts[0], facts[2]) if facts else None


def _unmerged(listed: str) -> dict[str, _Sides]:
    stages: dict[str, dict[str, _Blob]] = {}
    for line in filter(None, listed.split("\0")):
        facts, _, path = line.partition("\t")
        mode, blob_id, stage = facts.split()
        stages.setdefault(path, {})[stage] = _Blob(mode, blob_id)
    return {path: _Sides(held.get("1"), held.get("2"), held.get("3")) for path, held in stages.items()}


def _read(top: Repository, wanted: Iterable[_Blob | None]) -> dict[str, bytes]:
    """Contents by id, in one git call, since a new version of kess may change every page on both sides."""
    ids = {blob.id for blob in wanted if blob and blob.mode in _FILE_MODES}
    texts = blobs.read(top, ids)
    if lacking := ids - texts.keys():
        raise GitError(f"This clone lacks the object {min(lacking)}. Run `git fetch`, or clone it anew.")
    return texts


def _generated(path: str, sides: Iterable[_Blob | None], texts: Mapping[str, bytes]) -> bool:
    """A page is known by its mark and not its place, since the two sides may keep the site in different folders."""
    return pages.could_be_page(path) and all(pages.is_marked(texts[blob.id]) for blob in sides if blob)


def _agenda(old: bytes, here: bytes, there: bytes, foreign: Foreign | None) -> bytes:
    texts = []
    for data, place in ((old, None), (here, "committed here"), (there, "on the remote")):
        try:
            text = decode(data, agenda.FILE)
            agenda.Agenda(text)
        except KessError as error:
            if place:
                raise Conflict(f"The agenda {place} cannot be read. {error}") from None
            # With no ancestor every thread counts as added, so none is lost.
            text = ""
        texts.append(text)
    return agenda_merge.merge(texts[0], texts[1], texts[2], foreign).encode("utf-8", "backslashreplace")


def by_line(git: Repository, old: bytes, here: bytes, there: bytes) -> bytes | None:
    """None if the two sides changed the same lines, or lines that touch."""
    with tempfile.TemporaryDirectory(prefix="kess-") as scratch:
        files = {Path(scratch, "ours"): here, Path(scratch, "base"): old, Path(scratch, "theirs"): there}
        for path, data in files.items():
            path.write_bytes(data)
        try:
            return git.output("merge-file", "--stdout", "--quiet", *map(str, files))
        except GitError:
            return None


def _store(top: Repository, mode: str, data: bytes) -> _Blob:
    return _Blob(mode, top.run("hash-object", "-w", "--stdin", stdin=data))


def _index_lines(settled: Mapping[str, _Blob | None], id_length: int) -> bytes:
    # Mode 0 clears every stage of a path.
    lines = [f"0 {'0' * id_length}\t{path}\0" for path in settled]
    lines += [f"{blob.mode} {blob.id}\t{path}\0" for path, blob in settled.items() if blob]
    return os.fsencode("".join(lines))
