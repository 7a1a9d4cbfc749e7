"""Apply a drift, so that the index equals what a rebuild would give."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from memtui.engine.errors import UnreadableFile
from memtui.engine.memory import metadata_arguments
from memtui.engine.reading.decoding import read_bytes
from memtui.engine.reading.discovery import FoundFile
from memtui.engine.reading.parsing import ParsedMemory, content_hash, parse_memory
from memtui.engine.storing.database import transaction, write_meta
from memtui.engine.storing.freshness import Drift, RefreshReport, index_signature
from memtui.engine.storing.identities import IdentityMatcher
from memtui.engine.storing.index_writer import IndexWriter
from memtui.engine.storing.store import Store

#: Told how many files are done and how many there are. Raising from it stops the work, resumably.
Progress = Callable[[int, int], None]

_BATCH_SECONDS = 0.25
# A file written again within one tick of the file system's clock keeps its stamp.
_RACY_SECONDS = 2.0


def clear_index(store: Store) -> None:
    with transaction(store.index):
        writer = IndexWriter(store)
        writer.clear()
        writer.finish()
        write_meta(store.index, "signature", index_signature(store))


def apply_drift(store: Store, drift: Drift, progress: Progress | None, *, whole: bool) -> RefreshReport:
    """The caller holds the store's lock. `whole` says that the drift covers every file."""
    if drift.outdated:
        clear_index(store)
    return _Indexer(store, drift).run(progress, whole)


