"""Which projects on a forge a record may use your token for. Its own files have no say, being maybe a stranger's."""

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
    for project in (each for each in named if not _is_allowed(git, each)):
        raise KessError(
            f"The record names {project}, which is no git remote of this clone, so kess sent nothing there. "
            f"If it may read and post there with your token, run: git config --add {SETTING} {quote(str(project))}"
        )


def of(plan: Plan) -> list[Project]:
    """Those that a plan is delivered to."""
    ticket = [refs.ticket(plan.ticket, None).project] if COMMENT in plan.deliver else []
    return [*ticket, *map(refs.project, plan.repositories)]


def allow(git: Repository, project: Project) -> None:
    """For one that a person typed. It is noted, since a later run may have to finish the work."""
    if not _is_allowed(git, project):
        git.ask("config", "--add", SETTING, str(project))


def allowed(git: Repository) -> list[str]:
    """Each may hold a `*`."""
    return (git.ask("config", "--get-all", SETTING) or "").splitlines()


def _is_allowed(git: Repository, project: Project) -> bool:
    # As they are configured, and as insteadOf rewrites them.
    written = git.ask("config", "--get-regexp", r"^remote\..*\.url$") or ""
    urls = (
        line.split()[1] for line in f"{written}\n{git.ask('remote', '-v')}".split("\n") if line.split()[1:]
    )
    names = [
        *map(str, filter(None, map(refs.of_remote, urls))),
        f"github:{os.environ.get('GITHUB_REPOSITORY')}",
    ]
    names += allowed(git)
    # A work item on Azure belongs to the project above a repository.
    above = [name.rpartition("/")[0] for name in names if name.startswith("azure:")]
    return any(fnmatchcase(str(project).lower(), name.lower()) for name in (*names, *above))
