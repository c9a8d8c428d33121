"""Azure DevOps: work items, whose tags are the labels, and the pull requests of Azure Repos."""

import re
from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from typing import Literal
from urllib.parse import quote

from kess.forges.client import Client, Query, Service, address, token, web_host
from kess.forges.forge import Comment, ForgeError, Project, Pull, Ref, Ticket
from kess.forges.reply import Reply
from kess.forges.rich_text import from_html
from kess.markdown import to_html
from kess.text import one_line

_SERVICE = Service(
    "Azure DevOps",
    "AZURE_DEVOPS_URL",
    "AZURE_DEVOPS_EXT_PAT",
    "the scopes Work Items (Read & write) and, for pull requests, Code (Read & write)",
)
_CLOUD = re.compile(r"(dev\.azure|[^/]+\.visualstudio)\.com(/.*)?")
_VERSION = {"api-version": "7.1"}
_STATES: dict[str, Literal["merged", "closed"]] = {"completed": "merged", "abandoned": "closed"}
_BATCH = 200
# A bug keeps its text in the second and third.
_TEXTS = {
    "System.Description": "",
    "Microsoft.VSTS.TCM.ReproSteps": "Steps to reproduce:\n",
    "Microsoft.VSTS.TCM.SystemInfo": "System information:\n",
    "Microsoft.VSTS.Common.AcceptanceCriteria": "Acceptance criteria:\n",
}


def web_hosts() -> set[str]:
    return {web_host(_root())}


def _root() -> str:
    """The address up to the organisation or collection, with which a pipeline's variable ends."""
    root = address("AZURE_DEVOPS_URL") or re.sub(r"(?<!/)/[^/]+$", "", address("SYSTEM_COLLECTIONURI"))
    return root if root and not _CLOUD.fullmatch(web_host(root)) else "https://dev.azure.com"


def _auth() -> dict[str, str]:
    if personal := token("AZURE_DEVOPS_EXT_PAT", "AZURE_DEVOPS_PAT"):
        return {"Authorization": f"Basic {b64encode(f':{personal}'.encode()).decode()}"}
    return {"Authorization": f"Bearer {job}"} if (job := token("SYSTEM_ACCESSTOKEN")) else {}