class _Indexer:
    def __init__(self, store: Store, drift: Drift) -> None:
        self.store = store
        self.drift = drift
        self.report = RefreshReport()
        self.hashes: dict[str, str] = {}
        self.unreadable = {path: (reason, reason) for path, reason in drift.skipped.items()}

    def run(self, progress: Progress | None, whole: bool) -> RefreshReport:
        self._hash_suspects()
        dropped = [*self.drift.gone, *self.unreadable]
        if not (self.hashes or dropped):
            return self.report
        matcher = IdentityMatcher(self.store.state, self.hashes, self._vacated(dropped, whole))
        ids = matcher.match(lru_cache(maxsize=1024)(self._parse_or_none), self._indexed_lines)
        self._drop(dropped, matcher.vanished(), set(ids.values()))
        waiting = sorted(self.hashes, reverse=True)
        while waiting:
            self._index_batch(waiting, ids)
            if progress:
                progress(len(self.hashes) - len(waiting), len(self.hashes))
        return self.report

    def _hash_suspects(self) -> None:
        """Sort suspects into changed, unreadable, and merely touched."""
        touched = []
        for path, file in sorted(self.drift.suspects.items()):
            try:
                digest = content_hash(self._read(path))
            except UnreadableFile as error:
                self.unreadable[path] = (_trusted(file).stamp, str(error))
                continue
            if self._is_unchanged(path, file, digest):
                touched.append((_trusted(file).stamp, path))
            else:
                self.hashes[path] = digest
        if touched:
            with transaction(self.store.index):
                self.store.index.executemany("UPDATE memories SET stamp = ? WHERE path = ?", touched)

    def _is_unchanged(self, path: str, file: FoundFile, digest: str) -> bool:
        row = self.store.index.execute(
            "SELECT stamp, hash, source, metadata FROM memories JOIN details USING (id) WHERE path = ?", (path,)
        ).fetchone()
        if row is None or not row["stamp"] or (row["hash"], row["source"]) != (digest, file.source.name):
            return False
        same_mtime = row["stamp"].split(":")[1] == file.stamp.split(":")[1]
        return same_mtime or not json.loads(row["metadata"])["dated_by_mtime"]

    def _vacated(self, dropped: list[str], whole: bool) -> list[str]:
        """A rebuilt index cannot say what vanished while there was none, but the state can."""
        if not whole or self.store.index.execute("SELECT 1 FROM memories").fetchone():
            return dropped
        return [row[0] for row in self.store.state.execute("SELECT path FROM identities")]

    def _drop(self, paths: list[str], vanished: list[int], moved: set[int]) -> None:
        if not (paths or vanished):
            return
        with transaction(self.store.index):
            writer = IndexWriter(self.store)
            for path in paths:
                if row := self.store.index.execute("SELECT id FROM memories WHERE path = ?", (path,)).fetchone():
                    writer.remove(row[0])
                    self.report.removed += row[0] not in moved
                self._warn(writer, path, *self.unreadable.get(path, ("", "")))
            writer.finish()
            with transaction(self.store.state):
                self.store.state.executemany(
                    "UPDATE identities SET status = 'missing', seen = ? WHERE id = ?",
                    [(self.store.clock(), memory_id) for memory_id in vanished],
                )

    def _index_batch(self, waiting: list[str], ids: dict[str, int]) -> None:
        deadline = time.monotonic() + _BATCH_SECONDS
        # The state commits first: an id must be safe before the index can show it to anyone.
        with transaction(self.store.index), transaction(self.store.state):
            writer = IndexWriter(self.store)
            while waiting and time.monotonic() < deadline:
                path = waiting.pop()
                self._index_file(writer, path, ids.get(path))
            writer.finish()

    def _index_file(self, writer: IndexWriter, path: str, known_id: int | None) -> None:
        file = _trusted(self.drift.suspects[path])
        try:
            data = self._read(path)
            parsed = self._parse(path, data)
        except UnreadableFile as error:
            if known_id:
                writer.remove(known_id)
            self._warn(writer, path, file.stamp, str(error))
            return
        digest = content_hash(data)
        memory_id = self.store.state.execute(
            "REPLACE INTO identities VALUES (?, ?, ?, ?, 'present', ?)",
            (known_id, path, digest, parsed.essence, self.store.clock()),
        ).lastrowid
        assert memory_id is not None
        if row := self.store.state.execute("SELECT fields FROM overrides WHERE memory_id = ?", (memory_id,)).fetchone():
            parsed.metadata = replace(parsed.metadata, **metadata_arguments(json.loads(row[0])))
        writer.put(memory_id, path, file, digest, parsed)
        if known_id and not self.drift.outdated:
            self.report.updated += 1
        else:
            self.report.added += 1
        if parsed.warnings:
            self.report.warnings[path] = "; ".join(parsed.warnings)

    def _warn(self, writer: IndexWriter, path: str, stamp: str, problem: str) -> None:
        message = problem and f"skipped: {problem}"
        on_record = self.store.index.execute("SELECT message FROM warnings WHERE path = ?", (path,)).fetchone()
        writer.warn(path, stamp, message)
        if message and not (on_record and on_record[0] == message):
            self.report.warnings[path] = message

    def _read(self, path: str) -> bytes:
        return read_bytes(self.store.project.absolute(path), self.store.settings.limits.file_bytes)

    def _parse(self, path: str, data: bytes) -> ParsedMemory:
        chunk_size = self.store.settings.index.chunk_characters
        try:
            return parse_memory(data, path, self.drift.suspects[path].mtime, chunk_size)
        except UnreadableFile:
            raise
        except Exception as error:  # a fault in the parser must not keep the other files out
            raise UnreadableFile(f"could not be parsed ({error!r})") from error

    def _parse_or_none(self, path: str) -> ParsedMemory | None:
        try:
            return self._parse(path, self._read(path))
        except UnreadableFile:
            return None

    def _indexed_lines(self, memory_id: int) -> bytes:
        row = self.store.index.execute("SELECT line_keys FROM details WHERE id = ?", (memory_id,)).fetchone()
        return row[0] if row else b""


def _trusted(file: FoundFile) -> FoundFile:
    """Spoil the stamp of a file that has only just changed, so that the next check reads it again."""
    racy = abs(time.time() - file.ctime) < _RACY_SECONDS
    return file._replace(stamp=file.stamp + ":racy") if racy else file
