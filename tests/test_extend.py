"""The plugin of docs/extending.md, installed as it is printed there."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from collective import QUESTION, step

DOCS = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
PROJECT, CODE, SEAT, COMMAND = re.findall(r"```\w+\n(.*?)```", DOCS.split("## Write a plugin")[1], re.DOTALL)
PREMORTEM = ("ask", "--protocol", "premortem", QUESTION)


def install(record, code=CODE, project=PROJECT):
    about = tomllib.loads(project)["project"]
    module = about["name"].replace("-", "_")
    info = record.root.parent / "packages" / f"{module}-{about['version']}.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {about['name']}\nVersion: {about['version']}\n"
    )
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
            for group, points in about["entry-points"].items()
        )
    )
    (info.parent / f"{module}.py").write_text(code)
    record.env["PYTHONPATH"] = str(info.parent)


@pytest.fixture
def seated(lab):
    lab.write("kess.toml", f"{lab.read('kess.toml')}\n{SEAT}")
    return lab


def test_the_example_runs_and_its_prompt_can_be_overridden(seated):
    assert f'kess ask --protocol premortem "{QUESTION}"\n' == COMMAND
    install(seated)
    seated.write("prompts/premortem-story.brief.md", "Be terse.\n=====\n{{ question }} {{ lens }}")
    seated.edit("kess.toml", 'name = "Pip"', 'name = "Pip"\nbrief = true')
    outcome = seated.json(*PREMORTEM)
    assert (outcome["outcome"], seated.front(outcome)["protocol"]) == ("recorded", "premortem")
    assert "Nobody was put in charge of it." in seated.page(outcome)
    texts = [call.text for call in seated.wire.calls]
    assert [sum(words in text for text in texts) for words in ("A year has passed", "Be terse")] == [2, 1]
    [call] = (call for call in seated.receipts("call") if call["seat"] == "cass")
    assert call["cost_usd"] == pytest.approx((200 * 1.0 + 10 * 5.0) / 1e6)


def test_two_packages_cannot_share_a_name(lab):
    install(lab)
    install(lab, project=PROJECT.replace("kess-premortem", "kess-rival"))
    assert "kess-premortem and kess-rival each add premortem" in lab.json(*PREMORTEM, code=2)["error"]


@pytest.mark.slow
def test_a_plugin_replaces_nothing_and_is_loaded_only_by_name(lab):
    project = PROJECT.replace("premortem =", "independent =").replace("canned =", "ollama =")
    install(lab, "raise RuntimeError", project)
    lab.edit("kess.toml", 'model = "lab/pip"', 'model = "ollama/pip"')
    assert lab.ask()["outcome"] == "recorded"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "from kess.extend",
            "from absent",
            "premortem in kess.protocols failed to load (ModuleNotFoundError",
        ),
        ("premortem = Protocol", "premortem = run\n_ = Protocol", "is not a kess.extend.Protocol"),
        ('{"premortem-story"', '{"answer"', "must be new and begin with premortem-"),
        ("{{ lens |", "{{ lens | |", "prompt premortem-story, line 4"),
        ("self.name = name", "1 / 0", "canned in kess.providers failed to make gloomy"),
    ],
)
def test_a_broken_plugin_is_named_before_any_call(seated, old, new, said):
    install(seated, CODE.replace(old, new))
    error = seated.json(*PREMORTEM, code=2)["error"]
    assert said in error
    assert "kess-premortem" in error
    assert not seated.wire.calls


@pytest.mark.slow
def test_a_crash_is_an_absent_seat_or_a_failed_attempt(seated):
    install(seated, CODE.replace("await self.check()", "raise ValueError('at 10.1.2.3')"))
    outcome = seated.json(*PREMORTEM, code=3)
    assert "ValueError in kess_premortem, line" in outcome["error"]
    assert not any(b"10.1.2.3" in data for data in seated.files().values())
    install(seated, CODE.replace("return Minutes(", "return 1 / 0 + Minutes("))
    assert "ZeroDivisionError" in seated.json(*PREMORTEM, code=1)["error"]
    assert seated.receipts("result")[-1]["fault"] == "request"


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ('"end"', '"stop"', 3, "a stop other than end"),
        ("Usage(input=200, output=10)", "{'input': 200}", 3, "no kess.extend.Usage"),
        ("judge, synthesis)", "synthesis, judge)", 1, "Minutes(turns, judge, synthesis)"),
    ],
)
@pytest.mark.slow
def test_a_wrong_value_is_named_and_leaves_a_sound_record(seated, old, new, code, said):
    install(seated, CODE.replace(old, new))
    assert said in seated.json(*PREMORTEM, code=code)["error"]
    seated.kess("verify")


def test_a_plugin_named_claude_code_wins_over_the_built_in_seat(seated):
    install(seated, project=PROJECT.replace("canned =", "claude-code ="))
    seated.edit("kess.toml", "canned/", "claude-code/")
    seated.json(*PREMORTEM)
    [call] = (call for call in seated.receipts("call") if call["seat"] == "cass")
    assert call["reply"].endswith("of it.") and call["request"]["max_tokens"] == 4096


def test_a_wrong_step_is_named(seated):
    install(seated, CODE.replace('("synthesis", plan.orchestrator)', '(plan.orchestrator, "synthesis")'))
    assert "not (prompt, seat)" in seated.json(*PREMORTEM, "--dry-run", code=2)["error"]


@pytest.mark.slow
def test_a_reply_is_mended_as_a_servers_is(seated):
    code = CODE.replace('of it.", self.name', r'of it\ud800", 7').replace("input=200", "input=-200")
    install(seated, code)
    seated.json(*PREMORTEM)
    [call] = (call for call in seated.receipts("call") if call["seat"] == "cass")
    assert (call["reply"][-1], call["served"], call["estimated"]) == ("\ufffd", None, True)
    seated.kess("verify")


@pytest.mark.parametrize("takes_a_schema", [True, False])
@pytest.mark.slow
def test_a_model_reads_files_through_the_promised_members_alone(seated, takes_a_schema):
    choice = """return Reply('{"action": "read_file", "path": "bill.txt"}', None, "end", None)"""
    body = f"""assert not request.tools
        if request.schema:
            {choice if takes_a_schema else 'raise CallError("No.", "schema")'}
        return Reply(f"Read: {{'400 a month' in request.messages[0].content}}", None, "end", None)"""
    install(seated, CODE.replace("await self.check()", body))
    seated.override(lambda call: "Count the cost of it." if step(call) == "framing" else None)
    seated.write("../papers/bill.txt", "400 a month")
    outcome = seated.json("ask", QUESTION, "--context", "../papers")
    assert f"Read: {takes_a_schema}" in seated.read(outcome["path"])
    seated.kess("verify")


@pytest.mark.slow
def test_an_unknown_name_lists_the_installed_ones(seated):
    install(seated)
    assert "premortem" in seated.json("ask", "--protocol", "zzz", QUESTION, code=2)["error"]
    seated.edit("kess.toml", 'model = "canned/', 'model = "zzz/')
    assert "canned" in seated.ask(code=2)["error"]


@pytest.mark.slow
def test_a_provider_needs_a_price_and_keeps_its_key(seated):
    install(seated)
    seated.edit("kess.toml", '[prices."canned/', '[prices."other/')
    assert '[prices."canned/gloomy"]' in seated.ask(code=2)["error"]
    seated.write(
        "kess.toml", f'{seated.read("kess.toml")}\n[providers.canned]\nbase_url = "{seated.wire.url}"'
    )
    assert "belongs to the installed provider" in seated.ask(code=2)["error"]


def test_the_surface_is_lazy_and_documented():
    code = "import sys, kess; assert 'jinja2' not in sys.modules; from kess import *; print(*extend.__all__)"
    names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(re.findall(r"(?m)^\| `([A-Z]\w+|synthesise)", DOCS)) == names
