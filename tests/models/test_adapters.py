import asyncio
import json
import socket
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from wire import Fail, Raw, Say, Wire

from kess.models import hearing
from kess.models.call import MAX_REPLY_CHARS, CallError, Message, Reply, Request, Usage
from kess.models.connecting import connect

REQUEST = Request(
    "Be brief.", (Message("user", "Why?"), Message("assistant", "So."), Message("user", "真的?")), 64
)
SCHEMA = {
    "type": "object",
    "properties": {
        "maxLength": {"anyOf": [{"type": "string", "maxLength": 5000}, {"type": "null"}]},
        "sides": {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2, "description": "Who."},
    },
    "required": ["maxLength", "sides"],
}

# So that only one worker imports the SDKs.
pytestmark = pytest.mark.xdist_group("adapters")
every = pytest.mark.parametrize("provider", ["anthropic", "ollama", "openai"])


@pytest.fixture
def wire(monkeypatch):
    with Wire() as wire:
        for name, value in wire.env.items():
            monkeypatch.setenv(name, value)
        yield wire


def using(wire, provider, action):
    model = connect(f"{provider}/m", {"lab": f"{wire.url}/v1"}, Path())

    async def once():
        try:
            return await action(model)
        finally:
            await model.close()

    return asyncio.run(once())


def ask(wire, provider, answer="Yes.", **changes):
    wire.script = lambda call: answer
    return using(wire, provider, lambda model: model.complete(replace(REQUEST, **changes)))


def failure(wire, provider, answer, **changes):
    with pytest.raises(CallError) as caught:
        ask(wire, provider, answer, **changes)
    assert str(caught.value).isprintable()
    return caught.value


def choice(message, reason="stop", **rest):
    return Raw({"choices": [{"message": message, "finish_reason": reason}]} | rest)


def events(*each):
    frames = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in each)
    return Raw("".join(frames), content_type="text/event-stream")


@every
@pytest.mark.slow
def test_a_whole_reply(wire, provider):
    reply = ask(wire, provider, Say("Ja,\u2028natürlich.", served="other", reasoning="Hm."))
    assert reply == Reply("Ja,\u2028natürlich.", "other", "end", Usage(100, 50), "Hm.")
    [call] = wire.calls
    assert (call.wire, call.text, call.schema) == (provider, "Be brief.\n\nWhy?\n\nSo.\n\n真的?", None)


@every
@pytest.mark.parametrize("usage", [None, (0, 0), (-1, 5)])
def test_usage_is_not_invented(wire, provider, usage):
    assert ask(wire, provider, Say("Yes.", usage=usage)).usage is None


@every
def test_a_reply_all_spent_on_reasoning(wire, provider):
    reply = ask(wire, provider, Say("", "length", reasoning="Hm."))
    assert (reply.text, reply.stop, reply.usage) == ("", "length", Usage(100, 50))


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("text", ["No.", ""])
def test_a_refusal(wire, provider, text):
    reply = ask(wire, provider, Say(text, "refusal"))
    assert (reply.text, reply.stop) == (text, "refusal")


@every
def test_half_a_surrogate_pair_cannot_reach_a_file(wire, provider):
    assert ask(wire, provider, "a\ud83d b").text == "a\ufffd b"


@every
@pytest.mark.parametrize(
    ("status", "message", "fault", "words"),
    [
        (401, "", "access", "_API_KEY"),
        (402, "", "access", "credit"),
        (403, "", "access", "_API_KEY"),
        (404, "", "access", "has no model m"),
        (400, "Your credit balance is too low", "access", "credit"),
        (429, "insufficient_quota", "access", "credit"),
        (400, "API key not valid.", "access", "_API_KEY"),
        (400, "prompt is too long: 9 tokens > 8", "request", "9 tokens > 8"),
        (413, "", "request", "too long"),
        (400, "unknown field", "schema", "unknown field"),
        (422, "", "schema", "422"),
        (500, "invalid JSON schema in format", "schema", "500"),
        (408, "", "outage", "408"),
        (409, "", "outage", "409"),
        (429, "You exceeded your current quota", "outage", "429"),
        (500, "no information", "outage", "500"),
        (529, "Overloaded", "outage", "Overloaded"),
    ],
)
def test_each_status_is_one_try_and_one_fault(wire, provider, status, message, fault, words):
    error = failure(wire, provider, Fail(status, message), schema=SCHEMA)
    assert (error.fault, error.billed, len(wire.calls)) == (fault, False, 1)
    assert words in str(error)


