"""Index what has changed, for a caller that has only a moment."""

from contextlib import suppress

from memtui.engine.base.clock import OutOfTime, stopping_at
from memtui.engine.base.errors import StoreBusy
from memtui.engine.indexing.freshness import find_drift, index_signature
from memtui.engine.indexing.refresh import refresh_dates, refresh_files
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import read_meta, transaction, write_meta
from memtui.engine.storage.store import Store

# A whole refresh hashes every changed file before it commits any, which past this many could take all the time.
_WHOLE = 1000
_SLICE = 100
_AT_ONCE = 20
_LOCK_SECONDS = 0.1


def catch_up(catalog: Catalog, deadline: float) -> bool:
    """Index until `time.monotonic()` passes the deadline, and keep what is done. Returns whether anything changed."""
    before = catalog.version
    with suppress(StoreBusy):
        with suppress(OutOfTime):
            _index_files(catalog, deadline)
        refresh_dates(catalog.store, _LOCK_SECONDS, deadline)
    return catalog.version != before


def _index_files(catalog: Catalog, deadline: float) -> None:
    store = catalog.store
    drift = find_drift(store)
    if not drift:
        return
    before = catalog.version
    check_time = stopping_at(deadline)
    if drift.outdated and len(drift.suspects) > _AT_ONCE:
        _start_afresh(store, in_slices=len(drift.suspects) > _WHOLE)
    if len(drift.suspects) <= _WHOLE:
        refresh_files(store, None, check_time, _LOCK_SECONDS)
        return
    paths = [*drift.gone, *drift.suspects]  # the gone first, so that a moved file finds its id free
    for start in range(0, len(paths), _SLICE):
        refresh_files(store, paths[start : start + _SLICE], check_time, _LOCK_SECONDS)
        if catalog.version != before:  # files that were only touched are no progress
            check_time()


def _start_afresh(store: Store, *, in_slices: bool) -> None:
    """An outdated index is otherwise rebuilt in one transaction, which running out of time would take back."""
    from memtui.engine.storage.index_writer import IndexWriter

    with store.lock(_LOCK_SECONDS), transaction(store.index):
        if read_meta(store.index, "signature") != index_signature(store):  # unless another process has just done it
            writer = IndexWriter(store)
            writer.clear()
            writer.finish()
            if in_slices:
                write_meta(store.index, "signature", index_signature(store))
