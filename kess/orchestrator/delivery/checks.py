"""Asking the forges, before any model is paid, whether a conversation could be delivered."""

from collections.abc import Collection, Sequence

from kess.config import FILE
from kess.errors import KessError, ThreadFault
from kess.forges import refs, services
from kess.forges.forge import ForgeError, Project
from kess.git import blobs
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import addressing, permits
from kess.orchestrator.options import Options
from kess.record.drafts import MAX_DOCUMENT_BYTES
from kess.record.minutes import COMMENT, DISCUSSION, PULL, Kept, Plan
from kess.text import decode


def require_deliverable(clone: Clone, options: Options, plan: Plan) -> str:
    """Raise KessError for all that is known to stand in the way. Returns the branch that a pull request is for."""
    addressing.wait_seconds(clone, options)
    for typed in options.repositories:
        permits.allow(clone.git, refs.project(typed))
    permits.require(clone.git, *permits.of(plan))
    if COMMENT in plan.deliver:
        ref = refs.ticket(plan.ticket, None)
        try:
            services.tracker(ref.project).require_commenting(ref.number)
        except ForgeError as error:
            if isinstance(error, ThreadFault) or getattr(error, "status", None) in (404, 410):
                raise ThreadFault(str(error)) from None
            raise
    return require_repositories(clone, plan.deliver, [refs.project(name) for name in plan.repositories])


def require_same_on_base(clone: Clone, plan: Plan, revised: Kept) -> None:
    """A pull request changes the document as the remote has it."""
    branch = f"{clone.config.remote or 'origin'}/{plan.base}"
    pushed = blobs.at(clone.git, f"refs/remotes/{branch}", revised.path)
    here = clone.folder.read(revised.path, MAX_DOCUMENT_BYTES)
    if decode(pushed or b"", revised.path) != (here or ""):
        raise ThreadFault(
            f"{revised.path} is not the same here as on {branch}, for which the pull request is. "
            "Commit, pull and push, and ask again."
        )


def require_repositories(clone: Clone, ways: Collection[str], projects: Sequence[Project]) -> str:
    """The first project holds the record. Returns the branch that a pull request is for, if there is to be one."""
    if DISCUSSION in ways:
        services.forum(projects[0]).require_discussions()
    if PULL not in ways:
        return ""
    pushed_to = addressing.project_of_remote(clone)
    if pushed_to and str(pushed_to).lower() != str(projects[0]).lower():
        raise KessError(
            f"The branch would be pushed to {pushed_to}, and its pull request opened in {projects[0]}. "
            f"Have the git remote and delivery.repository in {FILE} name the same repository."
        )
    default_branches = [services.host(project).require_pulls() for project in projects]
    with clone.folder.writing():
        return addressing.remote_of(clone).base_for_pull(default_branches[0])
