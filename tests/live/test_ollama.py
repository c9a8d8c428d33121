"""The three HTTP adapters against a real Ollama server and a real, tiny model."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import jsonschema
import pytest

from kess.aliases import same_model
from kess.models.call import CallError, Message, Request
from kess.models.connecting import connect

# One real model at a time: two would fight over the cores.
pytestmark = [pytest.mark.live, pytest.mark.xdist_group("live")]

WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "smol"
# With more threads than free cores llama.cpp runs many times slower.
MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_start|>
PARAMETER stop <|im_end|>
PARAMETER temperature 0
PARAMETER num_thread 1
'''

# `lab` is the OpenAI adapter: as `openai` it would send max_completion_tokens, which Ollama ignores.
every = pytest.mark.parametrize("provider", ["ollama", "anthropic", "lab"])


@dataclass(frozen=True)
class Server:
    url: str
    model: str = MODEL

    @property
    def env(self) -> dict[str, str]:
        """Points the built-in providers here; a provider of kess.toml takes `url` + "/v1"."""
        return {
            "OLLAMA_HOST": self.url,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            **{f"{name}_API_KEY": "dummy-key-for-ollama" for name in ("OLLAMA", "ANTHROPIC", "OPENAI")},
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }


@pytest.fixture(scope="module")
def ollama_server(tmp_path_factory):
    binary = shutil.which("ollama") or pytest.skip("there is no ollama program on PATH")
    hub = pytest.importorskip("huggingface_hub", reason="the weights need the `local` extra")
    home = tmp_path_factory.mktemp("ollama")
    (home / "weights").mkdir()
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        cached = hub.try_to_load_from_cache(WEIGHTS, name)
        shutil.copy(
            cached if isinstance(cached, str) else hub.hf_hub_download(WEIGHTS, name), home / "weights" / name
        )
    (home / "Modelfile").write_text(MODELFILE.format(folder="./weights"))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        server = Server(f"http://127.0.0.1:{free.getsockname()[1]}")
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": server.url,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
        # The same window on every route, so that the model is loaded once.
        "OLLAMA_CONTEXT_LENGTH": "8192",
    }
    try:
        with serving(binary, env, home / "server.log"):
            made = subprocess.run(
                [binary, "create", MODEL], cwd=home, env=env, capture_output=True, timeout=300
            )
            assert made.returncode == 0, made.stderr.decode(errors="replace")[-2000:]
            yield server
    finally:
        for folder in ("weights", "models"):
            shutil.rmtree(home / folder, ignore_errors=True)


@contextmanager
def serving(binary, env, log):
    with log.open("wb") as sink:
        process = subprocess.Popen(
            [binary, "serve"], env=env, stdout=sink, stderr=sink, start_new_session=True
        )
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                httpx.get(env["OLLAMA_HOST"], trust_env=False)
                break
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        # The model runs in a child, which a server that died would leave behind.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def use(ollama_server, monkeypatch):
    for name, value in ollama_server.env.items():
        monkeypatch.setenv(name, value)

    def use(name, prompt=None, max_tokens=40, **rest):
        """Ask the model, or with no prompt check it."""
        model = connect(name, {"lab": f"{ollama_server.url}/v1"}, Path())

        async def once():
            try:
                async with asyncio.timeout(600):
                    if prompt is None:
                        return await model.check()
                    return await model.complete(
                        Request(
                            "You are a helpful assistant.", (Message("user", prompt),), max_tokens, **rest
                        )
                    )
            finally:
                await model.close()

        return asyncio.run(once())

    return use


@every
def test_plain_text(use, provider):
    reply = use(f"{provider}/{MODEL}", "Hello!", max_tokens=200)
    assert reply.text.strip()
    assert reply.stop == "end"
    assert same_model(f"{provider}/{MODEL}", reply.served)
    assert reply.usage.input > 10
    assert 0 < reply.usage.output < 200


@every
def test_a_length_stop(use, provider):
    reply = use(f"{provider}/{MODEL}", "Tell a long story.", max_tokens=4)
    assert (reply.stop, reply.usage.output) == ("length", 4)


@every
def test_a_schema(use, provider):
    schema = {
        "type": "object",
        "properties": {
            "city": {"enum": ["Paris", "Rome"]},
            "sure": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        },
        "required": ["city", "sure"],
    }
    reply = use(f"{provider}/{MODEL}", "What is the capital of France? Answer in JSON.", schema=schema)
    assert reply.text
    # Ollama's Anthropic route takes a schema and ignores it.
    if provider != "anthropic":
        jsonschema.validate(json.loads(reply.text), schema)


def test_small_bounds_are_enforced_and_large_ones_do_no_harm(use):
    words = {"type": "array", "items": {"type": "string", "maxLength": 8}, "minItems": 2, "maxItems": 2}
    schema = {"type": "object", "properties": {"words": words}, "required": ["words"]}
    jsonschema.validate(
        json.loads(use(f"ollama/{MODEL}", "Name colours in JSON.", schema=schema).text), schema
    )
    for bound in (500, 100_000):
        words["items"]["maxLength"] = bound
        assert use(f"ollama/{MODEL}", "Say hello.", max_tokens=3, schema=schema).text.startswith("{")


def test_effort_does_no_harm_to_a_model_that_cannot_think(use):
    assert use(f"ollama/{MODEL}", "Say hello.", max_tokens=3, effort="high").text


@every
@pytest.mark.parametrize("prompt", [None, "Hello?"])
def test_a_missing_model(use, provider, prompt):
    with pytest.raises(CallError, match="has no model absent") as caught:
        use(f"{provider}/absent", prompt)
    assert caught.value.fault == "access"


@every
def test_check(use, provider):
    use(f"{provider}/{MODEL}")


def test_a_prompt_past_the_window_is_not_cut(use):
    with pytest.raises(CallError, match="too long") as caught:
        use(f"ollama/{MODEL}", "one two three " * 4000, schema={"type": "object", "properties": {}})
    assert caught.value.fault == "request"


def test_a_whole_deliberation_with_one_seat_on_each_adapter(ollama_server, record):
    seats = {"Maren": "anthropic", "Vera": "lab", "Pip": "ollama"}
    config = 'format = 1\n[orchestrator]\nmodel = "ollama/smol"\nbrief = true\nmax_tokens = 700\n'
    for name, provider in seats.items():
        config += f'[[agents]]\nname = "{name}"\nmodel = "{provider}/smol"\nbrief = true\nmax_tokens = 80\n'
    config += f'[providers.lab]\nbase_url = "{ollama_server.url}/v1"\n'
    config += "".join(
        f'[prices."{provider}/smol"]\ninput = 1\noutput = 1\n' for provider in ("anthropic", "lab")
    )
    record.write("kess.toml", config)
    record.kess("doctor", env=ollama_server.env)

    outcome = record.json(
        "ask", "Should a library close at night?", env=ollama_server.env, code=None, timeout=1500
    )

    assert outcome["outcome"] in ("recorded", "partial"), outcome
    front = record.front(outcome)
    assert [(each["requested"], each["served"]) for each in front["participants"]] == [
        (f"{provider}/smol", "smol") for provider in seats.values()
    ]
    assert {each["outcome"] for each in front["participants"]} <= {"answered", "truncated"}
    assert front["position"] and front["cost_usd"] > 0
    assert not record.wire.calls
