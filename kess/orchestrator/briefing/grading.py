"""Each agent's track record in one coarse word, for the judge."""

from collections import defaultdict

from kess.config import Config
from kess.orchestrator.briefing.horizon import Horizon
from kess.record.folder import Folder
from kess.record.minutes import Graded, Plan
from kess.views import predictions, scores, track
from kess.views.scores import Scored
from kess.views.standing import Standing

# A Brier score that is this near to the base rate's is about as good.
MARGIN = 0.05


def graded(folder: Folder, config: Config, plan: Plan) -> tuple[Graded, ...]:
    """Those with enough of this record's own outcomes, under the model that last answered to what they now request."""
    if not config.track_record or plan.orchestrator.brief:
        return ()
    only = Horizon.of(folder, plan.replays).conversations if plan.replays else None
    forecasts: dict[tuple[str, str], list[Scored]] = defaultdict(list)
    last_served = {}
    for summary, _ in track.sources(Standing(folder, config, only)):
        for predicted in predictions.of(summary.front(), config.id):
            for (member, model), forecast in track.scored(summary, predicted, predicted.outcome):
                if not member.judged:
                    forecasts[member.name, model].append(forecast)
                    if not member.substituted:
                        last_served[member.name, member.requested] = model
    found = []
    for agent in plan.agents:
        model = last_served.get((agent.name, agent.model), "")
        own = forecasts[agent.name, model]
        if len({forecast.prediction for forecast in own}) >= track.ENOUGH:
            found.append(Graded(agent.id, model, _grade(own)))
    return tuple(found)


def _grade(forecasts: list[Scored]) -> str:
    lead = scores.base_brier(forecasts).value - scores.brier(forecasts).value
    if abs(lead) <= MARGIN:
        return "level"
    return "better" if lead > 0 else "worse"
