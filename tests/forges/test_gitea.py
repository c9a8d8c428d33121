from dataclasses import replace

import httpx
import pytest
from collective import until
from forges.environment import only_these_settings  # noqa: F401

from kess import markdown
from kess.forges import refs, services
from kess.forges.forge import ForgeError, Project
from kess.git import web_address

pytestmark = pytest.mark.xdist_group("gitea")


def test_tickets(gitea, use):
    repo = gitea.add_repository(empty=True)
    use(gitea.env)
    tracker = services.tracker(Project("gitea", repo))
    for labels in (["kess"], [], ["kess", "a, b"], ["Kess"], ["kess"]):
        gitea.add_issue(repo, "Which queue?", "Two will do. 😀", labels)
    gitea.add_issue(repo, "Closed", labels=["kess"], closed=True)
    assert [each.ref.number for each in tracker.labelled("kess")] == [1, 3, 5]
    assert [each.ref.number for each in tracker.labelled("a, b")] == [3]
    assert tracker.labelled("unknown") == []
    ticket = tracker.ticket(1)
    assert (refs.ticket(ticket.url, None), ticket.body) == (ticket.ref, "Two will do. 😀")

    tracker.require_commenting(1)
    for text in "ab":
        gitea.add_comment(repo, 1, text)
    url = tracker.comment(1, long := "aé中😀." * (tracker.comment_limit // 5))
    assert [each.text for each in tracker.comments(1)] == gitea.comments(repo, 1) == ["a", "b", long]
    assert tracker.comments(1)[-1].url == url
    with pytest.raises(ForgeError, match=r"cannot find the ticket gitea:acme/app\d+#99"):
        tracker.ticket(99)

    for token, words in (
        (None, "needs a token. Set GITEA_TOKEN"),
        ("0" * 40, "did not accept FORGEJO_TOKEN"),
        (gitea.token("read:issue", "read:repository"), "refused FORGEJO_TOKEN.*write:issue"),
    ):
        use(FORGEJO_URL=gitea.url, FORGEJO_TOKEN=token)
        with pytest.raises(ForgeError, match=words):
            services.tracker(ticket.ref.project).require_commenting(1)
    use(GITEA_URL=gitea.url)
    assert services.tracker(ticket.ref.project).ticket(1) == ticket
    use()
    with pytest.raises(ForgeError, match="Set GITEA_URL"):
        services.tracker(ticket.ref.project)


def test_a_repository_is_called_empty_only_after_a_wait_for_its_first_push(gitea, use, monkeypatch):
    repo, pauses = gitea.add_repository(empty=True), []
    use(gitea.env)
    host = services.host(Project("gitea", repo))
    monkeypatch.setattr("kess.forges.gitea.sleep", pauses.append)
    with pytest.raises(ForgeError, match="is empty"):
        host.require_pulls()
    assert 5 < sum(pauses) < 15

    def first_commit(_):
        gitea.api("POST", f"/repos/{repo}/contents/README.md", content="eA==")
        until(lambda: not gitea.api("GET", f"/repos/{repo}")["empty"])

    monkeypatch.setattr("kess.forges.gitea.sleep", first_commit)
    assert host.require_pulls() == "main"


def test_pulls_and_links_to_files(gitea, use):
    repo, path = gitea.add_repository(), "docs/a #1é.md"
    use(gitea.env)
    project = refs.of_remote(gitea.remote(repo))
    host = services.host(project)
    assert (host.require_pulls(), host.pull("kess/a"), gitea.pulls(repo)) == ("main", None, [])
    point = markdown.Block("point", "Use one queue.", point="vera-1-2")
    text = markdown.write([markdown.Section("Vera", (point,), "")])
    for _ in range(2):
        host.add_file("kess/a", "main", path, text, "Add it")
    assert len(gitea.api("GET", f"/repos/{repo}/commits?sha=kess/a~1")) == 1

    for state in ("closed", "closed", "open"):
        pull = host.open_pull("kess/a", "main", "Long " * 99, "First")
        if state == "closed":
            gitea.close(repo, pull.number)
        assert host.pull("kess/a") == replace(pull, state=state)
    assert host.pull("kess") is None
    with pytest.raises(ForgeError, match="already exists"):
        host.open_pull("kess/a", "main", "Again", "")
    with pytest.raises(ForgeError, match="is a pull request"):
        services.tracker(project).ticket(pull.number)
    host.describe(pull.number, "Linked")
    gitea.merge(repo, pull.number)
    assert host.pull("kess/a") == replace(pull, state="merged", body="Linked")
    assert [each["name"] for each in gitea.api("GET", f"/repos/{repo}/branches")] == ["main"]
    assert (gitea.file(repo, path), gitea.file(repo, path, "kess/a")) == (text, None)

    address = web_address.parse(gitea.remote(repo), "gitea")
    commit = gitea.api("GET", f"/repos/{repo}/branches/main")["commit"]["id"]
    with httpx.Client(trust_env=False, timeout=60) as browser:
        # Gitea's own script takes #name to this id.
        assert 'id="user-content-vera-1-2"' in browser.get(address.file(commit, path, "vera-1-2")).text
        assert 'id="L3"' in browser.get(address.file(commit, path, line=3)).text

    use(gitea.env, GITEA_TOKEN=gitea.token("read:repository"))
    with pytest.raises(ForgeError, match="write:repository"):
        services.host(project).require_pulls()
