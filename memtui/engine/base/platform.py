"""All that differs between operating systems. Linux and macOS are supported."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

# From this many files on, one sync of the whole system is quicker than one for each.
_BULK = 200


def file_lock(path: Path) -> "BaseFileLock":
    """A lock between processes. Its holder can take it again."""
    import filelock  # slow to import, and a search with nothing new takes no lock

    return filelock.FileLock(path)


def sync(paths: Iterable[str | Path]) -> None:
    """Flush these files and folders to the disk."""
    unique = set(paths)
    if len(unique) >= _BULK:
        os.sync()
        return
    for path in unique:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems cannot sync a folder
                raise
        finally:
            os.close(descriptor)
