"""The kinds of file that the history guards, and what kess's commands do to each.

A file of any kind is written once, unless its row in `KINDS` says more. Texts come without trailing white space.
"""

import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from posixpath import dirname
from typing import Any

from kess.audit import proposed
from kess.audit.present import Record
from kess.errors import KessError
from kess.record import (
    agenda,
    annotations,
    conversation,
    corrections,
    front_matter,
    proposals,
    receipts,
    runlog,
)
from kess.record.receipts import Attempt
from kess.text import stem

_COPY = re.compile(rf"{agenda.COPIES}/[^/]+/[^/]+")
_TOMBSTONE = re.compile(r"^status: retracted$", re.MULTILINE)
_ANNOTATION = re.compile(r"^# Annotation, model-labelled$", re.MULTILINE)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Change:
    """`old` is None where a partial clone lacks it, and `new` where the file is gone."""

    name: str
    old: str | None
    new: str | None


def _always(*_: object) -> bool:
    return True


def _never(*_: object) -> bool:
    return False


@dataclass(frozen=True)
class Kind:
    home: str
    # Whether a file below `home` is of this kind, by its name.
    fits: Callable[[str], object]
    # Given a name and a text, or None in a partial clone. False for what a person wrote, which is theirs to change.
    is_fixed: Callable[[str, str | None], bool] = _always
    # Given a name and two texts: whether commands make the second of the first. Such a step cannot be undone.
    may_become: Callable[[str, str, str], bool] = _never
    # Whether the rest of the record, such as a retraction, accounts for any other change.
    is_excused: Callable[[Record, Change], bool] = _never


def of(name: str) -> Kind | None:
    for kind in KINDS:
        if name.startswith(f"{kind.home}/") and kind.fits(name):
            return kind
    return None


def _is_page_of_kess(name: str, text: str | None) -> bool:
    if text is None:
        plan = stem(name)
        return bool(re.fullmatch(receipts.ID, plan)) and name == conversation.file_of(plan)
    # The retraction of an older document may be undone like any other.
    return front_matter.is_kess(text) and not _TOMBSTONE.search(text)


def _page_is_retracted(record: Record, change: Change) -> bool:
    return change.new is not None and stem(change.name) in record.retractions


def _has_plan(name: str, text: str | None) -> bool:
    """A run deletes receipts that were cut off in their first line."""
    return text is None or _attempt(name, text) is not None


def _run_went_on(name: str, old: str, new: str) -> bool:
    """Someone may commit the receipts of a run that is still under way."""
    before = _attempt(name, old)
    if before is None or before.result or _attempt(name, new) is None:
        return False
    earlier, later = _lines(name, old), _lines(name, new)
    return len(later) > len(earlier) and later[: len(earlier)] == earlier


def _receipts_are_retracted(record: Record, change: Change) -> bool:
    after = _attempt(change.name, change.new or "")
    if after and annotations.is_batch(after.plan):
        return _only_lost_the_retracted(record, change, after) or record.allows_edit(change.name)
    if not (after and after.plan.conversation in record.retractions):
        return False
    before = _attempt(change.name, change.old or "")
    return not (before and before.result) or before.charges() == after.charges()


def _only_lost_the_retracted(record: Record, change: Change, batch: Attempt) -> bool:
    retracted = [path for path in batch.plan.settings["shown"] if stem(path) in record.retractions]
    if change.old is None:
        return bool(retracted)
    with suppress(KessError, LookupError, TypeError, AttributeError):
        old, new = (
            [line for _, line in _lines(change.name, text)] for text in (change.old, change.new or "")
        )
        return annotations.without(old, retracted) == annotations.without(new, retracted)
    return False


def _attempt(name: str, text: str) -> Attempt | None:
    with suppress(KessError):
        return receipts.from_lines(name, _lines(name, text))
    return None


def _lines(name: str, text: str) -> list[tuple[int, Any]]:
    return list(receipts.lines_in(name, text.encode(errors="surrogateescape")))


def _has_front_matter(_: str, text: str | None) -> bool:
    """kess asks for a correction without any to be deleted."""
    return text is None or front_matter.is_kess(text)


def _correction_is_excused(record: Record, change: Change) -> bool:
    # A person may delete an annotation that is wrong.
    if change.new is None and _ANNOTATION.search(change.old or ""):
        return True
    [page] = corrections.by_conversation([change.name])
    return (change.new is None and stem(page) in record.retractions) or record.allows_edit(change.name)


def _proposal_is_excused(record: Record, change: Change) -> bool:
    if proposed.is_tombstone(change.name, change.new or "") and stem(change.name) in record.retractions:
        return True
    if change.old and change.new and proposed.is_reworded_by_its_author(change.name, change.old, change.new):
        log.warning(
            "%s was edited after it was decided. A person wrote it, so that is no fault.", change.name
        )
        return True
    return record.allows_edit(change.name)


def _reminder_failed(_: str, old: str, new: str) -> bool:
    """A reminder is logged before it is sent, and gets its error afterwards."""
    before, after = _entry(old), _entry(new)
    is_unsent = before.get("outcome") == "reminded" and not before.get("error")
    return is_unsent and bool(after.get("error")) and after == before | {"error": after["error"]}


def _entry_is_retracted(record: Record, change: Change) -> bool:
    after = _entry(change.new or "")
    before = after if change.old is None else _entry(change.old)
    is_blanked = after == before | {"error": "Retracted."}
    if is_blanked and str(after.get("conversation")) in record.retractions:
        return True
    return record.allows_edit(change.name)


def _entry(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        entry = json.loads(text)
        if isinstance(entry, dict):
            return entry
    return {}


def _copy_is_given_up(record: Record, change: Change) -> bool:
    """A person may delete a copy that no thread needs."""
    if change.new is None and change.name not in record.files_of_threads:
        return True
    return dirname(change.name) in record.retracted_copies


# The first row that fits a file counts.
KINDS = (
    Kind("conversations", receipts.NAME.fullmatch, _has_plan, _run_went_on, _receipts_are_retracted),
    Kind("conversations", corrections.NAME.fullmatch, _has_front_matter, is_excused=_correction_is_excused),
    Kind("conversations", conversation.is_document, _is_page_of_kess, is_excused=_page_is_retracted),
    Kind(
        proposals.HOME, proposals.is_document, proposed.is_fixed, proposed.was_decided, _proposal_is_excused
    ),
    Kind(runlog.HOME, runlog.NAME.fullmatch, may_become=_reminder_failed, is_excused=_entry_is_retracted),
    Kind(agenda.COPIES, _COPY.fullmatch, is_excused=_copy_is_given_up),
)
HOMES = tuple(dict.fromkeys(kind.home for kind in KINDS))
