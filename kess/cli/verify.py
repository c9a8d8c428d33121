"""`verify`."""

from collections import Counter

import click

from kess.audit.verify import Report
from kess.audit.verify import verify as check
from kess.cli import completion, output
from kess.cli.options import in_record
from kess.record.folder import Folder
from kess.text import counted, one_line

_HISTORY = {
    "shallow": "This clone is shallow, so earlier history was not checked. `git fetch --unshallow` brings it.",
    "none": "There is no git history here, so it was not checked.",
}


@click.command()
@click.argument("wanted", metavar="[ID]...", nargs=-1, shell_complete=completion.conversations)
@in_record
def verify(folder: Folder, wanted: tuple[str, ...], as_json: bool) -> int:
    """Check the record, or some conversations, against the receipts and the history.

    It needs no key and no network, changes nothing, and exits 1 if it finds a fault.

    Example: kess verify vendor-diversity
    """
    report = check(folder, wanted)
    if as_json:
        output.data(report)
    else:
        _show(report)
    return 0 if report.ok else 1


def _show(report: Report) -> None:
    for fault in report.faults:
        output.say(one_line(f"{fault.file}: {fault.place}: {fault.message} [{fault.check}]"))
    results = Counter(conversation.result for conversation in report.conversations)
    kinds = ("verified", "faulty", "retracted", "unverifiable")
    shares = ", ".join(f"{results[kind]} {kind}" for kind in kinds if results[kind])
    checked = counted(len(report.conversations), "conversation")
    if shares:
        checked += f": {shares}"
    verdict = "No fault" if report.ok else counted(len(report.faults), "fault")
    output.say(f"{checked}. {verdict}.")
    if report.history in _HISTORY:
        output.say(_HISTORY[report.history])
