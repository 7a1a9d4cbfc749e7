"""Parse many files in a second process, while this one writes the index.

It only saves time: whatever the child does not deliver, the caller parses itself. The child ends at its next
write once its parent is gone.

`ProcessPoolExecutor` is not safe here. Spawning runs the caller's main script again, unless that script guards
itself, and forking copies the locks that the app's other threads hold.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Queue
from typing import IO, NamedTuple, Self

from memtui.engine.base.text_files import read_bytes
from memtui.engine.parsing.parser import ParsedMemory, content_hash, parse_memory

#: With fewer files, starting a process costs more than it saves.
MIN_FILES = 200

_FILES_AHEAD = 200
# Left to the caller, which would otherwise wait: the first few, and then one in so many.
_OWN_FIRST, _OWN_EVERY = 40, 12


class FileToParse(NamedTuple):
    path: str
    absolute: str
    mtime: float


class ParseWorker:
    """Files must be taken in the order given, though any may be passed over."""

    def __init__(self, files: list[FileToParse], chunk_size: int, max_bytes: int) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._paths: set[str] = set()
        if len(files) >= MIN_FILES and (os.cpu_count() or 1) > 1:
            theirs = [file for number, file in enumerate(files[_OWN_FIRST:], 1) if number % _OWN_EVERY]
            self._paths = {file.path for file in theirs}
            with suppress(OSError):
                self._start(pickle.dumps((theirs, chunk_size, max_bytes)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def take(self, path: str, data: bytes) -> ParsedMemory | None:
        """The file as parsed, provided that the child saw these very bytes."""
        while path in self._paths and self._child and self._child.stdout:
            try:
                answer: tuple[str, str, ParsedMemory | None] = pickle.load(self._child.stdout)
            except (EOFError, pickle.UnpicklingError):
                self.close()
            else:
                if answer[0] == path:
                    return answer[2] if answer[1] == content_hash(data) else None
        return None

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()

    def _start(self, request: bytes) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        # The child takes a tenth of a second to start reading, and the caller can parse meanwhile.
        threading.Thread(target=_hand_over, args=(request, self._child.stdin), daemon=True).start()


def _hand_over(request: bytes, pipe: IO[bytes]) -> None:
    with suppress(OSError, ValueError), pipe:  # the child may be gone already
        pipe.write(request)


def _parse_all(files: list[FileToParse], chunk_size: int, max_bytes: int) -> None:
    answers: Queue[bytes] = Queue(_FILES_AHEAD)
    threading.Thread(target=_send, args=(answers,), daemon=True).start()
    for path, absolute, mtime in files:
        digest, parsed = "", None
        with suppress(Exception):  # the parent will meet the same fault, and report it
            data = read_bytes(Path(absolute), max_bytes)
            digest, parsed = content_hash(data), parse_memory(data, path, mtime, chunk_size)
        answers.put(pickle.dumps((path, digest, parsed)))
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


if __name__ == "__main__":
    _parse_all(*pickle.load(sys.stdin.buffer))
