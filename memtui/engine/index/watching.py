"""Tell a long-lived front end which files may have changed. It must still look at all at times."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memtui.engine.base import platform
from memtui.engine.base.paths import join_path
from memtui.engine.sources.discovery import stamp_of
from memtui.engine.sources.project_sources import find_sources
from memtui.engine.sources.source import SUFFIXES
from memtui.engine.storage.store import Store

_TICK_SECONDS = 0.5


class _Watched(NamedTuple):
    #: The system reports on these.
    folders: list[str]
    #: Each file that is a source by itself, such as `CLAUDE.md`, with its stamp. Watching its
    #: folder would take in node_modules and the index.
    stamps: dict[str, str]


def hints(store: Store, stop: threading.Event) -> Iterator[list[str] | None]:
    """Yield, at every tick, the files that may have changed, or None if anything may have."""
    watched = _watched(store)
    yield None
    while not stop.is_set():
        for paths in _events(watched.folders, stop):
            before, watched = watched, _watched(store)
            differing = {path for path, _ in before.stamps.items() ^ watched.stamps.items()}
            yield None if paths is None else [*paths, *differing]
            if watched.folders != before.folders:
                break


def _events(folders: list[str], stop: threading.Event) -> Iterator[list[str] | None]:
    """What changes in these folders. With no folder, or no watches left, it is one quiet tick."""
    with suppress(OSError, RuntimeError):
        if folders:
            yield from _watch(folders, stop)
    if not stop.wait(_TICK_SECONDS):
        yield []


def _watch(folders: list[str], stop: threading.Event) -> Iterator[list[str] | None]:
    import watchfiles

    batches = watchfiles.watch(
        *folders,
        watch_filter=lambda _change, path: not path.endswith((".new", ".old", ".swp", "~")),
        debounce=400,
        stop_event=stop,
        rust_timeout=int(_TICK_SECONDS * 1000),
        yield_on_timeout=True,
        raise_interrupt=False,
        ignore_permission_denied=True,
    )
    for events in batches:
        paths = [path for _change, path in events]
        files = [path for path in paths if path.lower().endswith(SUFFIXES)]
        # Anything else that is no file now is a folder, or may have been one.
        others = set(paths) - set(files)
        yield files if all(map(os.path.isfile, others)) else None


def _watched(store: Store) -> _Watched:
    root = store.project.root
    sources = find_sources(store.project, store.settings)
    alone = [source.path for source in sources if source.is_one_file]
    alone += [path for source in sources for path in source.files]
    stamps = {}
    for path in alone:
        with suppress(OSError):
            stamps[path] = stamp_of(platform.stat(join_path(root, path)), "")
    bases = {source.base for source in sources if not source.is_one_file}
    folders = (root / base for base in bases - {"."})
    return _Watched(sorted(map(str, filter(os.path.isdir, folders))), stamps)
