"""List the files for a process that does so again and again."""

import time
from collections.abc import Callable

from memtui.engine.base import platform
from memtui.engine.sources.discovery import Listing

# Longer than a tick of any file system's clock.
_SETTLED_SECONDS = 2.0

#: A file's or folder's inode, size and times, the time of its last change at the end.
_Status = tuple[int, int, int, int] | None


class KeptListing:
    """Gives the last listing again if none of its files and folders has changed.

    That takes one `stat` of each, and a third of the time of a walk. Unlike a file watcher, it
    cannot lag behind the disk.
    """

    def __init__(self) -> None:
        self._asked: object = None
        self._listing = Listing()
        self._statuses: list[_Status] = []

    def get(self, asked: object, walk: Callable[[], Listing]) -> Listing:
        """What `walk` gives, which the caller must not change. `asked` stands for its arguments."""
        if asked == self._asked and _statuses(self._listing) == self._statuses:
            return self._listing
        self._asked = None
        settled = time.time() - _SETTLED_SECONDS
        self._listing = walk()
        self._statuses = _statuses(self._listing)
        # What has only just changed may have done so during the walk, or do so again unnoticed.
        is_settled = all(status[-1] / 1e9 < settled for status in self._statuses if status)
        are_there = [status is not None for status in self._statuses]
        if is_settled and are_there == list(self._listing.looked_at.values()):
            self._asked = asked
        return self._listing


def _statuses(listing: Listing) -> list[_Status]:
    return list(map(_status, listing.looked_at))


def _status(path: str) -> _Status:
    try:
        status = platform.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
