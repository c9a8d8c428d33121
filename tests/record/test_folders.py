"""`[record] folders`: a team's notes and decision records, read where they lie."""

import json

import pytest
from collective import Collective, until

from kess.orchestrator.site import sources
from kess.record.folder import Folder

HOME = "docs/decisions"
SQLITE, POSTGRES = f"{HOME}/0001-use-sqlite", f"{HOME}/0002-use-postgres"


def nygard(title, status, decision, date="Date: 2024-03-01\n\n"):
    return (
        f"# {title}\n\n{date}## Status\n\n{status}\n\n## Context\n\nOrders outgrow one machine.\n\n"
        f"## Decision\n\n{decision}\n\n## Consequences\n\nSomeone runs backups.\n"
    )


def name_folders(record, *folders):
    record.write("kess.toml", record.read("kess.toml") + f"\n[record]\nfolders = {json.dumps(folders)}\n")


def commit(record, files, date="2025-06-07T23:30:00-05:00"):
    for name, text in files.items():
        record.write(name, text)
    record.git("add", "-A")
    record.git("commit", "-qm", "Add notes", f"--date={date}")


def positions(record):
    return {row["conversation"]: row for row in record.json("positions")}


@pytest.fixture
def team(lab):
    name_folders(lab, "./docs/decisions/", "ops")
    replaced = "Superseded by [2. Use Postgres](0002-use-postgres.md)"
    files = {
        f"{SQLITE}.md": nygard("1. Use SQLite", replaced, "We keep orders in SQLite."),
        f"{POSTGRES}.md": nygard("2. Use Postgres", "Accepted", "We keep orders\nin **Postgres**."),
        f"{HOME}/README.md": "# Decisions\n\n## Decisions\n\n- [Postgres](0002-use-postgres.md), our logbook\n",
        "ops/0002-use-postgres.md": nygard("2. Metrics", "Accepted", "Metrics go to Timescale.", date=""),
    }
    commit(lab, files)
    return lab


def test_they_are_listed_searched_shown_cited_exported_and_verified(team):
    held = positions(team)
    assert {name: row["position"] for name, row in held.items()} == {
        POSTGRES: "We keep orders in Postgres.",
        "ops/0002-use-postgres": "Metrics go to Timescale.",
    }
    assert (held[POSTGRES]["date"], held["ops/0002-use-postgres"]["date"]) == ("2024-03-01", "2025-06-08")
    assert f"{HOME}/README" in team.kess("search", "logbook").stdout
    assert "superseded" in team.kess("search", "SQLite").stdout
    shown = team.json("show", "0001")
    assert (shown["id"], shown["state"], shown["links"][0]["conversation"]) == (
        SQLITE,
        "superseded",
        POSTGRES,
    )
    assert "ops/0002-use-postgres" in team.kess("show", "0002-use-postgres", code=2).stderr
    point = team.json("cite", f"{POSTGRES}#position")["point"]
    assert team.read(f"{POSTGRES}.md").split("\n")[point["line"] - 1] == "We keep orders"
    assert team.kess("export").stdout == ""
    assert [row["result"] for row in team.json("verify")["conversations"]] == ["unverifiable"] * 4


def test_they_are_briefed_followed_up_replayed_and_put_on_the_site(team, tmp_path):
    team.json("ask", "Where do refunds go?", "--after", POSTGRES)
    prompt = str(team.calls("answer")[0].body)
    assert "We keep orders in Postgres." in prompt
    assert "What it concluded: We keep orders in SQLite." in prompt
    assert "Postgres" in team.read(f"site/{POSTGRES}.html")
    assert f"{POSTGRES}.html" in team.read(f"site/{SQLITE}.html")

    team.asked()
    replay = team.json("replay", "ops/0002-use-postgres")
    prompt = str(team.calls("answer")[0].body)
    assert "Orders outgrow one machine." in prompt and "Timescale" not in prompt
    assert "Timescale" in team.kess("compare", "ops/0002-use-postgres", replay["conversation"]).stdout
    assert team.json("verify")["ok"] and team.is_clean()
    assert not team.kess("site", "build", "--out", tmp_path / "out").stderr
    assert (tmp_path / "out" / f"{POSTGRES}.md").is_file()


