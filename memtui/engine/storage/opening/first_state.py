"""Give a folder that has no state one: from the recovery copy, from a fallback folder, or new."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from memtui.engine.base.formatting import short_time
from memtui.engine.base.project import Project
from memtui.engine.storage.database import (
    INDEX_FILE,
    OBJECTS_FOLDER,
    SESSIONS_FILE,
    STATE_FILE,
    VERSIONS_FILE,
    connect,
    connect_read_only,
    copy_database,
    read_meta,
    remove_database,
    write_meta,
)
from memtui.engine.storage.opening import trust
from memtui.engine.storage.opening.location import Location, fallback_folders
from memtui.engine.storage.recovery.copies import RecoveryCopy
from memtui.engine.storage.versions import Versions


def provide_state(
    project: Project, location: Location, now: float, accept: Callable[[float], bool]
) -> list[str]:
    """Give the location a state if it has none, and return notices.

    `accept` is asked, with its time, whether to restore a copy. The caller holds the lock.
    """
    folder = location.folder
    if location.kind == "read-only":
        _follow_original(project.store_folder, folder)
    elif (
        location.cause
    ):  # only the user's own state knows which of another program's files are secret
        own = RecoveryCopy.newest_for(project)
        _follow_original(own.folder if own else None, folder)
    if (folder / STATE_FILE).exists():
        return []
    notices = []
    copy = RecoveryCopy.newest_for(project) if location.kind == "own" else None
    if copy and accept(copy.time):
        return [restore_from(copy, folder)]
    if location.kind == "own":
        if (folder / INDEX_FILE).exists():
            notices.append(
                f"{folder / STATE_FILE} was missing, so ids, counts and history start afresh."
            )
        for provisional in fallback_folders(project, ["provisional"]):
            _take_over(provisional, folder)
    if not (folder / STATE_FILE).exists():
        create_state(folder, now)
        if not (location.cause or copy):
            notices += _copies_of_earlier_projects(project)
    return notices


def restore_from(copy: RecoveryCopy, folder: Path) -> str:
    """Restore a recovery copy into a folder, and return a notice."""
    copy.restore(folder)
    with closing(connect(folder / STATE_FILE)) as restored:
        # The index may know ids that the copy lacks.
        write_meta(restored, "restored", os.urandom(4).hex())
        trust.seal(restored, folder)
    return f"Restored history and checkpoints from the copy of {short_time(copy.time)}."


def _follow_original(original: Path | None, fallback: Path) -> None:
    """Copy the state of a read-only project, or of a recovery copy, if it has changed."""
    state, index = fallback / STATE_FILE, fallback / INDEX_FILE
    # The original only adds to what the files say, so one that cannot be read is no reason to fail.
    with suppress(OSError, sqlite3.Error, trust.ForeignState):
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
            trust.checked_id(connection)
            copy_database(connection, state)
        with closing(connect(state)) as copy:
            write_meta(copy, "restored", stamp)
        if not index.exists():
            shutil.copy(source.with_name(INDEX_FILE), index)  # for its vectors


def _take_over(provisional: Path, store: Path) -> None:
    """Move what was kept before the project had a store. The state comes last."""
    if (provisional / OBJECTS_FOLDER).exists():
        from memtui.engine.storage.upgrade import convert_objects

        with Versions(provisional) as versions:
            convert_objects(provisional, versions)
    for name in (SESSIONS_FILE, VERSIONS_FILE, INDEX_FILE, STATE_FILE):
        if (provisional / name).exists() and not (store / name).exists():
            # Nothing here is irreplaceable, so a damaged file is left out.
            with suppress(sqlite3.DatabaseError), closing(connect(provisional / name)) as database:
                copy_database(database, store / name)
        # Windows keeps a file that a server still has open. That server moves over by itself.
        with suppress(PermissionError):
            remove_database(provisional / name)
    if (store / STATE_FILE).exists():
        with closing(connect(store / STATE_FILE)) as state:
            trust.seal(state, store)  # or it would count as a stranger's


def _copies_of_earlier_projects(project: Project) -> list[str]:
    earlier = [copy for copy in RecoveryCopy.all() if copy.exists and copy.root == project.root]
    if (latest := max(earlier, key=lambda copy: copy.time, default=None)) is None:
        return []
    return [
        f"An earlier project at this path left a recovery copy on {short_time(latest.time)}, "
        "which was not restored. "
        f"If it was this project, run `memtui recover --from {latest.name}`."
    ]


def create_state(folder: Path, now: float) -> None:
    """Make a new state.

    It is built elsewhere and moved into place, so that an empty file always means damage.
    """
    from memtui.engine.storage import schema  # sqlite-utils is slow to import

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        schema.migrate(fresh)
        write_meta(fresh, "store_id", os.urandom(8).hex())
        write_meta(fresh, "counting_since", now)
        trust.seal(fresh, folder)
        copy_database(fresh, folder / STATE_FILE)
