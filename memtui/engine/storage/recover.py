"""Mend a damaged state or damaged objects from the recovery copy, on request."""

import time
from contextlib import closing
from pathlib import Path

from memtui.engine.base.errors import DamagedDatabase, StoreError
from memtui.engine.base.formatting import counted, short_time
from memtui.engine.base.project import Project
from memtui.engine.config.loading import load_settings
from memtui.engine.storage.backup import RecoveryCopy
from memtui.engine.storage.database import STATE, connect, integrity_problems, stored_version
from memtui.engine.storage.store import Store


def recover_store(root: str | Path | None = None, *, fresh: bool = False) -> list[str]:
    """Returns a line for each thing done. A damaged state is set aside, never deleted.

    `fresh` starts a new state where there is no recovery copy.
    """
    project = Project.find(root)
    store = Store(project, load_settings(project)[0], time.time, [])
    store.require_writable()
    with store._locked(), closing(store):
        copy = RecoveryCopy.newest_for(project.root)
        if store.state_path.exists() and _is_damaged(store.state_path):
            if copy is None and not fresh:
                raise StoreError(
                    f"{store.state_path} is damaged and has no recovery copy. Put it back from a backup, or run "
                    "`memtui recover --fresh` to start ids and counts anew. The memory files are not affected."
                )
            kept = store.folder / f"state.damaged-{time.strftime('%Y%m%d-%H%M%S')}.sqlite"
            store.state_path.rename(kept)
            store.notices.append(f"The damaged state is kept as {kept}.")
        store.open(lambda _time: not fresh)
        own, spare = store.objects, store.recovery.objects
        if lost := [name for name in spare.names() if own.read_intact(name) is None]:
            own.copy_from(spare, lost)
            store.notices.append(
                f"Restored {counted(len(lost), 'object')} from the copy of {short_time(store.recovery.time)}."
            )
    return store.notices


def _is_damaged(path: Path) -> bool:
    with closing(connect(path)) as state:
        try:
            return not stored_version(state, path, STATE) or bool(integrity_problems(state))
        except DamagedDatabase:
            return True
