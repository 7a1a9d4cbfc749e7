"""What the state adds to a memory's file: counts and votes, learned phrases, and overridden settings."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Usage(NamedTuple):
    loads: int = 0
    last_loaded: float | None = None
    confidence: float = 0.5
    votes: int = 0
    refreshed: float | None = None
    kept_until: float | None = None
    #: What maintenance has added to, or taken from, the importance in the file.
    importance_shift: float = 0.0

    def importance(self, written: float) -> float:
        return round(min(1.0, max(0.0, written + self.importance_shift)), 4)


UNUSED = Usage()


class LearnedPhrase(NamedTuple):
    memory_id: int
    phrase: str
    #: The search that it was learned from.
    query: str
    time: float


def read_usage(state: sqlite3.Connection) -> dict[int, Usage]:
    rows = state.execute(f"SELECT memory_id, {', '.join(Usage._fields)} FROM usage")
    return {row[0]: Usage._make(row[1:]) for row in rows}


def ensure_usage(state: sqlite3.Connection, memory_id: int) -> None:
    state.execute("INSERT OR IGNORE INTO usage (memory_id) VALUES (?)", (memory_id,))


def count_load(state: sqlite3.Connection, memory_id: int, now: float) -> None:
    ensure_usage(state, memory_id)
    state.execute("UPDATE usage SET loads = loads + 1, last_loaded = ? WHERE memory_id = ?", (now, memory_id))


def learn(state: sqlite3.Connection, phrases: Sequence[LearnedPhrase]) -> None:
    state.executemany("INSERT OR IGNORE INTO learned VALUES (?, ?, ?, ?)", phrases)


def learned_phrases(state: sqlite3.Connection, memory_id: int | None = None) -> list[LearnedPhrase]:
    """Of one memory, or of all."""
    condition, values = ("1", ()) if memory_id is None else ("memory_id = ?", (memory_id,))
    return list(map(LearnedPhrase._make, state.execute(f"SELECT * FROM learned WHERE {condition}", values)))


def learners_of(state: sqlite3.Connection, phrases: Sequence[str]) -> list[int]:
    """A memory's id, once for each of these phrases that it has learned."""
    query = f"SELECT memory_id FROM learned WHERE phrase IN ({', '.join('?' * len(phrases))})"
    return [row[0] for row in state.execute(query, phrases)]


def erase_memory_rows(state: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Remove these memories from every table that has a `memory_id`, so that a new table cannot escape a purge."""
    keys = [(key,) for key in ids]
    # A search that found the memory may be the secret itself, whichever other result was loaded.
    state.executemany("DELETE FROM learned WHERE query IN (SELECT query FROM learned WHERE memory_id = ?)", keys)
    tables = state.execute(
        """SELECT sqlite_master.name FROM sqlite_master, pragma_table_info(sqlite_master.name) AS columns
           WHERE sqlite_master.type = 'table' AND columns.name = 'memory_id'"""
    )
    for (table,) in tables.fetchall():
        if table.isidentifier():
            state.executemany(f'DELETE FROM "{table}" WHERE memory_id = ?', keys)


def overrides_of(state: sqlite3.Connection, memory_id: int) -> dict[str, Any]:
    """The settings that are kept here because another program owns the file."""
    row = state.execute("SELECT fields FROM overrides WHERE memory_id = ?", (memory_id,)).fetchone()
    return dict(json.loads(row[0])) if row else {}
