"""A loopback server that speaks the Anthropic, Ollama and both OpenAI wire formats from a script."""

import json
import re
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from ssl import SSLContext
from typing import Any
from urllib.parse import unquote, urlsplit
from uuid import uuid4

SIGNATURE = "c2lnbmVk"


@dataclass(frozen=True)
class Call:
    """One chat call as it arrived. Header names are in lower case."""

    wire: str
    model: str
    body: dict[str, Any]
    headers: dict[str, str]

    @property
    def messages(self) -> list[dict[str, Any]]:
        return self.body["input" if self.wire == "responses" else "messages"]

    @property
    def text(self) -> str:
        system = self.body.get("system") or self.body.get("instructions")
        contents = [system, *(message.get("content") for message in self.messages)]
        return "\n\n".join(
            content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            for content in contents
            if content
        )

    @property
    def tools(self) -> list[str]:
        """The names of the tools that the model may call now."""
        if self.body.get("tool_choice") in ("none", {"type": "none"}):
            return []
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools") or ()]

    @property
    def results(self) -> list[str]:
        """Every tool result so far."""
        found = []
        for message in self.messages:
            if message.get("type") == "function_call_output":
                found.append(message["output"])
            elif message.get("role") == "tool":
                found.append(message["content"])
            elif isinstance(message.get("content"), list):
                found += [part["content"] for part in message["content"] if part["type"] == "tool_result"]
        return found

    @property
    def schema(self) -> dict[str, Any] | None:
        if self.wire == "anthropic":
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        if self.wire == "openai":
            return self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        if self.wire == "responses":
            return self.body.get("text", {}).get("format", {}).get("schema")
        return self.body.get("format")


@dataclass(frozen=True)
class Say:
    """A reply. `cut` ends it half-way with no error; `hang` never answers. Ollama cannot refuse."""

    text: str
    stop: str = "end"
    served: str | None = None
    reasoning: str = ""
    usage: tuple[int, int] | None = (100, 50)
    delay: float = 0
    cut: bool = False
    hang: bool = False
    # Tool calls as (name, arguments), and for Anthropic the searches that the server made by itself.
    tools: tuple[tuple[str, Any], ...] = ()
    searches: tuple[str, ...] = ()
    sealed: str = "sealed"
    # Runs in a stream once the first half of the text is sent.
    midway: Callable[[], None] | None = None


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A body sent as it is, for what no well-behaved server says. Anything but text is sent as JSON."""

    body: Any
    status: int = 200
    content_type: str = "application/json"


@dataclass
class Batch:
    """A Message Batch as it arrived, with each request's result by its custom id."""

    id: str
    calls: dict[str, Call]
    results: dict[str, dict[str, Any]]
    polls: int = 0


class Wire:
    def __init__(self, tls: SSLContext | None = None) -> None:
        self._tls = tls
        self.calls: list[Call] = []
        self.script: Callable[[Call], str | Say | Fail | Raw] = lambda call: "An answer."
        self.models: set[str] | None = None
        # What the listing routes answer instead of the truth, and what Ollama says that a model can do.
        self.listing: Fail | Raw | None = None
        self.capabilities = ["completion"]
        self.model_info = {}
        self.batches: list[Batch] = []
        # Whether a batch has ended, or what a poll gets instead. In a batch the script may also give a whole result.
        self.poll: Callable[[Batch], bool | Fail] = lambda batch: True
        # Runs before a batch is acknowledged, and may turn it down.
        self.accept: Callable[[Batch], Fail | None] = lambda batch: None
        self._closing = threading.Event()
        self._crashes: list[BaseException] = []

    def __enter__(self) -> "Wire":
        self._server = _Server(self)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, error, trace) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        # To the client a script that raised looks like an outage, which would hide a failed assertion.
        if self._crashes and error is None:
            raise self._crashes[0]

    @property
    def env(self) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "OLLAMA_HOST": self.url,
            **{f"{name}_BASE_URL": f"{self.url}/v1" for name in ("OPENAI", "GEMINI", "OPENROUTER")},
            **{
                f"{name}_API_KEY": f"dummy-{name.lower()}-key-0123456789"
                for name in ("ANTHROPIC", "OLLAMA", "OPENAI", "GEMINI", "OPENROUTER")
            },
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        super().__init__(("127.0.0.1", 0), _Handler)

    def server_bind(self) -> None:
        # HTTPServer would look up its own name, which can take seconds.
        TCPServer.server_bind(self)

    def handle_error(self, request, client_address) -> None:
        if not isinstance(error := sys.exception(), ConnectionError):
            self.wire._crashes.append(error)


