"""What a config asks of forges, for `doctor` to check and for `schedule` to provide."""

from collections.abc import Iterator

from kess.config import Config
from kess.forges import services
from kess.forges.forge import Project
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import addressing, permits, tickets
from kess.orchestrator.options import Options
from kess.record.minutes import COMMENT, DISCUSSION, PULL
from kess.text import counted, listing

_NAMES = {PULL: "pull requests", DISCUSSION: "discussions", COMMENT: "comments on tickets"}


def check_tickets(clone: Clone) -> str:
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
    labelled = f", and has {counted(len(found), 'labelled ticket')} open" * bool(config.labels)
    return f"{project} can be read{labelled}"


def check_delivery(clone: Clone) -> str:
    ways, projects = clone.config.deliver, list(_repositories(clone))
    addressing.wait_seconds(clone, Options())
    permits.require(clone.git, *projects)
    base = addressing.require_repositories(clone, ways, projects)
    where = f", in {listing(map(str, projects))}" * bool(projects) + f", off {base}" * bool(base)
    return listing(name for way, name in _NAMES.items() if way in ways) + where


def variables(clone: Clone, *, on_github: bool) -> list[str]:
    """Those that a tick reads. A workflow has its own repository, and GitHub's address and token."""
    config = clone.config
    tracker = addressing.tracker_of(config) if config.labels or config.deliver else None
    projects = (tracker, *(_further(config) if on_github else _repositories(clone)))
    kinds = dict.fromkeys(each.kind for each in projects if each)
    return [
        name for kind in kinds if not (on_github and kind == "github") for name in services.VARIABLES[kind]
    ]


def github_permissions(config: Config) -> dict[str, str]:
    """For a workflow's token, beyond the contents."""
    tracker = addressing.tracker_of(config)
    has_issues = tracker is None or tracker.kind == "github"
    needs = {
        "issues": has_issues and (config.deliver or config.labels),
        "pull-requests": PULL in config.deliver,
        "discussions": DISCUSSION in config.deliver,
    }
    return {name: "write" if config.deliver else "read" for name, needed in needs.items() if needed}


def _repositories(clone: Clone) -> Iterator[Project]:
    if {PULL, DISCUSSION} & set(clone.config.deliver):
        home = addressing.home(clone, addressing.tracker_of(clone.config))
        yield from dict.fromkeys((home, *_further(clone.config)))


def _further(config: Config) -> list[Project]:
    named = config.repositories if PULL in config.deliver else ()
    return [addressing.configured(each, "delivery.also") for each in named]
