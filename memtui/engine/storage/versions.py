"""Every text that a store keeps: bytes by hash, with the versions that they were made from.

A version stays for either of two reasons. The journal and checkpoints point to *lasting* ones,
which go only in `keep_only`. A memory *holds* its latest and its accepted version, for the inbox,
and lets go of them as it changes.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.base.errors import StoreError
from memtui.engine.base.progress import counting
from memtui.engine.base.text_files import content_hash
from memtui.engine.storage.database import (
    VERSIONS_FILE,
    connect,
    copy_database,
    is_corruption,
    keep_damaged,
    transaction,
)

#: A file with other tables counts as damaged, so a change here needs a step in `upgrade.py`.
_SCHEMA = (
    """CREATE TABLE versions (
        hash TEXT NOT NULL UNIQUE, lasting INTEGER NOT NULL, packed BLOB NOT NULL
    )""",
    "CREATE TABLE parents (hash TEXT, parent TEXT, PRIMARY KEY (hash, parent)) WITHOUT ROWID",
    """CREATE TABLE held (
        memory_id INTEGER, hash TEXT, title TEXT NOT NULL, mode INTEGER, mtime_ns INTEGER,
        PRIMARY KEY (memory_id, hash)
    ) WITHOUT ROWID""",
    "CREATE INDEX held_by_hash ON held (hash)",
    "CREATE INDEX lasting_versions ON versions (hash) WHERE lasting",
)
_UNUSED = "NOT lasting AND NOT EXISTS (SELECT 1 FROM held WHERE held.hash = versions.hash)"

_FASTEST = 1
# Above any limit on a memory's size, and far below what a few crafted bytes can unpack to.
_MOST_BYTES = 256_000_000
# So that a large checkpoint is never in memory at once, and readers get their turn.
_BATCH = 1000


class Version(NamedTuple):
    data: bytes
    #: The hashes of the versions whose text went into it: the one before, and any merged in.
    parents: tuple[str, ...] = ()

    @property
    def hash(self) -> str:
        return content_hash(self.data)


class HeldVersion(NamedTuple):
    """A version as it was seen in a memory's file."""

    memory_id: int
    hash: str
    title: str
    mode: int | None
    mtime_ns: int | None
    data: bytes


class _ForeignSchema(sqlite3.DatabaseError):
    """The file holds something that memtui never writes, such as a trigger.

    It counts as damaged.
    """

    sqlite_errorcode = sqlite3.SQLITE_NOTADB


