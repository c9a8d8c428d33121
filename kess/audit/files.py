"""A plan's receipts as they are on disk, with each line held to the schema."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from kess import schemas
from kess.audit.fault import Fault, unreadable
from kess.errors import KessError
from kess.record import receipts
from kess.record.folder import Folder
from kess.record.receipts import Attempt


@dataclass(frozen=True)
class Receipts:
    """A file that breaks the schema is among the `attempts` too, if it can be read at all."""

    attempts: list[Attempt] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Folder, names: Iterable[str]) -> "Receipts":
        found = cls()
        for name in names:
            misfits: list[Fault] = []
            try:
                data = folder.read_bytes(name, receipts.MAX_BYTES) or b""
                lines = list(receipts.lines_in(name, data))
                misfits += _misfits(name, lines)
                if attempt := receipts.from_lines(name, lines):
                    found.attempts.append(attempt)
                    misfits += _out_of_order(name, lines, data)
            except KessError as error:
                misfits = misfits or [unreadable(name, error)]
            found.faults.extend(misfits)
        return found


def _misfits(name: str, lines: list[tuple[int, Any]]) -> Iterator[Fault]:
    """A fault for each line that breaks the schema."""
    if lines and isinstance(lines[0][1], dict):
        schemas.refuse_newer(lines[0][1], name)
    for number, line in lines:
        if schemas.faults_in_format(line, "receipt"):
            # Against the whole schema, the only complaint is that the line is of none of the kinds.
            kinds = schemas.load("receipt")["$defs"]
            kind = str(line.get("kind")) if isinstance(line, dict) else ""
            causes = schemas.faults(line, kinds[kind]) if kind in kinds else ["It is no kind of receipt"]
            yield Fault(name, f"line {number}", "schema", f"{'; '.join(causes[:3])}.")


def _out_of_order(name: str, lines: list[tuple[int, Any]], data: bytes) -> Iterator[Fault]:
    """The plan comes once and the result last. Only a killed run leaves a torn line, and it has no result."""
    for number, line in lines[1:]:
        if line["kind"] == "plan":
            yield Fault(name, f"line {number}", "schema", "A file of receipts has one plan.")
        # A torn last line is not among `lines`, so the line ends are counted too.
        elif line["kind"] == "result" and (number < len(lines) or data.rstrip().count(b"\n") >= number):
            message = "Nothing follows the result in a file of receipts."
            yield Fault(name, f"line {number + 1}", "schema", message)
