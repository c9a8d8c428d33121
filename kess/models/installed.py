"""A model from a provider that an installed package adds, held to what the built-in adapters promise."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from kess import plugins
from kess.errors import KessError
from kess.models import faults, tooling
from kess.models.call import CallError, Model, Reply, Request, Usage
from kess.models.providers import scrub


class Installed:
    def __init__(self, provider: str, name: str) -> None:
        self._provider = provider
        make = plugins.load(plugins.PROVIDERS, provider)
        if not callable(make):
            raise self._broken("cannot be called with a model's name")
        try:
            self._model: Model = make(name)
        except KessError as error:
            raise KessError(scrub(f"{provider}/{name}: {error}")) from None
        except Exception as error:
            raise self._broken(f"failed to make {name} with {plugins.traced(error)}") from error
        for method in ("complete", "check", "close"):
            if not callable(getattr(self._model, method, None)):
                raise self._broken("gave no kess.extend.Model, which has complete, check and close")

    async def complete(self, request: Request) -> Reply:
        """A plugin is never sent tools. Its model picks an action as JSON, or just answers if it takes no schema."""
        if not request.tools:
            return await self._complete(request)
        try:
            return await tooling.by_choice(self._complete, request)
        except CallError as error:
            if error.fault != "schema" or error.billed:
                raise
            return await tooling.by_choice(self._complete, replace(request, must_answer=True))

    async def _complete(self, request: Request) -> Reply:
        with self._as_faults():
            reply = await self._model.complete(request)
        if flaw := _flaw(reply):
            raise CallError(str(self._broken(f"returned {flaw}")), "access", billed=True)
        usage = None
        if used := reply.usage:
            usage = faults.counted(used.input, used.output, used.cache_read, used.cache_write)
        return faults.storable(reply.text, reply.served, reply.stop, usage)

    async def check(self) -> None:
        with self._as_faults():
            await self._model.check()

    async def close(self) -> None:
        # The work is recorded by now, and its outcome must still be told.
        with suppress(Exception):
            await self._model.close()

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        """Turn whatever the plugin raises into a CallError that holds no key."""
        try:
            yield
        except CallError as error:
            error.args = (scrub(str(error)),)
            raise
        except Exception as error:
            # Nobody knows whether the server did the work, so the budget assumes that it did.
            message = str(self._broken(f"failed with {plugins.traced(error)}"))
            raise CallError(message, "access", billed=True) from error

    def _broken(self, fault: str) -> KessError:
        return plugins.broken(plugins.PROVIDERS, self._provider, fault)


def _flaw(reply: object) -> str:
    """What is wrong with the value that a plugin returned, or empty if nothing is."""
    if not (isinstance(reply, Reply) and isinstance(reply.text, str)):
        return "no kess.extend.Reply"
    if reply.stop not in ("end", "length", "refusal"):
        return "a stop other than end, length or refusal"
    if not isinstance(reply.usage, Usage | None):
        return "a usage that is no kess.extend.Usage"
    return ""
