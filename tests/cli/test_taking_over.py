"""A repository that had notes before it had kess: what `init`, `status` and `run` say of it."""

import json
import re
import tomllib

import older
import pytest
from collective import AGENDA

NYGARD = "# 1. Use Postgres\n\nDate: 2026-01-05\n\n## Status\n\nAccepted\n\n## Decision\n\nUse Postgres.\n"
TEAM = {
    "README.md": "# Shop\n",
    "CHANGELOG.md": "# Changes\n",
    "LICENSE.md": "MIT\n",
    "POLICY.md": "# Policy\n\nWe support two releases.\n",
    'docs/road "map" roadmap.md': "# Roadmap\n",
    "docs/composition.md": "# No position paper\n",
    "docs/adr/0001-postgres.md": NYGARD,
    "design/0001-postgres.md": NYGARD,
    "lessons/001-intro.md": "# Intro\n",
    "decisions/template.md": NYGARD,
    "vendor/lib/adr/0001-theirs.md": NYGARD,
    "site/index.html": "<p>Ours.</p>",
}


def commit(collective, files):
    for name, text in files.items():
        collective.write(name, text)
    collective.git("init", "-q")
    collective.git("add", ".")
    collective.git("commit", "-qm", "Ours")


def stale():
    """Seventeen old drafts, one that is complete, and a later thread that a person is working on."""
    files = {
        f"proposals/{day:03}.md": f"# Draft {day}\n\n**Status:** Draft\n**Date:** 2026-03-{day:02}\n"
        for day in range(1, 18)
    }
    thread = {
        "id": "dns",
        "title": "Move the DNS",
        "owner": "Ann",
        "status": "in-progress",
        "created": "2026-05-01",
    }
    return files | {
        "proposals/triage.md": "# Triage\n\n**Status:** Complete  \n**Date:** 2026-05-12\n",
        "conversations/winter-ferry.md": older.FERRY,
        AGENDA: json.dumps([thread]),
    }


def test_init_prints_lines_that_can_be_pasted_and_then_has_no_more_to_suggest(empty):
    commit(empty, TEAM)

    said = empty.kess("init").stdout

    assert len(said.splitlines()) <= 24
    assert "2 decision folders, 2 likely documents" in said
    assert tomllib.loads(empty.read("kess.toml"))["site"] == {"folder": "kess-site"}
    assert not any(name.startswith("site/") for name in empty.committed())
    lines = said.partition("add to kess.toml:\n")[2].partition("\n\n")[0]
    assert tomllib.loads(lines) == {
        "record": {"folders": ["design", "docs/adr"]},
        "documents": {"paths": ["POLICY.md", 'docs/road "map" roadmap.md']},
    }
    assert tomllib.loads(empty.json("init")["add_to_config"]) == tomllib.loads(lines)
    assert {name: empty.read(name) for name in TEAM} == TEAM
    empty.write("kess.toml", empty.read("kess.toml") + lines)
    assert empty.json("init")["add_to_config"] == ""


def test_notes_that_git_does_not_track_get_the_command_that_adds_them(empty):
    for name in ("POLICY.md", "docs/adr/0001-postgres.md"):
        empty.write(name, TEAM[name])
    assert "git add -- docs/adr POLICY.md " in empty.kess("init").stdout
    assert "POLICY.md" not in empty.committed()


def test_status_needs_no_config_and_writes_nothing(empty):
    commit(empty, stale())
    before = empty.files()

    status = empty.json("status", "--since", "2026-03-03")

    assert [item["id"] for item in status["waiting"]] == ["dns", *(f"{day:03}" for day in range(17, 0, -1))]
    assert status["waiting"][0]["detail"] == "It belongs to ann."
    assert [decision["position"] for decision in status["decisions"]] == ["Sail on Mondays only."]
    said = empty.kess("status").stdout
    assert "thread dns: Move the DNS\n      It belongs to ann.\n" in said
    assert "`kess init`" in said and "Spend" not in said
    assert empty.files() == before


@pytest.mark.slow
def test_what_silences_kess_is_said_with_a_command_that_clears_it(empty):
    commit(empty, stale())
    said = empty.kess("init").stdout
    assert "1 conversation, 18 proposals, 1 open thread" in said
    assert "  dns  Move the DNS\n  17 proposals" in said
    [cause] = empty.json("init")["quiet"]
    assert "17 proposals open" in cause and cause in said
    empty.use_openai_wire()
    for command in (["run"], ["run", "--dry-run"], ["status"]):
        assert cause in empty.kess(*command).stdout
    assert empty.asked() == []

    empty.kess(*re.search("`kess (.*)`", cause)[1].split())

    assert empty.json("init")["quiet"] == []
    assert [item["id"] for item in empty.json("status")["waiting"]] == ["dns"]
    empty.kess("run")
    assert empty.asked() == ["look"]
    empty.kess("verify")


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("Complete", "accepted"),
        ("✅ MERGED — PR #30", "accepted"),
        ("Closed", "withdrawn"),
        ("Incomplete", "open"),
    ],
)
def test_the_words_that_close_an_older_proposal(record, line, status):
    record.write("proposals/a.md", f"# A\n\n**Status:** {line}\n")
    assert record.json("proposal", "list")[0]["status"] == status


def test_newer_drafts_do_not_hide_the_one_thread(empty):
    files = stale()
    commit(empty, files | {AGENDA: files[AGENDA].replace("2026-05-01", "2026-01-01")})
    said = empty.kess("status").stdout
    assert "Waiting on you: 18 (3 shown)" in said
    assert re.findall(r"d (?:proposal|thread) (\w+):", said) == ["017", "016", "dns"]


def test_init_says_that_it_takes_a_folder_of_proposals_for_its_own_and_the_way_out_works(empty):
    commit(empty, {"proposals/acme.md": "# Offer to Acme\n\nA discount.\n"})
    said = empty.kess("init").stdout
    assert "counts as kess's proposals, and is on its site" in said and "move it to another folder" in said
    empty.git("mv", "proposals", "offers")
    empty.kess("site", "build")
    assert not [name for name, data in empty.files().items() if name.startswith("site/") and b"Acme" in data]