@every
def test_no_schema_is_blamed_when_none_was_sent(wire, provider):
    assert failure(wire, provider, Fail(400, "bad schema")).fault == "request"


@every
def test_retry_after(wire, provider):
    def wait(value):
        return failure(wire, provider, Fail(429, headers={"Retry-After": value})).retry_after

    assert [wait(value) for value in ("86400", "nan", "Thu, 01 Jan 1970 00:00:00 GMT")] == [86400, None, 0]
    assert wait("Fri, 01 Jan 2100 00:00:00 GMT") > 86400


@every
@pytest.mark.parametrize(
    "answer",
    [
        Say("Half of this.", cut=True),
        Fail(504),
        Raw(""),
        Raw("<html>Sign in</html>", content_type="text/html"),
        Raw([]),
        Raw({"choices": []}),
        choice({"content": 7}),
        choice({"content": ""}, None),
        choice({"content": "Half"}, "error"),
        events({"type": "message_start"}),
    ],
)
def test_a_broken_reply_is_never_an_answer(wire, provider, answer):
    error = failure(wire, provider, answer)
    assert (error.fault, error.billed) == ("outage", True)


@every
def test_a_dead_server_bills_nothing(wire, provider, monkeypatch):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        variable = "OLLAMA_HOST" if provider == "ollama" else f"{provider.upper()}_BASE_URL"
        monkeypatch.setenv(variable, f"http://127.0.0.1:{held.getsockname()[1]}")
        error = failure(wire, provider, "Unheard.")
    assert (error.fault, error.billed) == ("outage", False)
    assert variable in str(error)


@every
def test_a_reply_past_the_limit(wire, provider):
    error = failure(wire, provider, "x" * (MAX_REPLY_CHARS + 1))
    assert (error.fault, error.billed) == ("request", True)


@every
def test_a_redirect_is_not_followed(wire, provider):
    with Wire() as other:
        error = failure(wire, provider, Fail(307, headers={"Location": f"{other.url}/api/chat"}))
    assert (error.fault, other.calls) == ("access", [])


@every
def test_a_message_holds_nothing_private(wire, provider):
    private = [
        wire.env["GEMINI_API_KEY"],
        "sk-proj-****abcd",
        "https://gpu.invalid/v1",
        "gpu.corp.invalid",
        "gpubox:8000",
        "192.0.2.7",
        "[2001:db8::7]:80",
        "/home/ada/models",
    ]
    message = str(
        failure(wire, provider, Fail(500, f"qwen3.5:9b\n\x1b {' '.join(private)} {'word ' * 9999}"))
    )
    assert f"qwen3.5:9b [key] [key] {'[address] ' * 6}word" in message
    assert len(message) < 500


@every
def test_a_cancelled_call_leaves_the_model_usable(wire, provider):
    arrived = threading.Event()

    def script(call):
        first = not arrived.is_set()
        arrived.set()
        return Say("Now.", hang=first)

    async def twice(model):
        late = asyncio.create_task(model.complete(REQUEST))
        assert await asyncio.to_thread(arrived.wait, 60)
        late.cancel()
        with pytest.raises(asyncio.CancelledError):
            await late
        return await model.complete(REQUEST)

    wire.script = script
    assert using(wire, provider, twice).text == "Now."


