"""From what people type, paste or have as a remote to a project or a ticket, with no request made."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast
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
# The shape of a path, how it is written, and the variable that names the server.
_KINDS = {
    "github": (rf"{_NAME}/{_NAME}", "OWNER/REPO", "GITHUB_SERVER_URL"),
    "gitlab": (rf"{_NAME}(/{_NAME})+", "GROUP/PROJECT", "GITLAB_URL"),
    "gitea": (rf"{_NAME}/{_NAME}", "OWNER/REPO", "GITEA_URL"),
    "jira": (_KEY, "KEY", "JIRA_URL"),
    "azure": (rf"{_WORDS}(/{_WORDS}){{1,2}}", "ORGANISATION/PROJECT", "AZURE_DEVOPS_URL"),
}
_WEB = re.compile("https?://", re.IGNORECASE)
_SHORT = re.compile(rf"({'|'.join(_KINDS)}|forgejo):(?!//)(.*)", re.IGNORECASE | re.ASCII | re.DOTALL)


def project(text: str) -> Project:
    text = text.strip()
    if short := _SHORT.fullmatch(text):
        kind = short[1].lower().replace("forgejo", "gitea")
        if found := _project(kind, short[2]):
            return found
        raise KessError(f"{_shown(text)} is not a project. Write it as {kind}:{_KINDS[kind][1]}.")
    if found := _at(text, _repository) if _WEB.match(text) else of_remote(text):
        return found
    forms = listing((f"{kind}:{form}" for kind, (_, form, _) in _KINDS.items()), "or")
    raise KessError(f"{_shown(text)} is not a project. Give a repository's URL, or write {forms}.")


def of_remote(url: str) -> Project | None:
    """None for a folder, and for a host that the environment gives to no service, or to two."""
    if not (address := web_address.parse(url)):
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
        if not default or (bare[1] and default.kind != "jira"):
            whole = f"jira:{text}" if bare[1] else f"github:OWNER/REPO#{bare[2]}"
            raise KessError(
                f"{text} does not say where the ticket is. Give its URL, write it as {whole}, "
                "or name its tracker in kess.toml."
            )
        found = _ref(default.kind, bare[1] or default.path, bare[2])
    if not found:
        raise KessError(
            f"{_shown(text)} is not a ticket. Give its URL, or write it as github:OWNER/REPO#87, "
            "jira:KEY-12 or azure:ORGANISATION/PROJECT#5."
        )
    return found


def _project(kind: str, path: str) -> Project | None:
    """In one case where the service ignores it, so that a ticket has one name."""
    sound = path.isprintable() and all(part.strip(". ") and part == part.strip() for part in path.split("/"))
    if not sound or not re.fullmatch(_KINDS[kind][0], path) or (kind == "gitlab" and "-" in path.split("/")):
        return None
    return Project(
        cast(Any, kind), path if kind == "azure" else path.upper() if kind == "jira" else path.lower()
    )


def _ref(kind: str, path: str, number: str) -> Ref | None:
    if kind == "azure" and _project(kind, path):
        # A work item belongs to no repository.
        path = "/".join(path.split("/")[:2])
    found = _project(kind, path)
    return Ref(found, int(number)) if found and re.fullmatch(_NUMBER, number) else None


def _repository(kind: str, path: str, query: str) -> Project | None:
    if kind == "jira":
        found = re.search(rf"(?:^|/)(?:browse|projects)/({_KEY})(?:/|$)", path)
        return _project(kind, found[1]) if found else None
    if kind == "azure":
        if not (found := re.fullmatch(r"([^/]+)(?:/([^/_][^/]*))?(?:/_git/([^/]+))?", path)):
            return None
        return _project(kind, "/".join(filter(None, (found[1], found[2] or found[3], found[3]))))
    return _project(kind, path.partition("/-/")[0].removesuffix(".git"))


def _ticket(kind: str, path: str, query: str) -> Ref | None:
    asked = {key: values[0] for key, values in parse_qs(query).items()}
    if kind == "jira":
        found = re.search(r"(?:^|/)(?:browse|issues)/([^/]+)$", path)
        key, _, number = (asked.get("selectedIssue") or (found[1] if found else "")).rpartition("-")
        return _ref(kind, key, number)
    if kind == "azure":
        found = re.fullmatch(r"([^/]+/[^/]+)(?:/[^/]+)?/_(?:workitems/edit/([^/]+)|.+)", path)
        return _ref(kind, found[1], found[2] or asked.get("workitem", "")) if found else None
    shape = r"(.+?)(?:/-)?/(?:issues|work_items)/([^/]+)" if kind == "gitlab" else r"(.+)/issues/([^/]+)"
    return _ref(kind, found[1], found[2]) if (found := re.fullmatch(shape, path)) else None


def _at(url: str, read: Callable[[str, str, str], _Found | None], ssh: bool = False) -> _Found | None:
    """What `read` makes of the address, for the service that has its host and the most of its path."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = None if parts.port == {"http": 80, "https": 443}[parts.scheme] else parts.port
    except ValueError:
        return None
    if not host or "\\" in url or "%2f" in parts.path.lower():
        return None
    host, path = f"[{host}]" if ":" in host else host, unquote(parts.path).rstrip("/")
    if old := re.fullmatch(r"([\w-]+)\.visualstudio\.com", host):
        host, path = "dev.azure.com", f"/{old[1]}{path.removeprefix('/DefaultCollection')}"
    host = re.sub(r"^www\.(?=git(hub|lab)\.com$)", "", host) + (f":{port}" if port else "")
    homes = list(_homes(host, path, ssh))
    found = [(depth, each) for depth, kind, rest in homes if (each := read(kind, rest, parts.query))]
    deepest = max((depth for depth, _ in found), default=0)
    best = list(dict.fromkeys(each for depth, each in found if depth == deepest))
    if len(best) > 1:
        raise KessError(
            f"That address could be {listing(map(str, best), 'or')}. Write the one that you mean."
        )
    return best[0] if best else None


def _homes(host: str, path: str, ssh: bool) -> Iterator[tuple[int, str, str]]:
    """Each service at this address: the length of its sub-path, its kind, and the rest of the path."""
    known, faults = False, []
    for kind in _KINDS:
        try:
            hosts = services.web_hosts(kind)
        except ForgeError as fault:
            # One service's bad setting need not stop another.
            faults.append(fault)
            continue
        for each in hosts:
            name, slash, rest = each.partition("/")
            # An ssh remote has neither the port nor the sub-path of the web's address.
            name, top = (re.sub(r":\d+$", "", name), "") if ssh else (name, slash + rest)
            if name == host and f"{path}/".startswith(f"{top}/"):
                known = True
                yield len(top), kind, path[len(top) + 1 :]
    if not known:
        variables = listing((variable for *_, variable in _KINDS.values()), "or")
        raise next(iter(faults), None) or KessError(
            f"No service is set up at {one_line(host, 100)}, so kess sent nothing there. "
            f"If it is yours, set {variables} to its address, whichever it runs."
        )


def _shown(text: str) -> str:
    """An address may hold a password, and a query a token."""
    return repr(one_line(re.sub(r"(?s)(?<=://).*@|\?.*", "", scrub(text)), 120))
