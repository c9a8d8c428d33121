"""The one way in which a draft reaches its document: a person accepts it, or merges its pull request."""

import logging
import shlex
from dataclasses import replace

from kess import dates
from kess.audit.verify import verify
from kess.config import Config
from kess.errors import KessError
from kess.git import Repository, blobs, landing, patching
from kess.record import drafts, proposals, tombstone
from kess.record.folder import Folder
from kess.record.minutes import Draft
from kess.record.proposals import Document
from kess.text import decode, one_line, stem, trimmed
from kess.views import documents
from kess.views.standing import Standing

log = logging.getLogger("kess")


def apply(folder: Folder, config: Config, git: Repository, document: Document) -> str:
    """Change the document by the proposal's draft, and return its path. Raises KessError, with nothing changed.

    Doing it twice changes nothing more, so the same command finishes an acceptance whose commit failed.
    """
    patch = patching.Patch(folder, git, document.proposal)
    draft = patch.draft
    _require_as_shown(folder, document, draft)
    path = documents.revisable(folder, config, draft.path, may_be_untracked=not draft.base)
    try:
        data = folder.read_bytes(path, drafts.MAX_DOCUMENT_BYTES)
        if git.changes([path]):
            _require_only_drafted(git, data, patch)
        else:
            data = patch.applied(data)
    except patching.Clash as clash:
        raise KessError(f"{clash} Nothing was changed. {_how_to_redraft(document)}") from None
    mode = folder.path(path).stat().st_mode if folder.exists(path) else None
    folder.write_bytes(path, data or b"")
    if mode:
        folder.path(path).chmod(mode)
    if not draft.base:
        # Only a file that git knows gets a page, and this one's belongs in the same commit.
        git.run("add", "--intent-to-add", "--", path)
    _warn_of_lapsed_grounds(Standing(folder, config), draft)
    return path


def warn_if_stale(folder: Folder, document: Document) -> None:
    """Say what `apply` would, if an open draft no longer fits its document."""
    patch = patching.Patch(folder, Repository(folder.root), document.proposal)
    try:
        path = documents.revisable(folder, folder.config(), patch.path, may_be_untracked=not patch.draft.base)
        patch.applied(folder.read_bytes(path, drafts.MAX_DOCUMENT_BYTES))
    except patching.Clash as clash:
        log.warning("This draft no longer applies cleanly. %s %s", clash, _how_to_redraft(document))
    except KessError as error:
        log.warning("This draft cannot be applied. %s", error)


def _require_as_shown(folder: Folder, document: Document, draft: Draft) -> None:
    """The proposal must show just the draft of its receipts."""
    proposal = document.proposal
    drafted = [section for section in document.sections if section.heading == proposals.DRAFT]
    shown = [block.text for section in drafted for block in section.blocks if block.kind == "quote"]
    due = map(drafts.fenced, drafts.hunks(draft))
    is_altered = any(fault.file == proposal.path for fault in verify(folder, [proposal.id]).faults)
    if is_altered or list(map(trimmed, shown)) != list(map(trimmed, due)):
        raise KessError(
            f"{proposal.path} does not show the draft that its receipts hold, so nothing was applied. "
            f"`kess verify {proposal.id}` says more. Restore it from git, or reject it."
        )


def _require_only_drafted(git: Repository, data: bytes | None, patch: patching.Patch) -> None:
    """A person's own edits must not go into the commit that applies a draft."""
    due = patch.applied(blobs.at(git, "HEAD", patch.path))
    if data is None or trimmed(decode(data, patch.path)) != trimmed(decode(due, patch.path)):
        raise KessError(
            f"{patch.path} has changes that are not committed. Commit or undo them, and accept again."
        )


def _how_to_redraft(document: Document) -> str:
    name, path = document.proposal.id, document.proposal.revises or ""
    return (
        f"To draft it again on today's text: `kess proposal withdraw {name}`, and then "
        f'`kess ask "Draft that change again." --after {name} --revise {shlex.quote(path)}`.'
    )


def _warn_of_lapsed_grounds(standing: Standing, draft: Draft) -> None:
    for path in dict.fromkeys(path for change in draft.changes for path in change.decisions):
        summary = standing.by_path.get(path)
        if summary is None or standing.state(summary) != "current":
            log.warning("The draft rests on %s, which is not in force. Check %s.", stem(path), draft.path)


def person(git: Repository) -> str:
    """The name under which git commits for whoever runs kess."""
    return one_line(git.run("var", "GIT_AUTHOR_IDENT", env=git.identity(None)).rpartition(" <")[0], 100)


def for_pull(folder: Folder, git: Repository, name: str, base: str) -> dict[str, bytes]:
    """By its path, the document of the commit `base` with this conversation's draft applied, if it has one."""
    document = tombstone.proposal_of(folder, name)
    if document is None or not document.proposal.revises:
        return {}
    try:
        patch = patching.Patch(folder, git, document.proposal)
        path = documents.revisable(folder, folder.config(), patch.path)
        return {path: patch.applied(blobs.at(git, base, path))}
    except KessError as error:
        log.warning(
            "The pull request holds the draft as a proposal, and does not change the document. %s", error
        )
        return {}


def accept_merged(folder: Folder, git: Repository, name: str, url: str) -> list[str]:
    """Mark a draft as accepted if the pull request that brought it also applied it. Returns the files to commit."""
    document = tombstone.proposal_of(folder, name)
    if document is None or not document.proposal.revises:
        return []
    proposal = document.proposal
    if proposal.status != "open":
        return [proposal.path]
    patch = patching.Patch(folder, git, proposal)
    landed = landing.of(git, name, patch.path)
    if landed is None:
        return []
    is_reworded = not patch.is_in(landed.document)
    reason = f"Its pull request was merged{', with other words' if is_reworded else ''}. {url}".strip()
    document = proposals.decided(document, "accepted", reason, dates.stamp(dates.now()))
    accepted = replace(document.proposal, accepted_by=landed.merger, reworded=is_reworded)
    proposals.save(folder, replace(document, proposal=accepted))
    return [proposal.path]
