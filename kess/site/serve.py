"""A built site, served to this machine alone."""

import logging
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any, BinaryIO
from urllib.parse import unquote_to_bytes

from kess.errors import KessError, file_faults

# Any other name may be a stranger's, pointed at this address so that their page can read the record.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
# The system's own table varies by machine, and a wrong type with nosniff stops a script.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".xml": "application/xml",
}
# All else is a document, its receipts or llms.txt.
_TEXT = "text/plain; charset=utf-8"

log = logging.getLogger("kess")


def serve(directory: Path, port: int, refresh: Callable[[], None], ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` gets the address, and `refresh` runs before each page that is opened."""
    try:
        server = _Server(directory.resolve(), port, refresh)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or "there is no such port"
        raise KessError(
            f"Cannot serve on port {port}: {cause}. Choose another with --port, or --port 0 for any free one."
        ) from None
    with server, suppress(KeyboardInterrupt):
        ready(f"http://127.0.0.1:{server.server_address[1]}/")
        server.serve_forever()


class _Server(ThreadingHTTPServer):
    # On Windows this option would let two servers share a port.
    allow_reuse_address = os.name != "nt"
    request_queue_size = 128

    def __init__(self, directory: Path, port: int, refresh: Callable[[], None]) -> None:
        self.directory = directory
        self._refresh = refresh
        self._refreshing = threading.Lock()
        super().__init__(("127.0.0.1", port), _Request)

    def server_bind(self) -> None:
        # HTTPServer would look up its own name, which can take seconds.
        TCPServer.server_bind(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def refresh(self) -> None:
        try:
            with self._refreshing, file_faults():
                self._refresh()
        except KessError as error:
            log.warning("The site was not rebuilt, so its pages may be out of date. %s", error)


class _Request(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if not _LOOPBACK.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open this site as 127.0.0.1 or localhost")
            return
        name = self.path.partition("?")[0]
        if name.endswith("/"):
            name += "index.html"
        if name.endswith(".html") and self.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":
            self.server.refresh()
        file = self._open(name)
        if not file:
            self.send_error(HTTPStatus.NOT_FOUND, explain="This site has no such page")
            return
        with file:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", _TYPES.get(Path(file.name).suffix, _TEXT))
            self.send_header("Content-Length", str(os.fstat(file.fileno()).st_size))
            self.end_headers()
            if self.command == "GET":
                shutil.copyfileobj(file, self.wfile)

    do_HEAD = do_GET

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        # The indexes are scripts, which any other site could otherwise load and read.
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _open(self, name: str) -> BinaryIO | None:
        top = self.server.directory
        with suppress(OSError, ValueError, RuntimeError):
            path = top / os.fsdecode(unquote_to_bytes(name)).lstrip("/")
            # A path that resolves to itself has no link and no `..` in it.
            if path.is_relative_to(top) and path.resolve() == path and path.is_file():
                return path.open("rb")
        return None
