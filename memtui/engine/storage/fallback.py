"""Carry ids, counts and vectors between `.memtui/` and its fallback folder. The caller holds the lock."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.storage.backup import copy_database
from memtui.engine.storage.database import (
    INDEX_FILE,
    SESSIONS_FILE,
    STATE_FILE,
    connect,
    connect_read_only,
    read_meta,
    remove_database,
    write_meta,
)
from memtui.engine.storage.text_pack import PACK_FILE
from memtui.engine.storage.trust import ForeignState, checked_id, seal


def follow_original(original: Path | None, fallback: Path) -> None:
    """Take over the state of a read-only project, or of a recovery copy, whenever it has changed."""
    state, index = fallback / STATE_FILE, fallback / INDEX_FILE
    # The original only adds to what the files say, so one that cannot be read is no reason to fail.
    with suppress(OSError, sqlite3.Error, ForeignState):
        source = original / STATE_FILE if original else None
        stamp = str(source.stat().st_mtime_ns) if source and source.exists() else ""
        if state.exists():
            with closing(connect(state)) as copy:
                if read_meta(copy, "restored") == stamp:
                    return
        if not (source and stamp):
            remove_database(state)  # it is of an earlier project at this path
            return
        with closing(connect_read_only(source)) as connection:
            checked_id(connection)
            copy_database(connection, state)
        with closing(connect(state)) as copy:
            write_meta(copy, "restored", stamp)
        if not index.exists():
            shutil.copy(source.with_name(INDEX_FILE), index)  # for its vectors


def take_over(provisional: Path, store: Path) -> None:
    """Move what was kept before the project had a store. The state comes last, and nothing here is irreplaceable."""
    for name in (SESSIONS_FILE, f"objects/{PACK_FILE}", INDEX_FILE, STATE_FILE):
        if (provisional / name).exists() and not (store / name).exists():
            make_private_folder((store / name).parent)
            with suppress(sqlite3.DatabaseError), closing(connect(provisional / name)) as database:
                copy_database(database, store / name)
        remove_database(provisional / name)
    if (store / STATE_FILE).exists():
        with closing(connect(store / STATE_FILE)) as state:
            seal(state, store)  # or it would count as a stranger's