def test_a_correction_and_a_ruling_leave_the_teams_folder_alone(team, tmp_path):
    added = team.json("correct", POSTGRES, "It is version 16.")["path"]
    assert added.startswith(f"conversations/corrections/{POSTGRES}.")
    assert f"](../../../../{POSTGRES}.md)" in team.read(added)
    team.kess("correct", "ops/0002-use-postgres", "Too dear.", "--as", "Metrics go to files.")
    held = positions(team)
    assert [notice["text"] for notice in held[POSTGRES]["corrections"]] == ["It is version 16."]
    assert held["ops/0002-use-postgres"]["position"] == "Metrics go to files."
    assert not held["ops/0002-use-postgres"]["corrections"] and len(held) == 2
    assert POSTGRES in team.kess("search", "version 16").stdout
    assert "git rm" in team.kess("retract", POSTGRES, code=2).stderr
    assert team.git("log", "--format=%s", "--", "docs", "ops") == "Add notes"
    assert team.json("verify")["ok"] and team.is_clean()
    assert not team.kess("site", "build", "--out", tmp_path / "out").stderr


def test_the_caches_notice_an_edit_a_commit_and_a_removal(team):
    team.kess("site", "build")
    assert "Timescale" in team.kess("search", "Timescale").stdout
    team.edit("ops/0002-use-postgres.md", "Accepted", "Deprecated")
    assert "deprecated" in team.kess("search", "Timescale").stdout
    team.kess("site", "build")
    assert "Deprecated: this is no longer" in team.read("site/ops/0002-use-postgres.html")

    team.write("ops/0003-page.md", nygard("3. Page", "Accepted", "We page by phone.", date=""))
    assert list(positions(team)) == [POSTGRES]
    team.git("add", "ops")
    assert positions(team)["ops/0003-page"]["date"] == ""
    commit(team, {}, "2025-09-01T12:00:00Z")
    assert positions(team)["ops/0003-page"]["date"] == "2025-09-01"
    team.git("rm", "-q", "ops/0003-page.md")
    assert "0003-page" not in team.kess("search", "phone", code=None).stdout


def test_the_date_from_git_follows_a_move_and_is_not_guessed_in_a_shallow_clone(team, tmp_path):
    commit(
        team,
        {"old/0009-cron.md": nygard("9. Cron", "Accepted", "Use cron.", date="")},
        "2021-02-03T12:00:00Z",
    )
    team.git("mv", "old/0009-cron.md", "ops")
    commit(team, {})
    commit(team, {"ops/0009-cron.md": team.read("ops/0009-cron.md") + "\nMore.\n"})
    assert positions(team)["ops/0009-cron"]["date"] == "2021-02-03"

    shallow = Collective(tmp_path, team.wire, "shallow")
    shallow.git("clone", "-q", "--depth=1", team.root.as_uri(), ".")
    done = shallow.kess("positions")
    assert "ops/0009-cron, undated" in done.stdout and done.stderr.count("--unshallow") == 1
    shallow.git("fetch", "-q", "--unshallow")
    assert positions(shallow) == positions(team)


def test_a_config_gains_nothing_by_naming_a_folder(lab, tmp_path):
    secret = nygard("1. Secret", "Accepted", "The password is swordfish.")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/0001-a.md").write_text(secret)
    (lab.root / "linked").symlink_to(tmp_path / "outside")
    bad = ["../outside", str(tmp_path / "outside"), "linked", ".git", ".ssh", ".", "state/notes", "missing"]
    name_folders(lab, *bad, "conversations", "notes", "notes/deep")
    lab.write(
        "notes/deep/0001-plain.md", "---\nformat: 1\nstatus: retracted\n---\n# Plain\n\nDecision: Be plain.\n"
    )
    (lab.root / "notes/link.md").symlink_to(tmp_path / "outside/0001-a.md")
    own = nygard("1. Own", "Accepted", "Count once.")
    commit(
        lab,
        {"conversations/own.md": own, "notes/ignored.md": secret, ".ssh/a.md": secret, "site/a.md": secret},
    )
    lab.write(".gitignore", "ignored.md\n")
    lab.write("notes/untracked.md", secret)

    done = lab.kess("positions")
    assert all(done.stderr.count(f'"{value}" in [record] folders is passed over') == 1 for value in bad)
    assert sorted(positions(lab)) == ["notes/deep/0001-plain", "own"]
    assert "Secret" not in lab.kess("search", "swordfish", code=None).stdout
    assert lab.json("verify")["ok"]


