"""Keep the text of each file that is indexed, and note the memories that others changed."""

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.paths import is_absolute, join_path
from memtui.engine.base.platform import mode_of
from memtui.engine.base.progress import stage
from memtui.engine.base.text_files import decode, is_same_text, split_lines
from memtui.engine.index.freshness import IndexLag
from memtui.engine.sources.discovery import list_files
from memtui.engine.sources.memory_index import links_in
from memtui.engine.sources.program import INDEX_FILE
from memtui.engine.sources.project_sources import find_sources, is_place_for_memory
from memtui.engine.sources.source import Source, locate
from memtui.engine.storage.database import transaction
from memtui.engine.storage.index_writer import restamp
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import identities, unaccepted
from memtui.engine.storage.versions import HeldVersion


class SeenFile(NamedTuple):
    memory_id: int
    path: str
    hash: str
    title: str
    data: bytes


@stage("Looking at the files")
def take_baseline(store: Store) -> None:
    """Accept what a first look or a new source brings into view. The caller holds the lock."""
    earlier = unaccepted.read_baseline(store.state)
    files = list_files(store.project, find_sources(store.project, store.settings)).files
    newest = max((file.ctime for file in files.values()), default=0.0)
    with transaction(store.state):
        if earlier is None:
            _fit_to_versions(store)
        unaccepted.write_baseline(
            store.state, list(store.settings.sources), earlier and earlier.sources, newest
        )


def _fit_to_versions(store: Store) -> None:
    """After a restore or damage, drop changes whose text is lost, and reread uncopied files."""
    versions = store.versions
    known = list(identities.everything(store.state))
    # A stranger's text must never be offered for a file outside the project.
    if unaccepted.is_foreign(store.state):
        versions.hold(only={row["id"]: () for row in known if _is_outside(row["path"])})
    rows = unaccepted.everything(store.state)
    lost = [
        row.memory_id
        for row in rows
        if not versions.is_held(row.memory_id, row.accepted_hash or row.hash)
    ]
    unaccepted.remove(store.state, lost)
    unaccepted.release_unneeded(store.state, versions)
    present = (row for row in known if row["status"] == "present")
    with transaction(store.index):
        restamp(
            store.index,
            {row["path"]: "" for row in present if not versions.is_held(row["id"], row["hash"])},
        )


def _is_outside(path: str) -> bool:
    return is_absolute(path) or ".." in path.split("/")


