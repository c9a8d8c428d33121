"""What the rest of kess may ask about a protocol, so that it need not know any by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kess.record.minutes import Plan


@dataclass(frozen=True, kw_only=True)
class Traits:
    """Each built-in protocol declares its own as `TRAITS`.

    A plugin has the defaults, because a record must read the same whether or not the plugin is installed.
    """

    # Its seats are roles that the agents play, named like `Critic (Vera)`.
    has_roles: bool = False
    # In a round all speak at once. A turn is one speaker's, who answers the turn before.
    stage: Literal["round", "turn"] = "round"
    # Each setting with its default. Only one that has `frame` takes a decision frame.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Which judges write its synthesis. Without one, its answers cannot be judged anew.
    judges: Literal["any", "large", "none"] = "any"
    # Its judge reads a tally of votes beside the answers.
    judge_reads_tally: bool = False
    # Each agent answers once, under a framing of its own.
    has_framings: bool = False
    # People's comments in a discussion join in between its rounds.
    hears_people: bool = False
    # The heading of its section that says who changed position in each round.
    changes_heading: str | None = None
    # The most rounds of tool calls in each of its steps that has tools.
    tool_steps: Callable[[Plan], Mapping[str, int]] = lambda plan: {}

    @property
    def takes_frame(self) -> bool:
        return "frame" in self.settings

    def setting(self, plan: Plan, name: str) -> Any:
        """The plan's value for a setting, or else the default."""
        return plan.settings.get(name, self.settings[name])
