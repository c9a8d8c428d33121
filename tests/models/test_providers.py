import asyncio
import os
import subprocess
import sys

import pytest
from wire import Wire

from kess.aliases import same_model
from kess.errors import KessError
from kess.models.call import Message, Request
from kess.models.connecting import connect
from kess.models.providers import BUILT_IN, default_max_tokens, missing_key, scrub


@pytest.fixture
def wire(monkeypatch):
    for name in list(os.environ):
        if name.startswith("KESS_") and name.endswith("_KEY"):
            monkeypatch.delenv(name)
    with Wire() as wire:
        for name, value in wire.env.items():
            monkeypatch.setenv(name, value)
        yield wire


def ask(model):
    async def once():
        try:
            await model.complete(Request("", (Message("user", "Well?"),), 10))
        finally:
            await model.close()

    asyncio.run(once())


def test_no_sdk_loads_before_it_is_needed():
    code = "import sys, kess.models.providers, kess.models.prices; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"anthropic", "ollama", "httpx", "httpx2", "genai_prices"} & set(loaded.split())


def test_only_hosted_providers_need_a_key(wire, monkeypatch, tmp_path):
    assert missing_key("openrouter/a/b") is None
    for name in ("OPENROUTER_API_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, " \n")
    assert missing_key("openrouter/a/b") == "OPENROUTER_API_KEY"
    assert [missing_key(model) for model in ("ollama/m", "local/a/b", "lab/m")] == [None] * 3
    with pytest.raises(KessError, match="OPENROUTER_API_KEY"):
        connect("openrouter/a/b", {}, tmp_path)


def test_default_max_tokens():
    limits = [default_max_tokens(f"{name}/m") for name in (*BUILT_IN, "lab")]
    assert limits == [16000, 8192, 16000, 16000, 16000, 1024, 4096]


@pytest.mark.parametrize("provider", ["anthropic", "ollama", "openai", "gemini", "openrouter"])
@pytest.mark.slow
def test_each_provider_sends_its_own_key_stripped(wire, monkeypatch, tmp_path, provider):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", " its-own-key\r\n")
    ask(connect(f"{provider}/a/b", {}, tmp_path))
    [call] = wire.calls
    assert call.model == "a/b"
    assert any(value.endswith("its-own-key") for value in call.headers.values())
    assert "dummy" not in str(call.headers)


def test_a_provider_from_the_file_gets_only_its_own_key(wire, monkeypatch, tmp_path):
    servers = {"my-lab": f"{wire.url}/v1/"}
    ask(connect("my-lab/m", servers, tmp_path))
    monkeypatch.setenv("KESS_MY_LAB_KEY", "lab-key")
    ask(connect("my-lab/m", servers, tmp_path))
    assert [call.headers.get("authorization") for call in wire.calls] == [None, "Bearer lab-key"]


def test_the_file_cannot_move_a_built_in_provider(wire, tmp_path):
    with Wire() as other:
        ask(connect("openai/m", {"openai": f"{other.url}/v1"}, tmp_path))
    assert (len(wire.calls), other.calls) == (1, [])


def test_ollama_host_needs_no_scheme(wire, monkeypatch, tmp_path):
    monkeypatch.setenv("OLLAMA_HOST", wire.url.removeprefix("http://"))
    ask(connect("ollama/m", {}, tmp_path))
    assert len(wire.calls) == 1


@pytest.mark.parametrize(
    ("model", "variable", "value"),
    [
        ("anthropic/m", "ANTHROPIC_API_KEY", "secret\nsecond line"),
        ("openai/m", "OPENAI_API_KEY", "“secret”"),
        ("openai/m", "OPENAI_BASE_URL", "secret/v1"),
        ("openai/m", "OPENAI_BASE_URL", "ftp://secret"),
        ("gemini/m", "GEMINI_BASE_URL", "http://[secret"),
        ("gemini/m", "GEMINI_BASE_URL", "http://secret..invalid"),
        ("anthropic/m", "ANTHROPIC_BASE_URL", "http://me:secret@host.invalid"),
        ("openai/m", "OPENAI_BASE_URL", "http://127.0.0.999/secret"),
        ("ollama/m", "OLLAMA_HOST", "secret:port"),
        ("ollama/m", "OLLAMA_HOST", "secret:99999"),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(wire, monkeypatch, tmp_path, model, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(KessError, match=variable) as caught:
        connect(model, {}, tmp_path)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "words"),
    [("nobody/m", r"\[providers.nobody\]"), ("openai/", "provider/name"), ("lab/m", "base_url")],
)
def test_a_bad_model_says_what_to_write(wire, tmp_path, model, words):
    with pytest.raises(KessError, match=words):
        connect(model, {"lab": "nowhere"}, tmp_path)


def test_scrub(wire, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    monkeypatch.setenv("HF_TOKEN", " 12345678\n")
    monkeypatch.setenv("KESS_LAB_KEY", "12345678-and-more")
    text = f"six 12345678-and-more, 12345678, {wire.env['OLLAMA_API_KEY']}"
    assert scrub(text) == "six [key], [key], [key]"


@pytest.mark.parametrize(
    ("requested", "served", "same"),
    [
        ("anthropic/claude-opus-5-6", "claude-opus-5-6-20261101", True),
        ("anthropic/claude-opus-5-latest", "claude-opus-5-20261101", True),
        ("openai/gpt-5", "GPT-5-2026-11-01", True),
        ("openai/gpt-4", "gpt-4-0613", True),
        ("ollama/qwen3.5", "qwen3.5:latest", True),
        ("gemini/gemini-3-pro", "models/gemini-3-pro", True),
        ("gemini/models/gemini-3-pro", "gemini-3-pro-001", True),
        ("openrouter/qwen/qwen3:free", "qwen/qwen3", True),
        ("local/Some/Model", "Some/Model:Q4_0", True),
        ("local/Some/Model", "Some/Model-2:Q4_0", False),
        ("openai/gpt-5", "gpt-5-mini", False),
        ("openai/gpt-5", "gpt-5-mini-2026-11-01", False),
        ("openai/gpt-5-2026-01-01", "gpt-5-2026-11-01", False),
        ("anthropic/claude-opus-5", "claude-opus-5-6", False),
        ("ollama/qwen3.5:9b", "qwen3.5:2b", False),
        ("openrouter/a/model", "b/model", False),
        ("openai/gpt-5", "", False),
    ],
)
def test_same_model(requested, served, same):
    assert same_model(requested, served) is same
