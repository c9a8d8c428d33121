"""From what people type, paste or have as a remote to a project or a ticket, with no request made."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import parse_qs, unquote, urlsplit

from kess.errors import KessError
from kess.forges import services
from kess.forges.forge import ForgeError, Project, Ref
from kess.git import web_address
from kess.models.providers import scrub
from kess.text import listing, one_line

_Found = TypeVar("_Found")

_NAME = r"[A-Za-z0-9_.+-]{1,255}"
_WORDS = r'[^/\\:*?"<>|#%]{1,255}'
_NUMBER = r"[1-9][0-9]{0,17}"
_KEY = r"[A-Za-z][A-Za-z0-9_]{0,254}"


class _Kind(NamedTuple):
    """The pattern of a project's path, how help writes it, and the variable that names the server."""

    pattern: str
    form: str
    variable: str


_KINDS = {
    "github": _Kind(rf"{_NAME}/{_NAME}", "OWNER/REPO", "GITHUB_SERVER_URL"),
    "gitlab": _Kind(rf"{_NAME}(/{_NAME})+", "GROUP/PROJECT", "GITLAB_URL"),
    "gitea": _Kind(rf"{_NAME}/{_NAME}", "OWNER/REPO", "GITEA_URL"),
    "jira": _Kind(_KEY, "KEY", "JIRA_URL"),
    "azure": _Kind(rf"{_WORDS}(/{_WORDS}){{1,2}}", "ORGANISATION/PROJECT", "AZURE_DEVOPS_URL"),
}
_WEB = re.compile("https?://", re.IGNORECASE)
_SHORT = re.compile(rf"({'|'.join(_KINDS)}|forgejo):(?!//)(.*)", re.IGNORECASE | re.ASCII | re.DOTALL)


def project(text: str) -> Project:
    text = text.strip()
    if short := _SHORT.fullmatch(text):
        kind = short[1].lower().replace("forgejo", "gitea")
        if found := _project(kind, short[2]):
            return found
        raise KessError(f"{_shown(text)} is not a project. Write it as {kind}:{_KINDS[kind].form}.")
    found = _at(text, _repository) if _WEB.match(text) else of_remote(text)
    if found:
        return found
    forms = listing((f"{name}:{kind.form}" for name, kind in _KINDS.items()), "or")
    raise KessError(f"{_shown(text)} is not a project. Give a repository's URL, or write {forms}.")


def of_remote(url: str) -> Project | None:
    """The project of a git remote. None for a folder, and for a host that is set up for no service, or for two."""
    address = web_address.parse(url)
    if not address:
        return None
    try:
        return _at(address.url, _repository, ssh=not _WEB.match(url.strip()))
    except KessError:
        return None


def ticket(text: str, default: Project | None = None) -> Ref:
    text = text.strip()
    found = None
    if _WEB.match(text):
        found = _at(text, _ticket)
    elif short := _SHORT.fullmatch(text):
        kind = short[1].lower().replace("forgejo", "gitea")
        path, _, number = short[2].rpartition("-" if kind == "jira" else "#")
        found = _ref(kind, path, number)
    elif bare := re.fullmatch(rf"(?:#|({_KEY})-)?({_NUMBER})", text):
        jira_key, number = bare.groups()
        if not default or (jira_key and default.kind != "jira"):
            whole = f"jira:{text}" if jira_key else f"github:OWNER/REPO#{number}"
            raise KessError(
                f"{text} does not say where the ticket is. Give its URL, write it as {whole}, "
                "or name its tracker in kess.toml."
            )
        found = _ref(default.kind, jira_key or default.path, number)
    if not found:
        raise KessError(
            f"{_shown(text)} is not a ticket. Give its URL, or write it as github:OWNER/REPO#87, "
            "jira:KEY-12 or azure:ORGANISATION/PROJECT#5."
        )
    return found


def _project(kind: str, path: str) -> Project | None:
    """The project at this path, or None if the service can have no such path."""
    parts = path.split("/")
    if not path.isprintable() or not re.fullmatch(_KINDS[kind].pattern, path):
        return None
    if any(part != part.strip() or not part.strip(". ") for part in parts):
        return None
    # In GitLab's addresses, /-/ ends a project's path.
    if kind == "gitlab" and "-" in parts:
        return None
    # Where the service ignores case, one is chosen, so that a ticket has one name.
    if kind == "jira":
        path = path.upper()
    elif kind != "azure":
        path = path.lower()
    return Project(cast(Any, kind), path)


def _ref(kind: str, path: str, number: str) -> Ref | None:
    if kind == "azure" and _project(kind, path):
        # A work item belongs to no repository.
        path = "/".join(path.split("/")[:2])
    found = _project(kind, path)
    return Ref(found, int(number)) if found and re.fullmatch(_NUMBER, number) else None


