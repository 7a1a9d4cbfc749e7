"""Read the journal, and undo what is in it."""

import json
import os
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from memtui.engine.base.errors import Conflict, InvalidInput, NotFound
from memtui.engine.base.memory import Ref
from memtui.engine.base.paths import StoredPath
from memtui.engine.base.progress import stage
from memtui.engine.base.text_files import decode
from memtui.engine.history.branches import is_branched, other_branch
from memtui.engine.history.change import Change, FileWrite
from memtui.engine.history.diffs import text_diff
from memtui.engine.history.index_entries import relist
from memtui.engine.history.journal import Journal
from memtui.engine.history.operation import FileChange, Operation, RowChange
from memtui.engine.history.reversal import Reversal
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.file_swap import FileState
from memtui.engine.storage.tables import identities
from memtui.engine.storage.versions import Version

_COLUMNS = "id, time, kind, actor, summary, undoes, branch"


class ForgottenMemory(NamedTuple):
    id: int
    path: StoredPath
    title: str
    #: When, and by which operation, it was removed.
    time: float
    operation: int
    state: FileState


class History:
    """The operations of one project, and the ways to take them back."""

    def __init__(self, catalog: Catalog, journal: Journal) -> None:
        self.catalog = catalog
        self.journal = journal
        self.store = catalog.store

    def operations(self, ref: Ref | None = None, limit: int | None = None) -> list[Operation]:
        """The operations, latest first: all of them, or those that touched one memory, present or
        forgotten.
        """
        values = {"limit": -1 if limit is None else limit}
        condition = "1"
        if ref is not None:
            values["memory"] = self.catalog.identify(ref)[0]
            condition = """id IN (SELECT operation_id FROM file_changes WHERE memory_id = :memory
                                  UNION SELECT operation_id FROM row_changes WHERE memory_id = :memory)"""
        query = f"SELECT {_COLUMNS} FROM operations WHERE {condition} ORDER BY id DESC LIMIT :limit"
        rows = self.store.state.execute(query, values)
        undone = self._undone()
        return [Operation(**row, undone_by=undone.get(row["id"])) for row in rows]

    def get(self, operation_id: int) -> Operation:
        query = f"SELECT {_COLUMNS} FROM operations WHERE id = ?"
        row = self.store.state.execute(query, (str(operation_id),)).fetchone()
        if row is None:
            raise NotFound(f"There is no operation {operation_id}. `memtui history` lists them.")
        return Operation(**row, undone_by=self._undone().get(operation_id))

    def file_changes(self, operation_id: int) -> list[FileChange]:
        return self.journal.records.file_changes(operation_id)

    def diff(self, operation_id: int, most_files: int | None = None) -> str:
        """A unified diff of the files, then a line for each change of state."""
        files = self.file_changes(operation_id)
        parts = [
            text_diff(file.path, self.text_of(file.before), self.text_of(file.after))
            for file in files[:most_files]
        ]
        parts += [f"{file.action}: {file.path}" for file in files[len(parts) :]]
        return "\n".join(
            [*parts, *map(_describe_row, self.journal.records.row_changes(operation_id))]
        )

    def text_of(self, state: FileState | None) -> str | None:
        return self.stored_text(state.hash) if state and state.hash else None

    def keep(self, contents: Iterable[bytes]) -> None:
        """Store contents ahead of a change that names them by hash."""
        self.store.versions.add(map(Version, contents))

    def stored_text(self, digest: str) -> str:
        return decode(self.store.versions.read(digest)).text

    def latest_undoable(self) -> Operation:
        """The operation that `undo` takes back.

        It passes over undos, so that repeating one walks backwards.
        """
        undone = self._undone()
        query = (
            f"SELECT {_COLUMNS} FROM operations WHERE kind NOT IN ('undo', "
            "'purge') ORDER BY id DESC"
        )
        for row in self.store.state.execute(query).fetchall():
            if row["id"] not in undone and self._changed_anything(row["id"]):
                return Operation(**row)
        raise NotFound("There is nothing to undo.")

    def latest_undo(self) -> Operation:
        """The undo that a redo would take back."""
        for operation in self.operations():
            if operation.undoes and not operation.undone_by and self._depth(operation) % 2:
                return operation
        raise NotFound("There is no undo to take back.")

    @stage("Working out the changes")
    def undo(self, operation_id: int | None = None, *, force: bool = False) -> Operation:
        """Take back an operation, or the latest. An undo can be undone in turn.

        Raises `LaterWork` if that would overwrite later work. `force` goes ahead, and the later
        work is then kept in the journal. An operation that belongs to another git branch is refused
        in the same way.
        """
        with self.journal.writing():
            target = self.latest_undoable() if operation_id is None else self.get(operation_id)
            if target.undone_by:
                raise Conflict(
                    f"Operation {target.id} is already undone; undo {target.undone_by} to redo it."
                )
            if not (target.undoes or self._changed_anything(target.id)):
                raise InvalidInput(
                    f"Operation {target.id} cannot be undone: it changed nothing that is on record."
                )
            self.journal.refresh(None)  # learn where the memories are now
            change = Reversal(self.journal, target, force=force).change()
            # It still goes on record, so that the next undo reaches further back.
            if change.is_empty:
                verb = "Changed nothing, since the files were already as before"
            else:
                verb = "Redid" if self._depth(target) % 2 else "Undid"
            original = target.summary.partition(": ")[2] if target.undoes else target.summary
            change.summary = f"{verb}: {original}"
            return self.journal.commit(change)

    def forgotten(self) -> list[ForgottenMemory]:
        """The removed memories that can be brought back, latest first."""
        rows = [row for row in identities.absent(self.store.state) if row["status"] == "forgotten"]
        return self._absent(rows, "after IS NULL")

    def bring_back(self, ref: Ref) -> Operation:
        """Restore one memory with its id and counts, whatever else its operation removed.

        One that was deleted outside memtui comes back as the journal last saw it.
        """
        with self.journal.writing():
            self.journal.refresh(None)
            memory_id, path = self.catalog.identify(ref)
            absent = [row for row in identities.absent(self.store.state) if row["id"] == memory_id]
            lost = next(iter(self._absent(absent)), None)
            if lost is None and self.catalog.memories([memory_id]):
                raise NotFound(
                    f"Memory {ref} has not been forgotten. "
                    "`memtui history --forgotten` lists those that are."
                )
            if lost is None:
                raise NotFound(
                    f"The journal has no copy of {path}. A checkpoint may: "
                    "see `memtui checkpoint list`."
                )
            if os.path.lexists(self.store.project.absolute(lost.path)):
                raise Conflict(f"Another file is at {lost.path} now. Move it away first.")
            write = FileWrite(lost.path, lost.state, None, lost.title, lost.id)
            change = Change(self.catalog, "restore", f"Brought back “{lost.title}”", [write])
            earlier: dict[str, FileState] = {
                file.path: file.before for file in self.file_changes(lost.operation) if file.before
            }
            relist(
                self.journal,
                change,
                [lost.path],
                lambda path: self.text_of(earlier.get(path)) or "",
            )
            branch = other_branch(self.store.project, self.get(lost.operation).branch)
            if branch and is_branched(lost.path):
                self.store.notices.append(
                    f"The text of {lost.path} comes from the branch {branch}."
                )
            return self.journal.commit(change)

    def _changed_anything(self, operation_id: int) -> bool:
        return bool(
            self.file_changes(operation_id) or self.journal.records.row_changes(operation_id)
        )

    def _absent(self, absent: list[sqlite3.Row], condition: str = "1") -> list[ForgottenMemory]:
        """These identities as the journal last saw them, in the last file change that meets the
        condition.
        """
        by_id = {row["id"]: row for row in absent}
        last_changes = self.store.state.execute(
            f"""SELECT memory_id, title, operation_id, coalesce(after, before), max(rowid) FROM file_changes
                WHERE memory_id IN (SELECT value FROM json_each(?)) AND {condition}
                GROUP BY memory_id ORDER BY operation_id DESC, title""",
            (json.dumps(list(by_id)),),
        )
        memories = []
        for memory_id, title, operation_id, stored, _ in last_changes:
            known = by_id[memory_id]
            state = FileState(*json.loads(stored))
            memories.append(
                ForgottenMemory(memory_id, known["path"], title, known["seen"], operation_id, state)
            )
        return memories

    def _undone(self) -> dict[int, int]:
        """For each operation that stands undone, the undo that took it back."""
        undone: dict[int, int] = {}
        query = "SELECT id, undoes FROM operations WHERE undoes IS NOT NULL ORDER BY id DESC"
        for undo, target in self.store.state.execute(query):
            if undo not in undone:
                undone.setdefault(target, undo)
        return undone

    def _depth(self, operation: Operation) -> int:
        """1 for an undo, 2 for the undo of an undo, and so on."""
        depth = 0
        while operation.undoes:
            operation = self.get(operation.undoes)
            depth += 1
        return depth


def _describe_row(row: RowChange) -> str:
    if row.after is None:
        return f"- {row.subject}"
    if row.before is None:
        return (
            f"+ {row.subject}: {row.after['fields']}"
            if "fields" in row.after
            else f"+ {row.subject}"
        )
    steps = [
        f"{key} {row.before[key]} → {value}"
        for key, value in row.after.items()
        if row.before[key] != value
    ]
    return f"~ {row.subject}: {', '.join(steps)}"
