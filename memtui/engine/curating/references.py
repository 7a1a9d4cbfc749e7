"""Which stored objects are still needed, and by what."""

import json
from collections import defaultdict
from typing import NamedTuple

from memtui.engine.curating.manifest import Manifest
from memtui.engine.errors import StoreError
from memtui.engine.storing.store import Store


class References(NamedTuple):
    #: For each object's name, a description of each thing that needs it.
    users: dict[str, list[str]]
    #: False if a checkpoint's list of files could not be read.
    complete: bool


def referenced_objects(store: Store) -> References:
    users: dict[str, list[str]] = defaultdict(list)
    for operation, path, *states in store.state.execute("SELECT operation_id, path, before, after FROM file_changes"):
        for name in (json.loads(state)[0] for state in states if state):
            if name:
                users[name].append(f"{path} in operation {operation}")
    complete, objects = True, store.objects
    for name, manifest in stored_manifests(store):
        users[manifest].append(f"the checkpoint {name!r}")
        try:
            for entry in Manifest.load(objects, manifest).entries:
                users[entry.state.hash].append(f"{entry.path} in the checkpoint {name!r}")
        except StoreError:
            complete = False
    return References(dict(users), complete)


def stored_manifests(store: Store) -> set[tuple[str, str]]:
    """Each checkpoint's name and manifest, also those of deleted ones, which an undo can bring back."""
    rows = store.state.execute(
        """SELECT name, manifest FROM checkpoints
           UNION SELECT json_extract(row, '$.name'), json_extract(row, '$.manifest')
           FROM (SELECT coalesce(before, after) AS row FROM row_changes WHERE table_name = 'checkpoints')"""
    )
    return {(name, manifest) for name, manifest in rows if manifest}
