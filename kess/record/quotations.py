"""Where else in a record a conversation's words stand."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from kess.errors import KessError
from kess.markdown import blocks_of
from kess.record import agenda, conversation, folders, proposals, receipts
from kess.record.conversation import Document
from kess.record.folder import Folder
from kess.record.front_matter import is_markdown

# Anything shorter turns up in other texts by chance.
SHORTEST_POSITION = 12
SHORTEST_POINT = 40
# A long point is often quoted only in part.
_OPENING_CHARS = 200

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Traces:
    """What gives a quotation of one conversation away: its id, or one of its passages word for word."""

    id: str
    file: str
    date: str
    passages: frozenset[str]

    @classmethod
    def of(cls, document: Document, attached: Iterable[str] = ()) -> "Traces":
        """`attached` are the texts of its attachments."""
        front = document.conversation
        blocks = blocks_of(document.sections)
        points = [block.text for block in blocks if block.kind == "point"]
        if front.status == "unverifiable":
            # The opening says who took part, in the same words as every other document of the record.
            opening = document.sections[0].blocks if points else ()
            points = []
            for block in blocks[len(opening) :]:
                points += block.text.split("\n\n")
        points += [prediction.statement for prediction in front.predictions]
        points += [outcome.note for outcome in front.outcomes]
        if front.annotation:
            points += [front.annotation.decision, front.annotation.passage]
        points += [text[: _OPENING_CHARS * 10] for text in attached]
        passages = {words[:_OPENING_CHARS] for words in map(_words, points) if len(words) >= SHORTEST_POINT}
        positions = [front.position or "", front.advice or "", *(ruling.text for ruling in front.rulings)]
        passages.update(words for words in map(_words, positions) if len(words) >= SHORTEST_POSITION)
        return cls(front.id, front.path.rpartition("/")[2], front.date, frozenset(passages))

    def named_in(self, text: str) -> bool:
        # The id of a person's document can be an ordinary word, and then only its file name counts.
        name = re.escape(self.id if re.search(r"\d", self.id) else self.file)
        return self.id in text and bool(re.search(rf"(?<![\w-]){name}(?![\w-])", text))

    def quoted_in(self, text: str) -> bool:
        words = _words(text) if self.passages else ""
        return any(passage in words for passage in self.passages)


def files_with(folder: Folder, traces: Traces) -> Iterator[str]:
    """Documents that name the conversation, and later files of any kind that repeat its words."""
    names = chain(*map(folder.walk, ("conversations", proposals.HOME, "state")), folders.files(folder))
    # The conversation's time as a run's id begins, so that the two can be compared.
    start = re.sub("[-:Z]", "", traces.date)
    for name in names:
        run = re.search(receipts.RUN, name)
        if name == agenda.FILE or (run and run[0] < start):
            continue
        try:
            text = (folder.read_bytes(name, receipts.MAX_BYTES) or b"").decode("utf-8", "replace")
        except KessError as error:
            log.warning("Not searched for quotations: %s", error)
            continue
        if not is_markdown(name):
            # In JSON, an escaped line end would run into the next word.
            if traces.quoted_in(re.sub(r"\\[nrt]", " ", text)):
                yield name
        elif traces.named_in(text) or (traces.quoted_in(text) and not _is_earlier(folder, name, traces.date)):
            yield name


def _is_earlier(folder: Folder, name: str, date: str) -> bool:
    """Whether this conversation or proposal is known to be older than the date."""
    with suppress(KessError):
        if name.startswith(f"{proposals.HOME}/"):
            own = proposals.read(folder, name).proposal.date
        else:
            own = conversation.read(folder, name).conversation.date
        # Either may be a bare day, or missing.
        return own[: len(date)] < date[: len(own)]
    return False


def _words(text: str) -> str:
    """Only the words, in lower case, so that wrapping, escaping and quoting make no difference."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
