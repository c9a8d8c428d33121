"""Putting a finished conversation in the outbox. For a pull request, its files move to a commit on no branch."""

from contextlib import suppress
from dataclasses import replace

from kess.git import Repository, outbox
from kess.git.outbox import Delivery
from kess.git.remote import digest
from kess.orchestrator import applying
from kess.orchestrator.clone import Clone
from kess.orchestrator.queue import Work
from kess.record import conversation, proposals, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.minutes import Plan


def request_key(asked: Work | Plan) -> str:
    """The same whenever the same thing is asked. A ticket's notes change with each comment, and do not count."""
    parts = [asked.ticket or f"{asked.question}\n{asked.notes}", asked.after, asked.revises]
    parts += sorted(attachment.sha256 for attachment in asked.attachments)
    return digest("\n".join(filter(None, parts)))


def delivery_of(plan: Plan, front: Conversation) -> Delivery:
    key = request_key(plan)
    return Delivery(front.id, front.title[:200], front.date, plan.thread or front.id, key)


def pack(clone: Clone, plan: Plan, front: Conversation, message: str) -> str:
    """Return the commit. It is made on the remote's branch, so that no unpushed work of the person's goes with it."""
    folder, git, config = clone.folder, clone.git, clone.config
    charges = {}
    for name in receipts.files_of(folder, front.id):
        if attempt := receipts.read(folder, name):
            charges[name] = attempt.charges()
    base = git.run(
        "rev-parse", "--verify", f"refs/remotes/{config.remote or 'origin'}/{plan.base}^{{commit}}"
    )
    revised = applying.for_pull(folder, git, front.id, base)
    commit = outbox.commit_beside(
        git, base, _files(folder, front.id), revised, message, config.orchestrator.name
    )
    delivery = replace(
        delivery_of(plan, front), commit=commit, repository=plan.repositories[0], charges=charges
    )
    outbox.save(git, plan.record, delivery)
    clear(folder, git, front.id)
    return commit


def unpack(folder: Folder, git: Repository, delivery: Delivery) -> list[str]:
    """Put back in the checkout what only the outbox holds, and name all its files."""
    with outbox.opened(folder, git, delivery) as copy:
        files = _files(copy, delivery.conversation)
        for name in files:
            if not folder.exists(name):
                folder.write(name, copy.read(name, receipts.MAX_BYTES) or "")
    return files


def clear(folder: Folder, git: Repository, name: str) -> None:
    """Delete a packed conversation's uncommitted files. The receipts go last, since they show what is left to do."""
    files = _files(folder, name)
    changes = git.changes(files)
    for file in files:
        if changes.get(file) != "new":
            continue
        folder.path(file).unlink()
        # And the folders that this leaves empty.
        with suppress(OSError):
            for home in folder.path(file).parents[: file.count("/")]:
                home.rmdir()


def _files(folder: Folder, name: str) -> list[str]:
    journals = receipts.files_of(folder, name)
    logs = [runlog.file_for(journal) for journal in journals]
    possible = [conversation.file_of(name), proposals.file_of(name), *logs, *journals]
    return [file for file in possible if folder.exists(file)]
