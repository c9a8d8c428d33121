"""Files as git stores them, read without a checkout."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kess.errors import KessError
from kess.git.repository import Repository
from kess.record.folder import Folder

# A partial clone would fetch what it lacks, and a replacement ref would hide a commit.
AS_STORED = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
# How many files are in memory at once while a folder is copied.
_AT_ONCE = 200


def at(git: Repository, commit: str, name: str) -> bytes | None:
    """A file as a commit has it, or None if it has no such file. Raises GitError if a partial clone lacks it."""
    if not git.ask("ls-tree", commit, "--", name):
        return None
    return git.output("cat-file", "blob", f"{commit}:./{name}", env=AS_STORED)


def read(git: Repository, ids: Iterable[str], env: dict[str, str] | None = None) -> dict[str, bytes]:
    """The content of each blob that this clone holds, by id, in one git call.

    GitPython's reader of objects refuses SHA-256 ids.
    """
    wanted = "".join(f"{blob}\n" for blob in ids).encode()
    if not wanted:
        return {}
    out = git.output("cat-file", "--batch", stdin=wanted, env=env)
    found, start = {}, 0
    while start < len(out):
        # Each is a line `ID TYPE SIZE`, the content and a line end, or only the line `ID missing`.
        end = out.index(b"\n", start) + 1
        blob, *_, size = out[start:end].decode().split()
        start = end
        if size.isdecimal():
            found[blob] = out[end : end + int(size)]
            start += int(size) + 1
    return found


@contextmanager
def copied(git: Repository, commit: str, names: Iterable[str]) -> Iterator[Folder]:
    """A temporary folder that holds these files as the commit has them."""
    with TemporaryDirectory(prefix="kess-") as home:
        copy = Folder(Path(home))
        for name in names:
            copy.path(name).parent.mkdir(parents=True, exist_ok=True)
            copy.path(name).write_bytes(git.output("cat-file", "blob", f"{commit}:./{name}"))
        yield copy


@contextmanager
def copied_folder(git: Repository, commit: str, home: str) -> Iterator[Folder]:
    """As `copied`, for all the plain files below `home`, which may be thousands."""
    files = []
    for entry in filter(None, git.run("ls-tree", "-rz", commit, "--", home).split("\0")):
        about, _, name = entry.partition("\t")
        mode, _, blob = about.split()
        if mode.startswith("100"):
            files.append((name, blob))
    with copied(git, commit, ()) as copy:
        for start in range(0, len(files), _AT_ONCE):
            some = files[start : start + _AT_ONCE]
            contents = read(git, (blob for _, blob in some), AS_STORED)
            for name, blob in some:
                if blob not in contents:
                    raise KessError(f"This partial clone lacks {name}. Use a full clone.")
                copy.path(name).parent.mkdir(parents=True, exist_ok=True)
                copy.path(name).write_bytes(contents[blob])
        yield copy
