"""What every request must pass, and the headers of every response.

The token is the first part of the path. A cookie would also go to every other port of 127.0.0.1.
"""

import re
import secrets
from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kess.errors import KessError
from kess.text import one_line

# Any other name may be a stranger's, pointed at this address. The port is free, since a tunnel may change it.
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, a browser would send our own forms with the origin `null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def host_name(typed: str) -> str:
    found = _HOST.fullmatch(typed.lower())
    if not found:
        raise KessError(
            f"--allow-host takes one name, such as kess.example.net, and not {one_line(typed, 80)}."
        )
    return found[1]


class Guard:
    def __init__(self, application: ASGIApp, token: str, proxies: Sequence[str]) -> None:
        self._application, self._token, self._proxies = application, token, proxies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._turned_away(scope) or self._application
        await answer({**scope, "root_path": f"/{self._token}"}, receive, send_guarded)

    def _turned_away(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if _name_in(host) not in (*_LOOPBACK, *self._proxies):
            return _refusal("Open this as 127.0.0.1 or localhost, or give `kess serve` --allow-host NAME.")
        if origin is not None and not self._is_own(origin.lower(), host):
            return _refusal("That request came from another site. For a proxy, give --allow-host NAME.")
        token, slash, _ = scope["path"][1:].partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return _refusal("Open the address that `kess serve` printed. It has a new one at each start.")
        if not slash:
            return RedirectResponse(f"{token}/", 303)
        return None

    def _is_own(self, origin: str, host: str) -> bool:
        """A proxy may have put its target in place of the host that the browser named."""
        scheme, _, place = origin.partition("://")
        return scheme in ("http", "https") and (place == host or _name_in(place) in self._proxies)


def _name_in(host: str) -> str | None:
    found = _HOST.fullmatch(host)
    return found[1] if found else None


def _refusal(words: str) -> Response:
    return PlainTextResponse(f"{words}\n", 403)
