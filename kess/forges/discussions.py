"""GitHub Discussions, which only its GraphQL API reaches."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from urllib.parse import quote

from kess.forges import github, refusals, settings
from kess.forges.forge import Comment, Discussion, ForgeError, Project
from kess.forges.reply import Reply
from kess.text import one_line

_STATUS = {"NOT_FOUND": 404, "FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403}
# This machine's clock may be ahead of GitHub's.
_SKEW = timedelta(hours=1)

_MORE = "pageInfo { hasNextPage endCursor }"
_SAID = "id url body createdAt isMinimized viewerDidAuthor author { __typename login }"
_REPOSITORY = """query Repository($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { id isArchived hasDiscussionsEnabled viewerPermission } }"""
_CATEGORIES = f"""query Categories($id: ID!, $after: String) {{ node(id: $id) {{ ... on Repository {{
  page: discussionCategories(first: 100, after: $after) {{ {_MORE} nodes {{ id slug }} }} }} }} }}"""
_DISCUSSIONS = f"""query Discussions($id: ID!, $after: String) {{ node(id: $id) {{ ... on Repository {{
  page: discussions(first: 50, after: $after, orderBy: {{field: CREATED_AT, direction: DESC}}) {{
    {_MORE} nodes {{ id url body createdAt viewerDidAuthor }} }} }} }} }}"""
_COMMENTS = f"""query Comments($id: ID!, $after: String) {{ node(id: $id) {{ ... on Discussion {{
  page: comments(first: 50, after: $after) {{ {_MORE} nodes {{ {_SAID} replies {{ totalCount }} }} }} }} }} }}"""
_REPLIES = f"""query Replies($id: ID!, $after: String) {{ node(id: $id) {{ ... on DiscussionComment {{
  page: replies(first: 50, after: $after) {{ {_MORE} nodes {{ {_SAID} }} }} }} }} }}"""
_OPEN = """mutation Open($input: CreateDiscussionInput!) {
  createDiscussion(input: $input) { discussion { id url } } }"""
_SAY = """mutation Say($input: AddDiscussionCommentInput!) {
  addDiscussionComment(input: $input) { comment { url } } }"""
_STATE = "query State($id: ID!) { node(id: $id) { ... on Discussion { closed } } }"
_CLOSE = """mutation Close($input: CloseDiscussionInput!) {
  closeDiscussion(input: $input) { discussion { id } } }"""


class Discussions:
    comment_limit = github.TEXT_LIMIT

    def __init__(self, project: Project) -> None:
        self._project = project
        self._what = f"the Discussions of {project}"
        rest = github.api_url()
        graphql = settings.address("GITHUB_GRAPHQL_URL") or f"{rest.removesuffix('/v3')}/graphql"
        if graphql.split("/")[:3] != rest.split("/")[:3]:
            raise ForgeError(
                "GITHUB_GRAPHQL_URL and GITHUB_API_URL name different hosts, and a token goes to only one. "
                "Set both for the same server."
            )
        self._rest = github.connect(rest, "Discussions")
        self._graph = github.connect(graphql, "Discussions")

    def require_discussions(self) -> None:
        repository = self._repository
        github.require_scope(self._graph, repository)
        if repository["isArchived"].flag():
            raise refusals.archived(self._project)
        if not repository["hasDiscussionsEnabled"].flag():
            raise ForgeError(
                f"{self._project} has Discussions turned off. Turn them on under Settings, Features."
            )
        if repository["viewerPermission"].text("") in ("READ", "TRIAGE"):
            raise ForgeError(
                f"The account of {self._graph.service.token_variable} has no write access to {self._project}, "
                "so GitHub would not tell it whose comments count. Give it write access."
            )
        self._ideas()

    def find(self, mark: str, since: str) -> Discussion | None:
        start = datetime.fromisoformat(since)
        earliest = start.replace(tzinfo=start.tzinfo or UTC) - _SKEW
        found = None
        # The newest comes first, so the last match is the oldest.
        for node in self._nodes(_DISCUSSIONS, self._repository["id"].text()):
            if _time(node) < earliest:
                break
            if node["viewerDidAuthor"].flag() and mark in node["body"].text():
                found = Discussion(node["id"].text(), node["url"].url())
        return found

    def open(self, title: str, body: str) -> Discussion:
        place = {"repositoryId": self._repository["id"].text(), "categoryId": self._ideas()}
        fields = {**place, "title": one_line(title, github.TITLE_LIMIT), "body": body}
        opened = self._ask(_OPEN, input=fields)["createDiscussion"]["discussion"]
        return Discussion(opened["id"].text(), opened["url"].url())

    def own_comments(self, discussion: Discussion) -> list[Comment]:
        comments = self._nodes(_COMMENTS, discussion.id)
        return [_comment(said) for said in comments if said["viewerDidAuthor"].flag()]

    def writers_comments(self, discussion: Discussion) -> list[Comment]:
        every = []
        for said in self._nodes(_COMMENTS, discussion.id):
            every.append(said)
            if said["replies"]["totalCount"].number():
                every += self._nodes(_REPLIES, said["id"].text())
        has_write_access: Callable[[str], bool] = cache(self._has_write_access)
        return [
            _comment(said)
            for said in sorted(every, key=_time)
            if _is_from_person(said) and has_write_access(said["author"]["login"].text())
        ]

    def say(self, discussion: Discussion, markdown: str) -> str:
        said = self._ask(_SAY, input={"discussionId": discussion.id, "body": markdown})
        return said["addDiscussionComment"]["comment"]["url"].url()

    def close(self, discussion: Discussion) -> None:
        if not self._ask(_STATE, id=discussion.id)["node"]["closed"].flag():
            self._ask(_CLOSE, input={"discussionId": discussion.id, "reason": "RESOLVED"})

    @cached_property
    def _repository(self) -> Reply:
        owner, _, name = self._project.path.partition("/")
        return self._ask(_REPOSITORY, owner=owner, name=name)["repository"]

    def _ideas(self) -> str:
        """The id of the Ideas category."""
        for category in self._nodes(_CATEGORIES, self._repository["id"].text()):
            if category["slug"].text() == "ideas":
                return category["id"].text()
        raise ForgeError(
            f"{self._project} has no Ideas category. Add one with that name on its Discussions page."
        )

    def _has_write_access(self, login: str) -> bool:
        """`authorAssociation` would not do: a member or a collaborator may have only read access."""
        path = f"/repos/{quote(self._project.path)}/collaborators/{quote(login, safe='')}/permission"
        access = self._rest.find(path, f"the collaborators of {self._project}")
        return access is not None and access["permission"].text() in ("admin", "write")

    def _nodes(self, query: str, parent: str) -> Iterator[Reply]:
        after = None
        for _ in self._graph.page_numbers(self._what):
            page = self._ask(query, id=parent, after=after)["node"]["page"]
            yield from (node for node in page["nodes"].items() if node)
            if not page["pageInfo"]["hasNextPage"].flag():
                return
            after = page["pageInfo"]["endCursor"].text()

    def _ask(self, query: str, **variables: object) -> Reply:
        api = self._graph
        api.require_token()
        body = {"query": query, "variables": variables}
        writes = query.startswith("mutation")
        reply = api.write("POST", "", self._what, body) if writes else api.search("", self._what, body)
        for error in reply["errors"].items([]):
            said = error["message"].text("")
            if status := _STATUS.get(error["type"].text("")):
                raise api.refusal(status, self._what, said)
            raise ForgeError(f"GitHub failed on {self._what}. It said: {api.quoted(said)}")
        return reply["data"]


def _is_from_person(said: Reply) -> bool:
    """Whether a person wrote it, and it has words that are not hidden."""
    is_user = said["author"]["__typename"].text("") == "User"
    return is_user and not said["isMinimized"].flag() and bool(said["body"].text().strip())


def _comment(said: Reply) -> Comment:
    return Comment(
        said["id"].text(), said["author"]["login"].text("ghost"), said["body"].text(), said["url"].url()
    )


def _time(node: Reply) -> datetime:
    try:
        return datetime.fromisoformat(node["createdAt"].text()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise node.odd("createdAt is not a time") from None
