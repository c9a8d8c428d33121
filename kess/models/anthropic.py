"""Anthropic's Messages API, streamed, because the SDK refuses a long reply any other way."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import anthropic
import httpx2

from kess.models import faults
from kess.models.call import Reply, Request, Stop
from kess.models.providers import CONNECT_SECONDS, Endpoint
from kess.models.relax import relaxed

_STOPS: Mapping[str | None, Stop] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    # The text is paid for, and the table's validation and repair deal with it like any invalid JSON.
    "schema_enforcement_failed": "end",
}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def complete(self, request: Request) -> Reply:
        messages: list[Any] = [{"role": each.role, "content": each.content} for each in request.messages]
        output: Any = {"effort": request.effort} if request.effort else {}
        if request.schema:
            output["format"] = {"type": "json_schema", "schema": relaxed(request.schema)}
        pieces = faults.Pieces(self._endpoint)
        served, reason = None, None
        counts: dict[str, int] = {}
        with self._faults(schema=bool(request.schema)):
            stream = await self._client.messages.create(
                model=self._endpoint.name,
                system=request.system or anthropic.omit,
                messages=messages,
                max_tokens=request.max_tokens,
                output_config=output or anthropic.omit,
                stream=True,
            )
            async with stream:
                async for event in stream:
                    if event.type == "message_start":
                        served = event.message.model
                        # The output count here is a placeholder; the real one comes at the end.
                        counts = _counts(event.message.usage)
                        counts.pop("output_tokens", None)
                    elif event.type == "content_block_start" and event.content_block.type == "text":
                        pieces.add(event.content_block.text)
                    elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                        pieces.add(event.delta.text)
                    elif event.type == "content_block_delta" and event.delta.type == "thinking_delta":
                        pieces.add(reasoning=event.delta.thinking)
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason or reason
                        counts |= _counts(event.usage)
            if reason not in _STOPS:
                raise faults.broke_off(self._endpoint, reason or "")
            return pieces.reply(served, _STOPS[reason], faults.counted(*map(counts.get, _COUNTS)))

    async def check(self) -> None:
        with self._faults():
            if not (await self._client.models.retrieve(self._endpoint.name)).id:
                raise ValueError("not a model")

    async def close(self) -> None:
        await self._client.close()

    @contextmanager
    def _faults(self, *, schema: bool = False) -> Iterator[None]:
        endpoint = self._endpoint
        try:
            with faults.expecting_its_format(endpoint):
                yield
        except anthropic.APIStatusError as error:
            body = error.body if isinstance(error.body, str) else json.dumps(error.body) if error.body else ""
            # An error in mid-stream carries the status of the stream.
            if error.response.is_success:
                raise faults.broke_off(endpoint, body) from None
            wait = error.response.headers.get("retry-after")
            raise faults.refused(endpoint, error.status_code, body, schema=schema, retry_after=wait) from None
        except (anthropic.AnthropicError, httpx2.HTTPError, OSError) as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise faults.unreachable(endpoint) from None
            raise faults.broke_off(endpoint) from None


def _counts(usage: object) -> dict[str, int]:
    return {name: count for name in _COUNTS if (count := getattr(usage, name, None)) is not None}
