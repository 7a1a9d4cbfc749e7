"""A `Library` on a thread of its own, so that the UI thread never waits for a disk or a model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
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
        self._guest: Library | None = None
        self._closed = False

    async def __call__(self, job: Callable[[Library], T], project: Path | None = None) -> T:
        """`project` is the root of another project, for a job that reads a memory there."""
        if self._closed:
            raise asyncio.CancelledError
        # With the caller's context, a job still finds the app after its screen has closed.
        return await asyncio.wrap_future(self._executor.submit(copy_context().run, self._run, job, project))

    def close(self) -> None:
        self._closed = True
        self._executor.submit(self._close_libraries)
        self._executor.shutdown(wait=False)

    def _close_libraries(self) -> None:
        for library in filter(None, (self._library, self._guest)):
            library.close()

    def _run(self, job: Callable[[Library], T], project: Path | None) -> T:
        if project:
            return job(self._visit(project))
        if self._library is None:
            self._library = self._open_library()
        self._library.version()  # reopens a store that has been replaced
        try:
            return job(self._library)
        finally:
            for notice in self._library.take_notices():
                self._notify(notice)

    def _visit(self, project: Path) -> Library:
        """Only the latest is kept open, and not if a cached index stands in for the project's own."""
        if self._guest and (self._guest.root != project or self._guest.read_only):
            self._guest.close()
            self._guest = None
        self._guest = self._guest or Library.visit(project)
        return self._guest
