"""A seat on a Claude subscription: each call is one run of Anthropic's own program, in an empty folder."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kess.errors import KessError
from kess.models import claude_events, hearing
from kess.models.call import CallError, Reply, Request
from kess.models.providers import CLAUDE_CODE, PROGRAM_VARIABLE, Endpoint, setting
from kess.models.relax import in_words
from kess.text import one_line

# The oldest release under which the flags below are tested. An older one may pass over what keeps a prompt text.
OLDEST = (2, 1, 358)
NO_TOOLS = (
    "cannot use tools, which --context, --research and a thread's `context` need. "
    "Attach the files with --file instead, or seat another model."
)
_START_SECONDS = 30
_GRACE_SECONDS = 5
_CHUNK_BYTES = 65_536
# An alias such as `opus` has no price, and no receipt could show that the right model answered.
_MODEL = re.compile(r"claude(-[a-z0-9]{1,20}){1,8}")

_FLAGS = (
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--safe-mode",
    "--tools=",
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--max-turns=1",
    # Any reply passes this, so one that is cut off or empty is not followed by up to three more requests.
    "--max-budget-usd=0.000001",
)
_SETTINGS = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # It reads no file that a prompt names, and says nothing of this machine or of the model's name.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    # One try, with the prompt whole and at the plain price, since kess reserves for no more.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_RETRY": "1",
    "DISABLE_COMPACT": "1",
    "DISABLE_PROMPT_CACHING": "1",
    # No other model takes the seat.
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
}
# What it needs to start, to reach the service and to find its own sign-in.
# ANTHROPIC_API_KEY is not among them: the program would bill that key instead of the subscription.
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "TZ", "SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
    *("CLAUDE_CONFIG_DIR", CLAUDE_CODE.key_variable, CLAUDE_CODE.url_variable),
)


class ClaudeCode:
    def __init__(self, name: str) -> None:
        if not _MODEL.fullmatch(name):
            raise KessError(
                f'"{one_line(name, 80)}" is no model for claude-code. '
                "Write its full id, as in claude-code/claude-sonnet-5-6."
            )
        self._endpoint = Endpoint(CLAUDE_CODE, name, setting(CLAUDE_CODE.url_variable), "")
        self._program = _program()
        self._version = _version(self._program)

    async def complete(self, request: Request) -> Reply:
        if request.tools:
            raise CallError(f"A seat on claude-code {NO_TOOLS}", "request")
        # Without `client_composed`, it would read the file of an @path, and take a leading / for a command.
        message = {"role": "user", "content": _prompt(request)}
        line = json.dumps({"type": "user", "client_composed": True, "message": message})
        with tempfile.TemporaryDirectory(prefix="kess-", ignore_cleanup_errors=True) as scratch:
            system, empty = Path(scratch, "system"), Path(scratch, "empty")
            system.write_text(request.system, encoding="utf-8", errors="replace", newline="")
            empty.mkdir()
            command = [
                self._program,
                *_FLAGS,
                f"--model={self._endpoint.name}",
                f"--system-prompt-file={system}",
            ]
            if request.effort:
                command.append(f"--effort={'low' if request.effort == 'none' else request.effort}")
            if hearing.is_wanted():
                command.append("--include-partial-messages")
            own = {"CLAUDE_CODE_TMPDIR": scratch, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens)}
            output, complaint = await _run(command, f"{line}\n", empty, _environment() | own)
        return claude_events.reply(self._endpoint, output, complaint, self._added(request))

    async def check(self) -> None:
        """The program has given its version already, and only a call can show whether it is signed in."""

    async def close(self) -> None:
        """No program outlives its call."""

    def _added(self, request: Request) -> str:
        added = (
            f"Claude Code {self._version} adds a line with its version, a sentence that calls the model a Claude "
            "agent, the date and, if its sign-in has one, the account's e-mail address."
        )
        if len(request.messages) > 1:
            added += " The messages were sent as one, each under the name of its role."
        if request.schema:
            added += " The schema was spelt out at the end of the prompt."
        return added


def _program() -> str:
    named = setting(PROGRAM_VARIABLE)
    if not named:
        raise KessError(
            f"A seat on claude-code runs a program, and only one that you name. Set {PROGRAM_VARIABLE}=claude, "
            "or to the program's full path."
        )
    found = shutil.which(named)
    # A relative path would be looked for in the record, which may be a stranger's.
    if not (found and Path(found).is_absolute()):
        raise KessError(
            f"{PROGRAM_VARIABLE} is neither a program on the PATH nor the full path of one. "
            "Install Claude Code, and set it to what `command -v claude` prints."
        )
    return found


def _version(program: str) -> str:
    said = b""
    with tempfile.TemporaryDirectory(prefix="kess-") as empty, suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(
            [program, "--version"],
            input=b"",
            capture_output=True,
            cwd=empty,
            env=_environment(),
            timeout=_START_SECONDS,
            check=True,
        ).stdout
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)\S* \(Claude Code\)", said)
    if not found:
        raise KessError(
            f"The program in {PROGRAM_VARIABLE} does not answer --version as Claude Code does. "
            "Check the variable, or install Claude Code again."
        )
    numbers = tuple(map(int, found.groups()))
    version, oldest = ".".join(map(str, numbers)), ".".join(map(str, OLDEST))
    if numbers < OLDEST:
        raise KessError(
            f"Claude Code is at {version}, and a seat needs {oldest} or later. Run `claude update`."
        )
    return version


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    return inherited | _SETTINGS


def _prompt(request: Request) -> str:
    """The program takes one message, and would enforce a schema only through a tool and further requests."""
    parts = [message.content for message in request.messages]
    if len(parts) > 1:
        parts = [f"<{message.role}>\n{message.content}\n</{message.role}>" for message in request.messages]
    if request.schema:
        parts.append(in_words(request.schema))
    return "\n\n".join(parts)


async def _run(
    command: Sequence[str], stdin: str, folder: Path, environment: Mapping[str, str]
) -> tuple[bytes, bytes]:
    """What the program wrote to stdout and stderr. Cancelling this ends it."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        message = f"Claude Code could not be started ({error.strerror}). Check {PROGRAM_VARIABLE}."
        raise CallError(message, "access") from None
    assert process.stdin and process.stdout and process.stderr
    # The pipe takes it all, and hands it over as the program reads.
    process.stdin.write(stdin.encode())
    process.stdin.close()
    try:
        output, complaint, _ = await asyncio.gather(
            _heard(process.stdout), process.stderr.read(), process.wait()
        )
    except asyncio.CancelledError:
        await _end(process)
        raise
    return output, complaint


async def _heard(stdout: asyncio.StreamReader) -> bytes:
    """All of the output. Its text is heard line by line, and a line may be too long for `readline`."""
    output, heard = bytearray(), 0
    while chunk := await stdout.read(_CHUNK_BYTES):
        output += chunk
        if b"\n" in chunk:
            end = output.rindex(b"\n")
            hearing.hear(claude_events.text_in(bytes(output[heard:end])))
            heard = end
    return bytes(output)


async def _end(process: asyncio.subprocess.Process) -> None:
    """End its whole group, since it may run under a wrapper. SIGTERM first lets it finish writing its own files."""
    send = getattr(os, "killpg", os.kill)
    try:
        with suppress(OSError, TimeoutError):
            send(process.pid, signal.SIGTERM)
            await asyncio.wait_for(process.communicate(), _GRACE_SECONDS)
    finally:
        if process.returncode is None:
            with suppress(OSError):
                send(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            await process.wait()
