"""From a value of --context to a folder on this machine, and the files in it that may be read."""

import hashlib
import re
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from kess.errors import KessError
from kess.evidence.masking import masked
from kess.git import GitError, Repository
from kess.git.tracked import CLOSED, in_repository, is_open, listed
from kess.text import one_line

CLONE_SECONDS = 300
KEEP_CLONE_SECONDS = 86_400

_SCP = re.compile(r"\w[\w.-]*@(\w[\w.-]*:(?!:).+)")
_REMOTE_ENV = {
    "GIT_ALLOW_PROTOCOL": "https:ssh:file",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LFS_SKIP_SMUDGE": "1",
}


@dataclass(frozen=True)
class Source:
    """`label` may be published, and `root` may not."""

    label: str
    root: Path
    # If there are any, the only files that may be read.
    only: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The folder's name as the agents see it."""
        last = re.split("[/:]", self.label)[-1].removesuffix(".git")
        return re.sub(r"[^\w.-]+", "-", last) or "files"


def is_url(given: str) -> bool:
    return "://" in given or bool(_SCP.fullmatch(given))


def local(given: str) -> Source:
    try:
        root = Path(given).expanduser().resolve()
        found = bool(given) and root.is_dir()
    except (OSError, RuntimeError, ValueError):
        found = False
    if not found:
        raise KessError(f"--context {one_line(given)} is not a folder. Name a folder, or a git URL.")
    if CLOSED.search(root.as_posix()):
        raise KessError(f"--context {one_line(given)} is closed to the agents. Name another folder.")
    return Source(one_line(root.name) or "files", root)


def label_of(url: str) -> str:
    """The URL without credentials, or the last part of one that names a folder of this machine."""
    scp = _SCP.fullmatch(url)
    if scp and "://" not in url:
        return one_line(scp[1].rstrip("/"))
    try:
        parts = urlsplit(url)
        if parts.scheme == "file":
            folder = Path(parts.path.rstrip("/").removesuffix("/.git"))
            return one_line(folder.name) or "files"
        # An @ in the path is the end of a password that holds a slash.
        if parts.scheme in ("https", "ssh") and parts.hostname and parts.port != 0 and "@" not in parts.path:
            host = parts.netloc.rpartition("@")[2]
            return one_line(f"{parts.scheme}://{host}{parts.path.rstrip('/')}")
    except ValueError:
        pass
    raise KessError(
        "--context has a URL that kess cannot clone. Use https://, ssh://, file:// or git@HOST:PATH."
    )


def cloned(url: str, cache: Path) -> Source:
    """A clone of the URL's HEAD. Each commit has its own folder, so that no file changes while an agent reads."""
    label = label_of(url)
    prefix = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    git = Repository(cache)
    try:
        head = git.run("ls-remote", "--", url, "HEAD", env=_REMOTE_ENV, timeout=CLONE_SECONDS)[:12]
        if not re.fullmatch("[0-9a-f]{12}", head):
            raise GitError("It has no commit.")
        root = cache / f"{prefix}-{head}"
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=cache) as drafts:
                draft = Path(drafts) / "clone"
                how = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--origin=origin")
                git.run("clone", *how, "--", url, str(draft), env=_REMOTE_ENV, timeout=CLONE_SECONDS)
                # The URL may hold a password.
                Repository(draft).run("config", "--remove-section", "remote.origin")
                draft.rename(root)
    except (GitError, OSError) as error:
        said = masked(str(error).replace(url, label))
        said = re.sub(r"(?<=://)[^\s/]*@", "", said)
        raise KessError(
            f"--context {label} could not be cloned. Check the URL and your access. {said}"
        ) from None
    root.touch()
    for old in cache.glob(f"{prefix}-*"):
        if time.time() - old.stat().st_mtime > KEEP_CLONE_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    return Source(label, root.resolve())


def open_files(root: Path) -> list[str]:
    """The regular files that git does not ignore, whether or not the folder is in a repository."""
    found = []
    for name in _not_ignored(root):
        path = root / name
        if not is_open(root, name):
            continue
        if path.is_file():
            found.append(name)
        elif (path / ".git").exists():
            found += [f"{name}/{inner}" for inner in open_files(path)]
    return sorted(found)


def _not_ignored(root: Path) -> set[str]:
    if in_repository(root):
        return listed(root, "--cached", "--others") - listed(root, "--cached", "--ignored")
    with tempfile.TemporaryDirectory() as empty:
        Repository(Path(empty)).run("init", "--quiet", "--bare")
        return listed(root, "--others", env={"GIT_DIR": empty, "GIT_WORK_TREE": str(root)})
