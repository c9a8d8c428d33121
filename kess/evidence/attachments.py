"""From a file's bytes to an attachment: its whole text, with its secrets masked."""

import codecs
import io
import logging
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kess.errors import KessError
from kess.evidence.masking import masked
from kess.record.minutes import Attachment
from kess.text import MASK, counted, decode, listing, one_line

STDIN = "-"
MAX_BYTES = 50_000_000
# Past every model's window, so that no time goes into masking or extracting what no seat could read.
MAX_CHARS = 10_000_000
MAX_NAME_CHARS = 200
# UTF-16 and UTF-32 are the only text that holds zero bytes.
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

log = logging.getLogger("kess")


def read(given: str) -> Attachment:
    """A file that a person named, which may lie anywhere, or stdin for `-`. Raises KessError."""
    if given == STDIN:
        return of("stdin", sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b"")
    if not given:
        raise KessError("--file is empty. Give a file's path, or - for stdin.")
    place = f"--file {one_line(given)}"
    if "://" in given:
        raise KessError("--file fetches no URL. Save the page as a file, or pipe it in with --file -.")
    try:
        path = Path(given).expanduser()
        if path.is_dir():
            raise KessError(f"{place} is a folder. Name its files one by one, or give it as --context.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KessError(f"{place} cannot be read: {error.strerror}.") from None
    except (RuntimeError, ValueError):
        raise KessError(f"{place} is not a path that this machine can open.") from None
    return of(path.name, data)


def of(name: str, data: bytes) -> Attachment:
    """Raises KessError unless the bytes are text, or a PDF that holds some."""
    name = one_line(masked(name), MAX_NAME_CHARS)
    if len(data) > MAX_BYTES:
        raise KessError(f"{name} is past the limit of {MAX_BYTES:,} bytes, and no seat could read it whole.")
    text = _text_of_pdf(name, data) if data.startswith(b"%PDF-") else _text_of(name, data)
    if not text.strip():
        raise KessError(f"{name} is empty, so there is nothing to attach.")
    _require_within_limit(name, len(text))
    return Attachment.of(name, masked(text))


def distinct(attachments: Iterable[Attachment]) -> tuple[Attachment, ...]:
    """The first of each text. A name that is taken gets a number, as in `design.md (2)`."""
    by_hash: dict[str, Attachment] = {}
    for attachment in attachments:
        taken = {earlier.name for earlier in by_hash.values()}
        name, number = attachment.name, 1
        while name in taken:
            number += 1
            name = f"{attachment.name} ({number})"
        by_hash.setdefault(attachment.sha256, replace(attachment, name=name))
    return tuple(by_hash.values())


def announce(attachments: Iterable[Attachment]) -> None:
    """Tell the person what becomes of the files that they attach."""
    files = []
    for attachment in attachments:
        size = counted(len(attachment.text.split()), "word")
        if secrets := attachment.text.count(MASK) + attachment.text.count("[key]"):
            size += f", masked in {counted(secrets, 'place')}"
        files.append(f"{attachment.name} ({size})")
    if files:
        log.info("Attaching %s. Git keeps the text, and answers may quote it.", listing(files))


def _text_of(name: str, data: bytes) -> str:
    refusal = KessError(f"{name} is not text. Attach plain text in UTF-8, or a PDF.")
    if b"\0" in data and not data.startswith(_WIDE):
        raise refusal
    text = decode(data, name)
    if "\0" in text:
        raise refusal
    return text


def _text_of_pdf(name: str, data: bytes) -> str:
    pages = _pages(name, data)
    if not any(pages):
        raise KessError(f"{name} is a PDF with no text, as a scan is. Run it through OCR, and attach that.")
    blank = [str(number) for number, text in enumerate(pages, 1) if not text]
    if blank:
        log.warning("%s has no text on page %s. A scan or a picture reaches no seat.", name, listing(blank))
    parts = []
    for number, text in enumerate(pages, 1):
        parts.append(f"[Page {number}]\n{text}" if text else f"[Page {number} has no text that can be read.]")
    return "\n\n".join(parts) + "\n"


def _pages(name: str, data: bytes) -> list[str]:
    # It takes a fifth of a second to load, and few runs need it.
    import pypdf

    # It logs each flaw that it gets past, and most PDFs have some.
    logging.getLogger("pypdf").addHandler(logging.NullHandler())
    encrypted = KessError(f"{name} is an encrypted PDF. Save a copy with no password, and attach that.")
    pages, size = [], 0
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        # One that only forbids printing or editing opens with no password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise encrypted
        for page in reader.pages:
            pages.append(page.extract_text().strip())
            size += len(pages[-1])
            _require_within_limit(name, size)
    except KessError:
        raise
    except Exception as error:
        # AES needs a further package, and a damaged file can raise an error of any kind.
        if isinstance(error, pypdf.errors.DependencyError) and "AES" in str(error):
            raise encrypted from None
        raise KessError(
            f"{name} is a PDF that cannot be read ({one_line(str(error), 100)}). Export it again, or as text."
        ) from None
    return pages


def _require_within_limit(name: str, chars: int) -> None:
    if chars > MAX_CHARS:
        raise KessError(
            f"{name} is past the limit of {MAX_CHARS:,} characters, and no seat could read it whole."
        )
