"""The table of memories that others have changed since they were last accepted.

A memory without a row is accepted as its identity describes it, so the table is as small as the
inbox.
"""

import json
import sqlite3
from collections.abc import Iterable
from string import ascii_letters
from typing import TYPE_CHECKING, NamedTuple

from memtui.engine.base.clock import DAY
from memtui.engine.base.paths import StoredPath
from memtui.engine.storage.database import read_meta, write_meta
from memtui.engine.storage.tables.identities import Presence

if TYPE_CHECKING:  # every search reads the baseline, and needs no text
    from memtui.engine.storage.versions import Versions

#: How long the text is kept of a memory that is gone and is not in the inbox.
KEPT_DAYS = 30
#: The journal's name for the MCP server, whose operations are listed like outside changes.
AGENT = "agent"

_FOREIGN = "foreign"
# Every change compares these with the recovery copy, so their number is bounded.
_MOST_COPIED = 2000
_ROWS = """SELECT memory_id, accepted_path, accepted_hash, actor, index_line, shown,
                  path, hash, status, seen
           FROM unaccepted JOIN identities ON id = memory_id"""
_VERSIONS = """SELECT id, hash, coalesce(accepted_hash, '')
               FROM identities LEFT JOIN unaccepted ON memory_id = id"""


class Unaccepted(NamedTuple):
    memory_id: int
    accepted_path: str
    #: Empty where what was accepted is that there is no such memory.
    accepted_hash: str
    #: `AGENT` if the latest change came through the journal, else empty.
    actor: str
    #: For a removed memory, the line that it had in a `MEMORY.md`.
    index_line: str
    #: The file's hash when the command line last listed it: empty for no file, None if it never
    #: did.
    shown: str | None
    #: The rest is the memory as it was last seen.
    path: StoredPath
    hash: str
    status: Presence
    seen: float


class Baseline(NamedTuple):
    """When the sources came into view. What they held then is nobody's change."""

    #: The setting `sources`, and what it was before. None at the first look.
    sources: list[str]
    earlier_sources: list[str] | None
    #: The latest ctime among their files.
    time: float
    #: Tells the state from one that was restored later, which the held versions no longer fit.
    restored: str


def read_baseline(state: sqlite3.Connection) -> Baseline | None:
    try:
        baseline = Baseline(*json.loads(read_meta(state, "baseline")))
    except (ValueError, TypeError):
        return None
    return baseline if baseline.restored == read_meta(state, "restored") else None


def drop_baseline(state: sqlite3.Connection, *, foreign: bool = False) -> None:
    """Have the next refresh take a new one. `foreign` says that the state may be a stranger's."""
    write_meta(state, "baseline", _FOREIGN if foreign else "")


def is_foreign(state: sqlite3.Connection) -> bool:
    return read_meta(state, "baseline") == _FOREIGN


def write_baseline(
    state: sqlite3.Connection, sources: list[str], earlier: list[str] | None, time: float
) -> None:
    write_meta(
        state,
        "baseline",
        json.dumps(Baseline(sources, earlier, time, read_meta(state, "restored"))),
    )


def everything(state: sqlite3.Connection) -> list[Unaccepted]:
    """Every row. A recovery copy of format 1 lacks the table, and has none."""
    if not state.execute("SELECT 1 FROM sqlite_master WHERE name = 'unaccepted'").fetchone():
        return []
    return list(map(Unaccepted._make, state.execute(_ROWS)))


def inbox_version(state: sqlite3.Connection) -> object:
    """A value that differs when a change is accepted, which index and journal would not show."""
    return tuple(
        state.execute("SELECT count(*), total(accepted_hash = '') FROM unaccepted").fetchone()
    )


def find(state: sqlite3.Connection, memory_id: int) -> Unaccepted | None:
    row = state.execute(f"{_ROWS} WHERE memory_id = ?", (memory_id,)).fetchone()
    return Unaccepted._make(row) if row else None


def record(
    state: sqlite3.Connection,
    memory_id: int,
    path: str,
    digest: str,
    actor: str = "",
    index_line: str = "",
) -> None:
    """Note a change to a memory. Its earlier path and hash count only if it had no row yet."""
    state.execute(
        """INSERT INTO unaccepted VALUES (?, ?, ?, ?, ?, NULL)
           ON CONFLICT (memory_id)
           DO UPDATE SET actor = excluded.actor, index_line = excluded.index_line""",
        (memory_id, path, digest, actor, index_line),
    )


def rebase(state: sqlite3.Connection, memory_id: int, accepted_hash: str) -> None:
    query = "UPDATE unaccepted SET accepted_hash = ?, shown = NULL WHERE memory_id = ?"
    state.execute(query, (accepted_hash, memory_id))


def mark_shown(state: sqlite3.Connection, hashes: dict[int, str]) -> None:
    state.executemany("UPDATE unaccepted SET shown = ?2 WHERE memory_id = ?1", list(hashes.items()))


def remove(state: sqlite3.Connection, ids: Iterable[int]) -> None:
    for memory_id in ids:
        state.execute("DELETE FROM unaccepted WHERE memory_id = ?", (memory_id,))


def expire(state: sqlite3.Connection, now: float) -> list[int]:
    """Remove the old rows of memories that are gone and not in the inbox. Returns their ids."""
    query = f"""{_ROWS} WHERE status != 'present' AND seen < ?
                AND (accepted_hash = '' OR (status = 'forgotten' AND actor = ''))"""
    ids = [row[0] for row in state.execute(query, (now - KEPT_DAYS * DAY,))]
    remove(state, ids)
    return ids


def needed_versions(state: sqlite3.Connection, ids: Iterable[int]) -> dict[int, tuple[str, str]]:
    """The hashes of each memory's latest and accepted version.

    They are empty where it needs none.
    """
    query = f"{_VERSIONS} WHERE id = ? AND (status = 'present' OR memory_id IS NOT NULL)"
    needed = {}
    for memory_id in ids:
        row = state.execute(query, (memory_id,)).fetchone()
        needed[memory_id] = (row[1], row[2]) if row else ("", "")
    return needed


def irreplaceable_versions(state: sqlite3.Connection) -> dict[int, tuple[str, str]]:
    """As `needed_versions`, for what git may not bring back: memories that wait, or lie outside."""
    # An outside path starts with `/` or a drive. Each is one range of the index of paths.
    drives = ", ".join(f"('{letter}:')" for letter in ascii_letters)
    outside = f"""SELECT id FROM (VALUES (''), {drives}) CROSS JOIN identities
                  WHERE path >= column1 || '/' AND path < column1 || '0' AND status = 'present'"""
    query = f"""{_VERSIONS} WHERE id IN (SELECT memory_id FROM unaccepted UNION {outside})
                ORDER BY (path GLOB '/*' OR path GLOB '?:/*') DESC, seen DESC LIMIT ?"""
    return {row[0]: (row[1], row[2]) for row in state.execute(query, (_MOST_COPIED,))}


def release_unneeded(
    state: sqlite3.Connection, versions: "Versions", ids: Iterable[int] | None = None
) -> None:
    """Have these memories, or all, let go of every version but their latest and accepted one."""
    versions.hold(only=needed_versions(state, versions.holders() if ids is None else ids))
