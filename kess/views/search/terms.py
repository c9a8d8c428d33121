"""The words by which texts are found and compared, in any script."""

import re
import unicodedata
from collections.abc import Iterator

from kess.text import printable

# Thai, Lao, Burmese, Khmer, kana and Han put no space between words, and Korean none before a particle.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
MAX_CHARS = 2000

# So wide a class is slow to compile, and is left until a text goes beyond ASCII.
_RUN = f"[{UNSPACED}]+|[^ {UNSPACED}]+"
# The marks of Chinese and Japanese part words as a space does.
_PHRASE = re.compile('["“]([^"“”]*)["”]|([^\\s"“”、。，；：？！]+)')
_JOINED = re.compile(r"\W*([a-z](\+\+|#)|\d+([.:,]\d+)+)\W*")
_ARTICLES = ("a", "an", "the")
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


def runs(text: str) -> list[str]:
    """Words in lower case. Text without spaces stays in one piece from one punctuation mark to the next."""
    # Not `\w`, which would break a Hindi word at each vowel sign.
    letters = unicodedata.normalize("NFC", text[:MAX_CHARS]).lower()
    letters = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in letters)
    return letters.split() if letters.isascii() else re.findall(_RUN, letters)


def phrases(query: str) -> list[str]:
    """What must stand together: the words between double quotes, and each of `3.10`, `don't` and `C++`."""
    typed = (quoted or bare for quoted, bare in _PHRASE.findall(printable(query[:MAX_CHARS])))
    return list(dict.fromkeys(each.lower() for each in typed if runs(each)))


def loosely(query: str) -> list[str]:
    """The phrases that say what a query is about, with no regard to quotes, or else all of them."""
    bare = phrases(re.sub('["“”]', " ", query))
    found = ([each] if _JOINED.fullmatch(each) and telling(each) else telling(each) for each in bare)
    return list(dict.fromkeys(part for parts in found for part in parts)) or bare


def telling(text: str) -> list[str]:
    """The words that say what a text is about. Where no spaces show them, each pair of characters is one."""
    return list(dict.fromkeys(part for run in runs(text) if run not in _FILLER for part in _parts(run)))


def stems(text: str) -> set[str]:
    return set(map(_stem, telling(text)))


def wording(question: str) -> str:
    """The same for a question whatever its case, punctuation, articles and endings."""
    line = question.strip().partition("\n")[0]
    return " ".join(_stem(run) for run in runs(line) if run not in _ARTICLES) or line


def _parts(run: str) -> Iterator[str]:
    if run.isascii() or not re.match(f"[{UNSPACED}]", run):
        yield run
        return
    for piece in filter(None, _UNSPACED_FILLER.split(run)):
        yield from (piece[start : start + 2] for start in range(max(1, len(piece) - 1)))


def _stem(word: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word))
    return re.sub(r"(?<=[a-z]{3})(ings?|ie[sd]|e[sd]?|y|(?<!s)s)$", "", bare)
