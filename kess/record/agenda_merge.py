"""Two agendas and their common ancestor made one, by thread and field. Merged by line, JSON can lose a thread."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kess.record.agenda import CLOSED, Agenda, Item, status_of
from kess.syntax import spelt
from kess.text import slug

_ABSENT: Any = object()
# These explain a status, so where both sides changed them they go with the status that wins.
_WITH_STATUS = ("conversation", "reason", "waiting_for", "waiting_since", "done_at", "done_note")
# How the `waiting_for` of another collective's thread ends.
_ADOPT = "Answer it to have it deliberated here, or drop it."


@dataclass(frozen=True)
class Foreign:
    """Another collective, whose questions must not spend this one's money unasked."""

    id: str
    name: str
    time: str

    def waiting(self) -> Item:
        """The changes that make one of its pending threads wait."""
        cause = f"It comes from {self.name}. {_ADOPT}"
        return {"status": "waiting", "waiting_for": cause, "waiting_since": self.time}


@dataclass(frozen=True)
class _Entry:
    """One side's version of a thread."""

    title: str
    status: str
    # By key as `spelt`, and without the id and the status, which may be implied.
    fields: Item
    typed: Item

    def same(self, other: "_Entry") -> bool:
        return (self.status, self.fields) == (other.status, other.fields)


_Entries = dict[str, _Entry]


def merge(base: str, ours: str, theirs: str, foreign: Foreign | None = None) -> str:
    """The merged agenda's text.

    A change on one side stands. Where both changed a thing, a closed status wins. Otherwise the preferred side
    does, which is theirs, unless theirs is another collective's.
    """
    ancestor, here, there = Agenda(base), Agenda(ours), Agenda(theirs)
    old, mine, other = _set_apart(_entries(ancestor), _entries(here), _entries(there), foreign)
    preferred, second = (here, there) if foreign else (there, here)
    # The preferred side also gives the shape and the order, unless only the other changed the shape.
    reshaped = type(second.raw) not in (type(ancestor.raw), type(preferred.raw))
    merged = second if reshaped else preferred
    placed = _entries(merged)

    wanted = {}
    for key in other | mine:
        entry = _thread(old.get(key), mine.get(key), other.get(key), foreign)
        if entry:
            untouched = key in placed and placed[key].same(entry)
            item = merged.item(key) if untouched else _item(key, entry)
            wanted[key] = item, entry.status
    if isinstance(merged.raw, dict):
        extras = _fields(ancestor.extras(), _extras(preferred, ancestor), _extras(second, ancestor))
        gone = merged.extras().keys() - extras.keys()
        merged.raw = {key: value for key, value in merged.raw.items() if key not in gone} | extras
    merged.rewrite(wanted)
    return merged.text()


def _extras(side: Agenda, ancestor: Agenda) -> Item:
    """A side that is a plain list has no place for other keys, and so has not changed them."""
    return side.extras() if isinstance(side.raw, dict) else ancestor.extras()


def _entries(agenda: Agenda) -> _Entries:
    entries = {}
    for key, thread in agenda.threads.items():
        typed = agenda.item(key)
        fields = {spelt(name): value for name, value in typed.items() if spelt(name) not in ("id", "status")}
        entries[key] = _Entry(thread.title, thread.status, fields, typed)
    return entries


def _set_apart(
    old: _Entries, mine: _Entries, other: _Entries, foreign: Foreign | None
) -> tuple[_Entries, _Entries, _Entries]:
    """Where each side gave one id to its own question, the preferred side keeps the id."""
    clashes = [key for key in mine if key in other and key not in old and mine[key].title != other[key].title]
    suffix = "2"
    if foreign:
        suffix = slug(foreign.id) or "parent"
    taken, moves = {*old, *mine, *other}, {}
    for key in clashes:
        moves[key] = f"{key}-{suffix}"
        while moves[key] in taken:
            moves[key] += "-2"
        taken.add(moves[key])
    if not foreign:
        return old, _moved(mine, moves), other
    # The other collective never learns of the new id, so each later merge has to find it again.
    for key in old:
        alias = f"{key}-{suffix}"
        if alias in mine and alias not in old and alias not in other:
            moves[key] = alias
    return _moved(old, moves), mine, _moved(other, moves)


