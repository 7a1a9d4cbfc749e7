"""Erase a purged text from the other recovery copies that this project has left behind."""

import sqlite3
from contextlib import closing

from memtui.engine.cleanup.purge_history import StoredHistory, text_of
from memtui.engine.cleanup.purge_scope import PurgedText, ScopeFinder
from memtui.engine.sources.sources import is_local
from memtui.engine.storage import intent_rows
from memtui.engine.storage.backup import RecoveryCopy, remove_unfinished_writes
from memtui.engine.storage.database import STATE, STATE_FILE, connect
from memtui.engine.storage.origin import Origin
from memtui.engine.storage.store import Store


def erase_from_other_copies(store: Store, text: PurgedText, path: str) -> list[str]:
    """Those of former paths, earlier stores and other worktrees. Returns the places that could not be cleared."""
    here = Origin.of(store.project, mark=True)
    remaining = []
    for copy in RecoveryCopy.all():
        origin = copy.origin
        same_repository = bool(origin and origin.repository and origin.repository == here.repository)
        # An earlier release did not record the repository, so any of its copies may be from a removed worktree.
        may_be_related = same_repository or copy.root == store.project.root or origin is None
        if copy == store.recovery or not (may_be_related or copy.store_id == store.id):
            continue
        is_same_memory = copy.store_id == store.id or (same_repository and not is_local(path))
        status = copy.status()
        if status == "orphaned" or (status == "cleaned" and (same_repository or is_same_memory)):
            if not _erase_from(copy, text, path if is_same_memory else None):
                remaining.append(f"an unreadable recovery copy; `memtui recover --prune {copy.name}` removes it")
        elif same_repository or is_same_memory:  # it would be filled again from its own store
            remaining.append(f"the store of {copy.root} and its recovery copy; purge it there too")
    return remaining


def _erase_from(copy: RecoveryCopy, text: PurgedText, path: str | None) -> bool:
    """`path` is the memory's own, if the copy is of a project where it means the same memory."""
    remove_unfinished_writes(copy.folder)
    paths = {path}
    if copy.exists:
        with closing(connect(copy.folder / STATE_FILE)) as state:
            try:
                if state.execute("PRAGMA user_version").fetchone()[0] > STATE.version:
                    return False
                history = StoredHistory(state, copy.objects)
                twins = [key for key, row in history.identities.items() if row["path"] == path]
                scope = ScopeFinder(history, text, lambda _memory_id: None).find(twins)
                paths |= {history.identities[key]["path"] for key in scope.erased & history.identities.keys()}
                _remove_private_files(copy, text, paths)  # first: once the rows are gone, nothing names them
                history.erase(scope.erased, scope.versions)
                intent_rows.remove_all(state)  # the finished one that the copy was made under names its files
                history.remove_unused()
            except sqlite3.DatabaseError:
                return False
    else:  # its first refresh was cut short, so nothing names its objects
        copy.objects.keep_only(set())
        _remove_private_files(copy, text, paths)
    return True


def _remove_private_files(copy: RecoveryCopy, text: PurgedText, paths: set[str | None]) -> None:
    for file in copy.private_files():
        if f".memtui/{file.relative_to(copy.folder).as_posix()}" in paths or text.is_in(text_of(file.read_bytes())):
            file.unlink()