def _repository(kind: str, path: str, query: str) -> Project | None:
    """The project that a page of this service belongs to."""
    if kind == "jira":
        found = re.search(rf"(?:^|/)(?:browse|projects)/({_KEY})(?:/|$)", path)
        return _project(kind, found[1]) if found else None
    if kind == "azure":
        found = re.fullmatch(r"([^/]+)(?:/([^/_][^/]*))?(?:/_git/([^/]+))?", path)
        if not found:
            return None
        organisation, name, repository = found.groups()
        # An address leaves out the project where that has the repository's name.
        parts = [organisation, name or repository, repository]
        return _project(kind, "/".join(part for part in parts if part))
    return _project(kind, path.partition("/-/")[0].removesuffix(".git"))


def _ticket(kind: str, path: str, query: str) -> Ref | None:
    """The ticket that a page of this service shows. A board names it in the query."""
    asked = {key: values[0] for key, values in parse_qs(query).items()}
    if kind == "jira":
        found = re.search(r"(?:^|/)(?:browse|issues)/([^/]+)$", path)
        in_path = found[1] if found else ""
        key, _, number = asked.get("selectedIssue", in_path).rpartition("-")
        return _ref(kind, key, number)
    if kind == "azure":
        found = re.fullmatch(r"([^/]+/[^/]+)(?:/[^/]+)?/_(?:workitems/edit/([^/]+)|.+)", path)
        return _ref(kind, found[1], found[2] or asked.get("workitem", "")) if found else None
    shape = r"(.+?)(?:/-)?/(?:issues|work_items)/([^/]+)" if kind == "gitlab" else r"(.+)/issues/([^/]+)"
    found = re.fullmatch(shape, path)
    return _ref(kind, found[1], found[2]) if found else None


def _at(url: str, read: Callable[[str, str, str], _Found | None], ssh: bool = False) -> _Found | None:
    """What `read` makes of an address, for the service that has its host and the most of its path."""
    split = _split(url)
    if not split:
        return None
    host, path, query = split
    by_depth: dict[int, list[_Found]] = {}
    for kind, top in _services_at(host, path, ssh):
        if found := read(kind, path[len(top) + 1 :], query):
            by_depth.setdefault(len(top), []).append(found)
    if not by_depth:
        return None
    best = list(dict.fromkeys(by_depth[max(by_depth)]))
    if len(best) > 1:
        raise KessError(
            f"That address could be {listing(map(str, best), 'or')}. Write the one that you mean."
        )
    return best[0]


def _split(url: str) -> tuple[str, str, str] | None:
    """The `host[:port]`, path and query of an address, with a service's other host names made the usual one."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
        usual_port = {"http": 80, "https": 443}[parts.scheme]
    except ValueError:
        return None
    if not host or "\\" in url or "%2f" in parts.path.lower():
        return None
    path = unquote(parts.path).rstrip("/")
    if ":" in host:
        host = f"[{host}]"
    elif old := re.fullmatch(r"([\w-]+)\.visualstudio\.com", host):
        host = "dev.azure.com"
        path = f"/{old[1]}{path.removeprefix('/DefaultCollection')}"
    elif host in ("www.github.com", "www.gitlab.com"):
        host = host.removeprefix("www.")
    if port and port != usual_port:
        host += f":{port}"
    return host, path, parts.query


def _services_at(host: str, path: str, ssh: bool) -> list[tuple[str, str]]:
    """The kind and sub-path of each service that is set up at this address. Raises KessError if none is."""
    found, faults = [], []
    for kind in _KINDS:
        try:
            homes = services.web_hosts(kind)
        except ForgeError as fault:
            # One service's bad setting need not stop another.
            faults.append(fault)
            continue
        for home in homes:
            name, slash, rest = home.partition("/")
            top = slash + rest
            if ssh:
                # An ssh remote has neither the port nor the sub-path of the web's address.
                name, top = re.sub(r":\d+$", "", name), ""
            if name == host and f"{path}/".startswith(f"{top}/"):
                found.append((kind, top))
    if found:
        return found
    if faults:
        raise faults[0]
    variables = listing((kind.variable for kind in _KINDS.values()), "or")
    raise KessError(
        f"No service is set up at {one_line(host, 100)}, so kess sent nothing there. "
        f"If it is yours, set {variables} to its address, whichever it runs."
    )


def _shown(text: str) -> str:
    """What a person typed, for a message: without credentials or a query, which may hold a token."""
    safe = re.sub(r"(?s)(?<=://).*@|\?.*", "", scrub(text))
    return repr(one_line(safe, 120))
