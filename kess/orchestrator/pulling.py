"""Bringing fetched commits into the branch. The work tree changes in one step, by a fast-forward."""

from kess import dates
from kess.config import Config
from kess.errors import KessError
from kess.git import GitError, Repository, merge
from kess.git.remote import Collective, Remote
from kess.orchestrator import site, site_place
from kess.record import agenda, pages
from kess.record.agenda import Agenda
from kess.record.agenda_merge import Foreign
from kess.record.folder import STALE_SITE, Folder

_MOST_ARGUMENTS = 100


def merge_fetched(folder: Folder, remote: Remote, other: Collective | None, config: Config) -> None:
    """The caller holds `folder.writing()`. `other` is the remote's collective, if it is not this one."""
    git = remote.git
    git.require_ready()
    foreign = Foreign(other.id, other.name, dates.stamp(dates.now())) if other else None
    target, merged = _target(remote, foreign, config)
    if _clear_the_way(folder, git, target, config):
        target, merged = _target(remote, foreign, config)
    if merged:
        folder.scratch(STALE_SITE).touch()
    try:
        git.run("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", target)
    except GitError as error:
        raise KessError(f"Cannot take in the work on {remote.name}. {error}") from None


def _target(remote: Remote, foreign: Foreign | None, config: Config) -> tuple[str, bool]:
    """The commit to move to, and whether it is a new merge."""
    git = remote.git
    ours, theirs = git.head(), git.run("rev-parse", remote.tracking)
    if ours is None:
        return theirs, False
    base = git.ask("merge-base", ours, theirs)
    if base is None:
        if remote.deepen():
            return _target(remote, foreign, config)
        raise KessError(
            f"The branch {remote.branch} on {remote.name} shares no history with this one. "
            "Check the remote's URL, or join the two with `git pull --allow-unrelated-histories`."
        )
    if base == theirs:
        return ours, False
    if base == ours and not foreign:
        return theirs, False
    source = f"{remote.name}/{remote.branch}"
    try:
        tree = merge.merged_tree(git, base, ours, theirs, foreign)
    except merge.Conflict as error:
        raise KessError(
            f"Cannot merge {source}, and nothing was changed. {error} "
            f"Settle it with `git merge {source}`. For pages under {config.site_folder}/ take either side, "
            "and run `kess site build` before you commit."
        ) from None
    return merge.commit(git, tree, (ours, theirs), f"Merge {source}", config.orchestrator.name), True


def _clear_the_way(folder: Folder, git: Repository, target: str, config: Config) -> bool:
    """Commit the agenda and the pages that the move would overwrite, and say whether there were any."""
    touched = merge.differences(git.top, git.head() or git.run("mktree"), target)
    places = touched if len(touched) <= _MOST_ARGUMENTS else {path.partition("/")[0] for path in touched}
    edited, generated, others = [], [], []
    uncommitted = git.top.changes(places) if places else {}
    homes = [config.site_folder, *site_place.former(folder, config)] if uncommitted else []
    sites = tuple(f"{git.prefix}{home}/" for home in homes)
    deleted_pages = set(site.deleted_pages(folder, git, homes))
    for path, change in uncommitted.items():
        if path not in touched:
            continue
        name = path.removeprefix(git.prefix)
        in_site = path.startswith(sites)
        if path == git.prefix + agenda.FILE and change != "gone":
            # This raises if the person's edit has broken it.
            Agenda.read(folder)
            edited.append(name)
        elif in_site and (pages.is_generated(folder, name) or name in deleted_pages):
            generated.append(name)
        else:
            others.append(name)
    if others:
        raise KessError(
            f"The remote's work would overwrite uncommitted changes to {merge.named(others)}, "
            "so nothing was changed. Commit them or undo them."
        )
    git.commit(edited, "Edit the agenda")
    git.commit(generated, "Rebuild the site", config.orchestrator.name)
    return bool(edited or generated)
