"""Run jobs with a time limit.

They run on a thread, because nothing can interrupt a wait inside SQLite. When time is up, a
hook's own process ends under that thread, and every write is safe against that. In the server the
job runs on, unheard. `concurrent.futures` would do the same, but importing it costs a hook more
than a tenth of its time.
"""

import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from memtui.engine.base.clock import OutOfTime

T = TypeVar("T")

# What Python needs to start and to end comes out of the same time.
_OVERHEAD_SECONDS = 0.15
# Indexing and reading a transcript stop this far into the time that is left, so that the rest fits.
_SLOW_WORK_SHARE = 0.3


class Deadline:
    def __init__(self, seconds: float, started: float) -> None:
        #: A value of `time.monotonic()`, as `started` is.
        self.end = started + max(seconds - _OVERHEAD_SECONDS, seconds / 2)

    @property
    def seconds_left(self) -> float:
        return max(0, self.end - time.monotonic())

    def after(self, share: float) -> float:
        """The `time.monotonic()` at which this share of the remaining time will have passed."""
        return time.monotonic() + self.seconds_left * share

    def soon(self) -> float:
        """The `time.monotonic()` at which work that can be resumed must stop."""
        return self.after(_SLOW_WORK_SHARE)


class Worker:
    """One thread for all jobs, since a library belongs to the thread that opened it."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]] | None] = SimpleQueue()
        Thread(target=self._work, name="memtui-hook", daemon=True).start()

    def run(self, job: Callable[[], T], deadline: Deadline) -> T:
        """Return what the job returns, or raise what it raises, or else `OutOfTime`."""
        outcomes: SimpleQueue[T | Exception] = SimpleQueue()
        self._jobs.put((job, outcomes))
        try:
            outcome = outcomes.get(timeout=deadline.seconds_left)
        except Empty:
            raise OutOfTime from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def start(self, job: Callable[[], object]) -> None:
        """Run a job that nobody waits for. Later jobs come after it."""
        self._jobs.put((job, SimpleQueue()))

    def has_jobs(self) -> bool:
        """Whether any is waiting for its turn."""
        return not self._jobs.empty()

    def close(self) -> None:
        """End the thread after the jobs that it has been given."""
        self._jobs.put(None)

    def _work(self) -> None:
        for job, outcomes in iter(self._jobs.get, None):
            try:
                outcomes.put(job())
            except Exception as error:
                outcomes.put(error)
