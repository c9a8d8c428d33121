"""The time that the inbox of `kess serve` takes to open at 10,000 conversations, as a multiple of that at 100."""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter

import corpus
from bench import Collective, Wire, row
from serving import THREADS, Visitor, serving

SIZES = (100, 10_000)
ROUNDS = 41
# One conversation in so many has a proposal.
PROPOSING = 4


def opening_ms(visitor: Visitor) -> float:
    began = perf_counter()
    page = visitor.get("inbox")
    assert THREADS[0]["title"] in page.text and "Resolve this" in page.text
    return (perf_counter() - began) * 1000


def add_proposals(lab: Collective, count: int) -> None:
    """Three are open, and the rest decided."""
    for number in range(count):
        status = "Open" if number < 3 else "Accepted"
        lab.write(f"proposals/{number}.md", f"# Proposal {number}\n\n**Status:** {status}\n\nDo it.\n")
    corpus.commit(lab.root, "Add proposals", "proposals")


def measure(home: Path) -> None:
    with ExitStack() as stack:
        wire, visitors = stack.enter_context(Wire()), []
        for size in SIZES:
            root = home / str(size) / "record"
            if not root.exists():
                corpus.make(root, size)
            lab = Collective(root.parent, wire)
            if not (root / "proposals").exists():
                add_proposals(lab, size // PROPOSING)
            if not lab.threads():
                lab.agenda(*THREADS)
            # This fills the caches, as any use of a record does.
            lab.kess("status")
            visitors.append(stack.enter_context(serving(lab)))
        for visitor in visitors:
            opening_ms(visitor)
        # In turns, so that other load on the machine falls on both alike.
        rounds = [[opening_ms(visitor) for visitor in visitors] for _ in range(ROUNDS)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        row("Unchanged", f"{small:.0f}", f"{large:.0f}", f"{large / small:.1f}")
        for size in SIZES:
            corpus.add_one(home / str(size) / "record")
        small, large = map(opening_ms, visitors)
        row("Once, after a conversation is added", f"{small:.0f}", f"{large:.0f}", f"{large / small:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the records there, for another run.")
    with tempfile.TemporaryDirectory() as temporary:
        measure(parser.parse_args().keep or Path(temporary))
