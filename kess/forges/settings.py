"""A service's token and address, read from the environment. Each may go by several names."""

import re
from contextlib import suppress

import httpx

from kess.forges.forge import ForgeError
from kess.models.providers import setting


def chosen(*variables: str) -> str:
    """The name of the first of these that is set, or else of the first."""
    for variable in variables:
        if setting(variable):
            return variable
    return variables[0]


def token(*variables: str) -> str:
    """The value of the first of these that is set, or empty."""
    variable = chosen(*variables)
    secret = setting(variable)
    if not re.fullmatch("[!-~]*", secret):
        raise ForgeError(
            f"{variable} holds a space, a line break or a character outside ASCII, which no token has. Set it again."
        )
    return secret


def address(*variables: str) -> str:
    """The value of the first of these that is set, with no slash at its end, or empty."""
    variable = chosen(*variables)
    given = setting(variable)
    if not given:
        return ""
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(given)
        # This raises for a name that no resolver would take.
        url.host.encode("idna")
        is_web = url.scheme in ("http", "https") and url.host and not url.userinfo
        has_valid_port = url.port is None or 0 < url.port < 2**16
        if is_web and has_valid_port and not re.search(r'[\s?#"<>\\]', given):
            return str(url).rstrip("/")
    raise ForgeError(
        f"{variable} is not a usable address. Write it as https://HOST or https://HOST:PORT/PATH, "
        "with no user name, password or query."
    )


def web_host(url: str) -> str:
    """An address as `host[:port][/sub/path]`, without the scheme and its usual port."""
    parts = httpx.URL(url)
    return parts.netloc.decode().lower() + parts.path.rstrip("/")
