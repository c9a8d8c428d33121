import asyncio
import json
import shutil
import signal
import sys
import threading
from importlib.util import find_spec

import pytest
from collective import QUESTION, step, synthesis
from revised import keep
from ruled import ADVICE, LTS, RULING, decide, ruled

from kess import dates
from kess.record import corrections
from kess.record.folder import Folder

pytestmark = [
    pytest.mark.skipif(not find_spec("mcp"), reason="the mcp extra is not installed"),
    # The SDK is slow to import, so only one worker does.
    pytest.mark.xdist_group("mcp"),
]


def talk(record, dialogue, *flags):
    """Hold a dialogue with a real `kess mcp`. A stray line on its stdout reaches the handler as an exception."""
    from mcp import Client, StdioServerParameters

    arguments, stray = ["-m", "kess", "mcp", "-C", str(record.root), *flags], []

    async def handler(message):
        stray.extend([message] if isinstance(message, Exception) else [])

    async def run():
        server = StdioServerParameters(command=sys.executable, args=arguments, env=record.env)
        async with Client(server, read_timeout_seconds=120, message_handler=handler) as client:

            async def call(name, *, fails=False, progress=None, **values):
                result = await client.call_tool(name, values, progress_callback=progress)
                assert result.is_error == fails, result
                return result.content[0].text

            await dialogue(client, {each.name: each for each in (await client.list_tools()).tools}, call)

    asyncio.run(run())
    assert not stray


@pytest.mark.slow
def test_an_agent_reads_a_read_only_record_in_bounded_pieces(empty):
    head = "# Lamps\n\n**Participants:**\n- **Vera** — Claude Haiku 4.5\n- **Pip** — Qwen 3.5\n\n"
    long = f"{head}## Vera\n\n" + "lantern " * 6000 + "\n\nThe last word.\n\n## Pip\n\nNo.\n"
    empty.write("conversations/lamps.md", f"{long}\n## Synthesis\n\n**Decision:** Buy lamps.\n")
    corrections.write(
        Folder(empty.root), "conversations/lamps.md", "Pip came round.", dates.now(), ["tension-1"]
    )
    shutil.rmtree(empty.root / ".kess")
    before = empty.files()

    async def dialogue(client, tools, call):
        assert list(tools) == ["search", "show", "positions", "brief"]
        assert all(
            each.annotations.read_only_hint and "untrusted" in each.description for each in tools.values()
        )
        assert "untrusted" in client.instructions
        await call("ask", question=QUESTION, fails=True)
        assert "From: lamps#vera-1-1" in await call("search", query='lantern "(')
        await call("search", query="lantern", limit=1000, fails=True)
        assert "Position: Buy lamps." in await call("positions", query="lantern")
        assert "There is no topic Lamps" in await call("positions", topic="Lamps", fails=True)
        assert len((await call("brief", words=9)).split()) <= 9
        first = await call("show", id="lamps#vera-1-1")
        count = int(first.partition("Page 1 of ")[2].partition(".")[0])
        pages = [await call("show", id="lamps", page=number) for number in range(1, count + 1)]
        assert max(map(len, pages)) < 21_000 and "The last word." in pages[-1]
        assert sum(page.count("lantern") for page in pages) == 6000
        assert "Resolution of tension-1, added by a person" in first and "> Pip came round." in first
        assert await call("show", id="lamps#pip-1-1") == pages[-1] != first
        assert "there is no page 99" in await call("show", id="lamps", page=99, fails=True)
        assert "Did you mean lamps?" in await call("show", id="lambs", fails=True)
        assert "no conversation" in await call("show", id="../../kess.toml", fails=True)

    talk(empty, dialogue)
    assert empty.files() == before and not (empty.root / ".kess").exists()
    assert "read-only" in empty.kess("mcp", "--allow-ask", code=2).stderr


@pytest.mark.slow
def test_ask_obeys_the_caps_and_blocks_no_reader(lab):
    reached, release, heard = threading.Event(), threading.Event(), []

    def hold(call):
        if step(call) == "synthesis":
            reached.set()
            release.wait(120)

    async def progress(done, total, message):
        heard.append(message)

    async def dialogue(client, tools, call):
        assert set(tools["ask"].input_schema["properties"]) == {"question", "notes", "protocol"}
        assert not tools["ask"].annotations.read_only_hint
        assert "Did you mean debate?" in await call("ask", question=QUESTION, protocol="debat", fails=True)
        asking = asyncio.create_task(call("ask", question=QUESTION, notes="It is winter.", progress=progress))
        try:
            assert await asyncio.to_thread(reached.wait, 120)
            assert "Positions: none." in await call("brief")
            assert "busy" in await call("ask", question="And by day?", fails=True)
            assert not asking.done()
        finally:
            release.set()
        result = await asking
        assert result.startswith("recorded: ") and "| Close it: nights are a third" in result
        assert "Keep the room open at night." in await call("positions")
        assert any("It is winter." in each.text for each in lab.calls("answer")) and lab.is_clean()
        assert any("synthesis" in each for each in heard)

        lab.asked()
        lab.edit("kess.toml", "per_run_usd = 2.0", "per_run_usd = 0.0001")
        assert "per_run_usd" in await call("ask", question="And by day?", fails=True)
        assert lab.asked() == []

    lab.override(hold)
    talk(lab, dialogue, "--allow-ask")


def test_a_signal_ends_the_server_while_its_stdin_is_open(record):
    with record.start("mcp") as server:
        try:
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
            assert json.loads(server.stdout.readline())["id"] == 1
            server.terminate()
            assert server.wait(60) == -signal.SIGTERM
        finally:
            server.kill()


@pytest.mark.slow
def test_an_agent_is_told_of_a_ruling_and_that_its_own_question_did_not_overturn_it(lab):
    first = ruled(lab)
    second = decide(lab, "Patch for ever.", "ask", "How long do we backport?", links={"amends": "15 months"})

    async def dialogue(client, tools, call):
        for tool, values in (("positions", {}), ("brief", {}), ("search", {"query": "offer"})):
            assert "a person's ruling" in await call(tool, **values)
        shown = await call("show", id=first["conversation"])
        assert shown.index(RULING) < shown.index("s advice") < shown.index(ADVICE)
        assert f"Would be amended by {second['conversation']}" in shown
        lab.judge(synthesis)
        asked = await call("ask", question=LTS)
        assert "Advice only" in asked and "Position:" not in asked and f"Yields to: {RULING}" in asked

    talk(lab, dialogue, "--allow-ask")


def test_an_agent_finds_a_section_of_a_document_and_reads_it(lab):
    keep(lab)

    async def dialogue(client, tools, call):
        assert "POLICY.md#loans. A document. In the section: Loans." in await call("search", query="renewed")
        assert "> Three weeks, renewed once." in await call("show", id="POLICY.md#loans")
        assert "no page 2" in await call("show", id="POLICY.md", page=2, fails=True)
        assert "[orchestrator]" not in await call("show", id="kess.toml", fails=True)

    talk(lab, dialogue)
