"""Prompts are strict, sandboxed templates: the system text, a line of `=====`, then the user text."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment


class Prompts:
    def render(self, name: str, values: dict[str, Any], *, brief: bool = False) -> tuple[str, str]:
        """Small models follow short prompts better, and read long ones slowly: they get `NAME.brief.md`."""
        system, user = (template.render(values).strip() for template in _load(name, brief))
        return system, user


def material(text: str, tag: str) -> str:
    """Untrusted text, word for word, between tags that it does not hold and so cannot close."""
    lowered = text.lower()
    if tag in re.findall(r"</\s*([\w-]+)", lowered):
        taken = set(re.findall(rf"{tag}-(\d+)", lowered))
        tag = f"{tag}-{next(n for n in range(1, len(taken) + 2) if str(n) not in taken)}"
    return f"<{tag}>\n{text}\n</{tag}>"


@cache
def _load(name: str, brief: bool) -> list[Template]:
    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["material"] = material
    full, short = (files("kess") / "prompts" / f"{name}{form}.md" for form in ("", ".brief"))
    source = (short if brief and short.is_file() else full).read_text(encoding="utf-8")
    return [environment.from_string(part) for part in source.split("\n=====\n")]
