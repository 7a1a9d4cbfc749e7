"""The table of what the checks have worked out from git's objects. See `findings/code/memo.py`."""

from collections.abc import Iterable

from memtui.engine.storage.database import read_meta, write_meta
from memtui.engine.storage.store import Store


def stamp(store: Store) -> str:
    """What `clear` was last given."""
    return read_meta(store.index, "git_cache")


def pages(store: Store, kind: str) -> list[bytes]:
    rows = store.index.execute("SELECT page FROM git_cache WHERE kind = ? ORDER BY rowid", (kind,))
    return [row[0] for row in rows]


def add(store: Store, new_pages: Iterable[tuple[str, bytes]]) -> None:
    """Add pages, each given with its kind."""
    store.index.executemany("INSERT INTO git_cache VALUES (?, ?)", new_pages)


def remove(store: Store, kind: str) -> None:
    store.index.execute("DELETE FROM git_cache WHERE kind = ?", (kind,))


def clear(store: Store, new_stamp: str = "") -> None:
    store.index.execute("DELETE FROM git_cache")
    write_meta(store.index, "git_cache", new_stamp)
