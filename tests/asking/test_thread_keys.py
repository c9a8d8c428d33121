"""A thread's `files`, `after`, `agents` and `context`."""

import json

import pytest
from attached import DESIGN, OTHER, holding, outside, sha
from collective import AGENDA, QUESTION, WHOLE_RUN, agent, step, synthesis
from wire import Fail, Say

SECRET = "The safe opens to 4711."
REMEDY = f"Edit the thread in {AGENDA}, or drop it with `kess thread drop night`."


@pytest.fixture
def stocked(lab):
    """With files that a thread may name, and one of each kind that it may not."""
    lab.write("docs/design.md", DESIGN)
    lab.write("docs/day door.md", OTHER)
    lab.write(".gitignore", "*.log\n")
    for name in ("docs/.env", "docs/ignored.log"):
        lab.write(name, SECRET)
    (lab.root / "docs/link.md").symlink_to(outside(lab, "safe.md", SECRET))
    (lab.root / "linked").symlink_to(outside(lab).parent)
    lab.git("add", "--force", "docs", "linked", ".gitignore")
    lab.git("commit", "-qm", "Add documents")
    lab.write("docs/untracked.md", SECRET)
    return lab


def test_a_thread_runs_with_its_files_its_seats_and_what_it_follows(stocked):
    first = stocked.ask()["conversation"]
    stocked.agenda({"title": "And?", "Files": "./docs/day door.md", "after": first, "agents": "Vera, pip"})
    front = stocked.front(stocked.json("run"))
    assert (front["after"], front["attachments"]) == (first, [{"name": "day door.md", "sha256": sha(OTHER)}])
    assert [who["seat"] for who in front["participants"]] == ["vera", "pip"]


@pytest.mark.slow
def test_a_strangers_thread_reaches_nothing_else(stocked):
    paths = ["docs/.env", "docs/ignored.log", "docs/link.md", "docs/untracked.md", ".git/config", "linked"]
    paths += ["linked/safe.md", "../private-folder/safe.md", "..", str(outside(stocked, "safe.md", SECRET))]
    paths += ["~/private-folder/safe.md", "docs/desing.md", "dcos", "docs/day dor.md"]
    causes = dict.fromkeys(paths, "that a thread may name")
    causes[f"{stocked.wire.url}/design.md"] = "fetches no URL"
    cases = [("files", path, cause) for path, cause in causes.items()]
    cases += [("context", [path], cause) for path, cause in causes.items()]
    cases += [
        ("files", "docs", "is not a file"),
        ("files", ["docs/design.md", "and the rest"], "is not a file"),
        ("agents", ["maren", "pip=lab/vera"], "only seats of the roster"),
        ("agents", "Marne, Vrea", "Did you mean maren?"),
        ("after", "2026-01-01-nowhere-0000", "no conversation"),
        ("protocol", "quarrel", "quarrel"),
    ]
    for key, value, cause in cases:
        stocked.write(AGENDA, json.dumps([{"id": "night", "title": QUESTION, key: value}]))
        error = stocked.json("run", code=2)["error"]
        assert cause in error and "Thread night" in error and REMEDY in error, (key, value)
    assert not stocked.wire.calls


@pytest.mark.parametrize(
    "text", ["CI/CD", "Node.js", "proposal", "docs/.env", "../private-folder", "{url}/a.md"]
)
def test_a_context_of_one_text_that_names_nothing_allowed_is_prose(stocked, text):
    stocked.agenda({"title": QUESTION, "context": text.format(url=stocked.wire.url)})
    assert '"context" is read as prose' in stocked.kess("run").stderr
    assert not any(call.tools or SECRET in call.text for call in stocked.wire.calls)
    assert stocked.asked() == WHOLE_RUN


def test_a_context_of_one_text_may_name_a_folder(stocked):
    stocked.agenda({"title": QUESTION, "context": "docs/"})
    assert "warning" not in stocked.kess("run").stderr
    assert all(call.tools for call in stocked.calls("answer"))


