"""state/open-threads.json: read as people save it, and written back with nothing else changed."""

import json
import re
import shlex
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kess import dates, syntax
from kess.errors import KessError
from kess.record.folder import Folder
from kess.text import did_you_mean, folded, line_at, one_line, slug

FILE = "state/open-threads.json"
COPIES = "state/attachments"
MAX_BYTES = 32_000_000
PRIORITIES = ("high", "normal", "low")
CLOSED = ("done", "dropped")
# The `raised_by` of a follow-up to a prediction that went against its decision.
OUTCOME = "outcome"

# The lists of an agenda that is an object, and the status that each gives its items.
_LISTS = {"open": None, "threads": None, "decided": "done", "abandoned": "dropped"}
# Each status, and the words that people type for it.
_STATUSES = {
    "pending": "pending|open|next-session",
    "waiting": "waiting|blocked(-on-.+)?|pending-.+|pr-open|in-review|awaiting-merge|ready-to-deploy",
    "done": "done|decided",
    "dropped": "dropped|superseded|abandoned",
}
_STATUS = re.compile("|".join(f"(?P<{status}>{words})" for status, words in _STATUSES.items()))
# The keys whose misspelling would change what a run does.
_STEERING_KEYS = (
    "priority",
    "not_before",
    "status",
    "owner",
    "notes",
    "protocol",
    "files",
    "agents",
    "revise",
)
# An older agenda may hold anything under these, so no value of theirs is refused on reading.
LIST_KEYS = ("files", "agents", "context")

Item = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """A person's reply to a waiting thread. `asked` is what it waited for."""

    date: str
    text: str
    asked: str = ""


@dataclass(frozen=True)
class Thread:
    """A question on the agenda. `status` is as typed where kess does not know it."""

    id: str
    title: str
    notes: str
    owner: str
    status: str
    priority: str
    created: str
    protocol: str
    not_before: str
    conversation: str
    waiting_for: str
    waiting_since: str
    # Set on what Kess put on the agenda itself: `look`, `follow-up`, `outcome` or `revisit`, and what it came from.
    raised_by: str
    source: str
    ticket: str
    ticket_url: str
    # When a person closed it with `thread done`, and what they said.
    done_at: str
    done_note: str
    # Whether it asks for something to be done. None leaves that to the judge.
    work: bool | None = None
    answers: tuple[Answer, ...] = ()
    # As typed. `orchestrator/thread_keys.py` says what they name, if they are not prose.
    files: tuple[str, ...] = ()
    after: str = ""
    agents: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    revise: str = ""
    context_is_list: bool = True
    other_keys: Sequence[str] = ()

    @property
    def uses_allowance(self) -> bool:
        """An outcome's follow-up counts as one of the week's when it runs, and not again with a person's answer."""
        return self.raised_by == OUTCOME and not self.answers

    def time(self, key: str) -> datetime | None:
        """Parsed on demand, so that a bad date on a closed thread stops nothing."""
        typed = getattr(self, key)
        try:
            return dates.parse(typed) if typed else None
        except ValueError as error:
            raise KessError(f"{FILE}, thread {self.id}, {key}: {error}. {remedy(self.id)}") from None

    def require_dates(self) -> None:
        for key in ("not_before", "created"):
            self.time(key)

    @property
    def has_known_status(self) -> bool:
        return self.status in _STATUSES or self.status == "in-progress"

    def doubt(self) -> str | None:
        """What a person should be told about how this thread was read."""
        if not self.has_known_status:
            hint = did_you_mean(self.status, _STATUSES)
            return (
                f'{FILE}: thread {self.id} has the unknown status "{self.status}" and is never picked.{hint}'
            )
        if self.status != "pending":
            return None
        if self.priority not in PRIORITIES:
            return f'{FILE}: thread {self.id} has the unknown priority "{self.priority}", taken as normal.'
        for key in self.other_keys:
            if hint := did_you_mean(key, _STEERING_KEYS, 0.8):
                return f'{FILE}: thread {self.id} has the key "{key}", which kess passes over.{hint}'
        return None


