"""The ways to deliberate. Each is one module with `TRAITS`, `run` and `steps`."""

from collections.abc import Mapping
from typing import Any

from kess.config import Seat
from kess.deliberation.protocols import consortium, council, debate, independent, perspectives, rounds
from kess.deliberation.protocols.plugin import Installed, Protocol
from kess.deliberation.protocols.traits import Traits
from kess.errors import KessError
from kess.record.minutes import LOOK, Plan
from kess.text import did_you_mean, listing

__all__ = ["Protocol", "Traits"]

_BUILT_IN = {
    "independent": independent,
    "rounds": rounds,
    "perspectives": perspectives,
    "consortium": consortium,
    "debate": debate,
    "council": council,
}
PROTOCOLS = tuple(_BUILT_IN)
DEFAULT = "independent"
# The one that --frame chooses, where no protocol is named.
FOR_FRAME = "consortium"

installed = Installed(reserved=(*PROTOCOLS, LOOK))


def named(name: str) -> Protocol:
    """The protocol to run. This loads a plugin, if the name is one's."""
    if module := _BUILT_IN.get(name):
        return Protocol(module.run, module.steps)
    known = [*PROTOCOLS, *installed.names()]
    if name not in known:
        hint = did_you_mean(name, known) or f" Use {listing(known, 'or')}."
        raise KessError(f"There is no protocol {name}.{hint}")
    return installed.named(name)


def traits_of(name: str | None) -> Traits:
    """A name that is not built in has the default traits. This never loads a plugin."""
    module = _BUILT_IN.get(name or "")
    return module.TRAITS if module else Traits()


def settings_for(
    name: str, configured: Mapping[str, Mapping[str, Any]], frame: Mapping[str, Any] | None
) -> dict[str, Any]:
    """What a plan stores: the protocol's table in kess.toml, and the frame if it takes one."""
    settings = dict(configured.get(name, {}))
    if frame and traits_of(name).takes_frame:
        settings["frame"] = frame
    return settings


def require_takes_frame(name: str) -> None:
    if not traits_of(name).takes_frame:
        raise KessError(f"--frame is for the {FOR_FRAME} protocol, not for {name}.")


def require_judgeable(name: str, judge: Seat, conversation: str) -> None:
    """Raise KessError unless `judge` can write a new synthesis of a conversation held under this protocol."""
    judges = traits_of(name).judges
    if judges == "none":
        raise KessError(f"The {name} protocol has no synthesis. Replay {conversation} whole.")
    if judges == "large" and judge.brief:
        raise KessError(
            f"The {name} protocol has no synthesis with a small judge. Replay {conversation} whole."
        )


def tool_steps(step: str, plan: Plan) -> int:
    """The most rounds of tool calls that one of a protocol's `steps` takes, where there are tools."""
    # Every built-in protocol is asked, since one protocol or a plugin may borrow another's step.
    return max(traits_of(name).tool_steps(plan).get(step, 0) for name in PROTOCOLS)
