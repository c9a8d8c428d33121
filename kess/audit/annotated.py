"""An annotation is what its batch's receipts give, and its passage is the document's own."""

from collections.abc import Iterator
from dataclasses import asdict

from kess.audit.fault import Fault, unreadable
from kess.audit.present import Record
from kess.errors import KessError
from kess.record import annotations, corrections
from kess.record.corrections import Annotation

_ADVICE = "Delete it, and `kess annotate` makes it anew."


def faults(record: Record, name: str, annotation: Annotation, page: str) -> Iterator[Fault]:
    try:
        attempt = record.batch(annotation.receipts)
        text = annotations.text_of(record.folder, page)
    except KessError as error:
        yield unreadable(name, error)
        return
    if attempt is None or page not in attempt.plan.settings["asked"]:
        yield Fault(name, "receipts", "receipts", f"It names no receipts of a batch that read it. {_ADVICE}")
        return
    # Of a document that has changed since, only the annotation still has the passage.
    if corrections.digest_of(text) != annotation.digest:
        text = annotation.passage
    reading = annotations.read(attempt, {page: text})
    if page not in reading.annotations:
        yield Fault(name, "decision", "receipts", f"{reading.faults[page]} {_ADVICE}")
        return
    given = asdict(reading.annotations[page])
    for key, value in asdict(annotation).items():
        if value != given[key]:
            yield Fault(name, key, "receipts", f"It is not what the receipts give. {_ADVICE}")
