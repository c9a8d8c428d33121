"""Past each limit of docs/record.md there is a refusal that names it, with less memory than the input has."""

import json
import os
import resource

import pytest
from collective import AGENDA
from parts import settings

CAP = 2**30
RECEIPTS = "conversations/2026-01/receipts/2026-01-01-a-0000.20260101T000000000Z-0000.jsonl"
DRY = ("ask", "Why?", "--dry-run")


def limit():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


def capped(lab, *arguments, **options):
    # Otherwise each thread reserves address space that it never uses.
    done = lab.kess(*arguments, preexec_fn=limit, env={"MALLOC_ARENA_MAX": "1"}, **options)
    return done.stdout + done.stderr


def grow(lab, name):
    """Twice the cap, and sparse, so that it takes no disk."""
    lab.write(name, "")
    os.truncate(lab.root / name, 2 * CAP)


@pytest.mark.parametrize(
    ("name", "limit", "command", "code"),
    [
        ("kess.toml", 1_000_000, DRY, 2),
        ("CHARTER.md", 200_000, DRY, 2),
        ("prompts/answer.md", 64_000, DRY, 2),
        ("frame.toml", 100_000, (*DRY, "--frame", "frame.toml"), 2),
        ("rows.csv", 100_000_000, ("eval", "rows.csv"), 2),
        (AGENDA, 32_000_000, ("run",), 2),
        ("state/pauses/1.json", 1_000_000, ("run",), 2),
        ("conversations/a.md", 100_000_000, ("show", "a"), 2),
        (RECEIPTS, 500_000_000, ("verify",), 1),
        ("proposals/a.md", 10_000_000, ("proposal", "list"), 0),
        ("state/memory/a.md", 2_000_000, DRY, 0),
    ],
)
@pytest.mark.slow
def test_a_file_past_its_limit_is_named_and_never_loaded(record, name, limit, command, code):
    grow(record, name)
    said = capped(record, *command, code=code)
    assert name.rpartition("/")[2] in said and f" {limit:,}" in said


def test_a_huge_cache_is_passed_over(record):
    for name in ("config.json", "threads.json", "tried"):
        grow(record, f".kess/{name}")
    assert "nothing is due" in capped(record, "run").lower()


@pytest.mark.slow
def test_a_question_is_refused_however_it_comes(record):
    grow(record, "endless")
    with (
        (record.root / "endless").open() as endless,
        record.start("ask", "-", stdin=endless, preexec_fn=limit) as process,
    ):
        assert "100,000" in process.communicate()[1] and process.returncode == 2
    record.write(AGENDA, json.dumps([{"title": "Why?", "notes": "x" * 99_997}]))
    assert "100,001 characters, and the limit is 100,000" in capped(record, "run", code=2)
    assert "the limit is 100,000" in capped(record, "correct", "a", "x" * 100_001, code=2)


@pytest.mark.slow
def test_a_reply_at_its_limit_is_kept_and_one_past_it_is_absent(lab):
    lab.edit("kess.toml", "input = 2.0", "input = 0.1")
    lab.answer(maren="word\n\n" * 166_666 + "last", vera="x" * 1_000_001, pip="Yes.")
    assert "over 1,000,000 characters" in capped(lab, "ask", "Why?", code=3)
    [call] = [each for each in lab.receipts("call") if each["turn"] == "maren-1"]
    assert len(call["points"]) == 200 and call["points"][-1]["text"].endswith("last")


@pytest.mark.slow
def test_small_files_that_would_expand_are_refused(lab):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    lab.write("conversations/a.md", f"---\nformat: 1\na0: &a0 [x]\n{aliases}---\n")
    assert "YAML alias" in capped(lab, "show", "a", code=2)
    lab.write("frame.yaml", f"a0: &a0 [x]\n{aliases}candidates: *a12\n")
    assert "frame.yaml" in capped(lab, *DRY, "--frame", "frame.yaml", code=2)
    lab.write(AGENDA, "[" * 1_000_000)
    assert "too deep" in capped(lab, "run", code=2)
    lab.write(AGENDA, "[]")
    doubling = "{% set a = question %}" + "{% set a = a ~ a %}" * 60
    lab.write("prompts/framing.md", f"{doubling}\n=====\n{{{{ question }}}}")
    assert "30,000,000 characters" in capped(lab, "ask", "Why?", code=1)
    settings(lab, "".join(f'[[agents]]\nname = "A{n}"\nmodel = "ollama/a"\n' for n in range(24)))
    assert "agents" in capped(lab, *DRY, code=2)
