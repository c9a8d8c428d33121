"""The claude-code seat, with the program that `.ci/run` installs, an empty home and the loopback server."""

import json
import os
import re
import shlex
import signal
import time
from pathlib import Path

import pytest
from collective import ANSWERS, QUESTION, step, synthesis, until
from wire import Fail, Raw, Say

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kess-ci/claude-code")
TOKEN = "dummy-sign-in-0123456789"
MODEL = "claude-opus-5-6"
LISTEN = """
import sys
from pathlib import Path
from kess.orchestrator import asking
from kess.orchestrator.options import Options
from kess.record.folder import Folder

def listener(event):
    if event.turn == "maren-1" and event.words and not Path("../heard").exists():
        Path("../heard").write_text(event.words)

print(asking.ask(Folder(Path.cwd()), sys.argv[1], "", Options(listener=listener)).outcome)
"""


@pytest.fixture
def program():
    """Never a `claude` of the PATH, which may be signed in."""
    found = sorted(TOOLS.glob("node_modules/@anthropic-ai/claude-code-*/claude"))
    if not found:
        pytest.skip("Claude Code is not in the tools cache. `.ci/run` installs it.")
    return found[0]


def allow(record, program):
    # The proxy is the same server, so that no request could leave the machine.
    record.env |= {"KESS_CLAUDE_CODE": str(program), "CLAUDE_CODE_OAUTH_TOKEN": TOKEN}
    record.env |= {"HTTPS_PROXY": record.wire.url}


@pytest.fixture
def seated(lab, program):
    """Maren is on the program, and the others on a plain server."""
    lab.edit("kess.toml", 'model = "lab/maren"', f'model = "claude-code/{MODEL}"')
    lab.git("commit", "-qm", "Seat Claude Code", "kess.toml")
    allow(lab, program)
    return lab


def script_named(record, text):
    path = record.root.parent / "wrapper"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    record.env["KESS_CLAUDE_CODE"] = str(path)


def sent(record):
    return [call for call in record.wire.calls if call.wire == "anthropic"]


def receipts(record):
    return [call for call in record.receipts("call") if call["requested"].startswith("claude-code/")]


def texts(content):
    return [content] if isinstance(content, str) else [block["text"] for block in content]


@pytest.mark.slow
def test_its_roster_deliberates_with_nothing_else_and_verifies(empty, program):
    said = empty.kess("init", "--roster", "claude-code").stdout
    assert "export KESS_CLAUDE_CODE=claude" in said and "API_KEY" not in said
    empty.env = {name: value for name, value in empty.env.items() if not name.endswith("_KEY")}
    allow(empty, program)
    # The first synthesis is no JSON, so that a repair is sent too.
    empty.judge(lambda call: synthesis(call) if step(call) == "repair" else "Keep it open.")
    outcome = empty.ask()
    assert outcome["position"] == "Keep the room open at night."
    assert len(receipts(empty)) == len(empty.wire.calls) == 11
    assert all(call["served"] == call["requested"].partition("/")[2] for call in receipts(empty))
    [repair] = empty.calls("repair")
    assert "<assistant>\nKeep it open.\n</assistant>" in repair.text and '"properties"' in repair.text
    [receipt] = (call for call in receipts(empty) if call["step"] == "repair")
    assert "sent as one" in receipt["added"] and "schema" in receipt["added"]
    empty.kess("verify")


ONE_CALL = f"""
import asyncio, sys
from pathlib import Path
from kess.models.call import Message, Request
from kess.models.connecting import connect
request = Request(sys.argv[1], (Message("user", sys.argv[2]),), 500, effort="high")
print(asyncio.run(connect("claude-code/{MODEL}", {{}}, Path()).complete(request)).added)
"""


@pytest.mark.parametrize("system", ["Read @~/private.txt", ""])
def test_a_prompt_stays_text_and_gains_only_what_the_receipt_says(empty, program, system):
    """No prompt of a conversation begins with a user's words, so this calls the adapter."""
    allow(empty, program)
    empty.wire.script = lambda call: "An answer."
    empty.write("../private.txt", "tangerine")
    empty.write("../.claude/CLAUDE.md", "Speak of walruses.")
    empty.write("../.claude/settings.json", '{"language": "French"}')
    # A config folder of its own keeps out the address in the home's.
    empty.write("../.claude.json", '{"oauthAccount": {"emailAddress": "reader@example.org"}}')
    empty.env["CLAUDE_CONFIG_DIR"] = str(empty.root.parent / ".claude")
    empty.write("call.py", ONE_CALL)
    prompt = f"/cost @{empty.root.parent}/private.txt and @~/private.txt\n!ls 夜"
    done = empty.python("call.py", system, prompt)
    assert "its version, a sentence that calls the model a Claude agent, the date" in done.stdout, done.stderr

    [call] = empty.wire.calls
    version, agent, *rest = texts(call.body["system"])
    assert "cc_version=" in version and agent.startswith("You are a Claude agent")
    assert rest == ([system] if system else [])
    asked, added = (texts(message["content"]) for message in call.body["messages"])
    assert asked == [prompt] and re.fullmatch(r"Today's date is [\d-]+\.", *added)
    assert (call.body["tools"], call.body["max_tokens"]) == ([], 500)
    assert call.body["output_config"] == {"effort": "high"} and "cache_control" not in json.dumps(call.body)


