"""The site's templates, and the filters that they use."""

from calendar import month_name
from contextlib import suppress

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from kess import markdown
from kess.record import waiting
from kess.record.pages import MARK
from kess.site import html, pictures
from kess.site.links import as_url, page_of, shelved_at, topic_at
from kess.text import counted, dollars, listing, one_line
from kess.version import __version__
from kess.views import positions
from kess.views.fates import Fate

_KINDS = {
    "fact": "tension of fact",
    "value": "tension of value",
    "uncertainty": "tension of uncertainty",
    "unstated": "disagreement",
}


def environment(name: str, url: str, *, has_documents: bool = False) -> Environment:
    templates = Environment(
        loader=PackageLoader("kess.site"),
        autoescape=lambda name: bool(name and name.endswith((".html", ".xml"))),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
    )
    templates.globals.update(name=name, mark=MARK, url=f"{url.rstrip('/')}/" if url else "")
    templates.globals.update(has_documents=has_documents)
    # Only `kess serve` has controls.
    templates.globals.update(controls=None)
    templates.filters.update(
        bar=lambda share: Markup(pictures.bar(share)),
        counted=counted,
        dollars=dollars,
        front=lambda summary: summary.front(),
        instant=lambda date: waiting.stamped(date) or "1970-01-01T00:00:00Z",
        kind=lambda kind: _KINDS.get(kind, kind),
        line=lambda text: Markup(html.line(text)),
        listing=listing,
        mark=lambda state: ", ".join(Fate(state).marks),
        markdown=markdown.escape,
        month=_month,
        page=lambda path: as_url(page_of(path)),
        plain=lambda text: markdown.plain(text, as_said=True),
        shelved=lambda path: as_url(shelved_at(path)),
        short=one_line,
        topic=topic_at,
        urlencode=as_url,
        with_repeats=positions.with_repeats,
        words=lambda text: Markup(html.words(text)),
    )
    return templates


class _Compiled(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled() -> _Compiled | None:
    """Compiling the templates takes longer than a small site. Jinja keeps them where only this user can write."""
    try:
        return _Compiled(pattern=f"kess-{__version__}-%s.cache")
    except (OSError, RuntimeError):
        return None


def _month(month: str) -> str:
    """`March 2026` for `2026-03`, and `Undated` for `undated`."""
    number = int(month[5:]) if month[5:].isdecimal() else 0
    return f"{month_name[number]} {month[:4]}" if 0 < number < 13 else month.capitalize()
