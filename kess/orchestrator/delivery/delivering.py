"""Taking a delivery to its forges. Each step first looks whether it was done, so that all may be done twice."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from kess.errors import KessError, file_faults
from kess.forges import posts, refs, services, texts
from kess.forges.forge import Host, Pull
from kess.git import outbox, web_address
from kess.git.outbox import Delivery
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import permits
from kess.orchestrator.delivery.addressing import remote_of, remote_urls
from kess.orchestrator.delivery.discussion import ForgeDiscussion
from kess.orchestrator.outcome import Outcome, undelivered
from kess.record import conversation, receipts
from kess.record.conversation import Document
from kess.record.minutes import COMMENT, DISCUSSION, PULL, Plan
from kess.record.receipts import Attempt

# Where a repository that does not hold the record gets its decision record.
DECISIONS = "docs/decisions"


def claim_of(conversation: str) -> str:
    """The claim on its delivery, spelt as every release spells it, since clones may run different ones."""
    return f"parcel:{conversation}"


def deliver_new(clone: Clone, delivery: Delivery, outcome: Outcome) -> Outcome:
    """It is claimed before it is shared, so that no other clone delivers it too."""
    key = claim_of(delivery.conversation)
    clone.renew(key)
    outcome = deliver(clone, delivery, outcome)
    if clone.sync:
        clone.sync.release(key)
    return outcome


def deliver(clone: Clone, delivery: Delivery, outcome: Outcome) -> Outcome:
    """The outcome with its `url`, or as `undelivered`."""
    try:
        with file_faults():
            url = _deliver(clone, delivery)
    except KessError as error:
        with suppress(KessError):
            _share(clone, delivery)
        said = (
            f"It is committed, but not delivered. {error} The next run delivers it, and asks no model again. "
            f"To give up, and keep it in the record: `{delivery.drop_command}`."
        )
        return undelivered(outcome, said)
    return replace(outcome, url=url)


def end(clone: Clone, delivery: Delivery) -> None:
    outbox.end(clone.git, clone.sync.remote if clone.sync else None, clone.config.id, delivery)


def follow_from_now(clone: Clone, delivery: Delivery, url: str) -> None:
    """Nothing more is owed, and the pull request at `url` is watched."""
    outbox.save(clone.git, clone.config.id, replace(delivery, delivered=True, url=url))
    _share(clone, delivery)


def _deliver(clone: Clone, delivery: Delivery) -> str | None:
    with outbox.opened(clone.folder, clone.git, delivery) as folder:
        document = conversation.read(folder, conversation.file_of(delivery.conversation))
        attempts = receipts.attempts_at(folder, delivery.conversation)
    if document.retraction or not attempts:
        end(clone, delivery)
        return None
    plan = attempts[-1].plan
    permits.require(clone.git, *permits.of(plan))
    link = _link(clone, delivery, document.conversation.path)
    cost = texts.account(document, _tokens(attempts), link)
    # First, so that other clones know the claim, the cost and what is owed, even if this machine is lost.
    _share(clone, delivery)

    urls = []
    discussion = None
    if PULL in plan.deliver:
        urls += _open_pulls(clone, plan, delivery, document, cost)
    if DISCUSSION in plan.deliver:
        discussion = ForgeDiscussion(plan)
        discussion.conclude(document, attempts, cost)
        urls.append(discussion.url)
    if COMMENT in plan.deliver:
        links = [f"See {url}" for url in urls]
        urls.append(_comment(clone, plan, "\n\n".join([texts.verdict(document), *links, cost])))
    # Last, so that a refusal to close it holds up no post.
    if discussion:
        discussion.close()

    if delivery.commit:
        follow_from_now(clone, delivery, urls[0])
    else:
        end(clone, delivery)
    return urls[0] if urls else None


def _comment(clone: Clone, plan: Plan, text: str) -> str:
    ref = refs.ticket(plan.ticket, None)
    tracker = services.tracker(ref.project)
    lead = f"**{texts.line(clone.config.name, 80)}** has deliberated on this."
    post = partial(tracker.comment, ref.number)
    return posts.once(
        plan.conversation, lead, text, tracker.comment_limit, tracker.comments(ref.number), post
    )


def _open_pulls(clone: Clone, plan: Plan, delivery: Delivery, document: Document, cost: str) -> list[str]:
    """The record's own repository gets the conversation, and each further one a decision record."""
    purpose = texts.title(f"Revise {plan.revises}") if plan.revises else "Decision"
    title = f"{purpose}: {texts.title(plan.question)}"
    opened: list[tuple[Host, Pull]] = []
    for number, repository in enumerate(plan.repositories):
        host = services.host(refs.project(repository))
        pull = host.pull(delivery.branch)
        if pull is None:
            if number == 0:
                base = plan.base
                remote_of(clone).send(delivery.commit, f"refs/heads/{delivery.branch}")
            else:
                base = host.require_pulls()
                record = texts.decision_record(document, cost)
                host.add_file(delivery.branch, base, f"{DECISIONS}/{plan.conversation}.md", record, title)
            body = texts.pull_body(document, cost, (), host.body_limit)
            pull = host.open_pull(delivery.branch, base, title, body)
        opened.append((host, pull))
    # Only now can each link to the others.
    for host, pull in opened:
        others = [other.url for _, other in opened if other is not pull]
        if any(url not in pull.body for url in others):
            host.describe(pull.number, texts.pull_body(document, cost, others, host.body_limit))
    return [pull.url for _, pull in opened]


def _share(clone: Clone, delivery: Delivery) -> None:
    if clone.sync:
        with clone.folder.writing():
            outbox.share(clone.sync.remote, clone.config.id, delivery)


def _link(clone: Clone, delivery: Delivery, path: str) -> str | None:
    """Pinned to a commit that is on the forge, or else to the published site."""
    git = clone.git
    commit: str | None = delivery.commit
    if not commit and clone.sync:
        commit = git.ask("log", "-1", "--format=%H", "--", path)
    for url in remote_urls(clone):
        project = refs.of_remote(url)
        address = web_address.parse(url, project.kind if project else None)
        if commit and address and (link := address.file(commit, git.prefix + path)):
            return link
    site = clone.config.site_url
    if site and not delivery.commit:
        return f"{site.rstrip('/')}/{path.removesuffix('.md')}.html"
    return None


def _tokens(attempts: Sequence[Attempt]) -> tuple[int, int]:
    counts = [attempt.tokens for attempt in attempts]
    return sum(read for read, _ in counts), sum(written for _, written in counts)