def test_the_whole_roster_sits_for_a_thread_that_names_too_few(lab):
    lab.agenda({"title": QUESTION, "agents": ["Vera"]})
    assert "so the whole roster sits" in lab.kess("run").stderr
    assert lab.asked() == WHOLE_RUN
    lab.agenda({"title": "And?", "agents": ["Vera"], "protocol": "debate"})
    planned = lab.json("run", "--dry-run")["plan"]["calls"]
    assert {call["model"] for call in planned} <= {"lab/kess", "lab/vera"}


def test_doctor_names_each_thread_that_a_run_would_refuse_or_warn_of(stocked):
    stocked.wire.models = {"kess", "maren", "vera", "pip"}
    stocked.edit("kess.toml", 'model = "lab/vera"', 'model = "lab/vera"\nwindow = 20000')
    stocked.write("docs/design.md", "word " * 9000)
    stocked.agenda(
        {"id": "old", "title": "Old?", "context": "CI/CD"},
        {"id": "far off", "title": "Later?", "context": ["dcos"], "not_before": "2999-01-01"},
        {"id": "night", "title": QUESTION, "files": ["docs/design.md"]},
    )
    said = stocked.kess("doctor", code=2).stdout
    assert "`kess thread drop 'far off'`" in said and "too long for Vera" in said and REMEDY in said
    for name in ("far off", "night"):
        stocked.kess("thread", "drop", name)
    assert 'Thread old: "context" is read as prose' in stocked.kess("doctor").stdout
    assert not stocked.wire.calls


def test_the_tools_of_a_thread_read_only_tracked_files_also_when_it_is_resumed(stocked):
    names = ["design.md", "untracked.md", ".env", "ignored.log", "link.md", "../kess.toml"]
    tools = (("list_files", {}), *(("read_file", {"path": name}) for name in names))
    stocked.kess("thread", "add", QUESTION, "--context", "docs")
    stocked.override(lambda call: Fail(401) if step(call) == "answer" else None)
    stocked.kess("run", code=None)
    stocked.override(
        lambda call: (
            Say("", tools=tools) if call.tools and agent(call) == "pip" and not call.results else None
        )
    )
    assert "warning" not in stocked.kess("run", "--now").stderr
    listed, read, *refused = (line["result"] for line in stocked.receipts("tool"))
    assert listed.splitlines()[1:-1] == ["day door.md", "design.md"] and "keypad" in read
    assert [result.startswith("Refused") for result in refused] == [True] * 5


@pytest.mark.parametrize(
    "keys",
    [
        {"context": "See docs/design.md", "after": "the launch", "agents": "all", "files": "n/a"},
        {"context": ["Asked in May.", "urgent"], "after": "2026-03-01", "agents": 3, "files": "none"},
        {
            "context": {"why": "cost"},
            "after": True,
            "agents": "Vera, then whoever has the time",
            "files": [7],
        },
    ],
)
def test_prose_under_these_keys_is_passed_over_and_kept(stocked, keys):
    stocked.agenda({"id": "night", "title": QUESTION, **keys})
    assert stocked.kess("run").stderr.count("is read as prose") == 4
    assert not any(call.tools or "keypad" in call.text for call in stocked.wire.calls)
    assert stocked.asked() == WHOLE_RUN
    assert keys.items() <= stocked.threads()["night"].items()


def test_add_names_a_tracked_file_and_commits_a_masked_copy_of_any_other(stocked):
    files = ["design.md", outside(stocked, "crash.log", "password = hunter2hunter2\n"), "untracked.md", "-"]
    flags = [word for file in files for word in ("--file", file)]
    done = stocked.kess("thread", "add", QUESTION, *flags, stdin=OTHER, cwd=stocked.root / "docs")
    assert done.stderr.count("Copied") == 3 and "Git keeps the text" in done.stderr
    tracked, *copies = stocked.threads()[done.stdout.strip()]["files"]
    assert tracked == "docs/design.md" and stocked.committed(site=False) == {AGENDA, *copies}
    assert list(map(stocked.read, copies)) == ["password = [masked]\n", SECRET, OTHER]
    names = [file["name"] for file in stocked.front(stocked.json("run"))["attachments"]]
    assert names == ["design.md", "crash.log.txt", "untracked.md", "stdin"]
    assert not holding(stocked.root, b"private-folder")


