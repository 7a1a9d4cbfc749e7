"""The table of every memory ever seen, which gives a file its id back.

A row is present, missing or forgotten.
"""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Literal

from memtui.engine.base.paths import StoredPath
from memtui.engine.storage.database import write_meta

Presence = Literal["present", "missing", "forgotten"]

_LOG_LENGTH = 1000
# Spelled as in the indexes, or SQLite would not use them. The plus keeps it from folding the first
# test away.
_HAS_HASH = "substr(hash, 1, 8) = substr(?1, 1, 8) AND +hash = ?1"
_FILE_NAME = "substr(path, length(rtrim(path, replace(path, '/', ''))) + 1)"


def find(state: sqlite3.Connection, id_or_path: int | str) -> sqlite3.Row | None:
    """A memory's row. Of those that have had a path, the present one, else the last one seen."""
    column = "id" if isinstance(id_or_path, int) else "path"
    query = f"SELECT * FROM identities WHERE {column} = ? ORDER BY status != 'present', seen DESC"
    row: sqlite3.Row | None = state.execute(query, (id_or_path,)).fetchone()
    return row


def everything(state: sqlite3.Connection) -> Iterable[sqlite3.Row]:
    return state.execute("SELECT * FROM identities")


def erase(state: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Delete these memories' rows, for a purge.

    The change to `meta` has the recovery copy made anew, so that nothing erased stays in it.
    """
    state.executemany("DELETE FROM identities WHERE id = ?", [(key,) for key in ids])
    write_meta(state, "erased", os.urandom(4).hex())


def present(state: sqlite3.Connection) -> Iterable[sqlite3.Row]:
    return state.execute("SELECT path, hash FROM identities WHERE status = 'present'")


def present_at(state: sqlite3.Connection, path: str) -> list[sqlite3.Row]:
    return state.execute(
        "SELECT * FROM identities WHERE path = ? AND status = 'present'", (path,)
    ).fetchall()


def present_like(
    state: sqlite3.Connection, digests: Iterable[str], names: Iterable[str]
) -> set[str]:
    """The paths of the present memories that have one of these hashes or file names."""
    query = "SELECT path FROM identities WHERE {} AND status = 'present'"
    lookups = ((query.format(_HAS_HASH), digests), (query.format(f"{_FILE_NAME} = ?"), names))
    paths: set[str] = set()
    for lookup, values in lookups:
        for value in set(values):
            paths.update(row[0] for row in state.execute(lookup, (value,)))
    return paths


def absent(state: sqlite3.Connection) -> list[sqlite3.Row]:
    return state.execute("SELECT * FROM identities WHERE status != 'present'").fetchall()


def forgotten(state: sqlite3.Connection, digests: Iterable[str]) -> list[sqlite3.Row]:
    """The forgotten memories that had one of these hashes."""
    query = f"SELECT * FROM identities WHERE {_HAS_HASH} AND status = 'forgotten'"
    return [row for digest in set(digests) for row in state.execute(query, (digest,))]


def missing(state: sqlite3.Connection, since: float = 0.0) -> list[sqlite3.Row]:
    """The memories that have gone without being forgotten."""
    # The first condition lets SQLite use the index of absent memories.
    query = (
        "SELECT * FROM identities WHERE status != 'present' AND status = 'missing' AND seen >= ?"
    )
    return state.execute(query, (since,)).fetchall()


def record(
    state: sqlite3.Connection,
    memory_id: int | None,
    path: StoredPath,
    digest: str,
    body_hash: str,
    now: float,
) -> int:
    """Note that a memory is present. Returns its id, which is new if none was given."""
    query = "REPLACE INTO identities VALUES (?, ?, ?, ?, 'present', ?)"
    memory_id = state.execute(query, (memory_id, path, digest, body_hash, now)).lastrowid or 0
    _log(state, memory_id)
    return memory_id


def mark(
    state: sqlite3.Connection, ids: Iterable[int | None], presence: Presence, now: float
) -> None:
    for memory_id in ids:
        state.execute(
            "UPDATE identities SET status = ?, seen = ? WHERE id = ?", (presence, now, memory_id)
        )
        _log(state, memory_id)


def move(state: sqlite3.Connection, ids: Mapping[str, int]) -> None:
    for path, memory_id in ids.items():
        if state.execute(
            "UPDATE identities SET path = ?1 WHERE id = ?2 AND path != ?1", (path, memory_id)
        ).rowcount:
            _log(state, memory_id)


def _log(state: sqlite3.Connection, memory_id: int | None) -> None:
    """Note a write, so that the recovery copy can take over the changed rows alone."""
    position = (
        state.execute("INSERT INTO identity_log VALUES (NULL, ?, random())", (memory_id,)).lastrowid
        or 0
    )
    if position % _LOG_LENGTH == 0:
        state.execute("DELETE FROM identity_log WHERE id <= ?", (position - _LOG_LENGTH,))