_CHAT = {
    "/v1/messages": "anthropic",
    "/api/chat": "ollama",
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
}
_BATCHES = "/v1/messages/batches"
_ERRORS = {
    400: "invalid_request_error",
    402: "billing_error",
    404: "not_found_error",
    529: "overloaded_error",
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args) -> None:
        pass

    def setup(self) -> None:
        super().setup()
        self.wire = self.server.wire
        with suppress(OSError):
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        kind = "anthropic" if "anthropic-version" in self.headers else "openai"
        names = sorted(self.wire.models or ())
        if self.wire.listing:
            self._other(kind, self.wire.listing)
        elif path.startswith(f"{_BATCHES}/"):
            self._poll(*path.removeprefix(f"{_BATCHES}/").split("/"))
        elif path == "/v1/models":
            self._send(Raw({"object": "list", "data": [_model(name) for name in names], "has_more": False}))
        elif path == "/api/tags":
            self._send(Raw({"models": [{"name": name, "model": name} for name in names]}))
        elif path == "/v1/key":
            self._send(Raw({"data": {"label": "dummy"}}))
        elif path.startswith("/v1/models/"):
            if self._has(kind, name := unquote(path.removeprefix("/v1/models/"))):
                self._send(Raw(_model(name)))
        else:
            self._other(kind, Fail(404, "no such route"))

    def do_POST(self) -> None:
        path, size = urlsplit(self.path).path, int(self.headers["content-length"])
        if len(raw := self.rfile.read(size)) < size:
            return
        body = json.loads(raw)
        if path in _CHAT:
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._chat(Call(_CHAT[path], body["model"], body, headers))
        elif path == _BATCHES:
            self._batch(body["requests"])
        elif path != "/api/show":
            self._other("openai", Fail(404, "no such route"))
        elif self.wire.listing:
            self._other("ollama", self.wire.listing)
        elif self._has("ollama", body["model"]):
            self._send(Raw({"model_info": self.wire.model_info, "capabilities": self.wire.capabilities}))

    def _chat(self, call: Call) -> None:
        self.wire.calls.append(call)
        if not self._has(call.wire, call.model):
            return
        say = self.wire.script(call)
        if isinstance(say, Fail | Raw):
            self._other(call.wire, say)
            return
        say = Say(say) if isinstance(say, str) else say
        if self.wire._closing.wait(None if say.hang else say.delay):
            return
        speak = {"anthropic": _anthropic, "ollama": _ollama, "openai": _openai, "responses": _responses}[
            call.wire
        ]
        whole, content_type, frames = speak(say, say.served or call.model)
        if call.body.get("stream", call.wire == "ollama"):
            first = len(frames)
            if say.midway:
                half = json.dumps(_halves(say)[0])
                first = next(number for number, frame in enumerate(frames, 1) if half in frame)
            self._send(Raw("".join(frames[:first]), content_type=content_type), sized=False)
            if say.midway:
                say.midway()
                self.wfile.write("".join(frames[first:]).encode())
        else:
            text = json.dumps(whole)
            self._send(Raw(text[: len(text) // 2] if say.cut else text), missing=say.cut)

    def _batch(self, requests) -> None:
        calls = {
            each["custom_id"]: Call("anthropic", each["params"]["model"], each["params"], {})
            for each in requests
        }
        assert len(calls) == len(requests) and all(
            re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each) for each in calls
        )
        assert not any(call.body.get("stream") for call in calls.values())
        batch = Batch(f"msgbatch_{uuid4().hex}", calls, {})
        if refusal := self.wire.accept(batch):
            self._other("anthropic", refusal)
            return
        batch.results = {name: _result(self.wire.script(call), call) for name, call in calls.items()}
        self.wire.batches.append(batch)
        self._send(Raw({"id": batch.id, "type": "message_batch", "processing_status": "in_progress"}))

    def _poll(self, name: str, results: str = "") -> None:
        batch = next((each for each in self.wire.batches if each.id == name), None)
        if batch is None:
            self._other("anthropic", Fail(404, "no such batch"))
        elif results:
            # The service promises no order.
            lines = [{"custom_id": key, "result": each} for key, each in reversed(batch.results.items())]
            self._send(
                Raw("".join(json.dumps(line) + "\n" for line in lines), content_type="application/binary")
            )
        elif isinstance(ended := self.wire.poll(batch), Fail):
            batch.polls += 1
            self._other("anthropic", ended)
        else:
            batch.polls += 1
            state = {
                "id": name,
                "type": "message_batch",
                "processing_status": "in_progress",
                "results_url": None,
            }
            if ended:
                state |= {
                    "processing_status": "ended",
                    "results_url": f"{self.wire.url}{_BATCHES}/{name}/results",
                }
            self._send(Raw(state))

    def _has(self, kind: str, name: str) -> bool:
        if self.wire.models is None or name in self.wire.models:
            return True
        self._other(kind, Fail(404, f"model '{name}' not found"))
        return False

    def _other(self, kind: str, answer: Fail | Raw) -> None:
        if isinstance(answer, Raw):
            self._send(answer)
            return
        body = {
            "anthropic": {"type": "error", "error": {"type": "api_error", "message": answer.message}},
            "ollama": {"error": answer.message},
            "openai": {"error": {"message": answer.message, "type": "api_error", "code": None}},
        }[kind.replace("responses", "openai")]
        self._send(Raw(body, answer.status), answer.headers)

    def _send(self, raw: Raw, headers=None, *, sized=True, missing=False) -> None:
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        self.send_header("content-type", raw.content_type)
        if sized:
            self.send_header("content-length", str(len(data) * (2 if missing else 1)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _model(name):
    return {"id": name, "type": "model", "object": "model", "display_name": name}


def _result(say, call):
    if isinstance(say, Raw):
        return say.body
    if isinstance(say, Fail):
        error = {"type": _ERRORS.get(say.status, "api_error"), "message": say.message}
        return {"type": "errored", "error": {"type": "error", "error": error}}
    say = Say(say) if isinstance(say, str) else say
    return {"type": "succeeded", "message": _anthropic(say, say.served or call.model)[0]}


def _halves(say):
    middle = len(say.text) // 2
    return [say.text[:middle]] if say.cut else [say.text[:middle], say.text[middle:]]


def _anthropic(say, served):
    reason = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal", "pause": "pause_turn"}[
        say.stop
    ]
    reason = "tool_use" if say.tools else reason
    usage = {"usage": {"input_tokens": say.usage[0], "output_tokens": say.usage[1]}} if say.usage else {}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": served, "content": []}
    first = {"usage": {"input_tokens": say.usage[0], "output_tokens": 1}} if say.usage else {}
    events = [("message_start", {"message": message | first}), ("ping", {})]
    blocks = [("thinking", [say.reasoning])] * bool(say.reasoning) + [("text", _halves(say))]
    for index, (kind, pieces) in enumerate(blocks):
        events.append(("content_block_start", {"index": index, "content_block": {"type": kind, kind: ""}}))
        for piece in pieces:
            events.append(
                ("content_block_delta", {"index": index, "delta": {"type": f"{kind}_delta", kind: piece}})
            )
        if kind == "thinking":
            signed = {"type": "signature_delta", "signature": SIGNATURE}
            events.append(("content_block_delta", {"index": index, "delta": signed}))
        events.append(("content_block_stop", {"index": index}))
    for index, (block, arguments) in enumerate(_anthropic_tools(say), len(blocks)):
        events.append(("content_block_start", {"index": index, "content_block": block}))
        for piece in filter(None, (arguments[:5], arguments[5:])):
            delta = {"type": "input_json_delta", "partial_json": piece}
            events.append(("content_block_delta", {"index": index, "delta": delta}))
        events.append(("content_block_stop", {"index": index}))
    if say.cut:
        events.pop()
    else:
        last = {"usage": {"output_tokens": say.usage[1]}} if say.usage else {}
        if say.searches:
            last["usage"]["server_tool_use"] = {"web_search_requests": len(say.searches)}
        events += [("message_delta", {"delta": {"stop_reason": reason}} | last), ("message_stop", {})]
    content = [{"type": kind, kind: "".join(pieces)} for kind, pieces in blocks]
    frames = [f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n" for name, data in events]
    return message | usage | {"content": content, "stop_reason": reason}, "text/event-stream", frames


def _anthropic_tools(say):
    for n, query in enumerate(say.searches):
        use = {"type": "server_tool_use", "id": f"srvtoolu_{n}", "name": "web_search", "input": {}}
        yield use, json.dumps({"query": query})
        hit = {
            "type": "web_search_result",
            "url": "https://a.test/",
            "title": "A",
            "encrypted_content": say.sealed,
        }
        yield {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": [hit]}, ""
    for n, (name, arguments) in enumerate(say.tools):
        yield {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": {}}, json.dumps(arguments)


def _ollama(say, served):
    def part(content, thinking="", **rest):
        message = {"role": "assistant", "content": content} | ({"thinking": thinking} if thinking else {})
        return {"model": served, "message": message, "done": False} | rest

    end = {"done": True, "done_reason": "length" if say.stop == "length" else "stop"}
    if say.usage:
        end |= {"prompt_eval_count": say.usage[0], "eval_count": say.usage[1]}
    parts = [part("", say.reasoning), *map(part, _halves(say))] + ([] if say.cut else [part("", **end)])
    if say.tools:
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in say.tools]
        parts[1]["message"]["tool_calls"] = calls
    frames = [json.dumps(each) + "\n" for each in parts]
    return part(say.text, say.reasoning, **end), "application/x-ndjson", frames


def _openai(say, served):
    def body(key, message, reason=None, **rest):
        return {
            "id": "chat-1",
            "model": served,
            "choices": [{"index": 0, key: message, "finish_reason": reason}],
        } | rest

    reason = "length" if say.stop == "length" else "stop"
    words = "refusal" if say.stop == "refusal" and say.text else "content"
    if say.stop == "refusal" and not say.text:
        reason = "content_filter"
    usage = {}
    if say.usage:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        usage = {"usage": dict(zip(names, (*say.usage, sum(say.usage)), strict=True))}
    start = {"role": "assistant", "content": None} | (
        {"reasoning_content": say.reasoning} if say.reasoning else {}
    )
    if say.tools:
        start["tool_calls"] = [
            {
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
                "extra_content": {"google": {"thought_signature": SIGNATURE}},
            }
            for n, (name, arguments) in enumerate(say.tools)
        ]
    chunks = [
        json.dumps(body("delta", delta)) for delta in (start, *({words: each} for each in _halves(say)))
    ]
    if not say.cut:
        chunks += [json.dumps(body("delta", {}, reason, **usage)), "[DONE]"]
    frames = [f"data: {chunk}\n\n" for chunk in chunks]
    return body("message", start | {words: say.text}, reason, **usage), "text/event-stream", frames


def _responses(say, served):
    """The Responses API. tests/models/test_responses.py checks this against the SDK."""
    output = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE})
    if say.text:
        part = {"type": "output_text", "text": say.text, "annotations": []}
        if say.stop == "refusal":
            part = {"type": "refusal", "refusal": say.text}
        output.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
        )
    for n, (name, arguments) in enumerate(say.tools):
        ids = {"id": f"fc_{n}", "call_id": f"call_{n}"}
        output.append({"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)})
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": served, "status": "completed"}
    whole |= {
        "error": None,
        "output": output,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
    }
    if say.stop == "length" or (say.stop == "refusal" and not say.text):
        reason = "max_output_tokens" if say.stop == "length" else "content_filter"
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    if say.usage:
        whole["usage"] = {
            "input_tokens": say.usage[0],
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": say.usage[1],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(say.usage),
        }
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    for item in output:
        events.append(
            {"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}}
        )
        if item["type"] == "reasoning":
            events.append({"type": "response.reasoning_summary_text.delta", "delta": say.reasoning})
        elif item["type"] == "message":
            kind = item["content"][0]["type"]
            events += [{"type": f"response.{kind}.delta", "delta": half} for half in _halves(say)]
    if not say.cut:
        events.append({"type": f"response.{whole['status']}", "response": whole})
    frames = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    return whole, "text/event-stream", frames
