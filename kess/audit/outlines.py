"""What the record of each built-in protocol must look like.

This table names the protocols, and does not ask them for their traits. The audit is a second opinion on the
code that wrote a record, so a mistake in a protocol must not become what the audit expects.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outline:
    protocol: str
    # False for a plugin's protocol, which may seat and order its turns as it likes.
    built_in: bool = True
    # Its seats are roles that the agents play. Otherwise every agent has a first turn under its own name.
    has_roles: bool = False
    # Each turn's section shows the framing that it answered.
    has_framings: bool = False
    # The program may remark on any turn, though it had no tools and was not cut short.
    has_remarks: bool = False
    # How many sections its own workings take, apart from those of its claims.
    workings: int = 0
    # With more than one proposer, a vote takes one more section.
    votes_on_proposals: bool = False
    # Its position is a sentence from a speaker's own point.
    lifts_position: bool = False
    # Its verdict is the winner of a matrix, and no word of the judge's.
    computes_verdict: bool = False


_BUILT_IN = (
    Outline("independent", has_framings=True),
    Outline("rounds", workings=1),
    Outline("perspectives", has_roles=True, has_remarks=True),
    Outline("consortium", has_roles=True, workings=3, computes_verdict=True),
    Outline("debate", has_roles=True, workings=1, votes_on_proposals=True, lifts_position=True),
    Outline("council", has_framings=True, workings=1),
)


def outline_of(protocol: str) -> Outline:
    for outline in _BUILT_IN:
        if outline.protocol == protocol:
            return outline
    return Outline(protocol, built_in=False, has_remarks=True)
