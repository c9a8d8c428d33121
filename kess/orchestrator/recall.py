"""Memory: what the record has already decided about a question, as a brief of bounded size."""

from kess.config import Config
from kess.record.conversation import Conversation
from kess.record.folder import Folder
from kess.record.minutes import Plan, Recalled


def recall(folder: Folder, config: Config, plan: Plan) -> tuple[Recalled, ...]:
    return ()


def remember(folder: Folder, config: Config, front: Conversation) -> None:
    """Called once a conversation is committed. Never raises."""
