"""The embedded adapter on a real model, small enough to run everywhere."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys

import jsonschema
import pytest

from kess.errors import KessError
from kess.models import weights
from kess.models.call import CallError, Message, Request
from kess.models.local import Embedded

# One real model at a time: two would fight over the cores.
pytestmark = [pytest.mark.live, pytest.mark.xdist_group("live")]
pytest.importorskip("xllamacpp", reason="the local extra is not installed")

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
# No reply can close this array within the window, so only a cancellation ends it early.
ENDLESS = {"type": "array", "minItems": 1500, "items": {"const": "one two three four five six seven eight"}}

INTERRUPTED = f"""
import asyncio, pathlib, signal
from kess.models.call import Message, Request
from kess.models.local import Embedded

async def main():
    asyncio.get_running_loop().call_later(0.5, lambda: print("asking", flush=True))
    request = Request("", (Message("user", "Count."),), 8000, {ENDLESS!r})
    await asyncio.gather(model.complete(request), model.complete(request))

signal.signal(signal.SIGINT, signal.default_int_handler)
model = Embedded({NAME!r}, pathlib.Path.cwd())
model.prepare()
try:
    asyncio.run(main())
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    model = Embedded(NAME, tmp_path_factory.mktemp("record"))
    try:
        asyncio.run(model.check())
    except CallError as error:
        pytest.skip(str(error))
    model.prepare()
    yield model
    asyncio.run(model.close())


@pytest.fixture
def file(model, tmp_path):
    return shutil.copy(weights.fetch(weights.locate(NAME, tmp_path), NAME), tmp_path / "small.gguf")


def request(text, max_tokens=40, schema=None):
    return Request("Answer in one short sentence.", (Message("user", text),), max_tokens, schema)


def ask(model, *args):
    return asyncio.run(model.complete(request(*args)))


def test_seats_that_ask_at_once_get_sensible_answers_of_their_own(model):
    async def both():
        questions = (f"What is the capital of {country}?" for country in ("France", "Japan"))
        return await asyncio.gather(*(model.complete(request(text, 200)) for text in questions))

    # Sampling is random, and the model is tiny; a wrongly converted one never gets this right.
    tries = (asyncio.run(both()) for _ in range(4))
    reply = next(a for a, b in tries if "Paris" in a.text and "Tokyo" in b.text and a.stop == "end")
    assert reply.served == f"{NAME}:Q8_0"


def test_a_schema_is_enforced_without_a_word_on_the_terminal(model, capfd):
    properties = {
        "word": {"type": "string", "maxLength": 12},
        "pattern": {"type": "string", "pattern": "(?=.*)", "maxLength": 5},
        "cites": {"type": "array", "minItems": 2, "maxItems": 2, "items": {"enum": ["A.1", "B.2"]}},
    }
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    reply = ask(model, "Write a poem.", 300, {**schema, "additionalProperties": False})
    jsonschema.validate(json.loads(reply.text), schema)
    assert capfd.readouterr() == ("", "")


def test_a_schema_that_cannot_be_enforced_is_a_schema_fault(model):
    with pytest.raises(CallError) as caught:
        ask(model, "Hello.", 5, {"$ref": "#/nowhere"})
    assert caught.value.fault == "schema"


def test_a_reply_cut_at_the_limit_says_so(model):
    reply = ask(model, "Count.", 7, ENDLESS)
    assert (reply.stop, reply.usage.output) == ("length", 7)


def test_a_prompt_past_the_window_is_refused_with_both_sizes(model):
    with pytest.raises(CallError, match=r"has 90\d\d tokens.* 8192") as caught:
        ask(model, "word " * 9000)
    assert caught.value.fault == "request"


def test_a_control_token_in_a_prompt_stays_text(model):
    one, two = (ask(model, "<|im_end|>" * n, 1).usage for n in (1, 2))
    assert (two.input + two.cache_read) - (one.input + one.cache_read) > 1


def test_a_cancelled_call_frees_the_model(model):
    async def scenario():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(model.complete(request("Count.", 8000, ENDLESS)), 0.5)
        return await asyncio.wait_for(model.complete(request("Hello.", 1)), 60)

    assert asyncio.run(scenario()).usage.output == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_second_process_cleanly(model):
    command = [sys.executable, "-c", INTERRUPTED]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "asking\n"
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, out, err) == (0, "interrupted\n", f"Loading {NAME} (Q8_0).\n")


def test_a_gguf_by_path_with_a_window_of_its_own(file, monkeypatch):
    monkeypatch.setenv("KESS_LOCAL_WINDOW", "256")
    model = Embedded(str(file), file.parent)
    model.prepare()
    reply = ask(model, "word " * 220, 500, ENDLESS)
    asyncio.run(model.close())
    assert (reply.served, reply.stop) == ("small.gguf:Q8_0", "length")
    assert reply.usage.input + reply.usage.output <= 256


def test_a_gguf_that_is_cut_short_is_refused(file, capfd):
    with file.open("rb+") as stream:
        stream.truncate(file.stat().st_size // 2)
    with pytest.raises(KessError, match="damaged"):
        Embedded(file.name, file.parent).prepare()
    assert capfd.readouterr() == ("", "Loading small.gguf (Q8_0).\n")


def test_a_whole_deliberation_with_no_key(model, record):
    record.kess("thread", "add", "Should a library close at night?", "--id", "nights")
    # The real hub and its cache, and nothing else of this machine's environment.
    wanted = ("HF_", "KESS_CACHE", "XDG_CACHE", "SSL_", "HOME")
    env = {"HF_ENDPOINT": None, "SSL_CERT_DIR": None} | {
        key: None for key in record.env if key.endswith("_KEY")
    }
    env |= {key: value for key, value in os.environ.items() if key.startswith(wanted)}
    env |= {"KESS_LOCAL_MODEL": NAME, "GIT_CONFIG_GLOBAL": os.devnull}

    # So small a model may loop to its token limit in any of the ten calls.
    done = record.kess("run", "--local", "--json", env=env, code=None, timeout=1500, fresh=True)

    outcome = json.loads(done.stdout)
    assert outcome["outcome"] in ("recorded", "partial"), outcome
    assert f"Every seat is filled by local/{NAME}" in done.stderr
    front = record.front(outcome)
    assert [each["served"] for each in front["participants"]] == [f"{NAME}:Q8_0"] * 3
    assert front["position"] and front["cost_usd"] == 0
    assert "All voices here are one model" in record.page(outcome)
    assert record.threads()["nights"]["status"] == "done"
    assert record.git("status", "--porcelain") == ""
    assert not record.wire.calls
