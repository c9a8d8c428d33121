"""The commit that accepted a draft changed its document by just that draft."""

from collections.abc import Iterator
from contextlib import suppress

from kess.audit.fault import Fault
from kess.audit.history import History, Version
from kess.errors import KessError
from kess.git import Repository, blobs, landing, patching
from kess.record import drafts, proposals, sections
from kess.record.folder import Folder
from kess.record.minutes import Draft
from kess.text import decode, one_line, trimmed


def faults(folder: Folder, past: History, name: str) -> Iterator[Fault]:
    """What cannot be read here is a fault of the proposal or of its receipts, and is reported as that."""
    with suppress(KessError):
        proposal = proposals.read(folder, name).proposal
        if proposal.revises and proposal.status == "accepted" and not proposal.reworded:
            git = Repository(folder.root)
            version = _acceptance(git, past, name)
            patch = patching.Patch(folder, git, proposal)
            flaw = _flaw(folder, git, version, patch) if version else ""
            if version and flaw and not _was_merged(git, version, proposal.id, patch):
                yield Fault(name, f"commit {version.commit[:10]}", "draft", flaw)


def _acceptance(git: Repository, past: History, name: str) -> Version | None:
    """None if the history begins after it."""
    versions = past.files.get(name, ())
    texts = blobs.read(git, [version.blob for version in versions if version.blob], blobs.AS_STORED)
    for version in versions:
        if (
            version.blob in texts
            and proposals.parse(decode(texts[version.blob], name), name).proposal.decided
        ):
            return None if version.commit == past.start else version
    return None


def _was_merged(git: Repository, version: Version, name: str, patch: patching.Patch) -> bool:
    """Whether a pull request had applied the draft. A person may edit it before a run records the acceptance."""
    before, after = (blobs.at(git, commit, patch.path) for commit in (f"{version.commit}^", version.commit))
    landed = landing.of(git, name, patch.path, version.commit) if before == after else None
    return bool(landed and patch.is_in(landed.document))


def _flaw(folder: Folder, git: Repository, version: Version, patch: patching.Patch) -> str:
    """A section that a person has changed since is theirs, so that this fault can be mended."""
    draft = patch.draft
    before, after = (blobs.at(git, commit, draft.path) for commit in (f"{version.commit}^", version.commit))
    today = _sections(folder.read_bytes(draft.path, drafts.MAX_DOCUMENT_BYTES), draft.path)
    applied = _sections(after, draft.path)
    try:
        due = _sections(patch.applied(before), draft.path)
    except patching.Clash:
        # Commits that were squashed into one may have changed the document first.
        if patch.base is None or patch.is_in(after) or today != applied:
            return ""
        return f"Its draft did not fit {draft.path}, which does not hold it. Make the change by hand, and commit."
    headings = set(today.values())
    for text, heading in applied.items():
        if text not in due and text in today:
            return _not_as_accepted(draft, heading)
    for heading in set(due.values()) - set(applied.values()):
        if heading not in headings:
            return _not_as_accepted(draft, heading)
    return ""


def _sections(data: bytes | None, path: str) -> dict[str, str]:
    """The heading of each, by its text."""
    return {trimmed(section.text): section.heading for section in sections.split(decode(data or b"", path))}


def _not_as_accepted(draft: Draft, heading: str) -> str:
    return (
        f'That commit left "{one_line(heading, 70) or "the opening"}" of {draft.path} other than the accepted draft '
        "has it. Put the section right, in a commit of your own."
    )
