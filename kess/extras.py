"""The parts that a base install leaves out, and the command that adds one."""

import re
import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from subprocess import list2cmdline

from kess.errors import KessError

_MODULES = {
    "local": ("xllamacpp", "gguf", "huggingface_hub", "numpy"),
    "mcp": ("mcp", "mcp_types"),
    "mem0": ("mem0",),
}


def has(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def require(extra: str, needed_by: str) -> None:
    if not has(extra):
        raise KessError(
            f"{needed_by} needs the extra `{extra}`, which is not installed. Run: {_command(extra)}"
        )


def _command(extra: str) -> str:
    """The command that installs an extra's packages by name, since `kess[extra]` could fetch a stranger's kess."""
    installed = distribution("kess")
    packages = []
    for requirement in installed.requires or ():
        package, _, marker = requirement.partition(";")
        if re.search(f"extra == ['\"]{extra}['\"]", marker):
            packages.append(package.strip())
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        words = ["uv", "pip", "install", "--python", sys.executable]
    else:
        words = [sys.executable, "-m", "pip", "install"]
    if sys.platform == "win32":
        # list2cmdline would not quote the > of a version, which cmd takes for a redirection.
        quoted = [f'"{package}"' for package in packages]
        return " ".join([list2cmdline(words), *quoted])
    return shlex.join([*words, *packages])
