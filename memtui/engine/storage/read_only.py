"""A store outside a read-only project, so that it can still be searched."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.base.errors import StoreError
from memtui.engine.base.project import user_cache_folder
from memtui.engine.storage.backup import STATE_FILE, copy_database, root_key
from memtui.engine.storage.database import connect, read_meta, write_meta


def stand_in_places(root: Path) -> list[Path]:
    """In the user's cache or, where that is read-only too, among the temporary files."""
    places = [user_cache_folder() / "read-only"]
    with suppress(FileNotFoundError):
        places.append(Path(tempfile.gettempdir(), f"memtui-{os.getuid()}"))
    return [place / root_key(root) for place in places]


def stand_in_folder(root: Path) -> Path:
    for folder in stand_in_places(root):
        with suppress(OSError):
            make_private_folder(folder.parent)
            if folder.parent.lstat().st_uid == os.getuid() and os.access(folder.parent, os.W_OK):
                return folder
    raise StoreError(f"{root} is read-only, and so is {user_cache_folder()}. Set XDG_CACHE_HOME to a writable folder.")


def follow_original(original: Path, stand_in: Path) -> None:
    """Take over the project's own ids and counts whenever they have changed. The caller holds the lock."""
    source, state, index = original / STATE_FILE, stand_in / STATE_FILE, stand_in / "index.sqlite"
    # The original only adds to what the files say, so one that cannot be read is no reason to fail.
    with suppress(OSError, sqlite3.Error):
        stamp = str(source.stat().st_mtime_ns)
        if state.exists():
            with closing(connect(state)) as copy:
                if read_meta(copy, "restored") == stamp:
                    return
        with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as connection:
            copy_database(connection, state)
        with closing(connect(state)) as copy:
            write_meta(copy, "restored", stamp)
        if not index.exists():
            shutil.copy(original / index.name, index)  # for its vectors
