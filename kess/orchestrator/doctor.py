"""`kess doctor`: everything that a run depends on, checked without spending anything."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from kess import config as settings
from kess import dates
from kess.config import Config
from kess.deliberation import protocols
from kess.errors import KessError
from kess.git import Repository
from kess.git.remote import Remote
from kess.models import providers
from kess.models.call import CallError, Model
from kess.models.connecting import connect
from kess.models.prices import FREE, price_of
from kess.orchestrator import carrying, checkup, heartbeat, ledger, notices, plans, queue, site_place, unread
from kess.orchestrator.briefing.bounds import FULL, SMALL
from kess.orchestrator.calling import connections, overrides
from kess.orchestrator.calling.budget import Budget
from kess.orchestrator.calling.run import Run, run_to_end
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import forge_needs
from kess.orchestrator.options import Options
from kess.orchestrator.steps.plan import plan
from kess.record import agenda, pages
from kess.record.agenda import Thread
from kess.record.folder import CHARTER, Folder
from kess.text import counted, dollars, listing

_CHECK_SECONDS = 20
_MOST_NAMED = 5


@dataclass(frozen=True)
class Check:
    """Where `ok` is false, `detail` says how to mend it."""

    name: str
    ok: bool
    detail: str


def examine(folder: Folder, local: bool) -> list[Check]:
    return [*_examine(folder, local), _check("health", lambda: _health(folder))]


def _examine(folder: Folder, local: bool) -> list[Check]:
    checks = [_check("git", lambda: _git(folder))]
    try:
        config = folder.config()
        connections.require_own_names(config)
    except KessError as error:
        return [
            *checks,
            Check(settings.FILE, False, str(error)),
            _check(agenda.FILE, lambda: _agenda(folder, None)),
        ]
    checks += [
        Check(
            settings.FILE,
            True,
            f"{config.orchestrator.name} chairs {listing(agent.name for agent in config.agents)}",
        ),
        _check(CHARTER, lambda: _charter(folder, config, local)),
        _check(agenda.FILE, lambda: _agenda(folder, config)),
        *_notes(folder, config),
        _check(overrides.FOLDER, lambda: _prompts(folder, config)),
        _check("notices", notices.check),
        _check("heartbeat", heartbeat.check),
        _check("site", lambda: _site(folder, config)),
        *([_check("sync", lambda: _sync(folder, config))] if config.remote else []),
        *_forges(Clone(folder, config)),
        _check("budget", lambda: _budget(folder, config)),
    ]
    if local:
        return [*checks, _check("--local", lambda: _model(folder, config, plans.choose_embedded()))]
    for model in dict.fromkeys(seat.model for seat in (config.orchestrator, *config.agents)):
        checks.append(_check(model, partial(_model, folder, config, model)))
    return checks


def _check(name: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(name, True, examine())
    except (KessError, CallError) as error:
        return Check(name, False, str(error))


def _health(folder: Folder) -> str:
    health = checkup.last_known(folder)
    if health.is_blocked:
        raise KessError(f"{health.words()} A healthy `kess run --now` then clears this.")
    return " ".join(["no tick is blocked.", *health.warnings]).removesuffix(".")


def _git(folder: Folder) -> str:
    git = Repository(folder.root)
    git.require_ready()
    if (branch := git.branch()) is None:
        raise KessError("HEAD is detached, so commits are easily lost. Run `git switch -c NAME`.")
    return f"on branch {branch}"


def _charter(folder: Folder, config: Config, local: bool) -> str:
    charter = folder.charter().strip()
    providers.refuse_key(charter, CHARTER)
    words = counted(len(charter.split()), "word")
    is_small = local or any(seat.brief for seat in (config.orchestrator, *config.agents))
    most = (SMALL if is_small else FULL).charter
    if len(charter) > most:
        return f"{words}; this roster is given only the first {most:,} of its {len(charter):,} characters"
    return words


def _agenda(folder: Folder, config: Config | None) -> str:
    orchestrator = config.orchestrator.name if config else "kess"
    threads = agenda.Agenda.read(folder).threads.values()
    doubts = [thread.doubt() for thread in threads]
    if any(doubts):
        raise KessError(" ".join([doubt for doubt in doubts if doubt][:_MOST_NAMED]))
    due = queue.due(threads, orchestrator, dates.now())
    for thread in due:
        thread.require_dates()
        plans.require_askable(thread.title, thread.notes, f"Thread {thread.id}")
        plans.require_protocol(thread.protocol or protocols.DEFAULT, thread.id)
    count = f"{counted(len(threads), 'thread')}, {len(due)} due"
    # Also those that are not due yet, since nobody may be watching by then.
    coming = queue.due(threads, orchestrator, datetime.max.replace(tzinfo=UTC))
    cautions = _thread_keys(Clone(folder, config), coming) if config else []
    return f"{count}. {' '.join(cautions[:_MOST_NAMED])}" if cautions else count


def _thread_keys(clone: Clone, threads: Iterable[Thread]) -> list[str]:
    """What runs would warn of in these threads. Raises KessError for those that they would refuse."""
    cautions: list[str] = []
    faults = []
    for thread in threads:
        if not (thread.files or thread.after or thread.agents or thread.context):
            continue
        try:
            work = queue.starting(thread)
            completed = carrying.completed(clone.folder, clone.config, work, work.protocol)
            cautions += completed.cautions
            if completed.attachments:
                plan(Run.begin(clone, Options(dry_run=True, deliver=("none",))), work, recalling=False)
        except KessError as error:
            faults.append(str(error))
    if faults:
        raise KessError(" ".join(faults[:_MOST_NAMED]))
    return cautions


def _notes(folder: Folder, config: Config) -> Iterator[Check]:
    if config.folders:
        yield _check("[record]", lambda: unread.of_folders(folder, config))
    if config.documents:
        yield _check("[documents]", lambda: unread.of_documents(folder, config))


def _prompts(folder: Folder, config: Config) -> str:
    own, pinned = overrides.load(folder, config).overrides
    sources = (("this record", own), ("the catalog", pinned))
    return "; ".join(f"{listing(forms)} from {source}" for source, forms in sources if forms) or "as packaged"


def _site(folder: Folder, config: Config) -> str:
    site_place.require_usable(folder, config)
    index = f"{config.site_folder}/index.html"
    if folder.exists(index) and not pages.is_generated(folder, index):
        raise KessError(f"{index} is yours, so kess has no index. {pages.ELSEWHERE}")
    return index


def _sync(folder: Folder, config: Config) -> str:
    Remote(Repository(folder.root), str(config.remote), config.id).fetch()
    return f"runs pull from {config.remote} and push to it"


def _forges(clone: Clone) -> Iterator[Check]:
    if clone.config.tracker or clone.config.labels:
        yield _check("tickets", lambda: forge_needs.examine_tickets(clone))
    if clone.config.deliver:
        yield _check("delivery", lambda: forge_needs.examine_delivery(clone))


def _budget(folder: Folder, config: Config) -> str:
    spend = ledger.spend(folder, config.id, dates.now())
    allowed = dollars(Budget(config.caps, spend).allowed_usd)
    return (
        f"{dollars(spend.day)} spent today and {dollars(spend.month)} this month; a run may spend {allowed}"
    )


def _model(folder: Folder, config: Config, name: str) -> str:
    if key := providers.missing_key(name):
        raise KessError(f"No key. Set {key}, or run with --local, which needs none.")
    run_to_end(_exists(connect(name, config.servers, folder.root)))
    price = price_of(name, config.prices)
    if providers.is_program(name.partition("/")[0], config.servers):
        return "the program runs, with no tools or batches; --call shows whether it is signed in"
    if price == FREE:
        return "exists; free"
    return f"exists; ${price.input:g} in and ${price.output:g} out per million tokens"


async def _exists(model: Model) -> None:
    try:
        await asyncio.wait_for(model.check(), _CHECK_SECONDS)
    except TimeoutError:
        raise KessError(
            f"Its server did not answer within {_CHECK_SECONDS} s. Check that it is up."
        ) from None
    finally:
        await model.close()
