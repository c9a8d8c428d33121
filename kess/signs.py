"""Telling the signs that someone meant, as in `2*3*4` or a formula, from those that are Markdown."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from kess.text import is_unspaced

MAX_FORMULA_CHARS = 2000

# One step through a formula. It never leaves its paragraph, or enters code or a quotation.
_STEP = r"(?:[^\\$`\n]|\\[^()\[\]`]|\n(?![ \t]*(?:\n|>|```|~~~)))"
_BODY = rf"{_STEP}{{1,{MAX_FORMULA_CHARS}}}+"
_FORMULA = re.compile(
    rf"\\\((?P<inline>{_BODY})\\\)"
    rf"|\\\[(?!\d+\\\])(?P<brackets>{_BODY})\\\]"
    rf"|(?<!\$)\$\$(?P<dollars>{_BODY})\$\$(?!\$)"
    # Passed over, so that an escaped backslash or dollar opens nothing.
    r"|\\[\\$]"
)
_OPERATOR = re.compile(r"[-\\^_=+*/<>(|]")
_PLAIN_WORD = re.compile(r"[^\W\d_]{3}")
# Each choice opens with a plain character, which lets the search skip to the next of those.
_SIGN = re.compile(r"\\[!-/:-@\[-^{-~_]|\\(?=[`\n])|&(?=#?\w+;)|_(?<!\w_)_[^\W_]\w{0,80}__|\*\**|__*|~~*")
_STARS = re.compile(r"\\.|\*\**")
_COMMAND = re.compile(r"(?<!\\)\\[A-Za-z]")
_BEFORE_OPENING = "([{\"'>|*_~:-"
_AFTER_CLOSING = ".,;:!?)]}\"'<|*_~-("

# From a piece of text to what stands in for it while the rest is rendered.
Hide = Callable[[str], str]


def formulas(text: str) -> Iterator[re.Match[str]]:
    r"""Each formula between `\( \)`, `\[ \]` or `$$`. Its `lastgroup` holds the LaTeX."""
    if "\\" not in text and "$$" not in text:
        return
    for found in _FORMULA.finditer(text):
        if not found.lastgroup:
            continue
        latex = found[found.lastgroup]
        # As in "a $$ place or a $$ one".
        is_prose = _PLAIN_WORD.search(latex) and not _OPERATOR.search(latex)
        if latex.strip() and (found.lastgroup == "inline" or not is_prose):
            yield found


def hide_in_words(text: str, hide: Hide) -> str:
    """For words that nobody escaped. Only what has the shape of emphasis is left for Markdown to take."""

    def sign(found: re.Match[str]) -> str:
        return found[0] if _may_be_markup(found) else hide(found[0])

    return _SIGN.sub(sign, _hide_formulas(text, hide, lambda formula: True))


def hide_in_prose(text: str, hide: Hide) -> str:
    """For a document's own Markdown, whose escapes are meant."""

    def stars(found: re.Match[str]) -> str:
        before, after = _neighbours(found)
        is_operator = found[0][0] == "*" and (before + after).isalnum() and (before + after).isascii()
        return hide(found[0]) if is_operator else found[0]

    return _STARS.sub(stars, _hide_formulas(text, hide, _is_no_escape))


def without_bold(text: str) -> str:
    """The text without the stars that make it bold. Those of `x**2` stay."""
    return _STARS.sub(lambda found: "" if found[0] == "**" and _may_be_markup(found) else found[0], text)


def _hide_formulas(text: str, hide: Hide, is_meant: Callable[[re.Match[str]], bool]) -> str:
    parts, position = [], 0
    for formula in filter(is_meant, formulas(text)):
        parts += [text[position : formula.start()], hide(formula[0])]
        position = formula.end()
    return "".join([*parts, text[position:]])


def _is_no_escape(formula: re.Match[str]) -> bool:
    r"""In Markdown, `\[a\]` is how to write `[a]`."""
    latex = formula["brackets"]
    return latex is None or "\n" in latex or bool(_COMMAND.search(latex))


def _may_be_markup(found: re.Match[str]) -> bool:
    run = found[0]
    if run.strip("*_~") or run == "~":
        return False
    before, after = _neighbours(found)
    # A bullet, a rule or a fence.
    if (before.isspace() and after.isspace()) or run.startswith("~~~"):
        return True
    # As in 长*宽*高. Bold has no spaces around it in such a script.
    if len(run) == 1 and before.isalnum() and after.isalnum():
        return False
    # As in "*" or |a|*|b|.
    if before == after and before in "\"'|":
        return False
    # One star beside a stop or a slash is a pattern, as in `src/*.py`. Two are bold, as in `**$5**/month`.
    in_pattern = "./" if len(run) == 1 else ""
    opens = (_parts_words(before) or before in _BEFORE_OPENING) and after not in f" \n,;){in_pattern}"
    closes = (_parts_words(after) or after in _AFTER_CLOSING) and before not in " \n/("
    closes = closes or (len(run) > 1 and (after == "/" or before == ":"))
    is_product = after == "(" and before.isascii() and (before.isalnum() or before == ")")
    return (opens or closes) and not is_product


def _neighbours(found: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = found.string, found.span()
    return text[max(0, start - 1) : start] or " ", text[end : end + 1] or " "


def _parts_words(char: str) -> bool:
    if char.isascii():
        return char.isspace()
    return is_unspaced(char) or unicodedata.category(char)[0] not in "LMN"
