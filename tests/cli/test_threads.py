import pytest
from collective import AGENDA, QUESTION


def test_add_list_and_drop_are_each_committed(record):
    details = ("--notes", "It is cold.", "--priority", "HIGH", "--not-before", "2999/1/2")
    added = record.kess("thread", "add", QUESTION, *details).stdout.strip()
    wanted = {"title": QUESTION, "notes": "It is cold.", "owner": "kess", "status": "pending"}
    assert (
        record.threads()[added].items() >= (wanted | {"priority": "high", "not_before": "2999-01-02"}).items()
    )
    assert record.committed(site=False) == {AGENDA}
    assert QUESTION in record.kess("thread", "list").stdout

    record.kess("thread", "drop", added, "--reason", "Decided elsewhere")
    assert record.threads()[added].items() >= {"status": "dropped", "reason": "Decided elsewhere"}.items()
    assert record.kess("thread", "list").stdout == ""
    assert QUESTION in record.kess("thread", "list", "--all").stdout
    assert record.is_clean()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", " "], "empty"),
        (["add", QUESTION], "already pending"),
        (["add", "Why?", "--id", "night"], "already has a thread night"),
        (["add", "Why?", "--not-before", "03/04/2026"], "ambiguous"),
        (["add", "Why?", "--protocol", "independant"], "Did you mean independent?"),
        (["drop", "nigth"], "Did you mean night?"),
    ],
)
def test_a_wrong_change_is_refused_whole(record, arguments, cause):
    record.agenda()
    before = record.state()
    assert cause in record.kess("thread", *arguments, code=2).stderr
    assert record.state() == before


def test_an_agenda_that_cannot_be_read_is_never_overwritten(record):
    broken = '[\n  {"title": "Why?"}\n  // later\n]'
    record.write(AGENDA, broken)
    for command in (["thread", "add", "How?"], ["run"]):
        assert f"{AGENDA}, line 3: a comment" in record.kess(*command, code=2).stderr
    assert record.read(AGENDA) == broken


@pytest.mark.slow
def test_threads_added_at_the_same_moment_are_all_kept(record):
    processes = [record.start("thread", "add", f"Question {n}?") for n in range(3)]
    errors = [process.communicate()[1] for process in processes]
    assert sorted(record.threads()) == ["question-0", "question-1", "question-2"], errors
    assert record.is_clean()


def test_the_record_is_found_from_below_or_by_option(record):
    record.agenda()
    for found in (
        record.json("thread", "list", cwd=record.root / "state"),
        record.json("-C", "record", "thread", "list", cwd=record.root.parent),
        record.json("thread", "list", "-C", record.root, cwd=record.root.parent),
    ):
        assert [thread["id"] for thread in found] == ["night"]
    assert "kess init" in record.kess("thread", "list", code=2, cwd=record.root.parent).stderr


def test_a_reason_for_dropping_holds_no_key(record):
    record.kess("thread", "add", "Open at night?", "--id", "night")
    key = "sesame-open-1234"
    refused = record.kess("thread", "drop", "night", "--reason", key, code=2, env={"OPENAI_API_KEY": key})
    assert "API keys" in refused.stderr and record.threads()["night"]["status"] == "pending"


def test_a_new_id_spells_out_a_letter_that_ascii_lacks_and_a_typed_thread_keeps_its_id(lab):
    assert "-die-strasse-sperren-" in lab.ask("Die Straße sperren?")["conversation"]
    lab.agenda({"title": "Maße?"})
    lab.kess("thread", "add", "Größe?")
    assert sorted(thread["id"][:-7] for thread in lab.json("thread", "list")) == ["grosse", "mae"]