def test_a_folder_with_the_name_of_one_of_the_sites_loses_no_page(lab):
    name_folders(lab, "archive")
    commit(lab, {"archive/2025-06.md": "# Notes\n\nDecision: Paint it yellow.\n"})
    assert not lab.kess("site", "build").stderr
    assert "Paint it yellow." in lab.read("site/archive/2025-06.md.html")
    assert "archive/2025-06.md.html" in lab.read("site/archive/2025-06.html")


def test_what_the_served_site_is_built_from_changes_with_a_teams_file(team):
    folder = Folder(team.root)
    until(lambda: sources(folder) == sources(folder))
    before = sources(folder)
    team.edit(f"{POSTGRES}.md", "Accepted", "Rejected")
    assert sources(folder) != before


def test_a_record_without_folders_is_read_without_git(lab, tmp_path):
    lab.write("conversations/0001-a.md", nygard("1. A", "Accepted", "Use cron.", date=""))
    (tmp_path / "bin").mkdir()
    for command in (["positions"], ["search", "cron"], ["show", "0001"]):
        done = lab.kess(*command, env={"PATH": str(tmp_path / "bin")})
        assert "cron" in done.stdout and not done.stderr


def test_a_question_gets_the_superseded_record_that_it_names_and_the_grounds_of_both(team):
    commit(team, {f"{HOME}/0003-fax.md": nygard("3. Fax", "Deprecated", "Invoices go by fax.")})
    team.ask("Should refunds be in SQLite?")
    told = team.calls("answer")[0].text
    assert "Superseded, no longer in force. Replaced by D" in told and "We keep orders in SQLite." in told
    assert (
        "in Postgres.\nIts context: Orders outgrow one machine.\nIts consequences: Someone runs backups."
        in told
    )
    assert "by fax" not in told and "Left out: 1 decision not in force." in told
    team.kess("verify")


def test_grounds_take_only_the_room_that_the_decisions_leave(team):
    long = nygard("Shelf", "Accepted", "It is oak.").replace("Orders outgrow", "Wood bends. " * 200)
    commit(
        team,
        {f"{HOME}/00{number}-shelf.md": long.replace("Shelf", f"Shelf {number}") for number in range(10, 30)},
    )
    team.ask("Should refunds be in SQLite?")
    told = team.calls("answer")[0].text
    assert told.count("It is oak.") == 20 and "in Postgres.\nIts context: Orders" in told
    assert 0 < told.count("Wood bends.") * len("Wood bends. ") < 12_000 - 20 * 50


def test_doctor_names_all_that_is_passed_over(team, wire):
    wire.models = {"kess", "maren", "vera", "pip"}
    team.write("kess.toml", team.read("kess.toml") + '\n[documents]\npaths = ["PLAN.md", "notes/*.md"]\n')
    commit(team, {f"{HOME}/0004-dns.adoc": "= DNS\n", "notes/a.md": "# A\n"})
    team.write(f"{HOME}/0005-new.md", "# New\n")
    team.write("notes/b.md", "# B\n")
    rows = {check["name"]: check["detail"] for check in team.json("doctor")["checks"]}
    assert "0004-dns.adoc" in rows["[record]"] and f"not track {HOME}/0005-new.md" in rows["[record]"]
    assert "matches PLAN.md." in rows["[documents]"] and "not track notes/b.md." in rows["[documents]"]

    team.edit("kess.toml", '"ops"', '"opps"')
    twin, later = nygard("2. Logs", "Accepted", "As JSON."), nygard("6. S3", "Supersedes ADR-0002", "Use S3.")
    commit(team, {f"{HOME}/0002-logs.md": twin, f"{HOME}/0006-s3.md": later})
    [fault] = [check["detail"] for check in team.json("doctor", code=2)["checks"] if not check["ok"]]
    assert "No Markdown is read in opps." in fault
    assert f"0006-s3.md is dropped, as it may mean {HOME}/0002-logs.md or {POSTGRES}.md" in fault
