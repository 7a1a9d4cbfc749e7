"""Writes that survive a power cut: beside the target, synced, then renamed."""

import errno
import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

# From this many files on, one sync of the whole system is quicker than one for each.
_BULK = 200


def make_folder(path: Path, mode: int = 0o777) -> list[Path]:
    """Returns the folders that gained an entry, for `sync`."""
    missing = list(takewhile(lambda folder: not folder.exists(), (path, *path.parents)))
    for folder in reversed(missing):
        folder.mkdir(mode, exist_ok=True)
    return [folder.parent for folder in missing]


def make_private_folder(path: Path) -> list[Path]:
    return make_folder(path, 0o700)


def write_new(path: str | Path, data: bytes, mode: int = 0o600) -> None:
    """Create a file that must not exist yet. It is not durable until `sync` has seen it."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)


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


def replace_files(contents: Iterable[tuple[Path, bytes]]) -> None:
    """Write memtui's own files, each wholly or not at all. Users' files go through the journal instead."""
    suffix = f".{os.urandom(4).hex()}.tmp"
    targets: dict[str, None] = {}  # in order, and as text: a checkpoint can bring a hundred thousand
    folders: set[str] = set()
    gained: list[Path] = []
    try:
        for path, data in contents:
            if (target := str(path)) not in targets:
                if (folder := os.path.dirname(target)) not in folders:
                    folders.add(folder)
                    gained += make_private_folder(path.parent)
                targets[target] = None
                write_new(target + suffix, data)
        sync(target + suffix for target in targets)
        for target in targets:
            os.replace(target + suffix, target)
        sync([*folders, *map(str, gained)])
    except BaseException:
        for target in targets:
            Path(target + suffix).unlink(missing_ok=True)
        raise
