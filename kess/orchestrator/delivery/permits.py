"""Which projects on a forge a record may use your token for. Its files may be a stranger's, so git's config decides."""

import os
from fnmatch import fnmatchcase
from shlex import quote

from kess.errors import KessError
from kess.forges import refs
from kess.forges.forge import Project
from kess.git import Repository
from kess.record.minutes import COMMENT, Plan

SETTING = "kess.project"


def require(git: Repository, *named: Project) -> None:
    for project in named:
        if not _is_allowed(git, project):
            raise KessError(
                f"The record names {project}, which is no git remote of this clone, so kess sent nothing there. "
                f"If it may read and post there with your token, run: git config --add {SETTING} {quote(str(project))}"
            )


def of(plan: Plan) -> list[Project]:
    """The projects that a plan is delivered to."""
    ticket = [refs.ticket(plan.ticket, None).project] if COMMENT in plan.deliver else []
    return [*ticket, *map(refs.project, plan.repositories)]


def allow(git: Repository, project: Project) -> None:
    """Allow a project that a person typed. That is stored, since a later run may have to finish the work."""
    if not _is_allowed(git, project):
        git.ask("config", "--add", SETTING, str(project))


def allowed(git: Repository) -> list[str]:
    """The projects that a person has allowed. Each may hold a `*`."""
    return (git.ask("config", "--get-all", SETTING) or "").splitlines()


def _is_allowed(git: Repository, project: Project) -> bool:
    # The remotes' URLs as they are configured, and as insteadOf rewrites them.
    written = git.ask("config", "--get-regexp", r"^remote\..*\.url$") or ""
    names = [f"github:{os.environ.get('GITHUB_REPOSITORY')}"]
    for line in f"{written}\n{git.ask('remote', '-v')}".split("\n"):
        words = line.split()
        if len(words) > 1 and (remote := refs.of_remote(words[1])):
            names.append(str(remote))
    names += allowed(git)
    # A work item on Azure belongs to the project above a repository.
    above = [name.rpartition("/")[0] for name in names if name.startswith("azure:")]
    return any(fnmatchcase(str(project).lower(), name.lower()) for name in (*names, *above))
