"""The one write path. Old bytes are stored first, then the intent, then the files, then the record.

A crash before the record leaves an intent, which the next start takes back.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from posixpath import basename

from memtui.engine.base.errors import (
    EXPECTED_ERRORS,
    Conflict,
    InvalidInput,
    UnreadableFile,
    describe_error,
)
from memtui.engine.base.formatting import short_size
from memtui.engine.base.paths import StoredPath, folded_name, is_absolute, normal_path, real_path
from memtui.engine.base.platform import sync
from memtui.engine.base.progress import counting, stage
from memtui.engine.base.text_files import content_hash, decode
from memtui.engine.history.accepted_text import AcceptedText
from memtui.engine.history.change import Change, FileWrite, RowWrite
from memtui.engine.history.operation import ROW_KEYS, FileChange, Operation, RowChange
from memtui.engine.history.records import Records
from memtui.engine.history.sensitivity import BRINGING_BACK, SensitivityKeeper
from memtui.engine.history.write_targets import (
    check_user_notes,
    check_writable,
    observe_inside,
    with_moved_imports,
)
from memtui.engine.sources.active_folder import git_branch
from memtui.engine.sources.documents import is_confidential
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.sources.source import SUFFIXES, is_local
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import tables_of, transaction
from memtui.engine.storage.file_swap import (
    FileState,
    Swap,
    declare_swaps,
    finish_swaps,
    settle_interrupted,
)
from memtui.engine.storage.index_writer import restamp
from memtui.engine.storage.tables import identities, intents
from memtui.engine.storage.tables.usage import ensure_usage
from memtui.engine.storage.versions import Version

_OWNER_ONLY = 0o600


class Journal:
    """Makes changes, and keeps a record of each, from which it can be undone."""

    def __init__(
        self, catalog: Catalog, actor: str, refresh: Callable[[Iterable[str] | None], object]
    ) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.records = Records(self.store)
        self.actor = actor
        self.refresh = refresh

    @contextmanager
    def writing(self, wait: float | None = None) -> Iterator[None]:
        """Hold the lock from reading to committing, so that a change rests on what is
        really there.
        """
        self.store.require_writable()
        with self.store.lock(wait):
            if self.store.reopened or intents.pending(self.store.state):
                self.refresh(None)  # which first settles whatever a crash has left
            yield

    @stage("Writing")
    def commit(self, change: Change) -> Operation:
        """Make a change.

        Raises `Conflict`, and changes nothing, if a file is not as the change expects.
        """
        with self.writing():
            notices: list[str] = []
            writes, rows = change.file_writes(), change.rows
            paths = (write.path for write in writes)
            check_user_notes(self.store.project, paths, self.actor, change.kind)
            if change.kind in BRINGING_BACK:
                keeper = SensitivityKeeper(self.catalog, writes, change.undoes)
                writes = [keeper.file(write) for write in writes]
                rows = [keeper.row(write) for write in rows]
                notices = keeper.notices
            files = self._prepare(writes)
            overridden = self._invalidate_overridden(rows)
            swaps = self._swaps(files)
            intent = declare_swaps(self.store, change.kind, swaps) if swaps else None
            try:
                self._swap_files(swaps)
                operation = self._record(change, files, rows, intent)
            except BaseException:
                with suppress(*EXPECTED_ERRORS):  # the intent stays, and the next start tries again
                    settle_interrupted(self.store, announce=False)
                raise
            self.store.notices += notices
            self._tidy_up(files, swaps, intent, overridden)
            vacated = [draft.memory.path for draft in change.drafts if draft.moves]
            if change.undoes:
                vacated += [write.path for write in writes if write.content is None]
            self._remove_emptied_folders(vacated)
        return operation

    @stage("Keeping the old versions")
    def _prepare(self, writes: list[FileWrite]) -> list[FileChange]:
        """Check every file, and store its old and new version."""
        project = self.store.project
        sources = with_moved_imports(
            project, find_sources(project, self.store.settings), _moves(writes)
        )
        files: list[FileChange] = []
        written = {project.absolute(write.path) for write in writes if write.content is not None}
        if any(is_local(write.path) and is_absolute(write.path) for write in writes):
            self.store.prepare_local_folder()

        def versions() -> Iterator[Version]:
            for write in counting(writes, len(writes)):
                path = project.absolute(write.path)
                check_writable(project, sources, write.path, removing=write.content is None)
                before, data = observe_inside(project, sources, write.path)
                if (before.hash if before else None) != write.expected:
                    raise _not_as_expected(write, before)
                after = self._after(write, before, data)
                if after and after.hash and _would_dangle(path, before, after, written):
                    after = after._replace(link=None)
                files.append(FileChange(write.memory_id, write.path, write.title, before, after))
                parents = write.parents
                if before and before.hash:
                    parents = (before.hash, *parents)
                    yield Version(data)
                if isinstance(write.content, bytes):
                    yield Version(write.content, parents)

        self.store.versions.add(versions())
        return files

    def _after(self, write: FileWrite, before: FileState | None, old: bytes) -> FileState | None:
        if not isinstance(write.content, bytes):
            return write.content
        limit = self.store.settings.limits.file_bytes
        if len(write.content) > limit:
            raise InvalidInput(
                f"The memory would be {short_size(len(write.content))}; "
                f"the limit is {short_size(limit)}."
            )
        digest = content_hash(write.content)
        private = _is_private(write.content) and not _is_private(old)
        if not before:
            moved = write.moved_from or FileState("")
            return FileState(
                digest,
                _OWNER_ONLY if private or is_local(write.path) else moved.mode,
                moved.mtime_ns,
            )
        mode = _OWNER_ONLY if private else before.mode
        return before._replace(
            hash=digest, mode=mode, mtime_ns=before.mtime_ns if write.keep_mtime else None
        )

    def _swaps(self, files: list[FileChange]) -> list[Swap]:
        tag = os.urandom(4).hex()
        swaps: dict[str, Swap] = {}  # by text, since two of Windows' paths are equal in any case
        respelled = self._respelled(files)
        vacated = {old.path for old in respelled.values()}
        for number, (_, stored_path, _, before, after) in enumerate(files):
            path = self.store.project.absolute(stored_path)
            if stored_path in vacated:
                continue
            if old := respelled.get(stored_path):
                old_folder = self.store.project.absolute(old.path).parent.as_posix()
                swaps[str(path)] = Swap(path, old.before, after, f"{tag}-{number}", old_folder)
                continue
            target = Path(real_path(path.parent), path.name)
            # Write through the link.
            if before and after and before.link and before.link == after.link:
                target = Path(real_path(path))
                before, after = (
                    side._replace(link=None) if side.hash else None for side in (before, after)
                )
            swap = swaps.setdefault(str(target), Swap(target, before, after, f"{tag}-{number}"))
            if (swap.after and swap.after.hash) != (after and after.hash):
                raise Conflict(f"{stored_path} is the same file as another memory in this change.")
            if not target.name.lower().endswith(SUFFIXES):
                raise InvalidInput(f"{target} is not a Markdown file, so it was not written.")
        needed = [swap for swap in swaps.values() if swap.before or swap.after]
        # On a disk that ignores case, `a.md` must go before `A.md` can come.
        coming = {folded_name(str(swap.target)) for swap in needed if not swap.before}
        return sorted(
            needed, key=lambda swap: not swap.before or folded_name(str(swap.target)) not in coming
        )

    def _respelled(self, files: list[FileChange]) -> dict[StoredPath, FileChange]:
        """For each new path that is a removed one with a folder in another case, that removal.

        A disk that ignores case has both at one place, so the file stays and the folder is renamed.
        """
        removals = {folded_name(file.path): file for file in files if not file.after}
        respelled = {}
        for file in files:
            old = removals.get(folded_name(file.path))
            if not old or file.before or basename(old.path) != basename(file.path):
                continue
            if os.path.lexists(self.store.project.absolute(file.path)):
                respelled[file.path] = old
        return respelled

    def _swap_files(self, swaps: list[Swap]) -> None:
        read = self.store.versions.read
        sync([path for swap in counting(swaps, len(swaps)) for path in swap.stage(read)])
        for swap in swaps:
            swap.perform()
        sync(swap.target.parent for swap in swaps)
        for swap in swaps:
            swap.confirm()

    def _record(
        self, change: Change, files: list[FileChange], rows: list[RowWrite], intent: int | None
    ) -> Operation:
        state = self.store.state
        now = self.store.clock()
        branch = git_branch(self.store.project)
        with transaction(state):
            operation_id = state.execute(
                "INSERT INTO operations (time, kind, actor, summary, undoes, branch) VALUES (?, "
                "?, ?, ?, ?, ?)",
                (now, change.kind, self.actor, change.summary, change.undoes, branch),
            ).lastrowid
            assert operation_id is not None
            parts = [part for file in files for part in self._by_memory(file)]
            accepted = AcceptedText(self.store, change, self.actor)
            accepted.before_recording(parts)
            parts.sort(key=lambda file: file.after is not None)  # removals free ids
            parts = [file._replace(memory_id=self._settle_identity(file, now)) for file in parts]
            accepted.after_recording(parts)
            for file in parts:
                values = (file.memory_id, file.path, file.title)
                state.execute(
                    "INSERT INTO file_changes VALUES (?, ?, ?, ?, ?, ?)",
                    (operation_id, *values, _dump(file.before), _dump(file.after)),
                )
            for row in map(self._write_row, rows):
                state.execute(
                    "INSERT INTO row_changes VALUES (?, ?, ?, ?, ?, ?)",
                    (
                        operation_id,
                        row.memory_id,
                        row.table,
                        _dump(row.key),
                        _dump(row.before),
                        _dump(row.after),
                    ),
                )
            intents.mark_committed(state, intent)
        return Operation(
            operation_id, now, change.kind, self.actor, change.summary, change.undoes, branch=branch
        )

    def _by_memory(self, file: FileChange) -> list[FileChange]:
        """Split a write over another memory's file into that memory's removal and the new file."""
        holders = [row["id"] for row in identities.present_at(self.store.state, file.path)]
        if not (file.before and holders) or file.memory_id in holders:
            return [file]
        titles = [memory.title for memory in self.catalog.memories(holders[:1])]
        removal = FileChange(holders[0], file.path, "".join(titles), file.before, None)
        return [removal, file._replace(before=None)] if file.after else [removal]

    def _settle_identity(self, file: FileChange, now: float) -> int | None:
        state, memory_id = self.store.state, file.memory_id
        if not file.after:
            identities.mark(state, [memory_id], "forgotten", now)
            return memory_id
        known = identities.find(state, memory_id) if memory_id else None
        if known and known["status"] == "present" and known["path"] != file.path:
            memory_id = None  # the memory lives on under another path, so this is a copy
        return identities.record(state, memory_id, file.path, file.after.hash, "", now)

    def _write_row(self, write: RowWrite) -> RowChange:
        table = tables_of(self.store.state).table(write.table)
        key = [write.key[column] for column in ROW_KEYS[write.table]]
        # So that an undo resets these columns, and leaves later loads alone.
        if write.table == "usage":
            ensure_usage(self.store.state, *key)
        before = self.records.current_row(write.table, write.key)
        memory_id = (write.key | (before or {}) | (write.values or {})).get("memory_id")
        if write.values is None:
            if before is not None:
                table.delete(key)
        elif before is None:
            try:
                table.insert(write.key | write.values)
            except sqlite3.IntegrityError as error:
                raise Conflict(
                    f"Something else has taken its place among the {write.table} ({error})."
                ) from error
        else:
            table.update(key, write.values)
            before = {column: before[column] for column in write.values}
        return RowChange(memory_id, write.table, write.key, before, write.values)

    def _tidy_up(
        self, files: list[FileChange], swaps: list[Swap], intent: int | None, overridden: list[str]
    ) -> None:
        """Remove side files and reindex.

        The operation is already on record, so a failure here is only a notice.
        """
        project = self.store.project
        paths = [file.path for file in files] + [project.relative(swap.target) for swap in swaps]
        states = (state for file in files for state in (file.before, file.after))
        try:
            finish_swaps(
                self.store, intent, swaps, [state.hash for state in states if state and state.hash]
            )
            self.refresh([*paths, *overridden])
        except EXPECTED_ERRORS as error:
            self.store.notices.append(
                f"The change is saved, but the index lags behind: {describe_error(error)}"
            )

    def _remove_emptied_folders(self, vacated: list[StoredPath]) -> None:
        """Remove the folders that a move or an undo has emptied. A source's own folder stays."""
        if not vacated:
            return
        project = self.store.project
        bases = {".", *(source.base for source in find_sources(project, self.store.settings))}
        for folder in {PurePosixPath(path).parent for path in vacated}:
            with suppress(OSError):
                while str(folder) not in bases:
                    os.rmdir(project.absolute(str(folder)))
                    folder = folder.parent

    def _invalidate_overridden(self, rows: list[RowWrite]) -> list[str]:
        """Have the files whose overrides change read again, also after a crash.

        Returns their paths.
        """
        memories = self.catalog.memories(
            row.key["memory_id"] for row in rows if row.table == "overrides"
        )
        restamp(self.store.index, {memory.path: "" for memory in memories})
        return [memory.path for memory in memories]


def _moves(writes: list[FileWrite]) -> Iterator[tuple[str, str]]:
    """The old and the new path of each memory that is removed at one and written at another."""
    removed = {write.memory_id: write.path for write in writes if write.content is None}
    for write in writes:
        if write.memory_id and write.memory_id in removed and write.content is not None:
            yield removed[write.memory_id], write.path


def _not_as_expected(write: FileWrite, found: FileState | None) -> Conflict:
    if found is None:
        happened = "is gone"
    elif write.expected:
        happened = "has changed"
    else:
        happened = "has appeared"
    return Conflict(f"{write.path} {happened} since it was shown, so nothing was written.")


def _is_private(data: bytes) -> bool:
    try:
        return is_confidential(decode(data).text)
    except UnreadableFile:
        return False


def _would_dangle(
    path: Path, before: FileState | None, after: FileState, written: set[Path]
) -> bool:
    """Whether a link's target is gone.

    It then comes back as a plain file, or its text would be lost.
    """
    if not after.link or (before and before.link == after.link):
        return False
    target = Path(normal_path(path.parent / after.link))
    return target not in written and not os.path.exists(path.parent / after.link)


def _dump(value: object) -> str | None:
    return None if value is None else json.dumps(value)
