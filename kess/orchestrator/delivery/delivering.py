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
from kess.orchestrator.outcome import Outcome
from kess.record import conversation, receipts
from kess.record.conversation import Document
from kess.record.minutes import COMMENT, DISCUSSION, PULL, Plan
from kess.record.receipts import Attempt

# Where a repository that does not hold the record gets its decision record.
DECISIONS = "docs/decisions"


def key_of(conversation: str) -> str:
    return f"parcel:{conversation}"


def deliver_new(clone: Clone, delivery: Delivery, outcome: Outcome) -> Outcome:
    """Claimed before any other clone can know of it, or that one would deliver it too."""
    clone.renew(key := key_of(delivery.conversation))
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
        return replace(outcome, outcome="undelivered", error=" ".join(filter(None, (outcome.error, said))))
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
    plan, urls = attempts[-1].plan, []
    permits.require(clone.git, *permits.of(plan))
    account = partial(texts.account, document, _tokens(attempts))
    cost = account(_link(clone, delivery, document.conversation.path))
    # First, so that other clones know the claim, the cost and what is owed, even if this machine is lost.
    _share(clone, delivery)
    if PULL in plan.deliver:
        urls += _pulls(clone, plan, delivery, document, cost)
    if DISCUSSION in plan.deliver:
        from kess.orchestrator.delivery.discussion import Discussion

        (discussion := Discussion(plan)).conclude(document, attempts, cost)
        urls.append(discussion.url)
    if COMMENT in plan.deliver:
        ref = refs.ticket(plan.ticket, None)
        tracker = services.tracker(ref.project)
        text = "\n\n".join((texts.verdict(document), *(f"See {url}" for url in urls), cost))
        lead, post = (
            f"**{texts.line(clone.config.name, 80)}** has deliberated on this.",
            partial(tracker.comment, ref.number),
        )
        urls.append(
            posts.once(
                plan.conversation, lead, text, tracker.comment_limit, tracker.comments(ref.number), post
            )
        )
    # Last, so that a refusal to close it holds up no post.
    if DISCUSSION in plan.deliver:
        discussion.close()
    if delivery.commit:
        follow_from_now(clone, delivery, urls[0])
    else:
        end(clone, delivery)
    return next(iter(urls), None)


def _pulls(clone: Clone, plan: Plan, delivery: Delivery, document: Document, cost: str) -> list[str]:
    title, opened = f"Decision: {texts.title(plan.question)}", list[tuple[Host, Pull]]()
    for number, host in enumerate(services.host(refs.project(each)) for each in plan.repositories):
        if not (pull := host.pull(delivery.branch)):
            base = host.require_pulls() if number else plan.base
            if number:
                record = texts.decision_record(document, cost)
                host.add_file(delivery.branch, base, f"{DECISIONS}/{plan.conversation}.md", record, title)
            else:
                remote_of(clone).send(delivery.commit, f"refs/heads/{delivery.branch}")
            pull = host.open_pull(
                delivery.branch, base, title, texts.pull_body(document, cost, (), host.body_limit)
            )
        opened.append((host, pull))
    for host, pull in opened:
        others = [each.url for _, each in opened if each is not pull]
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
    commit = delivery.commit or (clone.sync and git.ask("log", "-1", "--format=%H", "--", path))
    for url in remote_urls(clone):
        project = refs.of_remote(url)
        address = web_address.parse(url, project.kind if project else None)
        if commit and address and (link := address.file(commit, git.prefix + path)):
            return link
    site = clone.config.site_url
    return f"{site.rstrip('/')}/{path.removesuffix('.md')}.html" if site and not delivery.commit else None


def _tokens(attempts: Sequence[Attempt]) -> tuple[int, int]:
    counts = [each.tokens for each in attempts]
    return sum(read for read, _ in counts), sum(written for _, written in counts)
