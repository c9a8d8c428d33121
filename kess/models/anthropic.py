"""Anthropic's Messages API, streamed, because the SDK refuses a long reply any other way."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import anthropic
import httpx2

from kess.errors import KessError
from kess.models import faults, hearing, proxies, salvage, tls, tooling
from kess.models.adjusting import Adjustments
from kess.models.call import Message, Reply, Request, Stop, ToolCall, Usage
from kess.models.providers import CONNECT_SECONDS, Endpoint, setting
from kess.models.quoting import quote
from kess.models.relax import relaxed

_STOPS: Mapping[str | None, Stop] = {
    **faults.ANTHROPIC_STOPS,
    # The text is paid for, and the caller validates and repairs it like any invalid JSON.
    "schema_enforcement_failed": "end",
}
_TOOL_STOPS: Mapping[str | None, Stop] = {**_STOPS, "tool_use": "tools", "pause_turn": "pause"}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._adjustments = Adjustments(endpoint)
        self.client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            max_retries=0,
            default_headers=_workspace_header(),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(
                follow_redirects=False, verify=tls.context(endpoint.url), **proxies.settings(endpoint.url)
            ),
        )

    async def complete(self, request: Request) -> Reply:
        return await self._adjustments.send(
            self.params(request), lambda params: self._stream(request, params)
        )

    async def _stream(self, request: Request, params: dict[str, Any]) -> Reply:
        stops = _TOOL_STOPS if request.tools else _STOPS
        blocks = _Blocks()
        pieces = faults.Pieces(self.endpoint)
        served, reason, details = None, None, None
        seen: set[str] = set()
        counts: dict[str, int] = {}
        with self.as_faults(schema=bool(request.schema), begun=lambda: "content_block_start" in seen):
            stream = await self.client.messages.create(**params, stream=True)
            async with stream:
                async for event in stream:
                    seen.add(event.type)
                    if request.tools:
                        pieces.add(blocks.take(event))
                    if event.type == "message_start":
                        served = event.message.model
                        # The output count here is a placeholder; the real one comes at the end.
                        counts = _counts(event.message.usage)
                        counts.pop("output_tokens", None)
                    elif event.type == "content_block_start" and event.content_block.type == "text":
                        pieces.add(event.content_block.text)
                        hearing.hear(event.content_block.text)
                    elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                        pieces.add(event.delta.text)
                        hearing.hear(event.delta.text)
                    elif event.type == "content_block_delta" and event.delta.type == "thinking_delta":
                        pieces.add(reasoning=event.delta.thinking)
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason or reason
                        details = event.delta.stop_details or details
                        counts |= _counts(event.usage)
            is_unexplained = reason is None and "message_stop" in seen
            if reason not in stops and not is_unexplained:
                raise faults.broke_off(self.endpoint, reason or "")
            usage = _usage(counts)
            if usage:
                searches = counts.get("searches", blocks.searches)
                usage = replace(usage, searches=max(0, searches))
            reply = pieces.reply(served, stops.get(reason, "tools" if blocks.calls else "end"), usage)
            calls = blocks.calls if reply.stop == "tools" else ()
            reply = replace(reply, calls=calls, native=blocks.whole, remark=self._why_refused(details))
            return salvage.without_reason(self.endpoint, request, reply) if is_unexplained else reply

    def _why_refused(self, details: Any) -> str:
        if details is None:
            return ""
        words = ": ".join(filter(None, (details.category, details.explanation)))
        return f"The reason given: {quote(self.endpoint, words)}." if words else ""

    def params(self, request: Request) -> dict[str, Any]:
        """The body of a request, the same for a stream and for a batch."""
        params: dict[str, Any] = {
            "model": self.endpoint.name,
            "messages": [
                {"role": message.role, "content": _content(message)} for message in request.messages
            ],
            "max_tokens": request.max_tokens,
        }
        if request.system:
            params["system"] = request.system
        if output := _output_config(request):
            params["output_config"] = output
        if request.effort == "none":
            params["thinking"] = {"type": "disabled"}
        if tools := _tools(request):
            params["tools"] = tools
        if request.must_answer:
            params["tool_choice"] = {"type": "none"}
        return params

    def whole(self, message: Any) -> Reply:
        """A reply that was not streamed, to a request without tools."""
        with self.as_faults():
            if message.stop_reason not in _STOPS:
                raise faults.broke_off(self.endpoint, message.stop_reason or "")
            pieces = faults.Pieces(self.endpoint)
            for block in message.content:
                if block.type == "text":
                    pieces.add(block.text)
                elif block.type == "thinking":
                    pieces.add(reasoning=block.thinking)
            usage = _usage(_counts(message.usage))
            reply = pieces.reply(message.model, _STOPS[message.stop_reason], usage)
            return replace(reply, remark=self._why_refused(message.stop_details))

    async def check(self) -> None:
        with self.as_faults():
            if not (await self.client.models.retrieve(self.endpoint.name)).id:
                raise ValueError("not a model")

    async def close(self) -> None:
        await self.client.close()

    @contextmanager
    def as_faults(self, *, schema: bool = False, begun: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """`begun` tells whether the model had started to write when an error came."""
        endpoint = self.endpoint
        try:
            with faults.expecting_its_format(endpoint):
                yield
        except anthropic.APIStatusError as error:
            body = _as_text(error.body)
            # An error in mid-stream carries the status of the stream.
            if error.response.is_success:
                raise faults.reported(endpoint, body, begun=begun(), schema=schema) from None
            wait = error.response.headers.get("retry-after")
            raise faults.refused(endpoint, error.status_code, body, schema=schema, retry_after=wait) from None
        except (anthropic.AnthropicError, httpx2.HTTPError, OSError) as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise faults.unreachable(endpoint) from None
            raise faults.broke_off(endpoint) from None


def _workspace_header() -> dict[str, str]:
    workspace = setting(faults.WORKSPACE_VARIABLE)
    if not re.fullmatch("[A-Za-z0-9_-]*", workspace):
        raise KessError(
            f"{faults.WORKSPACE_VARIABLE} is not a workspace's id, such as wrkspc_01AB. Set it again."
        )
    return {"anthropic-workspace-id": workspace} if workspace else {}


def _as_text(body: object) -> str:
    if isinstance(body, str):
        return body
    return json.dumps(body) if body else ""


def _counts(usage: object) -> dict[str, int]:
    """Only the counts that the server gave, so that a later event's can be laid over an earlier one's."""
    counts = {name: getattr(usage, name, None) for name in _COUNTS}
    server_tools = getattr(usage, "server_tool_use", None)
    counts["searches"] = getattr(server_tools, "web_search_requests", None)
    return {name: count for name, count in counts.items() if count is not None}


def _usage(counts: Mapping[str, int]) -> Usage | None:
    return faults.counted(*(counts.get(name) for name in _COUNTS))


def _content(message: Message) -> Any:
    if message.results:
        return [
            {"type": "tool_result", "tool_use_id": result.id, "content": result.text}
            for result in message.results
        ]
    if message.native:
        return list(message.native)
    return message.content


def _output_config(request: Request) -> dict[str, Any]:
    output: dict[str, Any] = {}
    if request.effort and request.effort != "none":
        output["effort"] = request.effort
    if request.schema:
        output["format"] = {"type": "json_schema", "schema": relaxed(request.schema)}
    return output


def _tools(request: Request) -> list[Any]:
    tools: list[Any] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    if request.searches:
        # Later versions run code to filter the results, which makes the cost harder to bound.
        tools.append({"type": "web_search_20250305", "name": "web_search", "max_uses": request.searches})
    return tools


class _Blocks:
    """The content blocks of a stream, put together as the server wants them back.

    The SDK's own accumulator raises on a tool input that is not JSON, which would lose a reply that is paid for.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, dict[str, Any]] = {}
        self._inputs: dict[int, str] = {}

    def take(self, event: Any) -> str:
        """Add an event, and return what to append to the reply's text: a break after a search, or cited URLs."""
        if event.type == "content_block_start":
            self._blocks[event.index] = event.content_block.to_dict(mode="json", warnings=False)
        elif event.type == "content_block_delta":
            self._extend(event.index, event.delta)
        elif event.type == "content_block_stop":
            block = self._blocks[event.index]
            if written := self._inputs.get(event.index):
                block["input"] = tooling.arguments(written)
            if block["type"] == "web_search_tool_result":
                return "\n\n"
            citations = block.get("citations") or ()
            urls = [citation["url"] for citation in citations if citation.get("url")]
            return "".join(f" ({url})" for url in dict.fromkeys(urls))
        return ""

    def _extend(self, index: int, delta: Any) -> None:
        block = self._blocks[index]
        key = delta.type.removesuffix("_delta")
        if key in ("text", "thinking", "signature"):
            block[key] = (block.get(key) or "") + getattr(delta, key)
        elif key == "input_json":
            self._inputs[index] = self._inputs.get(index, "") + delta.partial_json
        elif key == "citations":
            earlier = block.get(key) or ()
            block[key] = [*earlier, delta.citation.to_dict(mode="json", warnings=False)]

    @property
    def whole(self) -> tuple[dict[str, Any], ...]:
        # The server sends empty text blocks, and refuses to get them back.
        return tuple(block for block in self._blocks.values() if block["type"] != "text" or block["text"])

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        uses = (block for block in self.whole if block["type"] == "tool_use")
        return tuple(ToolCall(use["id"], use["name"], tooling.arguments(use["input"])) for use in uses)

    @property
    def searches(self) -> int:
        return sum(block["type"] == "server_tool_use" for block in self.whole)