def _moved(entries: _Entries, moves: Mapping[str, str]) -> _Entries:
    return {moves.get(key, key): entry for key, entry in entries.items()}


def _thread(
    old: _Entry | None, mine: _Entry | None, other: _Entry | None, foreign: Foreign | None
) -> _Entry | None:
    """One thread from its three versions. None if one side deleted it and the other did not change it."""
    if foreign and old and other and _is_unadopted(other):
        # A fork holds back its parent's threads for its own sake, which must not stall the parent.
        own = {key: value for key, value in other.fields.items() if not key.startswith("waiting_")}
        before = {key: value for key, value in old.fields.items() if key.startswith("waiting_")}
        other = replace(other, status=old.status, fields=own | before)
    if mine and other:
        entry = _both(old, mine, other) if foreign else _both(old, other, mine)
    else:
        only = mine or other
        if only is None or (old and old.same(only)):
            return None
        entry = only
    if foreign and entry.status == "pending" and not (mine and mine.status == "pending"):
        changes = foreign.waiting()
        return replace(entry, status=changes.pop("status"), fields=entry.fields | changes)
    return entry


def _is_unadopted(entry: _Entry) -> bool:
    return entry.status == "waiting" and str(entry.fields.get("waiting_for")).endswith(_ADOPT)


def _both(old: _Entry | None, preferred: _Entry, second: _Entry) -> _Entry:
    """A thread that both sides have."""
    before = old.status if old else None
    ancestor = old.fields if old else {}
    closes = second.status in CLOSED and preferred.status not in CLOSED
    second_wins = second.status != before and (preferred.status == before or closes)
    fields = _fields(ancestor, preferred.fields, second.fields)
    if second_wins:
        reverse = _fields(ancestor, second.fields, preferred.fields)
        fields |= {key: reverse[key] for key in _WITH_STATUS if key in reverse}
    # Where both sides added answers, all are kept.
    first, last = preferred.fields.get("answers"), second.fields.get("answers")
    if isinstance(first, list) and isinstance(last, list) and ancestor.get("answers") not in (first, last):
        written = partial(json.dumps, sort_keys=True)
        known = set(map(written, first))
        fields["answers"] = first + [answer for answer in last if written(answer) not in known]
    # A question may stand under `description`, so two sound edits can leave none.
    if not any(str(fields.get(key) or "").strip() for key in ("title", "description")):
        fields["title"] = preferred.title
    winner, loser = (second, preferred) if second_wins else (preferred, second)
    brought = {
        name: value
        for name, value in loser.typed.items()
        if spelt(name) in fields and spelt(name) not in winner.fields
    }
    return replace(winner, fields=fields, typed=winner.typed | brought)


def _fields(old: Item, preferred: Item, second: Item) -> Item:
    """Each key with the preferred side's value, or with the second's where the preferred did not change it."""
    merged = {}
    for key in preferred | second:
        value = preferred.get(key, _ABSENT)
        if value == old.get(key, _ABSENT):
            value = second.get(key, _ABSENT)
        if value is not _ABSENT:
            merged[key] = value
    return merged


def _item(key: str, entry: _Entry) -> Item:
    """The entry with its keys spelt and ordered as they were typed."""
    spelling = {spelt(name): name for name in entry.typed}
    values = {"id": key, **entry.fields, "status": entry.status}
    typed_status = entry.typed.get(spelling.get("status", ""))
    if status_of(str(typed_status or "")) == entry.status:
        values["status"] = typed_status
        if "status" not in spelling:
            del values["status"]
    order = dict.fromkeys(["id", *spelling, *values])
    return {spelling.get(name, name): values[name] for name in order if name in values}
