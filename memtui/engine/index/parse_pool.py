"""Parse files on the other cores, ahead of the indexer.

Whatever cannot be parsed here, the indexer parses itself, and so it alone reports what is wrong
with a file.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memtui.engine.base.text_files import content_hash, read_bytes
from memtui.engine.base.workers import Workers, worker_count
from memtui.engine.sources.parser import ParsedMemory, parse_memory

if TYPE_CHECKING:  # each worker imports this module, and needs neither
    from memtui.engine.sources.discovery import FoundFile
    from memtui.engine.storage.store import Store

#: Less is parsed by the time that the workers have started.
FEWEST_BYTES = 2_000_000
_FILES_PER_TASK = 10
#: Enough to last while the indexer writes a batch. It bounds the memory of results that wait.
_TASKS_AHEAD = 50

#: By the stored path, and the hash of the content that was parsed.
_Parsed = dict[tuple[str, str], ParsedMemory]


class _ParseJob(NamedTuple):
    last_path: str
    result: Callable[[], _Parsed]


class ParsePool:
    def __init__(self, store: "Store") -> None:
        self.store = store
        self._workers = Workers(worker_count() if store.may_start_workers else 0)
        self._waiting: Iterator[tuple[str, float]] = iter(())
        self._tasks: deque[_ParseJob] = deque()

    @contextmanager
    def parsing(self, files: Mapping[str, "FoundFile"]) -> Iterator[None]:
        """Parse these during the block, if that is worth it. They must be taken in sorted order."""
        size = sum(file.size for file in files.values())
        with closing(self._workers):
            if self._workers.count and size >= FEWEST_BYTES:
                self._waiting = ((path, files[path].mtime) for path in sorted(files))
                for _ in range(_TASKS_AHEAD):
                    self._submit()
            yield

    @property
    def is_running(self) -> bool:
        return bool(self._tasks)

    def take(self, path: str, data: bytes) -> ParsedMemory | None:
        """A file as a worker has parsed it, if that saw the same content."""
        while self._tasks and self._tasks[0].last_path < path:
            self._tasks.popleft()
            self._submit()
        if not self._tasks:
            return None
        return self._tasks[0].result().pop((path, content_hash(data)), None)

    def _submit(self) -> None:
        if files := list(islice(self._waiting, _FILES_PER_TASK)):
            settings, root = self.store.settings, self.store.project.root
            limits = (settings.limits.file_bytes, settings.index.chunk_characters)
            result = self._workers.start(_parse_files, root, files, *limits)
            self._tasks.append(_ParseJob(files[-1][0], cache(result)))


def _parse_files(
    root: Path, files: list[tuple[str, float]], most_bytes: int, chunk_size: int
) -> _Parsed:
    parsed = {}
    for path, mtime in files:
        with suppress(Exception):
            data = read_bytes(root / path, most_bytes)
            parsed[path, content_hash(data)] = parse_memory(data, path, mtime, chunk_size)
    return parsed
