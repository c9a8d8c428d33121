"""A catalog: the prompts of one commit of another repository, fetched once and verified at every use."""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kess.config import FILE
from kess.errors import KessError, file_faults
from kess.git import GitError, Repository
from kess.models.weights import cache_folder
from kess.text import one_line

ALLOW_FILE = "KESS_ALLOW_FILE_CATALOG"
MAX_FILES = 500
_MAX_OBJECT_BYTES = 5_000_000
_TIMEOUT_SECONDS = 180
# How the modes in a git tree begin.
_FOLDER, _FILE, _LINK = "40000", "10", "12"
_HOST = r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_USER = r"\w[\w.-]*@"
_REMOTE = re.compile(
    rf"(https://|ssh://({_USER})?){_HOST}(:\d+)?/[^\s?#]+|{_USER}{_HOST}:[\w~/][^\s?#]*", re.ASCII
)
# Nothing may ask a question, run from a hook, or stand in for an object.
_SETTINGS = {
    "GIT_DIR": ".",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_NO_REPLACE_OBJECTS": "1",
}

log = logging.getLogger("kess")


@dataclass(frozen=True)
class File:
    name: str
    is_link: bool
    data: bytes


class _Unsound(Exception):
    """The objects are not those of the pinned commit."""


def read(url: str | None, commit: str | None, limit: int) -> list[File]:
    """The commit's `prompts/*.md`, each of at most `limit` bytes."""
    url, commit = _pin(url, commit)
    key = hashlib.sha256(url.encode()).hexdigest()[:16]
    with file_faults():
        place = cache_folder().absolute() / "catalogs" / f"{commit}-{key}"
        if not place.is_dir():
            _fetch(url, commit, place, limit)
        try:
            return _prompts(Repository(place), commit, limit)
        except (_Unsound, GitError):
            raise KessError(
                f"The cached catalog does not match the pinned commit {commit}. Delete {place}, and the next "
                "run fetches it again."
            ) from None


def _pin(url: str | None, commit: str | None) -> tuple[str, str]:
    url, commit = (url or "").strip(), (commit or "").strip().lower()
    if not url:
        raise KessError(f'{FILE}: [prompts] has a commit and no catalog. Add catalog = "URL", or remove it.')
    if url.startswith("file://"):
        if not _files_allowed():
            raise KessError(
                f"{FILE}: [prompts] catalog is on this machine, and a record may not read outside itself. "
                f"If you trust this record, set {ALLOW_FILE}=1."
            )
    elif not _REMOTE.fullmatch(url):
        # The address is not quoted, since it may hold a password.
        raise KessError(
            f"{FILE}: [prompts] catalog is not a usable git URL. Write https://HOST/PATH, ssh://HOST/PATH or "
            "USER@HOST:PATH, with no password or token."
        )
    if not url.isprintable():
        raise KessError(f"{FILE}: [prompts] catalog holds a control character. Type the URL again.")
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise KessError(
            f"{FILE}: [prompts] commit must be a full commit id, since a branch, a tag or a short id can come to "
            "mean other prompts. `git rev-parse 'NAME^{commit}'` in a clone of the catalog prints it."
        )
    return url, commit


def _files_allowed() -> bool:
    return os.environ.get(ALLOW_FILE, "").strip().lower() not in ("", "0", "false", "no")


def _algorithm(commit: str) -> str:
    return "sha1" if len(commit) == 40 else "sha256"


