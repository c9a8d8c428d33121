import re

import pytest
from clones import Hub, commit
from collective import AGENDA, QUESTION, until

SDKS = {"anthropic", "ollama", "httpx", "httpx2", "xllamacpp"}
COSTLY = {"jsonschema", "apprise", "genai_prices", "huggingface_hub", "numpy", "rich", "watchfiles"}


def imported(record):
    done = record.kess("run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    return set(re.findall(r"(?m)^import time:.*\| +(\w+)", done.stderr))


@pytest.mark.parametrize("synced", [False, True])
@pytest.mark.slow
def test_an_idle_tick_imports_no_sdk_nor_anything_else_that_is_costly(record, synced):
    record.agenda()
    if synced:
        Hub(record)
    assert imported(record) >= {"anthropic", "ollama", "jsonschema_rs", "git", "filelock"}
    assert not imported(record) & SDKS
    idle = imported(record)
    assert "kess" in idle and not idle & (SDKS | COSTLY)


def test_an_edit_of_the_config_that_keeps_its_size_is_checked_again(lab):
    until(lambda: lab.kess("run") and (lab.root / ".kess/threads.json").exists())
    lab.edit("kess.toml", "per_day_usd = 5.0", 'per_day_usd = "5"')
    for _ in range(2):
        assert "budget.per_day_usd" in lab.kess("run", code=2).stderr


@pytest.mark.slow
def test_a_clone_that_was_idle_sees_new_work_and_a_remote_that_is_gone(lab):
    hub = Hub(lab)
    assert [lab.json("run")["outcome"] for _ in range(2)] == ["idle", "idle"]
    commit(hub.clone(), {AGENDA: f'[{{"title": "{QUESTION}"}}]'}, push=True)
    assert lab.json("run")["conversation"]
    hub.path.rename(hub.path.with_name("moved.git"))
    assert "Cannot fetch from origin" in lab.json("run", code=1)["error"]
