"""What the adapters share in judging a server's answer: which fault it is, and what may be said of it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from kess.models.call import MAX_REPLY_CHARS, CallError, Fault, Reply, Stop, Usage
from kess.models.providers import Endpoint, scrub

MAX_QUOTE_CHARS = 200
MAX_ERROR_BYTES = 64_000

_NO_CREDIT = re.compile(r"credit balance|insufficient_quota|specified [\w ]*usage limits", re.I)
# Gemini answers a bad key, and OpenRouter an unknown model, with a plain 400.
_BAD_KEY = re.compile(r"api key (not valid|expired)|valid api key|api_key_invalid", re.I)
_NO_MODEL = re.compile(r"not a valid model|model_not_found|invalid model", re.I)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|(prompt|input) (is )?too long|input token count", re.I
)
_SCHEMA = re.compile(r"schema|grammar|response_format|\bformat\b|structured output", re.I)
# Services echo a wrong key in part, which no search for the whole key finds.
_ECHOED_KEY = re.compile(r"\b(sk-|AIza)[\w*.-]{6,}|\S*\*{4}\S*")
_PRIVATE = re.compile(
    r"""\b[a-z][a-z0-9+]*://\S+                                  # a URL
      | \b\d{1,3}(\.\d{1,3}){3}(:\d+)?                           # IPv4
      | \[?(?<![\w:])([0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}(?!\w)(%\w+)?(\](:\d+)?)?   # IPv6
      | \b([\w+.-]+@)?([a-z0-9-]+\.)+[a-z]{2,}(?![\w-])(:\d+)?(/\S*)?   # a host or mail address
      | \blocalhost(:\d+)? | \b[a-z][\w-]*:\d{4,5}\b             # a host without dots
      | (?<![\w/])(/|~/|[a-z]:\\)[\w.-]+[/\\]\S+                 # a file on the server
    """,
    re.I | re.X,
)


def refused(
    endpoint: Endpoint, status: int, body: str, *, schema: bool = False, retry_after: str | None = None
) -> CallError:
    """The fault that an HTTP status stands for; `schema` says whether the request held one."""
    provider = endpoint.provider
    said = f"HTTP {status}"
    if words := quote(endpoint, body):
        said += f": {words}"

    def error(fault: Fault, cause: str, fix: str = "") -> CallError:
        return CallError(
            f"{provider.name} {cause} ({said}). {fix}".strip(),
            fault,
            retry_after=_seconds(retry_after) if fault == "outage" else None,
            # When a gateway times out, the model behind it may still have done the work.
            billed=status in (504, 524),
        )

    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(body)):
        return error("access", "has no credit left", f"Add credit to the account of {provider.key_variable}.")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(body)):
        return error(
            "access", "denied access", f"Set {provider.key_variable} to a key that may use this model."
        )
    if status == 404 or (status == 400 and _NO_MODEL.search(body)):
        fix = f"Check the model's name in kess.toml, and {provider.url_setting}."
        if provider.wire == "openai":
            fix += " The address usually ends in /v1."
        if provider.wire == "ollama":
            fix = f"Run `ollama pull {endpoint.name}`."
        return error("access", f"has no model {endpoint.name}", fix)
    if status < 400:
        return error("access", "redirected the call", f"Set {provider.url_setting} to the final address.")
    if status in (405, 407, 410):
        return error("access", "does not take calls here", f"Check {provider.url_setting} and any proxy.")
    if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(body)):
        fix = "Shorten it, or seat a model with a larger window."
        return error("request", "found the prompt too long", fix)
    if schema and (status in (400, 422) or (status in (500, 501) and _SCHEMA.search(body))):
        return error("schema", "turned down the schema")
    if status == 429:
        return error("outage", "is limiting the rate of calls")
    if status in (408, 409) or status >= 500:
        return error("outage", "failed")
    return error("request", "turned down the request")


def unreachable(endpoint: Endpoint) -> CallError:
    provider = endpoint.provider
    first = "Start it with `ollama serve`" if provider.wire == "ollama" else "Check the network"
    if endpoint.url.lower().startswith("https:"):
        first = "Check the network and that its certificate is trusted"
    return CallError(
        f"{provider.name} could not be reached. {first}, or set {provider.url_setting}.", "outage"
    )


def broke_off(endpoint: Endpoint, body: str = "") -> CallError:
    words = quote(endpoint, body)
    said = f" ({words})" if words else ""
    return CallError(
        f"{endpoint.provider.name} broke off before the reply's end{said}.", "outage", billed=True
    )


def too_large(endpoint: Endpoint) -> CallError:
    message = (
        f"{endpoint.provider.name} sent a reply of over {MAX_REPLY_CHARS:,} characters. Lower max_tokens."
    )
    return CallError(message, "request", billed=True)


@contextmanager
def expecting_its_format(endpoint: Endpoint) -> Iterator[None]:
    """Turn what Python raises on a body of the wrong shape into an outage."""
    provider = endpoint.provider
    try:
        yield
    except UnicodeEncodeError:
        raise CallError("The prompt is not valid Unicode. Save its source as UTF-8.", "request") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        message = f"{provider.name} sent something that is not a model's reply. Check {provider.url_setting}."
        raise CallError(message, "outage", billed=True) from error


class Pieces:
    """The text and reasoning of one reply, gathered up to the limit."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._size = 0

    def add(self, text: str | None = None, reasoning: str | None = None) -> None:
        if text:
            self._text.append(text)
            self._size += len(text)
        if reasoning:
            self._reasoning.append(reasoning)
            self._size += len(reasoning)
        if self._size > MAX_REPLY_CHARS:
            raise too_large(self._endpoint)

    def reply(self, served: object, stop: Stop, usage: Usage | None) -> Reply:
        return storable("".join(self._text), served, stop, usage, "".join(self._reasoning))


def storable(text: str, served: object, stop: Stop, usage: Usage | None, reasoning: str = "") -> Reply:
    """A Reply whose text can be written as UTF-8, and whose served name is one short line."""
    name = _one_line(served)[:MAX_QUOTE_CHARS] if isinstance(served, str) else ""
    return Reply(_paired(text), name or None, stop, usage, _paired(reasoning))


def counted(prompt: Any, output: Any, cache_read: Any = None, cache_write: Any = None) -> Usage | None:
    """Usage, or None unless the server's counts are usable: a false zero would pass for a free call."""
    counts = (prompt, output, cache_read or 0, cache_write or 0)
    sound = all(type(count) is int and 0 <= count < 10**9 for count in counts)
    return Usage(*counts) if sound and any(counts) else None


def quote(endpoint: Endpoint, body: str) -> str:
    """The start of a server's own words, fit to be committed to a public record."""
    text = scrub(_message_in(body))
    if text.lstrip().startswith("<"):
        return "a web page"
    text = _one_line(text[: MAX_QUOTE_CHARS * 5])
    text = _ECHOED_KEY.sub("[key]", text)
    text = _PRIVATE.sub("[address]", text)
    url = endpoint.url if "://" in endpoint.url else f"//{endpoint.url}"
    if host := urlsplit(url).hostname:
        text = re.sub(rf"\b{re.escape(host)}\b", "[address]", text, flags=re.I)
    return text.rstrip(".") if len(text) <= MAX_QUOTE_CHARS else f"{text[:MAX_QUOTE_CHARS]}..."


def _message_in(body: str) -> str:
    """The message of an error that came as JSON, or else the whole body."""
    found: Any = body
    with suppress(ValueError, RecursionError):
        found = json.loads(body)
    if isinstance(found, list) and found:
        found = found[0]
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return found if isinstance(found, str) else body


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def _paired(text: str) -> str:
    # JSON can carry half a surrogate pair, which UTF-8 cannot: rejoin split pairs and replace the rest.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _seconds(retry_after: str | None) -> float | None:
    """The wait that a Retry-After header asks for, as a number or as a date."""
    if not retry_after:
        return None
    if re.fullmatch(r"\d{1,15}(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return max(0.0, (moment - datetime.now(UTC)).total_seconds())
