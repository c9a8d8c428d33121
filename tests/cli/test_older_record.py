import older
import pytest


@pytest.mark.slow
def test_init_makes_an_older_record_a_working_one(empty):
    older.write(empty)
    empty.git("init", "-q")
    empty.git("add", ".")
    empty.git("commit", "-qm", "Ours")
    theirs = empty.files()
    said = empty.kess("init").stdout
    assert "in this order:\n  4-dogs  Should dogs ride free?\n\nWaiting on a person:\n  2-flag " in said
    assert theirs.items() <= empty.files().items() and empty.is_clean()
    again = empty.json("init")
    assert again["would_run"] == [{"id": "4-dogs", "title": "Should dogs ride free?"}]
    assert [each["id"] for each in again["waiting"]] == ["2-flag", "3-dredge"]

    empty.use_openai_wire()
    outcome = empty.json("run")
    assert empty.front(outcome)["thread"] == "4-dogs"
    assert "4-dogs" not in empty.kess("thread", "list").stdout
    assert "A Horn" in empty.kess("proposal", "list").stdout

    empty.kess("correct", "galley", "It was broth.")
    shown = empty.json("show", "galley")
    assert (shown["status"], shown["corrections"][0]["text"]) == ("unverifiable", "It was broth.")

    empty.write("conversations/later.md", "Date: 2026-04-01\n\n" + older.FERRY.split("\n\n")[2])
    empty.write("conversations/quote.md", "Date: 2026-04-01\n\n" + older.FERRY.split("\n\n")[9])
    # The new conversation was briefed with its decision.
    assert empty.json("retract", "winter-ferry")["quoted_by"] == [outcome["conversation"], "quote"]
    assert "Mondays" not in empty.read("conversations/winter-ferry.md")
    assert all(empty.files()[name] == theirs[name] for name in ("site/index.html", "site/style.css"))


def test_init_names_an_agenda_that_it_cannot_read_and_leaves_it(empty):
    empty.write("state/open-threads.json", '[{"title": }]')
    assert "state/open-threads.json, line 1" in empty.kess("init").stderr
    assert empty.read("state/open-threads.json") == '[{"title": }]'
