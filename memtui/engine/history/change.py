"""The change: all that one operation will do to files and to the state."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from memtui.engine.base.errors import Conflict, InvalidInput
from memtui.engine.base.memory import Memory
from memtui.engine.base.paths import StoredPath, as_stored
from memtui.engine.base.text_files import decode
from memtui.engine.history.diffs import text_diff
from memtui.engine.history.draft import Draft
from memtui.engine.history.operation import OperationKind, Row
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.file_swap import FileState, observe


@dataclass
class FileWrite:
    """A whole file to write or remove."""

    path: StoredPath
    #: New bytes, a stored state to bring back, or None to remove the file.
    content: bytes | FileState | None
    #: The hash that the file must still have. None means that it must not exist.
    expected: str | None
    title: str
    #: None for a new memory.
    memory_id: int | None = None
    #: For a memory whose date is its modification time.
    keep_mtime: bool = False
    #: For a file that is moved here: its state at the old path, whose mode and time it keeps.
    moved_from: FileState | None = None
    #: The hashes of the operation's other files whose text went into this one. A purge follows
    #: them.
    parents: tuple[str, ...] = ()

    @classmethod
    def replacing(cls, memory: Memory, content: bytes | None) -> "FileWrite":
        return cls(memory.path, content, memory.hash, memory.title, memory.id)


class RowWrite(NamedTuple):
    table: str
    key: Row
    #: The columns to set, or None to delete the row.
    values: Row | None

    @classmethod
    def usage(cls, memory_id: int, **values: object) -> "RowWrite":
        return cls("usage", {"memory_id": memory_id}, values)


@dataclass(eq=False)
class Change:
    """Edits, moves, removals, new files and row writes, worked out but not yet made.

    Committing it makes one operation, which happens wholly or not at all, and is undone as one.
    """

    catalog: Catalog = field(repr=False)
    kind: OperationKind
    #: What it did, for the history.
    summary: str = ""
    #: New files, and stored texts that come back.
    writes: list[FileWrite] = field(default_factory=list)
    rows: list[RowWrite] = field(default_factory=list)
    #: The operation that it takes back.
    undoes: int | None = None
    #: What it will do, as a question to confirm.
    question: str = ""
    #: What the user should know before agreeing.
    notes: list[str] = field(default_factory=list)
    _drafts: dict[int, Draft] = field(default_factory=dict, init=False, repr=False)

    def draft(self, memory: Memory) -> Draft:
        """What this change does to a memory's file, to be added to."""
        if memory.id not in self._drafts:
            self._drafts[memory.id] = Draft(self.catalog, memory)
        return self._drafts[memory.id]

    @property
    def drafts(self) -> list[Draft]:
        """The drafts that change anything, in the order in which they were begun."""
        return [draft for draft in self._drafts.values() if draft.changes]

    def create(self, path: str, content: bytes, title: str, parents: Iterable[str] = ()) -> None:
        self.writes.append(FileWrite(as_stored(path), content, None, title, parents=tuple(parents)))

    @property
    def changes_files(self) -> bool:
        return bool(self.writes) or any(draft.changes for draft in self._drafts.values())

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.changes_files)

    @classmethod
    def combine(
        cls, catalog: Catalog, kind: OperationKind, summary: str, changes: Iterable["Change"]
    ) -> Self:
        """One change with all that these do.

        Their order does not matter, and they stay as they are.

        What two of them do alike is done once, and an edit of text that another deletes is dropped.
        Raises `Conflict` wherever else two meet.
        """
        parts = list(changes)
        whole = cls(catalog, kind, summary)
        drafts: dict[int, list[Draft]] = defaultdict(list)
        for part in parts:
            for draft in part.drafts:
                drafts[draft.memory.id].append(draft)
        whole._drafts = {key: Draft.combine(drafts[key]) for key in sorted(drafts)}
        whole.writes = _combined_writes(write for part in parts for write in part.writes)
        whole.rows = _combined_rows(row for part in parts for row in part.rows)
        whole.notes = sorted({note for part in parts for note in part.notes})
        whole._check_paths()
        return whole

    def file_writes(self) -> list[FileWrite]:
        """Every file as the journal takes it. A move is a removal and a write."""
        writes = []
        for draft in self.drafts:
            if draft.is_removed or draft.moves:
                writes.append(FileWrite.replacing(draft.memory, None))
            if not draft.is_removed:
                writes.append(self._write_of(draft))
        return writes + self.writes

    def check(self) -> None:
        """Raise now, before the user is asked, whatever would keep a draft from being written."""
        self.file_writes()

    def diff(self, most_files: int | None = None) -> str:
        """A unified diff of what will be written. Files past `most_files` are only named."""
        parts = []
        files: list[Draft | FileWrite] = [*self.drafts, *self.writes]
        for number, file in enumerate(files):
            if isinstance(file, Draft) and file.moves:
                parts.append(f"rename from {file.memory.path}\nrename to {file.path}")
                if not file.is_edited:
                    continue
            old_path, new_path = _paths(file)
            if most_files is None or number < most_files:
                parts.append(text_diff(new_path or old_path or "", *self._texts(file)))
            elif old_path and new_path:
                parts.append(f"changed: {new_path}")
            else:
                parts.append(f"added: {new_path}" if new_path else f"removed: {old_path}")
        return "\n".join(parts)

    def to_json(self) -> dict[str, Any]:
        files = [(draft.memory.id, *_paths(draft)) for draft in self.drafts]
        written = [(write.memory_id, *_paths(write)) for write in self.writes]
        listed = [{"id": key, "path": old, "new_path": new} for key, old, new in (*files, *written)]
        return {"summary": self.summary, "files": listed, "notes": self.notes}

    def _write_of(self, draft: Draft) -> FileWrite:
        write = FileWrite.replacing(draft.memory, draft.content())
        write.keep_mtime = draft.keep_mtime
        write.parents = tuple(sorted(draft.parents))
        if draft.moves:
            write.path, write.expected = draft.path, None
            write.moved_from = observe(self.catalog.store.project.absolute(draft.memory.path))[0]
            if write.moved_from and write.moved_from.link:
                raise InvalidInput(
                    f"{draft.memory.path} is a symbolic link, which would break. Move it by hand."
                )
        return write

    def _texts(self, file: Draft | FileWrite) -> tuple[str | None, str | None]:
        """A file's text before and after. None stands for no file."""
        if isinstance(file, Draft):
            return file.original.text, None if file.is_removed else file.text
        store = self.catalog.store
        before = store.read_file(file.path) if file.expected else None
        after = (
            store.versions.read(file.content.hash)
            if isinstance(file.content, FileState)
            else file.content
        )
        return None if before is None else decode(before).text, None if after is None else decode(
            after
        ).text

    def _check_paths(self) -> None:
        paths = Counter(write.path for write in self.writes)
        for draft in self.drafts:
            paths.update({draft.memory.path, draft.path})
        for path, count in paths.items():
            if count > 1:
                raise Conflict(f"Two changes write {path}, so nothing was written. Make one first.")


def _paths(file: Draft | FileWrite) -> tuple[str | None, str | None]:
    """Where the file is before and after. None stands for nowhere."""
    if isinstance(file, Draft):
        return file.memory.path, None if file.is_removed else file.path
    return file.path if file.expected else None, None if file.content is None else file.path


def _combined_writes(writes: Iterable[FileWrite]) -> list[FileWrite]:
    distinct = {(write.path, write.content): write for write in writes}
    return sorted(distinct.values(), key=lambda write: write.path)


def _combined_rows(rows: Iterable[RowWrite]) -> list[RowWrite]:
    """One write for each row, with the columns of all."""
    by_row: dict[tuple[str, str], RowWrite] = {}
    for row in rows:
        name = row.table, json.dumps(row.key, sort_keys=True)
        earlier = by_row.setdefault(name, row)
        if earlier.values == row.values:
            continue
        if (
            earlier.values is None
            or row.values is None
            or earlier.values | row.values != row.values | earlier.values
        ):
            raise Conflict(
                f"Two changes disagree about a row of the {row.table}, so nothing was written."
            )
        by_row[name] = row._replace(values=earlier.values | row.values)
    return [by_row[name] for name in sorted(by_row)]
