"""Deliver keys in order, so that typing ahead is safe: `webhook`, Enter, `l`, `q` works at any speed.

While a blocking action waits for the engine, later keys queue up and the screen goes on drawing.
Queued keys are delivered while a dialog waits for input.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from textual.events import Event, Key
from textual.widget import Widget

from memtui.tui.core.keys import character_of


class _RunsActions(Protocol):
    def run_blocking(self, action: Coroutine[Any, Any, object]) -> None: ...


class _HasApp(Protocol):
    @property
    def app(self) -> _RunsActions: ...


_WORD_KEYS = ("backspace", "left", "right")

P = ParamSpec("P")
Owner = TypeVar("Owner", bound=_HasApp)


class InputQueue:
    def __init__(self) -> None:
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._next: Event | None = None
        self._undelivered = 0
        self._holders = 0
        self._free = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        """Every key so far has been handled."""
        return not self._holders and not self._undelivered

    def hold(self) -> None:
        self._holders += 1

    def release(self) -> None:
        self._holders -= 1
        self._free.set()

    def put(self, event: Event) -> None:
        if isinstance(event, Key) and "alt+" in event.key and event.key.rpartition("+")[2] not in _WORD_KEYS:
            # To a terminal, Esc with another key hard on its heels is Alt and that key.
            self.put(Key("escape", None))
            key = re.sub(r"^shift\+([a-z])$", lambda match: match[1].upper(), event.key.replace("alt+", ""))
            event = Key(key, character_of(key) or None)
        if isinstance(event, Key) and event.key == "ctrl+j":  # Enter, if typed before the app had the terminal
            event = Key("enter", "\r")
        self._undelivered += 1
        self._events.put_nowait(event)

    def take_undelivered(self) -> list[Event]:
        """What was typed ahead in an app that has ended, for the next."""
        return [*filter(None, [self._next]), *(self._events.get_nowait() for _ in range(self._events.qsize()))]

    async def wait_until_free(self, at_most: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most):
                while self._holders:
                    self._free.clear()
                    await self._free.wait()

    async def serve(self, deliver: Callable[[Event], Awaitable[None]]) -> None:
        while True:
            self._next = await self._events.get()
            await self.wait_until_free()
            event, self._next = self._next, None
            await deliver(event)
            self._undelivered -= 1


async def handled_by(target: Widget | None, event: Event) -> None:
    """Wait until a text box has acted on a key. An editing key only acts once it has bubbled up to the app."""
    if target and target.check_consume_key("a", "a"):
        for node in [target] if getattr(event, "is_printable", True) else target.ancestors_with_self:
            handled = asyncio.Event()
            if node.call_later(handled.set):
                with suppress(TimeoutError):  # the box may be on its way out
                    await asyncio.wait_for(handled.wait(), 2)


def blocking_action(
    method: Callable[Concatenate[Owner, P], Coroutine[Any, Any, object]],
) -> Callable[Concatenate[Owner, P], None]:
    """Make a coroutine an action: later keys wait until it ends, and its errors are shown to the user."""

    @wraps(method)
    def start(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> None:
        owner.app.run_blocking(method(owner, *args, **kwargs))

    return start
