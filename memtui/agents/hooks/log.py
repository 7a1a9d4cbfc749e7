"""The hook's log: one line a call. A hook tells the agent of no failure, so look here."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from memtui.agents.hooks.call import HookCall
from memtui.engine import EXPECTED_ERRORS, describe_error, log_folder
from memtui.engine.base.clock import OutOfTime
from memtui.engine.base.formatting import displayable
from memtui.engine.base.platform import open_to_append, touch

MAX_LOG_BYTES = 100_000
_MAX_LINE = 600
_MOST_NOTICES = 3


class LogLine:
    """What one call has to say. Ids and errors only: never a prompt or a memory's text."""

    def __init__(self, call: HookCall) -> None:
        self.call = call
        #: The project's, once it is known.
        self.root = ""
        self.started = time.monotonic()
        self.ran_out_of_time = False
        self._notes: list[str] = []

    def note(self, text: str) -> None:
        self._notes.append(text)

    def note_first(self, notices: list[str]) -> None:
        """Note the first few of a store's notices, which can be one for each file."""
        self._notes += notices[:_MOST_NOTICES]

    def note_failure(self, error: Exception) -> None:
        if isinstance(error, OutOfTime):
            self.ran_out_of_time = True
            self.note("out of time")
        elif isinstance(error, EXPECTED_ERRORS):
            self.note(describe_error(error))
        else:  # a bug, whose message could quote a prompt
            import traceback

            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
            self.note(f"{type(error).__name__} at {place}")

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Note whatever goes wrong in a step, and carry on after it."""
        try:
            yield
        except Exception as error:
            self.note_failure(error)

    def write(self) -> None:
        """Append to the log in the project's store, or in the user's cache if there is none."""
        call, root = self.call, self.root
        took = f"{(time.monotonic() - self.started) * 1000:.0f} ms"
        event = f"{call.client.name} {call.event.label[:30] or '-'}"
        line = f"{datetime.now():%Y-%m-%d %H:%M:%S} {event} {took} {'; '.join(self._notes)}"
        with suppress(OSError):
            _append(log_folder(root), displayable(line, one_line=True)[:_MAX_LINE].rstrip())
            if root:
                touch(_fired(root, call.client.name))


def last_fired(root: Path, client: str) -> float | None:
    """When a client last called the hook for this project."""
    with suppress(OSError):
        return _fired(str(root), client).lstat().st_mtime
    return None


def note_missed_start(session: str) -> None:
    """Remember that a session's start gave no rules. The store was out of reach, so not there."""
    with suppress(OSError):
        log_folder("").mkdir(parents=True, exist_ok=True)
        missed_start(session).touch()


def missed_start(session: str) -> Path:
    return log_folder("") / f"missed-start-{session}"


def _append(folder: Path, line: str) -> None:
    """Add a line to the hook's log. A full log replaces the one before it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "hook.log"
    # A clone could bring a link or a pipe under this name.
    with open(open_to_append(path), "a", encoding="utf-8", newline="\n") as log:
        log.write(line + "\n")
        is_full = log.tell() > MAX_LOG_BYTES
    if is_full:
        path.replace(folder / "hook.log.1")


def _fired(root: str, client: str) -> Path:
    """An empty file whose time outlasts the log. Projects that have no store share one."""
    return log_folder(root) / f"fired-{client}"
