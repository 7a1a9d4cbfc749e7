"""A `Library` on a thread of its own, so that the UI thread never waits for a disk or a model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from pathlib import Path
from typing import TypeVar

from memtui.engine import Library
from memtui.engine.base.progress import Watcher, watched_by

T = TypeVar("T")

#: What a thread's jobs run within. It settles who waits for whom.
Priority = Callable[[Library], AbstractContextManager[None]]


class Stopped(BaseException):
    """The user stopped a job.

    Like `KeyboardInterrupt`, it passes the handlers of ordinary errors.
    """


class Brake(Watcher):
    """Stops a job where it next reports progress, if `may_stop` agrees there."""

    def __init__(
        self, may_stop: Callable[[], bool] = lambda: True, message: str = "Stopped."
    ) -> None:
        super().__init__()
        self.may_stop = may_stop
        self.message = message
        #: Set from the UI thread.
        self.pulled = False
        self._has_decided = False

    def progressed(self) -> None:
        if self.pulled and not self._has_decided:
            self._has_decided = True  # the work that takes a change back reports progress too
            if self.may_stop():
                raise Stopped(self.message)


class EngineThread:
    """Runs jobs one at a time, in order.

    A job whose caller is cancelled before it starts is dropped.
    """

    def __init__(
        self,
        name: str,
        open_library: Callable[[], Library],
        notify: Callable[[str], object],
        priority: Priority,
    ) -> None:
        self._executor = ThreadPoolExecutor(1, f"memtui-{name}")
        self._open_library = open_library
        self._notify = notify
        self._priority = priority
        self._library: Library | None = None
        self._guest: Library | None = None
        self._closed = False
        #: One for each job that somebody waits for.
        self._brakes: set[Brake] = set()

    async def __call__(
        self, job: Callable[[Library], T], project: Path | None = None, brake: Brake | None = None
    ) -> T:
        """Run a job and return its result.

        `project` is the root of another project to run it in.
        """
        if self._closed:
            raise asyncio.CancelledError
        brake = brake or Brake()
        self._brakes.add(brake)
        try:
            # With the caller's context, a job still finds the app after its screen has closed.
            future = self._executor.submit(copy_context().run, self._run, job, project, brake)
            return await asyncio.wrap_future(future)
        finally:
            self._brakes.remove(brake)

    def close(self, *, wait: bool = False) -> None:
        self._closed = True
        self._executor.submit(self._close_libraries)
        self._executor.shutdown(wait=wait)

    def stop(self) -> None:
        """Ask the job in progress, and those that wait, to stop."""
        for brake in self._brakes:
            brake.pulled = True

    def _close_libraries(self) -> None:
        for library in (self._library, self._guest):
            if library:
                library.close()
        self._library = self._guest = None

    def _run(self, job: Callable[[Library], T], project: Path | None, brake: Brake) -> T:
        library = self._visit(project) if project else self._own_library()
        try:
            with watched_by(brake), self._priority(library):
                return job(library)
        finally:
            if not project:
                for notice in library.store.take_notices():
                    self._notify(notice)

    def _own_library(self) -> Library:
        if self._library is None:
            self._library = self._open_library()
        self._library.index.version()  # reopens a store that has been replaced
        return self._library

    def _visit(self, project: Path) -> Library:
        """Open another project.

        The latest stays open, unless a cached index stands in for its own.
        """
        if self._guest and (self._guest.root != project or self._guest.store.read_only):
            self._guest.close()
            self._guest = None
        self._guest = self._guest or Library.visit(project)
        return self._guest
