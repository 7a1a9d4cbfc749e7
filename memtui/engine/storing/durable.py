"""Writes that survive a power cut: beside the target, synced, then renamed."""

import os
from collections.abc import Iterable
from pathlib import Path

# From this many files on, one sync of the whole system is quicker than one for each.
_BULK = 200


def make_private_folder(path: Path) -> None:
    for folder in reversed([folder for folder in (path, *path.parents) if not folder.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)


def write_new(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Create a file that must not exist yet. It is not durable until `sync` has seen it."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)


def sync(paths: Iterable[Path]) -> None:
    """Flush these files and folders to the disk."""
    unique = set(paths)
    if len(unique) >= _BULK:
        os.sync()
        return
    for path in unique:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_files(contents: Iterable[tuple[Path, bytes]]) -> None:
    """Write memtui's own files, each wholly or not at all. Users' files go through the journal instead."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in contents:
            if path not in staged:
                make_private_folder(path.parent)
                staged[path] = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
                write_new(staged[path], data)
        sync(staged.values())
        for path, temporary in staged.items():
            os.replace(temporary, path)
        sync(path.parent for path in staged)
    except BaseException:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
        raise
