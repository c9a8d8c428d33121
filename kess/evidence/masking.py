"""Hiding what looks like a secret. Every line keeps its number, and no pattern can backtrack far."""

import re

from kess.models.providers import scrub
from kess.text import MASK, printable

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z)", re.S
)
_TOKEN = re.compile(
    r"""(?<![\w-])(?:
        sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_\w{20,}
      | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w-]{20,}
      | xox[a-z]-[\w-]{10,} | (?:hf|npm|gsk)_[A-Za-z0-9]{30,} | pypi-[\w-]{50,}
      | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-\w{20,}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    )""",
    re.X | re.A,
)
# The first group of each stays, and the secret after it is masked.
_AFTER = (
    re.compile(r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)"),
    re.compile(r"(\b(?:Bearer|Basic) )(?=[\w+/.~-]{0,200}[\d=])[\w+/.~=-]{16,}"),
    re.compile(r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+"),
)
# A secret's name with its = or :, then either a quote and the value in it, or a bare value.
_ASSIGNED = re.compile(
    r"""((?:pass(?:word|wd|phrase)|[_-]pass|[_-]pwd|secret|token|credentials?
          |(?:api|access|account|private|secret|signing|encryption)[_-]?key)
         (?:[_-](?:key|base|value))?["']?(?::[ ]?str)?[ \t]{0,40}(?:=>|:=|[:=])[ \t]{0,40})
        (?:(["'])([^\n]{4,}?)(?:\2|$) | ([^\s"']{6,}))""",
    re.I | re.X | re.M,
)
# A call, a look-up or a variable says where a secret comes from, which a reader of code needs to see.
_CODE = re.compile(
    r"[A-Za-z_.]+[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+)+[,;)]*|[A-Za-z_]+[,;):]+|\$[{(].*|\$[A-Z_]+"
)


def masked(text: str) -> str:
    text = scrub(printable(text))
    text = _PRIVATE_KEY.sub(_mask_lines, text)
    text = _TOKEN.sub(MASK, text)
    for pattern in _AFTER:
        text = pattern.sub(rf"\1{MASK}", text)
    return _ASSIGNED.sub(_mask_value, text)


def _mask_lines(found: re.Match[str]) -> str:
    return "\n".join(MASK for _ in found[0].split("\n"))


def _mask_value(found: re.Match[str]) -> str:
    name, quote, _, bare = found.groups()
    if quote:
        return f"{name}{quote}{MASK}{quote}"
    return found[0] if _CODE.fullmatch(bare) else f"{name}{MASK}"