@pytest.mark.parametrize("provider", ["anthropic", "ollama", "openai", "openrouter", "lab"])
def test_check(wire, provider):
    for wire.models in (None, {"m"}):
        using(wire, provider, lambda model: model.check())
    wire.models = {"m-mini"}
    for wire.listing, fault, words in (
        (None, "access", "ollama pull m" if provider == "ollama" else "kess.toml"),
        (Fail(401), "access", "_KEY"),
        (Raw("<html>", content_type="text/html"), "outage", "not a model's reply"),
    ):
        with pytest.raises(CallError, match=words) as caught:
            using(wire, provider, lambda model: model.check())
        assert caught.value.fault == fault
    assert wire.calls == []


@pytest.mark.parametrize("provider", ["anthropic", "openai", "ollama", "lab"])
def test_the_schema_is_relaxed_as_far_as_the_service_needs(wire, provider):
    ask(wire, provider, schema=SCHEMA)
    sent = wire.calls[0].schema
    assert sent["additionalProperties"] is False
    assert sent["properties"]["maxLength"]["anyOf"][0] == {
        "type": "string",
        "description": "(maxLength 5000)",
    }
    assert ("minItems" in sent["properties"]["sides"]) is (provider in ("ollama", "lab"))


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("anthropic", {"max_tokens": 64, "output_config": {"effort": "low"}, "stream": True}),
        ("openai", {"max_completion_tokens": 64, "reasoning_effort": "low"}),
        ("gemini", {"max_tokens": 64, "reasoning_effort": "low"}),
        ("openrouter", {"max_tokens": 64, "reasoning": {"effort": "low"}}),
    ],
)
def test_each_service_gets_its_own_words(wire, provider, expected):
    ask(wire, provider, effort="low", system="")
    assert {
        key: value for key, value in wire.calls[0].body.items() if key not in ("model", "messages")
    } == expected


def test_ollama_gets_effort_only_for_a_model_that_thinks(wire):
    for wire.capabilities in (["completion"], ["completion", "thinking"]):
        ask(wire, "ollama", effort="max")
    assert [call.body.get("think") for call in wire.calls] == [None, "high"]


def test_ollama_never_cuts_and_seldom_reloads(wire):
    async def series(model):
        for size in (10, 2000, 40_000, 10):
            await model.complete(Request("", (Message("user", "x" * size),), 1000))

    using(wire, "ollama", series)
    assert [call.body["options"]["num_ctx"] for call in wire.calls] == [8192, 8192, 32768, 32768]
    assert all(call.body["truncate"] is call.body["shift"] is False for call in wire.calls)


def test_anthropic_counts_its_cache_apart(wire):
    usage = {
        "input_tokens": 1,
        "output_tokens": 1,
        "cache_read_input_tokens": 3,
        "cache_creation_input_tokens": 4,
    }
    stream = events(
        {"type": "message_start", "message": {"usage": usage}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
    )
    assert ask(wire, "anthropic", stream) == Reply("", None, "end", Usage(1, 2, 3, 4))


def test_content_in_parts(wire):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "One, "},
        {"type": "text", "text": "two."},
    ]
    assert ask(wire, "lab", choice({"content": parts})) == Reply("One, two.", None, "end", None, "Hm.")


def test_thinking_that_only_the_total_counts(wire):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "total_tokens": 400,
        "prompt_tokens_details": {"cached_tokens": 30},
    }
    assert ask(wire, "gemini", choice({"content": "Yes."}, usage=usage)).usage == Usage(70, 300, 30)


def test_a_filtered_reply_with_no_message(wire):
    assert ask(wire, "gemini", choice(None, "content_filter: SAFETY")).stop == "refusal"


def test_a_status_inside_a_200(wire):
    assert failure(wire, "openrouter", Raw({"error": {"code": 402, "message": "Pay."}})).fault == "access"