class Agenda:
    """`raw` is the JSON as it was typed, a list or an object of lists. `threads` is how kess reads it, by id."""

    def __init__(self, text: str) -> None:
        self._source = text
        self.raw = _load(text)
        self._index()

    @classmethod
    def read(cls, folder: Folder) -> "Agenda":
        return cls(folder.read(FILE, MAX_BYTES) or "")

    def text(self) -> str:
        return syntax.to_json(self.raw)

    def write(self, folder: Folder) -> None:
        folder.write(FILE, self.text())

    def get(self, thread_id: str) -> Thread:
        if thread_id not in self.threads:
            hint = did_you_mean(thread_id, self.threads) or " `kess thread list` shows the ids."
            raise KessError(f"{FILE} has no thread {thread_id}.{hint}")
        return self.threads[thread_id]

    def add(self, item: Item) -> Thread:
        thread_id = item.get("id") or derive_id(item["title"], self.threads, is_new=True)
        if thread_id in self.threads:
            raise KessError(f"{FILE} already has a thread {thread_id}. Choose another id.")
        others = {key: value for key, value in item.items() if key != "id"}
        self._list_for(item.get("status")).append({"id": thread_id, **others})
        self._index()
        return self.threads[thread_id]

    def update(self, thread_id: str, changes: Mapping[str, Any]) -> Thread:
        self.get(thread_id)
        home, item = self._items[thread_id]
        as_typed = {syntax.spelt(key): key for key in item}
        if not item.get(as_typed.get("id", "id")):
            changes = {"id": thread_id, **changes}
        for key, value in changes.items():
            item[as_typed.get(key, key)] = value
        target = self._list_for(changes["status"]) if "status" in changes else home
        if target is not home:
            home[:] = [other for other in home if other is not item]
            target.append(item)
        self._index()
        return self.threads[thread_id]

    def raised_by_outcomes(self, conversation: str) -> list[Thread]:
        wanted = (OUTCOME, conversation)
        return [thread for thread in self.threads.values() if (thread.raised_by, thread.after) == wanted]

    def extras(self) -> Item:
        """What an agenda that is an object holds besides threads."""
        if not isinstance(self.raw, dict):
            return {}
        return {key: value for key, value in self.raw.items() if key.lower() not in _LISTS}

    def item(self, thread_id: str) -> Item:
        """The thread as it was typed."""
        return self._items[thread_id][1]

    def rewrite(self, wanted: Mapping[str, tuple[Item, str]]) -> None:
        """Hold just these threads, each an item and its status by id, in their old places where they have one."""
        ids = {id(item): thread_id for thread_id, (_, item) in self._items.items()}
        homeless = dict(wanted)
        for home, _ in list(self._lists()):
            present = [ids[id(item)] for item in home if ids.get(id(item)) in wanted]
            staying = []
            for thread_id in present:
                item, status = wanted[thread_id]
                if status == self.threads[thread_id].status or self._list_for(status) is home:
                    staying.append(item)
                    del homeless[thread_id]
            home[:] = staying
        for item, status in homeless.values():
            self._list_for(status).append(item)
        # An id that derives from a title depends on the other threads. If any has shifted, all are written down.
        with suppress(KessError):
            self._index()
            if all(self._has(thread_id, item) for thread_id, (item, _) in wanted.items()):
                return
        for thread_id, (item, _) in wanted.items():
            id_keys = [key for key in item if key.strip().lower() == "id"]
            item.update(dict.fromkeys(id_keys or ["id"], thread_id))
        self._index()

    def _has(self, thread_id: str, item: Item) -> bool:
        return thread_id in self._items and self.item(thread_id) is item

    def _lists(self) -> Iterator[tuple[list[Any], str | None]]:
        """Each list of threads, with the status that it gives them, if any."""
        if isinstance(self.raw, list):
            yield self.raw, None
            return
        for key, items in self.raw.items():
            if key.lower() in _LISTS and items is not None:
                if not isinstance(items, list):
                    raise KessError(f'{FILE}: "{key}" must be a list of threads, in [ ].')
                yield items, _LISTS[key.lower()]

    def _list_for(self, status: str | None) -> list[Any]:
        """The list in which a thread of this status belongs, added if the agenda lacks it."""
        wanted = status if status in CLOSED else None
        found = [items for items, implied in self._lists() if implied == wanted]
        if not found and (isinstance(self.raw, list) or "threads" in self.raw):
            found = [items for items, _ in self._lists()]
        if found:
            return found[0]
        key = next(key for key, implied in _LISTS.items() if implied == wanted)
        self.raw[key] = []
        return self._list_for(status)

    def _index(self) -> None:
        """Read `raw` into `threads`, and note the list and the item of each."""
        entries = []
        for home, implied in self._lists():
            entries += [(home, item, implied) for item in home if item not in (None, {})]
        values = [_values(item, number) for number, (_, item, _) in enumerate(entries, 1)]
        taken = {value["id"] for value in values}
        # By title, so that two threads without an id that ask the same are refused as one id twice.
        derived: dict[str, str] = {}
        self.threads: dict[str, Thread] = {}
        self._items: dict[str, tuple[list[Any], Item]] = {}
        for (home, item, implied), value in zip(entries, values, strict=True):
            if not value["id"]:
                value["id"] = derived.setdefault(value["title"], derive_id(value["title"], taken))
                taken.add(value["id"])
            if value["id"] in self.threads:
                raise KessError(
                    f"{FILE}{self._second_line(value)}: two threads have the id {value['id']}. "
                    "Give one of them another id, or delete it."
                )
            value["status"] = implied or status_of(value["status"])
            self.threads[value["id"]] = Thread(**value)
            self._items[value["id"]] = home, item

    def _second_line(self, value: Mapping[str, str]) -> str:
        """`, line N` for the second place at which the file has this id or title, if that can be found."""
        for key in ("id", "title"):
            spelt = re.escape(json.dumps(value[key], ensure_ascii=False))
            found = list(re.finditer(rf'(?i:"{key}")\s*:\s*{spelt}', self._source))
            if len(found) > 1:
                return f", line {line_at(self._source, found[1].start())}"
        return ""


