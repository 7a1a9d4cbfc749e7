"""The hook's log: one line a call. A hook never reports a failure to the agent, so this is where to look."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from memtui.agents.hooks.call import HookCall
from memtui.engine import log_folder
from memtui.engine.base.formatting import displayable

MAX_LOG_BYTES = 100_000
_MAX_LINE = 600
# A clone could bring a link or a pipe under any of these names.
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK


def write_log(call: HookCall, notes: list[str]) -> None:
    """Into the project's store, or the user's cache if there is none. A full log replaces the one before it."""
    folder = log_folder(call.root)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "hook.log"
    took = f"{(time.monotonic() - call.started) * 1000:.0f} ms"
    line = f"{datetime.now():%Y-%m-%d %H:%M:%S} {call.client.name} {call.event.label[:30] or '-'} {took} "
    with open(os.open(path, _APPEND, 0o600), "a", encoding="utf-8") as log:
        log.write(displayable(line + "; ".join(notes), one_line=True)[:_MAX_LINE].rstrip() + "\n")
        is_full = log.tell() > MAX_LOG_BYTES
    if is_full:
        path.replace(folder / "hook.log.1")
    if call.event.name == "SessionStart" and not (call.context or call.is_finished):
        log_folder("").mkdir(parents=True, exist_ok=True)
        missed_start(call.event.session).touch()
    if call.root:
        with open(os.open(_marker(call.root, call.client.name), _APPEND, 0o600), "a") as marker:
            os.utime(marker.fileno())


def last_fired(root: Path, client: str) -> float | None:
    """When a client last called the hook for this project."""
    with suppress(OSError):
        return _marker(str(root), client).lstat().st_mtime
    return None


def missed_start(session: str) -> Path:
    """A file that says that the session's start gave no rules. It is not in the store, which was out of reach."""
    return log_folder("") / f"missed-start-{session}"


def _marker(root: str, client: str) -> Path:
    """An empty file whose time outlasts the log. Projects that have no store share one."""
    return log_folder(root) / f"fired-{client}"
