"""Where a conversation is to go, by the options, the config and the git remote. No forge is asked."""

import os
from dataclasses import replace

from kess import dates
from kess.config import FILE, Config
from kess.errors import KessError
from kess.forges import refs
from kess.forges.forge import Project
from kess.git.remote import Remote
from kess.orchestrator.clone import Clone
from kess.orchestrator.options import Options
from kess.record.minutes import COMMENT, DISCUSSION, PULL, Plan


def addressed(clone: Clone, options: Options, plan: Plan, earlier: Plan | None) -> Plan:
    """The command line decides, else the attempt before, else the config."""
    config = clone.config
    wanted = set(options.deliver or config.deliver)
    if plan.is_look or ("none" in wanted and not options.repositories):
        return plan
    if earlier and not options.deliver:
        return replace(plan, deliver=earlier.deliver, repositories=earlier.repositories)
    if options.repositories and PULL not in wanted:
        raise KessError("--repo names further repositories for pull requests. Add --deliver pr.")
    if not wanted or "none" in wanted:
        return plan

    # Whatever else is delivered, the ticket is told.
    ways = wanted | {COMMENT} if plan.ticket else wanted - {COMMENT}
    plan = replace(plan, deliver=tuple(sorted(ways)))
    if PULL not in ways and DISCUSSION not in ways:
        return plan
    tickets = refs.ticket(plan.ticket, None).project if plan.ticket else None
    projects = [home(clone, tickets)]
    if PULL in ways:
        projects += [refs.project(name) for name in options.repositories or config.repositories]
    return replace(plan, repositories=tuple(dict.fromkeys(str(project) for project in projects)))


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
        place = "--wait" if options.wait else f"{FILE}, delivery.wait"
        raise KessError(f"{place}: {error}.") from None


def home(clone: Clone, tickets: Project | None) -> Project:
    """The repository that holds the record. Where nothing else tells, it is the one with the tickets."""
    if clone.config.repository:
        return configured(clone.config.repository, "delivery.repository")
    if found := project_of_remote(clone):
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
    name = clone.config.remote or "origin"
    written = clone.git.ask("config", "--get", f"remote.{name}.url")
    rewritten = clone.git.ask("remote", "get-url", "--", name)
    return [url for url in (written, rewritten) if url]


def project_of_remote(clone: Clone) -> Project | None:
    for url in remote_urls(clone):
        if project := refs.of_remote(url):
            return project
    return None
