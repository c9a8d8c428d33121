"""An inverted index of every word and the text of every page, as scripts that the search page loads as it needs them."""

import hashlib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse
from zlib import crc32

from kess.record.pages import MARK
from kess.text import OPTIONAL_MARKS, PLAIN_LETTERS

# templates/search_words.js holds the same rules for words and postings, and a test keeps the two in step.
_LONGEST = 40
_IGNORED = re.compile(f"[{OPTIONAL_MARKS}]")
_PLAIN = str.maketrans({"ς": "σ", "ʼ": " ", **PLAIN_LETTERS})
# Thai, Lao, Burmese, Khmer, kana and Han put no space between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_RUN = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
# For `bytes.translate`: ASCII letters and digits in lower case, a space for other ASCII, and the rest as it is.
_ASCII = re.sub(rb"[^a-z0-9\x80-\xff]", b" ", bytes(range(256)).lower())

# A posting is a document's number in these digits, then how often it has the word, from 1 to 9.
_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+,-./:;=?@[]^_{|}~"
_SHARD_BYTES = 64_000

# The renderer escapes every bracket of the source, so these match only its own tags.
_BLOCK = re.compile(r"<(?:p|li|tr|pre|h[2-6])(?=>| (?![^>]*\bid=))(?=(.{0,200}))")
_UNSEARCHED = re.compile(r"<(details|svg|nav|figure)\b(?:[^<]++|<(?!/\1>))*+</\1>")


def words(text: str) -> list[str]:
    """Without case or accents. A script with no spaces gives each character with the one after it."""
    found = []
    for unspaced, word in _RUN.findall("".join(map(_fold, text))):
        if word:
            found.append(word[:_LONGEST])
        else:
            found += [unspaced[start : start + 2] for start in range(len(unspaced))]
    return found


def with_anchors(page: str) -> str:
    """The page with an anchor on each block that has none. No heading's anchor has a capital.

    An anchor comes from the block's first line, so that it holds when a notice or a control is added above it.
    """
    seen: dict[int, int] = {}

    def anchored(tag: re.Match[str]) -> str:
        code = crc32(tag[1].encode(errors="replace")) & 0xFFFFFF
        times = seen[code] = seen.get(code, 0) + 1
        return f'{tag[0]} id="P{code:x}-{times}"'

    return _BLOCK.sub(anchored, page)


class Index:
    """Takes documents one at a time, and keeps their text only until `full_bundles` hands it on."""

    def __init__(self) -> None:
        self._documents: list[tuple[str, int]] = []
        self._postings: defaultdict[bytes, bytearray] = defaultdict(bytearray)
        # By url, the texts that wait for a bundle, and the name of the bundle of each that has one.
        self._waiting: dict[str, str] = {}
        self._bundled: dict[str, str] = {}

    def add(self, url: str, title: str, text: str) -> None:
        # Most words are ASCII, and bytes are split and counted several times faster than `words` could.
        pieces = f"{title} {text}".encode(errors="replace").translate(_ASCII).split()
        counts = Counter(pieces)
        for piece in list(filterfalse(bytes.isascii, counts)):
            times = counts.pop(piece)
            for word in map(str.encode, words(piece.decode())):
                counts[word] = counts.get(word, 0) + times
        number, postings = _number(len(self._documents)), self._postings
        codes = [b"%b%d" % (number, times) for times in range(10)]
        for word, times in counts.items():
            postings[word].extend(codes[times if times < 9 else 9])
        self._documents.append((url, counts.total()))

    def add_page(self, url: str, page: str) -> None:
        """Keep a page's text, in which the search page looks for phrases and passages. On file:// it can fetch none."""
        self._waiting[url] = _UNSEARCHED.sub("", page[page.index("<main") : page.rindex("</main>")])

    def full_bundles(self) -> Iterator[tuple[str, str]]:
        """Each script as its path from the site's top, and its text."""
        if sum(map(len, self._waiting.values())) >= _SHARD_BYTES:
            yield self._bundle()

    def files(self) -> Iterator[tuple[str, str]]:
        """The rest of the scripts, once every document is added."""
        if self._waiting:
            yield self._bundle()
        shards = []
        for rows in self._shards():
            name, data = _named(rows)
            shards.append((rows[0][0], name))
            yield _script(name, data)
        index = {"documents": self._documents, "shards": shards, "texts": self._bundled}
        yield _script("index", json.dumps(index))

    def _bundle(self) -> tuple[str, str]:
        name, data = _named(self._waiting)
        self._bundled |= dict.fromkeys(self._waiting, name)
        self._waiting = {}
        return _script(name, data)

    def _shards(self) -> Iterator[list[tuple[str, str]]]:
        rows, size = [], 0
        # In the order in which JavaScript compares strings.
        for word in sorted(self._postings, key=lambda word: word.decode().encode("utf-16-be")):
            rows.append((word.decode()[:_LONGEST], self._postings[word].decode()))
            size += len(word) + len(self._postings[word]) + 8
            if size >= _SHARD_BYTES:
                yield rows
                rows, size = [], 0
        if rows:
            yield rows


@cache
def _fold(character: str) -> str:
    # JavaScript has no casefold. Down, up and down again does its work for ß, ẞ and the dotless i.
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", character)).lower().upper().lower()
    # Letters, marks and numbers make up words, and all else parts them.
    return "".join(
        char if unicodedata.category(char)[0] in "LMN" else " " for char in plain.translate(_PLAIN)
    )


def _number(value: int) -> bytes:
    rest, last = divmod(value, len(_DIGITS))
    return (_number(rest) if rest else b"") + _DIGITS[last : last + 1]


def _named(value: object) -> tuple[str, str]:
    """A name and the JSON. Named by content, so that no cache or open page pairs one build's data with another's."""
    data = json.dumps(value, separators=(",", ":"))
    return hashlib.sha256(data.encode()).hexdigest()[:16], data


def _script(name: str, data: str) -> tuple[str, str]:
    return f"words/{name}.js", f'/* {MARK} */\n(self.kessWords ??= {{}})["{name}"] = {data};\n'
