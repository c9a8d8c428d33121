import pytest
from amended import KEY
from collective import AGENDA


def faults(report):
    return {check["name"]: check["detail"] for check in report["checks"] if not check["ok"]}


def test_a_sound_record_passes_at_no_cost(lab, wire):
    wire.models = {"kess", "maren", "vera", "pip"}
    before = lab.state()
    report = lab.json("doctor")
    assert report["ok"]
    assert {"git", "kess.toml", AGENDA, "lab/kess", "lab/pip"} <= {
        check["name"] for check in report["checks"]
    }
    assert (wire.calls, lab.state()) == ([], before)


def test_every_fault_is_named_at_once_with_its_fix(record, wire):
    wire.models = {"another"}
    record.write(AGENDA, '[\n{"title": "Why?"},\n]')
    record.git("switch", "-q", "--detach")
    found = faults(record.json("doctor", code=2, env={"ANTHROPIC_API_KEY": None}))
    assert "git switch" in found["git"]
    assert "line 2" in found[AGENDA]
    assert "ANTHROPIC_API_KEY" in found["anthropic/claude-opus-5-6"]
    assert "ollama pull qwen3.5" in found["ollama/qwen3.5"]


def test_a_broken_config_is_a_finding_and_the_rest_is_still_checked(record):
    record.edit("kess.toml", "per_day_usd", "per_dya_usd")
    lines = record.kess("doctor", code=2).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [
        ["ok", "git"],
        ["FAULT", "kess.toml"],
        ["ok", AGENDA],
        ["ok", "health"],
    ]
    assert "per_day_usd" in lines[1]


@pytest.mark.slow
def test_a_charter_is_a_fault_if_runs_refuse_it_and_one_that_is_cut_is_told_of(lab, wire):
    wire.models = {"kess", "maren", "vera", "pip"}
    env = {"OPENAI_API_KEY": KEY}
    for charter in ("word " * 50_000, f"Pay with {KEY}."):
        lab.write("CHARTER.md", charter)
        refusal = faults(lab.json("doctor", code=2, env=env))["CHARTER.md"]
        assert refusal in lab.kess("ask", "Why?", code=2, env=env).stderr
    lab.write("CHARTER.md", "word " * 39_000)
    assert "only the first 12,000 of its 194,999 characters" in lab.kess("doctor").stdout
    lab.ask()
