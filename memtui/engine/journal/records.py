"""What the journal knows about where a memory came from, and what has been done to it since."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

#: The kinds of operation in which someone decides what a memory says, or how it is ranked.
CHOICES = frozenset({"set", "edit", "triggers", "cleanup"})


class Record(NamedTuple):
    """One journalled change to a memory's file, or to its settings in the state."""

    time: float
    kind: str
    actor: str
    path: str
    #: The file's hash before and after. Empty where there was no file, and for a setting.
    before: str
    after: str

    @property
    def is_choice(self) -> bool:
        return self.kind in CHOICES and self.actor != "hook"


def records_by_memory(state: sqlite3.Connection) -> dict[int, list[Record]]:
    """Oldest first. A memory that memtui never wrote has an empty list."""
    rows = state.execute(
        """SELECT memory_id, time, kind, actor, path, before, after FROM operations JOIN (
               SELECT operation_id, memory_id, path, before, after FROM file_changes UNION ALL
               SELECT operation_id, memory_id, '', NULL, NULL FROM row_changes WHERE table_name = 'overrides'
           ) ON operation_id = id ORDER BY id"""
    )
    records: dict[int, list[Record]] = defaultdict(list)
    for memory_id, time, kind, actor, path, before, after in rows:
        records[memory_id].append(Record(time, kind, actor, path, _hash(before), _hash(after)))
    return records


def unused_ids(state: sqlite3.Connection, table: str) -> Iterator[int]:
    """Ids that no row has ever had, so that one plan can both create a row and refer to it. Hold the lock."""
    row = state.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
    return count((row[0] if row else 0) + 1)


def _hash(file_state: str | None) -> str:
    return str(json.loads(file_state)[0]) if file_state else ""
