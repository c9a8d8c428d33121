"""Reading a form from a request, within a bound."""

from dataclasses import dataclass, field

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.types import Message

from kess.errors import KessError
from kess.evidence import attachments
from kess.site.volumes import digest

MAX_BYTES = 2 * attachments.MAX_BYTES
_MAX_PARTS = 200


@dataclass(frozen=True)
class Form:
    """`files` has each upload's name and bytes. A form that `is_cut` has only the fields before the limit."""

    fields: list[tuple[str, str]] = field(default_factory=list)
    files: list[tuple[str, bytes]] = field(default_factory=list)
    is_cut: bool = False

    def text(self, name: str) -> str:
        return dict(self.fields).get(name, "")

    def texts(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key == name]

    @property
    def key(self) -> str:
        """The same for both clicks of a double click. Each form that is drawn has a random field."""
        return digest(repr(self.fields))

    def require_whole(self) -> None:
        if self.is_cut:
            raise KessError(f"A form may send {MAX_BYTES:,} bytes, and this one sent more. Attach less.")


async def read(request: Request) -> Form:
    size = 0

    async def receive() -> Message:
        """What is past the limit is dropped, so that the text before it can be shown again."""
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        return {**message, "body": b""} if size > MAX_BYTES else message

    fields, files = [], []
    bounded = Request(request.scope, receive)
    async with bounded.form(max_files=_MAX_PARTS, max_fields=_MAX_PARTS, max_part_size=MAX_BYTES) as parts:
        for name, value in parts.multi_items():
            if not isinstance(value, UploadFile):
                fields.append((name, value.replace("\r\n", "\n")))
            elif value.filename:
                own_name = value.filename.replace("\\", "/").rpartition("/")[2]
                files.append((own_name, await value.read()))
    return Form(fields, files, size > MAX_BYTES)
