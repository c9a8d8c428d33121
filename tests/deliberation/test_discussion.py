import asyncio
from types import SimpleNamespace

import pytest

from kess import dates
from kess.config import Seat
from kess.deliberation.discussion import Remark, hear
from kess.record import receipts
from kess.record.folder import Folder
from kess.record.journal import Journal
from kess.record.minutes import Plan
from kess.record.speech import spoken


@pytest.mark.parametrize("tag", ["<think>", "</think>", "<Thinking>", "<thought>"])
def test_a_person_who_writes_a_trace_tag_loses_no_word(tmp_path, tag):
    async def listen(heard):
        return [Remark("1", "ada", f"Our parser trips on {tag} every night.", "")]

    seat = Seat("kess", "Kess", "lab/k")
    plan = Plan("2026-12-25-x-0000", "Why?", "", None, "rounds", seat, (), 1, "", None, "")
    journal = Journal(Folder(tmp_path), receipts.Attempt(receipts.new_run(dates.now()), plan), ())
    [turn] = asyncio.run(hear(SimpleNamespace(listen=listen), journal, 1))
    assert turn.text.replace("\u200b", "") == f"Our parser trips on {tag} every night."
    assert spoken(turn.text) == turn.text