def status_of(typed: str) -> str:
    """One of kess's four statuses, or the word itself, in lower case, if it stands for none."""
    plain = typed.strip().lower() or "pending"
    known = _STATUS.fullmatch(re.sub("[ _]", "-", plain))
    return known.lastgroup if known and known.lastgroup else plain


def thread_error(thread_id: str | None, fault: str) -> KessError:
    """An error that names the thread which asked for the work, and how to mend it. `ask` has no thread."""
    return KessError(f"Thread {thread_id}: {fault} {remedy(thread_id)}" if thread_id else fault)


def remedy(thread_id: str) -> str:
    """The sentence that ends an error about one of a thread's keys."""
    return (
        f"Edit the thread in {FILE}, or drop it with `kess thread drop {shlex.quote(one_line(thread_id))}`."
    )


def copies_of(thread_id: str) -> str:
    """The folder of the files that `thread add` copied in for a thread. An id may be any text."""
    return f"{COPIES}/{slug(thread_id) or 'thread'}-{_digest(thread_id)}"


def derive_id(title: str, taken: Container[str], *, is_new: bool = False) -> str:
    """The title's slug, with a digest and then a number where the slug alone would not tell it apart.

    A thread that was typed without an id keeps the one that its receipts may already name.
    """
    plain = slug(folded(title) if is_new else title)
    if plain and title.isascii() and plain not in taken:
        return plain
    candidate = stem = f"{plain or 'thread'}-{_digest(title)}"
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{stem}-{number}"
    return candidate


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'replace')):08x}"[:6]


def _load(text: str) -> Any:
    raw = syntax.from_json(text, FILE) if text.strip() else None
    if raw is None or raw == {}:
        return []
    if isinstance(raw, list):
        return raw
    if not (isinstance(raw, dict) and any(key.lower() in _LISTS for key in raw)):
        raise KessError(f'{FILE} must be a list of threads, as in [{{"title": "A question?"}}].')
    for key, items in raw.items():
        is_to_do = key.lower() not in _LISTS and status_of(key) in ("pending", "waiting")
        if is_to_do and items and isinstance(items, list):
            raise KessError(
                f'{FILE}: kess reads no list "{key}". Move its threads to "open", each with its "status".'
            )
    return raw


def _values(item: object, number: int) -> dict[str, Any]:
    """The fields of a Thread from the item at this place on the agenda, with the id and the status as typed."""
    if not isinstance(item, dict):
        raise KessError(f'{FILE}: thread number {number} must look like {{"title": "A question?"}}.')
    given = ((key, value) for key, value in item.items() if value is not None)
    typed = syntax.without_repeats(FILE, given, syntax.spelt)
    notes = typed.get("notes")
    if isinstance(notes, list) and all(isinstance(line, str) for line in notes):
        typed["notes"] = "\n".join(notes)
    if "description" in typed:
        typed.setdefault("notes" if typed.get("title") else "title", typed["description"])
    values: dict[str, Any] = {"answers": _answers(typed.get("answers"))}
    values |= {key: _texts(typed.get(key)) for key in LIST_KEYS}
    # An older agenda may have prose under this key.
    values["work"] = typed["work"] if isinstance(typed.get("work"), bool) else None
    values |= {key: ", ".join(_texts(typed.get(key))) for key in ("after", "revise")}
    values["context_is_list"] = isinstance(typed.get("context"), list)
    values["other_keys"] = [key for key in typed if key not in Thread.__annotations__]
    for key in Thread.__annotations__.keys() - values.keys():
        value = typed.get(key, "")
        if type(value) not in (str, int):
            raise KessError(f'{FILE}: "{key}" of thread number {number} must be text. Put it in quotes.')
        values[key] = str(value).strip()
    if not values["title"]:
        raise KessError(f'{FILE}: thread number {number} has no "title". Write its question there.')
    priority = values["priority"].lower()
    values["priority"] = "normal" if priority in ("", "medium") else priority
    values["owner"] = values["owner"].lower() or "kess"
    values["protocol"] = values["protocol"].lower()
    return values


def _texts(typed: object) -> tuple[str, ...]:
    """One text or a list of them. What is no text is spelt as JSON."""
    items = typed if isinstance(typed, list) else [typed]
    texts = (item.strip() if isinstance(item, str) else json.dumps(item) for item in items if item)
    return tuple(filter(None, texts))


def _answers(typed: object) -> tuple[Answer, ...]:
    if not isinstance(typed, list):
        return ()
    items = [item for item in typed if isinstance(item, dict) and item.get("text")]
    return tuple(
        Answer(str(item.get("date") or ""), str(item["text"]), str(item.get("asked") or "")) for item in items
    )
