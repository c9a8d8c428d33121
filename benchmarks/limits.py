"""How CPU time and peak memory grow with the size of each input, in usual and awkward shapes.

    python benchmarks/limits.py [INPUT...]

Each measure is taken in a process forked for it, after start-up and imports, which would otherwise hide any growth.
"""

import json
import logging
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench import Wire, found, row
from collective import AGENDA, Collective
from revised import POLICY, change, drafted, keep

import kess
from kess.audit.verify import verify
from kess.dates import now
from kess.orchestrator import ledger
from kess.orchestrator.site import publish_site
from kess.record import agenda_merge, receipts
from kess.record.folder import Folder
from kess.scrutiny.evaluation import rows

SCALES = (1, 10, 100)
GIVE_UP_SECONDS = 30
MARKS = "*_`[]<>#-|&!(\\~:"
Shape = Callable[[int], str]
Work = Callable[[], object]


def repeated(piece: str) -> Shape:
    return lambda size: piece * (size // len(piece))


TEXTS: dict[str, Shape] = {
    "paragraphs": repeated("Keep the room *open*, since [nurses](a.md) come at night.\n\n"),
    "one long line": repeated("open at night, and "),
    "deep list": lambda size: "".join(f"{'  ' * n}- a\n" for n in range(int(size**0.5))),
    "nested on one line": lambda size: "- > " * (size // 4) + "a",
    "headings": repeated("## Vera\n\nNo.\n\n"),
    "table": lambda size: "|a|b|\n|-|-|\n" + "|a|b|\n" * (size // 6),
    "spaces": lambda size: f"a{' ' * size}b",
    "blank lines": lambda size: "a" + "\n" * size + "b",
    "open links": repeated("[a]("),
    "open tags": repeated("<a <think "),
    **{f"run of {mark}": repeated(mark) for mark in MARKS},
}
THREADS: dict[str, Callable[[int], list[object]]] = {
    "threads": lambda count: [{"id": f"t{n}", "title": f"Question {n}?", "notes": "Context. " * 20} for n in range(count)],
    "titles alike, no ids": lambda count: [{"title": f"{'A long question ' * 4}{n}?"} for n in range(count)],
    "one long note": lambda count: [{"title": "Why?", "status": "done", "notes": "[" * 200 * count}],
    "unknown keys": lambda count: [{"title": "Why?", **{f"key{n}": n for n in range(10 * count)}}],
    "answers": lambda count: [{"title": "Why?", "status": "done", "answers": [{"text": f"No {n}"} for n in range(count)]}],
}  # fmt: skip
ROWS: dict[str, Shape] = {
    "CSV": lambda count: (
        "question,answer,choices\n" + "".join(f"Is it {n}?,B,yes|no\n" for n in range(count))
    ),
    "JSON lines": lambda count: '{"question": "Two and two?", "answer": 4}\n' * count,
    "one long line": lambda count: json.dumps(
        [{"question": f"Is it {n}?", "answer": n} for n in range(count)]
    ),
    "one long cell": lambda count: f'question,answer\n"{"Why, " * 10 * count}",{"1" * 50 * count}\n',
    "run of commas": lambda count: f"question,answer\nWhy?,4{',' * 50 * count}\n",
    "run of spaces": lambda count: f'question,answer\nWhy?,"1{" " * 50 * count}x"\n',
}


def read_back(lab: Collective) -> None:
    kess.open(lab.root).search("night")
    publish_site(Folder(lab.root), lab.root.parent / "public")
    verify(Folder(lab.root))


def answer(lab: Collective, shape: str, scale: int) -> Work:
    lab.answer(maren=f"Open.\n\n{TEXTS[shape](2000 * scale)}")
    return lambda: (kess.open(lab.root).ask("Close at night?"), read_back(lab))


def document(lab: Collective, shape: str, scale: int) -> Work:
    text = TEXTS[shape](1000 * scale)
    lab.write(
        "conversations/a.md",
        f"# Night\n\nParticipants: Vera\n{text}\n\n## Vera\n\n{text}\n\n## Synthesis\n\n{text}",
    )
    return lambda: read_back(lab)


def standing(lab: Collective, shape: str, scale: int) -> Work:
    keep(lab, {"POLICY.md": f"{POLICY}\n## More\n\n{TEXTS[shape](10_000 * scale)}"})
    lab.judge(lambda call: drafted(call, change()))

    def work() -> None:
        record = kess.open(lab.root)
        record.accept(record.ask("Close at night?", revise="POLICY.md").conversation, "Yes.")
        read_back(lab)

    return work


def agenda(lab: Collective, shape: str, scale: int) -> Work:
    lab.write(AGENDA, text := json.dumps(THREADS[shape](100 * scale)))
    return lambda: (
        kess.open(lab.root).run(dry_run=True),
        read_back(lab),
        agenda_merge.merge("[]", text, text.replace("No ", "Yes ")),
    )


def journal(lab: Collective, shape: str, scale: int) -> Work:
    kess.open(lab.root).ask("Close at night?")
    [path], (plan, *calls, result) = lab.root.glob("conversations/*/receipts/*"), lab.receipts()
    if shape == "calls":
        calls = [each | {"number": each["number"] + 7 * n} for n in range(scale) for each in calls]
    else:
        calls[-1]["reasoning"] = "\\" * 20_000 * scale
    path.write_text("".join(f"{json.dumps(each)}\n" for each in (plan, *calls, result)))
    name, folder = path.relative_to(lab.root).as_posix(), Folder(lab.root)
    return lambda: (receipts.read(folder, name), ledger.spend(folder, plan["record"], now()), read_back(lab))


def questions(lab: Collective, shape: str, scale: int) -> Work:
    lab.write("rows", ROWS[shape](200 * scale))
    return lambda: rows.read(lab.root / "rows")


INPUTS = {
    "answer": (answer, TEXTS),
    "document": (document, TEXTS),
    "standing": (standing, TEXTS),
    "agenda": (agenda, THREADS),
    "receipts": (journal, ("calls", "one long line")),
    "eval": (questions, ROWS),
}


def resident() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(work: Work) -> tuple[float, float]:
    """Milliseconds of kess's own CPU, and the megabytes by which its peak rose. Infinite if it gave up."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (GIVE_UP_SECONDS, GIVE_UP_SECONDS))
            before, began = resident(), time.process_time()
            with suppress(kess.KessError):
                work()
            os.write(writing, f"{1000 * (time.process_time() - began)} {resident() - before}".encode())
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        cpu, megabytes = map(float, (pipe.read() or "inf inf").split())
    os.waitpid(child, 0)
    return cpu, megabytes


def main(names: list[str]) -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as top, Wire() as wire:
        first = found(Path(top, "first"), wire)
        os.environ.update(first.env | {"GIT_CEILING_DIRECTORIES": top})

        def fresh() -> Collective:
            shutil.rmtree(home := Path(top, "trial"), ignore_errors=True)
            shutil.copytree(first.root, home / "record")
            return Collective(home, wire)

        answer(fresh(), "paragraphs", 1)()
        row("input", "shape", "1x, ms", "10x / 1x", "100x / 10x", "MB at 1x, 10x, 100x")
        for name in names or INPUTS:
            prepare, shapes = INPUTS[name]
            for shape in shapes:
                (one, ten, hundred), peaks = zip(
                    *(measure(prepare(fresh(), shape, each)) for each in SCALES), strict=True
                )
                row(
                    name,
                    shape,
                    f"{one:.0f}",
                    f"{ten / one:.1f}",
                    f"{hundred / ten:.1f}",
                    ", ".join(f"{each:.0f}" for each in peaks),
                )


if __name__ == "__main__":
    main(sys.argv[1:])
