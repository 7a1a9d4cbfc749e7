"""Read the files that have changed, so that the index equals what a rebuild would give."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from memtui.engine.base.errors import UnreadableFile, is_disk_full
from memtui.engine.base.memory import STATED_DATES
from memtui.engine.base.paths import StoredPath, as_stored, is_other_spelling
from memtui.engine.base.progress import advance, counting, stage
from memtui.engine.base.text_files import content_hash
from memtui.engine.index.baseline import ChangeRecorder, SeenFile
from memtui.engine.index.freshness import RACY, IndexLag, RefreshReport, index_signature
from memtui.engine.index.identities import IdentityMatcher
from memtui.engine.index.parse_pool import ParsePool
from memtui.engine.sources.discovery import FoundFile
from memtui.engine.sources.parser import ParsedMemory, parse_memory
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import transaction, write_meta
from memtui.engine.storage.index_writer import IndexWriter, restamp
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import identities
from memtui.engine.storage.tables.usage import overrides_of

#: Told how many files are done and how many there are. Raising from it stops the work, resumably.
Progress = Callable[[int, int], None]

_BATCH_SECONDS = 0.1
# Each commit rewrites many pages. A command that starts workers has no deadline to keep.
_POOLED_BATCH_SECONDS = 0.3
# Readers keep the old index while it is rebuilt. After this long, other writers must get their
# turn.
_ONE_TRANSACTION_SECONDS = 10.0
# A file written again within one tick of the file system's clock keeps its stamp.
_RACY_SECONDS = 2.0


@stage("Indexing")
def update_index(
    store: Store, lag: IndexLag, progress: Progress | None, *, whole: bool
) -> RefreshReport:
    """Index what `lag` lists. The caller holds the lock. `whole` says every file was compared."""
    return _Indexer(store, lag, progress, ChangeRecorder(store, lag)).run(whole)


class _Read(NamedTuple):
    path: StoredPath
    digest: str
    parsed: ParsedMemory
    data: bytes


class _Indexer:
    """One run of indexing.

    The state always commits before the index, so an id is safe before anyone is shown it.
    """

    def __init__(
        self, store: Store, lag: IndexLag, progress: Progress | None, recorder: ChangeRecorder
    ) -> None:
        self.store = store
        self.catalog = Catalog(store)
        self.lag = lag
        self.progress = progress
        self.recorder = recorder
        self.report = RefreshReport()
        self.hashes: dict[str, str] = {}
        self.ids: dict[str, int] = {}
        self.ahead = ParsePool(store)
        self.unreadable = {path: (reason, reason) for path, reason in lag.skipped.items()}

    def run(self, whole: bool) -> RefreshReport:
        self._hash_files()
        dropped = [*self.lag.gone, *self.unreadable]
        if not (self.hashes or dropped or self.lag.outdated):
            return self.report
        self._identify(dropped, whole)
        before = self._indexed_ids(dropped)
        with self.ahead.parsing({path: self.lag.to_read[path] for path in sorted(self.hashes)}):
            self._replace(dropped, before)
        now = {memory_id for path, memory_id in self.ids.items() if path not in self.unreadable}
        self.report.added = len(now - before)
        self.report.updated = len(now & before)
        self.report.removed = len(before - now)
        self.recorder.finish(before - now)
        return self.report

    def _replace(self, dropped: list[str], before: set[int]) -> None:
        """Take the dropped files out of the index, and put the changed ones in."""
        waiting = sorted(self.hashes, reverse=True)
        if self.lag.outdated:
            with transaction(self.store.index):
                self._clear()
                self._drop(dropped)
                if before:
                    self._index(waiting, _ONE_TRANSACTION_SECONDS)
        else:
            self._drop(dropped)
        self._index(waiting, math.inf)

    @stage("Reading")
    def _hash_files(self) -> None:
        """Sort the files into changed, unreadable, and merely touched."""
        touched = {}
        for path, file in counting(sorted(self.lag.to_read.items()), len(self.lag.to_read)):
            try:
                digest = content_hash(self.store.read_file(path))
            except UnreadableFile as error:
                self.unreadable[path] = (_marked_if_racy(file).stamp, str(error))
                continue
            if not self.lag.outdated and self._is_unchanged(path, file, digest):
                touched[path] = _marked_if_racy(file).stamp
            else:
                self.hashes[path] = digest
        if touched:
            try:
                with transaction(self.store.index):
                    restamp(self.store.index, touched)
            except sqlite3.OperationalError as error:
                if not is_disk_full(error):  # the new stamps only spare reading these files again
                    raise

    def _is_unchanged(self, path: str, file: FoundFile, digest: str) -> bool:
        row = self.catalog.entry_at(path)
        if (
            row is None
            or not row["stamp"]
            or (row["hash"], row["source"]) != (digest, file.source.name)
        ):
            return False
        if all(
            identity["id"] != row["id"]
            for identity in identities.present_at(self.store.state, path)
        ):
            return False
        same_mtime = row["stamp"].split(":")[1] == file.stamp.split(":")[1]
        return same_mtime or json.loads(row["metadata"]).get("date_from", "text") in STATED_DATES

    def _identify(self, dropped: list[str], whole: bool) -> None:
        """Match the files with known memories.

        Moves are recorded at once: after an interruption nothing else would know the old paths.
        """
        state = self.store.state
        matcher = IdentityMatcher(state, self.hashes, [*dropped, *self._also_vacated(whole)])
        self.ids = matcher.match(
            lru_cache(maxsize=1024)(self._parse_or_none), self.catalog.line_keys
        )
        with transaction(state):
            self.recorder.identified(self.ids.values(), matcher.vanished())
            identities.mark(state, matcher.vanished(), "missing", self.store.clock())
            identities.move(state, self.ids)

    def _also_vacated(self, whole: bool) -> list[str]:
        """Paths that files may have left although they were not compared."""
        state = self.store.state
        if self.lag.outdated:
            return [row[0] for row in identities.present(state)]
        if whole:
            return []
        new = [path for path in self.hashes if not identities.present_at(state, path)]
        alike = identities.present_like(
            state, (self.hashes[path] for path in new), map(os.path.basename, new)
        )
        root = self.store.project.root
        return [
            path
            for path in alike
            if not os.path.lexists(root / path)
            or is_other_spelling(os.path.basename(path), (root / path).parent)
        ]

    def _indexed_ids(self, dropped: list[str]) -> set[int]:
        """The memories that this run may replace or remove."""
        if self.lag.outdated:
            return self.catalog.ids()
        in_place = {key for path in (*dropped, *self.hashes) for key in self.catalog.ids_at(path)}
        return in_place | {
            memory.id for memory in self.catalog.memories(set(self.ids.values()) - in_place)
        }

    def _clear(self) -> None:
        writer = IndexWriter(self.store)
        writer.clear()
        writer.finish()
        write_meta(self.store.index, "signature", index_signature(self.store))

    def _drop(self, paths: list[str]) -> None:
        if not paths:
            return
        with transaction(self.store.index):
            writer = IndexWriter(self.store)
            for path in paths:
                for memory_id in self.catalog.ids_at(path):
                    writer.remove(memory_id)
                self._warn(writer, path, *self.unreadable.get(path, ("", "")))
            writer.finish()

    def _index(self, waiting: list[str], seconds: float) -> None:
        """Take paths off `waiting` and index them, a batch at a time, for about so long."""
        deadline = time.monotonic() + seconds
        while waiting and time.monotonic() < deadline:
            batch = self._read_batch(waiting)
            with transaction(self.store.state):
                self.recorder.read([self._record_identity(read) for read in batch])
            with transaction(self.store.index):
                writer = IndexWriter(self.store)
                for read in batch:
                    self._put(writer, read)
                writer.finish()
            done = len(self.hashes) - len(waiting)
            advance(done, len(self.hashes))
            if self.progress:
                self.progress(done, len(self.hashes))

    def _read_batch(self, waiting: list[str]) -> list[_Read]:
        """Parse a few files, outside any transaction on the state, so other writers get a turn."""
        seconds = _POOLED_BATCH_SECONDS if self.ahead.is_running else _BATCH_SECONDS
        deadline = time.monotonic() + seconds
        batch = []
        failed = []
        while waiting:
            path = waiting.pop()
            try:
                data = self.store.read_file(path)
                batch.append(
                    _Read(as_stored(path), content_hash(data), self._parse(path, data), data)
                )
            except UnreadableFile as error:
                self.unreadable[path] = (_marked_if_racy(self.lag.to_read[path]).stamp, str(error))
                failed.append(path)
            if time.monotonic() >= deadline:
                break
        self._drop(failed)
        return batch

    def _record_identity(self, read: _Read) -> SeenFile:
        known = self.ids.get(read.path)
        now = self.store.clock()
        self.ids[read.path] = identities.record(
            self.store.state, known, read.path, read.digest, read.parsed.body_hash, now
        )
        return SeenFile(
            self.ids[read.path], read.path, read.digest, read.parsed.metadata.title, read.data
        )

    def _put(self, writer: IndexWriter, read: _Read) -> None:
        path, digest, parsed, _ = read
        memory_id = self.ids[path]
        if overrides := overrides_of(self.store.state, memory_id):
            parsed.metadata = parsed.metadata.with_overrides(
                overrides, foreign=self.lag.to_read[path].source.foreign
            )
        writer.put(memory_id, path, _marked_if_racy(self.lag.to_read[path]), digest, parsed)
        if parsed.warnings:
            self.report.warnings[path] = "; ".join(parsed.warnings)

    def _warn(self, writer: IndexWriter, path: str, stamp: str, problem: str) -> None:
        """Record why a file is skipped, or with no problem clear that. A new reason is reported."""
        message = f"skipped: {problem}" if problem else ""
        if message and message != writer.warning(path):
            self.report.warnings[path] = message
        writer.warn(path, stamp, message)

    def _parse(self, path: str, data: bytes) -> ParsedMemory:
        file = self.lag.to_read[path]
        chunk_size = self.store.settings.index.chunk_characters
        try:
            parsed = self.ahead.take(path, data) or parse_memory(data, path, file.mtime, chunk_size)
            file.source.annotate(parsed.metadata, path, data)
            return parsed
        except UnreadableFile:
            raise
        except Exception as error:  # a fault in the parser must not keep the other files out
            raise UnreadableFile(f"could not be parsed ({error!r})") from error

    def _parse_or_none(self, path: str) -> ParsedMemory | None:
        try:
            return self._parse(path, self.store.read_file(path))
        except UnreadableFile:
            return None


def _marked_if_racy(file: FoundFile) -> FoundFile:
    """Mark the stamp of a file that only just changed, so the next check reads it again."""
    racy = abs(time.time() - file.ctime) < _RACY_SECONDS
    return file._replace(stamp=file.stamp + RACY) if racy else file
