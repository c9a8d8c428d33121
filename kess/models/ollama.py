"""Ollama's native API, the only one of its routes on which a prompt can be kept from being cut."""

import json
import logging
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from typing import Any, cast

import httpx
import ollama

from kess.models import faults, hearing, proxies, salvage, tls, tooling
from kess.models.call import Reply, Request, ToolCall
from kess.models.providers import CONNECT_SECONDS, Endpoint
from kess.models.relax import GRAMMAR_BOUND, in_words, relaxed

SMALLEST_WINDOW = 8192
TOKENS_PER_MESSAGE = 32

log = logging.getLogger("kess")


class Ollama:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._window = SMALLEST_WINDOW
        self._thinks_anyway = False
        self._client = ollama.AsyncClient(
            endpoint.url,
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            auth=_NeverCut(),
            event_hooks={"response": [_raise_with_headers]},
            **_settings(endpoint),
        )

    async def complete(self, request: Request) -> Reply:
        if request.tools:
            with self._faults():
                can_call = await self._can("tools")
            if not can_call:
                return await tooling.by_choice(self._complete, request)
        return await self._complete(request)

    async def _complete(self, request: Request) -> Reply:
        messages = _messages(request)
        # Ollama has no way to declare tools and forbid them.
        tools = [] if request.must_answer else tooling.functions(request.tools)
        calls: list[ollama.Message.ToolCall] = []
        pieces = faults.Pieces(self._endpoint)
        last = None
        with self._faults(schema=bool(request.schema), begun=lambda: last is not None):
            think = await self._think(request.effort)
            if request.schema and think is False:
                # Some versions enforce `format` only after the thinking ends, and so never when it is off.
                messages[-1]["content"] += f"\n\n{in_words(request.schema)}"
            needed = _most_tokens(messages, tools) + request.max_tokens
            # Each new size reloads the model, so the window doubles and never shrinks. The server lowers it
            # to what the model was trained for.
            while self._window < needed:
                self._window *= 2
            stream = await self._client.chat(
                self._endpoint.name,
                messages,
                tools=tools or None,
                stream=True,
                think=think,
                format=relaxed(request.schema, keep_bounds_to=GRAMMAR_BOUND) if request.schema else None,
                options={"num_ctx": self._window, "num_predict": request.max_tokens},
            )
            async with aclosing(cast(AsyncGenerator[ollama.ChatResponse, None], stream)) as parts:
                async for last in parts:
                    pieces.add(last.message.content, last.message.thinking)
                    hearing.hear(last.message.content)
                    calls += last.message.tool_calls or ()
            if not (last and last.done and last.done_reason in ("stop", "length", "", None)):
                raise faults.broke_off(self._endpoint)
            usage = faults.counted(last.prompt_eval_count, last.eval_count)
            reply = pieces.reply(last.model, "length" if last.done_reason == "length" else "end", usage)
            if think is False and reply.reasoning and not self._thinks_anyway:
                self._thinks_anyway = True
                log.warning(
                    'ollama/%s cannot turn its thinking off. Try effort = "low".', self._endpoint.name
                )
            if request.tools and calls and reply.stop == "end":
                return _with_calls(reply, calls, len(messages))
            reply = salvage.from_reasoning(request, reply)
            return reply if last.done_reason else salvage.without_reason(self._endpoint, request, reply)

    async def check(self) -> None:
        with self._faults():
            await self._client.show(self._endpoint.name)

    def trained_window(self) -> int | None:
        """How many tokens the model holds, if the server says so at once. Its faults are left to the first call."""
        endpoint = self._endpoint
        with (
            suppress(ollama.ResponseError, httpx.HTTPError, OSError, ValueError, TypeError),
            ollama.Client(endpoint.url, timeout=CONNECT_SECONDS, **_settings(endpoint)) as client,
        ):
            info = client.show(endpoint.name).modelinfo or {}
            return int(info.get(f"{info.get('general.architecture')}.context_length", 0)) or None
        return None

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]

    async def _think(self, effort: str | None) -> Any:
        # A model that cannot think answers any level with a 400.
        if not effort or not await self._can("thinking"):
            return None
        if effort == "none":
            return False
        return effort if effort in ("low", "medium") else "high"

    async def _can(self, capability: str) -> bool:
        return capability in ((await self._client.show(self._endpoint.name)).capabilities or ())

    @contextmanager
    def _faults(self, *, schema: bool = False, begun: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """`begun` tells whether the model had started to write when an error came."""
        endpoint = self._endpoint
        try:
            with faults.expecting_its_format(endpoint):
                yield
        except _StatusError as error:
            status, body, wait = error.args
            raise faults.refused(endpoint, status, body, schema=schema, retry_after=wait) from None
        except ollama.ResponseError as error:
            body = json.dumps({"error": error.error})
            raise faults.reported(endpoint, body, begun=begun(), schema=schema) from None
        except (ConnectionError, httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            raise faults.unreachable(endpoint) from None
        except (httpx.HTTPError, OSError):
            raise faults.broke_off(endpoint) from None


def _settings(endpoint: Endpoint) -> dict[str, Any]:
    return {
        "headers": {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else None,
        "follow_redirects": False,
        "verify": tls.context(endpoint.url),
        **proxies.settings(endpoint.url),
    }


def _messages(request: Request) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    if request.system:
        messages.append({"role": "system", "content": request.system})
    for message in request.messages:
        if message.results:
            for result in message.results:
                messages.append({"role": "tool", "tool_name": result.name, "content": result.text})
        else:
            calls = [{"function": {"name": call.name, "arguments": call.arguments}} for call in message.calls]
            thinking = message.native[0] if message.native else {}
            messages.append(
                {"role": message.role, "content": message.content, "tool_calls": calls, **thinking}
            )
    return messages


def _most_tokens(messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> int:
    """The size of a prompt at two bytes a token, which is generous for prose in any script."""
    tokens = sum(len(json.dumps(tool)) // 2 for tool in tools)
    for message in messages:
        tokens += len(message["content"].encode()) // 2 + TOKENS_PER_MESSAGE
        for key in ("tool_calls", "thinking"):
            if message.get(key):
                tokens += len(json.dumps(message[key])) // 2
    return tokens


def _with_calls(reply: Reply, calls: list[ollama.Message.ToolCall], position: int) -> Reply:
    """Ollama gives a call no id, so one is made from the reply's position among the messages."""
    made = tuple(
        ToolCall(f"call_{position}_{number}", call.function.name, call.function.arguments)
        for number, call in enumerate(calls)
    )
    native = ({"thinking": reply.reasoning},) if reply.reasoning else ()
    return replace(reply, stop="tools", calls=made, native=native)


class _NeverCut(httpx.Auth):
    """Has the server refuse a prompt that is too long, where it would cut it silently.

    `chat()` lacks the two switches for that, and auth is the one public hook that may replace a body.
    """

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if request.url.path.endswith("/api/chat"):
            body = json.loads(request.content) | {"truncate": False, "shift": False}
            del request.headers["content-length"]
            request = httpx.Request(
                request.method, request.url, headers=request.headers, json=body, extensions=request.extensions
            )
        yield request


class _StatusError(Exception):
    """Status, body and Retry-After, the last of which the package's own error drops."""


async def _raise_with_headers(response: httpx.Response) -> None:
    if response.is_success:
        return
    body = b""
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > faults.MAX_ERROR_BYTES:
            break
    raise _StatusError(
        response.status_code, body.decode(errors="replace"), response.headers.get("retry-after")
    )
