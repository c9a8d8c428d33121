"""Reading a section block by block.

Kess's own sentences are counted and must hold their facts, but their wording is free, so that it can change.
"""

from collections.abc import Callable, Iterator, Sequence

from kess.audit.account import Account
from kess.audit.fault import Fault
from kess.markdown import Block, Section, unescape
from kess.record.receipts import Call
from kess.text import one_line, printable


class Mismatch(Exception):
    """What follows in the section is out of step, and is not read."""

    def __init__(self, message: str, place: str = "", check: str = "") -> None:
        super().__init__(message)
        self.place, self.check = place, check


class Reader:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._left = list(reversed(blocks))

    def __len__(self) -> int:
        return len(self._left)

    def at(self, kind: str, opens: str = "") -> bool:
        return bool(self._left) and self._left[-1].kind == kind and self._left[-1].text.startswith(opens)

    def holds(self, fact: str) -> bool:
        return self.at("prose") and fact in unescape(self._left[-1].text)

    def take(self, kind: str, what: str, place: str = "") -> Block:
        if not self._left:
            raise Mismatch(f"It lacks {what}.", place)
        if (block := self._left.pop()).kind != kind:
            raise Mismatch(f"{quoted(block.text)} stands in place of {what}.", place)
        return block

    def line(self, what: str, *facts: str, opens: str = "", closes: str = "") -> str:
        """One of kess's sentences, without its escapes."""
        text = unescape(self.take("prose", what).text)
        sound = text.startswith(opens) and text.endswith(closes) and all(each in text for each in facts)
        return require(sound and "\n" not in text, text, what)

    def exactly(self, what: str, stored: str) -> None:
        if stored := one_line(stored):
            text = unescape(self.take("prose", what).text)
            require(text == stored, text, what)

    def quote(self, what: str, *stored: str) -> None:
        text = self.take("quote", what).text
        require(any(text.strip() == printable(each).strip() for each in stored), text, what)

    def remarks(self) -> None:
        while self.at("prose", "*") and not self.at("prose", "**"):
            self.line("a remark", closes="*")

    def end(self) -> None:
        if self._left:
            raise Mismatch(f"{quoted(self._left[-1].text)} is not in the receipts.")


def read(
    account: Account, section: Section, check: str, steps: Callable[[Reader], object]
) -> Iterator[Fault]:
    """The first fault of a section, which must hold no more than `steps` takes from it."""
    try:
        steps(reader := Reader(section.blocks))
        reader.end()
    except Mismatch as found:
        place = found.place or section.turn or section.heading or "opening"
        yield account.fault(place, found.check or check, str(found))


def require(sound: object, text: str, what: str) -> str:
    if not sound:
        raise Mismatch(f"{quoted(text)} is not {what} as the receipts have it.")
    return text


def attributes(line: str, call: Call, failed: bool = False) -> bool:
    """Whether a sentence names the call's models. That of a turn that failed may name no server."""
    requested, served = one_line(call.requested), one_line(call.served or "")
    if failed and line.endswith(f" {requested}."):
        return True
    rest = line.partition(f" {requested};")[2]
    if not served:
        return bool(rest) and " by " not in rest
    named = rest.partition(" by ")[2]
    return named == f"{served}." or named.startswith(f"{served}, **")


def was_cut(call: Call) -> bool:
    return any(" [cut]" in message["content"] for message in call.request["messages"])


def quoted(text: object) -> str:
    return f'"{one_line(str(text), 70)}"'