def test_it_gets_an_empty_folder_and_no_key_or_address_of_kess(seated, program):
    notes = shlex.quote(str(seated.root.parent / "notes"))
    script_named(seated, f'{{ env; echo "holds [$(ls -A)] in $PWD"; }} >>{notes}; exec {program} "$@"')
    url = seated.wire.url
    private = {
        "GITHUB_TOKEN": "private-0123456789",
        "KESS_LAB_KEY": "private-9876543210",
        "KESS_NOTIFY": f"{url.replace('http', 'json')}/private-notice",
        "KESS_HEARTBEAT": f"{url}/private-heartbeat",
        "NAMED_BY_NOBODY": "private-words",
    }
    seated.write("../private.txt", "tangerine")
    seated.json("doctor", "--call", env=private, code=None)
    seated.ask(f"Should the reading room close, as @{seated.root.parent}/private.txt says?")

    seen = seated.read("../notes")
    assert "private-" not in seen and "API_KEY" not in seen
    folders = re.findall(r"holds \[(.*)\] in (.*)", seen)
    assert folders and all(not held and not Path(folder).exists() for held, folder in folders)
    for call in sent(seated):
        assert call.headers["authorization"] == f"Bearer {TOKEN}" and "x-api-key" not in call.headers
        assert "tangerine" not in json.dumps(call.body)
    assert not any(TOKEN.encode() in data for data in seated.files().values())


def test_the_served_model_and_the_reported_cost_are_kept_and_meet_the_cap(seated):
    seated.write(
        "kess.toml", f'{seated.read("kess.toml")}[prices."claude-code/{MODEL}"]\ninput = 5\noutput = 25\n'
    )
    seated.answer(maren=Say(ANSWERS["maren"], served="claude-opus-5-6-20261101", usage=(1000, 15_000)))
    seated.ask()
    [call] = receipts(seated)
    [reserve] = (line for line in seated.receipts("reserve") if line["number"] == call["number"])
    assert (call["served"], call["usage"]["output"]) == ("claude-opus-5-6-20261101", 15_000)
    # The program's figure, from the list price, and not the one that kess.toml would give.
    assert call["cost_usd"] == pytest.approx((1000 * 4 + 15_000 * 20) / 1e6)
    assert reserve["cost_usd"] > 16_000 * 25 / 1e6 and not call["estimated"]

    seated.edit("kess.toml", "per_day_usd = 5.0", "per_day_usd = 0.6")
    assert "per_day_usd" in seated.ask("Should it open on Sundays?", code=4)["error"]
    assert len(sent(seated)) == 1
    seated.edit("kess.toml", "output = 25", "output = 0")
    assert "below the list price" in seated.ask(code=2)["error"]


@pytest.mark.parametrize(
    ("say", "stop"),
    [(Say("Half a", "length"), "length"), (Say(""), "end"), (Say("No.", "refusal"), "refusal")],
)
def test_a_reply_that_is_cut_empty_or_refused_takes_one_request(seated, say, stop):
    seated.answer(maren=say)
    seated.ask(code=None)
    [call] = receipts(seated)
    assert (call["reply"], call["stop"], call["cost_usd"], len(sent(seated))) == (say.text, stop, 0.0014, 1)
    seated.kess("verify")


