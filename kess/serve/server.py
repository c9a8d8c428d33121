"""Listening on this machine alone, until Ctrl-C."""

import logging
import secrets
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import uvicorn

from kess.errors import KessError
from kess.record.folder import Folder
from kess.serve.guard import Guard, host_name
from kess.serve.logs import Gatherer
from kess.serve.routes import Routes
from kess.serve.runs import Runs

log = logging.getLogger("kess")


def serve(folder: Folder, port: int, hosts: Sequence[str], ready: Callable[[str], None]) -> None:
    """`hosts` are the names of private proxies, and `ready` gets the address."""
    token, runs = secrets.token_hex(16), Runs(folder)
    guard = Guard(Routes(folder, runs).application(), token, [host_name(typed) for typed in hosts])
    log.addHandler(Gatherer())
    # Its log of requests would hold the token.
    config = uvicorn.Config(
        guard, log_level="error", access_log=False, lifespan="off", ws="none", proxy_headers=False
    )
    with _listening(port) as listener, suppress(KeyboardInterrupt):
        ready(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
        uvicorn.Server(config).run([listener])

    # Python would wait for the threads that are at work. A killed run keeps every reply that it has had.
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.SIG_DFL)
    if run := runs.under_way:
        log.info(
            "Finishing the question that is under way. Ctrl-C again stops at once: "
            "every reply so far is on disk, and `kess run` goes on from there."
        )
        run.wait()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise KessError(
            f"Cannot serve on port {port}: {cause}. Choose another with --port, or --port 0 for any free one."
        ) from None
