"""`--dry-run`: the work that would be taken up, its calls, and the most that they could cost."""

from kess.orchestrator import plans
from kess.orchestrator.calling.run import Run
from kess.orchestrator.clone import Clone
from kess.orchestrator.delivery import tickets
from kess.orchestrator.options import Options
from kess.orchestrator.outcome import Outcome
from kess.orchestrator.queue import Work
from kess.orchestrator.steps import pick
from kess.orchestrator.steps.plan import plan


def of_tick(clone: Clone, options: Options) -> list[Outcome]:
    situation = clone.situation()
    pick.warn_of_doubts(situation)
    if outcome := pick.paused(situation):
        return [outcome]
    look = pick.due_look(situation) if pick.wants_look(situation, options) else []
    due = situation.queue[: options.max]
    if clone.config.labels and len(due) < options.max:
        due += tickets.coming(clone, options.max - len(due))
    if not (due or look):
        return [pick.idle(situation)]
    run = Run.begin(clone, options)
    return [of_work(run, work) for work in due or look]


def of_work(run: Run, work: Work) -> Outcome:
    planned, allowed_usd = plan(run, work), run.budget.allowed_usd
    estimate = plans.estimate(planned.plan, run.clone.config, planned.charter, allowed_usd, planned.choice)
    return Outcome("idle", why=work.why, plan=estimate)
