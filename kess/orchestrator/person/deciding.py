"""A person's decision on a proposal."""

from typing import Literal

from kess import dates
from kess.errors import KessError
from kess.orchestrator.person.acting import acting
from kess.orchestrator.person.amending import fit_to_commit
from kess.record import proposals
from kess.record.folder import Folder
from kess.record.proposals import Proposal
from kess.text import one_line

Decision = Literal["accepted", "rejected"]


def decide(folder: Folder, wanted: str, decision: Decision, reason: str) -> Proposal:
    reason = fit_to_commit(reason, "The reason")
    with acting(folder) as act:
        document = proposals.read(folder, proposals.find(folder, wanted))
        before = document.proposal
        if before.status == "open":
            document = proposals.decided(document, decision, reason, dates.stamp(dates.now()))
            proposals.save(folder, document)
        # The same decision again finishes one whose commit failed.
        elif (before.status, before.reason) != (decision, reason) or not act.git.changes([before.path]):
            when = f" on {before.decided[:10]}" if before.decided else ""
            raise KessError(
                f"Proposal {before.id} was already {before.status}{when}, and that stands. "
                "To raise the matter again, use `kess thread add`."
            )
        subject = f"{decision.removesuffix('ed').capitalize()} proposal {one_line(before.id, 60)}"
        act.commit([before.path], f"{subject}\n\n{one_line(reason, 400)}", site=True)
    return document.proposal
