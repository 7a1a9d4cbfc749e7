"""Keys take turns, so that typing ahead is safe: `webhook`, Enter, `l`, `q` works at any speed.

An action that waits for the engine holds the turn, and later keys queue up behind it while the screen
goes on drawing. While the action waits for the user instead, it lends the turn out.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp


class _HasApp(Protocol):
    @property
    def app(self) -> "MemtuiApp": ...


P = ParamSpec("P")
Owner = TypeVar("Owner", bound=_HasApp)


class Turns:
    def __init__(self) -> None:
        self._holders = 0
        self._free = asyncio.Event()
        self._free.set()

    @property
    def is_free(self) -> bool:
        return self._holders == 0

    def hold(self) -> None:
        self._holders += 1
        self._free.clear()

    def release(self) -> None:
        self._holders -= 1
        if self.is_free:
            self._free.set()

    async def wait(self) -> None:
        while not self.is_free:
            await self._free.wait()


def in_turn(
    method: Callable[Concatenate[Owner, P], Coroutine[Any, Any, object]],
) -> Callable[Concatenate[Owner, P], None]:
    """Make a coroutine an action: it holds the turn until it ends, and its errors are shown to the user."""

    @wraps(method)
    def start(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> None:
        owner.app.run_in_turn(method(owner, *args, **kwargs))

    return start
