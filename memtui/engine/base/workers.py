"""Make calls on the other cores, while the caller goes on with something else."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")

_MOST_WORKERS = 4


def in_thread(function: Callable[..., T], *arguments: Any) -> "Future[T]":
    """Start a call that mostly waits for another program."""
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(max_workers=1)
    future = thread.submit(function, *arguments)
    thread.shutdown(wait=False)
    return future


def batches_of(sizes: dict[T, int], batch_bytes: int) -> list[dict[T, int]]:
    """Things of these sizes in their order, cut into parts of about so many bytes."""
    batches: list[dict[T, int]] = []
    total = batch_bytes
    for thing, size in sizes.items():
        if total >= batch_bytes:
            batches.append({})
            total = 0
        batches[-1][thing] = size
        total += size
    return batches


def worker_count(*, spare: int = 0) -> int:
    """How many workers are of use, if so many cores are left to the caller."""
    cores = os.cpu_count() or 1
    return min(cores - spare, _MOST_WORKERS) if cores > 1 else 0


class Workers:
    """Up to `count` processes, which start when they are first needed.

    Whatever they do not get to, or fail at, the caller does itself, and so it alone reports what is
    wrong. Starting one briefly changes the state of the whole process: see
    `Store.may_start_workers`.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._executor: Executor | None = None

    def start(self, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Start a call, and give a function that waits for its result."""
        call = partial(function, *arguments)
        # A sandbox may have no semaphores, and a pool ends when one of its workers is killed.
        with suppress(OSError, NotImplementedError, RuntimeError):
            if self.count:
                return partial(_result, self._submit(call), call)
        return call

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)

    def _submit(self, call: Callable[[], T]) -> "Future[T]":
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        with _importing_only_memtui():
            if self._executor is None:
                self._executor = ProcessPoolExecutor(
                    self.count, get_context("spawn"), _prepare_worker
                )
            return self._executor.submit(call)


def _result(future: "Future[T]", call: Callable[[], T]) -> T:
    if not future.cancel():
        with suppress(Exception):
            return future.result()
    return call()


@contextmanager
def _importing_only_memtui() -> Iterator[None]:
    """Keep a process that starts in this block from running any other code.

    It would run the main script again, and import from the current folder, which may be a
    stranger's clone.
    """
    main = sys.modules["__main__"]
    safe_path = os.environ.get("PYTHONSAFEPATH", "")
    sys.modules["__main__"] = sys.modules[__name__]
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        os.environ["PYTHONSAFEPATH"] = safe_path


def _prepare_worker() -> None:
    """Leave Ctrl+C to the parent, and end if that is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(10_000)  # about one note's objects, which are garbage once it is parsed
    atexit.register(os._exit, 0)  # or the parent would wait while each object is freed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
