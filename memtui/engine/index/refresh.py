"""Keep the index equal to the files, and replace it when it is corrupt."""

import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from memtui.engine.base.paths import is_absolute
from memtui.engine.base.progress import stage
from memtui.engine.index.freshness import RefreshReport, changed_places, find_lag
from memtui.engine.sources.kept_listing import KeptListing
from memtui.engine.sources.source import is_local
from memtui.engine.storage.database import (
    change_count,
    integrity_problems,
    is_corruption,
    transaction,
    write_meta,
)
from memtui.engine.storage.opening.location import needs_store
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import dates, git_cache, intents, unaccepted

if TYPE_CHECKING:
    from memtui.engine.index.indexer import Progress

T = TypeVar("T")


def refresh(
    store: Store,
    paths: list[str] | None = None,
    progress: "Progress | None" = None,
    wait: float | None = None,
    *,
    skills: bool = True,
    kept: KeptListing | None = None,
) -> RefreshReport:
    """Bring the index up to date. With nothing to do, it neither locks, writes nor runs git."""
    report = refresh_files(store, paths, progress, wait, skills=skills, kept=kept)
    refresh_dates(store, wait)
    return report


def refresh_dates(store: Store, wait: float | None, deadline: float | None = None) -> None:
    if dates.any_due(store.index) or changed_places(store):
        from memtui.engine.index.note_dates import update_dates  # it imports subprocess

        with store.lock(wait):
            update_dates(store, deadline)


def refresh_files(
    store: Store,
    paths: list[str] | None,
    progress: "Progress | None",
    wait: float | None,
    *,
    skills: bool = True,
    kept: KeptListing | None = None,
) -> RefreshReport:
    """Index the files that have changed, among `paths` or among all."""
    has_new_sources = store.follow_sources()
    has_new_sensitivity = store.follow_sensitivity()
    if has_new_sources or has_new_sensitivity or store.reopened:
        paths = None
        store.reopened = False
    seen = _writes(store)
    lag = find_lag(store, paths, skills=skills, kept=kept)
    if store.location.kind == "provisional" and needs_store(store.project, lag.to_read):
        store.create(wait)
    if paths is None:
        store.ensure_recovery_copy()
    if not lag and not _was_interrupted(store) and not _needs_baseline(store):
        return RefreshReport()
    from memtui.engine.index.baseline import take_baseline
    from memtui.engine.index.indexer import update_index

    with store.lock(wait):
        if interrupted := _was_interrupted(store):
            from memtui.engine.storage.file_swap import settle_interrupted

            settle_interrupted(store)
        if is_new_baseline := _needs_baseline(store):
            take_baseline(store)
        whole = paths is None or lag.outdated or interrupted
        if interrupted or is_new_baseline or lag.outdated or _writes(store) != seen:
            lag = find_lag(store, None if whole else paths)
        if lag.outdated and not whole:
            lag = find_lag(store, None)
            whole = True
        if is_uncopied := any(map(is_local, lag.to_read)) and store.has_uncopied_memories():
            store.refresh_recovery_copy()  # first: an indexed file is not looked at again
        early = None
        if lag.outdated and store.may_start_workers:  # git reads while all the files are indexed
            from memtui.engine.index.note_dates import ask_early, update_dates

            early = ask_early(store, lag.to_read)
        report = update_index(store, lag, progress, whole=whole)
        if is_uncopied:
            store.refresh_recovery_copy()  # for the ids
        elif report.changed and any(is_absolute(path) for path in (*lag.to_read, *lag.gone)):
            store.refresh_recovery_copy(())  # git has no earlier text of a file outside the project
        store.notices += [f"{path}: {problem}" for path, problem in report.warnings.items()]
        if early:  # last, since the user may not wait for it
            update_dates(store, None, early)
    return report


@stage("Checking the index")
def rebuild(store: Store, progress: "Progress | None") -> RefreshReport:
    with store.lock():
        if problems := integrity_problems(store.index):
            store.replace_index(problems[0])
        with transaction(store.index):
            write_meta(store.index, "signature", "")
            git_cache.clear(store)
        return refresh(store, None, progress)


def healing(store: Store, work: Callable[[], T], *, reading: bool = False) -> T:
    """Do some work, following a replaced store. Rebuild a corrupt index, and try once more."""
    store.reopen_if_replaced()
    try:
        if reading and store.reopened:
            refresh(store)
        result = work()
        # On Windows, another process repairs the index by emptying it, even under a reader.
        if reading and store.is_replaced():
            return healing(store, work, reading=True)
        return result
    except sqlite3.DatabaseError as error:
        if not is_corruption(error) and "no such table" not in str(error):
            raise
        if integrity_problems(store.state):
            raise store.damaged_state(error) from error
        reason = str(error)
    # Only now, since the error's frames hold a cursor, and Windows removes no open file.
    store.replace_index(reason)
    refresh(store)
    return work()


def _writes(store: Store) -> object:
    """A value that differs after any write.

    The state counts too: a change that was taken back shows only there, and its files may have
    been seen half way.
    """
    return store.generation, change_count(store.index), change_count(store.state)


def _needs_baseline(store: Store) -> bool:
    if store.read_only:
        return False
    baseline = unaccepted.read_baseline(store.state)
    return baseline is None or baseline.sources != list(store.settings.sources)


def _was_interrupted(store: Store) -> bool:
    return not store.read_only and bool(intents.pending(store.state))
