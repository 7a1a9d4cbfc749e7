"""The one write path. Old bytes are stored first, then the intent, then the files, then the record.

A crash before the record leaves an intent, which the next start takes back.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memtui.engine.curating.files import FileState, Swap, observe
from memtui.engine.curating.plan import ROW_KEYS, FileChange, FileWrite, Operation, Plan, Row, RowChange, RowWrite
from memtui.engine.display import short_size
from memtui.engine.errors import EXPECTED_ERRORS, Conflict, InvalidInput, StoreError, describe_error
from memtui.engine.reading.discovery import stays_inside
from memtui.engine.reading.parsing import content_hash
from memtui.engine.reading.sources import LOCAL_FOLDER, SUFFIXES, find_sources, locate
from memtui.engine.storing.database import tables_of, transaction
from memtui.engine.storing.durable import sync
from memtui.engine.storing.store import Store


class Journal:
    def __init__(self, store: Store, actor: str, refresh: Callable[[Iterable[str] | None], object]) -> None:
        self.store = store
        self.actor = actor
        self.refresh = refresh

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock from reading to committing, so that a plan rests on what is really there."""
        self.store.require_writable()
        self.store.reopen_if_replaced()
        with self.store.lock():
            self.recover()
            yield

    def commit(self, plan: Plan) -> Operation:
        """Carry out a plan. Raises `Conflict`, and changes nothing, if a file is not as the plan expects."""
        with self.writing():
            changes = self._prepare(plan.files)
            swaps = self._swaps(changes)
            intent = self._declare(plan.kind, swaps) if swaps else None
            try:
                self._swap_files(swaps)
                operation = self._record(plan, changes, intent)
            except BaseException:
                with suppress(*EXPECTED_ERRORS):  # the intent stays, and the next start tries again
                    self.recover(announce=False)
                raise
            self._tidy_up(plan, changes, swaps)
        return operation

    def recover(self, *, announce: bool = True) -> None:
        """Finish or take back an operation that was cut short. The caller holds the lock."""
        for intent in self.store.state.execute("SELECT * FROM intents").fetchall():
            swaps = list(self._declared_swaps(intent["plan"]))
            for swap in reversed(swaps):
                if intent["committed"]:
                    swap.discard_side_files()
                elif kept := swap.take_back(self.store.objects.get):
                    self.store.notices.append(f"{swap.target} was edited meanwhile; its earlier text is in {kept}.")
            sync(swap.target.parent for swap in swaps if swap.target.parent.is_dir())
            if announce and intent["committed"]:
                self.store.refresh_recovery_copy()
            elif announce:
                self.store.notices.append(f"An interrupted {intent['kind']} was taken back; nothing was lost.")
            self.store.state.execute("DELETE FROM intents WHERE id = ?", (intent["id"],))

    def read_row(self, table: str, key: Row) -> Row | None:
        where = " AND ".join(f"{column} = :{column}" for column in ROW_KEYS[table])
        row = self.store.state.execute(f"SELECT * FROM {table} WHERE {where}", key).fetchone()
        return {column: value for column, value in dict(row).items() if column not in key} if row else None

    def _prepare(self, writes: list[FileWrite]) -> list[FileChange]:
        """Check every file, and put its old and new content safely among the objects."""
        sources = find_sources(self.store.project, self.store.settings)
        changes: list[FileChange] = []

        def contents() -> Iterator[bytes]:
            for write in writes:
                path = self.store.project.absolute(write.path)
                # Removing a link touches only the folder that it is in.
                reach = path.parent if write.content is None else path
                if not (locate(sources, write.path) and stays_inside(self.store.project, sources, reach)):
                    raise InvalidInput(f"{write.path} is outside the memory sources, so it was not written.")
                before, data = observe(path)
                if (before.hash if before else None) != write.expected:
                    happened = "has changed" if before and write.expected else "exists" if before else "is gone"
                    raise Conflict(f"{write.path} {happened} since it was shown, so nothing was written.")
                changes.append(FileChange(write.memory_id, write.path, write.title, before, self._after(write, before)))
                if before and before.hash:
                    yield data
                if isinstance(write.content, bytes):
                    yield write.content

        self.store.objects.put(contents())
        return changes

    def _after(self, write: FileWrite, before: FileState | None) -> FileState | None:
        if not isinstance(write.content, bytes):
            return write.content
        limit = self.store.settings.limits.file_bytes
        if len(write.content) > limit:
            raise InvalidInput(
                f"The memory would be {short_size(len(write.content))}; the limit is {short_size(limit)}."
            )
        digest = content_hash(write.content)
        if before:
            return before._replace(hash=digest, mtime_ns=before.mtime_ns if write.keep_mtime else None)
        return FileState(digest, 0o600 if write.path.startswith(LOCAL_FOLDER + "/") else None)

    def _swaps(self, changes: list[FileChange]) -> list[Swap]:
        tag = os.urandom(4).hex()
        swaps: dict[Path, Swap] = {}
        for number, (_, stored_path, _, before, after) in enumerate(changes):
            path = self.store.project.absolute(stored_path)
            target = Path(os.path.realpath(path.parent), path.name)
            if before and after and before.link and before.link == after.link:  # write through the link
                target = Path(os.path.realpath(path))
                before, after = before._replace(link=None) if before.hash else None, after._replace(link=None)
            swap = swaps.setdefault(target, Swap(target, before, after, f"{tag}-{number}"))
            if (swap.after and swap.after.hash) != (after and after.hash):
                raise Conflict(f"{stored_path} is the same file as another memory in this change.")
            self._check_target(target)
        return list(swaps.values())

    def _check_target(self, target: Path) -> None:
        if not target.name.lower().endswith(SUFFIXES):
            raise InvalidInput(f"{target} is not a Markdown file, so it was not written.")

    def _declare(self, kind: str, swaps: list[Swap]) -> int | None:
        entries = [(self.store.project.relative(s.target), s.before, s.after, s.tag) for s in swaps]
        query = "INSERT INTO intents VALUES (NULL, ?, ?, 0)"
        return self.store.state.execute(query, (kind, json.dumps(entries))).lastrowid

    def _declared_swaps(self, declared: str) -> Iterator[Swap]:
        project = self.store.project
        sources = find_sources(project, self.store.settings)
        for path, before, after, tag in json.loads(declared):
            target = project.absolute(path)
            self._check_target(target)
            if not stays_inside(project, sources, target.parent):
                raise StoreError(f"An interrupted change to {path} cannot be taken back: it is outside the sources.")
            yield Swap(target, before and FileState(*before), after and FileState(*after), tag)

    def _swap_files(self, swaps: list[Swap]) -> None:
        read = self.store.objects.get
        for swap in swaps:
            swap.stage(read)
        sync(swap.staged for swap in swaps if swap.after and not swap.after.link)
        for swap in swaps:
            swap.perform()
        sync(swap.target.parent for swap in swaps)
        for swap in swaps:
            swap.confirm()

    def _record(self, plan: Plan, changes: list[FileChange], intent: int | None) -> Operation:
        state, now = self.store.state, self.store.clock()
        with transaction(state):
            operation_id = state.execute(
                "INSERT INTO operations VALUES (NULL, ?, ?, ?, ?, ?)",
                (now, plan.kind, self.actor, plan.summary, plan.undoes),
            ).lastrowid
            assert operation_id is not None
            for change in sorted(changes, key=lambda change: change.after is not None):  # removals free ids
                values = (self._settle_identity(change, now), change.path, change.title)
                state.execute(
                    "INSERT INTO file_changes VALUES (?, ?, ?, ?, ?, ?)",
                    (operation_id, *values, _dump(change.before), _dump(change.after)),
                )
            for row in map(self._write_row, plan.rows):
                state.execute(
                    "INSERT INTO row_changes VALUES (?, ?, ?, ?, ?, ?)",
                    (operation_id, row.memory_id, row.table, _dump(row.key), _dump(row.before), _dump(row.after)),
                )
            state.execute("UPDATE intents SET committed = 1 WHERE id = ?", (intent,))
        return Operation(operation_id, now, plan.kind, self.actor, plan.summary, plan.undoes)

    def _settle_identity(self, change: FileChange, now: float) -> int | None:
        state, memory_id = self.store.state, change.memory_id
        if not change.after:
            state.execute("UPDATE identities SET status = 'forgotten', seen = ? WHERE id = ?", (now, memory_id))
            return memory_id
        elsewhere = "SELECT 1 FROM identities WHERE id = ? AND status = 'present' AND path != ?"
        if state.execute(elsewhere, (memory_id, change.path)).fetchone():
            memory_id = None  # the memory lives on under another path, so this is a copy
        return state.execute(
            "REPLACE INTO identities VALUES (?, ?, ?, '', 'present', ?)",
            (memory_id, change.path, change.after.hash, now),
        ).lastrowid

    def _write_row(self, write: RowWrite) -> RowChange:
        table = tables_of(self.store.state).table(write.table)
        key = [write.key[column] for column in ROW_KEYS[write.table]]
        if write.table == "usage":  # so that an undo resets these columns, and leaves later loads alone
            self.store.state.execute("INSERT OR IGNORE INTO usage (memory_id) VALUES (?)", key)
        before = self.read_row(write.table, write.key)
        memory_id = (write.key | (before or {}) | (write.values or {})).get("memory_id")
        if write.values is None:
            if before is not None:
                table.delete(key)
        elif before is None:
            table.insert(write.key | write.values)
        else:
            table.update(key, write.values)
            before = {column: before[column] for column in write.values}
        return RowChange(memory_id, write.table, write.key, before, write.values)

    def _tidy_up(self, plan: Plan, changes: list[FileChange], swaps: list[Swap]) -> None:
        """The operation stands whatever happens here, so a failure must not be reported as its own."""
        project = self.store.project
        paths = [change.path for change in changes] + [project.relative(swap.target) for swap in swaps]
        states = (state for change in changes for state in (change.before, change.after))
        self.store.refresh_recovery_copy([state.hash for state in states if state and state.hash])
        try:
            self.recover(announce=False)
            self.refresh([*paths, *self._spoil_stamps(plan)])
        except EXPECTED_ERRORS as error:
            self.store.notices.append(f"The change is saved, but the index lags behind: {describe_error(error)}")

    def _spoil_stamps(self, plan: Plan) -> list[str]:
        """An override changes what is indexed for a file that has not changed."""
        ids = [(row.key["memory_id"],) for row in plan.rows if row.table == "overrides"]
        self.store.index.executemany("UPDATE memories SET stamp = '' WHERE id = ?", ids)
        return [
            row[0] for key in ids for row in self.store.index.execute("SELECT path FROM memories WHERE id = ?", key)
        ]


def _dump(value: object) -> str | None:
    return None if value is None else json.dumps(value)
