"""A `Library` on a thread of its own, so that the UI thread never waits for a disk or a model."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import TypeVar

from memtui.engine import Library, MemtuiError

T = TypeVar("T")


class Interrupted(MemtuiError):
    """The user stopped a job."""


class EngineThread:
    """Runs jobs one at a time, in order. A job whose caller is cancelled before it starts is dropped."""

    def __init__(self, name: str, open_library: Callable[[], Library], notify: Callable[[str], object]) -> None:
        self._executor = ThreadPoolExecutor(1, f"memtui-{name}")
        self._open_library = open_library
        self._notify = notify
        self._library: Library | None = None
        self._guest: Library | None = None
        self._closed = False
        #: The id of the thread, while it has a job that can be interrupted.
        self._busy: int | None = None
        self._busy_lock = threading.Lock()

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

    def interrupt(self) -> None:
        """Stop the job in progress as Ctrl+C stops a command: the engine takes back a change that is half made."""
        with self._busy_lock:
            if self._busy:
                _set_pending_exception(self._busy, KeyboardInterrupt)
                self._busy = None

    def _close_libraries(self) -> None:
        for library in filter(None, (self._library, self._guest)):
            library.close()
        self._library = self._guest = None

    def _run(self, job: Callable[[Library], T], project: Path | None) -> T:
        try:
            try:
                self._busy = threading.get_ident()
                return self._with_library(job, project)
            finally:
                with self._busy_lock:
                    if not self._busy:  # an interrupt that is still pending must not stop the next job
                        _set_pending_exception(threading.get_ident(), None)
                    self._busy = None
        except KeyboardInterrupt:
            self._close_libraries()  # their caches may be half filled
            raise Interrupted("Stopped. Nothing was lost.") from None

    def _with_library(self, job: Callable[[Library], T], project: Path | None) -> T:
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


def _set_pending_exception(thread_id: int, exception: type[BaseException] | None) -> None:
    """Signals reach only the main thread. This is Python's way to raise in another, at its next instruction."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), exception and ctypes.py_object(exception))
