import csv
import io
import json
import shutil
from pathlib import Path

import older
import pytest
from collective import QUESTION, synthesis
from predicted import ODDS, STATEMENT, predict, settle

FROZEN = Path(__file__).parents[1] / "release/format-1"
KEYS = {
    "conversations": ("conversation",),
    "answers": ("conversation", "turn"),
    "points": ("conversation", "point"),
    "claims": ("conversation", "claim", "point", "seat"),
    "decisions": ("conversation",),
    "predictions": ("conversation", "prediction", "seat"),
    "calls": ("run", "call"),
}
# Each column that holds another table's id, wherever it stands.
FOREIGN = {
    "conversations": [("conversation",), ("replays",), ("after",), ("superseded_by",)],
    "answers": [("conversation", "turn")],
    "points": [("conversation", "point")],
}


def table(record, name):
    return [json.loads(line) for line in record.kess("export", "--table", name).stdout.splitlines()]


def columns(rows, *names, **where):
    return [tuple(row[name] for name in names) for row in rows if where.items() <= row.items()]


def joined(record):
    """All the tables, once every key is unique, every foreign id joins, and the costs add up."""
    tables = {name: table(record, name) for name in KEYS}
    keys = {name: set(columns(rows, *KEYS[name])) for name, rows in tables.items()}
    for name, rows in tables.items():
        assert len(keys[name]) == len(rows), name
        for target, references in FOREIGN.items():
            for names in references:
                found = {tuple(map(row.get, names)) for row in rows if row.get(names[-1]) is not None}
                assert found <= keys[target], (name, names)
    assert set(columns(tables["predictions"], "conversation")) <= keys["decisions"]
    for name, cost in columns(tables["conversations"], "conversation", "cost_usd"):
        paid = sum(cost for (cost,) in columns(tables["calls"], "cost_usd", conversation=name))
        assert paid == pytest.approx(cost or 0)
    return tables


def test_every_id_joins_in_a_record_with_every_protocol_and_older_documents(empty):
    shutil.copytree(FROZEN, empty.root, dirs_exist_ok=True)
    older.write(empty)
    tables = joined(empty)
    assert "who-lost-the-key" not in json.dumps(tables)
    assert {row["protocol"] for row in tables["conversations"]} == {
        *("independent", "council", "rounds", "debate", "perspectives", "consortium", None)
    }
    assert columns(
        tables["claims"], "claim", "point", "turn", "seat", conversation="2026-12-25-do-we-hire-a-porter-deb7"
    ) == [
        ("position", "pip-1-1", "pip-1", "pip"),
        ("position", "maren-1-1", "maren-1", "maren"),
        ("agreement-1", "pip-1-1", "pip-1", "pip"),
        ("agreement-1", "maren-1-1", "maren-1", "maren"),
        ("dissent-1", "vera-1-1", "vera-1", "vera"),
        ("tension-1", "pip-1-1", "pip-1", "pip"),
        ("tension-1", "vera-1-1", "vera-1", "vera"),
        ("tension-1", "maren-1-1", "maren-1", "maren"),
        ("objection-1", None, "vera-1", "vera"),
    ]
    assert columns(tables["claims"], "text", "seat", kind="conditions") == [("Hire a porter.", "expert1")]
    assert ("failed",) in columns(tables["calls"], "outcome", conversation=None)
    assert len(columns(tables["calls"], "call", copied=True, cost_usd=0)) == 6
    unverifiable = columns(tables["conversations"], "conversation", status="unverifiable")
    for name in ("answers", "points", "claims", "decisions"):
        assert set(unverifiable) & set(columns(tables[name], "conversation")), name


@pytest.mark.slow
def test_a_new_record_has_each_probability_with_its_outcome_and_nothing_that_is_retracted(lab, tmp_path):
    lab.allow_replies()
    made = predict(lab)
    settle(lab, made, "no", "=Twelve came.")
    lab.judge(synthesis)
    (tmp_path / "memo.txt").write_text("The boiler is haunted.")
    secret = lab.json("ask", "Who took the ledger?", "--file", tmp_path / "memo.txt")["conversation"]
    lab.json("ask", "And then?", "--after", secret)
    calls = lab.kess("export", "--table", "calls").stdout
    assert secret in calls and "haunted" not in calls and QUESTION not in calls
    lab.kess("retract", secret)

    tables = joined(lab)
    assert "ledger" not in json.dumps(tables) and len(tables["conversations"]) == 2
    assert sorted(columns(tables["predictions"], "model", "turn", "judge", "probability")) == [
        ("kess", None, True, 77),
        *((seat, f"{seat}-1", False, odds) for seat, odds in sorted(ODDS.items())),
    ]
    assert set(columns(tables["predictions"], "statement", "outcome", "note")) == {
        (STATEMENT, "no", "=Twelve came.")
    }
    sheet = lab.kess("export", "--table", "predictions", "--format", "csv").stdout
    assert {row["note"] for row in csv.DictReader(io.StringIO(sheet))} == {"'=Twelve came."}


def test_decision_records_join_with_what_superseded_them(record):
    record.write("kess.toml", record.read("kess.toml") + '\n[record]\nfolders = ["adr"]\n')
    for name, status in (("1-sqlite", "Superseded by [2](2-postgres.md)"), ("2-postgres", "Accepted")):
        record.write(
            f"adr/{name}.md", f"# {name}\n\n## Status\n\n{status}\n\n## Decision\n\nUse {name[2:]}.\n"
        )
    record.git("add", "adr")
    record.git("commit", "-qm", "Decide")
    assert columns(table(record, "decisions"), "conversation", "position", "state", "superseded_by") == [
        ("adr/1-sqlite", "Use sqlite.", "superseded", "adr/2-postgres"),
        ("adr/2-postgres", "Use postgres.", "current", None),
    ]


def test_an_empty_table_has_its_header_and_a_shared_id_is_reported(record):
    assert record.kess("export", "--table", "points", "--format", "csv").stdout.split() == [
        "\ufeffconversation,point,turn,seat,text"
    ]
    assert "is not one of" in record.kess("export", "--table", "votes", code=2).stderr
    for home in ("a", "b"):
        record.write(f"conversations/{home}/notes.md", "# Notes\n")
    assert "2 documents have the id notes" in record.kess("export", "--table", "conversations").stderr
