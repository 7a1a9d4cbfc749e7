"""Parse many files in a second process, while this one writes the index.

It only saves time: whatever the child does not deliver, the caller parses itself. The child ends at its next
write once its parent is gone.

`ProcessPoolExecutor` is not safe here. Spawning runs the caller's main script again, unless that script guards
itself, and forking copies the locks that the app's other threads hold.
"""

import os
import pickle
import select
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Queue
from typing import NamedTuple, Self

from memtui.engine.base.text_files import read_bytes
from memtui.engine.parsing.parser import ParsedMemory, content_hash, parse_memory

#: With fewer files, starting a process costs more than it saves.
MIN_FILES = 200

# The most parsed files that either process holds.
_FILES_AHEAD = 200


class FileToParse(NamedTuple):
    path: str
    absolute: str
    mtime: float


class _Answer(NamedTuple):
    path: str
    digest: str = ""
    parsed: ParsedMemory | None = None


class _Job(NamedTuple):
    files: list[FileToParse]
    chunk_size: int
    max_bytes: int

    def parse_next(self, counter: int) -> _Answer | None:
        """Parse the first file that neither process has begun, if any is left.

        `counter` is a file descriptor. Both processes share its position, which counts the files without a lock.
        """
        number = os.lseek(counter, 1, os.SEEK_CUR) - 1
        if number >= len(self.files):
            return None
        path, absolute, mtime = self.files[number]
        with suppress(Exception):  # the caller will meet the same fault, and report it
            data = read_bytes(Path(absolute), self.max_bytes)
            return _Answer(path, content_hash(data), parse_memory(data, path, mtime, self.chunk_size))
        return _Answer(path)


class ParseWorker:
    """Files should be taken in the order given. Rather than wait for the child, `take` parses the next one too."""

    def __init__(self, files: list[FileToParse], chunk_size: int, max_bytes: int) -> None:
        self._job = _Job(files, chunk_size, max_bytes)
        self._child: subprocess.Popen[bytes] | None = None
        self._ready: dict[str, _Answer] = {}
        self._resources = ExitStack()
        if len(files) >= MIN_FILES and (os.cpu_count() or 1) > 1:
            with suppress(OSError):
                self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def take(self, path: str, digest: str) -> ParsedMemory | None:
        """The file as parsed, provided that it had this `content_hash`."""
        while path not in self._ready and (answer := self._next_answer()):
            self._ready[answer.path] = answer
        answer = self._ready.pop(path, None)
        return answer.parsed if answer and answer.digest == digest else None

    def close(self) -> None:
        self._child = None
        with suppress(OSError):
            self._resources.close()

    def _start(self) -> None:
        request = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pickle.dump(self._job, request)
        request.seek(0)
        self._counter = request.fileno()
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        self._child = subprocess.Popen(command, stdin=request, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._resources.enter_context(self._child)
        self._resources.callback(self._child.kill)

    def _next_answer(self) -> _Answer | None:
        if not (self._child and self._child.stdout):
            return None
        pipe = select.poll()
        pipe.register(self._child.stdout, select.POLLIN)
        has_time = len(self._ready) < _FILES_AHEAD and not pipe.poll(0)
        answer: _Answer | None = self._job.parse_next(self._counter) if has_time else None
        try:
            return answer or pickle.load(self._child.stdout)
        except (EOFError, pickle.UnpicklingError):
            self.close()
            return None


def serve() -> None:
    """The child's work. Its standard input is a file that holds the job, and whose position is the counter."""
    counter = sys.stdin.fileno()
    job: _Job = pickle.loads(os.pread(counter, os.fstat(counter).st_size, 0))
    answers: Queue[bytes] = Queue(_FILES_AHEAD)
    threading.Thread(target=_send, args=(answers,), daemon=True).start()
    while answer := job.parse_next(counter):
        answers.put(pickle.dumps(answer))
    answers.join()


def _send(answers: Queue[bytes]) -> None:
    """On a thread of its own, so that parsing goes on while the parent is too busy to read."""
    try:
        while True:
            ready = [answers.get() for _ in range(answers.qsize() or 1)]
            sys.stdout.buffer.write(b"".join(ready))
            sys.stdout.buffer.flush()
            for _ in ready:
                answers.task_done()
    finally:
        os._exit(1)
