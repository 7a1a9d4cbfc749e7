"""Which stored objects are still needed, and by what."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memtui.engine.base.errors import StoreError
from memtui.engine.checkpoints.manifest import Manifest
from memtui.engine.storage.store import Store


class References(NamedTuple):
    #: For each object's name, a description of each thing that needs it.
    users: dict[str, list[str]]
    #: False if a checkpoint's list of files could not be read.
    complete: bool


def referenced_objects(store: Store) -> References:
    users: dict[str, list[str]] = defaultdict(list)
    for name, user in _in_journal(store):
        users[name].append(user)
    complete, objects = True, store.objects
    for name, manifest in stored_manifests(store):
        users[manifest].append(f"the checkpoint {name!r}")
        try:
            for entry in Manifest.load(objects, manifest).entries:
                users[entry.state.hash].append(f"{entry.path} in the checkpoint {name!r}")
        except StoreError:
            complete = False
    return References(dict(users), complete)


def needed_objects(store: Store) -> set[str] | None:
    """The names alone. None if a checkpoint's list of files cannot be read, which hides what it needs."""
    needed = {name for name, _ in _in_journal(store)}
    for manifest in {manifest for _, manifest in stored_manifests(store)}:
        try:
            needed.update((manifest,), Manifest.contents_of(store.objects, manifest))
        except StoreError:
            return None
    return needed


def stored_manifests(store: Store) -> set[tuple[str, str]]:
    """Each checkpoint's name and manifest, also those of deleted ones, which an undo can bring back."""
    rows = store.state.execute(
        """SELECT name, manifest FROM checkpoints
           UNION SELECT json_extract(row, '$.name'), json_extract(row, '$.manifest')
           FROM (SELECT coalesce(before, after) AS row FROM row_changes WHERE table_name = 'checkpoints')"""
    )
    return {(name, manifest) for name, manifest in rows if manifest}


def latest_checkpoint_before(store: Store, time: float) -> str:
    row = store.state.execute("SELECT name FROM checkpoints WHERE time <= ? ORDER BY id DESC", (time,)).fetchone()
    return row[0] if row else ""


def _in_journal(store: Store) -> Iterator[tuple[str, str]]:
    for operation, path, *states in store.state.execute("SELECT operation_id, path, before, after FROM file_changes"):
        names = (json.loads(state)[0] for state in states if state)
        yield from ((name, f"{path} in operation {operation}") for name in names if name)
