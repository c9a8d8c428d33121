"""The streams of both OpenAI APIs, each put together into the body that it would have had unstreamed."""

import json
from collections.abc import AsyncIterable
from typing import Any

import httpx2

from kess.models import faults, hearing
from kess.models.providers import Endpoint

Events = AsyncIterable[httpx2.ServerSentEvent]

CONTENT_TYPE = "text/event-stream"
_LAST_OF_A_RESPONSE = ("response.completed", "response.incomplete", "response.failed")


def events_in(text: str, request: httpx2.Request) -> Events:
    """Of a stream that has been read whole, since its server sent it under another content type."""
    headers = {"content-type": CONTENT_TYPE}
    return httpx2.EventSource(httpx2.Response(200, headers=headers, text=text, request=request), None)


async def of_chat(endpoint: Endpoint, events: Events) -> Any:
    """For a request without tools."""
    chat = _Chat(endpoint)
    try:
        async for event in events:
            if event.data.strip() == "[DONE]":
                return chat.body()
            if event.data and not chat.take(json.loads(event.data)):
                return chat.body()
    except (httpx2.HTTPError, OSError, ValueError):
        # After the finish reason only the counts are missing, and the reply is paid for.
        if not chat.is_finished:
            raise
    if not chat.is_finished:
        raise faults.broke_off(endpoint)
    return chat.body()


async def of_responses(endpoint: Endpoint, events: Events) -> Any:
    begun, is_commentary = False, False
    # Only for its limit on the length: the last event holds the whole reply.
    pieces = faults.Pieces(endpoint)
    async for event in events:
        if event.data.strip() in ("", "[DONE]"):
            continue
        data = json.loads(event.data)
        kind = data.get("type")
        if kind in _LAST_OF_A_RESPONSE:
            response = data["response"]
            if response.get("error") and begun:
                raise faults.reported(endpoint, json.dumps({"error": response["error"]}), begun=True)
            return response
        if kind == "error" or data.get("error"):
            return {"error": data.get("error") or data, "output": begun}
        if kind == "response.output_item.added":
            begun, is_commentary = True, data["item"].get("phase") == "commentary"
        elif kind == "response.output_text.delta" and not is_commentary:
            pieces.add(data["delta"])
            hearing.hear(data["delta"])
    raise faults.broke_off(endpoint)


def gather(message: Any, pieces: faults.Pieces) -> bool:
    """Add the text and reasoning of a chat message or delta to `pieces`, and return whether it holds a refusal."""
    pieces.add(reasoning=message.get("reasoning_content") or message.get("reasoning"))
    refusal = message.get("refusal")
    for part in _parts(message.get("content")):
        if part["type"] == "text":
            pieces.add(part["text"])
        elif part["type"] == "thinking":
            thoughts = [thought.get("text", "") for thought in _parts(part["thinking"])]
            pieces.add(reasoning="".join(thoughts))
        elif part["type"] == "refusal":
            refusal = part["refusal"]
    pieces.add(refusal)
    return bool(refusal)


def _parts(content: Any) -> list[Any]:
    """Content is a list of typed parts on some servers, and a string or null on the others."""
    return content if isinstance(content, list) else [{"type": "text", "text": content or ""}]


class _Chat:
    def __init__(self, endpoint: Endpoint) -> None:
        self._pieces = faults.Pieces(endpoint)
        self._top: dict[str, Any] = {}
        self._choice: dict[str, Any] = {}
        self._refused = False

    @property
    def is_finished(self) -> bool:
        return "finish_reason" in self._choice

    def take(self, chunk: Any) -> bool:
        """Add a chunk, and return whether to read on, which after an error is of no use."""
        if self.is_finished and chunk.get("error"):
            return False
        self._top |= {key: chunk[key] for key in ("model", "usage", "error") if chunk.get(key)}
        for choice in chunk.get("choices") or ():
            self._choice |= {key: choice[key] for key in ("finish_reason", "error") if choice.get(key)}
            delta = choice.get("delta") or {}
            if gather(delta, self._pieces):
                self._refused = True
            for part in _parts(delta.get("content")):
                if part["type"] == "text":
                    hearing.hear(part["text"])
        return "error" not in self._top and "error" not in self._choice

    def body(self) -> Any:
        said = self._pieces.reply(None, "end", None)
        message = {"refusal" if self._refused else "content": said.text, "reasoning": said.reasoning}
        return self._top | {"choices": [self._choice | {"message": message}]}
