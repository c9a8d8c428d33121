"""What the tests and the benchmark of memory share: past conversations, made without a run."""

import zlib

from kess.markdown import Block, Section
from kess.orchestrator.briefing import recall
from kess.record import conversation
from kess.record.conversation import Conversation, Document, Participant
from kess.record.folder import Folder
from kess.record.minutes import Plan


def decided(record, title, position, day="2026-01-01", body="Nothing more."):
    """Write a conversation in which Odile spoke, and return its path."""
    name = f"{day}-past-{zlib.crc32(title.encode()):08x}"
    speaker = Participant("odile", "Odile", "old/heron-7b", "heron-7b-0314", "answered")
    front = Conversation(
        id=name,
        path=conversation.file_of(name),
        title=title,
        date=f"{day}T08:00:00Z",
        protocol="independent",
        status="complete",
        position=position,
        participants=(speaker,),
        orchestrator=speaker,
    )
    sections = [Section("Odile", (Block("point", body, "odile-1-1"),), "odile-1")]
    record.write(front.path, conversation.write(Document(front, sections)))
    return front.path


def recalled(record, outcome):
    """What the plan of this conversation froze."""
    plans = (each for each in record.receipts("plan") if each["conversation"] == outcome["conversation"])
    return next(plans).get("recalled", [])


def brief(record, question):
    """What a run would recall now."""
    folder = Folder(record.root)
    config = folder.config()
    plan = Plan("new", question, "", None, "independent", config.orchestrator, config.agents, 1, "", None, "")
    return recall.recall(folder, config, plan)
