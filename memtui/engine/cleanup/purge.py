"""Erase one memory from everywhere that memtui keeps it. This alone cannot be undone."""

import glob
import json
import os
import shutil
from contextlib import suppress
from typing import NamedTuple

from memtui.engine.base.errors import StoreError
from memtui.engine.base.memory import Ref
from memtui.engine.checkpoints.manifest import Manifest
from memtui.engine.checkpoints.references import referenced_objects, stored_manifests
from memtui.engine.journal.history import History
from memtui.engine.journal.plan import Plan
from memtui.engine.sources.active_folder import git_branch
from memtui.engine.sources.other_programs import INDEX_FILE
from memtui.engine.sources.sources import is_local
from memtui.engine.storage import intents, problems
from memtui.engine.storage.database import transaction
from memtui.engine.storage.file_swap import erase
from memtui.engine.storage.read_only import stand_in_places
from memtui.engine.storage.sessions import Sessions
from memtui.engine.storage.store import Store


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
        versions = _versions(store, memory_id) | {digest}
        manifests = _manifests_without(store, memory_id, versions)
        store.recovery.remove_copies_of_former_roots()
        remaining = _remaining(store, memory_id, path, digest)
        if status == "present":
            erase(store.project.absolute(path))
        elif os.path.lexists(store.project.absolute(path)):
            remaining.append(f"the file that is at {path} now")
        journal.refresh(None)
        _erase_from_state(store, memory_id, manifests)
        store.recovery.refresh(store.folder, store.state, None)  # here a failure must be an error
        needed = referenced_objects(store).users
        store.objects.keep_only(set(needed))
        remaining += [f"the stored copy of {needed[name][0]}" for name in sorted(versions & needed.keys())]
        _erase_side_copies(store, memory_id)
        sessions.erase()
        if not _erase_from_index(store):
            remaining.append(f"{store.index_path}-wal, until other memtui processes have stopped reading it")
        store.state.execute("VACUUM")
        with transaction(store.state):  # after a crash, the intent gets the id out of the recovery copy too
            store.state.execute("DELETE FROM identities WHERE id = ?", (memory_id,))
            intents.declare(store, "purge", [], committed=True)
        journal.commit(Plan("purge", f"Purged memory {memory_id}"))
        store.recovery.refresh(store.folder, store.state, ())
    return Purged(memory_id, path, remaining)


def _versions(store: Store, memory_id: int) -> set[str]:
    rows = store.state.execute("SELECT before, after FROM file_changes WHERE memory_id = ?", (memory_id,))
    return {json.loads(state)[0] for row in rows for state in row if state}


def _manifests_without(store: Store, memory_id: int, versions: set[str]) -> dict[str, tuple[str, int]]:
    """For each checkpoint's manifest that holds the memory: a new one without it, and its count."""
    replacements = {}
    for name in {manifest for _, manifest in stored_manifests(store)}:
        try:
            manifest = Manifest.load(store.objects, name)
        except StoreError:  # nothing can be restored from it, and it must not keep a secret from going
            store.objects.path(name).unlink(missing_ok=True)
            continue
        if (cleaned := manifest.without(memory_id)) != manifest:
            versions.update(entry.state.hash for entry in manifest.entries if entry.id == memory_id)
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
        state.execute(  # a summary may quote the title, and an undo repeats the summary
            """WITH RECURSIVE touched (id) AS (
                   SELECT operation_id FROM file_changes WHERE memory_id = :memory
                   UNION SELECT operation_id FROM row_changes WHERE memory_id = :memory
                   UNION SELECT operations.id FROM operations JOIN touched ON undoes = touched.id)
               UPDATE operations SET summary = kind || ' (details purged)' WHERE id IN touched""",
            {"memory": memory_id},
        )
        # A search that found this memory may be the secret itself, whichever other result was loaded.
        state.execute(
            "DELETE FROM learned WHERE query IN (SELECT query FROM learned WHERE memory_id = ?)", (memory_id,)
        )
        for table in (
            "file_changes",
            "row_changes",
            "usage",
            "agent_use",
            "overrides",
            "learned",
            "facts",
            "dismissals",
        ):
            state.execute(f"DELETE FROM {table} WHERE memory_id = ?", (memory_id,))


def _erase_side_copies(store: Store, memory_id: int) -> None:
    for folder in (*store.folder.glob(f"drafts/{memory_id}-*"), *stand_in_places(store.project.root)):
        with suppress(FileNotFoundError, PermissionError):
            shutil.rmtree(folder)
    for file in (*store.folder.glob("state.format-*"), *store.folder.glob("*.log*")):
        file.unlink(missing_ok=True)


def _erase_from_index(store: Store) -> bool:
    """Deleted text lingers in FTS segments, free pages and the log. Returns whether the log could be cleared."""
    index = store.index
    with transaction(index):
        problems.clear(store)
        index.execute("DELETE FROM vectors WHERE id NOT IN (SELECT vector_id FROM passages)")
        for table in ("stems", "words") if store.has_fts else ():
            index.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    index.execute("VACUUM")
    return not index.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _remaining(store: Store, memory_id: int, path: str, digest: str) -> list[str]:
    twins = store.state.execute(
        "SELECT id, path, hash FROM identities WHERE (hash = ? OR path = ?) AND id != ?", (digest, path, memory_id)
    )
    places = [
        f"memory {twin} ({twin_path}), which has the same {'content' if twin_hash == digest else 'path'}"
        for twin, twin_path, twin_hash in twins
    ]
    file = store.project.absolute(path)
    if file.is_symlink():
        places.append(f"{os.path.realpath(file)}, which it linked to")
    heirs = store.state.execute(
        """SELECT DISTINCT heir.memory_id, heir.path
           FROM file_changes AS source JOIN operations ON id = source.operation_id
           JOIN file_changes AS heir USING (operation_id)
           WHERE source.memory_id = ? AND source.after IS NULL AND heir.before IS NULL
                 AND kind IN ('maintain', 'merge')""",
        (memory_id,),
    )
    places += [f"memory {heir} ({heir_path}), which it may have been merged into" for heir, heir_path in heirs]
    if (index := file.with_name(INDEX_FILE)) != file and index.is_file():
        places.append(f"{index}, if it has a line about it, and that file's history")
    places += map(str, store.folder.glob("state.damaged-*"))
    places += map(str, file.parent.glob(glob.escape(file.name) + ".before-*"))
    places += [f"{other}, another store's recovery copy" for other in store.recovery.relatives()]
    if git_branch(store.project) and not is_local(path):
        places.append("git's history, if the file was ever committed")
    return places
