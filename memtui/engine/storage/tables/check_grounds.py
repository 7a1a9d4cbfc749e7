"""The table of the facts on which each memory's findings rest. See `findings/code/grounds.py`."""

from collections.abc import Iterable, Mapping

from memtui.engine.storage.store import Store

#: Well below the number of parameters that SQLite takes.
_AT_ONCE = 500


class HeldGrounds:
    """The grounds that any memory rests on. There are too many to read them all."""

    def __init__(self, store: Store) -> None:
        self._index = store.index

    def starting(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT ground FROM grounds WHERE ground >= ? AND ground < ?"
        rows = self._index.execute(query, (_stored(prefix), _stored(prefix) + b"\xff"))
        return [row[0].decode(errors="surrogatepass") for row in rows]

    def holders(self, grounds: Iterable[str]) -> set[int]:
        """The memories that rest on any of these."""
        asked = list(map(_stored, grounds))
        ids: set[int] = set()
        for start in range(0, len(asked), _AT_ONCE):
            some = asked[start : start + _AT_ONCE]
            query = f"SELECT memory_id FROM grounds WHERE ground IN ({','.join('?' * len(some))})"
            ids.update(row[0] for row in self._index.execute(query, some))
        return ids


def replace(store: Store, grounds: Mapping[int, Iterable[str]]) -> None:
    """Set the grounds of these memories."""
    store.index.executemany("DELETE FROM grounds WHERE memory_id = ?", [(key,) for key in grounds])
    rows = [(_stored(ground), key) for key, own in grounds.items() for ground in own]
    store.index.executemany("INSERT INTO grounds VALUES (?, ?)", rows)


def clear(store: Store) -> None:
    store.index.execute("DELETE FROM grounds")


def _stored(ground: str) -> bytes:
    """As bytes, since a path need not be valid text."""
    return ground.encode(errors="surrogatepass")
