"""Long lists in parts that stay as they are, so that a new conversation changes only the last."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from typing import Generic, TypeVar

from kess.views.summaries import Proposed, Summary

SIZE = 100
# A list's first page has at least so many of the newest, where there are as many.
FRONT = 30

T = TypeVar("T", Summary, Proposed)


@dataclass(frozen=True)
class Volume(Generic[T]):
    """A month's documents, or `part` of them, newest first."""

    month: str
    part: int
    members: Sequence[T]

    @property
    def name(self) -> str:
        return self.month if self.part == 1 else f"{self.month}-{self.part}"

    def only(self, wanted: Callable[[T], object]) -> "Volume[T]":
        return Volume(self.month, self.part, list(filter(wanted, self.members)))


def bind(documents: Sequence[T]) -> list[Volume[T]]:
    """From documents that are oldest first, volumes that are newest first."""
    volumes = []
    for month, group in groupby(documents, lambda document: document.date[:7] or "undated"):
        members = list(group)
        for part, start in enumerate(range(0, len(members), SIZE), 1):
            volumes.append(Volume(month, part, members[start : start + SIZE][::-1]))
    return volumes[::-1]


def paged(name: str, volumes: Sequence[Volume[T]]) -> Iterator[tuple[str, list[T], list[Volume[T]]]]:
    """Each page's path and members, and the older volumes to which it leads."""
    older = [volume for volume in volumes if volume.members]
    front: list[T] = []
    while older and len(front) < FRONT:
        front += older.pop(0).members
    yield f"{name}.html", front, older
    for number, volume in enumerate(older, 1):
        yield f"{name}/{volume.name}.html", list(volume.members), older[number : number + 1]


def digest(*parts: str) -> str:
    return blake2b("\n".join(parts).encode(errors="replace"), digest_size=12).hexdigest()
