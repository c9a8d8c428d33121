"""What one run of Claude Code printed, as a reply or as a fault."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from kess.models import faults
from kess.models.call import CallError, Fault, Reported, Stop, Usage
from kess.models.providers import PROGRAM_VARIABLE, Endpoint
from kess.models.quoting import quote

Event = Mapping[str, Any]

_STOPS: Mapping[str | None, Stop] = {**faults.ANTHROPIC_STOPS, "tool_use": "tools"}
_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# By the program's name for an error: the fault, its cause and its fix.
_MEANINGS: Mapping[str, tuple[Fault, str, str]] = {
    "authentication_failed": (
        "access",
        "is not signed in",
        "Run `claude auth login`, or set CLAUDE_CODE_OAUTH_TOKEN. It is never given ANTHROPIC_API_KEY.",
    ),
    "billing_error": (
        "access",
        "has no credit left",
        "Check the plan of the account that it is signed in to.",
    ),
    "model_not_found": ("access", "has no such model", "Check the model's name in kess.toml, and your plan."),
    "prompt_too_long": ("request", "found the prompt too long", "Shorten it."),
    "usage_limit_reached": (
        "outage",
        "has reached a usage limit",
        "A run after its reset goes on from here.",
    ),
    "rate_limit": ("outage", "is limiting the rate of calls", ""),
    "server_error": ("outage", "failed", ""),
    "invalid_request": ("request", "turned down the request", ""),
}
_DENIED: tuple[Fault, str, str] = (
    "access",
    "was turned away",
    "Run `claude` yourself, to see what it needs.",
)


def reply(endpoint: Endpoint, output: bytes, complaint: bytes, added: str) -> Reported:
    """`output` and `complaint` are its stdout and stderr. Raises CallError."""
    events = _events(output)
    results = _of_type(events, "result")
    if not results:
        raise _ended_early(endpoint, complaint, begun=bool(events))
    try:
        return _reply(endpoint, events, results[-1], added)
    except (ValueError, TypeError, LookupError, AttributeError):
        message = f"Claude Code printed what kess cannot read. Update kess, or check {PROGRAM_VARIABLE}."
        raise CallError(message, "access", billed=True) from None


def text_in(lines: bytes) -> str:
    """The pieces of the reply's text that these lines hold."""
    text = ""
    for event in _of_type(_events(lines), "stream_event"):
        with suppress(TypeError, LookupError):
            text += event["event"]["delta"]["text"]
    return text


def _reply(endpoint: Endpoint, events: Sequence[Event], result: Event, added: str) -> Reported:
    # The program's own errors come as an assistant's messages too.
    errors = [event for event in _of_type(events, "assistant") if event.get("error")]
    is_refused = any(event.get("subtype") == "model_refusal_no_fallback" for event in events)
    stop = "refusal" if is_refused else _STOPS.get(result.get("stop_reason"))
    if errors and stop != "refusal":
        raise _fault(endpoint, errors[-1], result)
    if stop is None or any(event.get("aborted") for event in events):
        raise faults.broke_off(endpoint)

    pieces, served = faults.Pieces(endpoint), None
    for event in _of_type(events, "assistant"):
        if event not in errors:
            served = event["message"]["model"]
            for block in event["message"]["content"]:
                pieces.add(block.get("text"), block.get("thinking"))
    whole = pieces.reply(served, stop, _usage(result))
    return Reported(
        whole.text, whole.served, stop, whole.usage, whole.reasoning, cost_usd=_cost(result), added=added
    )


def _events(output: bytes) -> list[Event]:
    """Lines that are no event are passed over, since a wrapper may print some of its own."""
    events: list[Event] = []
    for line in output.splitlines():
        with suppress(ValueError, RecursionError):
            event = json.loads(line)
            if isinstance(event, dict):
                events.append(event)
    return events


def _of_type(events: Sequence[Event], kind: str) -> list[Event]:
    return [event for event in events if event.get("type") == kind]


def _usage(result: Event) -> Usage | None:
    # The result's `usage` is still zero when the program stops at its budget.
    models = result["modelUsage"].values()
    return faults.counted(*(sum(model[count] for model in models) for count in _COUNTS))


def _cost(result: Event) -> float | None:
    """None unless it is usable: a false zero would pass for a free call."""
    cost = float(result["total_cost_usd"])
    return cost if 0 < cost < math.inf else None


def _fault(endpoint: Endpoint, event: Event, result: Event) -> CallError:
    kind, details = event.get("api_error"), event.get("api_error_params", {})
    status = event.get("api_error_status") or 0
    # An overload inside a stream has neither a name nor a status.
    unnamed = _DENIED if 400 <= status < 500 else _MEANINGS["server_error"]
    fault, cause, fix = _MEANINGS.get(kind or "") or _MEANINGS.get(event["error"], unnamed)
    words = details.get("server_message") or event["message"]["content"][0]["text"]
    message = f"Claude Code {cause} ({quote(endpoint, words)}). {fix}".strip()
    if kind == "usage_limit_reached":
        reset = details.get("rate_limit_info", {}).get("resetsAt") or 0
        return CallError(message, fault, retry_after=max(0.0, reset - time.time()))
    error = faults.Refused(message, fault, billed=status in (504, 524) or _cost(result) is not None)
    error.status, error.body = status, words
    return error


def _ended_early(endpoint: Endpoint, complaint: bytes, *, begun: bool) -> CallError:
    words = complaint.decode(errors="replace").strip()
    if begun:
        return faults.broke_off(endpoint, words)
    message = (
        f"Claude Code ended before it took the prompt ({quote(endpoint, words) or 'it gave no reason'})."
    )
    return CallError(f"{message} Check {PROGRAM_VARIABLE}, or update kess.", "access")
