"""The whole path on GitLab, Azure DevOps and Jira, whose pull requests go to GitLab."""

from contextlib import ExitStack

import pytest
from clones import Hub
from collective import QUESTION, WHOLE_RUN, synthesis
from forges import azure_server, gitlab_server, jira_server
from parts import settings


@pytest.mark.parametrize(
    "module", [gitlab_server, azure_server, jira_server], ids=["gitlab", "azure", "jira"]
)
@pytest.mark.slow
def test_from_a_labelled_ticket_to_a_comment_and_a_merged_pull_request(lab, module):
    with ExitStack() as stack:
        tracker = stack.enter_context(module.Server())
        host = stack.enter_context(gitlab_server.Server()) if module is jira_server else tracker
        lab.env |= tracker.env | host.env
        repository = getattr(host, "repository", host.project)
        settings(lab, f'\n[delivery]\nto = "pr"\nrepository = "{repository}"\n')
        settings(lab, f'[tickets]\ntracker = "{tracker.project}"\nlabels.decide = "independent"\n')
        hub = Hub(lab)
        number = tracker.add_ticket(QUESTION, "Heating doubled.", ["decide"], ["Bakers come at four."])
        tracker.add_ticket("Not labelled")
        lab.judge(lambda call: synthesis(call).replace("Keep the", "@ada fixes #2 and APP-2. Keep the"))

        tracker.lose_reply = host.lose_reply = True
        assert [lab.kess("run", code=None).returncode for _ in {tracker, host}] == [5] * len({tracker, host})
        outcome = lab.json("run")
        assert all("Heating doubled." in each.text and "Bakers" in each.text for each in lab.calls("answer"))
        assert "should-the-reading-room-close" in outcome["conversation"]
        [pull], [comment] = host.pulls, map(str, tracker.posted(number))
        assert hub.git("rev-parse", pull.branch) == outcome["commit"] and outcome["url"] in comment
        for text in (pull.body, comment):
            assert all(words in text for words in ("Keep the room open", "Nights cost too much", "$0.0049"))
            assert not any(words in text for words in ("@ada", "#2", "APP-2"))

        hub.git("update-ref", "refs/heads/main", pull.branch)
        pull.state = "merged"
        again = lab.json("ask", "--ticket", tracker.ticket_url(number))
        assert again["conversation"] == outcome["conversation"] and lab.asked() == WHOLE_RUN
        assert [each["status"] for each in lab.threads().values()] == ["done"] and hub.claims() == []
        assert tracker.ticket_url(number) in lab.page(outcome) and len(tracker.posted(number)) == 1