def heard_from(wire, provider, script, **changes):
    """The reply, and the pieces of it that a watcher heard. `responses` is OpenAI's other API."""
    advice = Fail(400, "Use /v1/responses.")
    wire.script = lambda call: advice if (provider, call.wire) == ("responses", "openai") else script(call)
    pieces = []
    with hearing.into(pieces):
        request = replace(REQUEST, **changes)
        return using(
            wire, provider.replace("responses", "openai"), lambda model: model.complete(request)
        ), pieces


def chunks(*sent):
    frames = (f"data: {chunk if isinstance(chunk, str) else json.dumps(chunk)}\n\n" for chunk in sent)
    return Raw("".join(frames), content_type="text/event-stream; charset=utf-8")


@pytest.mark.parametrize("provider", ["anthropic", "ollama", "openai", "responses"])
def test_a_watcher_hears_the_text_in_pieces_and_the_reply_is_the_same(wire, provider):
    say = Say("Ja,\u2028natürlich.", served="other", reasoning="Hm.")
    reply, pieces = heard_from(wire, provider, lambda call: say)
    assert pieces == ["Ja,\u2028nat", "ürlich."]
    assert reply == Reply(say.text, "other", "end", Usage(100, 50), "Hm.")
    assert heard_from(wire, provider, lambda call: replace(say, stop="length"))[0].stop == "length"
    with pytest.raises(CallError, match="broke off") as caught:
        heard_from(wire, provider, lambda call: replace(say, cut=True))
    assert caught.value.billed


@pytest.mark.parametrize("provider", ["openai", "responses"])
@pytest.mark.parametrize(
    "words", ["Your organization must be verified to stream this model.", "Unknown field: stream_options"]
)
def test_a_server_that_will_not_stream_is_asked_without(wire, provider, words):
    reply, _ = heard_from(wire, provider, lambda call: Fail(400, words) if "stream" in call.body else "Yes.")
    assert (reply.text, reply.usage) == ("Yes.", Usage(100, 50))
    assert "stream_options" not in wire.calls[-1].body


def test_odd_ends_of_a_chat_stream(wire):
    def said(*sent):
        return heard_from(wire, "openai", lambda call: chunks(*sent))[0]

    text, error = {"choices": [{"delta": {"content": "Yes."}}]}, {"error": {"code": 529, "message": "Busy"}}
    counts = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    assert said(text, {"choices": [{"finish_reason": "stop"}]}, counts).usage == Usage(3, 4)
    assert "may be cut short" in said(text, "[DONE]").remark
    assert said({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}).stop == "refusal"
    for sent, billed in (((error,), False), ((text, error), True)):
        with pytest.raises(CallError, match="Busy") as caught:
            said(*sent)
        assert (caught.value.fault, caught.value.billed) == ("outage", billed)
    assert heard_from(wire, "openai", lambda call: choice({"content": "Whole."}))[0].text == "Whole."


@pytest.mark.parametrize("content_type", ["application/x-ndjson", "application/json", "Text/Event-Stream"])
def test_a_stream_is_read_whatever_type_it_is_sent_as(wire, content_type):
    stream = chunks({"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}, "[DONE]")
    assert (
        heard_from(wire, "openai", lambda call: replace(stream, content_type=content_type))[0].text == "Yes."
    )


@pytest.mark.parametrize("after", [{"error": {"code": 500, "message": "No counts"}}, '{"usage": {"prom'])
def test_a_fault_after_the_end_of_a_streamed_reply_does_not_lose_it(wire, after):
    whole = {"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}
    reply, _ = heard_from(wire, "openai", lambda call: chunks(whole, after))
    assert (reply.text, reply.stop, reply.usage) == ("Yes.", "end", None)


def test_a_server_that_streams_no_counts_is_not_asked_to_stream_again(wire):
    async def twice(model):
        return [(await model.complete(REQUEST)).usage for _ in range(2)]

    wire.script = lambda call: Say("Yes.", usage=None) if "stream" in call.body else "Yes."
    with hearing.into([]):
        assert using(wire, "openai", twice) == [None, Usage(100, 50)]