def test_add_tells_questions_apart_by_their_files_and_refuses_what_could_not_run(stocked):
    for content in (DESIGN, OTHER):
        stocked.kess("thread", "add", QUESTION, "--file", outside(stocked, content=content))
    stocked.edit("kess.toml", 'model = "lab/vera"', 'model = "lab/vera"\nwindow = 20000')
    before = stocked.state()
    for flags, cause in (
        (("--file", outside(stocked)), "already pending"),
        (("--file", outside(stocked, "empty.md", "")), "is empty"),
        (("--file", outside(stocked, "long.md", "word " * 9000)), "too long for Vera"),
        (("--agents", "Maren,Pip=lab/vera"), "only seats of the roster"),
        (("--agents", "Maren"), "needs two or more"),
        (("--context", outside(stocked).parent), "that a thread may name"),
        (("--after", "nowhere"), "no conversation"),
    ):
        assert cause in stocked.kess("thread", "add", QUESTION, *flags, code=2).stderr
    assert stocked.state() == before


def test_a_file_that_is_mended_after_a_failure_is_the_one_that_is_sent(stocked):
    stocked.agenda({"title": QUESTION, "files": ["docs/design.md"]})
    stocked.judge(lambda call: Fail(401))
    stocked.kess("run", code=None)
    stocked.judge(lambda call: None)
    stocked.write("docs/design.md", OTHER)
    stocked.asked()
    stocked.kess("run", "--now")
    assert len(stocked.wire.calls) == 7 and all(OTHER in call.text for call in stocked.wire.calls)
    stocked.kess("verify")
    assert not holding(stocked.root / "site") + holding(stocked.root / "site", b"until ten")


@pytest.mark.slow
def test_a_question_that_waits_on_a_person_and_its_revisit_keep_files_seats_and_what_they_follow(lab):
    first = lab.ask("Who holds the keys?")["conversation"]
    lab.judge(lambda call: synthesis(call, needs_human=True))
    flags = ("--file", outside(lab), "--after", first, "--agents", "Maren,Pip=lab/vera")
    asked = lab.json("ask", QUESTION, *flags)

    def kept(outcome):
        front = lab.front(outcome)
        return front["attachments"], front["after"], [who["requested"] for who in front["participants"]]

    lab.kess("thread", "answer", asked["conversation"], "The budget allows it.")
    lab.judge(lambda call: synthesis(call, revisit_in_days=60))
    assert kept(lab.json("run")) == kept(asked)
    threads = lab.threads().values()
    lab.agenda(*(thread | {"not_before": None} for thread in threads))
    revisit = lab.json("run")
    assert lab.front(revisit)["replays"] and kept(revisit) == kept(asked)
    lab.kess("verify")


@pytest.mark.parametrize("flag", ["--context", "--file", "--after"])
def test_add_refuses_an_empty_value_as_an_unset_variable_gives_it(lab, flag):
    before = lab.state()
    assert f"{flag} is empty" in lab.kess("thread", "add", QUESTION, flag, "", code=2).stderr
    assert lab.state() == before


def test_retracting_tells_of_a_thread_that_can_no_longer_follow_it_up(lab):
    first = lab.ask()["conversation"]
    lab.kess("thread", "add", "And by day?", "--after", first, "--id", "day")
    done = lab.kess("retract", first, "--json")
    assert json.loads(done.stdout)["threads"] == ["day"] and "Thread day follows it up" in done.stderr
