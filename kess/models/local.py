"""The embedded model: llama.cpp in this process."""

import asyncio
import contextvars
import mmap
import os
import re
import secrets
import struct
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kess import extras
from kess.errors import KessError
from kess.models import hearing, hub, tooling, weights
from kess.models.call import CallError, Fault, Reply, Request, Usage

# Memory for the window is taken at the start: 1.5 GB at this size for SmolLM2-1.7B.
WINDOW = 8192
# Past this, memory is the limit and more threads only wait on each other.
MAX_THREADS = 8
# A cancellation is noticed between batches of the prompt.
BATCH = 128

SAMPLING = {"top_p": 0.9, "min_p": 0.05}
# DRY keeps prose from looping. Under a schema it would punish the faithful repeat of a point or an id.
PROSE = {"temperature": 0.6, "dry_multiplier": 0.8, "dry_allowed_length": 4, "dry_penalty_last_n": 512}
STRUCTURED = {"temperature": 0.2}
# Anchored at both ends, with no look-around and no escape but a full stop.
PLAIN_PATTERN = re.compile(r"\^(?:\\\.|(?!\(\?)[^\\])*\$")
NO_MATCH = "(?!)"


@dataclass(frozen=True)
class Header:
    """What the adapter needs to know of a GGUF. `controls` are its control tokens, such as `<|im_end|>`."""

    window: int
    quant: str
    controls: tuple[str, ...]


class Embedded:
    """A model from the hub or a file, answering one request at a time."""

    def __init__(self, name: str, root: Path) -> None:
        extras.require("local", "The embedded model")
        self._source = weights.locate(name, root)
        self._name = name
        self._server: Any = None
        self._stops: set[threading.Event] = set()

    def prepare(self) -> None:
        """Download, convert and load, as far as that is not done yet."""
        if self._server is not None:
            return
        file = weights.fetch(self._source, self._name)
        try:
            header = _read_header(file)
            self._window = min(window(), header.window)
            print(f"Loading {self._label()} ({header.quant}).", file=sys.stderr)
            self._server = _start(file, self._window)
        except (OSError, ValueError, LookupError, TypeError, RuntimeError, struct.error):
            raise KessError(
                f"local/{self._name} could not be loaded: {file} is damaged, is not a GGUF chat model that "
                "this llama.cpp knows, or does not fit in memory. Delete it and get it again, "
                "run `pip install -U xllamacpp`, or name a smaller model."
            ) from None
        self._served = f"{self._label()}:{header.quant}"
        controls = "|".join(re.escape(token) for token in header.controls)
        self._controls = re.compile(controls or NO_MATCH)
        # On a CPU, parallel slots write no faster, and each would read a shared prefix for itself.
        self._queue = ThreadPoolExecutor(1, "kess-local")

    async def check(self) -> None:
        try:
            await asyncio.to_thread(weights.confirm, self._source)
        except KessError as error:
            fault: Fault = "outage" if isinstance(error, hub.Unreachable) else "access"
            raise CallError(str(error), fault) from None

    async def complete(self, request: Request) -> Reply:
        if self._server is None:
            raise CallError("The embedded model is not loaded: call prepare() first.", "access")
        if request.tools:
            return await tooling.by_choice(self.complete, request)
        stop = threading.Event()
        self._stops.add(stop)
        try:
            # The context says who hears this call.
            job = self._queue.submit(contextvars.copy_context().run, self._generate, request, stop)
            return await asyncio.wrap_future(job)
        finally:
            stop.set()
            self._stops.discard(stop)

    async def close(self) -> None:
        if self._server is None:
            return
        for stop in self._stops:
            stop.set()
        # Freeing the model under a running request would crash the process.
        await asyncio.to_thread(self._queue.shutdown)
        self._server = None

    def _label(self) -> str:
        """The name as it may be committed: without a quantisation, or a folder of this machine."""
        if isinstance(self._source, hub.Hosted):
            return self._name.partition(":")[0]
        return Path(self._name).name if Path(self._name).is_absolute() else self._name

    def _plain(self, text: str) -> str:
        """Text in which a zero-width space keeps `<|im_end|>` and its like from being control tokens."""
        text = text.encode(errors="replace").decode()
        return self._controls.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def _body(self, request: Request) -> dict[str, Any]:
        turns = [("system", request.system)] if request.system else []
        turns += [(message.role, message.content) for message in request.messages]
        body: dict[str, Any] = {
            "messages": [{"role": role, "content": self._plain(text)} for role, text in turns],
            "max_tokens": request.max_tokens,
            "seed": secrets.randbits(31),
            **SAMPLING,
            **(PROSE if request.schema is None else STRUCTURED),
            "chat_template_kwargs": {"enable_thinking": False},
            # The callback is the only way to stop, and these have it called for each batch and token.
            "stream": True,
            "return_progress": True,
            "stream_options": {"include_usage": True},
        }
        if request.schema is not None:
            schema = _enforceable(request.schema)
            body["response_format"] = {"type": "json_schema", "json_schema": {"schema": schema}}
        return body

    def _generate(self, request: Request, stop: threading.Event) -> Reply:
        chunks: list[Any] = []

        def receive(chunk: Any) -> bool:
            for part in chunk if isinstance(chunk, list) else [chunk]:
                chunks.append(part)
                for choice in part.get("choices", []):
                    hearing.hear(choice["delta"].get("content"))
            return stop.is_set()

        try:
            if not stop.is_set():
                self._server.handle_chat_completions(self._body(request), receive)
        except (RuntimeError, ValueError, TypeError) as error:
            chunks.append({"error": {"message": str(error)}})
        for chunk in chunks:
            if "error" in chunk or "code" in chunk:
                raise self._fault(chunk.get("error", chunk), request)
        return self._reply(chunks)

    def _fault(self, error: Any, request: Request) -> CallError:
        if error.get("type") == "exceed_context_size_error":
            return CallError(
                f"The prompt has {error['n_prompt_tokens']} tokens, and the embedded model's window holds "
                f"{self._window}. Shorten the question or its context, or seat a model with a larger "
                "window (see KESS_LOCAL_WINDOW).",
                "request",
            )
        cause = " ".join(str(error.get("message")).split())[:200]
        if request.schema is not None and re.search("schema|grammar|sampler", cause, re.IGNORECASE):
            return CallError(f"llama.cpp cannot enforce this schema: {cause}", "schema")
        return CallError(f"llama.cpp turned down the request: {cause}. Try another model.", "request")

    def _reply(self, chunks: list[Any]) -> Reply:
        choices = [choice for chunk in chunks for choice in chunk.get("choices", [])]
        finishes = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
        if not finishes:
            raise CallError("The embedded model stopped before the end of its reply. Run again.", "outage")
        usage = None
        if counts := chunks[-1].get("usage"):
            cached = counts.get("prompt_tokens_details", {}).get("cached_tokens", 0)
            usage = Usage(counts["prompt_tokens"] - cached, counts["completion_tokens"], cache_read=cached)
        return Reply(
            text="".join(choice["delta"].get("content") or "" for choice in choices),
            served=self._served,
            stop="length" if finishes[0] == "length" else "end",
            usage=usage,
            reasoning="".join(choice["delta"].get("reasoning_content") or "" for choice in choices),
        )


