"""The hook's log: one line a call. A hook never reports a failure to the agent, so this is where to look."""

import os
from datetime import datetime
from pathlib import Path

from memtui.engine.base.formatting import displayable
from memtui.engine.base.project import user_cache_folder

MAX_LOG_BYTES = 100_000
_MAX_LINE = 600


def write_log(store_folder: Path | None, event: str, seconds: float, notes: list[str]) -> None:
    """Into the project's store, or the user's cache if there is none. A full log replaces the one before it."""
    in_store = store_folder and not store_folder.is_symlink() and os.path.exists(store_folder / ".gitignore")
    folder = store_folder if store_folder and in_store and os.access(store_folder, os.W_OK) else user_cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "hook.log"
    line = f"{datetime.now():%Y-%m-%d %H:%M:%S} {event[:30] or '-'} {seconds * 1000:.0f} ms {'; '.join(notes)}"
    # A clone could bring a link or a pipe under this name.
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(path, flags, 0o600), "a", encoding="utf-8") as log:
        log.write(displayable(line, one_line=True)[:_MAX_LINE].rstrip() + "\n")
        is_full = log.tell() > MAX_LOG_BYTES
    if is_full:
        path.replace(folder / "hook.log.1")
