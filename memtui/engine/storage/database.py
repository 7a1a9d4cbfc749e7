"""Open an SQLite file, make sure that it is ours, and run transactions on it."""

import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memtui.engine.base.atomic_write import replacing, write_new
from memtui.engine.base.errors import DamagedDatabase, StoreBusy, StoreError

if TYPE_CHECKING:
    from sqlite_utils import Database

BUSY_SECONDS = 30.0
STATE_FILE = "state.sqlite"
INDEX_FILE = "index.sqlite"
SESSIONS_FILE = "sessions.sqlite"
VERSIONS_FILE = "versions.sqlite"
#: Written when a database was filled anew in the same file, so that other processes open it again.
RENEWED_FILE = "renewed"
#: Where formats 1 and 2 kept the versions. See `upgrade.py`.
OBJECTS_FOLDER = "objects"
#: A key of the state's `meta`. See `added_sources.py`.
ADDED_SOURCES = "added_sources"

_OLDEST_SQLITE = (3, 34)
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
#: Where a file's header says how it is journalled, and what it says for a write-ahead log.
_JOURNAL_MODE, _WAL_MODE = slice(18, 20), b"\2\2"
#: The only kind of trigger that memtui makes.
_CASCADE = (
    r"CREATE TRIGGER \w+ AFTER DELETE ON \w+ BEGIN(\s+DELETE FROM \w+ WHERE \w+ = old\.id;)+\s+END"
)


class Format(NamedTuple):
    """What marks a file as one of our databases."""

    name: str
    application_id: int
    version: int


INDEX = Format("index", 0x6D746978, 5)
STATE = Format("state", 0x6D747374, 3)


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise StoreError(
            f"memtui needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}. "
            "Upgrade SQLite, or install memtui with a newer build of Python."
        )


def connect(path: Path, timeout: float = BUSY_SECONDS) -> sqlite3.Connection:
    if not os.path.exists(path):
        with suppress(FileExistsError):
            write_new(path, b"")  # it is private, and SQLite gives its side files the same mode
    _drop_foreign_journal(f"{path}-journal")
    connection = sqlite3.connect(path, timeout=timeout, isolation_level=None)
    connection.row_factory = sqlite3.Row
    # On macOS, a plain fsync stops at the drive's cache.
    connection.execute("PRAGMA fullfsync = ON")
    return connection


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Open another store's database for a look. It is neither made nor repaired."""
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)


def _drop_foreign_journal(path: str) -> None:
    """Delete a rollback journal that names a "super-journal".

    SQLite would delete that file, wherever it is. Our own journals never name one.
    """
    with suppress(FileNotFoundError):
        if os.path.isfile(path) and (size := os.path.getsize(path)) >= len(_JOURNAL_MAGIC):
            with open(path, "rb") as journal:
                journal.seek(size - len(_JOURNAL_MAGIC))
                ending = journal.read()
            if ending == _JOURNAL_MAGIC:
                os.unlink(path)


