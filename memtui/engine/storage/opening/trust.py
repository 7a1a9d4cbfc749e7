"""Check a state that was not last used in this folder.

It may be a copy of the user's own, or a stranger's from an archive. The state is sealed with the
ctime of the `.gitignore` beside it. No archive or checkout can set a ctime, so a seal that fits
shows that this state has been checked here before. Renaming the project keeps it.
"""

import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from memtui.engine.base import platform
from memtui.engine.base.errors import StoreError, is_disk_full
from memtui.engine.storage.database import read_meta, write_meta
from memtui.engine.storage.tables import intents, unaccepted

IGNORE_FILE = ".gitignore"

# Between writing the ignore file and the first state, when memtui makes a store.
_CREATION_SECONDS = 5


class ForeignState(StoreError):
    """The state holds something that memtui never writes."""


def is_sealed(state: sqlite3.Connection, folder: Path) -> bool:
    return read_meta(state, "seal") == str(_ctime_ns(folder))


def seal(state: sqlite3.Connection, folder: Path) -> None:
    write_meta(state, "seal", _ctime_ns(folder))


def checked_id(state: sqlite3.Connection) -> str:
    """The store's id, which names its recovery copy.

    Raises `ForeignState` unless the state is safe to write to.
    """
    if state.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchone():
        raise ForeignState("it has a trigger or a view")
    store_id = read_meta(state, "store_id")
    if not re.fullmatch("[0-9a-f]{16}", store_id):
        raise ForeignState("its id is not valid")
    return store_id


def adopt(state: sqlite3.Connection, folder: Path) -> list[str]:
    """Seal a state, and return notices. The caller holds the lock.

    An unfinished change is the one thing in a state that memtui acts on unasked, so a stranger's is
    dropped.
    """
    if is_sealed(state, folder):  # another process came first
        return []
    notices = []
    is_own = _is_users_own(state, folder)
    if intents.pending(state) and not is_own:
        intents.remove_all(state)
        notices.append(
            f"{folder} came from elsewhere with an unfinished change, which was not carried out. "
            "If it had replaced a file, the earlier text is beside that file, in .memtui-*.old."
        )
    with suppress(PermissionError):
        platform.set_mode(folder, 0o700)  # git and most archives keep no modes
    try:
        if not is_own:
            unaccepted.drop_baseline(state, foreign=True)
        seal(state, folder)
    except sqlite3.OperationalError as error:
        if not is_disk_full(error):  # it is checked again next time
            raise
    return notices


def _is_users_own(state: sqlite3.Connection, folder: Path) -> bool:
    """Whether an unsealed state was made in this folder, or is one that this user has used."""
    from memtui.engine.storage.recovery.copies import RecoveryCopy

    made = read_meta(state, "counting_since")
    if (
        re.fullmatch(r"\d+\.\d+", made)
        and 0 <= float(made) - _ctime_ns(folder) / 1e9 < _CREATION_SECONDS
    ):
        return True  # in format 1, which sealed nothing
    copies = (copy for copy in RecoveryCopy.all() if copy.store_id == read_meta(state, "store_id"))
    return any(copy.seal() == read_meta(state, "seal") for copy in copies)


def _ctime_ns(folder: Path) -> int:
    return platform.stat(folder / IGNORE_FILE).st_ctime_ns
