"""When two names are one model."""

import re

_TAG = re.compile(r"(-latest)?(:(latest|free|nitro|floor|online|exacto|extended|thinking))*$")
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|(0[1-9]|1[0-2])-?[0-3]\d|00\d)$")


def same_model(requested: str, served: str) -> bool:
    """Whether the name that a server reported is the requested `provider/name`, or an alias of it."""
    requested, served = requested.lower(), served.strip().lower()
    name = requested.split("/", 1)[-1]
    if served in (name, requested):
        return True
    if requested.startswith("local/"):
        return served.rpartition(":")[0] == name
    asked, got = _untagged(name), _untagged(served)
    # Only one side may lose its date: two snapshots of different dates are two models.
    return asked in (got, _SNAPSHOT.sub("", got)) or _SNAPSHOT.sub("", asked) == got


def _untagged(name: str) -> str:
    return _TAG.sub("", name.removeprefix("models/"))
