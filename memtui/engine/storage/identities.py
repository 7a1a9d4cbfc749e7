"""The table of every memory ever seen, which gives a file its id back. A row is present, missing or forgotten."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Literal

Presence = Literal["present", "missing", "forgotten"]


def find(state: sqlite3.Connection, id_or_path: int | str) -> sqlite3.Row | None:
    """Of the memories that have had a path, the present one, else the last one seen."""
    column = "id" if isinstance(id_or_path, int) else "path"
    query = f"SELECT * FROM identities WHERE {column} = ? ORDER BY status != 'present', seen DESC"
    row: sqlite3.Row | None = state.execute(query, (id_or_path,)).fetchone()
    return row


def everything(state: sqlite3.Connection) -> Iterable[sqlite3.Row]:
    return state.execute("SELECT * FROM identities")


def erase(state: sqlite3.Connection, ids: Iterable[int]) -> None:
    state.executemany("DELETE FROM identities WHERE id = ?", [(key,) for key in ids])


def present(state: sqlite3.Connection) -> Iterable[sqlite3.Row]:
    return state.execute("SELECT path, hash FROM identities WHERE status = 'present'")


def present_at(state: sqlite3.Connection, path: str) -> list[sqlite3.Row]:
    return state.execute("SELECT * FROM identities WHERE path = ? AND status = 'present'", (path,)).fetchall()


def absent(state: sqlite3.Connection) -> list[sqlite3.Row]:
    return state.execute("SELECT * FROM identities WHERE status != 'present'").fetchall()


def missing(state: sqlite3.Connection, since: float = 0.0) -> list[sqlite3.Row]:
    """The memories that have gone without being forgotten."""
    return [row for row in absent(state) if row["status"] == "missing" and row["seen"] >= since]


def record(state: sqlite3.Connection, memory_id: int | None, path: str, digest: str, body_hash: str, now: float) -> int:
    """Note that a memory is present. Returns its id, which is new if none was given."""
    query = "REPLACE INTO identities VALUES (?, ?, ?, ?, 'present', ?)"
    return state.execute(query, (memory_id, path, digest, body_hash, now)).lastrowid or 0


def mark(state: sqlite3.Connection, ids: Iterable[int | None], presence: Presence, now: float) -> None:
    state.executemany("UPDATE identities SET status = ?, seen = ? WHERE id = ?", [(presence, now, key) for key in ids])


def move(state: sqlite3.Connection, ids: Mapping[str, int]) -> None:
    state.executemany("UPDATE identities SET path = ?1 WHERE id = ?2 AND path != ?1", list(ids.items()))
