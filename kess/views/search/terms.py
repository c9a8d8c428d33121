"""The words by which texts are found and compared, in any script."""

import re
import unicodedata
from collections.abc import Iterator

from kess.text import HANGUL, UNSPACED, folded, printable

# The scripts in which a word is found inside a longer run.
RUN_ON = UNSPACED + HANGUL
MAX_CHARS = 2000

# So wide a class is slow to compile, so this stays a string until a text goes beyond ASCII.
_WORD = f"[{RUN_ON}]+|[^ {RUN_ON}]+"
# A quoted phrase or a bare word. Chinese and Japanese punctuation parts words as a space does.
_PHRASE = re.compile('["“]([^"“”]*)["”]|([^\\s"“”、。，；：？！]+)')
# Such as `C++` or `3.10`, which lose their meaning if they are split at the punctuation.
_JOINED = re.compile(r"\W*([a-z](\+\+|#)|\d+([.:,]\d+)+)\W*")
FILLER_WORDS = """
    a about after all also an and any are as at be because been before best better between both but by can could
    d did do does don each for from get good had has have how i if in instead into is it its just keep ll m make
    may me might more most much must my need new no not now of on only or other ought our over re s should so some
    still such t than that the their them then there these they this those to too us use used using ve very want
    was way we were what when where whether which while who why will with worth would yes you your
    au aux ce de des devons doit du en est et faut il l la le les nous ou par pas pour qu que sur un une
    das dem den der die ein eine einen für im ist mit nicht oder soll sollen sollte sollten und von wir zu
    con debe debemos deberíamos del el es las los o para por se una y
    в и или как ли мы на нам не по с стоит что
"""
_FILLER = frozenset(FILLER_WORDS.split())
_UNSPACED_FILLER = re.compile(
    "我们|我們|是否|应该|應該|应当|可以|需要|什么|什麼|如何|怎么|还是|一个|使用|[的了吗嗎呢]|べき|です|ます|する|[はがをのにか]"
)


def words(text: str) -> list[str]:
    """Words in lower case. Text without spaces stays in one piece from one punctuation mark to the next."""
    lowered = unicodedata.normalize("NFC", text[:MAX_CHARS]).lower()
    # Letters, numbers and marks. `\w` has no marks, and would break a Hindi word at each vowel sign.
    letters = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in lowered)
    return letters.split() if letters.isascii() else re.findall(_WORD, letters)


def phrases(query: str) -> list[str]:
    """What must stand together: the words between double quotes, and each of `3.10`, `don't` and `C++`."""
    typed = [quoted or bare for quoted, bare in _PHRASE.findall(printable(query[:MAX_CHARS]))]
    return _unique([phrase.lower() for phrase in typed if words(phrase)])


def as_one_phrase(query: str) -> str:
    return re.sub('["“”]', " ", printable(query[:MAX_CHARS])).lower()


def loose_phrases(query: str) -> list[str]:
    """The keywords of a query, with no regard to quotes. If it has only filler words, those."""
    unquoted = phrases(re.sub('["“”]', " ", query))
    found = []
    for phrase in unquoted:
        parts = keywords(phrase)
        if parts and _JOINED.fullmatch(phrase):
            found.append(phrase)
        else:
            found += parts
    return _unique(found) or unquoted


def keywords(text: str) -> list[str]:
    """The words that say what a text is about. Where no spaces show them, each pair of characters is one."""
    found: list[str] = []
    for word in words(text):
        if word in _FILLER:
            continue
        if word.isascii() or not re.match(f"[{RUN_ON}]", word):
            found.append(word)
        else:
            found += _pairs(word)
    return _unique(found)


def stems(text: str) -> set[str]:
    return {_stem(word) for word in keywords(text)}


def _pairs(unspaced: str) -> Iterator[str]:
    """The overlapping pairs of characters between filler words. A character that stands alone is kept."""
    for piece in _UNSPACED_FILLER.split(unspaced):
        if len(piece) == 1:
            yield piece
        for start in range(len(piece) - 1):
            yield piece[start : start + 2]


def _unique(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _stem(word: str) -> str:
    unaccented = folded(unicodedata.normalize("NFKC", word))
    return re.sub(r"(?<=[a-z]{3})(ings?|ie[sd]|e[sd]?|y|(?<!s)s)$", "", unaccented)