def _fetch(url: str, commit: str, place: Path, limit: int) -> None:
    log.info("Fetching the catalog of prompts.")
    env = _SETTINGS | {"GIT_ALLOW_PROTOCOL": "https:ssh:file" if _files_allowed() else "https:ssh"}
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
    place.parent.mkdir(parents=True, exist_ok=True)
    # Only a verified copy gets the cache's name, so a kill or a second run cannot leave half of one.
    with tempfile.TemporaryDirectory(dir=place.parent, prefix="draft-") as scratch:
        draft = Path(scratch) / "objects.git"
        draft.mkdir()
        git = Repository(draft)
        git.run("init", "--quiet", "--bare", "--template=", f"--object-format={_algorithm(commit)}", env=env)
        git.run("config", "core.hooksPath", os.devnull, env=env)
        try:
            try:
                git.run(*fetch, "--depth=1", "--", url, commit, env=env, timeout=_TIMEOUT_SECONDS)
            except GitError as error:
                if "had no answer" in str(error):
                    raise
                # Some servers give out no commit by its id, and some no shallow history.
                refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
                git.run(*fetch, "--", url, *refs, env=env, timeout=_TIMEOUT_SECONDS)
            _prompts(git, commit, limit)
        except GitError as error:
            raise KessError(
                f"Cannot fetch the catalog {one_line(url, 200)}. {str(error).rstrip('.')}. Check [prompts] catalog "
                f"in {FILE}, and that git can read it without asking for a password."
            ) from None
        except _Unsound:
            raise KessError(
                f"The catalog {one_line(url, 200)} has no commit {commit}. Check [prompts] commit in {FILE}: it "
                "must be the id of a commit that was pushed, and not of a tag."
            ) from None
        try:
            draft.rename(place)
        except OSError:
            if not place.is_dir():
                raise


def _prompts(git: Repository, commit: str, limit: int) -> list[File]:
    """Each object is checked against the id that its parent gives, starting from the pinned commit."""
    [head] = _objects(git, "commit", {commit: "its commit"}, _MAX_OBJECT_BYTES).values()
    found = re.match(rb"tree ([0-9a-f]+)\n", head)
    if not found:
        raise _Unsound
    entries = []
    for mode, name, tree in _entries(git, found[1].decode()):
        if (mode, name) == (_FOLDER, "prompts"):
            entries = [
                (mode, name, oid)
                for mode, name, oid in _entries(git, tree)
                if mode.startswith((_FILE, _LINK)) and name.endswith(".md")
            ]
            break
    if not 0 < len(entries) <= MAX_FILES:
        raise KessError(
            f"The catalog has {len(entries)} files prompts/*.md at {commit[:12]}, and must have 1 to {MAX_FILES}. "
            f"Check [prompts] in {FILE}."
        )
    blobs = _objects(git, "blob", {oid: f"prompts/{name}" for _, name, oid in entries}, limit)
    return [File(name, mode.startswith(_LINK), blobs[oid]) for mode, name, oid in entries]


def _entries(git: Repository, tree: str) -> Iterator[tuple[str, str, str]]:
    data = _objects(git, "tree", {tree: "a folder"}, _MAX_OBJECT_BYTES)[tree]
    entry = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), re.DOTALL)
    at = 0
    while at < len(data):
        found = entry.match(data, at)
        if not found:
            raise _Unsound
        yield found[1].decode(), one_line(found[2].decode(errors="replace")), found[3].hex()
        at = found.end()


def _objects(git: Repository, kind: str, wanted: dict[str, str], limit: int) -> dict[str, bytes]:
    """Git trusts its own store when it reads, so the hashing is done here. `wanted` names each id."""
    asked = "".join(f"{oid}\n" for oid in wanted).encode()
    headers = git.run("cat-file", "--batch-check", stdin=asked, env=_SETTINGS).split("\n")
    sizes = []
    for (oid, name), header in zip(wanted.items(), headers, strict=True):
        if not header.startswith(f"{oid} {kind} "):
            raise _Unsound
        size = int(header.split()[2])
        sizes.append(size)
        if size > limit:
            raise KessError(
                f"In the catalog, {name} has {size:,} bytes, and the limit is {limit:,}. Shorten it."
            )
    stream = git.output("cat-file", "--batch", stdin=asked, env=_SETTINGS)
    objects, at = {}, 0
    for oid, header, size in zip(wanted, headers, sizes, strict=True):
        start = at + len(header) + 1
        objects[oid] = stream[start : start + size]
        at = start + size + 1
        if hashlib.new(_algorithm(oid), f"{kind} {size}\0".encode() + objects[oid]).hexdigest() != oid:
            raise _Unsound
    return objects
