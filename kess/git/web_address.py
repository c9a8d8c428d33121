"""From a git remote's URL to the repository's pages on its forge, with no network and no credentials."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from kess.errors import KessError

FORGES = ("github", "gitlab", "gitea", "bitbucket", "azure")

_HOST = r"(?P<host>[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:]+\])"
# A path with an @ is refused: it may be the tail of a password that holds a slash.
_URL = re.compile(
    rf"(?P<scheme>https?|ssh|git|git\+ssh|ssh\+git)://(?:[^/]*@)?{_HOST}(?::(?P<port>\d*))?"
    r"/(?P<path>[^@?#]+)(?:[?#][^@]*)?",
    re.ASCII | re.IGNORECASE,
)
# One letter before the colon is a Windows drive.
_SCP = re.compile(rf"(?![A-Za-z]:)(?:[^/]*@)?{_HOST}:(?!//|:)(?P<path>[^@?#]+)", re.ASCII)
_PUBLIC = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "codeberg.org": "gitea",
    "gitea.com": "gitea",
    "bitbucket.org": "bitbucket",
    "dev.azure.com": "azure",
}
# Second hosts for ssh, and the aliases of ~/.ssh/config that people make for a second account.
_SAME_HOST = re.compile(rf"(?:www\.|ssh\.|altssh\.)?({'|'.join(map(re.escape, _PUBLIC))})(?:[-_][\w-]+)?")
_FIRST_LABEL = {"forgejo": "gitea"} | {forge: forge for forge in FORGES if forge != "azure"}


@dataclass(frozen=True)
class WebAddress:
    """`forge` is one of FORGES, or None where the host does not tell. Forgejo and Codeberg are `gitea`."""

    forge: str | None
    origin: str
    repository: str

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.repository}"

    def file(self, commit: str, path: str, anchor: str = "", line: int = 0) -> str | None:
        """A file at a commit: rendered at `anchor` where the forge keeps those, or else as source at `line`."""
        name = quote(path, errors="surrogateescape")
        match self.forge:
            case "github":
                page, source = f"blob/{commit}/{name}", f"?plain=1#L{line}"
            case "gitlab":
                page, source = f"-/blob/{commit}/{name}", f"?plain=1#L{line}"
            case "gitea":
                page, source = f"src/commit/{commit}/{name}", f"?display=source#L{line}"
            case "bitbucket" if self.origin == "https://bitbucket.org":
                page, source, anchor = f"src/{commit}/{name}", f"#lines-{line}", ""
            case "bitbucket":
                page, source, anchor = f"browse/{name}?at={commit}", f"#{line}", ""
            case "azure":
                span = f"&line={line}&lineEnd={line + 1}&lineStartColumn=1&lineEndColumn=1&_a=contents"
                url = f"{self.url}?path=/{name}&version=GC{commit}"
                return url + span if line else url
            case _:
                return None
        url = f"{self.url}/{page}"
        if anchor:
            return f"{url}#{anchor}"
        return url + source if line else url


def parse(remote_url: str, forge: str | None = None) -> WebAddress | None:
    """None for a remote that is a folder. `forge` overrides what the host suggests."""
    if forge not in (None, *FORGES):
        raise KessError(f"There is no forge {forge}. Name one of {', '.join(FORGES)}.")
    found = _URL.fullmatch(remote_url.strip()) or _SCP.fullmatch(remote_url.strip())
    if not found:
        return None
    scheme, host = found.groupdict().get("scheme", "ssh").lower(), found["host"].lower()
    path = unquote(found["path"], errors="surrogateescape").strip("/")
    parts = quote(path, errors="surrogateescape").split("/")
    if public := _SAME_HOST.fullmatch(host):
        host, origin = public[1], f"https://{public[1]}"
    elif scheme.startswith("http"):
        port = f":{found['port']}" if found["port"] else ""
        origin = f"{scheme}://{host}{port}"
    else:
        # The port of ssh says nothing of the web's.
        origin = f"https://{host}"
    forge = forge or _forge(host, parts)
    if forge == "azure":
        return _azure(origin, parts)
    parts[-1] = parts[-1].removesuffix(".git")
    if forge == "bitbucket" and host != "bitbucket.org" and len(parts) > 1:
        parts = _bitbucket_server(parts)
    return WebAddress(forge, origin, "/".join(parts))


def _forge(host: str, parts: list[str]) -> str | None:
    if host.endswith(".visualstudio.com") or "_git" in parts:
        return "azure"
    if host.endswith(".ghe.com"):
        return "github"
    if host in _PUBLIC:
        return _PUBLIC[host]
    return _FIRST_LABEL.get(host.split(".")[0]) if "." in host else None


def _bitbucket_server(parts: list[str]) -> list[str]:
    """A clone's path `scm/OWNER/NAME` as that of the pages, `projects/OWNER/repos/NAME`."""
    *context, owner, name = parts
    if context[-1:] == ["scm"]:
        context.pop()
    home = ["users", owner[1:]] if owner.startswith("~") else ["projects", owner]
    return [*context, *home, "repos", name]


def _azure(origin: str, parts: list[str]) -> WebAddress:
    if len(parts) == 4 and parts[0] == "v3":
        _, organisation, project, name = parts
        origin, parts = "https://dev.azure.com", [organisation, project, "_git", name]
    return WebAddress("azure", origin, "/".join(parts))
