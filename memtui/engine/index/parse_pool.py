"""Parse files on the other cores, ahead of the indexer.

This only saves time. Whatever the pool fails to give, the indexer parses itself, and so it alone
reports what is wrong with a file.
"""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memtui.engine.base.text_files import content_hash, read_bytes
from memtui.engine.sources.parser import ParsedMemory, parse_memory

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    # Each worker imports this module, and needs neither.
    from memtui.engine.sources.discovery import FoundFile
    from memtui.engine.storage.store import Store

#: Less is parsed by the time that the workers have started.
FEWEST_BYTES = 2_000_000
_MOST_WORKERS = 4
_FILES_PER_TASK = 10
#: Enough to last while the indexer writes a batch. It bounds the memory of results that wait.
_TASKS_AHEAD = 50

#: By the stored path, and the hash of the content that was parsed.
_Parsed = dict[tuple[str, str], ParsedMemory]


class _ParseJob(NamedTuple):
    last_path: str
    result: "Future[_Parsed]"


class ParsePool:
    def __init__(self, store: "Store") -> None:
        self.store = store
        self._executor: Executor | None = None
        self._waiting: Iterator[tuple[str, float]] = iter(())
        self._tasks: deque[_ParseJob] = deque()

    @contextmanager
    def parsing(self, files: Mapping[str, "FoundFile"]) -> Iterator[None]:
        """Parse these during the block, if that is worth it. They must be taken in sorted order."""
        workers = min(os.cpu_count() or 1, _MOST_WORKERS)
        size = sum(int(file.stamp.partition(":")[0]) for file in files.values())
        if not self.store.may_start_workers or workers < 2 or size < FEWEST_BYTES:
            yield
            return
        self._waiting = ((path, files[path].mtime) for path in sorted(files))
        try:
            with suppress(OSError, NotImplementedError):  # a sandbox may have no semaphores
                self._start(workers)
            yield
        finally:
            self._tasks.clear()
            if self._executor:
                self._executor.shutdown(cancel_futures=True)

    @property
    def is_running(self) -> bool:
        return bool(self._tasks)

    def take(self, path: str, data: bytes) -> ParsedMemory | None:
        """A file as a worker has parsed it, if that saw the same content."""
        try:
            while self._tasks and self._tasks[0].last_path < path:
                self._tasks.popleft()
                self._submit()
            parsed = self._tasks[0].result.result() if self._tasks else {}
        except RuntimeError:  # a worker has been killed
            self._tasks.clear()
            return None
        return parsed.pop((path, content_hash(data)), None) if parsed else None

    def _start(self, workers: int) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        with _importing_only_memtui():  # this starts a process that tracks the semaphores
            self._executor = ProcessPoolExecutor(
                workers, get_context("spawn"), _prepare_worker, gc.get_threshold()
            )
        for _ in range(_TASKS_AHEAD):
            self._submit()

    def _submit(self) -> None:
        if self._executor and (files := list(islice(self._waiting, _FILES_PER_TASK))):
            settings = self.store.settings
            limits = (settings.limits.file_bytes, settings.index.chunk_characters)
            with _importing_only_memtui():  # each of the first tasks starts a worker
                result = self._executor.submit(
                    _parse_files, self.store.project.root, files, *limits
                )
            self._tasks.append(_ParseJob(files[-1][0], result))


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


def _parse_files(
    root: Path, files: list[tuple[str, float]], most_bytes: int, chunk_size: int
) -> _Parsed:
    parsed = {}
    for path, mtime in files:
        with suppress(Exception):
            data = read_bytes(root / path, most_bytes)
            parsed[path, content_hash(data)] = parse_memory(data, path, mtime, chunk_size)
    return parsed


def _prepare_worker(*gc_threshold: int) -> None:
    """Collect garbage as the parent does, leave Ctrl+C to it, and end if it is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(*gc_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
