"""What the templates ask about a disagreement."""

from kess import legacy
from kess.record.conversation import Participant
from kess.record.disagreements import Disagreement
from kess.views.standing import Standing


def is_earlier(standing: Standing, disagreement: Disagreement) -> bool:
    """Whether a later decision has superseded the one in which it arose."""
    return disagreement.path in standing.later


def named_in(standing: Standing, disagreement: Disagreement) -> list[Participant]:
    """The speakers whom an older document's disagreement names. One that kess recorded cites their points."""
    if disagreement.type != "unstated":
        return []
    speakers = standing.by_path[disagreement.path].front().participants
    named = legacy.named_in(disagreement.claim, [speaker.name for speaker in speakers])
    return [speaker for speaker in speakers if speaker.name in named]
