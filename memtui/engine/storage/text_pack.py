"""The part of the object store that holds each memory's latest text, and its last accepted one.

They share one file, because a file for each would slow the first index and every recovery copy.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from memtui.engine.base.atomic_write import make_private_folder
from memtui.engine.storage.database import connect, enable_wal, is_corruption, remove_database, transaction

PACK_FILE = "pack.sqlite"

_FASTEST = 1
# Above any limit on a memory's size, and far below what a few crafted bytes can unpack to.
_MOST_BYTES = 256_000_000
_TABLE = """CREATE TABLE texts (
    memory_id INTEGER NOT NULL, hash TEXT NOT NULL, title TEXT NOT NULL, mode INTEGER, mtime_ns INTEGER,
    packed BLOB NOT NULL, UNIQUE (memory_id, hash)
)"""

_Statement = tuple[str, Sequence[object]]


class _ForeignPack(sqlite3.DatabaseError):
    """It holds something that memtui never writes, such as a trigger, and counts as damaged."""

    sqlite_errorcode = sqlite3.SQLITE_NOTADB


class Text(NamedTuple):
    """One version of a memory's file."""

    memory_id: int
    hash: str
    title: str
    mode: int | None
    mtime_ns: int | None
    data: bytes


class TextPack:
    """Only a writer, who holds the store's lock, makes the file. A damaged one reads as empty and is begun anew."""

    def __init__(self, objects_folder: Path) -> None:
        self.path = objects_folder / PACK_FILE
        self.was_damaged = False
        self._connection: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def title(self, memory_id: int, digest: str) -> str | None:
        """None if the pack lacks that version."""
        rows = self._read("SELECT title FROM texts WHERE memory_id = ? AND hash = ?", memory_id, digest)
        return str(rows[0][0]) if rows else None

    def has(self, memory_id: int, digest: str) -> bool:
        return self.title(memory_id, digest) is not None

    def get(self, memory_id: int, digest: str) -> Text | None:
        """None unless it is there and intact."""
        for *fields, packed in self._read("SELECT * FROM texts WHERE memory_id = ? AND hash = ?", memory_id, digest):
            with suppress(zlib.error, TypeError):
                if hashlib.sha256(data := zlib.decompressobj().decompress(packed, _MOST_BYTES)).hexdigest() == digest:
                    return Text._make((*fields, data))
        return None

    def memory_ids(self) -> list[int]:
        return [row[0] for row in self._read("SELECT DISTINCT memory_id FROM texts")]

    def update(self, new: Iterable[Text] = (), kept: Mapping[int, tuple[str, str]] | None = None) -> None:
        """Add texts, then remove every version of the memories in `kept` but the two that it names."""
        statements: list[_Statement] = [
            ("REPLACE INTO texts VALUES (?, ?, ?, ?, ?, ?)", (*text[:-1], zlib.compress(text.data, _FASTEST)))
            for text in new
            if not self.has(text.memory_id, text.hash)
        ]
        if statements or self._exists():
            removal = "DELETE FROM texts WHERE memory_id = ? AND hash NOT IN (?, ?)"
            statements += [(removal, (key, *hashes)) for key, hashes in (kept or {}).items()]
        try:
            self._write(statements)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._discard()
            self._write(statements)

    def erase_deleted_text(self) -> None:
        """Leave nothing of removed versions in free pages or the log."""
        try:
            if self._exists():
                self._connect().execute("VACUUM")
                self._connect().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._discard()

    def _discard(self) -> None:
        self.close()
        remove_database(self.path)
        self.was_damaged = True

    def _exists(self) -> bool:
        if self._connection is not None:
            return True
        links = (os.path.islink(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal"))
        return os.path.isfile(self.path) and not any(links)

    def _read(self, query: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._connect().execute(query, values).fetchall() if self._exists() else []
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            return []

    def _write(self, statements: list[_Statement]) -> None:
        if not statements:
            return
        if not self._exists():
            make_private_folder(self.path.parent)
            remove_database(self.path)  # a link in its place must not be written through
        with transaction(connection := self._connect()):
            for statement in statements:
                connection.execute(*statement)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            connection = connect(self.path)
            try:
                connection.execute("PRAGMA synchronous = NORMAL")
                schema = [row[0] for row in connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")]
                if not schema:
                    connection.execute("PRAGMA auto_vacuum = FULL")
                    enable_wal(connection)
                    connection.execute(_TABLE.replace("TABLE", "TABLE IF NOT EXISTS"))
                elif schema != [_TABLE]:
                    raise _ForeignPack
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection
