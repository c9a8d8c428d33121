"""Sending a request again as the server asks, when it turns down a parameter by name. A refusal costs nothing."""

import copy
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from kess.models.faults import Refused
from kess.models.providers import Endpoint

MAX_RESENDS = 4

# The limit is renamed or lowered, and never left out: the caps rest on it.
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_HIGHEST_LIMIT = re.compile(
    r"max_\w*tokens.{0,80}?(?:at most|less than or equal to|\d >|<=|\[1,) `?([1-9]\d{1,8})\b"
)
_EFFORTS = ("reasoning_effort", "reasoning", "effort")
_DISPENSABLE = (*_EFFORTS, "tool_choice", "include")
# How servers say that they take no parameter NAME at all, as against not taking its value.
_UNKNOWN = (
    r"(unsupported|unknown|unrecognized|unexpected) (request |keyword )?(param\w*|field|name|argument)"
    r"( supplied)?\W+NAME\b"
    r"|\bNAME\W+(is not supported|is unsupported|(msg\W+)?extra inputs)"
    r"|does not support (the NAME param|param\w*\W+NAME\b)"
)

T = TypeVar("T")
log = logging.getLogger("kess")


class Adjustments:
    """What one model's server has asked for so far, which every later request of the run follows."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._model = f"{endpoint.provider.name}/{endpoint.name}"
        self._renamed = ""
        self._highest_limit: int | None = None
        self._left_out: set[str] = set()
        self._thinks_between_tools = False

    async def send(self, body: dict[str, Any], post: Callable[[dict[str, Any]], Awaitable[T]]) -> T:
        for _ in range(MAX_RESENDS):
            sent = self._applied(body)
            try:
                return await post(sent)
            except Refused as refusal:
                if refusal.status in (400, 422) and not refusal.names_responses:
                    self._learn(sent, refusal.body)
                # A call beside this one may have learnt it first.
                if self._applied(body) == sent:
                    raise
        return await post(self._applied(body))

    def stop_streaming(self) -> None:
        self._left_out |= {"stream", "stream_options"}

    def _learn(self, sent: dict[str, Any], words: str) -> None:
        if sent.get("stream") and re.search(r"\bstream|include_usage", words, re.I):
            self.stop_streaming()
        limit = next(name for name in _LIMITS if name in sent)
        highest = _HIGHEST_LIMIT.search(words)
        if highest and int(highest[1]) < sent[limit]:
            self._highest_limit = int(highest[1])
        elif limit in _OTHER_NAME and not self._renamed:
            asks_for_other = re.search(rf"\buse\W+{_OTHER_NAME[limit]}", words, re.I)
            if asks_for_other or _is_unknown(limit, words):
                self._renamed = limit
        if "between_tools" in words:
            self._thinks_between_tools = True
        for name in _DISPENSABLE:
            was_sent = name in sent or name in sent.get("output_config", {})
            if was_sent and name not in self._left_out and _is_unknown(name, words):
                self._left_out.add(name)
                if name in _EFFORTS:
                    log.warning("%s takes no effort, so it is asked without one.", self._model)

    def _applied(self, original: dict[str, Any]) -> dict[str, Any]:
        body = copy.deepcopy(original)
        if self._renamed in body:
            body[_OTHER_NAME[self._renamed]] = body.pop(self._renamed)
        for name in _LIMITS:
            if name in body and self._highest_limit:
                body[name] = min(body[name], self._highest_limit)
        for name in self._left_out:
            body.pop(name, None)
            body.get("output_config", {}).pop(name, None)
        if "thinking" in body and self._thinks_between_tools:
            body["thinking"] = {"type": "between_tools"}
        return body


def _is_unknown(name: str, words: str) -> bool:
    return bool(re.search(_UNKNOWN.replace("NAME", name), words, re.I))
