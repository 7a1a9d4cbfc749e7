"""Erase one memory from everywhere that memtui keeps it. This alone cannot be undone."""

import json
import os
import shutil
from typing import NamedTuple

from memtui.engine.curating.files import erase
from memtui.engine.curating.history import History
from memtui.engine.curating.manifest import Manifest
from memtui.engine.curating.plan import Plan
from memtui.engine.curating.references import referenced_objects
from memtui.engine.errors import StoreError
from memtui.engine.memory import Ref
from memtui.engine.storing.database import transaction
from memtui.engine.storing.sessions import Sessions
from memtui.engine.storing.store import Store


class Purged(NamedTuple):
    id: int
    path: str
    #: Places that may still hold the text, and that memtui must not or cannot clear.
    remaining: list[str]


def purge(history: History, sessions: Sessions, ref: Ref) -> Purged:
    """Every step can be repeated, and the id goes last, so a purge that was cut short can be run again."""
    store, journal = history.store, history.journal
    with journal.writing():
        journal.refresh(None)
        memory_id = history.catalog.identify(ref)[0]
        path, digest, status = store.state.execute(
            "SELECT path, hash, status FROM identities WHERE id = ?", (memory_id,)
        ).fetchone()
        manifests = _manifests_without(store, memory_id)
        remaining = _remaining(store, memory_id, path, digest)
        if status == "present":
            erase(store.project.absolute(path))
        journal.refresh([path])
        _erase_from_state(store, memory_id, manifests)
        store.objects.keep_only(set(referenced_objects(store).users))
        for drafts in store.folder.glob(f"drafts/{memory_id}-*"):
            shutil.rmtree(drafts)
        for backup in store.folder.glob("state.format-*.sqlite"):
            backup.unlink()
        sessions.erase()
        if not _erase_from_index(store):
            remaining.append(f"{store.index_path}-wal, until other memtui processes have stopped reading it")
        store.state.execute("DELETE FROM identities WHERE id = ?", (memory_id,))
        store.state.execute("VACUUM")
        journal.commit(Plan("purge", f"Purged memory {memory_id}"))
        store.recovery.refresh(store.folder, store.state, None)  # here a failure must be an error
        store.recovery.remove_copies_of_former_roots()
    return Purged(memory_id, path, remaining)


def _manifests_without(store: Store, memory_id: int) -> dict[str, tuple[str, int]]:
    """For each checkpoint's manifest that holds the memory: a new one without it, and its count."""
    if not referenced_objects(store).complete:
        raise StoreError("A checkpoint is damaged, so a purge cannot tell what it holds. Run `memtui verify`.")
    names = {row[0] for row in store.state.execute("SELECT manifest FROM checkpoints")}
    journalled = store.state.execute("SELECT coalesce(before, after) FROM row_changes WHERE table_name = 'checkpoints'")
    names |= {json.loads(row[0])["manifest"] for row in journalled}
    replacements = {}
    for name in names:
        manifest = Manifest.load(store.objects, name)
        if (cleaned := manifest.without(memory_id)) != manifest:
            replacements[name] = (cleaned.save(store.objects), len(cleaned.entries))
    return replacements


def _erase_from_state(store: Store, memory_id: int, manifests: dict[str, tuple[str, int]]) -> None:
    state = store.state
    with transaction(state):
        for old, (new, count) in manifests.items():
            state.execute("UPDATE checkpoints SET manifest = ?, memories = ? WHERE manifest = ?", (new, count, old))
            state.execute(
                """UPDATE row_changes SET before = replace(before, :old, :new), after = replace(after, :old, :new)
                   WHERE table_name = 'checkpoints'""",
                {"old": old, "new": new},
            )
        for table in ("file_changes", "row_changes"):  # a summary may quote the title
            state.execute(
                f"""UPDATE operations SET summary = kind || ' (details purged)'
                    WHERE id IN (SELECT operation_id FROM {table} WHERE memory_id = ?)""",
                (memory_id,),
            )
        for table in ("file_changes", "row_changes", "usage", "overrides", "learned", "facts"):
            state.execute(f"DELETE FROM {table} WHERE memory_id = ?", (memory_id,))


def _erase_from_index(store: Store) -> bool:
    """Deleted text lingers in FTS segments, free pages and the log. Returns whether the log could be cleared."""
    index = store.index
    with transaction(index):
        index.execute("DELETE FROM vectors WHERE id NOT IN (SELECT vector_id FROM passages)")
        for table in ("stems", "words") if store.has_fts else ():
            index.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    index.execute("VACUUM")
    return not index.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _remaining(store: Store, memory_id: int, path: str, digest: str) -> list[str]:
    twins = store.state.execute("SELECT id, path FROM identities WHERE hash = ? AND id != ?", (digest, memory_id))
    places = [f"memory {twin} ({twin_path}), which has the same content" for twin, twin_path in twins]
    file = store.project.absolute(path)
    if file.is_symlink():
        places.append(f"{os.path.realpath(file)}, which it linked to")
    places += map(str, store.folder.glob("state.damaged-*"))
    own = store.recovery.folder
    places += [
        f"{other}, an earlier store's recovery copy"
        for other in own.parent.glob(own.name.partition("-")[0] + "-*")
        if other != own
    ]
    if (store.project.root / ".git").exists():
        places.append("git's history, if the file was ever committed")
    return places
