"""What a checkpoint holds: a version of each memory, and its rows in the state."""

import json
import sqlite3
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from memtui.engine.base import platform
from memtui.engine.base.paths import StoredPath, join_path
from memtui.engine.base.progress import counting
from memtui.engine.history.change import RowWrite
from memtui.engine.history.operation import ROW_KEYS, Row
from memtui.engine.index.freshness import has_stamp
from memtui.engine.sources.discovery import is_memory_file
from memtui.engine.storage.catalog import Catalog, IndexedFile
from memtui.engine.storage.file_swap import FileState, observe
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables.usage import UNUSED
from memtui.engine.storage.versions import Version, Versions

_TABLES = ("usage", "overrides", "learned", "facts")


class SavedFile(NamedTuple):
    """One memory in a checkpoint."""

    id: int
    path: StoredPath
    folder: str
    title: str
    state: FileState


@dataclass
class Manifest:
    """The files and rows that a checkpoint holds. It is stored as a version too, in JSON."""

    entries: list[SavedFile]
    rows: dict[str, list[Row]]

    @classmethod
    def load(cls, versions: Versions, digest: str) -> "Manifest":
        stored = json.loads(versions.read(digest))
        entries = [
            SavedFile._make((*fields, FileState(*state))) for *fields, state in stored["entries"]
        ]
        return cls(entries, stored["rows"])

    @staticmethod
    def hashes_in(versions: Versions, digest: str) -> list[str]:
        """The versions that a stored manifest names, without the cost of loading it."""
        return [state[0] for *_, state in json.loads(versions.read(digest))["entries"]]

    def save(self, versions: Versions) -> str:
        return versions.put(json.dumps({"entries": self.entries, "rows": self.rows}).encode())

    def without(self, ids: Collection[int], replacements: Mapping[str, str]) -> "Manifest":
        """A copy without these memories, and with some versions replaced, or dropped for `""`."""
        rows = {
            table: [row for row in rows if row["memory_id"] not in ids]
            for table, rows in self.rows.items()
        }
        entries = []
        for entry in self.entries:
            digest = replacements.get(entry.state.hash, entry.state.hash)
            if digest and entry.id not in ids:
                entries.append(entry._replace(state=entry.state._replace(hash=digest)))
        return Manifest(entries, rows)

    def row_writes(
        self, state: sqlite3.Connection, ids: set[int], *, facts: bool, keep_new: bool
    ) -> list[RowWrite]:
        """What it takes to set the state of these memories back. `facts` takes in every fact."""
        writes = []
        for table in _TABLES:
            then = _by_key(table, self.rows[table])
            now = _by_key(table, _rows(state, table))
            for key, row in (now | then).items():
                in_scope = row["memory_id"] in ids or (facts and table == "facts")
                is_kept = keep_new and table == "facts" and key not in then
                old = _values(table, then.get(key))
                if in_scope and not is_kept and old != _values(table, now.get(key)):
                    writes.append(
                        RowWrite(table, dict(zip(ROW_KEYS[table], key, strict=True)), old)
                    )
        return writes


def take_manifest(catalog: Catalog, folder: str) -> tuple[Manifest, int]:
    """Store a version of each memory in a folder, or of all. Returns them with their size in bytes.

    Only the files whose bytes are not stored yet are read. The caller holds the lock.
    """
    store = catalog.store
    lasting = store.versions.lasting()
    entries: list[SavedFile] = []
    sizes: list[int] = []
    user_notes = catalog.user_note_ids()

    def new_versions() -> Iterator[Version]:
        for file in counting(list(catalog.files()), catalog.count()):
            if file.id in user_notes or not in_folder(file.folder, folder):
                continue
            stored = _as_stored(store, file)
            if not (stored or is_memory_file(store.project, store.settings, file.path)):
                continue
            state, data = stored or observe(store.project.absolute(file.path))
            if state and state.hash:
                entries.append(SavedFile(file.id, file.path, file.folder, file.title, state))
                sizes.append(len(data))
                if not (stored and state.hash in lasting):
                    yield Version(data)

    store.versions.add(new_versions())
    return Manifest(entries, {table: _rows(store.state, table) for table in _TABLES}), sum(sizes)


def in_folder(folder: str, wanted: str) -> bool:
    """Whether a memory's folder is, or is in, the wanted one. `auth` does not match `oauth`."""
    return not wanted or f"/{wanted.strip('/').casefold()}/" in f"/{folder.casefold()}/"


def _as_stored(store: Store, file: IndexedFile) -> tuple[FileState, bytes] | None:
    """A file's state and bytes, if it is as it was indexed and its version is intact."""
    path = join_path(store.project.root, file.path)
    try:
        status = platform.lstat(path)
    except OSError:
        return None
    if not (stat.S_ISREG(status.st_mode) and has_stamp(status, file.stamp)):
        return None
    data = store.versions.read_intact(file.hash)
    if data is None:
        return None
    return FileState(file.hash, platform.mode_of(path, status), status.st_mtime_ns), data


def _rows(state: sqlite3.Connection, table: str) -> list[Row]:
    return [dict(row) for row in state.execute(f"SELECT * FROM {table}")]


def _by_key(table: str, rows: list[Row]) -> dict[tuple[object, ...], Row]:
    return {tuple(row[column] for column in ROW_KEYS[table]): row for row in rows}


def _values(table: str, row: Row | None) -> Row | None:
    """A row without its key. A memory without counts has the counts of an unused one."""
    if row is None:
        return UNUSED._asdict() if table == "usage" else None
    return {column: value for column, value in row.items() if column not in ROW_KEYS[table]}
