"""A reply as a person who is watching reads it, whole or in part: no trace, no key, no JSON and no blind label."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jiter

from kess.deliberation import blind
from kess.models.providers import scrub
from kess.record.minutes import PASS, Turn
from kess.record.speech import spoken, with_backslashes
from kess.record.traces import before_open_trace
from kess.text import printable

# A word of these may yet become a key, a trace's tag or a blind label.
_ASCII_WORD = "".join(map(chr, range(33, 127)))
_OBJECT = re.compile(r'\{\s*"')
# Models leave these in strings, where JSON allows none.
_AS_SPACES = str.maketrans("\n\t", "  ")


@dataclass(frozen=True)
class Reading:
    """How the replies of one turn are read. `speakers` are the turns that its blind labels stand for."""

    step: str
    is_json: bool
    speakers: Sequence[Turn]

    def so_far(self, reply: str) -> str:
        """What can be shown of a reply that is still being written. Empty if that is nothing."""
        said = before_open_trace(spoken(reply.rstrip(_ASCII_WORD)))
        return self._shown(self._prose(_partial(said)) if self.is_json else said)

    def whole(self, turn: Turn) -> str:
        if not (self.is_json and turn.spoke):
            return self._shown(turn.text)
        return self._shown(self._prose(turn.data or _partial(turn.text)))

    def _prose(self, data: Mapping[str, Any]) -> str:
        paragraphs = _PARAGRAPHS.get(self.step, _reason)(data)
        return "\n\n".join(filter(None, paragraphs))

    def _shown(self, text: str) -> str:
        text = printable(scrub(text)).strip()
        return blind.reveal(text, self.speakers) if self.speakers else text


def _partial(text: str) -> Mapping[str, Any]:
    """The first JSON object in a text, as far as it is written. Empty if it is broken."""
    start = _OBJECT.search(text)
    if not start:
        return {}
    # Only a closed string is mended.
    mended = with_backslashes(f'{text[start.start() :]}"')[:-1].translate(_AS_SPACES)
    try:
        return dict(jiter.from_json(mended.encode(), partial_mode="trailing-strings"))
    except ValueError:
        return {}


def _synthesis(data: Mapping[str, Any]) -> list[str]:
    # A small judge only chooses a speaker.
    if "best" in data and "reason" in data:
        return [_led("Best answer", _text(data, "best")), _led("Why", _text(data, "reason"))]
    position = _object(data, "position")
    return [_led("Position", _text(position, "claim")), _led("Why", _text(position, "reasons"))]


def _challenge(data: Mapping[str, Any]) -> list[str]:
    return ["Passes." if _text(data, "kind").lower() == PASS else _text(data, "challenge")]


def _amendment(data: Mapping[str, Any]) -> list[str]:
    answers = _object(data, "answers")
    paragraphs = []
    for speaker in answers:
        answer = _object(answers, speaker)
        lead = f"To {speaker}"
        if "upheld" in answer:
            lead += " (upheld)" if answer["upheld"] is True else " (not upheld)"
        paragraphs.append(_led(lead, _text(answer, "reason")))
    return [*paragraphs, *_synthesis(_object(data, "amended"))]


def _reason(data: Mapping[str, Any]) -> list[str]:
    return [_text(data, key) for key in ("reason", "comment", "question")]


_PARAGRAPHS: Mapping[str, Callable[[Mapping[str, Any]], list[str]]] = {
    "synthesis": _synthesis,
    "challenge": _challenge,
    "amendment": _amendment,
}


def _led(lead: str, text: str) -> str:
    return f"{lead}: {text}" if text else ""


def _text(data: Mapping[str, Any], key: str) -> str:
    value = data.get(key)
    return value.strip() if isinstance(value, str) else ""


def _object(data: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = data.get(key)
    return value if isinstance(value, dict) else {}
