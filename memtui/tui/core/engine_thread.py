"""A `Library` on a thread of its own, so that the UI thread never waits for a disk or a model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from memtui.engine import Library

T = TypeVar("T")


class EngineThread:
    """Runs jobs one at a time, in order. A job whose caller is cancelled before it starts is dropped."""

    def __init__(self, name: str, open_library: Callable[[], Library], notify: Callable[[str], object]) -> None:
        self._executor = ThreadPoolExecutor(1, f"memtui-{name}")
        self._open_library = open_library
        self._notify = notify
        self._library: Library | None = None
        self._closed = False

    async def __call__(self, job: Callable[[Library], T]) -> T:
        if self._closed:
            raise asyncio.CancelledError
        # With the caller's context, a job still finds the app after its screen has closed.
        return await asyncio.wrap_future(self._executor.submit(copy_context().run, self._run, job))

    def close(self) -> None:
        self._closed = True
        self._executor.submit(lambda: self._library.close() if self._library else None)
        self._executor.shutdown(wait=False)

    def _run(self, job: Callable[[Library], T]) -> T:
        if self._library is None:
            self._library = self._open_library()
        self._library.version()  # reopens a store that has been replaced
        try:
            return job(self._library)
        finally:
            for notice in self._library.take_notices():
                self._notify(notice)
