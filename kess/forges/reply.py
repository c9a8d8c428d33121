"""A service's JSON, read so that an odd shape is a clear error."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from kess.forges.forge import ForgeError


@dataclass(frozen=True)
class Reply:
    """A JSON value, read as in `reply["user"]["login"].text()`.

    A missing key gives null, as does any key of null. A Reply is false only if it is null, and reading null
    gives the default or, if there is none, an error.
    """

    value: Any
    service: str
    url_variable: str
    what: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    place: str = "the reply"

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Reply":
        return replace(self, value=self._as(dict, {}).get(key), place=key)

    def items(self, default: list[Any] | None = None) -> list["Reply"]:
        return [replace(self, value=item) for item in self._as(list, default)]

    def text(self, default: str | None = None) -> str:
        return str(self._as(str, default))

    def number(self, default: int | None = None) -> int:
        return int(self._as(int, default))

    def flag(self, default: bool | None = None) -> bool:
        return bool(self._as(bool, default))

    def url(self) -> str:
        """An address that is safe to put in a link."""
        url = self.text()
        if not re.fullmatch(r"https?://[^\s<>\"\\]+", url) or not url.isprintable():
            raise self.odd(f"{self.place} is not an address")
        return url

    def odd(self, fault: str) -> ForgeError:
        """The error for an answer of the wrong shape."""
        return ForgeError(
            f"The answer for {self.what} is not what {self.service}'s API gives ({fault}). Check {self.url_variable}."
        )

    def _as(self, kind: type, default: Any) -> Any:
        value = default if self.value is None else self.value
        if value is None:
            raise self.odd(f"{self.place} is missing")
        if type(value) is not kind:
            raise self.odd(f"{self.place} is of another type")
        return value