class ChangeRecorder:
    """Follows one run of the indexer. It does nothing in a store that is read-only."""

    def __init__(self, store: Store, lag: IndexLag) -> None:
        self.store = store
        self.lag = lag
        self.versions = store.versions
        self.baseline = None if store.read_only else unaccepted.read_baseline(store.state)
        #: The path and hash that each memory had before this run, if it was present.
        self._before: dict[int, tuple[str, str]] = {}
        self._vanished: set[int] = set()
        self._lacks_text = False
        self._index_lines = cache(self._read_index_lines)

    def identified(self, matched: Iterable[int], vanished: list[int]) -> None:
        """Remember these identities as they were.

        Call it in the transaction that moves and marks them, before it does.
        """
        if not self.baseline:
            return
        state, self._vanished = self.store.state, set(vanished)
        for memory_id in (*matched, *vanished):
            if (row := identities.find(state, memory_id)) and row["status"] == "present":
                self._before[memory_id] = (row["path"], row["hash"])
        for memory_id in vanished:
            path, digest = self._before[memory_id]
            if is_place_for_memory(self.store.project, self._sources, path) and self._has_text(
                memory_id, digest
            ):
                unaccepted.record(state, memory_id, path, digest, index_line=self._index_line(path))

    def read(self, files: list[SeenFile]) -> None:
        """Compare these files with their accepted texts.

        Call it in the transaction that has just recorded their identities.
        """
        if self.baseline:
            for file in files:
                self._compare(file)
            kept = unaccepted.needed_versions(self.store.state, (file.memory_id for file in files))
            self.versions.hold(map(self._text, files), only=kept)

    def finish(self, removed: set[int]) -> None:
        """Record the memories that left the index, including files that are no longer text."""
        if self.baseline and removed:
            with transaction(self.store.state):
                for memory_id in removed & self._before.keys() - self._vanished:
                    if self._has_text(memory_id, self._before[memory_id][1]):
                        unaccepted.record(self.store.state, memory_id, *self._before[memory_id])
                expired = unaccepted.expire(self.store.state, self.store.clock())
            unaccepted.release_unneeded(self.store.state, self.versions, [*removed, *expired])
        if self.baseline and self.versions.was_damaged:
            self.versions.was_damaged = False
            self._lacks_text = True
            self.store.notices.append(
                f"{self.versions.path} was damaged, and is set aside. The history comes from the recovery copy; "
                "earlier outside changes cannot be reverted."
            )
        if self.baseline and self._lacks_text:
            unaccepted.drop_baseline(self.store.state)

    def _compare(self, file: SeenFile) -> None:
        state, before = self.store.state, self._before.get(file.memory_id)
        row = unaccepted.find(state, file.memory_id)
        if row and self._has_text_of(file, row.accepted_hash):
            unaccepted.remove(state, [file.memory_id])
        elif before and self._has_text_of(file, before[1]):
            return
        elif row:
            unaccepted.record(state, file.memory_id, row.accepted_path, row.accepted_hash)
        elif before:
            if self._has_text(file.memory_id, before[1]):
                unaccepted.record(state, file.memory_id, *before)
        elif not self._came_into_view(file.path):
            unaccepted.record(state, file.memory_id, file.path, "")

    def _has_text_of(self, file: SeenFile, digest: str) -> bool:
        """Whether a file is that version, whichever line ends git has given it."""
        return digest == file.hash or (
            bool(digest) and is_same_text(self.versions.read_intact(digest), file.data)
        )

    def _has_text(self, memory_id: int, digest: str) -> bool:
        """Whether a version is kept. One from before the first baseline is not."""
        found = self.versions.is_held(memory_id, digest)
        self._lacks_text |= not found
        return found

    def _came_into_view(self, path: str) -> bool:
        """Going by time lets a first index be cut short, and be finished by any later process."""
        assert self.baseline
        return self.lag.to_read[path].ctime <= self.baseline.time and not locate(
            self._earlier_sources, path
        )

    @cached_property
    def _sources(self) -> list[Source]:
        return find_sources(self.store.project, self.store.settings)

    @cached_property
    def _earlier_sources(self) -> list[Source]:
        if not self.baseline or self.baseline.earlier_sources is None:
            return []
        earlier = replace(self.store.settings, sources=tuple(self.baseline.earlier_sources))
        return find_sources(self.store.project, earlier)

    def _text(self, file: SeenFile) -> HeldVersion:
        mode = mtime_ns = None
        with suppress(OSError):
            path = join_path(self.store.project.root, file.path)
            status = os.stat(path)
            mode, mtime_ns = mode_of(path, status), status.st_mtime_ns
        return HeldVersion(file.memory_id, file.hash, file.title, mode, mtime_ns, file.data)

    def _index_line(self, path: str) -> str:
        """A memory's line in its store's index, which may change before it is brought back."""
        home = locate(self._sources, path)
        return self._index_lines(home[0].base).get(home[0].below(path) or "", "") if home else ""

    def _read_index_lines(self, folder: str) -> dict[str, str]:
        """The line that lists each file alone, from the kept versions of a folder's index."""
        state = self.store.state
        found: dict[str, str] = {}
        index = identities.find(state, posixpath.join(folder, INDEX_FILE))
        if index is None:
            return {}
        latest, accepted = unaccepted.needed_versions(state, [index["id"]])[index["id"]]
        for text in filter(
            None, (self.versions.held(index["id"], digest) for digest in (accepted, latest))
        ):
            with suppress(UnreadableFile):
                lines = split_lines(decode(text.data).text)
                targets: dict[int, set[str]] = {}
                for link in links_in(lines, self.store.project.absolute(folder)):
                    targets.setdefault(link.line, set()).add(link.target)
                for number, names in targets.items():
                    if len(names) == 1:
                        found[names.pop()] = lines[number]
        return found
