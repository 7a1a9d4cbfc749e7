"""Repair a store from its recovery copy, and list and remove such copies.

Each happens only on request.
"""

import time
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from memtui.engine.base.errors import DamagedDatabase, NotFound, StoreError
from memtui.engine.base.formatting import counted, short_time
from memtui.engine.base.platform import file_lock
from memtui.engine.base.project import Project
from memtui.engine.config.loading import load_settings
from memtui.engine.storage.database import (
    STATE,
    STATE_FILE,
    connect,
    integrity_problems,
    keep_damaged,
    stored_version,
)
from memtui.engine.storage.opening import trust
from memtui.engine.storage.opening.first_state import create_state, restore_from
from memtui.engine.storage.opening.location import locate_store
from memtui.engine.storage.recovery.copies import CopyStatus, RecoveryCopy
from memtui.engine.storage.store import Store


class CopySummary(NamedTuple):
    name: str
    #: Where its project was.
    project: str
    status: CopyStatus
    private_memories: int
    size: int
    time: float

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


def recover_store(
    root: str | Path | None = None, *, fresh: bool = False, copy: str | None = None
) -> list[str]:
    """Repair a store, and return a line for each thing done.

    A damaged state is set aside, never deleted. `fresh` starts a new state where there is no
    recovery copy. `copy` names one to take over from another project.
    """
    project = Project.find(root)
    settings = load_settings(project)[0]
    chosen = _named(copy) if copy else None
    location = locate_store(project, settings, create=bool(chosen), despite_stash=True)
    if location.cause:
        raise StoreError(f"Nothing was changed: {location.cause} {location.cure}")
    with closing(Store(project, settings, time.time, [])) as store:
        if (location.folder / STATE_FILE).exists():
            with file_lock(location.folder / "lock"):
                store.notices += _replace_if_damaged(
                    project, location.folder, may_lose=fresh or bool(chosen)
                )
        store.open(lambda _time: not (fresh or chosen), location)
        with store.lock():
            if chosen:
                return [_take_over(store, chosen)]
            _mend_versions(store)
    return store.notices


def recovery_copies() -> list[CopySummary]:
    """The recovery copies of every project, latest first."""
    return sorted(map(_summary, RecoveryCopy.all()), key=lambda summary: summary.time, reverse=True)


def recovery_copy(name: str) -> CopySummary:
    return _summary(_named(name))


def prune_recovery_copy(name: str) -> None:
    """Delete a recovery copy for good. A project that is still in use makes a new one."""
    _named(name).remove()


def _named(name: str) -> RecoveryCopy:
    for copy in RecoveryCopy.all():
        if copy.name == name:
            return copy
    raise NotFound(
        f"There is no recovery copy {name!r}. `memtui recover --list` shows their names."
    )


def _summary(copy: RecoveryCopy) -> CopySummary:
    modified = copy.time if copy.exists else copy.folder.stat().st_mtime
    return CopySummary(
        copy.name,
        str(copy.root or ""),
        copy.status(),
        len(copy.private_files()),
        copy.size(),
        modified,
    )


def _replace_if_damaged(project: Project, folder: Path, *, may_lose: bool) -> list[str]:
    path = folder / STATE_FILE
    if not _is_damaged(path):
        return []
    copy = None if may_lose else RecoveryCopy.newest_for(project)
    if not (may_lose or copy):
        raise StoreError(
            f"{path} is damaged and has no recovery copy. Put it back from a backup, or run "
            "`memtui recover --fresh` to start ids and counts anew. "
            "The memory files are not affected."
        )
    kept = f"The damaged state is kept as {keep_damaged(path)}."
    if copy:
        return [kept, restore_from(copy, folder)]
    create_state(folder, time.time())
    return [kept, "Ids, counts and history start afresh."]


def _is_damaged(path: Path) -> bool:
    with closing(connect(path)) as state:
        try:
            if not stored_version(state, path, STATE) or integrity_problems(state):
                return True
            trust.checked_id(state)
        except (DamagedDatabase, trust.ForeignState):
            return True
    return False


def _mend_versions(store: Store) -> None:
    with store.recovery.open_versions() as spare:
        lost = [digest for digest in spare.lasting() if store.versions.read_intact(digest) is None]
        store.versions.copy_from(spare, lost)
    if lost:
        restored = counted(len(lost), "version")
        store.notices.append(
            f"Restored {restored} from the copy of {short_time(store.recovery.time)}."
        )


def _take_over(store: Store, copy: RecoveryCopy) -> str:
    """Restore a chosen copy, and say what was done.

    Two histories cannot be joined, so a store that has its own gets only the private memories.
    """
    memories = counted(copy.restore_memories(store.folder), "private memory")
    if not (copy.exists and copy.is_sound()):
        done = f"Restored {memories}. The copy's history is damaged, and was left out."
    elif store.has_history:
        done = (
            f"Restored {memories}. The copy's history was left out, since this project has its own."
        )
    else:
        store.close()  # Windows replaces no open file
        done = f"{restore_from(copy, store.folder)} Restored {memories}."
        store.reopen_if_replaced()
    store.refresh_recovery_copy()
    return done
