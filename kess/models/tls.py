"""Which certificates a connection trusts. Reading the machine's takes longer than the rest of making a client."""

import ssl
from functools import cache


def context(url: str) -> ssl.SSLContext:
    """The machine's certificates for https. A client of an http address follows no redirect, so needs none."""
    if url.lower().startswith("https:"):
        return _machine_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def _machine_context() -> ssl.SSLContext:
    # Not at the top, since the Ollama adapter uses httpx and is mostly given an http address.
    import httpx2

    return httpx2.create_ssl_context()
