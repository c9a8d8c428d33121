"""Where a conversation is to go, and the checks of that before any model is paid."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from kess import dates
from kess.config import FILE, Config
from kess.errors import KessError
from kess.forges import refs, services
from kess.forges.forge import Project
from kess.git.remote import Remote
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import permits
from kess.orchestrator.options import Options
from kess.record.minutes import COMMENT, DISCUSSION, PULL, Plan


def addressed(clone: Clone, options: Options, plan: Plan, earlier: Plan | None) -> Plan:
    """The command line decides, else the attempt before, else the config. Nothing here needs the network."""
    config = clone.config
    if earlier and not options.deliver:
        return replace(plan, deliver=earlier.deliver, repositories=earlier.repositories)
    wanted = set(options.deliver or config.deliver)
    if options.repositories and PULL not in wanted:
        raise KessError("--repo names further repositories for pull requests. Add --deliver pr.")
    if "none" in wanted:
        return plan
    # Whatever else is delivered, the ticket is told.
    ways = tuple(sorted(wanted | {COMMENT} if wanted and plan.ticket else wanted - {COMMENT}))
    if not {PULL, DISCUSSION} & wanted:
        return replace(plan, deliver=ways)
    further = (options.repositories or config.repositories) if PULL in wanted else ()
    tickets = refs.ticket(plan.ticket, None).project if plan.ticket else None
    projects = (home(clone, tickets), *map(refs.project, further))
    return replace(plan, deliver=ways, repositories=tuple(dict.fromkeys(map(str, projects))))


def require_deliverable(clone: Clone, options: Options, plan: Plan) -> str:
    """Raise KessError for all that can be known to stand in the way. Gives the branch that a pull request is for."""
    wait_seconds(clone, options)
    for typed in options.repositories:
        permits.allow(clone.git, refs.project(typed))
    permits.require(clone.git, *permits.of(plan))
    if COMMENT in plan.deliver:
        ref = refs.ticket(plan.ticket, None)
        services.tracker(ref.project).require_commenting(ref.number)
    return require_repositories(clone, plan.deliver, list(map(refs.project, plan.repositories)))


def require_repositories(clone: Clone, ways: Collection[str], projects: Sequence[Project]) -> str:
    """The first of them holds the record."""
    if DISCUSSION in ways:
        services.forum(projects[0]).require_discussions()
    if PULL not in ways:
        return ""
    if (pushed_to := _of_remote(clone)) and str(pushed_to).lower() != str(projects[0]).lower():
        raise KessError(
            f"The branch would be pushed to {pushed_to}, and its pull request opened in {projects[0]}. "
            f"Have the git remote and delivery.repository in {FILE} name the same repository."
        )
    default, *_ = [services.host(each).require_pulls() for each in projects]
    with clone.folder.writing():
        return remote_of(clone).base_for_pull(default)


def tracker_of(config: Config) -> Project | None:
    if config.labels and not config.tracker:
        raise KessError(f'{FILE}: [tickets.labels] needs a tracker, as in tracker = "github:owner/repo".')
    return configured(config.tracker, "tickets.tracker") if config.tracker else None


def configured(text: str, key: str) -> Project:
    try:
        return refs.project(text)
    except KessError as error:
        raise KessError(f"{FILE}, {key}: {error}") from None


def remote_of(clone: Clone) -> Remote:
    return clone.sync.remote if clone.sync else Remote(clone.git, "origin", clone.config.id)


def wait_seconds(clone: Clone, options: Options) -> float:
    """How long a discussion waits for people between rounds."""
    typed = options.wait or clone.config.wait
    try:
        return dates.span(typed).total_seconds() if typed else 0
    except ValueError as error:
        raise KessError(f"{'--wait' if options.wait else f'{FILE}, delivery.wait'}: {error}.") from None


def home(clone: Clone, tickets: Project | None) -> Project:
    """The repository that holds the record. Where nothing else tells, it is the one with the tickets."""
    if clone.config.repository:
        return configured(clone.config.repository, "delivery.repository")
    if found := _of_remote(clone):
        return found
    if running_in := os.environ.get("GITHUB_REPOSITORY"):
        return refs.project(f"github:{running_in}")
    if tickets and tickets.kind not in ("jira", "azure"):
        return tickets
    raise KessError(
        f"The git remote {clone.config.remote or 'origin'} is on no forge that the environment names. Set that "
        f'forge\'s address, or name the repository under [delivery] in {FILE}, as in repository = "github:owner/repo".'
    )


def remote_urls(clone: Clone) -> list[str]:
    """As it is configured, and as insteadOf rewrites it."""
    name, ask = clone.config.remote or "origin", clone.git.ask
    urls = ask("config", "--get", f"remote.{name}.url"), ask("remote", "get-url", "--", name)
    return [url for url in urls if url]


def _of_remote(clone: Clone) -> Project | None:
    return next(filter(None, map(refs.of_remote, remote_urls(clone))), None)
