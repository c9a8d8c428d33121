"""Git, by its own commands, so that hooks, signing and a person's staged work are all respected."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kess.errors import KessError
from kess.text import one_line

EMAIL = "kess@kess.invalid"
_LOCK_WAIT_SECONDS = 5
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class GitError(KessError):
    """Git said no. The message holds its words."""


class NoGit(KessError):
    def __init__(self) -> None:
        super().__init__("git is not installed, or not on PATH. Install it.")


class Repository:
    """Paths are from the record's root, which may lie below the repository's."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> str:
        out = self.output(*arguments, stdin=stdin, env=env, timeout=timeout)
        return out.decode(sys.getfilesystemencoding(), "surrogateescape").removesuffix("\n")

    def output(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> bytes:
        """What the command printed, byte for byte."""
        if "GIT_DIR" not in (env or {}):
            _refuse_impostor(self.root)
        settings = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
        command = ["git", "--literal-pathspecs", *map(_as_utf8, arguments)]
        process = self._start(command, stdin, {name: _as_utf8(value) for name, value in settings.items()})
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            _end(process.pid)
            raise GitError(f"git {arguments[0]} had no answer in {timeout:.0f} seconds.") from None
        except KeyboardInterrupt:
            # GitPython would end it, and half a checkout is worse than a short wait.
            if timeout is None:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=_LOCK_WAIT_SECONDS)
            raise
        if status := process.returncode:
            raise GitError(f"git {arguments[0]} failed: {_words(err or out) or f'exit {status}'}")
        return bytes(out)

    def _start(self, command: list[str], stdin: bytes, env: dict[str, str]) -> Any:
        import tempfile

        git = gitpython()
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            try:
                # Killed with kess's process group, git would leave its index.lock behind.
                return git.Git(self.root).execute(
                    command, istream=source, env=env, as_process=True, start_new_session=True
                )
            except git.GitCommandNotFound:
                raise NoGit from None

    def ask(self, *arguments: str) -> str | None:
        """The output of a command whose failure only means no."""
        try:
            return Glance(self.root).run(*arguments)
        except GitError:
            return None

    @cached_property
    def _place(self) -> tuple[Path, str]:
        try:
            place = Glance(self.root).run("rev-parse", "--absolute-git-dir", "--show-prefix")
        except GitError as error:
            if "not a git repository" not in str(error):
                raise
            raise KessError("This record is not in a git repository. `kess init` makes one.") from None
        git_dir, _, prefix = place.partition("\n")
        return Path(git_dir), prefix

    @property
    def prefix(self) -> str:
        """The way from the repository's top to the record: empty, or with a slash at its end."""
        return self._place[1]

    @cached_property
    def top(self) -> "Repository":
        """The same repository, with paths from its top."""
        return Repository(self.root.parents[self.prefix.count("/") - 1]) if self.prefix else self

    def head(self) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "HEAD")

    def branch(self) -> str | None:
        head = self.ask("symbolic-ref", "--quiet", "HEAD")
        return head and head.removeprefix("refs/heads/")

    def require_ready(self) -> None:
        """Raise KessError, with the fix, unless a commit can be made."""
        git_dir = self._place[0]
        for name, work in _UNDER_WAY.items():
            if (git_dir / name).exists():
                raise KessError(f"A git {work} is under way. Finish it, or run `git {work} --abort`.")
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while (lock := git_dir / "index.lock").exists():
            if time.monotonic() > deadline:
                raise KessError(f"Another git command is running. If none is, delete {lock}.")
            time.sleep(0.05)

    def changes(self, folders: Iterable[str]) -> dict[str, str]:
        """What differs from HEAD, ignored files too: `new`, `changed` or `gone` for each path."""
        out = self.run("status", "--porcelain", "-z", "-uall", "--ignored", "--no-renames", "--", *folders)
        found = {}
        for entry in filter(None, out.split("\0")):
            code, path = entry[:2], entry[3:].removeprefix(self._place[1])
            if code != "AD":
                found[path] = "new" if code[0] in "?!A" else "gone" if "D" in code else "changed"
        return found

    def commit(self, paths: Sequence[str], message: str, author: str | None = None) -> str | None:
        """Commit these paths and no others. With no author it is the person's, if git knows them."""
        self.require_ready()
        listed = b"\0".join(map(os.fsencode, paths))
        only = ("--pathspec-from-file=-", "--pathspec-file-nul")
        if not paths:
            return None
        try:
            # Unlike `git add`, this takes ignored files (a stock .gitignore has /site) and deleted ones.
            self.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=listed + b"\0")
            self.run(
                "commit", "--quiet", "--only", "-m", message, *only, stdin=listed, env=self.identity(author)
            )
        except GitError:
            with suppress(GitError):
                self.run("reset", "--quiet", *only, stdin=listed)
            if self.changes(paths):
                raise
        return self.head()

    def identity(self, author: str | None) -> dict[str, str]:
        """The environment for a commit. Git's own guess at a person would publish the machine's name."""
        env = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": EMAIL} if author else {}
        if not self._knows_person:
            env |= {"GIT_COMMITTER_NAME": "Kess", "GIT_COMMITTER_EMAIL": EMAIL}
            env = {"GIT_AUTHOR_NAME": "Operator", "GIT_AUTHOR_EMAIL": "operator@kess.invalid", **env}
        return env

    @cached_property
    def _knows_person(self) -> bool:
        return self.ask("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT") is not None


class Glance(Repository):
    """For questions, which cost far less than importing GitPython. Takes no input."""

    def _start(self, command: list[str], stdin: bytes, env: dict[str, str]) -> Any:
        try:
            return subprocess.Popen(
                command,
                cwd=self.root,
                env=os.environ | {"LANGUAGE": "C", "LC_ALL": "C"} | env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise NoGit from None


def gitpython() -> Any:
    # Otherwise importing it on a machine without git raises.
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    import git

    return git


def _refuse_impostor(start: Path) -> None:
    """A clone can bring a folder that git takes for a bare repository, and whose config names programs to run."""
    for place in (start, *start.parents):
        if os.path.lexists(place / ".git"):
            return
        if os.path.lexists(place / "HEAD") and any(
            os.path.lexists(place / each) for each in ("refs", "commondir")
        ):
            raise KessError(
                f"{place} poses as a git repository, whose config could run any program. "
                "Delete the file HEAD there, or work in another folder."
            )


def _end(pid: int) -> None:
    """End a git that kess started, with its ssh or https child. SIGTERM lets it remove its locks."""
    with suppress(OSError):
        getattr(os, "killpg", os.kill)(pid, signal.SIGTERM)


def _words(said: bytes) -> str:
    """Git's complaint, without its hints and without the credentials of a URL."""
    return one_line(re.sub(r"(?m)^hint:.*|(?<=://)[^/\s]*@", "", said.decode("utf-8", "replace")), 400)


def _as_utf8(text: str) -> str:
    """Git takes messages and names as UTF-8, but Python would hand them over in the locale's encoding."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))
