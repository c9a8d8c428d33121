"""Chat completions, as OpenAI, Gemini, OpenRouter, vLLM and llama.cpp speak them, and when to use Responses."""

import json
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx2

from kess.aliases import same_model
from kess.models import faults, hearing, proxies, responses, salvage, streams, tls, tooling
from kess.models.adjusting import Adjustments
from kess.models.call import MAX_REPLY_CHARS, Reply, Request, Stop, ToolCall, Usage
from kess.models.providers import BUILT_IN, CONNECT_SECONDS, Endpoint
from kess.models.relax import GRAMMAR_BOUND, relaxed

# One character can take twelve bytes of JSON.
MAX_BODY_BYTES = 13 * MAX_REPLY_CHARS
# What servers want back with a tool call: Gemini's signature, OpenRouter's and DeepSeek's reasoning.
_RETURNED = ("extra_content", "reasoning_details", "reasoning_content")


class OpenAICompatible:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._adjustments = Adjustments(endpoint)
        self._uses_responses = responses.is_openai(endpoint.url)
        self._client = httpx2.AsyncClient(
            base_url=endpoint.url,
            headers={"authorization": f"Bearer {endpoint.key}"} if endpoint.key else None,
            follow_redirects=False,
            verify=tls.context(endpoint.url),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            **proxies.settings(endpoint.url),
        )

    async def complete(self, request: Request) -> Reply:
        with faults.expecting_its_format(self._endpoint):
            # A resumed turn goes on where it began, since only that API takes its reasoning back.
            if self._uses_responses or any(map(responses.has_items, request.messages)):
                return await self._respond(request)
            try:
                return await self._chat(request)
            except faults.Refused as refusal:
                if not refusal.names_responses:
                    raise
                return await self._respond_after(refusal, request)

    async def _respond_after(self, refusal: faults.Refused, request: Request) -> Reply:
        try:
            reply = await self._respond(request)
        except faults.Refused as second:
            # A gateway may pass on OpenAI's advice and lack the route. Its first words then say more.
            if second.status in (404, 405):
                raise refusal from None
            raise
        self._uses_responses = True
        return reply

    async def _respond(self, request: Request) -> Reply:
        body = responses.body(self._endpoint, request)
        if hearing.is_wanted():
            body["stream"] = True
        data = await self._adjustments.send(body, partial(self._fetch, "responses"))
        return responses.reply(self._endpoint, request, data)

    async def _chat(self, request: Request) -> Reply:
        endpoint = self._endpoint
        data = await self._adjustments.send(self._body(request), partial(self._fetch, "chat/completions"))
        choice = data["choices"][0]
        if choice.get("error"):
            raise faults.reported(endpoint, json.dumps(choice), begun=_has_output(data))
        # Gemini words it "content_filter: SAFETY", and then sends no message.
        reason = (choice.get("finish_reason") or "").lower().partition(":")[0]
        if reason in ("error", "abort", "insufficient_system_resource"):
            raise faults.broke_off(endpoint, reason)
        if reason in ("content_filter", "length") and not choice.get("message"):
            choice["message"] = {}
        message = choice["message"]
        pieces = faults.Pieces(endpoint)
        refused = streams.gather(message, pieces)
        reply = pieces.reply(data.get("model"), _stop(reason, refused), _usage(data.get("usage")))
        if hearing.is_wanted() and not reply.usage:
            # A call without counts is booked at its worst case, and this server may give them only unstreamed.
            self._adjustments.stop_streaming()
        if reason == "content_filter":
            return replace(reply, remark=faults.FILTERED)
        # Not by the finish reason, which Gemini gives as "stop".
        if request.tools and reply.stop == "end" and message.get("tool_calls"):
            return _with_calls(reply, message, len(request.messages))
        reply = salvage.from_reasoning(request, reply)
        if not (reason or refused):
            return salvage.without_reason(endpoint, request, reply)
        return reply

    async def check(self) -> None:
        provider, name = self._endpoint.provider.name, self._endpoint.name
        with faults.expecting_its_format(self._endpoint):
            if provider == "openrouter":
                # Its list of models is public, and so proves nothing about the key.
                await self._fetch("key")
            listed = (await self._fetch("models"))["data"] or ()
            # Not every server has the route for one model, and not every alias is in the list.
            if not any(same_model(f"{provider}/{name}", model["id"]) for model in listed):
                await self._fetch(f"models/{quote(name, safe='')}")

    async def close(self) -> None:
        await self._client.aclose()

    def _body(self, request: Request) -> dict[str, Any]:
        provider = self._endpoint.provider.name
        limit = "max_completion_tokens" if provider == "openai" else "max_tokens"
        body: dict[str, Any] = {
            "model": self._endpoint.name,
            "messages": _messages(request),
            limit: request.max_tokens,
        }
        if request.tools:
            body["tools"] = tooling.functions(request.tools)
        if request.must_answer:
            body["tool_choice"] = "none"
        if request.schema:
            # A server of kess.toml may be llama.cpp, which enforces small bounds. The built-in ones get none.
            keep_bounds_to = -1 if provider in BUILT_IN else GRAMMAR_BOUND
            schema = relaxed(request.schema, keep_bounds_to=keep_bounds_to)
            wanted = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        if request.effort and provider == "openrouter":
            body["reasoning"] = {"effort": request.effort}
        elif request.effort:
            body["reasoning_effort"] = request.effort
        # Servers disagree on how to stream a tool call and its signature, which must go back unchanged.
        if hearing.is_wanted() and not request.tools:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    async def _fetch(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """The JSON that a POST of this body returns, or a GET if there is none."""
        endpoint = self._endpoint
        schema = body is not None and ("response_format" in body or "text" in body)
        try:
            async with self._client.stream("POST" if body else "GET", path, json=body) as response:
                if not response.is_success:
                    text, wait = await self._text(response), response.headers.get("retry-after")
                    raise faults.refused(
                        endpoint, response.status_code, text, schema=schema, retry_after=wait
                    )
                if body and body.get("stream"):
                    data = await self._streamed(path, response)
                else:
                    data = json.loads(await self._text(response))
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            raise faults.unreachable(endpoint) from None
        except (httpx2.HTTPError, OSError):
            raise faults.broke_off(endpoint) from None
        # OpenRouter sends 200 before the model starts, and so puts the real status in the body.
        if data.get("error"):
            error = json.dumps({"error": data["error"]})
            raise faults.reported(endpoint, error, begun=_has_output(data), schema=schema)
        return data

    async def _streamed(self, path: str, response: httpx2.Response) -> Any:
        put_together = streams.of_responses if path == "responses" else streams.of_chat
        if response.headers.get("content-type", "").lower().startswith(streams.CONTENT_TYPE):
            return await put_together(self._endpoint, httpx2.EventSource(response, MAX_BODY_BYTES))
        text = await self._text(response)
        # A server that cannot stream may send its reply whole.
        if not text.lstrip().startswith(("data:", "event:", ":")):
            return json.loads(text)
        return await put_together(self._endpoint, streams.events_in(text, response.request))

    async def _text(self, response: httpx2.Response) -> str:
        raw = bytearray()
        async for chunk in response.aiter_bytes():
            raw += chunk
            if not response.is_success and len(raw) > faults.MAX_ERROR_BYTES:
                break
            if len(raw) > MAX_BODY_BYTES:
                raise faults.too_large(self._endpoint)
        return raw.decode("utf-8-sig", "replace")


def _has_output(data: Any) -> bool:
    """Whether a body that holds an error, from either API, also shows that the model wrote something."""
    usage = data.get("usage") or {}
    signs = [data.get("output"), usage.get("completion_tokens"), usage.get("output_tokens")]
    for choice in data.get("choices") or ():
        message = choice.get("message") or {}
        signs += [message.get(key) for key in ("content", "reasoning", "reasoning_content", "tool_calls")]
    return any(signs)


def _messages(request: Request) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    if request.system:
        messages.append({"role": "system", "content": request.system})
    for message in request.messages:
        if message.results:
            for result in message.results:
                messages.append({"role": "tool", "tool_call_id": result.id, "content": result.text})
        elif message.native:
            messages.append({"role": message.role, "content": message.content or None, **message.native[0]})
        else:
            messages.append({"role": message.role, "content": message.content})
    return messages


def _stop(reason: str, refused: bool) -> Stop:
    if refused or reason in ("content_filter", "refusal"):
        return "refusal"
    return "length" if reason in ("length", "max_tokens", "model_length") else "end"


def _with_calls(reply: Reply, message: Any, position: int) -> Reply:
    """A call that has no id gets one from the reply's position among the messages."""
    calls, returned = [], []
    for number, given in enumerate(message["tool_calls"]):
        name = str(given["function"]["name"])
        arguments = tooling.arguments(given["function"].get("arguments"))
        call_id = str(given.get("id") or f"call_{position}_{number}")
        calls.append(ToolCall(call_id, name, arguments))
        # Written anew, because a server may refuse the broken JSON of its own model.
        function = {"name": name, "arguments": json.dumps(arguments)}
        returned.append(given | {"id": call_id, "type": "function", "function": function})
    native = {key: message[key] for key in _RETURNED if message.get(key)}
    native["tool_calls"] = returned
    return replace(reply, stop="tools", calls=tuple(calls), native=(native,))


def _usage(usage: Any) -> Usage | None:
    try:
        prompt = usage["prompt_tokens"]
        details = usage.get("prompt_tokens_details") or {}
        read = details.get("cached_tokens") or 0
        write = details.get("cache_write_tokens") or 0
        total = usage.get("total_tokens") or 0
        # Gemini bills thinking as output, but counts it only in the total.
        output = max(usage["completion_tokens"], total - prompt)
        return faults.counted(prompt - read - write, output, read, write)
    except (TypeError, KeyError, AttributeError):
        # Unreadable counts are no reason to lose the text.
        return None
