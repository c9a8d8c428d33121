"""`kess proposal withdraw`."""

import older
import pytest
from collective import synthesis


def propose(record):
    record.judge(
        lambda call: synthesis(call, proposal={"title": "Hire a porter", "action": "Ann hires one."})
    )
    return record.ask()["conversation"]


def statuses(record):
    return {proposal["id"]: proposal["status"] for proposal in record.json("proposal", "list")}


@pytest.mark.parametrize("reason", [None, "Overtaken\n\nby *events*"])
def test_a_withdrawal_leaves_the_decision_in_force_and_verifies(record, reason):
    name = propose(record)

    [closed] = record.json("proposal", "withdraw", name[-4:], *filter(None, [reason]))

    assert (closed["id"], closed["status"], closed["reason"]) == (name, "withdrawn", reason)
    assert record.committed(site=False) == {f"proposals/{name}.md"}
    status = record.json("status")
    assert (status["waiting"], status["decisions"][0]["state"]) == ([], "current")
    record.kess("verify")
    assert "already withdrawn" in record.kess("proposal", "withdraw", name, code=2).stderr
    record.edit(f"proposals/{name}.md", "Ann hires", "Bo hires")
    record.kess("verify", code=1)


def test_before_closes_the_older_ones_in_one_commit_and_dates_the_undated_by_git(record):
    new = propose(record)
    for name in ("proposals/01-buoy.md", "proposals/01-horn.markdown"):
        record.write(name, older.FILES[name])
    record.write("proposals/bell.md", "# A Bell\n\n**Date:** 3 March 2026\n**Status:** Draft\n\nRing it.\n")
    record.write("proposals/on-the-day.md", "# Flag\n\n**Date:** 2026-06-01\n")
    record.git("add", "proposals")
    record.git("commit", "-qm", "Old drafts", "--date", "2026-04-01T12:00:00+02:00")
    record.write("proposals/loose.md", "# Loose\n")
    before = record.git("rev-parse", "HEAD")

    done = record.kess("proposal", "withdraw", "--before", "1 June 2026", "Stale now")

    assert done.stdout == "Withdrew 2 proposals:\n  01-horn.markdown  A Horn\n  bell              A Bell\n"
    assert "proposals/loose.md stays open" in done.stderr
    assert record.git("rev-parse", "HEAD^") == before
    still = {name for name, status in statuses(record).items() if status == "open"}
    assert still == {new, "on-the-day", "loose"}
    assert "> Stale now" in record.read("proposals/bell.md")
    assert "Ring it." in record.read("proposals/bell.md")
    record.kess("proposal", "withdraw", "loose")
    record.kess("verify")
    assert record.json("proposal", "withdraw", "--before", "2026-06-01") == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "Give either"),
        (("bell", "--before", "2030-01-01"), "Give either"),
        (("--before", "03/04/2026"), "--before: "),
        (("--before", ""), "--before: "),
        (("gong",), "no proposal gong"),
        (("bell", " "), "is empty"),
    ],
)
def test_bad_input_changes_nothing(record, arguments, said):
    record.write("proposals/bell.md", "# A Bell\n\nDate: 2026-03-03\n")
    before = record.state(), record.read("proposals/bell.md")
    assert said in record.kess("proposal", "withdraw", *arguments, code=2).stderr
    assert (record.state(), record.read("proposals/bell.md")) == before


def test_the_same_command_finishes_a_withdrawal_whose_commit_failed(record):
    name = propose(record)
    record.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook = record.root / ".git/hooks/pre-commit"
    hook.chmod(0o755)
    record.kess("proposal", "withdraw", "--before", "2999-01-01", code=2)
    hook.unlink()
    assert name in record.kess("proposal", "withdraw", "--before", "2999-01-01").stdout
    assert record.is_clean()
    record.kess("verify")
