"""Making a finished conversation a delivery. For a pull request, its files leave the checkout for a commit."""

from contextlib import suppress
from dataclasses import replace

from kess.config import Config
from kess.git import Repository, outbox
from kess.git.outbox import Delivery
from kess.git.remote import digest
from kess.record import conversation, proposals, receipts, runlog
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.minutes import Plan


def key_of(ticket: str, question: str, notes: str) -> str:
    return digest(ticket or f"{question}\n{notes}")


def delivery_of(plan: Plan, front: Conversation) -> Delivery:
    key = key_of(plan.ticket, plan.question, plan.notes)
    return Delivery(front.id, front.title[:200], front.date, plan.thread or front.id, key)


def pack(
    folder: Folder, git: Repository, config: Config, plan: Plan, front: Conversation, message: str
) -> str:
    """The commit, on the remote's branch, so that none of the person's unpushed work goes with it."""
    attempts = {name: receipts.read(folder, name) for name in receipts.files_of(folder, front.id)}
    base = git.run(
        "rev-parse", "--verify", f"refs/remotes/{config.remote or 'origin'}/{plan.base}^{{commit}}"
    )
    commit = outbox.commit_beside(git, base, _files(folder, front.id), message, config.orchestrator.name)
    charges = {name: attempt.charges() for name, attempt in attempts.items() if attempt}
    delivery = replace(
        delivery_of(plan, front), commit=commit, repository=plan.repositories[0], charges=charges
    )
    outbox.save(git, plan.record, delivery)
    clear(folder, git, front.id)
    return commit


def unpack(folder: Folder, git: Repository, delivery: Delivery) -> list[str]:
    """Put back in the checkout what only the delivery holds, and name all its files."""
    with outbox.opened(folder, git, delivery) as copy:
        files = _files(copy, delivery.conversation)
        for name in (each for each in files if not folder.exists(each)):
            folder.write(name, copy.read(name, receipts.MAX_BYTES) or "")
    return files


def clear(folder: Folder, git: Repository, name: str) -> None:
    """Take away the files that are only in the delivery. The receipts go last, since they show what is left to do."""
    files = _files(folder, name)
    changes = git.changes(files)
    for file in (each for each in files if changes.get(each) == "new"):
        folder.path(file).unlink()
        with suppress(OSError):
            for home in folder.path(file).parents[: file.count("/")]:
                home.rmdir()


def _files(folder: Folder, name: str) -> list[str]:
    journals = receipts.files_of(folder, name)
    logs = map(runlog.file_for, journals)
    return [
        each
        for each in (conversation.file_of(name), proposals.file_of(name), *logs, *journals)
        if folder.exists(each)
    ]
