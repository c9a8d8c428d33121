"""`proposal`, `correct`, `resolve` and `retract`."""

from dataclasses import asdict, replace
from typing import Any

import click

from kess.cli import completion, output
from kess.cli.options import in_record
from kess.errors import KessError
from kess.orchestrator import applying
from kess.orchestrator.person import amending, deciding, withdrawing
from kess.record import conversation, drafts, proposals
from kess.record.folder import Folder
from kess.record.minutes import Draft
from kess.record.proposals import Document, Proposal
from kess.text import counted, dollars, listing, one_line
from kess.views import proposed
from kess.views.standing import Standing

_STILL_HELD = "Git history, other clones and forks still hold it. If it held a secret, change the secret."
_STILL_STANDS = (
    "Withdrawing decides nothing: a conversation's position that was in force still stands. "
    '`kess correct ID "Why" --as POSITION` replaces it.'
)

_reason_argument = click.argument("reason", required=False)
_reason_option = click.option("--reason", "option", metavar="TEXT", help="Another way to give REASON.")


class _Text(click.Argument):
    """The TEXT of `correct`, which with --as is the reason, and is asked for as that."""

    def process_value(self, ctx: click.Context, value: Any) -> Any:
        try:
            return super().process_value(ctx, value)
        except click.MissingParameter:
            if not isinstance(ctx.params.get("position"), str):
                raise
            raise KessError(
                'A ruling needs your reason too: `kess correct ID "Why" --as POSITION`.'
            ) from None


@click.group()
def proposal() -> None:
    """List, show, accept, reject and withdraw what conversations ask you to decide.

    Example: kess proposal list
    """


@proposal.command("list")
@click.option("--all", "everything", is_flag=True, help="Also show proposals that are decided or withdrawn.")
@in_record
def list_(folder: Folder, everything: bool, as_json: bool) -> None:
    """List the open proposals, oldest first. With --json, every proposal.

    Example: kess proposal list --all
    """
    every = proposals.read_all(folder, tombstones=True)
    if as_json:
        output.data(every)
        return
    standing = Standing.for_reading(folder) if everything else None
    rows = [_as_row(proposal, standing) for proposal in every if everything or proposal.status == "open"]
    output.columns(rows)
    if hidden := len(every) - len(rows):
        output.tell(f"{counted(hidden, 'closed proposal')} not shown; add --all.")
    if not every:
        output.tell("No proposals. A conversation that calls for action writes one.")


def _as_row(proposal: Proposal, standing: Standing | None) -> tuple[str, ...]:
    title = one_line(proposal.title, 200)
    if standing and proposal.conversation and proposal.status == "accepted":
        summary = standing.by_path.get(conversation.file_of(proposal.conversation))
        if ruling := summary and summary.front().ruling:
            title += f" (on other terms: {one_line(ruling.text, 200)})"
    return one_line(proposal.id), proposal.status, proposal.date[:10], title


@proposal.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.proposals)
@in_record
def show(folder: Folder, wanted: str, as_json: bool) -> None:
    """Print the proposal whose id is or contains ID, with the diff of its draft, if it has one.

    Example: kess proposal show bring-the-policy
    """
    document = proposals.read(folder, proposals.find(folder, wanted))
    front, draft = document.proposal, None
    if front.revises and not document.tombstone:
        draft = proposals.draft_of(folder, front)
    if as_json:
        output.data({**asdict(front), "text": document.body, "diff": draft and f"{drafts.diff(draft)}\n"})
    else:
        _print_proposal(folder, document, draft)
    if draft and front.status == "open":
        applying.warn_if_stale(folder, document)


def _print_proposal(folder: Folder, document: Document, draft: Draft | None) -> None:
    front = document.proposal
    click.secho(one_line(front.title), bold=True)
    output.say(f"{front.path}, {front.status}\n")
    shown = []
    for section in proposed.as_of_today(Standing.for_reading(folder), document):
        if draft and section.heading == proposals.DRAFT:
            # The diff follows as the receipts have it, which is what `accept` applies.
            section = replace(
                section, blocks=tuple(block for block in section.blocks if block.kind == "prose")
            )
        shown.append(section)
    output.sections(shown)
    if draft:
        output.diff(drafts.diff(draft))


@proposal.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.proposals)
@_reason_argument
@_reason_option
@click.option("--as", "position", metavar="TEXT", help="Make TEXT the position, as your ruling.")
@in_record
def accept(
    folder: Folder, wanted: str, reason: str | None, option: str | None, position: str | None, as_json: bool
) -> None:
    """Accept the proposal whose id is or contains ID, with your reason.

    A draft is applied to its document, in the same commit. Any other action is left to you.

    Example: kess proposal accept vendor-diversity "Worth the second bill"
    """
    accepted = deciding.decide(folder, wanted, "accepted", _one_reason(reason, option), position)
    ruled = " Your words are now the position." if position else ""
    applied = f" {accepted.revises} has the change." if accepted.revises else ""
    output.result(accepted, f"Accepted {accepted.id}.{ruled}{applied}", as_json)


