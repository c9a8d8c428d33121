"""OpenAI's Responses API. Each request and each reply here is checked against the types of OpenAI's own SDK."""

import json
from dataclasses import replace

import pytest
from collective import QUESTION, script, step
from models.test_adapters import REQUEST, SCHEMA, using
from models.test_adapters import wire as server  # noqa: F401
from openai.types.responses import Response, ResponseInputItemParam, ResponseTextConfigParam, ToolParam
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from openai.types.shared_params import Reasoning
from pydantic import TypeAdapter
from wire import SIGNATURE, Fail, Raw, Say, _responses

from kess.models.call import CallError, Message, Reply, Tool, ToolCall, ToolResult, Usage
from kess.models.providers import BUILT_IN
from kess.models.responses import is_openai

# ruff: noqa: F811
pytestmark = pytest.mark.xdist_group("adapters")

ADVICE = (
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)
TOOL = Tool("read", "Read.", {"type": "object", "properties": {"path": {"type": "string"}}, "required": []})
TYPES = {
    "input": TypeAdapter(list[ResponseInputItemParam]),
    "tools": TypeAdapter(list[ToolParam]),
    "text": TypeAdapter(ResponseTextConfigParam),
    "reasoning": TypeAdapter(Reasoning),
}


def check(body):
    assert body.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    for key in TYPES.keys() & body.keys():
        TYPES[key].validate_python(body[key], extra="forbid")


def whole(say, **changes):
    return Raw(_responses(say, "m")[0] | changes)


def ask(server, answer, **changes):
    def answering(call):
        if call.wire == "openai":
            return Fail(400, ADVICE)
        check(call.body)
        if isinstance(answer, Say):
            Response.model_validate(whole(answer).body)
        return answer

    server.script = answering
    return using(server, "openai", lambda model: model.complete(replace(REQUEST, **changes)))


def test_only_openais_own_address_starts_there():
    own = [BUILT_IN["openai"].default_url, "https://eu.api.openai.com/v1", "https://API.openai.com:443/v1"]
    others = [provider.default_url for provider in BUILT_IN.values() if provider.name != "openai"]
    others += [
        "https://api.openai.com.lab.test/v1",
        "https://lab.test/api.openai.com",
        "https://myapi.openai.com",
    ]
    assert all(map(is_openai, own)) and not any(map(is_openai, others))


def test_a_structured_reply(server):
    reply = ask(server, Say("{}", served="m-1", reasoning="Hm."), schema=SCHEMA, effort="none")
    assert reply == Reply("{}", "m-1", "end", Usage(100, 50), "Hm.")
    call = server.calls[-1]
    assert call.text == "Be brief.\n\nWhy?\n\nSo.\n\n真的?" and call.schema["additionalProperties"] is False
    assert (call.body["store"], call.body["max_output_tokens"]) == (False, 64)
    assert call.body["reasoning"] == {"effort": "none"}


@pytest.mark.parametrize(
    "say",
    [Say("Half", "length"), Say("", "length", reasoning="Hm."), Say("No.", "refusal"), Say("", "refusal")],
)
def test_a_reply_that_is_no_whole_answer(server, say):
    reply = ask(server, say)
    assert (reply.text, reply.stop, reply.usage) == (say.text, say.stop, Usage(100, 50))


def test_one_that_is_incomplete_for_another_reason_is_marked(server):
    details = {"reason": "reasoning_deadline_exceeded"}
    reply = ask(server, whole(Say("Half"), status="incomplete", incomplete_details=details))
    assert reply.text == "Half" and "cut short" in reply.remark


def test_the_cache_is_counted_apart(server):
    usage = {"input_tokens": 10, "output_tokens": 5}
    usage["input_tokens_details"] = {"cached_tokens": 3, "cache_write_tokens": 6}
    assert ask(server, whole(Say("Yes."), usage=usage)).usage == Usage(1, 5, 3, 6)


def test_commentary_is_no_part_of_the_answer(server):
    phases = {"commentary": "Let me see.", "final_answer": "Yes."}
    output = [whole(Say(text)).body["output"][0] | {"phase": phase} for phase, text in phases.items()]
    reply = ask(server, whole(Say(""), output=output))
    assert (reply.text, reply.reasoning) == ("Yes.", "Let me see.")


@pytest.mark.parametrize(
    ("code", "text", "fault"),
    [("server_error", "", "outage"), ("server_error", "Half", "outage"), ("bio_policy", "", "request")],
)
def test_a_failed_response(server, code, text, fault):
    with pytest.raises(CallError, match="Sorry") as caught:
        ask(server, whole(Say(text, usage=None), status="failed", error={"code": code, "message": "Sorry"}))
    assert (caught.value.fault, caught.value.billed) == (fault, bool(text))


def test_reasoning_goes_back_with_a_tools_result_even_in_a_later_run(server):
    say = Say("Reading.", reasoning="Hm.", tools=(("read", {"path": "a"}),))
    reply = ask(server, say, tools=(TOOL,))
    assert (reply.stop, reply.calls) == ("tools", (ToolCall("call_0", "read", {"path": "a"}),))
    result = Message("user", "", results=(ToolResult("call_0", "read", "Text."),))
    messages = (
        Message("user", "Why?"),
        Message("assistant", reply.text, reply.calls, native=reply.native),
        result,
    )
    ask(server, Say("So."), tools=(TOOL,), messages=messages, must_answer=True)
    assert [call.wire for call in server.calls] == ["openai", "responses", "responses"]
    last = server.calls[-1]
    assert last.body["input"][1:-1] == whole(say).body["output"]
    assert (last.results, last.tools) == (["Text."], [])


def test_a_turn_that_began_on_chat_completions_goes_on(server):
    said = Message("assistant", "", (ToolCall("c", "read", {}),), native=({"tool_calls": []},))
    result = Message("user", "", results=(ToolResult("c", "read", "Text."),))
    ask(server, Say("So."), tools=(TOOL,), messages=(Message("user", "Why?"), said, result))
    kinds = [item.get("type") for item in server.calls[-1].body["input"]]
    assert kinds == [None, "function_call", "function_call_output"]


def test_a_gateway_without_the_route_shows_the_remedy(server):
    with pytest.raises(CallError) as caught:
        ask(server, Fail(404, "no such route"), tools=(TOOL,))
    assert ADVICE.rstrip(".") in str(caught.value)


@pytest.mark.slow
def test_a_current_model_reads_the_context(lab, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "hours.txt").write_text("Six people come.\n")

    def rule(call):
        if call.wire == "openai":
            return Fail(400, ADVICE) if call.tools and call.model != "pip" else script(call)
        check(call.body)
        if step(call) == "answer" and not call.results:
            return Say("", reasoning="Hm.", tools=(("read_file", {"path": "hours.txt"}),))
        return None

    lab.override(rule)
    assert lab.json("ask", QUESTION, "--context", tmp_path / "code")["outcome"] == "recorded"
    vera = [call for call in lab.calls("answer") if call.model == "vera"]
    assert [call.wire for call in vera] == ["openai", "responses", "responses"]
    assert "Six people come." in vera[-1].results[0] and SIGNATURE in json.dumps(vera[-1].body["input"])
    assert {call.wire for call in lab.wire.calls if call.model in ("pip", "kess")} == {"openai"}
    lab.kess("verify")
