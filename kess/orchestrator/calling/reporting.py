"""Handing progress to a run's listener, in order and on a thread of its own, so that it cannot harm a call."""

import asyncio
import logging
from concurrent.futures import Future, ThreadPoolExecutor

from kess.deliberation.calls import Ask
from kess.orchestrator.outcome import Listener, Progress

log = logging.getLogger("kess")


class Reports:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._thread = ThreadPoolExecutor(1, "kess-listener")
        self._has_failed = False

    def send(self, conversation: str, ask: Ask, state: str, words: str) -> Future[None]:
        """The future is done once the listener has had the event."""
        seat, done = ask.seat, not state.startswith("asking")
        event = Progress(conversation, ask.turn, seat.name, seat.model, ask.step, state, done, words)
        return self._thread.submit(self._hand_over, event)

    async def delivered(self) -> None:
        """Wait until the listener has had every event so far."""
        await asyncio.wrap_future(self._thread.submit(lambda: None))

    def _hand_over(self, event: Progress) -> None:
        try:
            self._listener(event)
        except Exception as error:
            if not self._has_failed:
                self._has_failed = True
                log.warning("Progress could not be shown (%s). The run goes on.", type(error).__name__)
