"""What a conversation's claims rest on: the points on its page, and the citations in its receipts."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kess.audit.account import seat_of
from kess.errors import KessError
from kess.markdown import Section
from kess.record import receipts
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.receipts import Attempt
from kess.views import summaries
from kess.views.summaries import Contents

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Located:
    """A point, and where it was made."""

    id: str
    turn: str
    seat: str
    text: str


def points_in(sections: Iterable[Section]) -> Iterator[Located]:
    for section in sections:
        for block in section.blocks:
            if section.turn and block.kind == "point":
                yield Located(block.point, section.turn, seat_of(section.turn), block.text)


def last_turns(sections: Iterable[Section]) -> dict[str, str]:
    """By seat."""
    return {seat_of(section.turn): section.turn for section in sections if section.turn}


def attempts_at(folder: Folder, contents: Contents, front: Conversation) -> Sequence[Attempt]:
    """None for an older document. Damaged receipts are reported, and stop no reader."""
    if front.status == "unverifiable":
        return []
    try:
        return receipts.read_all(folder, summaries.receipts_of(contents, front.id))
    except KessError as error:
        log.warning("Not verified: %s", error)
        return []
