"""Index what has changed, for a caller that has only a moment."""

import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from memtui.engine.base.clock import OutOfTime, stopping_at
from memtui.engine.base.errors import StoreBusy
from memtui.engine.index.freshness import find_lag, index_signature
from memtui.engine.index.refresh import refresh_dates, refresh_files
from memtui.engine.sources.kept_listing import KeptListing
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import read_meta, transaction, write_meta
from memtui.engine.storage.store import Store
from memtui.engine.storage.tables import dates

# A whole refresh hashes every changed file before it commits any, which past this many could take
# all the time.
_WHOLE = 1000
_SLICE = 100
_AT_ONCE = 20
_LOCK_SECONDS = 0.1
# Listing the files may take this much longer, since nothing can be indexed without it.
_LISTING_SECONDS = 0.25
# Where to look for constitutional memories: in this many files, this far into each.
_MOST_SAMPLED, _SAMPLE_BYTES = 3000, 2000


class CaughtUp(NamedTuple):
    changed: bool
    #: The index now equals the files.
    complete: bool


def catch_up(catalog: Catalog, deadline: float, kept: KeptListing | None) -> CaughtUp:
    """Index until `time.monotonic()` passes the deadline, rules first, and keep what is done.

    A commit seldom moves the date of a note that is as it was, so `follow_commits` can come later.
    """
    before = catalog.version
    complete = False
    with suppress(StoreBusy):
        with suppress(OutOfTime):
            _index_files(catalog, deadline, kept)
            complete = True
        if dates.any_due(catalog.store.index):
            refresh_dates(catalog.store, _LOCK_SECONDS, deadline)
    return CaughtUp(catalog.version != before, complete)


def follow_commits(store: Store, deadline: float | None) -> None:
    """Date the notes again if their repository has changed, unless a writer is at work."""
    with suppress(StoreBusy):
        refresh_dates(store, _LOCK_SECONDS, deadline)


def _index_files(catalog: Catalog, deadline: float, kept: KeptListing | None) -> None:
    store = catalog.store
    # A store that has been open for a while must hear of what another has made private.
    store.follow_sources()
    store.follow_sensitivity()
    check_listing = stopping_at(deadline + _LISTING_SECONDS)
    lag = find_lag(store, skills=False, check_time=check_listing, kept=kept)
    if not lag:
        return
    paths = [*lag.gone, *lag.to_read]  # the gone first, so that a moved file finds its id free
    if len(paths) <= _AT_ONCE and not (lag.outdated or lag.skipped):
        refresh_files(store, paths, None, _LOCK_SECONDS)
        return
    before = catalog.version
    check_time = stopping_at(deadline)
    is_many = len(lag.to_read) > _AT_ONCE
    if is_many:
        rules = _likely_rules(store, list(lag.to_read))
        if lag.outdated:
            _start_afresh(store, in_slices=bool(rules) or len(lag.to_read) > _WHOLE)
        if rules:
            refresh_files(store, [*lag.gone, *rules], None, _LOCK_SECONDS)
    if len(lag.to_read) <= _WHOLE:
        refresh_files(store, None, check_time if is_many else None, _LOCK_SECONDS)
        return
    for start in range(0, len(paths), _SLICE):
        refresh_files(store, paths[start : start + _SLICE], check_time, _LOCK_SECONDS)
        if catalog.version != before:  # files that were only touched are no progress
            check_time()


def _likely_rules(store: Store, paths: list[str]) -> list[str]:
    """The files that say they are constitutional, which an agent needs from its first prompt."""

    def says_so(path: str) -> bool:
        with suppress(OSError), store.project.absolute(path).open("rb") as file:
            return bool(re.search(rb"[Tt]ier\W{1,8}[Cc]onstitutional", file.read(_SAMPLE_BYTES)))
        return False

    return list(islice(filter(says_so, paths[:_MOST_SAMPLED]), _AT_ONCE))


def _start_afresh(store: Store, *, in_slices: bool) -> None:
    """Empty an outdated index.

    It is otherwise rebuilt in one transaction, which running out of time would take back.
    """
    from memtui.engine.storage.index_writer import IndexWriter

    with store.lock(_LOCK_SECONDS), transaction(store.index):
        # Unless another process has just done it.
        if read_meta(store.index, "signature") != index_signature(store):
            writer = IndexWriter(store)
            writer.clear()
            writer.finish()
            if in_slices:
                write_meta(store.index, "signature", index_signature(store))