def stored_version(connection: sqlite3.Connection, path: Path, expected: Format) -> int:
    """The file's format version, 0 if it is empty. Refuses any file that must be left untouched."""
    try:
        owner, version, tables = connection.execute(
            """SELECT *, (SELECT count(*) FROM sqlite_master)
               FROM pragma_application_id, pragma_user_version"""
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if is_corruption(error):
            raise DamagedDatabase(f"{path} is damaged ({error}).") from error
        raise
    if owner != expected.application_id and (owner or tables):
        raise StoreError(
            f"{path} is not a memtui {expected.name} database. It was left untouched; move it away."
        )
    if version > expected.version:
        raise StoreError(
            f"{path} was written by a newer memtui (format {version}; this one reads up to "
            f"{expected.version}). It was left untouched; upgrade memtui."
        )
    # The state cannot be made anew: see trust.py.
    if expected != STATE and _has_foreign_code(connection):
        raise DamagedDatabase(f"{path} is damaged.") from sqlite3.DatabaseError(
            "it has a foreign trigger or view"
        )
    return int(version)


def _has_foreign_code(connection: sqlite3.Connection) -> bool:
    """Whether it has a trigger or view that memtui never makes.

    A stranger's trigger could keep a copy of every text, which no purge would find.
    """
    code = connection.execute(
        "SELECT sql FROM sqlite_master WHERE type IN ('trigger', 'view')"
    ).fetchall()
    return not all(re.fullmatch(_CASCADE, sql) for (sql,) in code)


def is_corruption(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "vtable constructor" in str(
        error
    )


def integrity_problems(connection: sqlite3.Connection) -> list[str]:
    try:
        return [row[0] for row in connection.execute("PRAGMA quick_check(5)") if row[0] != "ok"]
    except sqlite3.DatabaseError as error:
        return [str(error)]


def enable_wal(connection: sqlite3.Connection) -> None:
    """Switch to write-ahead logging. The pragma ignores the busy timeout, so this retries."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def copy_database(source: sqlite3.Connection, target: Path) -> None:
    """Copy a database wholly or not at all, and never a damaged one over a sound one."""
    try:
        _replace_with_copy(source, target)
    except PermissionError as error:
        if error.filename != str(target):
            raise
        _overwrite(source, target)


def _replace_with_copy(source: sqlite3.Connection, target: Path) -> None:
    with replacing(target) as staged:
        with closing(connect(staged)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            source.backup(copy)
            if problems := integrity_problems(copy):
                raise sqlite3.DatabaseError(f"the state is damaged ({problems[0]})")
        # It would be played back into the wrong file.
        if (journal := Path(f"{target}-journal")).exists():
            with closing(connect(target)) as old:
                # Reading plays it back now, so the old one is sound until it is replaced.
                integrity_problems(old)
            journal.unlink(missing_ok=True)


def _overwrite(source: sqlite3.Connection, target: Path) -> None:
    """Fill a database that another process has open, which Windows neither replaces nor removes."""

    def stop_if_busy(status: int, *_pages: int) -> None:
        if status == sqlite3.SQLITE_BUSY:  # or the backup would try again for ever
            raise StoreBusy(f"Another program has locked {target}. End it, and try again.")

    with closing(connect(target)) as old:
        is_damaged = bool(integrity_problems(old))
    if is_damaged:
        _blank_first_page(target)
    with closing(connect(target)) as copy:
        source.backup(copy, progress=stop_if_busy)
    target.with_name(RENEWED_FILE).write_bytes(b"")


def _blank_first_page(path: Path) -> None:
    """Make a damaged file read as an empty database, since SQLite writes to no other."""
    with closing(_empty_database()) as empty:
        page = bytearray(empty.serialize())
    if os.path.exists(f"{path}-wal"):  # the other process goes on using the log, so we must too
        page[_JOURNAL_MODE] = _WAL_MODE
    with open(path, "r+b") as file:
        file.write(page)


def _empty_database() -> sqlite3.Connection:
    empty = sqlite3.connect(":memory:")
    empty.execute("PRAGMA user_version = 0")  # which makes its first page
    return empty


def keep_damaged(path: Path) -> Path:
    """Keep a damaged database under another name, which is returned. The caller makes a new one."""
    kept = path.with_suffix(f".damaged-{time.strftime('%Y%m%d-%H%M%S')}.sqlite")
    try:
        os.rename(path, kept)
    except PermissionError:  # Windows renames no file that another process has open
        shutil.copy(path, kept)
    return kept


def reset_database(path: Path) -> None:
    """Empty a database that can be made again, even if another process has it open."""
    try:
        remove_database(path)
    except PermissionError:
        with closing(_empty_database()) as empty:
            _overwrite(empty, path)


def remove_unfinished_writes(folder: Path) -> None:
    """Delete the temporary files that a kill has left, which can be whole copies of the state.

    The caller holds the store's lock.
    """
    for file in folder.glob("*.tmp"):
        file.unlink(missing_ok=True)


def remove_database(path: Path) -> None:
    """Delete a database that can be made again, with its side files."""
    for suffix in ("-wal", "-shm", "-journal", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


@contextmanager
def transaction(connection: sqlite3.Connection, *, write: bool = True) -> Iterator[None]:
    """Run a block in one transaction, or in the outer one if there is one.

    A write locks at once, since a read that is upgraded later fails without waiting.
    """
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield
        connection.commit()
    except BaseException:
        connection.rollback()
        raise


def tables_of(connection: sqlite3.Connection) -> "Database":
    """The connection through sqlite-utils, which is too slow to import for a search."""
    from sqlite_utils import Database

    return Database(connection, execute_plugins=False, recursive_triggers=False)


def read_meta(connection: sqlite3.Connection, key: str) -> str:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return str(row[0]) if row else ""


def write_meta(connection: sqlite3.Connection, key: str, value: object) -> None:
    connection.execute("REPLACE INTO meta VALUES (?, ?)", (key, str(value)))


def change_count(connection: sqlite3.Connection) -> tuple[int, int]:
    """A value that differs after any write, by this connection or another."""
    return connection.execute("PRAGMA data_version").fetchone()[0], connection.total_changes


def last_ids(connection: sqlite3.Connection) -> dict[str, int]:
    """The highest id that each table has ever given out."""
    return dict(connection.execute("SELECT name, seq FROM sqlite_sequence"))
