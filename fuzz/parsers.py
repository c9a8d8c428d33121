"""Fuzz one of kess's own parsers, with what first uses its result. Either may raise only KessError.

    pip install atheris
    python fuzz/parsers.py TARGET [-max_total_time=180, or any other option of libFuzzer]

It goes on after a find. The first input to raise at each line is saved, and named on stdout.
"""

import json
import logging
import random
import sys
import tempfile
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import atheris

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

with atheris.instrument_imports(include=["kess"]):
    import older

    from kess import audit, config, legacy
    from kess.errors import KessError
    from kess.orchestrator import queue
    from kess.record import agenda_merge, conversation, proposals, receipts
    from kess.record.agenda import Agenda
    from kess.record.folder import Folder
    from kess.record.journal import Journal
    from kess.scrutiny.evaluation import rows
    from kess.site.body import Body
    from kess.text import decode
    from kess.views import summaries

NOW = datetime(2027, 1, 1, tzinfo=UTC)
WORK = Path(tempfile.mkdtemp(prefix="kess-fuzz-"))
FOLDER = Folder(WORK / "record")
PAGE = min(ROOT.glob("conversations/*/*.md"), key=lambda path: path.stat().st_size)
JOURNAL = min(PAGE.parent.glob(f"receipts/{PAGE.stem}.*"))
STORED = audit.Receipts.read(Folder(ROOT), [JOURNAL.relative_to(ROOT).as_posix()])
AGENDA = (ROOT / "state/open-threads.json").read_text(encoding="utf-8")
# Mutation by the byte seldom turns one JSON value into another.
VALUES = (
    *(None, True, 0, -1, 1.5, 10**400, float("inf"), float("nan"), [], {}, [None], [[]], {"a": None}, [{}]),
    *("", " ", "\0", "\ud800", "²", "../a", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"),
)


def put(name: str, data: bytes) -> str:
    (path := FOLDER.root / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return name


def document(data: bytes) -> None:
    read = conversation.read(FOLDER, put(conversation.file_of(PAGE.stem), data))
    summaries.read(FOLDER)
    audit.faults(read.conversation, read.sections, STORED)
    legacy.question(read.sections)
    body = Body(read.sections, lambda link: None, typed=True)
    for section in read.sections:
        body.of(section)
    proposals.read(FOLDER, read.conversation.path)


def agenda(data: bytes) -> None:
    read = Agenda(text := decode(data, "agenda"))
    assert Agenda(read.text()).threads.keys() == read.threads.keys()
    for thread in read.threads.values():
        thread.doubt()
    for sides in ((AGENDA, AGENDA, text), (text, AGENDA, text), ("", text, AGENDA)):
        Agenda(agenda_merge.merge(*sides))
    for work in queue.queue(queue.due(read.threads.values(), "Kess", NOW), [])[:1]:
        read.update(work.thread, {"status": "done"})


def journal(data: bytes) -> None:
    name = put(JOURNAL.relative_to(ROOT).as_posix(), data)
    if attempt := receipts.read(FOLDER, name):
        json.dumps([attempt.cost_usd, attempt.tokens], allow_nan=False)
        receipts.without_calls(attempt)
        Journal(FOLDER, attempt, [attempt]).passed_over("pip-1", "")
        for work in queue.queue([], [[attempt]]):
            (work.question + work.notes + work.key + work.ticket + work.replays).strip()
        if result := attempt.result:
            queue.retry_at(result, NOW)
            "".join((result.sequel.proposal, result.sequel.action, *result.sequel.follow_ups))
    audit.faults_in_receipts(audit.Receipts.read(FOLDER, [name]).attempts)


def files(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in ROOT.glob(pattern)]


TYPED = [text.encode() for name, text in older.FILES.items() if name.endswith(".md")]
ROWS = [
    b'question,answer,choices\nTwo and two?,4,\n"Tea, or not?",B,a) yes|b) no\n',
    b"question;answer\nHalf?;0,5\n",
    b'{"id": 1, "question": "Which?", "answer": 0, "choices": ["tea", "rye"]}\n',
]
TARGETS = {
    "conversation": (document, files("conversations/*/*.md")),
    "older": (document, TYPED),
    "agenda": (agenda, [AGENDA.encode(), b'{"open": [{"description": "A?", "notBefore": "1 May 2026"}], "decided": []}']),
    "receipts": (journal, [JOURNAL.read_bytes()]),
    "config": (lambda data: config.parse(decode(data, "config")), files("kess/starter/kess.toml") + files("kess.toml")),
    "eval": (lambda data: rows.read(FOLDER.root / put("rows.csv", data)), ROWS),
}  # fmt: skip


def swapped(value: object, chance: random.Random) -> object:
    if not (isinstance(value, list | dict) and value) or chance.random() < 0.15:
        return chance.choice(VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = swapped(value[key], chance)
    return value


def mutate(data: bytes, limit: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.5:
        with suppress(ValueError, RecursionError):
            parts = data.split(b"\n") if data.startswith(b'{"kind"') else [data]
            at = chance.randrange(len(parts))
            parts[at] = json.dumps(swapped(json.loads(parts[at]), chance)).encode()
            return b"\n".join(parts)[:limit]
    return bytes(atheris.Mutate(data, limit))


def main(name: str = "", *options: str) -> None:
    if name not in TARGETS:
        sys.exit(f"Name a target: {', '.join(TARGETS)}.")
    target, seeds = TARGETS[name]
    (corpus := WORK / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def one(data: bytes) -> None:
        try:
            target(data)
        except KessError:
            pass
        except Exception as error:
            ours = [
                each
                for each in traceback.extract_tb(error.__traceback__)
                if str(ROOT / "kess") in each.filename
            ]
            last = (ours or traceback.extract_tb(error.__traceback__))[-1]
            if not (
                find := WORK / f"{Path(last.filename).stem}-{last.lineno}-{type(error).__name__}"
            ).exists():
                find.write_bytes(data)
                print(f"{find}: {error!a:.200}", flush=True)

    logging.disable()
    usual = ["-max_total_time=180", "-timeout=20", "-max_len=20000", f"-artifact_prefix={WORK}/"]
    atheris.Setup([sys.argv[0], *usual, *options, str(corpus)], one, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