def _enforceable(schema: Any) -> Any:
    """The schema without patterns that llama.cpp might skip with a warning on stderr."""
    if isinstance(schema, list | tuple):
        return [_enforceable(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    kept = {key: _enforceable(value) for key, value in schema.items()}
    pattern = kept.get("pattern")
    if isinstance(pattern, str) and not PLAIN_PATTERN.fullmatch(pattern):
        del kept["pattern"]
    return kept


def window() -> int:
    """How many tokens an embedded model is given, unless it was trained for fewer."""
    wanted = os.environ.get("KESS_LOCAL_WINDOW") or str(WINDOW)
    if not re.fullmatch(r"[0-9]{1,9}", wanted) or int(wanted) < 256:
        raise KessError(f"KESS_LOCAL_WINDOW is {wanted!r}. Set it to a number of tokens, at least 256.")
    # llama.cpp would round up to a multiple of 256.
    return int(wanted) // 256 * 256


def _start(file: Path, tokens: int) -> Any:
    # Threads that spin while they wait halve the speed once another program takes a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.n_ctx = tokens
    params.n_batch = params.n_ubatch = BATCH
    params.n_parallel = 1
    params.ctx_shift = False
    params.fit_params = False
    params.warmup = False
    params.cache_ram_mib = 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.verbosity = -1
    # The binding always listens. Port 0 takes a free one, and nobody is told the key.
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [secrets.token_hex(32)]
    params.ui = params.endpoint_slots = False
    params.n_threads_http = 1
    # The alias is shown without a key, and would otherwise be the file's path.
    params.model_alias = {"kess"}
    return xllamacpp.Server(params)


def _threads() -> int:
    """The cores that this process may use: with more threads, llama.cpp is many times slower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text(encoding="ascii").split()
        cores = min(cores, max(1, int(quota) // int(period)))
    return min(cores, MAX_THREADS)


def _read_header(file: Path) -> Header:
    """Read a GGUF's metadata, for which the gguf package's reader takes many seconds."""
    import gguf

    # From GGUF's number for each type of scalar to its code in `struct`.
    scalars = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:

        def number(code: str) -> Any:
            return struct.unpack(f"<{code}", data.read(struct.calcsize(f"<{code}")))[0]

        def value(kind: int) -> Any:
            if kind == gguf.GGUFValueType.STRING:
                return data.read(min(number("Q"), len(data))).decode(errors="replace")
            if kind == gguf.GGUFValueType.ARRAY:
                inner, count = number("I"), number("Q")
                return [value(inner) for _ in range(count)]
            return number(scalars[kind])

        if data.read(4) != b"GGUF":
            raise ValueError("not a GGUF")
        # Past the version and the count of tensors, to the count of fields.
        data.seek(16)
        fields = {}
        for _ in range(number("Q")):
            key = value(gguf.GGUFValueType.STRING)
            fields[key] = value(number("I"))

    quants = {kind.value: kind.name.split("_", 1)[-1] for kind in gguf.LlamaFileType}
    tokens = zip(fields["tokenizer.ggml.tokens"], fields.get("tokenizer.ggml.token_type", []), strict=False)
    architecture = fields["general.architecture"]
    return Header(
        window=fields[f"{architecture}.context_length"],
        quant=quants.get(fields.get("general.file_type", -1), "unknown"),
        controls=tuple(text for text, kind in tokens if kind == gguf.TokenType.CONTROL and len(text) > 1),
    )
