"""Writes that survive a power cut: beside the target, synced, then renamed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from memtui.engine.base.platform import mode_of, restrict_new, set_mode, sync, when_free


def make_folder(path: Path, mode: int = 0o777) -> list[Path]:
    """Make a folder and its parents. Returns the folders that gained an entry, for `sync`."""
    missing = list(takewhile(lambda folder: not folder.exists(), (path, *path.parents)))
    for folder in reversed(missing):
        folder.mkdir(mode, exist_ok=True)
        restrict_new(folder, mode)
    return [folder.parent for folder in missing]


def make_private_folder(path: Path) -> list[Path]:
    return make_folder(path, 0o700)


def write_new(path: str | Path, data: bytes, mode: int = 0o600) -> None:
    """Create a file that must not exist yet. It is not durable until `sync` has seen it."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        restrict_new(path, mode)
        file.write(data)


@contextmanager
def replacing(target: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield a new, empty file, which takes the target's place if the block succeeds."""
    staged = target.with_name(f".memtui-{os.urandom(4).hex()}.tmp")
    try:
        write_new(staged, b"", mode)
        yield staged
        sync([staged])
        when_free(os.replace, staged, target)
        sync([target.parent])
    finally:
        staged.unlink(missing_ok=True)


def rewrite(target: Path, data: bytes) -> None:
    """Replace a config file, and keep its permissions."""
    make_folder(target.parent)
    with replacing(target, 0o666) as staged:
        if target.exists():  # before any content, which may hold the user's keys
            set_mode(staged, mode_of(target, target.stat()))
        staged.write_bytes(data)


def replace_files(contents: Iterable[tuple[Path, bytes]]) -> None:
    """Write memtui's own files, each wholly or not at all.

    Users' files go through the journal instead.
    """
    suffix = f".{os.urandom(4).hex()}.tmp"
    # In order, and as text: a checkpoint can bring a hundred thousand.
    targets: dict[str, None] = {}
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
            when_free(os.replace, target + suffix, target)
        sync([*folders, *map(str, gained)])
    except BaseException:
        for target in targets:
            Path(target + suffix).unlink(missing_ok=True)
        raise