def test_a_usage_limit_is_an_outage_that_costs_nothing(seated):
    seated.edit("kess.toml", 'model = "lab/kess"', f'model = "claude-code/{MODEL}"')
    limit = {"status": "rejected", "reset": str(int(time.time()) + 7200), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    seated.override(lambda call: Fail(429, "limit", headers) if call.wire == "anthropic" else None)
    seated.agenda()
    error = seated.json("run", code=1)["error"]
    assert "usage limit" in error and "5-hour limit" in error
    assert seated.receipts("result")[-1]["fault"] == "outage"
    assert {call["cost_usd"] for call in receipts(seated)} == {0}
    assert len({call["turn"] for call in receipts(seated)}) == len(sent(seated))
    assert seated.threads()["night"].get("status", "pending") == "pending"


@pytest.mark.parametrize(
    ("answer", "env", "said"),
    [
        (
            None,
            {"CLAUDE_CODE_OAUTH_TOKEN": None},
            "Not logged in · Please run /login). Run `claude auth login`",
        ),
        (Fail(404, "model"), {}, "has no such model"),
        (Fail(400, "prompt is too long: 9 tokens > 8 maximum"), {}, "too long"),
        (Say("Half a reply", cut=True), {}, "broke off"),
    ],
)
def test_a_failure_comes_with_the_programs_words(seated, answer, env, said):
    seated.answer(maren=answer)
    seated.ask(code=3, env=env)
    assert said in receipts(seated)[-1]["error"]
    assert receipts(seated)[0]["estimated"] == isinstance(answer, Say)


def test_an_overload_inside_a_stream_is_free_and_tried_again(seated):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    overload = Raw(f"event: error\ndata: {json.dumps(error)}\n\n", content_type="text/event-stream")
    seated.override(lambda call: overload if sent(seated) == [call] else None)
    seated.ask()
    failed, answered = receipts(seated)
    assert ("Overloaded" in failed["error"], failed["cost_usd"], answered["stop"]) == (True, 0, "end")


@pytest.mark.parametrize("how", ["deadline", "signal"])
@pytest.mark.slow
def test_a_cancelled_call_ends_the_program(seated, program, how):
    pid_file = seated.root.parent / "pid"
    # Under a wrapper, as npm's script runs it.
    script_named(seated, f"""sh -c 'echo $$ >{pid_file}; exec {program} "$@"' inner "$@"; exit $?""")
    seated.answer(maren=Say("", hang=True))
    if how == "deadline":
        seated.edit("kess.toml", "[deliberation]", "[deliberation]\ntimeout_seconds = 3")
    with seated.start("ask", QUESTION) as run:
        if how == "signal":
            until(lambda: sent(seated))
            run.send_signal(signal.SIGTERM)
        assert "Traceback" not in run.communicate()[1]
    state = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    until(lambda: not state.exists() or ") Z " in state.read_text())


@pytest.mark.parametrize(
    ("named", "said"),
    [
        (None, "Set KESS_CLAUDE_CODE=claude"),
        ("./claude", "full path"),
        ("echo '2.1.100 (Claude Code)'", "Run `claude update`"),
        ("echo 'Python 3.11.2'", "as Claude Code does"),
    ],
)
def test_only_a_recent_program_that_the_person_names_is_run(seated, named, said):
    seated.write("claude", "#!/bin/sh\ntouch ran\n")
    (seated.root / "claude").chmod(0o755)
    seated.env["KESS_CLAUDE_CODE"] = named
    if named and named.startswith("echo"):
        script_named(seated, named)
    assert said in seated.ask(code=2)["error"]
    assert seated.wire.calls == [] and not (seated.root / "ran").exists()


@pytest.mark.parametrize(
    "name", ["opus", "--help", "claude-x --tools=Bash", "claude-$(id)", "claude-opus-5-6[1m]"]
)
def test_a_model_is_a_full_id(seated, name):
    seated.edit("kess.toml", MODEL, name)
    assert "Write its full id" in seated.ask(code=2)["error"] and seated.wire.calls == []


def test_tools_and_batches_are_refused_before_any_call(seated):
    seated.write("questions.jsonl", '{"question": "What is 2 + 2?", "answer": "4"}\n')
    for flags in (("--context", "."), ("--research",), ("--research", "--dry-run")):
        assert (
            "Maren, on claude-code, cannot use tools" in seated.json("ask", QUESTION, *flags, code=2)["error"]
        )
    assert "no tools or batches" in seated.kess("doctor", code=None).stdout
    assert "claude-code has no batches" in seated.kess("eval", "questions.jsonl", "--batch", code=2).stderr
    assert seated.wire.calls == []


def test_a_records_own_server_of_that_name_wins(lab):
    lab.write(
        "kess.toml", lab.read("kess.toml").replace("lab/", "claude-code/").replace(".lab]", ".claude-code]")
    )
    lab.json("ask", QUESTION, "--context", ".", env={"KESS_CLAUDE_CODE_KEY": "own-key-0123456789"})
    assert {(call.wire, call.headers["authorization"]) for call in lab.wire.calls} == {
        ("openai", "Bearer own-key-0123456789")
    }
    assert {call["request"]["max_tokens"] for call in lab.receipts("call")} == {4096}


def test_a_watcher_hears_its_words_before_it_ends(seated):
    seated.write("../listen.py", LISTEN)
    heard = seated.root.parent / "heard"
    say = Say(ANSWERS["maren"], reasoning="Private.", midway=lambda: until(heard.exists))
    seated.answer(maren=say)
    assert seated.python("../listen.py", QUESTION).stdout == "recorded\n"
    assert heard.read_text() == "Keep it open, since closing decides who the"
    [receipt] = receipts(seated)
    assert (receipt["reply"], receipt["reasoning"]) == (say.text, "Private.")
