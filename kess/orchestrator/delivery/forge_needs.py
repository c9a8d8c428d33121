"""What a config asks of forges, for `doctor` to check and for `schedule` to provide."""

from kess.config import Config
from kess.forges import services
from kess.forges.forge import Project
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import addressing, checks, permits, tickets
from kess.orchestrator.options import Options
from kess.record.minutes import COMMENT, DISCUSSION, PULL
from kess.text import counted, listing

_NAMES = {PULL: "pull requests", DISCUSSION: "discussions", COMMENT: "comments on tickets"}


def examine_tickets(clone: Clone) -> str:
    config = clone.config
    if not (project := addressing.tracker_of(config)):
        return "no tracker"
    permits.require(clone.git, project)
    tracker = services.tracker(project)
    found = [ticket for ticket, _ in tickets.labelled(config, tracker).values()]
    if not config.labels:
        # Any label shows whether the project can be read.
        tracker.labelled("kess")
    if config.deliver:
        tracker.require_token()
        for ticket in found[:1]:
            tracker.require_commenting(ticket.ref.number)
    if config.labels:
        return f"{project} can be read, and has {counted(len(found), 'labelled ticket')} open"
    return f"{project} can be read"


def examine_delivery(clone: Clone) -> str:
    ways, projects = clone.config.deliver, _repositories(clone)
    addressing.wait_seconds(clone, Options())
    permits.require(clone.git, *projects)
    base = checks.require_repositories(clone, ways, projects)
    said = listing(name for way, name in _NAMES.items() if way in ways)
    if projects:
        said += f", in {listing(str(project) for project in projects)}"
    if base:
        said += f", off {base}"
    return said


def variables(clone: Clone, *, on_github: bool) -> list[str]:
    """The forges' variables that a tick reads. A workflow is given GitHub's own, and knows its repository."""
    config = clone.config
    tracker = addressing.tracker_of(config) if config.labels or config.deliver else None
    repositories = _further(config) if on_github else _repositories(clone)
    names: list[str] = []
    for kind in dict.fromkeys(project.kind for project in (tracker, *repositories) if project):
        if not (on_github and kind == "github"):
            names += services.VARIABLES[kind]
    return names


def github_permissions(config: Config) -> dict[str, str]:
    """What a workflow's token needs beyond the repository's contents."""
    tracker = addressing.tracker_of(config)
    needed = []
    if (tracker is None or tracker.kind == "github") and (config.deliver or config.labels):
        needed.append("issues")
    if PULL in config.deliver:
        needed.append("pull-requests")
    if DISCUSSION in config.deliver:
        needed.append("discussions")
    return dict.fromkeys(needed, "write" if config.deliver else "read")


def _repositories(clone: Clone) -> list[Project]:
    if PULL not in clone.config.deliver and DISCUSSION not in clone.config.deliver:
        return []
    home = addressing.home(clone, addressing.tracker_of(clone.config))
    return list(dict.fromkeys([home, *_further(clone.config)]))


def _further(config: Config) -> list[Project]:
    if PULL not in config.deliver:
        return []
    return [addressing.configured(name, "delivery.also") for name in config.repositories]