class Versions:
    """The versions in one folder: a store's or a recovery copy's. A writer holds the store's lock.

    A damaged file reads as empty. The next write sets it aside and fills a new one from the spare.
    """

    def __init__(self, folder: Path, spare: "Versions | None" = None) -> None:
        self.path = folder / VERSIONS_FILE
        #: The recovery copy's versions, which stand in for those that are damaged here.
        self.spare = spare
        #: Set when a damaged file was set aside, for the caller to act on and reset.
        self.was_damaged = False
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._disconnect()
        if self.spare:
            self.spare.close()

    # Reading

    def read(self, digest: str) -> bytes:
        """The bytes of a version, from the spare if need be.

        Raises `StoreError` if both lack it.
        """
        data = self.read_intact(digest)
        if data is None and self.spare:
            data = self.spare.read_intact(digest)
        if data is None:
            raise StoreError(
                f"The stored copy {digest[:12]} is missing or damaged. Run `memtui verify`."
            )
        return data

    def read_intact(self, digest: str) -> bytes | None:
        """The bytes of a version, or None if it is missing or damaged in this file."""
        rows = self._select("SELECT packed FROM versions WHERE hash = ?", digest)
        return unpack(rows[0][0], digest) if rows else None

    def parents_of(self, digest: str) -> tuple[str, ...]:
        return tuple(
            row[0] for row in self._select("SELECT parent FROM parents WHERE hash = ?", digest)
        )

    def lasting(self) -> set[str]:
        return {row[0] for row in self._select("SELECT hash FROM versions WHERE lasting")}

    def held(self, memory_id: int, digest: str) -> HeldVersion | None:
        """A version that a memory holds, or None if it does not or the version is damaged."""
        rows = self._select(
            "SELECT * FROM held WHERE memory_id = ? AND hash = ?", memory_id, digest
        )
        data = self.read_intact(digest) if rows else None
        return None if data is None else HeldVersion._make((*rows[0], data))

    def held_title(self, memory_id: int, digest: str) -> str | None:
        rows = self._select(
            "SELECT title FROM held WHERE memory_id = ? AND hash = ?", memory_id, digest
        )
        return str(rows[0][0]) if rows else None

    def is_held(self, memory_id: int, digest: str) -> bool:
        return self.held_title(memory_id, digest) is not None

    def holders(self) -> list[int]:
        """The ids of the memories that hold any version."""
        return [row[0] for row in self._select("SELECT DISTINCT memory_id FROM held")]

    # Writing

    def add(self, versions: Iterable[Version]) -> None:
        """Store lasting versions durably. One that is damaged here is mended."""
        remaining = iter(versions)
        while batch := list(islice(remaining, _BATCH)):
            self._add_batch(batch)

    def put(self, data: bytes) -> str:
        """Store one lasting version, and return its hash."""
        version = Version(data)
        self.add([version])
        return version.hash

    def copy_from(self, other: "Versions", hashes: Collection[str]) -> None:
        """Add those of another's versions that are intact there, with their parents."""

        def intact() -> Iterator[Version]:
            for digest in counting(hashes, len(hashes)):
                if (data := other.read_intact(digest)) is not None:
                    yield Version(data, other.parents_of(digest))

        self.add(intact())

    def hold(
        self, new: Iterable[HeldVersion] = (), *, only: Mapping[int, Collection[str]] | None = None
    ) -> None:
        """Have memories hold new versions.

        Each memory in `only` then lets go of all but those named.
        """
        added = [version for version in new if not self.is_held(version.memory_id, version.hash)]
        if not added and not (only and self._exists()):
            return

        def write(database: sqlite3.Connection) -> None:
            for version in added:
                self._store(database, version.hash, version.data)
                database.execute("REPLACE INTO held VALUES (?, ?, ?, ?, ?)", version[:-1])
            for memory_id, kept in (only or {}).items():
                _let_go(database, memory_id, kept)

        self._write(write)

    def keep_only(self, hashes: Collection[str]) -> None:
        """Remove every version that is neither among these nor held, here and in the spare."""

        def write(database: sqlite3.Connection) -> None:
            surplus = [(digest,) for digest in self.lasting() if digest not in hashes]
            database.executemany("UPDATE versions SET lasting = 0 WHERE hash = ?", surplus)
            database.execute(f"DELETE FROM versions WHERE {_UNUSED}")
            stored = "(SELECT hash FROM versions WHERE lasting)"
            database.execute(
                f"DELETE FROM parents WHERE hash NOT IN {stored} OR parent NOT IN {stored}"
            )

        if self._exists():
            self._write(write)
        if self.spare:
            self.spare.keep_only(hashes)

    def replace_in_ancestry(self, replacements: Mapping[str, str]) -> None:
        """Give each replacement the parents and children of the version that it stands for."""
        pairs = [(old, new) for old, new in replacements.items() if new]

        def write(database: sqlite3.Connection) -> None:
            for pair in pairs:
                database.execute(
                    "REPLACE INTO parents SELECT ?2, parent FROM parents WHERE hash = ?1", pair
                )
                database.execute(
                    "REPLACE INTO parents SELECT hash, ?2 FROM parents WHERE parent = ?1", pair
                )

        if pairs and self._exists():
            self._write(write)
        if self.spare:
            self.spare.replace_in_ancestry(replacements)

    def erase_deleted_text(self) -> None:
        """Leave nothing of removed versions in free pages, or in a file that was set aside."""
        try:
            if self._exists():
                self._connect().execute("VACUUM")
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._start_anew()
        for file in self.path.parent.glob("versions.damaged-*"):
            file.unlink()
        if self.spare:
            self.spare.erase_deleted_text()

    def _add_batch(self, batch: list[Version]) -> None:
        def write(database: sqlite3.Connection) -> None:
            for version in batch:
                digest = version.hash
                self._store(database, digest, version.data)
                database.execute(
                    "UPDATE versions SET lasting = 1 WHERE hash = ? AND NOT lasting", (digest,)
                )
                edges = [(digest, parent) for parent in version.parents if parent != digest]
                database.executemany("INSERT OR IGNORE INTO parents VALUES (?, ?)", edges)

        self._write(write)

    def _store(self, database: sqlite3.Connection, digest: str, data: bytes) -> None:
        if self.read_intact(digest) is None:
            database.execute(
                """INSERT INTO versions VALUES (?, 0, ?)
                   ON CONFLICT (hash) DO UPDATE SET packed = excluded.packed""",
                (digest, zlib.compress(data, _FASTEST)),
            )

    # The file

    def _select(self, query: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._connect().execute(query, values).fetchall() if self._exists() else []
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            return []

    def _write(self, work: Callable[[sqlite3.Connection], None]) -> None:
        try:
            self._transact(work)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._start_anew()
            self._transact(work)

    def _transact(self, work: Callable[[sqlite3.Connection], None]) -> None:
        if not self._exists():
            self._create()
        database = self._connect()
        with transaction(database):
            work(database)

    def _start_anew(self) -> None:
        self._disconnect()
        keep_damaged(self.path)
        self._create()
        self.was_damaged = True
        if self.spare:
            self.copy_from(self.spare, self.spare.lasting())

    def _exists(self) -> bool:
        """Whether there is a file.

        If another process has replaced it, the connection is dropped.
        """
        try:
            inode = os.stat(self.path).st_ino
        except FileNotFoundError:
            inode = 0
        if inode != self._inode:
            self._disconnect()
            self._inode = inode
        return bool(inode)

    def _create(self) -> None:
        """Build the file elsewhere and move it into place, so that no reader sees half of it."""
        make_private_folder(self.path.parent)
        Path(f"{self.path}-journal").unlink(missing_ok=True)  # it is of a file that is gone
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("PRAGMA auto_vacuum = FULL")
            for statement in _SCHEMA:
                database.execute(statement)
            copy_database(database, self.path)
        self._inode = os.stat(self.path).st_ino

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            database = connect(self.path)
            try:
                schema = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
                if _unspaced(row[0] for row in schema) != _unspaced(_SCHEMA):
                    raise _ForeignSchema
                database.execute("PRAGMA synchronous = FULL")
                database.execute("PRAGMA secure_delete = ON")
            except BaseException:
                database.close()
                raise
            self._connection = database
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def unpack(packed: bytes, digest: str) -> bytes | None:
    """The content of a compressed version, or None unless it has this hash."""
    with suppress(zlib.error, TypeError):
        data = zlib.decompressobj().decompress(packed, _MOST_BYTES)
        if content_hash(data) == digest:
            return data
    return None


def _unspaced(statements: Iterable[str]) -> set[str]:
    return {"".join(statement.split()) for statement in statements}


def _let_go(database: sqlite3.Connection, memory_id: int, kept: Collection[str]) -> None:
    for (digest,) in database.execute(
        "SELECT hash FROM held WHERE memory_id = ?", (memory_id,)
    ).fetchall():
        if digest not in kept:
            database.execute(
                "DELETE FROM held WHERE memory_id = ? AND hash = ?", (memory_id, digest)
            )
            database.execute(f"DELETE FROM versions WHERE hash = ? AND {_UNUSED}", (digest,))