class Azure:
    # A tenth of what a field holds, which leaves room for the HTML.
    comment_limit = 100_000
    body_limit = 4_000

    def __init__(self, project: Project) -> None:
        organisation, name, *repository = (quote(part, safe="") for part in project.path.split("/"))
        self._project, self._web = project, f"{_root()}/{organisation}/{name}"
        self._repository = "".join(repository)
        self._git, self._pulls = f"/git/repositories/{self._repository}", f"the pull requests of {project}"
        # Without this header, a bad token gets a sign-in page and not a 401.
        self._client = Client(_SERVICE, f"{self._web}/_apis", _auth(), {"X-TFS-FedAuthRedirect": "Suppress"})

    def ticket(self, number: int) -> Ticket:
        return self._ticket(self._client.get(f"/wit/workitems/{number}", self._named(number), _VERSION))

    def labelled(self, label: str) -> list[Ticket]:
        what, ended, tag = f"the tickets of {self._project}", cache(self._ended), label.replace("'", "''")
        wiql = (
            "SELECT [System.Id] FROM WorkItems WHERE [System.TeamProject] = @project "
            f"AND [System.Tags] CONTAINS '{tag}' AND [System.State] NOT IN ('Closed', 'Done', 'Removed') "
            "ORDER BY [System.Id] ASC"
        )
        found = self._client.search("/wit/wiql", what, {"query": wiql}, _VERSION)
        ids, tickets = [each["id"].number() for each in found["workItems"].items()], []
        for start in range(0, len(ids), _BATCH):
            batch = {"ids": ids[start : start + _BATCH], "errorPolicy": "omit"}
            for item in self._client.search("/wit/workitemsbatch", what, batch, _VERSION)["value"].items():
                fields = item["fields"]
                # Tags that differ only in case are one tag.
                tags = {each.strip().casefold() for each in fields["System.Tags"].text("").split(";")}
                if label.casefold() in tags and (
                    fields["System.State"].text() not in ended(fields["System.WorkItemType"].text())
                ):
                    tickets.append(self._ticket(item))
        return sorted(tickets, key=lambda ticket: ticket.ref.number)

    def comments(self, number: int) -> list[Comment]:
        return [
            Comment(
                str(_comment_id(each)),
                each["createdBy"]["displayName"].text("unknown"),
                _readable(each["text"], each["format"]),
                f"{self._item_url(number)}#{_comment_id(each)}",
            )
            for each in self._comments(number)
            if not each["isDeleted"].flag(False)
        ]

    def require_token(self) -> None:
        self._client.require_token()

    def require_commenting(self, number: int) -> None:
        self._client.require_token()
        self.ticket(number)

    def comment(self, number: int, markdown: str) -> str:
        path, version = f"/wit/workItems/{number}/comments", {"api-version": "7.1-preview.3"}
        posted = self._client.write("POST", path, self._named(number), {"text": to_html(markdown)}, version)
        return f"{self._item_url(number)}#{_comment_id(posted)}"

    def require_pulls(self) -> str:
        self._client.require_token()
        repository = self._client.get(self._git, f"the repository {self._project}", _VERSION)
        if repository["isDisabled"].flag(False):
            raise ForgeError(f"{self._project} is disabled. Enable it in the project's settings.")
        if not repository["defaultBranch"]:
            raise ForgeError(f"{self._project} has no branch. Push a first commit.")
        return repository["defaultBranch"].text().removeprefix("refs/heads/")

    def pull(self, branch: str) -> Pull | None:
        query = {
            **_VERSION,
            "searchCriteria.status": "all",
            "searchCriteria.sourceRefName": f"refs/heads/{branch}",
        }
        path, seen = f"{self._git}/pullrequests", 0
        for _ in self._client.page_numbers(self._pulls):
            page = self._client.get(path, self._pulls, {**query, "$skip": seen})["value"].items()
            if own := [each["pullRequestId"].number() for each in page if not each["forkSource"]]:
                # A list cuts each description short.
                return self._pull(self._client.get(f"{path}/{max(own)}", self._pulls, _VERSION))
            if not page:
                break
            seen += len(page)
        return None

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        refs = {"sourceRefName": f"refs/heads/{branch}", "targetRefName": f"refs/heads/{base}"}
        new = {**refs, "title": one_line(title, 400), "description": body}
        return self._pull(self._client.write("POST", f"{self._git}/pullrequests", self._pulls, new, _VERSION))

    def describe(self, number: int, body: str) -> None:
        path = f"{self._git}/pullrequests/{number}"
        self._client.write("PATCH", path, self._pulls, {"description": body}, _VERSION)

    def add_file(self, branch: str, base: str, path: str, text: str, message: str) -> None:
        what = f"the files of {self._project}"
        if not (tip := self._tip(branch, what) or self._tip(base, what)):
            raise ForgeError(f"{self._project} has no branch {base}. Push it first.")
        at = {"path": f"/{path}", "versionDescriptor.version": tip, "versionDescriptor.versionType": "commit"}
        if self._client.find(f"{self._git}/items", what, {**_VERSION, **at, "$format": "json"}):
            return
        content = {"content": text, "contentType": "rawtext"}
        change = {"changeType": "add", "item": {"path": f"/{path}"}, "newContent": content}
        push = {
            "refUpdates": [{"name": f"refs/heads/{branch}", "oldObjectId": tip}],
            "commits": [{"comment": message, "changes": [change]}],
        }
        self._client.write("POST", f"{self._git}/pushes", what, push, _VERSION)

    def _tip(self, branch: str, what: str) -> str | None:
        """The filter takes a prefix."""
        refs = self._client.get(f"{self._git}/refs", what, {**_VERSION, "filter": f"heads/{branch}"})
        exact = (each for each in refs["value"].items() if each["name"].text() == f"refs/heads/{branch}")
        return next((each["objectId"].text() for each in exact), None)

    def _ended(self, kind: str) -> set[str]:
        """A process may give its last states any names."""
        path = f"/wit/workitemtypes/{quote(kind, safe='')}/states"
        states = self._client.get(path, f"the states of {self._project}", _VERSION)["value"].items()
        return {
            each["name"].text() for each in states if each["category"].text("") in ("Completed", "Removed")
        }

    def _comments(self, number: int) -> Iterator[Reply]:
        query: Query = {"api-version": "7.1-preview.4", "order": "asc", "$top": _BATCH}
        for _ in self._client.page_numbers(self._named(number)):
            page = self._client.get(f"/wit/workItems/{number}/comments", self._named(number), query)
            yield from page["comments"].items()
            if not (more := page["continuationToken"].text("")):
                return
            query = {**query, "continuationToken": more}

    def _named(self, number: int) -> str:
        return f"the ticket {Ref(self._project, number)}"

    def _item_url(self, number: int) -> str:
        return f"{self._web}/_workitems/edit/{number}"

    def _ticket(self, item: Reply) -> Ticket:
        number, fields = item["id"].number(), item["fields"]
        texts = {name: _readable(fields[name], item["multilineFieldsFormat"][name]) for name in _TEXTS}
        body = "\n\n".join(_TEXTS[name] + text for name, text in texts.items() if text)
        return Ticket(Ref(self._project, number), self._item_url(number), fields["System.Title"].text(), body)

    def _pull(self, pull: Reply) -> Pull:
        number, state = pull["pullRequestId"].number(), _STATES.get(pull["status"].text())
        url = f"{self._web}/_git/{self._repository}/pullrequest/{number}"
        return Pull(number, url, state or "open", pull["description"].text(""))


def _comment_id(comment: Reply) -> int:
    """The reference's definition says `id`, and its samples say `commentId`."""
    return (comment["id"] or comment["commentId"]).number()


def _readable(text: Reply, form: Reply) -> str:
    return text.text("") if str(form.value).lower() == "markdown" else from_html(text.text(""))