@proposal.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.proposals)
@_reason_argument
@_reason_option
@in_record
def reject(folder: Folder, wanted: str, reason: str | None, option: str | None, as_json: bool) -> None:
    """Reject the proposal whose id is or contains ID, with your reason.

    Example: kess proposal reject vendor-diversity "Not before the audit"
    """
    rejected = deciding.decide(folder, wanted, "rejected", _one_reason(reason, option))
    output.result(rejected, f"Rejected {rejected.id}.", as_json)


@proposal.command()
@click.argument("wanted", metavar="[ID]", required=False, shell_complete=completion.proposals)
@_reason_argument
@_reason_option
@click.option("--before", metavar="DATE", help="In place of ID: all open proposals older than this (UTC).")
@in_record
def withdraw(
    folder: Folder,
    wanted: str | None,
    reason: str | None,
    option: str | None,
    before: str | None,
    as_json: bool,
) -> None:
    """Close the proposal whose id is or contains ID, with no decision on it. Its conversation keeps its standing.

    Example: kess proposal withdraw --before 2026-06-01 --reason "Overtaken"
    """
    # With --before, a lone argument is the reason, unless it could be an id.
    if before is not None and wanted and reason is None and not withdrawing.is_proposal(folder, wanted):
        wanted, reason = None, wanted
    if reason is not None or option is not None:
        reason = _one_reason(reason, option)
    if before is None and wanted is not None:
        closed = withdrawing.withdraw(folder, wanted, reason)
    elif before is not None and wanted is None:
        closed = withdrawing.withdraw_before(folder, before, reason)
    else:
        raise KessError(
            'Give either a proposal\'s id, or --before DATE. A reason can follow as --reason "Why".'
        )
    if as_json:
        output.data(closed)
    elif closed:
        output.say(f"Withdrew {counted(len(closed), 'proposal')}:")
        output.columns([(f"  {one_line(proposal.id)}", one_line(proposal.title, 200)) for proposal in closed])
        if any(proposal.conversation for proposal in closed):
            output.say(_STILL_STANDS)
    else:
        output.say("No open proposal is that old.")


@click.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.conversations)
@click.argument("text", cls=_Text)
@click.option("--as", "position", metavar="POSITION", help="Make POSITION the position, as your ruling.")
@in_record
def correct(folder: Folder, wanted: str, text: str, position: str | None, as_json: bool) -> None:
    """Add a dated notice to the conversation whose id is or contains ID. Its own text stays as it is.

    With --as, TEXT is your reason, and the collective's advice stays under your ruling.

    Example: kess correct vendor-diversity "The price that Vera quotes is for 2025."
    """
    if position is not None:
        ruled = deciding.rule(folder, wanted, text, position)
        output.result(ruled, f"Ruled on {ruled.conversation}, in {ruled.path}.", as_json)
        return
    done = amending.correct(folder, wanted, text)
    output.result(done, f"Corrected {done.conversation}, in {done.path}.", as_json)


@click.command()
@click.argument("wanted", metavar="ID[#ANCHOR]", shell_complete=completion.conversations)
@click.argument("text")
@in_record
def resolve(folder: Folder, wanted: str, text: str, as_json: bool) -> None:
    """Resolve one disagreement of a conversation, or all, saying why. `kess positions` shows their ids.

    Example: kess resolve vendor-diversity#dissent-1 "The audit bore Vera out."
    """
    done = amending.resolve(folder, wanted, text)
    output.result(done, f"Resolved {listing(done.resolves)} of {done.conversation}, in {done.path}.", as_json)


@click.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.conversations)
@click.option("--reason", metavar="TEXT", help="Why. It stays in the tombstone.")
@in_record
def retract(folder: Folder, wanted: str, reason: str | None, as_json: bool) -> None:
    """Replace a conversation, its receipts and its proposal by tombstones. ID must be the whole id.

    Example: kess retract 2026-12-25-vendor-diversity-3fa9 --reason "It names a customer"
    """
    done = amending.retract(folder, wanted, reason)
    if as_json:
        output.data({**asdict(done), "note": _STILL_HELD})
        return
    was = f"Retracted {done.conversation}" if done.commit else f"{done.conversation} was already retracted"
    output.say(f"{was}. Its cost, {dollars(done.cost_usd)}, still counts.")
    if done.proposal:
        output.say("Its proposal is withdrawn.")
    for heading, names in (
        ("Conversations that quote it, and keep their text:", done.quoted_by),
        ("Threads that name it or came from it, and keep their text:", done.threads),
        ("Other files that quote it, and keep their text:", done.files),
        ("Documents that took its words, and keep them until you edit them:", done.documents),
    ):
        if names:
            output.say("\n  ".join((heading, *map(one_line, names))))
    output.say(_STILL_HELD)


def _one_reason(argument: str | None, option: str | None) -> str:
    given = [reason for reason in (argument, option) if reason is not None]
    if len(given) != 1:
        raise KessError('Give one reason, for the record: after the id, or as --reason "Why".')
    return given[0]
