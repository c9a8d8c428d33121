"""Text as people save it and as models write it, made safe to store, show and name files by."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from kess.errors import KessError

# What stands in place of a secret.
MASK = "[masked]"

# The folders that kess keeps itself, or reads as instructions.
OWN_FOLDERS = ("conversations", "proposals", "state", "prompts")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Control characters, the overrides that reverse displayed text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff\ufffe\uffff]")
_PRINTABLE_ASCII = bytes((9, 10, *range(32, 127)))
# Thai, Lao, Burmese, Khmer, kana and Han put no space between words. So wide a class is slow to compile, so
# a pattern that holds it stays a string until a text goes beyond ASCII.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
# Korean has spaces, but none before a particle.
HANGUL = "\uac00-\ud7af"
# Accents, the vowel marks of Hebrew and Arabic, and what only shapes or joins letters.
OPTIONAL_MARKS = (
    "\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670"
    "\u200c\u200d\u2060\ufe00-\ufe0f"
)
# Letters that are no plain letter with an accent, and how they are typed without them.
PLAIN_LETTERS = {"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe"}
_PLAIN = str.maketrans(PLAIN_LETTERS)
_CONFLICT = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)


def decode(data: bytes, name: str) -> str:
    """Read UTF-8, -16 or -32 with any line ends. Other encodings cannot be told apart, so are refused."""
    if data.startswith((b"{\\rtf", b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise KessError(f"{name} is rich text or an office document. Save it as plain text, in UTF-8.")
    try:
        # Some tools add a BOM to a file that has one, and DOS's `copy` ends a file with Ctrl-Z.
        return _newlines(data.decode(encoding_of(data)).lstrip("\ufeff").removesuffix("\x1a"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise KessError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def line_at(text: str, position: int) -> int:
    """The number of the line that holds this position, from 1."""
    return text.count("\n", 0, position) + 1


def refuse_conflict(text: str, name: str) -> None:
    if found := _CONFLICT.search(text):
        line = line_at(text, found.start())
        raise KessError(f"{name}, line {line}: git conflict markers. Keep one side and delete the markers.")


def printable(text: str) -> str:
    """Show each character that a terminal would obey as a visible stand-in."""
    # The usual case, and far quicker than the pattern.
    if text.isascii() and not text.encode().translate(None, _PRINTABLE_ASCII):
        return text
    return _UNPRINTABLE.sub(_stand_in, _newlines(text))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(printable(text).split())
    if limit is None or len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…"


def trimmed(text: str) -> str:
    """Without the white space at the ends of its lines and at its own end, which a commit hook may strip."""
    return "\n".join([line.rstrip() for line in text.split("\n")]).rstrip()


def is_unspaced(char: str) -> bool:
    """Whether a word may start or end at this character with no space."""
    return not char.isascii() and bool(re.match(f"[{UNSPACED}{HANGUL}]", char))


def word_ends(text: str) -> list[int]:
    """Where each word ends. In a script without spaces, two characters count as one word."""
    if text.isascii():
        return [word.end() for word in re.finditer(r"\S+", text)]
    word = f"[{UNSPACED}]{{1,2}}[^\\w\\s{UNSPACED}]*|[^\\s{UNSPACED}]+"
    ends = (found.end() for found in re.finditer(word, text))
    # A vowel sign stays with its letter.
    return [end for end in ends if not unicodedata.category(text[end : end + 1] or " ").startswith("M")]


def folded(text: str) -> str:
    """The text without case, accents or vowel marks, so that two spellings of a word are one."""
    if text.isascii():
        return text.lower()
    unmarked = re.sub(f"[{OPTIONAL_MARKS}]", "", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", unmarked).translate(_PLAIN)


def slug(text: str, limit: int = 40) -> str:
    """Lower-case ASCII words joined by hyphens. Empty when the text has none.

    Ids that are worked out anew at each reading rely on it as it is. For a new id, give it the text `folded`.
    """
    plain = unicodedata.normalize("NFKD", text[: limit * 10]).encode("ascii", "ignore").decode().lower()
    joined = "-".join(re.findall("[a-z0-9]+", plain))
    if len(joined) <= limit:
        return joined
    whole_words = joined[: limit + 1].rsplit("-", 1)[0]
    return whole_words[:limit]


def listing(items: Iterable[str], last_word: str = "and") -> str:
    """As in `a, b and c`."""
    words = list(items)
    if len(words) < 2:
        return words[0] if words else ""
    return f"{', '.join(words[:-1])} {last_word} {words[-1]}"


def sentence(text: str) -> str:
    """With a full stop, unless it has an ending of its own."""
    return text if text.endswith((".", "?", "!", "…")) else f"{text}."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that names the nearest known word, or nothing."""
    spelt = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spelt, 1, cutoff)
    return f" Did you mean {spelt[nearest[0]]}?" if nearest else ""


def stem(name: str) -> str:
    """A document's id: its file's name without `.md`. Outside the record's own folders it is the whole path."""
    is_own = name.partition("/")[0] in OWN_FOLDERS
    return (name.rpartition("/")[2] if is_own else name).removesuffix(".md")


def encoding_of(data: bytes) -> str:
    """One that keeps a byte order mark as a character."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    if b"\0" in data[:2]:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"


def _newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _stand_in(match: re.Match[str]) -> str:
    """Unicode's picture of a control character where it has one, or else the replacement character."""
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"
