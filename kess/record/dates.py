"""Times as kess writes them, and dates as people type them. Everything is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)")
_WORDED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y", "%Y-%m-%d %I:%M %p")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def now() -> datetime:
    return datetime.now(UTC)


def stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def parse(text: str) -> datetime:
    """Raises ValueError, with the cause and the fix, for what is no date or could be two."""
    typed = text.strip()
    if found := _YEAR_LAST.fullmatch(typed):
        first, second = int(found[1]), int(found[2])
        if first != second and max(first, second) <= 12:
            raise ValueError(f'"{text}" is ambiguous, as day and month could be either. Write YYYY-MM-DD')
        typed = f"{found[3]}-{min(first, second)}-{max(first, second)}{found[4]}"
    if found := _YEAR_FIRST.fullmatch(typed):
        clock = re.sub(r"^ +(?=\d:)", " 0", found[4].removesuffix(" UTC"))
        typed = f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}{clock}"
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(typed)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    for pattern in _WORDED:
        with suppress(ValueError):
            return datetime.strptime(typed.replace(",", ""), pattern).replace(tzinfo=UTC)
    raise ValueError(f'"{text}" is not a date. Write YYYY-MM-DD')


def span(text: str) -> timedelta:
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([smhdw])", text.strip().lower())
    if not (found and float(found[1])):
        raise ValueError(f'"{text}" is not a length of time. Write a number and s, m, h, d or w, as in 30m')
    return timedelta(seconds=float(found[1]) * _UNITS[found[2]])


def age(since: datetime, time: datetime) -> str:
    """How long ago, in the one unit that matters."""
    seconds = max(0, (time - since).total_seconds())
    unit = "d" if seconds >= 86400 else "h" if seconds >= 3600 else "m"
    return f"{int(seconds // _UNITS[unit])}{unit}"
