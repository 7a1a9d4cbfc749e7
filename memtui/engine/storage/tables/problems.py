"""The tables of the checks: the index caches what they found, and the state keeps what the user
dismissed.

A memory's cached rows go whenever it is indexed again, so they always describe its present text.
"""

import json
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memtui.engine.storage.database import read_meta, transaction, write_meta
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import check_grounds, git_cache

_SAVE = "REPLACE INTO checked VALUES (?, ?, ?, ?, ?, ?, ?)"


class Checked(NamedTuple):
    """What a memory was last checked against."""

    #: Differs with those of its findings that are worked out anew in every check.
    stamp: str
    #: False once one of the facts on which its findings rest may have changed.
    holds: bool
    #: The same, of the places of the lines that it cites.
    lines_hold: bool
    #: For each reason, how many of its citations could not be checked, as JSON.
    unchecked: str
    #: How many statements it has, and how many of them hold something that could be judged.
    statements: int
    judged: int


class ProblemRow(NamedTuple):
    memory_id: int
    #: What a dismissal remembers.
    key: str
    #: The rest, as JSON.
    fields: str


class Result(NamedTuple):
    """What a check has made of one memory."""

    #: Of the text that was checked.
    hash: str
    against: Checked
    grounds: set[str]
    problems: list[ProblemRow]


def checked(store: Store) -> dict[int, Checked]:
    rows = store.index.execute("SELECT * FROM checked")
    return {row[0]: Checked(*row[1:]) for row in rows}


def unchecked(store: Store) -> dict[int, str]:
    """`Checked.unchecked` of the memories that have any."""
    query = "SELECT memory_id, unchecked FROM checked WHERE unchecked != '{}'"
    return {row[0]: row[1] for row in store.index.execute(query)}


def coverage(store: Store, ids: Iterable[int] | None = None) -> tuple[int, int, int]:
    """How many of the memories were checked, and the sums of their `statements` and `judged`."""
    query = "SELECT count(*), total(statements), total(judged) FROM checked"
    if ids is None:
        row = store.index.execute(query).fetchone()
    else:
        where = "WHERE memory_id IN (SELECT value FROM json_each(?))"
        row = store.index.execute(f"{query} {where}", (json.dumps(list(ids)),)).fetchone()
    return row[0], int(row[1]), int(row[2])


def problem_rows(store: Store, ids: Iterable[int] | None = None) -> list[ProblemRow]:
    """The cached findings, by path and then in the order in which they were saved."""
    query = "SELECT memory_id, key, fields FROM problems JOIN memories ON id = memory_id"
    if ids is None:
        rows = store.index.execute(f"{query} ORDER BY path, problems.rowid")
    else:
        where = "WHERE memory_id IN (SELECT value FROM json_each(?))"
        rows = store.index.execute(
            f"{query} {where} ORDER BY path, problems.rowid", (json.dumps(list(ids)),)
        )
    return [ProblemRow(*row) for row in rows]


def dismissals(store: Store) -> set[tuple[int, str]]:
    """The memory and key of each dismissed finding: the user's own, and those that notes hold."""
    rows = store.index.execute("SELECT memory_id, value FROM labels WHERE kind = 'dismissed'")
    return own_dismissals(store) | {(row[0], row[1]) for row in rows}


def own_dismissals(store: Store) -> set[tuple[int, str]]:
    return {
        (row[0], row[1]) for row in store.state.execute("SELECT memory_id, key FROM dismissals")
    }


def drifted_ids(store: Store) -> set[int]:
    """The memories with a problem that has not been dismissed."""
    found = {(row[0], row[1]) for row in store.index.execute("SELECT memory_id, key FROM problems")}
    return {memory_id for memory_id, _ in found - dismissals(store)}


def version(store: Store) -> tuple[str, int]:
    """Differs after every check that saved something, and every dismissal."""
    return read_meta(store.index, "checks"), store.state.execute(
        "SELECT count(*) FROM dismissals"
    ).fetchone()[0]


def indexed_since(store: Store, revision: int) -> set[int]:
    """The ids of the memories that have changed after this revision of the index."""
    rows = store.index.execute("SELECT id FROM memories WHERE revision > ?", (revision,))
    return {row[0] for row in rows}


def footing(store: Store) -> tuple[str, str]:
    """The state of things for which the rows of `checked` hold: of the rest, and of the disk."""
    return read_meta(store.index, "footing"), read_meta(store.index, "footing_disk")


def cache_version(store: Store) -> tuple[str, ...]:
    """Differs after any check has written to the cache."""
    return read_meta(store.index, "checks"), *footing(store)


def move_footing(store: Store, rest: str, disk: str | None, shaken: Mapping[int, Checked]) -> None:
    """Record a new state of things, and the rows that no longer wholly hold in it.

    Without `disk`, that part stays.
    """
    rows = [(memory_id, *row) for memory_id, row in shaken.items()]
    with transaction(store.index):
        store.index.executemany(_SAVE, rows)
        write_meta(store.index, "footing", rest)
        if disk is not None:
            write_meta(store.index, "footing_disk", disk)


def save(store: Store, results: Mapping[int, Result]) -> None:
    """Cache findings. A memory is left out if its text no longer has the hash that was checked."""
    index = store.index
    with transaction(index):
        grounds = {}
        for memory_id, result in results.items():
            query = "SELECT 1 FROM details WHERE id = ? AND hash = ?"
            if index.execute(query, (memory_id, result.hash)).fetchone():
                index.execute(_SAVE, (memory_id, *result.against))
                index.execute("DELETE FROM problems WHERE memory_id = ?", (memory_id,))
                index.executemany("INSERT INTO problems VALUES (?, ?, ?)", result.problems)
                grounds[memory_id] = result.grounds
        check_grounds.replace(store, grounds)
        write_meta(index, "checks", os.urandom(4).hex())


def clear(store: Store) -> None:
    """Drop all that the checks have cached. It can name any memory, so a purge needs this."""
    git_cache.clear(store)
    check_grounds.clear(store)
    store.index.execute("DELETE FROM problems")
    store.index.execute("DELETE FROM checked")
    move_footing(store, "", "", {})
